"""Edits give the numbers that they should, or else an error."""

import numpy as np
import pytest
import samples
from building import Model, options_of
from oracle import EVERYTHING, invocations, operators_of, outputs_of, run_pass, script, sgengine


def test_simplify_merges_only_casts_to_one_type(tmp_path):
    model = Model()
    g = model.graph()
    x = g.add("MUL", [g.input([4]), g.weight(9)])
    casts = [g.add("CAST", [x], [g.tensor([4], dtype)]) for dtype in ("int32", "bool", "int32")]
    g.gives(*(g.add("CAST", [each], [g.tensor([4])]) for each in casts[:2]), g.add("NEG", casts[2:]))
    path = model.save(tmp_path / "m.tflite")
    sgengine("run", "-q", "simplify", path, "-o", tmp_path / "simple.tflite")
    assert operators_of(tmp_path / "simple.tflite").count("CAST") == 4
    assert outputs_of(tmp_path / "simple.tflite") == outputs_of(path)


def test_a_sign_matches_no_node_with_an_activation(tmp_path):
    model = Model()
    g = model.graph()
    x = g.add("NEG", [g.input([4])])
    g.gives(*(g.add("ADD", [x, x], options=options_of("Add", fusedActivationFunction=each)) for each in (0, 1)))
    path = model.save(tmp_path / "m.tflite")
    result = run_pass(path, "graph:rewrite(function(_, x) return x + x end, function(_, m) return m.x * 2 end)")
    assert sorted(operators_of(result)) == ["ADD", "MUL", "NEG"]
    assert outputs_of(result) == outputs_of(path)


@pytest.mark.parametrize(
    ("make", "op", "edit"),
    [
        (samples.streaming, "READ_VARIABLE", "graph:replace(node, graph:copy_node(node, node.inputs))"),
        (samples.streaming, "READ_VARIABLE", 'graph:replace(node, graph:add_node("new", node.op, node.inputs))'),
        (samples.streaming, "VAR_HANDLE", 'graph:replace(node, graph:add_node("new", node.op, {}, node.attrs))'),
        (samples.streaming, "VAR_HANDLE", 'node:set_attr("shared_name", "b")'),
        (
            samples.streaming,
            "SIN",
            'local handle = graph:add_node("h", "VAR_HANDLE", {}, { shared_name = "a" })\n'
            'graph:replace(node, graph:add_node("new", "READ_VARIABLE", { handle }))',
        ),
        (samples.variable_tensor, "RNN", 'graph:replace(node, graph:add_node("new", "RNN", node.inputs, node.attrs))'),
    ],
)
def test_a_state_gets_no_new_user(make, op, edit, tmp_path):
    body = f'for _, node in ipairs(graph.nodes) do if node.op == "{op}" then {edit} break end end'
    assert "state" in run_pass(make().save(tmp_path / "m.tflite"), body, status=1)


def test_the_nodes_around_a_state_may_change(tmp_path):
    path = samples.streaming().save(tmp_path / "m.tflite")
    body = "graph:rewrite(function(op, x) return op.TANH(x) end, function(op, m) return -(-op.TANH(m.x)) end)"
    assert outputs_of(run_pass(path, body)) == outputs_of(path)


def test_only_labels_take_the_nodes_that_set_a_state_up(tmp_path):
    path = samples.streaming().save(tmp_path / "m.tflite")
    compiling = EVERYTHING.replace(" }", ', compile = function() return "npu" end }')
    summaries = [
        sgengine("run", script(tmp_path, text), path, "-o", tmp_path / "cut.tflite").stderr
        for text in (EVERYTHING, compiling)
    ]
    assert ["2 ASSIGN_VARIABLE" in each for each in summaries] == [False, True]


@pytest.fixture
def quantized(tmp_path):
    """The maximum of x and 0, with a reshape behind it."""
    model = Model()
    g = model.graph()
    y = g.add("RELU", [g.input([2, 8], "int8", scale=0.1)], [g.tensor([2, 8], "int8", scale=0.05, zero_point=-128)])
    g.gives(g.add("RESHAPE", [y, g.weight([16], "int32")], [g.like(y, [16])]))
    return model.save(tmp_path / "m.tflite")


def rewriting_relu(replacement):
    return f"graph:rewrite(function(op, x) return op.RELU(x) end, function(op, m) {replacement} end)"


@pytest.mark.parametrize(
    ("replacement", "words"),
    [
        ("return op.RELU(m.x + m.x)", "has no scale"),
        ("return m.x * 2", "has no scale"),
        ("return m.x", "does not rescale"),
        ("return op.MAXIMUM(m.x, m.x)", "does not rescale"),
    ],
)
def test_a_missing_or_a_wrong_scale_is_an_error(replacement, words, quantized):
    assert words in run_pass(quantized, rewriting_relu(replacement), status=1)


def test_a_new_value_has_the_scale_that_it_is_given(quantized):
    replacement = """local twice = graph:set_scale(graph:add_node("twice", "ADD", { m.x, m.x }), 0.2)
    local half = graph:set_scale(graph:add_param("half", sg.Tensor.new({}, "int8", 1)), 0.5)
    local once = graph:set_scale(graph:add_node("once", "MUL", { twice, half }), 0.1)
    local axes = sg.Tensor.new({ 1 }, "int32", 0)
    return op.RELU(op.REVERSE_V2(op.REVERSE_V2(once, axes), axes))
    """
    result = run_pass(quantized, rewriting_relu(replacement))
    assert outputs_of(result) == outputs_of(quantized)
    assert len(np.unique(invocations(result)[0][1][0])) > 3


def test_a_strategy_takes_a_new_quantized_node(quantized):
    edit = 'local sg = require("sgengine") return sg.partitioner("p"):add_pass("p", function(graph) %s end)'
    edit = script(quantized.parent, edit % rewriting_relu("return op.RELU(m.x)"))
    sgengine("run", "-q", "ethos_u", quantized, "--pass", edit, "-o", quantized.with_name("cut.tflite"))
    assert outputs_of(quantized.with_name("cut.tflite")) == outputs_of(quantized)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ('graph:replace(relu, graph:set_scale(graph:add_node("new", "RELU", relu.inputs), 0.1))', None),
        ('graph:replace(relu, graph:set_scale(graph:add_node("new", "RELU", relu.inputs), 0.5))', "the bias of"),
        ("graph:set_scale(relu, 0.5)", "expected a new value"),
        ('graph:replace(conv, graph:add_node("new", conv.op, { half, w, bias }, conv.attrs))', "the bias of"),
    ],
)
def test_a_bias_must_fit_its_input(edit, words, tmp_path):
    model = Model()
    g = model.graph()
    x = g.add("RELU", [g.input([1, 4], "int8", scale=0.1)])
    inputs = [x, g.weight(np.ones((2, 4)), "int8", scale=0.5), g.weight([40, -40], "int32", scale=0.05)]
    g.gives(g.add("FULLY_CONNECTED", inputs, [g.tensor([1, 2], "int8", scale=0.3)], options_of("FullyConnected")))
    path = model.save(tmp_path / "m.tflite")
    body = """local conv = graph.outputs[1].node
    local relu, w, bias = conv.inputs[1].node, conv.inputs[2], conv.inputs[3]
    local half = graph:set_scale(graph:add_node("half", "QUANTIZE", { relu }), 0.2, 0, "int8")
    """
    if words:
        assert words in run_pass(path, body + edit, status=1)
    else:
        assert outputs_of(run_pass(path, body + edit)) == outputs_of(path)
