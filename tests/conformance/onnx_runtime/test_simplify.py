"""The pass `simplify`, beside ONNX Runtime and onnxsim."""

import numpy as np
import onnx
import onnxsim
import pytest
from exported import MODELS, SIZES, feed_of, shape_flags
from fragility import fails
from judge import Original, infer, is_close, partition, sgengine
from node_cases import node_cases, with_weights
from public_models import MODELS as PUBLIC
from public_models import download

DATA_NODES = "supported_ops = function(node) return node.kind == 'data' end"


def simplify(path, folder, *flags):
    sgengine("run", "-q", "simplify", path, "-o", folder / "simple.onnx", *flags)
    return folder / "simple.onnx"


@pytest.mark.parametrize("path", [*MODELS, "minilm"], ids=lambda path: getattr(path, "stem", path))
def test_with_fixed_shapes_it_leaves_what_a_compiler_sees(path, tmp_path):
    path, feed = (download(path), PUBLIC[path][2]) if path in PUBLIC else (path, feed_of(path, SIZES[0]))
    simple = onnx.load(simplify(path, tmp_path, *shape_flags(feed)))
    Original(path, feed).assert_kept_by(simple, is_exact=False)
    shapes = {name: list(array.shape) for name, array in feed.items()}
    assert len(simple.graph.node) <= 1.1 * len(
        onnxsim.simplify(onnx.load(path), overwrite_input_shapes=shapes)[0].graph.node
    )
    for each in (*simple.graph.input, *simple.graph.output):
        assert all(dim.HasField("dim_value") for dim in each.type.tensor_type.shape.dim)
    flags = ["--pass", "simplify", "--form", "functions", *shape_flags(feed)]
    cut = onnx.load(partition(path, tmp_path, DATA_NODES, *flags))
    assert len(cut.graph.node) == len(cut.functions) == 1


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_without_assumptions_the_model_stays_dynamic(path, tmp_path):
    simple, before = onnx.load(simplify(path, tmp_path)), onnx.load(path)
    assert (simple.graph.input, simple.graph.output) == (before.graph.input, before.graph.output)
    assert len(simple.graph.node) < len(before.graph.node)
    for symbols in SIZES:
        Original(path, feed_of(path, symbols)).assert_kept_by(simple, is_exact=False)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_one_symbol_may_be_fixed_alone(path, tmp_path):
    simple = simplify(path, tmp_path, "--dim", "batch=2")
    for symbols in SIZES:
        Original(path, feed_of(path, symbols | {"batch": 2})).assert_kept_by(simple, is_exact=False)


def test_the_node_tests_fold_to_what_the_runtime_computes(tmp_path):
    folded = 0
    for case in node_cases():
        model = with_weights(case, lambda array: True)
        try:
            expected = infer(model, {})
        except Exception:
            continue
        if any(word in case.name for word in ("bernoulli", "training_dropout", "random")):
            continue
        onnx.save(model, tmp_path / "model.onnx")
        simple = onnx.load(simplify(tmp_path / "model.onnx", tmp_path))
        assert is_close(expected, infer(simple, {}), 1e-5), case.name
        folded += not simple.graph.node
    print(f"{folded} fold to constants")
    assert folded > 350


