"""The verbs that run a model, and the edits that change one."""

import json
import os

import numpy as np
import pytest
import samples
from ai_edge_litert import schema_py_generated as schema
from building import Model, options_of, pack, unpack
from oracle import EVERYTHING, SOME, load, lua, operators_of, outputs_of, partition, report_of, script, sgengine

from sgengine import Pieces

RUNNER = """
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter


def run(piece, inputs):
    interpreter = Interpreter(str(piece.path))
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], inputs[detail["name"]])
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def without_mean(piece, inputs):
    model = schema.ModelT.InitFromPackedBuf(piece.path.read_bytes())
    if any(each.builtinCode == schema.BuiltinOperator.MEAN for each in model.operatorCodes):
        raise ValueError("no mean here")
    return run(piece, inputs)
"""

COMPILING = """return { supported_ops = { "CONV_2D", "DEPTHWISE_CONV_2D", "ADD" }, compile = function(subgraph)
  local model, inputs = subgraph:to_model()
  return "acme-npu", { custom_options = model:to_string() }, inputs
end }"""


def saved(make, folder):
    return make().save(folder / "m.tflite")


@pytest.mark.parametrize("make", samples.ALL, ids=lambda make: make.__name__)
def test_verify_passes_right_pieces(make, tmp_path):
    path = saved(make, tmp_path)
    partition(path, tmp_path, SOME, "--split", tmp_path / "pieces", "--host")
    assert sgengine("verify", path, tmp_path / "pieces").stdout.startswith("Equal")


@pytest.mark.parametrize("make", [samples.mobilenet, samples.int8_mobilenet], ids=lambda make: make.__name__)
def test_verify_names_a_wrong_node(make, tmp_path):
    path = saved(make, tmp_path)
    model = unpack(partition(path, tmp_path, SOME))
    graph = model.subgraphs[0]
    wrong = [each for each in graph.operators if len(each.inputs) == 3][-2]
    weight = model.buffers[graph.tensors[wrong.inputs[1]].buffer]
    weight.data = np.roll(weight.data, 4)
    (tmp_path / "wrong.tflite").write_bytes(pack(model))
    assert (
        f"'{graph.tensors[wrong.outputs[0]].name.decode()}'"
        in sgengine("verify", path, tmp_path / "wrong.tflite", status=3).stdout
    )


def test_verify_finds_a_fault_that_only_a_later_run_shows(tmp_path):
    path, model = saved(samples.streaming, tmp_path), samples.streaming()
    tanh = model.objects.operatorCodes[model.code("TANH", 1)]
    tanh.builtinCode = tanh.deprecatedBuiltinCode = schema.BuiltinOperator.LOGISTIC
    assert "run 2 in a row" in sgengine("verify", path, model.save(tmp_path / "wrong.tflite"), status=3).stdout


@pytest.mark.parametrize("fault", ["signature", "quantization"])
def test_verify_finds_what_only_a_caller_would_notice(fault, tmp_path):
    def build(is_wrong):
        model = Model()
        g = model.graph()
        x = g.input([3], "int8", scale=0.1)
        g.gives(g.add("RELU", [x]), g.add("RESHAPE", [x, g.weight([3], "int32")], [g.tensor([3], "int8", scale=0.1)]))
        g.gives(*g.own.outputs, signature="main")
        first, second = model.objects.signatureDefs[0].outputs
        if is_wrong and fault == "signature":
            first.name, second.name = second.name, first.name
        elif is_wrong:
            g.own.tensors[second.tensorIndex].quantization.scale = [0.7]
        return model.save(tmp_path / f"{is_wrong}.tflite")

    assert fault in sgengine("verify", build(False), build(True), status=3).stdout


def test_pieces_do_without_a_state_that_no_output_needs(tmp_path):
    model = Model()
    g = model.graph()
    x = g.add("SIN", [g.input([3])])
    g.add("ASSIGN_VARIABLE", [g.handle("log"), x], [])
    g.gives(g.add("COS", [x]))
    partition(model.save(tmp_path / "m.tflite"), tmp_path, SOME, "--split", tmp_path / "pieces", "--host")
    assert sgengine("verify", tmp_path / "m.tflite", tmp_path / "pieces").stdout.startswith("Equal")


def test_pieces_keep_their_states_from_run_to_run(tmp_path):
    path, x = saved(samples.streaming, tmp_path), np.float32([0.1, 0.2, 0.3])
    partition(path, tmp_path, SOME, "--split", tmp_path / "pieces", "--host")
    pieces, interpreter, seen = Pieces(tmp_path / "pieces"), load(path, delegate=True), set()
    for _ in range(3):
        interpreter.set_tensor(0, x)
        interpreter.invoke()
        (made,) = pieces.run(dict.fromkeys(pieces.needs, x)).values()
        np.testing.assert_allclose(
            made, interpreter.get_tensor(interpreter.get_output_details()[0]["index"]), rtol=1e-5
        )
        seen.add(made.tobytes())
    assert len(seen) == 3


