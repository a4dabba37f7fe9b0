"""Sizes that are easy to get wrong."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
from judge import ALL, EACH, Original, feed_for, infer, listing, lua, partition, sgengine, write_strategy
from onnx_faults import header
from shape_judge import TYPES, record, share_of_full_shapes


def types_of(path):
    return json.loads(lua(TYPES, path))


def write(folder, text, opset=17):
    onnx.save(onnx.parser.parse_model(header(opset) + text), folder / "model.onnx")
    return folder / "model.onnx"


@pytest.mark.parametrize(
    ("name", "value", "shape"),
    [
        ("computed-pads", "y", [1, 3, 10, 10]),
        ("position-table", "y", ["b", "s", 2]),
        ("four-bit-matmul", "a", [1, 4]),
        ("slice-backwards", "y", ["?"]),
        ("pool-dilated", "y", [1, 1, "?"]),
    ],
)
def test_the_shape(name, value, shape, faults):
    assert types_of(faults / f"{name}.onnx")[value] == {"dtype": "float32", "shape": shape}


def run_pieces(folder, feed):
    for piece in json.loads((folder / "manifest.json").read_text())["pieces"]:
        outputs = infer(folder / piece["graph"], {end["name"]: feed[end["value"]] for end in piece["inputs"]})
        feed |= {end["value"]: outputs[end["name"]] for end in piece["outputs"]}
    return feed


@pytest.mark.parametrize("name", ["slice-backwards", "pool-dilated"])
def test_pieces_accept_the_size_that_the_runtime_gives(name, faults, tmp_path):
    feed = feed_for(onnx.load(faults / f"{name}.onnx"))
    partition(faults / f"{name}.onnx", tmp_path, EACH, "--split", tmp_path)
    assert np.array_equal(infer(faults / f"{name}.onnx", feed)["y"], run_pieces(tmp_path, feed)["y"])


@pytest.mark.parametrize("flags", [("--shape", "x=4"), ("--dim", "None=4")])
def test_a_declared_symbol_does_not_settle_what_depends_on_data(flags, faults, tmp_path):
    for passes in ((), ("--pass", "simplify")):
        partition(faults / "symbol-none.onnx", tmp_path, EACH, "--split", tmp_path, *flags, *passes)
        assert run_pieces(tmp_path, {"x": np.float32([0, 1, 0, 2])})["y"].tolist() == [-1, -2]


def test_a_recorded_size_that_depends_on_data_draws_a_warning(faults, tmp_path):
    shapes = record({"n": np.zeros((1, 2), np.int64), "c": np.zeros((1, 2), np.float32)}, tmp_path / "shapes.json")
    done = sgengine(
        "run", "-q", write_strategy(tmp_path, ALL), faults / "non-zero.onnx", "--shapes", shapes, "-o", "/dev/null"
    )
    assert done.stderr.count("warning") == 1 and "node 'n' (NonZero)" in done.stderr


def test_a_piece_has_the_type_of_its_sequence(faults, tmp_path):
    strategy = write_strategy(tmp_path, listing(["ConcatFromSequence"]))
    assert not sgengine(
        "run", "-q", strategy, faults / "sequence-map.onnx", "-o", "/dev/null", "--split", tmp_path
    ).stderr
    assert infer(tmp_path / "0-subgraph_0.onnx", {"t": [np.float32([1]), np.float32([2])]})["y"].tolist() == [1, 2]


def test_a_size_that_the_file_names_keeps_its_name(tmp_path):
    path = write(
        tmp_path, "g (float[past] a, float[seq] b) => (float[total] y) { c = Concat<axis=0>(a, b)  y = Neg(c) }"
    )
    assert [types_of(path)[name]["shape"] for name in "cy"] == [["past + seq"], ["total"]]
    sgengine("run", "simplify", path, "-o", tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx").graph.output == onnx.load(path).graph.output


@pytest.mark.parametrize(("cut", "size"), [(1, "n"), (0, "?")])
def test_a_slice_from_the_middle_starts_at_no_negative_index(cut, size, tmp_path):
    """With n = 0, a start of n - 1 counts from the end, unless the padding has already failed the run."""
    text = f"""g (float[n] x) => (float[?] y) <int64[1] one = {{1}}, int64[1] far = {{2147483647}},
        int64[2] pads = {{0, {-cut}}}> {{ c = Concat<axis=0>(x, x)  p = Pad(c, pads)
        s = Shape(x)  start = Sub(s, one)  t = Slice(p, start, far)  y = Neg(t) }}"""
    path = write(tmp_path, text)
    assert types_of(path)["t"]["shape"] == [size]
    for count in (1, 2, 5):
        share_of_full_shapes(path, {"x": np.ones(count, np.float32)})


UNSAFE_TO_FOLD = {
    "a stale declaration": "g (float[4] x) => (int64[2] y) <int64[1,9] n> { n = NonZero(x)  y = Shape(n) }",
    "a value that a loop grows": """g (float[2] x) => (int64[?,1] y) <int64 n = {3}> {
        last, y = Loop(n, "", x) <body = b (int64 i, bool c, float[2] s) => (bool d, float[?] t, int64[1] size) {
            d = Identity(c)  t = Concat<axis=0>(s, s)  size = Shape(s) }> }""",
    "a weight that is an input too": """g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 1}> {
        n = Neg(w)  y = Mul(x, n) }""",
}


@pytest.mark.parametrize("name", UNSAFE_TO_FOLD)
def test_simplify_does_not_fold(name, tmp_path):
    path = write(tmp_path, UNSAFE_TO_FOLD[name])
    sgengine("run", "simplify", path, "-o", tmp_path / "out.onnx")
    assert onnx.printer.to_text(onnx.load(tmp_path / "out.onnx")).count("Shape") == UNSAFE_TO_FOLD[name].count("Shape")
    assert len(onnx.load(tmp_path / "out.onnx").graph.node) == len(onnx.load(path).graph.node)


def test_a_branch_that_fixed_shapes_make_invalid_is_dropped(tmp_path):
    text = """g (float[2,n] x) => (float[?] y) <int64[1] one = {1}> { s = Shape<start=1>(x)  c = Equal(s, one)
        y = If(c) <then_branch = t () => (float[?] p) { p = Squeeze(x, one) },
                   else_branch = e () => (float[?] q) { q = ReduceSum<keepdims=0>(x, one) }> }"""
    sgengine("run", "simplify", write(tmp_path, text), "--dim", "n=3", "-o", tmp_path / "out.onnx")
    Original(tmp_path / "model.onnx", {"x": np.ones((2, 3), np.float32)}).assert_kept_by(tmp_path / "out.onnx")
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["ReduceSum"]
