"""sg.copy_dequantize, judged by ONNX Runtime with its default options. helpers_spec.lua has the groups."""

import numpy as np
import onnx
import onnx.parser
import pytest
from judge import Original, sgengine

WEIGHTS = """int8[2,2] w = {1, -2, 3, 4}, float s = {0.5}, int8 z = {1}, float[2] each = {0.5, 3}, bool yes = {1}"""
PLAIN = "d = DequantizeLinear(w, s, z)"
TWO_READERS = "a = Mul(x, d) y = Add(a, d)"

# The nodes, further outputs, and how many dequantizers the result has.
CASES = {
    "one reader": (f"{PLAIN} y = Mul(x, d)", "", 1),
    "one reader that reads twice": (f"{PLAIN} y = Sum(x, d, d)", "", 1),
    "two readers": (f"{PLAIN} {TWO_READERS}", "", 2),
    "a second reader that reads twice": (f"{PLAIN} a = Mul(x, d) y = Sum(d, a, d)", "", 2),
    "a reader and an output": (f"{PLAIN} y = Mul(x, d)", ", float[2,2] d", 2),
    "a scale for each row": (f"d = DequantizeLinear<axis = 0>(w, each) {TWO_READERS}", "", 2),
    "the runtime's own operator": (f"d = com.microsoft.DequantizeLinear(w, s, z) {TWO_READERS}", "", 2),
    "another operator": (f"c = DequantizeLinear(w, s, z) d = Neg(c) {TWO_READERS}", "", 1),
    "a reader in a branch": (
        f"""{PLAIN} a = Mul(x, d) y = If(yes) <
          then_branch = t () => (float[2,2] r) {{ r = Sub(a, d) }},
          else_branch = e () => (float[2,2] r) {{ r = Neg(d) }}>""",
        "",
        2,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_each_reader_gets_an_equal_dequantizer(name, tmp_path):
    nodes, outputs, count = CASES[name]
    header = '<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} g (float[2,2] x) => (float[2,2] y{outputs}) <{WEIGHTS}> {{ {nodes} }}")
    path, result = tmp_path / "model.onnx", tmp_path / "out.onnx"
    onnx.save(model, path)
    sgengine("run", "-q", "copy_dequantize", path, "-o", result)
    Original(path, {"x": np.float32([[1, 2], [-3, 5]])}).assert_kept_by(result)
    made = [node.op_type for node in onnx.load(result).graph.node]
    assert (made.count("DequantizeLinear"), len(made)) == (count, len(model.graph.node) + count - 1)