def test_a_subgraph_has_all_the_users_of_a_variable_or_none(tmp_path):
    path = saved(samples.streaming, tmp_path)

    def taken(refused, *flags):
        strategy = script(tmp_path, f"return {{ supported_ops = function(node) return node.op ~= '{refused}' end }}")
        subgraphs = [each for each in report_of(strategy, path, *flags)["subgraphs"] if "within" not in each]
        nodes = {each for subgraph in subgraphs for each in subgraph["nodes"]}
        return [op for at, op in enumerate(operators_of(path)) if at in nodes]

    assert taken("SIN").count("ASSIGN_VARIABLE") == 2 and "CALL_ONCE" not in taken("SIN")
    # TANH lies between the read and the write of the first variable, with an ADD.
    assert (taken("TANH").count("ASSIGN_VARIABLE"), taken("TANH").count("ADD")) == (1, 2)
    assert taken("TANH", "--split", tmp_path / "pieces", "--host").count("ADD") == 1


def test_a_variable_of_two_signatures_stays_on_the_host(tmp_path):
    model = Model()
    writer, reader = model.graph("set"), model.graph("get")
    x = writer.input([3])
    writer.add("ASSIGN_VARIABLE", [writer.handle("v"), writer.add("SIN", [x])], [])
    writer.gives(writer.add("COS", [x]), signature="set")
    reader.gives(
        reader.add("ADD", [reader.input([3]), reader.add("READ_VARIABLE", [reader.handle("v")], [reader.tensor([3])])]),
        signature="get",
    )
    path = model.save(tmp_path / "m.tflite")
    assert outputs_of(partition(path, tmp_path, EVERYTHING, rebuilds=True)) == outputs_of(path)
    done = sgengine(
        "run", tmp_path / "strategy.lua", path, "--split", tmp_path / "pieces", "--host", "-o", os.devnull, status=1
    )
    assert "its state is also used outside its graph" in done.stderr


def test_record_probe_and_measure(tmp_path):
    path, runner = saved(samples.int8_mobilenet, tmp_path), script(tmp_path, RUNNER, "board.py")
    sgengine("record", path, "-o", tmp_path / "host.json")
    recorded = json.loads((tmp_path / "host.json").read_text())
    assert recorded["scores"]["shape"] == [1, 10] and recorded["scores"]["seconds"] > 0
    strategy, probed = script(tmp_path, EVERYTHING), tmp_path / "probed.json"
    sgengine("probe", strategy, path, "--runner", f"{runner}:without_mean", "-o", probed)
    assert "no mean here" in probed.read_text()
    partition(path, tmp_path, EVERYTHING, "--probed", probed, "--split", tmp_path / "pieces", "--host")
    assert [operators_of(each) for each in (tmp_path / "pieces").glob("*host*.tflite")] == [["MEAN"]]
    device = "--runner", f"{runner}:without_mean"
    assert sgengine("verify", path, tmp_path / "pieces", *device).stdout.startswith("Equal")
    assert json.loads(sgengine("measure", path, tmp_path / "pieces", *device, "--json").stdout)["result"] > 0


def test_compile_makes_a_custom_operator_and_drops_its_weights(tmp_path):
    path = saved(samples.int8_mobilenet, tmp_path)
    result = partition(path, tmp_path, COMPILING)
    assert operators_of(result) == ["QUANTIZE", "acme-npu", "MEAN", "DEQUANTIZE", "SOFTMAX"]
    model = unpack(result)
    graph, custom = model.subgraphs[0], model.subgraphs[0].operators[1]
    assert sum(len(each.data) for each in model.buffers if each.data is not None) == 8
    assert graph.tensors[custom.outputs[0]].quantization.zeroPoint == [-5] and len(custom.inputs) == 1
    (tmp_path / "inner.tflite").write_bytes(bytes(custom.customOptions))
    assert outputs_of(tmp_path / "inner.tflite")[0][:2] == (np.int8, (1, 4, 4, 10))


@pytest.mark.parametrize("make", [samples.int8_mobilenet, samples.loop], ids=lambda make: make.__name__)
def test_verify_gives_no_verdict_on_a_custom_operator_that_litert_lacks(make, tmp_path):
    path = saved(make, tmp_path)
    result = partition(path, tmp_path, COMPILING)
    done = sgengine("verify", path, result, status=1)
    assert "nothing was compared: the runtime lacks its operator 'acme-npu'" in done.stderr and not done.stdout


