"""What a piece may hold and declare, on small models that ONNX Runtime runs."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from judge import infer, is_bit_equal, listing, open_session, partition, sgengine

from sgengine import Error, Pieces

EP_CONTEXT = Path(__file__).parents[3] / "scripts/examples/ep_context.lua"
# Its attributes came with version 2 of its domain.
LABEL_ENCODER = "ai.onnx.ml.LabelEncoder<keys_floats = [2.0], values_floats = [9.0]>(a)"
X = {"x": np.float32([[1, -2, 3], [4, 5, -6]])}


def save(folder, text, opset=18):
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}, "local": 1]> {text}'), folder / "m.onnx"
    )
    return folder / "m.onnx"


def split(model, ops, *flags):
    partition(model, model.parent, listing(ops), "--split", model.parent / "pieces", *flags)
    return Pieces(model.parent / "pieces")


def ops_of(path):
    return " ".join(node.op_type for node in onnx.load(path).graph.node)


def with_constant(folder, nodes):
    weights = "float[2,3] w = {1, 2, 3, 4, 5, 7}, float[3,2] t = {1, 2, 3, 4, 5, 7}, int8[3,2] q = {1, 2, 3, 4, 5, 7}"
    return save(
        folder, f"g (float[2,3] x) => (float[2,3] y) <{weights}, float s = {{0.3}}> {{ {nodes} y = Add(x, c) }}"
    )


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("c = Erf(w)", ["Erf", "Add"]),
        ("c = Exp(w)", ["Exp", "Add"]),
        ("e = Erf(t) c = Transpose(e)", ["Erf Transpose", "Add"]),
        ("e = Transpose(t) c = Erf(e)", ["Erf", "Add"]),
        ("c = Transpose(t)", ["Add"]),
        ("r = Sqrt(w) c = Div(s, r)", ["Add"]),
        ("c = Constant<value_float = 2.0>()", ["Constant Add"]),
        ("p = Transpose(q) c = DequantizeLinear(p, s)", ["DequantizeLinear Add"]),
        ("d = DequantizeLinear(q, s) c = Transpose(d)", ["DequantizeLinear Transpose", "Add"]),
        ("p = QuantizeLinear(w, s) c = DequantizeLinear(p, s)", ["QuantizeLinear DequantizeLinear", "Add"]),
    ],
)
def test_a_piece_holds_no_refused_operator(nodes, expected, tmp_path):
    model = with_constant(tmp_path, nodes)
    pieces = split(model, ["Add"], "--host")
    assert [ops_of(piece.path) for piece in pieces.pieces] == expected
    assert is_bit_equal(infer(model, X), pieces.run(X))
    alone = split(model, ["Add"])
    assert (ops_of(alone.pieces[0].path), alone.needs) == (expected[-1], ["x", "c"][: len(expected)])


@pytest.mark.parametrize(("nodes", "inputs"), [("c = Erf(w)", ["x", "c"]), ("c = Transpose(t)", ["x"])])
def test_nor_does_a_compiled_model(nodes, inputs, tmp_path):
    compile = """function(subgraph) local model, inputs = subgraph:to_model()
        return "acme:Blob", { code = model:to_string() }, inputs end"""
    result = partition(with_constant(tmp_path, nodes), tmp_path, f"{listing(['Add'])}, compile = {compile}")
    blob = onnx.load(result).graph.node[-1]
    piece = onnx.load_from_string(blob.attribute[0].s).graph
    assert [node.op_type for node in piece.node] == ["Add"]
    assert list(blob.input) == [each.name for each in piece.input] == inputs


def test_a_weight_that_the_feed_may_override_is_not_folded_and_reaches_a_runner(tmp_path):
    text = "g (float[2,3] x, float[3] w) => (float[2,3] y) <float[3] w = {1, 2, 3}> { c = Neg(w) y = Add(x, c) }"
    model, feed = save(tmp_path, text), X | {"w": np.float32([7, 8, 9])}
    runners = {"default": lambda piece, inputs: open_session(piece.path).run(None, inputs)}
    for ops in (["Add"], ["Neg"]):
        assert is_bit_equal(X["x"] - feed["w"], split(model, ops, "--host").run(feed, runners)["y"])


DETECTOR = """g (float[size_0,?] x) => (float[?] y, float[size_0] z) <float zero = {0}> {
    passes = Greater(x, zero) at = NonZero(passes) rows = Transpose(at) kept = GatherND(x, rows) y = Neg(kept)
    fails = Not(passes) at2 = NonZero(fails) rows2 = Transpose(at2) kept2 = GatherND(x, rows2) z = Neg(kept2)
}"""


def declared_shapes(pieces):
    """By the names in the whole model. The files must agree with the manifest, and the pieces with each other."""
    shapes = {}
    for piece in pieces.pieces:
        graph = onnx.load(piece.path).graph
        for end, declared in zip(piece.inputs + piece.outputs, [*graph.input, *graph.output], strict=True):
            shape = tuple(dim.dim_param or dim.dim_value for dim in declared.type.tensor_type.shape.dim)
            assert shape == end.shape == shapes.setdefault(end.value, shape)
    return shapes


@pytest.mark.parametrize("is_recorded", [False, True])
def test_open_sizes_stay_open_and_share_a_name_only_if_they_are_equal(is_recorded, tmp_path):
    model, flags = save(tmp_path, DETECTOR), ["--shapes", tmp_path / "shapes.json"] * is_recorded
    if is_recorded:
        np.savez(tmp_path / "in.npz", x=np.float32([[1, -1], [1, -1]]))
        sgengine("record", model, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "shapes.json")
    pieces = split(model, ["Greater", "Neg", "Transpose"], "--host", *flags)
    assert is_bit_equal(infer(model, X), pieces.run(X))
    shapes = declared_shapes(pieces)
    assert shapes["x"][0] == shapes["passes"][0] == "size_0"
    names = [*shapes["x"], shapes["at"][1], shapes["at2"][1], *shapes["y"], *shapes["z"]]
    assert len(set(names)) == len(names) and all(name.isidentifier() for name in names)
    assert shapes["at"][0] == 2


def test_a_record_still_gives_types_and_ranks_and_dim_still_fixes_sizes(tmp_path):
    model = save(tmp_path, "g (float[n,3] x) => (y, z) { z = Neg(x) a = acme.Mystery(z) y = Neg(a) }")
    recorded = {name: {"shape": [5, 3], "dtype": "float32"} for name in "xzay"}
    (tmp_path / "shapes.json").write_text(json.dumps(recorded))
    shapes = declared_shapes(split(model, ["Neg"], "--shapes", tmp_path / "shapes.json", "--dim", "n=5"))
    assert (shapes["z"], [type(size) for size in shapes["a"]]) == ((5, 3), [str, str])


def test_a_piece_behind_an_old_layer_normalization_takes_the_type_of_its_scale(tmp_path):
    """Before opset 17 the operator is ONNX Runtime's own."""
    text = """g (float16[2,3] x, float[3] scale) => (float16[2,3] y) {
        s = Neg(x) n = LayerNormalization(s, scale) h = Cast<to = 10>(n) y = Relu(h) }"""
    model, feed = save(tmp_path, text, opset=12), {"x": X["x"].astype(np.float16), "scale": np.float32([1, 2, 3])}
    pieces = split(model, ["Neg", "Cast", "Relu"], "--host")
    assert [each.dtype for each in pieces.pieces[-1].inputs] == ["float32"]
    assert is_bit_equal(infer(model, feed), pieces.run(feed))
    assert is_bit_equal(infer(model, feed), infer(tmp_path / "cut.onnx", feed))


