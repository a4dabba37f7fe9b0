"""The fields of each meaning, beside what ONNX Runtime does with the node."""

import numpy as np
import onnx
import pytest
from judge import lua, open_session
from meanings import PRINT_MEANING, PRINT_NAMES, assert_agrees, each_of, read_meaning

SHAPES = {"x": (2, 4, 7, 6), "w": (6, 2, 3, 2), "wt": (4, 3, 3, 2), "dot": (6, 2, 1, 1), "b": (6,), "c": (4,)}
SHAPES |= {"d": (4,), "row": (1, 4), "m": (3, 4), "n": (4, 3), "m2": (3, 4), "plane": (7, 6), "line": (2, 2, 9)}
DECODER_SHAPES = {"h": (1, 3, 32), "h2": (1, 3, 32), "kv": (1, 3, 16), "kv2": (1, 3, 16), "steps2": (4, 2)}
DECODER_SHAPES |= {"g": (32,), "g2": (32,), "g3": (32,), "pk": (1, 4, 2, 8), "pv": (1, 4, 2, 8)}
DECODER_SHAPES |= {"cos": (3, 4), "sin": (3, 4)}
RANDOM = np.random.default_rng(0)
INPUTS = {name: RANDOM.standard_normal(shape).astype(np.float32) for name, shape in SHAPES.items()}
INPUTS |= {"p": abs(INPUTS["c"]) + 0.1, "yes": INPUTS["m"] > 0, "no": INPUTS["m2"] > 0}
INPUTS |= {name: RANDOM.integers(0, 9, SHAPES[name[1:]]).astype(np.uint8) for name in ("qx", "qw", "qm", "qn")}
INPUTS |= {"i": np.int64([-7, 7]), "j": np.int64([3, -3])}
WEIGHTS = {"k0": 0, "k1": [1], "k02": [0, 2], "last": [-1], "two": [1, 2], "far": [-99, 5], "steps": [-1, 2]}
WEIGHTS |= {"none": [], "sizes": [0, -1], "to": [3, 4], "pads": [0, 1, 2, 0], "back": [-1, 0], "from": [5, 1]}
WEIGHTS |= {"depth": 3}
WEIGHTS = {name: np.int64(items) for name, items in WEIGHTS.items()}
WEIGHTS |= {"zero": np.float32(0), "one": np.float32(1), "half": np.float32(0.5), "off": np.bool_(False)}
WEIGHTS |= {"s": np.float32([0.1, 0.2, 0.3]), "z": np.int8([1, -2, 3]), "blocks": np.float32([[0.1, 0.2]] * 3)}
INPUTS |= {name: RANDOM.standard_normal(shape).astype(np.float32) for name, shape in DECODER_SHAPES.items()}
INPUTS |= {"table": RANDOM.integers(0, 256, (4, 16), np.uint8), "at": np.int64([[2, 0, 1]])}
INPUTS |= {"packed": INPUTS["table"].reshape(4, 2, 8), "ends": np.int32([2]), "length": np.array(3, np.int32)}

SAME = ['auto_pad = "SAME_UPPER"', 'auto_pad = "SAME_LOWER"']
PADS = ["pads = [1, 0, 2, 1]", 'auto_pad = "VALID"', *SAME]
STRIDES = ["strides = [1, 1]", "strides = [2, 2]", "strides = [3, 4]"]

