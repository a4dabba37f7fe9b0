"""A new node on quantized values gives the numbers that LiteRT gives for floats, or else an error."""

import numpy as np
import pytest
from building import Model, options_of
from oracle import load, run_pass

SCALE, ZERO_POINT = 0.1, 3
FLAT, IMAGE = (4, 4), (1, 4, 4, 4)
CHOICES = np.arange(16).reshape(FLAT) % 3 == 0
WINDOW = {"strideH": 1, "strideW": 1, "filterHeight": 2, "filterWidth": 2}


def case(op, *inputs, gives=(FLAT,), options=None, **fields):
    """A tuple is the shape of a quantized input, and anything else is a weight. Later results are indices."""
    return pytest.param((op, inputs, gives, options and options_of(options, **fields)), id=op)


MOVING = [
    case("EMBEDDING_LOOKUP", [3, 0, 1, 1], FLAT),
    *(case(op, CHOICES, FLAT, FLAT) for op in ("SELECT", "SELECT_V2")),
    case("FILL", [4, 4], ()),
    case("SPARSE_TO_DENSE", [3, 1], [4], (2,), (), gives=[(4,)], options="SparseToDense"),
    case("TOPK_V2", FLAT, 4, gives=[FLAT, FLAT]),
    case("UNIQUE", (1,), gives=[(1,), (1,)], options="Unique"),
    case("DYNAMIC_UPDATE_SLICE", FLAT, (2, 2), [1, 1]),
    case("MATRIX_SET_DIAG", FLAT, (4,)),
    case("DILATE", (2, 2), [3, 3], ()),
    case("ONE_HOT", [3, 0, 1, 1], 4, (), (), options="OneHot", axis=-1),
    *(case(op, FLAT, FLAT) for op in ("MAXIMUM", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM")),
    case("AVERAGE_POOL_2D", IMAGE, gives=[IMAGE], options="Pool2D", **WINDOW),
    case("REDUCE_MAX", FLAT, [1], gives=[(4,)], options="Reducer"),
]
RESCALING = [
    *(case(op, FLAT) for op in ("ABS", "ELU", "HARD_SWISH", "RELU", "RELU6", "TANH")),
    *(case(op, FLAT, FLAT) for op in ("ADD", "DIV", "MUL", "PRELU", "SQUARED_DIFFERENCE", "SUB")),
    *(case(op, FLAT, [1], gives=[(4,)], options="Reducer") for op in ("MEAN", "REDUCE_PROD", "SUM")),
]
IGNORING = [
    case("NEG", FLAT),
    case("MATRIX_DIAG", (4,)),
    case("SCATTER_ND", [[3], [0]], (2, 4), [4, 4]),
    *(case(op, FLAT, FLAT) for op in ("FLOOR_DIV", "FLOOR_MOD", "STABLEHLO_ADD", "STABLEHLO_MULTIPLY")),
]


def saved(path, node, dtype):
    op, inputs, gives, options = node
    model = Model()
    g = model.graph()
    scales = {"scale": SCALE, "zero_point": ZERO_POINT} if dtype == "int8" else {}

    def operand(each):
        if isinstance(each, tuple):
            return g.input(each, dtype, **scales)
        return g.weight(each, "bool" if each is CHOICES else "int32")

    outputs = [g.tensor(gives[0], dtype, **scales), *(g.tensor(each, "int32") for each in gives[1:])]
    y = g.add(op, list(map(operand, inputs)), outputs, options)
    g.gives(g.add("DEQUANTIZE", [y], [g.tensor(gives[0])]) if scales else y)
    return model.save(path)


def numbers_of(path):
    """Quantized or not, the inputs stand for the same numbers: far enough from 0 to divide by, and small."""
    interpreter, random = load(path, delegate=True), np.random.default_rng(0)
    for detail in interpreter.get_input_details():
        steps = random.integers(6, 15, detail["shape"]) * random.choice([-1, 1], detail["shape"])
        stored = steps + ZERO_POINT if detail["dtype"] == np.int8 else steps * SCALE
        interpreter.set_tensor(detail["index"], np.asarray(stored, detail["dtype"]))
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def renewed(folder, node, scale=None, status=0):
    scaling = f"graph:set_scale(value, {scale}, {ZERO_POINT})" if scale else ""
    body = f"""local old = graph.outputs[1].node.inputs[1].node
    local value = graph:copy_node(old, old.inputs).outputs[1]
    {scaling}
    graph:replace(graph.outputs[1], graph:add_node("floats", "DEQUANTIZE", {{ value }}))"""
    return run_pass(saved(folder / "m.tflite", node, "int8"), body, status)


def is_right(path, node):
    floats = numbers_of(saved(path.with_name("floats.tflite"), node, "float32"))
    return np.allclose(numbers_of(path), floats, rtol=0, atol=0.16)


@pytest.mark.parametrize("node", MOVING)
def test_a_node_that_moves_data_has_its_scale_and_no_other(node, tmp_path):
    assert is_right(renewed(tmp_path, node), node)
    assert "does not rescale" in renewed(tmp_path, node, 0.15, status=1)


@pytest.mark.parametrize("node", RESCALING)
def test_a_node_that_rescales_may_have_any_scale(node, tmp_path):
    assert is_right(renewed(tmp_path, node, 0.15), node)


@pytest.mark.parametrize("node", IGNORING)
def test_a_node_that_ignores_scales_is_an_error(node, tmp_path):
    assert not is_right(saved(tmp_path / "m.tflite", node, "int8"), node)
    assert "ignores scales" in renewed(tmp_path, node, SCALE, status=1)


@pytest.fixture
def dequantizing_lookup(tmp_path):
    """Its table has a scale for each row, and the first is the one that the tests give."""
    model = Model()
    g = model.graph()
    table = g.weight(np.full((2, 4), 8), "int8", scale=[0.5, 0.25])
    g.gives(g.add("EMBEDDING_LOOKUP", [g.weight([1, 0], "int32"), table], [g.tensor([2, 4])]))
    return model.save(tmp_path / "m.tflite")


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ('graph:replace(old, graph:add_node("new", old.op, old.inputs))', [2, 4]),
        ('graph:replace(old.inputs[2], graph:set_scale(graph:add_param("w", threes), 2))', [6, 6]),
    ],
)
def test_a_lookup_that_gives_floats_takes_any_table(edit, expected, dequantizing_lookup):
    body = f'local old, threes = graph.outputs[1].node, sg.Tensor.new({{ 2, 4 }}, "int8", 3)\n{edit}'
    assert numbers_of(run_pass(dequantizing_lookup, body, 0))[:, 0].tolist() == expected