def assert_kept_by_default_sessions(model, pieces, feed):
    expected = infer(model, feed)
    assert is_bit_equal(expected, infer(model, feed, optimized=True))
    runners = {"default": lambda piece, inputs: open_session(piece.path, optimized=True).run(None, inputs)}
    assert is_bit_equal(expected, pieces.run(feed, runners))


@pytest.mark.parametrize(
    ("text", "feed", "expected"),
    [
        ("(float[n,3] x) => (float[?,?] y) <float[1,3] a> { a = Abs(x)", X, ("n", 3)),
        ("(float[2,3] x) => (float[?,?] y) <int64[2,1] a> { a = NonZero(x)", X, (2, "size_1")),
        ("(float[2,3] x) => (float[?,?] y) <float[2,3] a> { a = Abs(x)", X, (2, 3)),
        (
            "(float[n,5] w, float[2,m] x) => (float[?,?] y) { a = Concat<axis = 0>(w, x)",
            X | {"w": np.zeros((0, 5), np.float32)},
            ("n + 2", "size_1"),
        ),
    ],
)
def test_a_piece_declares_only_certain_sizes(text, feed, expected, tmp_path):
    model = save(tmp_path, f"g {text} y = Cast<to = 1>(a) }}")
    pieces = split(model, ["Cast"], "--host")
    assert declared_shapes(pieces)["a"] == expected
    assert_kept_by_default_sessions(model, pieces, feed)


