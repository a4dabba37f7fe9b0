"""Each amendment has a model that needs it. If one passes without it, the bug is gone, and the amendment can go too."""

import numpy as np
import onnx
import pytest
from hunt import in_child
from judge import ALL, EACH, Original, feed_for, lua, write_strategy
from onnx_faults import MICROSOFT, header

AMENDMENTS = 'require("sgengine.runtimes.onnx.amendments")'
SAVE = f"""
local sg, list, model, strategy, form, result, left_out = require("sgengine"), {AMENDMENTS}, ...
for position, each in ipairs(list) do
  if each.name == left_out then table.remove(list, position) end
end
local symbol = sg.load(model).inputs[1].shape[1]
local dims = {{ n = symbol == "n" and 2 or nil, nothing = symbol == "nothing" and 0 or nil }}
local settings = {{ form = form, passes = {{ form == "labels" and "simplify" or nil }} }}
local made = sg.partition(sg.load(model, {{ dims = dims }}), strategy, settings)
for _, node in ipairs(made:report().nodes) do assert(not node.name:find("guard"), "the report has a guard") end
made.graph:save(result)
"""
QUANTIZED = header(21, ir=10) + "g (float[2, 4] x) => (float[?, ?] w, float[?, ?] y) <float s = {0.1}, int8 z = {1}>"
ROUND = "q = QuantizeLinear({}, s, z) {} = DequantizeLinear(q, s, z)"

# A form of "labels" stands for a simplified model.
CASES = {
    "merged neighbours": (
        "labels",
        QUANTIZED.replace("[2, 4]", "[n, 4]").removesuffix(">")
        + ", float wide = {0.37}>"
        + f"""{{ {ROUND.format("x", "d")} all = Shape(x) e = Expand(d, all)
          k = QuantizeLinear(e, wide, z) w = DequantizeLinear(k, wide, z) y = Abs(x) }}""",
    ),
    "rounded output": (
        "labels",
        QUANTIZED + f"{{ y = Neg(x) dead = Abs(y) t = Transpose(y) {ROUND.format('t', 'w')} }}",
    ),
    "moved dequantizer": (
        "labels",
        QUANTIZED
        + f"{{ {ROUND.format('x', 'd')} t = Transpose(d) dead = QuantizeLinear(t, s, z) w = Neg(t) y = Abs(x) }}",
    ),
    "dropped Expand": (
        "labels",
        header(21, ir=10) + "g (float[nothing, 3] none, float[1, 3] x) => (float[?, 3] y) {"
        "r = Relu(x) s = Shape(none) e = Expand(r, s) y = Neg(e) }",
    ),
    "integer reciprocal": (
        "labels",
        header(17) + "g (float[2] x) => (int64[2] y) <int64 one = {1}, int64 three = {3}, int64[1] flat = {-1}> {"
        "n = Cast<to = 7>(x) b = Add(n, three) d = Div(one, b) e = Reshape(d, flat) y = Mul(e, b) }",
    ),
    "unsorted axes": (
        "functions",
        header(9) + "g (float[3, 1, 1] x) => (int64[?] y) <float[3] u> { u = Squeeze<axes = [2, 1]>(x) y = Shape(u) }",
    ),
    "untyped call": (
        "functions",
        MICROSOFT + "g (float[3] x) => (float[3] y) { a = com.microsoft.Gelu(x) y = Add(a, x) }",
    ),
    "false size": (
        "functions",
        header(13) + "g (float[1, 1, 12] x) => (int64[3] y) <float[1, 1, 6] a> {"
        "a = MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>(x) y = Shape(a) }",
    ),
    "false declaration": (
        "functions",
        header(17)
        + """g (bool c, float[3] x) => (float[?] y) { a = Relu(x) y = If(c) <
          then_branch = t () => (float[5] p) { p = Abs(a) }, else_branch = e () => (float[?] q) { q = Neg(a) }> }""",
    ),
}


def is_kept(name, fields, folder, left_out=""):
    form, text = CASES[name]
    model = onnx.parser.parse_model(text)
    onnx.save(model, folder / "m.onnx")
    lua(SAVE, folder / "m.onnx", write_strategy(folder, fields), form, folder / "r.onnx", left_out)
    feed = feed_for(model) | {"none": np.zeros((0, 3), np.float32)}
    assert b"__apart__" not in (folder / "r.onnx").read_bytes() or left_out

    def judge():
        try:
            Original(folder / "m.onnx", feed).assert_kept_by(folder / "r.onnx")
        except Exception:
            return 1
        return 0

    return not in_child(judge)


@pytest.mark.parametrize("name", CASES)
def test_it_is_needed_and_it_helps_wherever_the_cuts_fall(name, tmp_path):
    assert is_kept(name, ALL, tmp_path) and is_kept(name, EACH, tmp_path)
    assert not (is_kept(name, ALL, tmp_path, name) and is_kept(name, EACH, tmp_path, name))


def test_each_amendment_has_a_case():
    assert lua(f"for _, each in ipairs({AMENDMENTS}) do print(each.name) end").splitlines() == list(CASES)