@pytest.mark.parametrize(
    "making",
    [
        "i = Identity(c)",
        "i = Concat<axis = 0>(c)",
        "n = Neg(c) i = Neg(n)",
        "all = Shape(x) second = Gather(all, one) i = Mul(second, c)",
    ],
)
def test_the_checker_does_not_come_to_see_a_negative_index_of_one_hot(making, tmp_path):
    text = f"""<ir_version: 4, opset_import: ["" : 9]> g (float[2] values, float[n, 2] x) => (float[2, 3] y)
        <int64[2] c = {{-1, 1}}, int64[1] depth = {{3}}, int64 one = {{1}}>
        {{ {making} y = OneHot(i, depth, values) }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    original = Original(tmp_path / "model.onnx", {"values": np.float32([0, 1]), "x": np.ones((1, 2), np.float32)})
    assert True in original.checks
    original.assert_kept_by(simplify(tmp_path / "model.onnx", tmp_path))


@pytest.mark.parametrize("opset", [9, 21])
def test_an_expand_to_no_elements_survives_the_runtime_s_optimizer(opset, tmp_path):
    text = f"""<ir_version: 8, opset_import: ["" : {opset}]> g (float[3, 1] x, float[n] none) => (float[3, m] y)
        {{ s = Shape(none) e = Expand(x, s) y = Neg(e) }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    original = Original(tmp_path / "model.onnx", {"x": np.ones((3, 1), np.float32), "none": np.float32([])})
    original.assert_kept_by(simplify(tmp_path / "model.onnx", tmp_path, "--dim", "n=0"))


def test_a_branch_that_gains_as_many_nodes_as_it_loses_counts_as_changed(tmp_path):
    text = """<ir_version: 4, opset_import: ["" : 9]>
        g (float[3, 1] x, float[3, n] w, float[2] v, bool c) => (float[3, n] y) {
        y = If(c) <else_branch = b () => (float[3, n] r) { e = Sin(w) r = Abs(w) },
            then_branch = a () => (float[3, n] p) {
                dead = Neg(v) none = Constant<value = int64[1] {0}>() p = Expand(x, none) }> }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    column = np.ones((3, 1), np.float32)
    feed = {"x": column, "w": column, "v": np.float32([1, 2]), "c": np.array(False)}
    Original(tmp_path / "model.onnx", feed).assert_kept_by(simplify(tmp_path / "model.onnx", tmp_path))


def branch_on(value):
    return f"""If(c) <then_branch = a () => (float[] p) {{ p = Neg({value}) }},
        else_branch = b () => (float[] r) {{ r = Abs({value}) }}>"""


ROUND_X = "q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)"
ROUND_T = "k = QuantizeLinear(t, s, z) w = DequantizeLinear(k, s, z)"
# In each, the runtime would mishandle a quantizing node in the simplest form of the graph.
GUARDED = {
    "read by a body": f"{ROUND_X} m = Sum(d) w = MaxPool<kernel_shape = [2]>(m) y = {branch_on('w')}",
    "read by a body later": f"{ROUND_X} m = Sum(d) t = Transpose(m) w = Reshape(t, flat) y = {branch_on('w')}",
    "not quantized again": f"{ROUND_X} m = Concat<axis = 0>(d) t = Reshape(m, flat) w = Neg(t) y = Abs(x)",
    "an expand of unknown sizes": f"""{ROUND_X} all = Shape(x) last = Gather(all, flat) m = Expand(d, last)
        w = MaxPool<kernel_shape = [2]>(m) y = {branch_on("w")}""",
    "a live branch": f"""m = If(yes) <then_branch = a () => (float[] d) {{ {ROUND_X} }},
        else_branch = b () => (float[] r) {{ r = Abs(x) }}> t = Transpose(m) w = Reshape(t, flat) y = Abs(x)""",
    "dead quantizers in a branch": f"""w = Neg(x) y = If(c) <
        else_branch = b () => (float[] r) {{ e = Sin(w) r = Abs(w) }},
        then_branch = a () => (float[] p) {{ {ROUND_X} p = Neg(w) }}>""",
    "an output before": f"y = Neg(x) m = Sum(y) t = Transpose(m) {ROUND_T}",
    "an output beside": f"n = Neg(x) y = Sum(n) u = Transpose(n) t = Reshape(u, flat) {ROUND_T}",
    "a duplicate that is an output": f"y = Neg(x) m = Neg(x) e = Abs(y) t = Transpose(m) {ROUND_T}",
    "a dead reader beside": f"y = Neg(x) e = Abs(y) t = Transpose(y) {ROUND_T}",
    "a dead quantizer": f"{ROUND_X} t = Reshape(d, flat) k = QuantizeLinear(t, s, z) w = Neg(t) y = Abs(x)",
    "a scale that is folded": """all = Shape(x) last = Gather(all, flat) n = Cast<to = 1>(last) f = Reciprocal(n)
        q = QuantizeLinear(x, f, z) d = DequantizeLinear(q, f, z) t = Reshape(d, flat) w = Neg(t) y = Abs(x)""",
    "a Relu between": f"y = Neg(x) m = Sum(y) u = Transpose(m) t = Relu(u) {ROUND_T}",
    "two quantizers": f"""y = Neg(x) m = Sum(y) t = Transpose(m) {ROUND_T.replace("w =", "v =")}
        j = QuantizeLinear(t, s, z) u = DequantizeLinear(j, s, z) w = Sub(u, v)""",
    "the runtime's own quantizer": f"""y = Neg(x) m = Sum(y) t = Transpose(m)
        {ROUND_T.replace("= ", "= com.microsoft.")}""",
    "the runtime's own dequantizer": f"""{ROUND_X.replace("= ", "= com.microsoft.")}
        m = Sum(d) w = Reshape(m, flat) y = {branch_on("w")}""",
    "int32": "q = Cast<to = 6>(x) d = DequantizeLinear(q, s) m = Sum(d) t = Reshape(m, flat) w = Neg(t) y = Abs(x)",
    "a body before": f"n = Neg(x) m = Sum(n) t = Transpose(m) {ROUND_T} y = {branch_on('n')}",
}


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("case", GUARDED)
def test_it_exposes_no_fault_of_the_runtime_s_with_quantizing_nodes(case, dtype, tmp_path):
    text = f"""<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
        g (float[?, 2, 4] x, bool c) => (float[] w, float[] y)
        <float s = {{0.1}}, {dtype} z = {{{-128 if dtype == "int8" else 0}}},
        int64[1] flat = {{-1}}, bool yes = {{1}}> {{ {GUARDED[case]} }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    feed = {"x": np.linspace(-1, 1, 8, dtype=np.float32).reshape(1, 2, 4), "c": np.array(True)}
    original = Original(tmp_path / "model.onnx", feed)
    assert not fails(simplify(tmp_path / "model.onnx", tmp_path), original)


@pytest.mark.parametrize(
    "text",
    [
        "d = DequantizeLinear(x, s, z) m = Identity(d) t = Transpose(m) y = QuantizeLinear(t, s, z)",
        "d = DequantizeLinear(weight, s, z) m = Identity(d) t = Transpose(m) y = Cast<to = 3>(t)",
        "d = DequantizeLinear(x, scales) m = Identity(d) t = Transpose(m) y = Cast<to = 3>(t)",
    ],
    ids=["quantized again", "a weight", "several scales"],
)
def test_it_adds_no_guard_that_would_not_help(text, tmp_path):
    text = f"""<ir_version: 10, opset_import: ["" : 21]> g (int8[1, 2] x) => (int8[2, 1] y)
        <float s = {{0.1}}, float[2] scales = {{1, 2}}, int8 z = {{1}}, int8[1, 2] weight = {{1, 2}}> {{ {text} }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    nodes = onnx.load(simplify(tmp_path / "model.onnx", tmp_path)).graph.node
    assert [node.op_type for node in nodes[:2]] == ["DequantizeLinear", "Transpose"]