QDQ = "QuantizeLinear DequantizeLinear"
ROUND = "q = QuantizeLinear(t, s, zero) y = DequantizeLinear(q, s, zero)"
TRANSPOSES = '<domain: "local", opset_import: ["": 21]> f (i) => (o) { o = Transpose<perm = [1, 0]>(i) }'
SIGNED = "i = Cast<to = 3>(x) d = DequantizeLinear(i, s, signed) r = Reshape(d, flat)"
POOL = "r = Unsqueeze(x, first) p = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1, pads = [{}]>(r)"
FLOORED, UNEVEN = POOL.format("0, 1, 0, 1"), POOL.format("1, 1, 0, 1")
EXPAND = "k = Shape(w) a = Relu(x) e = Expand(a, k) y = Neg(e)"
PRODUCT = """k = Size(w) c = Cast<to = 9>(k) y = If(c) <then_branch = t () => (float[] p) { p = MatMul(x, square) },
    else_branch = e () => (float[] q) { q = Abs(x) }>"""

# The nodes, which give y and perhaps z; the operators that the device takes; and those of its last piece.
RUNTIME_FAULTS = {
    "an output before a Transpose": (
        f"a = Sigmoid(x) t = Transpose(a) {ROUND} z = Erf(a)",
        f"Sigmoid Transpose {QDQ}",
        f"Sigmoid Transpose Transpose {QDQ}",
    ),
    "an output before a call": (
        f"a = Sigmoid(x) t = local.f(a) {ROUND} z = Erf(a)",
        f"Sigmoid local:f {QDQ}",
        f"Sigmoid f {QDQ}",
    ),
    "no output before a Transpose": (
        f"a = Sigmoid(x) t = Transpose(a) {ROUND} z = Erf(x)",
        f"Sigmoid Transpose {QDQ}",
        f"Sigmoid Transpose {QDQ}",
    ),
    "a cut before a quantizer": (
        f"{SIGNED} y = QuantizeLinear(r, s, signed)",
        "DequantizeLinear Reshape",
        "DequantizeLinear Sum Reshape",
    ),
    "a cut behind a quantizer": (f"{SIGNED} y = QuantizeLinear(r, s, signed)", f"{QDQ} Reshape", f"{QDQ} Reshape"),
    "a cut before a quantizer without a zero point": (
        f"{SIGNED.replace(', signed', '')} y = QuantizeLinear(r, s, signed)",
        "DequantizeLinear Reshape",
        "DequantizeLinear Reshape",
    ),
    "a pool that can round down": (f"{FLOORED} y = Shape(p)", "MaxPool Shape", "MaxPool Shape"),
    "a pool that cannot": (f"{UNEVEN} y = Shape(p)", "MaxPool Shape", "MaxPool Constant Reshape Shape"),
    "such a pool at the end": (f"{UNEVEN} y = Shape(p)", "MaxPool", "MaxPool"),
    "an Expand to 0": (
        f"v = ReduceMax(x, top) {EXPAND.replace('(x)', '(v)')}",
        "Shape Relu Expand Neg",
        "Shape Relu Constant Constant Slice Expand Neg",
    ),
    "an Expand to a shape from outside": (
        f"v = ReduceMax(x, top) {EXPAND.replace('(x)', '(v)')}",
        "Relu Expand Neg",
        "Relu Expand Neg",
    ),
    "a size that is cast to bool": (
        "k = Shape<start = 1>(x) b = Cast<to = 9>(k) c = Cast<to = 7>(b) y = Expand(square, c)",
        "Shape Cast Expand",
        "Shape Cast Cast Expand",
    ),
    "a branch that the sizes do not fit": (PRODUCT, "If", "If"),
}


@pytest.mark.parametrize("name", RUNTIME_FAULTS)
def test_a_piece_leads_the_runtime_into_none_of_its_faults(name, tmp_path):
    nodes, taken, expected = RUNTIME_FAULTS[name]
    weights = """float s = {0.5}, uint8 zero = {128}, int8 signed = {1}, int64[1] flat = {-1}, int64[1] top = {0},
        int64[2] first = {0, 1}, float[2,2] square = {1, 2, 3, 4}"""
    outputs = "y, z" if " z = " in nodes else "y"
    text = f"g (float[n,m] x, float[e,3] w) => ({outputs}) <{weights}> {{ {nodes} }} {TRANSPOSES}"
    model = save(tmp_path, text, opset=21)
    pieces = split(model, taken.split(), "--host", "--dim", "n=2", "--dim", "m=3", "--dim", "e=0")
    last = [piece for piece in pieces.pieces if not piece.is_host][-1]
    assert sorted(ops_of(last.path).split()) == sorted(expected.split())
    assert_kept_by_default_sessions(model, pieces, X | {"w": np.zeros((0, 3), np.float32)})