CASES = [
    *each_of("Conv<group = 2, {a}, {b}>(x, {w}, b)", a=PADS, b=STRIDES, w=["w", "dot"]),
    *each_of("Conv<group = 2, strides = [7, 6], {a}>(x, w)", a=SAME),
    "Conv<group = 2, dilations = [2, 3], kernel_shape = [3, 2]>(x, w)",
    "ConvInteger<group = 2, pads = [1, 0, 0, 1]>(qx, qw)",
    *each_of("ConvTranspose<group = 2, {a}, {b}>(x, wt, b)", a=PADS, b=STRIDES),
    *each_of("ConvTranspose<strides = [2, 2], output_padding = [1, 0], {a}>(x, wt)", a=PADS),
    *each_of("ConvTranspose<strides = [2, 2], output_shape = [14, 11], {a}>(x, wt)", a=["group = 1", *SAME]),
    *each_of("{op}<kernel_shape = [3, 2], {a}, {b}>(x)", op=["MaxPool", "AveragePool", "LpPool"], a=PADS, b=STRIDES),
    *each_of("AveragePool<kernel_shape = [1], strides = [{s}], {a}>(line)", s=[3, 5], a=SAME),
    *each_of("MaxPool<kernel_shape = [2, 2], dilations = [2, 1], {a}>(x)", a=SAME),
    *each_of(
        "{op}<kernel_shape = [2], dilations = [2], strides = [3], {a}>(line)",
        op=["MaxPool", "AveragePool", "LpPool"],
        a=SAME,
    ),
    *each_of("{op}<kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1>(x)", op=["MaxPool", "AveragePool"]),
    "AveragePool<kernel_shape = [3, 2], pads = [1, 0, 2, 1], count_include_pad = 1>(x)",
    *each_of("Global{op}Pool(x)", op=["Max", "Average"]),
    "MatMul(m, n)",
    "MatMulInteger(qm, qn)",
    "Gemm<transA = 1, alpha = 2.0, beta = 0.5>(m, m2, c)",
    "Gemm<transB = 1>(m, m2)",
    "BatchNormalization<epsilon = 0.3>(x, c, d, d, p)",
    "InstanceNormalization<epsilon = 0.3>(x, c, d)",
    "21 GroupNormalization<epsilon = 0.3, num_groups = 2>(x, c, d)",
    "LayerNormalization<axis = 2, epsilon = 0.3>(x, plane)",
    "LayerNormalization(m, c, d)",
    "23 RMSNormalization<axis = -2>(x, plane)",
    *each_of("{op}{a}(x)", op=["Softmax", "LogSoftmax"], a=["", "<axis = 1>"]),
    "11 Softmax(m)",
    *each_of("Reduce{op}{a}", op=["Sum", "Mean", "Max", "Min", "Prod"], a=["(m)", "<keepdims = 0>(x, k02)"]),
    *each_of("ReduceSum<noop_with_empty_axes = {a}>(m, none)", a=[0, 1]),
    "13 ReduceMean<axes = [-1, 1]>(x)",
    "CumSum(m, k0)",
    "Reshape(x, sizes)",
    "Unsqueeze(m, k02)",
    "11 Unsqueeze<axes = [-1]>(m)",
    *each_of("Transpose{a}(x)", a=["", "<perm = [1, 2, 0, 3]>"]),
    "Concat<axis = 0>(m, row)",
    "Split<axis = 1, num_outputs = 2>(x)",
    "Gather<axis = 2>(x, two)",
    *each_of("Slice(x, {a})", a=["k1, last", "k02, far", "from, far, back, steps"]),
    "9 Slice<starts = [1], ends = [3], axes = [2]>(x)",
    *each_of("Pad{a}", a=["(m, pads)", '<mode = "edge">(x, pads, , back)']),
    "10 Pad<pads = [0, 1, 2, 0]>(m)",
    "Tile(m, two)",
    "OneHot(k02, depth, two)",
    "Expand(row, to)",
    "Cast<to = 7>(m)",
    "Clip(m, zero, one)",
    *each_of("Dropout(m{a})", a=["", ", half, off"]),
    *each_of("{op}(m, row)", op="Add Sub Mul Div Max Min".split()),
    "Sum(m, row, m2)",
    "Pow(p, c)",
    "Mod(i, j)",
    "Mod<fmod = 1>(m, row)",
    *each_of("{op}(yes, no)", op=["And", "Or"]),
    "Where(yes, m, row)",
    *each_of("{op}(m)", op="Identity Neg IsNaN Abs Sqrt Reciprocal Exp Log Erf Sin Cos Tanh Sigmoid Relu".split()),
    "QuantizeLinear(n, s, z)",
    "DequantizeLinear<axis = 0>(qm, s)",
    "21 DequantizeLinear<block_size = 2>(qm, blocks)",
    "com.microsoft.MatMulNBits<K = 32, N = 4, block_size = 16>(h, packed, steps2, , , c)",
    "com.microsoft.GatherBlockQuantized<block_size = 16>(table, two, steps2)",
    "SimplifiedLayerNormalization<axis = 2, epsilon = 0.3>(x, plane)",
    "com.microsoft.SkipLayerNormalization<epsilon = 0.3>(h, h2, g, g2, g3)",
    "com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.3>(h, h2, g, g2)",
    *each_of("20 Gelu{a}(x)", a=["", '<approximate = "tanh">']),
    *each_of("com.microsoft.{op}", op=["Gelu(x)", "FastGelu(m, c)", "QuickGelu(x)", "QuickGelu<alpha = 1.0>(x)"]),
    "24 Swish<alpha = 0.5>(x)",
    *each_of("com.microsoft.RotaryEmbedding<interleaved = {a}>(h, at, cos, sin)", a=[0, 1]),
    "23 RotaryEmbedding<num_heads = 4>(h, cos, sin, at)",
    "com.microsoft.MultiHeadAttention<num_heads = 4>(h, h2, h, , , , pk, pv)",
    "com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2, causal = 0>(h, kv, kv2, , , ends, length)",
    "23 Attention<q_num_heads = 4, kv_num_heads = 2>(h, kv, kv2)",
]


def model_of(case):
    """A case may start with its opset."""
    opset, text = case.split(" ", 1) if case[0].isdigit() else (19, case)
    outputs = "y, rest" if text.startswith("Split") else "y, keys, values" if "Attention" in text else "y"
    node = onnx.parser.parse_node(f"{outputs} = {text}")
    node.name = "y"
    declared = [
        onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(each.dtype), each.shape)
        for name, each in INPUTS.items()
        if name in node.input
    ]
    weights = [
        onnx.numpy_helper.from_array(np.asarray(each), name) for name, each in WEIGHTS.items() if name in node.input
    ]
    graph = onnx.helper.make_graph([node], "g", declared, [onnx.ValueInfoProto(name="y")], weights)
    imports = [onnx.helper.make_opsetid("", int(opset)), onnx.helper.make_opsetid("com.microsoft", 1)]
    return onnx.helper.make_model(graph, ir_version=10, opset_imports=imports)


def meaning_of(case, folder):
    onnx.save(model_of(case), folder / "m.onnx")
    return read_meaning(lua(PRINT_MEANING, folder / "m.onnx"), INPUTS | WEIGHTS | {"keys": None, "values": None})


@pytest.mark.parametrize("case", CASES)
def test_the_fields_say_what_the_runtime_does(case, tmp_path):
    meaning, names = meaning_of(case, tmp_path), list(filter(None, model_of(case).graph.node[0].input))
    actual = open_session(tmp_path / "m.onnx").run(None, {name: INPUTS[name] for name in names if name in INPUTS})[0]
    assert_agrees(meaning, [(INPUTS | WEIGHTS)[name] for name in names], actual)


def test_every_meaning_that_computes_has_a_case(tmp_path):
    by_op = {model_of(case).graph.node[0].op_type: case for case in CASES}
    tested = {meaning_of(case, tmp_path).name for case in by_op.values()}
    not_computed = {"constant", "branch", "loop", "mixture_of_experts"}
    assert set(lua(PRINT_NAMES, "onnx").split()) - tested == not_computed