def test_verify_calls_a_result_different_that_fails_in_an_operator_that_litert_has(tmp_path):
    def build(size):
        model = Model()
        g = model.graph()
        g.gives(g.add("RESHAPE", [g.input([3]), g.weight([size], "int32")]))
        return model.save(tmp_path / f"{size}.tflite")

    assert "does not run" in sgengine("verify", build(3), build(4), status=3).stdout


def test_simplify_skips_and_merges_but_leaves_what_rescales(tmp_path):
    model = Model()
    g = model.graph()
    x, whole = g.input([2, 3]), g.input([3], "int8", scale=0.1)
    same = g.add("RESHAPE", [g.add("MUL", [x, g.weight(1)]), g.weight([2, 3], "int32")])
    fused = g.add("MUL", [x, g.weight(1)], options=options_of("Mul", fusedActivationFunction=2))
    total = g.add("ADD", [g.add("SIN", [same]), g.add("SIN", [x])])
    sums = [g.add("ADD", [whole, whole], [g.tensor([3], "int8", scale=each)]) for each in (0.2, 0.4)]
    g.gives(total, fused, *sums, g.add("MUL", [whole, g.weight(1, "int8", scale=0.5)]))
    path = model.save(tmp_path / "m.tflite")
    sgengine("run", "-q", "simplify", path, "-o", tmp_path / "simple.tflite")
    assert sorted(operators_of(tmp_path / "simple.tflite")) == ["ADD", "ADD", "ADD", "MUL", "MUL", "SIN"]
    assert outputs_of(tmp_path / "simple.tflite") == outputs_of(path)


@pytest.mark.parametrize("make", samples.ALL, ids=lambda make: make.__name__)
def test_simplify_keeps_the_bits(make, tmp_path):
    sgengine("run", "-q", "simplify", saved(make, tmp_path), "-o", tmp_path / "simple.tflite")
    assert outputs_of(tmp_path / "simple.tflite") == outputs_of(tmp_path / "m.tflite")


def test_an_assumed_shape_reaches_every_tensor_of_the_model_and_of_its_pieces(tmp_path):
    path = saved(samples.mobilenet, tmp_path)
    for flags, files in (([], "pieces/*.tflite"), (["--pass", "simplify"], "cut.tflite")):
        partition(path, tmp_path, SOME, "--shape", "image=2,48,48,3", "--split", tmp_path / "pieces", *flags)
        for file in tmp_path.glob(files):
            declared = [list(each.shape) for each in unpack(file).subgraphs[0].tensors]
            assert (
                declared
                == [list(each["shape"]) for each in load(file).get_tensor_details() if each["name"]][: len(declared)]
            )
            assert declared[0][0] == 2


@pytest.mark.parametrize("make", [samples.branch, samples.loop], ids=lambda make: make.__name__)
@pytest.mark.parametrize("size", [3, 1])
def test_values_in_a_body_have_their_facts(make, size, tmp_path):
    strategy = """return { supported_ops = { SIN = function(node)
      return false, ("%s of %s"):format(node.inputs[1].dtype, (node.inputs[1].shape or {})[1])
    end } }"""
    path = saved(make, tmp_path)
    flags = ["--shape", f"{load(path).get_input_details()[0]['name']}={size}"] if size != 3 else []
    nodes = report_of(script(tmp_path, strategy), path, *flags)["nodes"]
    first = next(node for node in nodes if node["op"] == "SIN" and "within" in node)
    assert first["refusals"][0]["detail"] == f"float32 of {size}"


def test_a_pass_keeps_an_outputs_name_its_signature_and_its_scale(tmp_path):
    program = """local graph = require("sgengine").load(arg[1])
    for _, node in ipairs(graph.nodes) do
      if node:is("SOFTMAX", "MEAN", "@convolution") then
        graph:replace(node, graph:add_node("new", node.op, node.inputs, node.attrs)):remove_node(node)
      end
    end
    graph:save(arg[2])"""
    path, result = saved(samples.int8_mobilenet, tmp_path), tmp_path / "edited.tflite"
    lua(program, path, result)
    assert outputs_of(result) == outputs_of(path)
    assert load(result).get_output_details()[0]["name"] == "scores"
    assert load(result).get_signature_list() == load(path).get_signature_list()


def test_one_strategy_with_meanings_serves_this_format_too(tmp_path):
    strategy = """local function fits(node)
      local meaning = node.meaning
      for axis, size in ipairs(meaning.kernel) do
        if size > 3 then return false, "kernel too large" end
        if meaning.strides[axis] > 2 then return false, "stride too large" end
      end
      return meaning.groups == 1 or meaning.groups == 16
    end
    return { supported_ops = { ["@convolution"] = fits, "@add" } }"""
    words = sgengine("run", script(tmp_path, strategy), saved(samples.mobilenet, tmp_path), "-o", os.devnull).stderr
    assert "holding 8 of 12" in words and "kernel too large" in words and "stride too large" in words