def test_an_open_folder_is_refused_once_another_run_has_written_there(tmp_path):
    pieces = split(with_constant(tmp_path, "c = Erf(w)"), ["Add"], "--host")
    model = with_constant(tmp_path, "c = Exp(w)")
    assert is_bit_equal(infer(model, X), split(model, ["Add"], "--host").run(X))
    with pytest.raises(Error, match="has changed since it was opened"):
        pieces.run(X)
    (tmp_path / "pieces/.unfinished-split").touch()
    with pytest.raises(Error, match="split it again"):
        Pieces(tmp_path / "pieces")


@pytest.mark.parametrize("embed_mode", [0, 1])
def test_a_compiler_must_embed_its_code(embed_mode, tmp_path, monkeypatch):
    model = save(tmp_path, "g (float[2] x) => (float[2] y) { a = Add(x, x) b = Mul(a, a) c = Add(b, b) y = Mul(c, c) }")
    node = f'y = com.microsoft.EPContext<embed_mode = {embed_mode}, ep_cache_context = "code">(x)'
    (tmp_path / "compiled").mkdir()
    compiled = save(tmp_path / "compiled", f"g (float[2] x) => (float[2] y) {{ {node} }}")
    (tmp_path / "compiler.sh").write_text(f'cp {compiled} "$2" && touch "$2.bin"')
    (tmp_path / "it's temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "it's temporary"))
    flags = "-O", f"compiler=sh {tmp_path}/compiler.sh", "-o", tmp_path / "out.onnx"
    done = sgengine("run", "-q", EP_CONTEXT, model, *flags, status=1 - embed_mode)
    assert ("embed_mode=1" in done.stderr, (tmp_path / "out.onnx").exists()) == (not embed_mode, embed_mode)
    assert not any((tmp_path / "it's temporary").iterdir())


@pytest.mark.parametrize("node", ["com.microsoft.Gelu(a)", LABEL_ENCODER])
def test_a_domain_that_only_the_runtime_imports_draws_a_warning(node, tmp_path):
    model = save(tmp_path, f"g (float[2,3] x) => (float[2,3] y) {{ a = Neg(x) y = {node} }}")
    assert "runs it without" in sgengine("check", model).stderr
    for ops in (["Neg"], ["Neg", "com.microsoft:Gelu", "ai.onnx.ml:LabelEncoder"]):
        assert is_bit_equal(infer(model, X), split(model, ops, "--host").run(X))
        assert is_bit_equal(infer(model, X), infer(tmp_path / "cut.onnx", X))


def test_any_other_domain_must_be_imported(tmp_path):
    model = save(tmp_path, "g (float[2] x) => (float[2] y) { y = acme.Gelu(x) }")
    assert "import the domain 'acme'" in sgengine("check", model, status=1).stderr


def test_a_provider_library_names_the_version_that_it_needs(monkeypatch):
    from sgengine._formats import onnx_session

    monkeypatch.delattr(onnx_session.onnxruntime, "register_execution_provider_library")
    with pytest.raises(Error, match="needs ONNX Runtime 1.23"):
        onnx_session.register_library("Acme", "acme.so")


@pytest.mark.parametrize(("flags", "batches", "shape"), [([], (1, 2), None), (["--dim=n=2"], (2,), (2, 3))])
def test_a_squeeze_without_axes_leaves_the_rank_open(flags, batches, shape, tmp_path):
    text = "g (float[n,1,3] x) => (float[?,3] y) <float[n,3] a> { s = Squeeze(x) a = Neg(s) b = Relu(a) y = Abs(b) }"
    pieces = split(save(tmp_path, text), ["Relu"], "--host", *flags)
    assert pieces.pieces[1].inputs[0].shape == shape
    for feed in ({"x": np.full((batch, 1, 3), -2, np.float32)} for batch in batches):
        assert is_bit_equal(pieces.run(feed), infer(tmp_path / "m.onnx", feed))