def test_rows_with_their_own_scales_do_not_get_one_for_all(dequantizing_lookup):
    body = """local old = graph.outputs[1].node
    local rows = graph:set_scale(graph:add_node("new", old.op, old.inputs), 0.5)
    graph:replace(old, graph:add_node("floats", "DEQUANTIZE", { rows }))"""
    assert "would part the channels" in run_pass(dequantizing_lookup, body, 1)


@pytest.mark.parametrize(("scales", "words"), [([0.5, 0.5], None), ([0.5, 0.25], "the bias of")])
def test_a_bias_must_fit_each_channel_of_a_new_weight(scales, words, tmp_path):
    model = Model()
    g = model.graph()
    weight, bias = (
        g.weight(np.ones((2, 4)), "int8", scale=scales),
        g.weight([40, -40], "int32", scale=np.divide(scales, 10)),
    )
    inputs = [g.input([1, 4], "int8", scale=0.1, zero_point=ZERO_POINT), weight, bias]
    g.gives(g.add("FULLY_CONNECTED", inputs, [g.tensor([1, 2], "int8", scale=0.3)], options_of("FullyConnected")))
    path = model.save(tmp_path / "m.tflite")
    body = """local old = graph.outputs[1].node
    local weight = graph:set_scale(graph:add_param("w", old.inputs[2].tensor), 0.5)
    graph:replace(old, graph:add_node("new", old.op, { old.inputs[1], weight, old.inputs[3] }, old.attrs))"""
    if words:
        assert words in run_pass(path, body, 1)
    else:
        assert numbers_of(run_pass(path, body, 0)).tolist() == numbers_of(path).tolist()
