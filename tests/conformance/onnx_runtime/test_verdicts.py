"""`verify` on small pairs of models: faults that could hide, right results that look wrong, and what it cannot show."""

import json
import os
import subprocess

import numpy as np
import onnx
import pytest
from exported import FOLDER
from judge import ALL, listing, partition, sgengine
from verifying import facts_of

from sgengine import Error, verify

IDLE_DROPOUT = "p = Constant<value_float = 0.1>() off = Constant<value = bool {0}>() r = Dropout(a, p, off)"
SQUARE = "(float[2,8] x) => (float[2,8] y)"


def save(folder, text, name="m.onnx", opset=18):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> g {text}'), folder / name)
    return folder / name


def pair(folder, text, right, wrong, opset=18):
    """An original and a result, which differ where the text has HERE."""
    return save(folder, text.replace("HERE", right), opset=opset), save(
        folder, text.replace("HERE", wrong), "r.onnx", opset
    )


def branch(head, then, otherwise, condition="c"):
    bodies = (
        f"then_branch = t () => (float[2,8] r) {{ {then} }}, else_branch = e () => (float[2,8] r) {{ {otherwise} }}"
    )
    return f"{head} y = If({condition}) <{bodies}> }}"


def row(count, op):
    return " ".join(f"v{i + 1} = {op.format(f'v{i}')}" for i in range(count))


# Each has its text, the right and the wrong words for it, and the value that is to be named.
FAULTS = {
    "a lost epsilon": (SQUARE + "<float e = {HERE}> { r = Relu(x) a = Add(r, e) y = Log(a) }", "1e-6", "0", "a"),
    "a wrong sign": (
        SQUARE + "<float e = {HERE}, float k = {1e9}> { a = Mul(x, e) y = Mul(a, k) }",
        "1e-9",
        "-1e-9",
        "a",
    ),
    "tiny outputs": (SQUARE + "<float k = {HERE}> { y = Mul(x, k) }", "1e-8", "-1e-8", "y"),
    "a wrong constant output": (
        "(float[2,8] x) => (float[2,8] y, int64[2] s) HERE",
        "<float k = {3}> { y = Div(x, k) s = Shape(x) }",
        "<float k = {0.33333334}, int64[2] s = {7, 7}> { y = Mul(x, k) }",
        "s",
    ),
    "beside an idle Dropout": (
        branch(SQUARE + "<bool c = {1}> {", f"a = HERE(x) {IDLE_DROPOUT}", "r = Abs(x)"),
        "Relu",
        "Neg",
        "y",
    ),
    "beside a random branch": (
        branch(SQUARE + "<bool c = {1}> {", "r = HERE(x)", "r = RandomNormalLike(x)"),
        "Relu",
        "Neg",
        "y",
    ),
    "a lost draw": (SQUARE + "{ r = HERE(x) y = Add(x, r) }", "RandomNormalLike", "Sin", "r"),
    "a small input": ("(float[1,4] x) => (float[1,4] y) { y = HERE(x) }", "Relu", "Identity", "y"),
    "a scalar": ("(float x) => (float y) { y = HERE(x) }", "Abs", "Identity", "y"),
    "swapped sizes": (
        """(float[n,1,height,width] x) => (float[?,?,?,?] y) {
          front = Shape<end = 2>(x) h = Shape<start = 2, end = 3>(x) w = Shape<start = 3>(x)
          sizes = Concat<axis = 0>(front, HERE) y = Reshape(x, sizes) }""",
        "h, w",
        "w, h",
        "sizes",
    ),
    "a frozen size": (
        "(float[n,4] x) => (int64[1] y) { y = HERE }",
        "Shape<end = 1>(x)",
        "Constant<value = int64[1] {2}>()",
        "y",
    ),
    "behind a threshold": (
        """(float[9,4] x) => (float[?] y) <float limit = {9}> {
          passes = Greater(x, limit) at = NonZero(passes) rows = Transpose(at)
          kept = GatherND(x, rows) y = HERE(kept) }""",
        "Relu",
        "Neg",
        "y",
    ),
    "a renamed output": ("(float[2,4] x) => (float[2,4] HERE) { HERE = Relu(x) }", "y", "other", "y"),
    "swapped outputs": (
        "(float[2,8] x) => (HERE) { a = Relu(x) b = Neg(x) }",
        "float[2,8] a, float[2,8] b",
        "float[2,8] b, float[2,8] a",
        "a",
    ),
    "another type": (
        "(float[2] x) => (HERE(x) }",
        "int64[2] y) { y = Cast<to = 7>",
        "int32[2] y) { y = Cast<to = 6>",
        "y",
    ),
    "an ignored mask": (
        "(float[2,5] x, int64[2,5] attention_mask) => (float[2,5] y) { m = Cast<to = 1>(attention_mask) y = HERE }",
        "Mul(x, m)",
        "Identity(x)",
        "y",
    ),
    "the other mask": (
        "(float[2,5] x, int64[2,5] p, int64[2,5] q) => (float[2,5] y) { m = Cast<to = 1>(HERE) y = Mul(x, m) }",
        "p",
        "q",
        "m",
    ),
    "an ignored length": (
        """(float[2,6] x, int64[2] lengths) => (float[2,6] y) <int64[2] ones = {1, 1}> {
          y = ReverseSequence<batch_axis = 0, time_axis = 1>(x, HERE) }""",
        "lengths",
        "ones",
        "y",
    ),
    "a length along the first axis": (
        """(float[10,2,3] x, int64[2] lengths) => (float[10,2,3] y) <int64[2] twos = {2, 2}> {
          y = ReverseSequence(x, HERE) }""",
        "lengths",
        "twos",
        "y",
    ),
    "data that is called a mask": (
        "(float[2,8] masked_image) => (float[2,8] y) { y = HERE(masked_image) }",
        "Relu",
        "Abs",
        "y",
    ),
    "padding on the left": (
        "(int64[1,3] mask) => (int64[1,3] y) <int64[1,3] first = {1, 0, 0}> { y = HERE }",
        "Identity(mask)",
        "Max(mask, first)",
        "y",
    ),
    "a size of 1": ("(float[2,n] x) => (float[?,?] y) { y = HERE(x) }", "Identity", "Squeeze", "y"),
    "a large integer": ("(int64[9] x) => (int64[9] y) { h = Cast<to = HERE>(x) y = Cast<to = 7>(h) }", "11", "10", "h"),
    "the last of equals": (
        "(float[9,3] x) => (int64[9,1] y) { r = Relu(x) y = ArgMax<axis = 1, select_last_index = HERE>(r) }",
        "0",
        "1",
        "y",
    ),
    "a wrong zero point": (
        "(float[8,8] x) => (float[8,8] y) <float s = {0.1}, int8 z = {0}, int8 other = {1}> {"
        " q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, HERE) }",
        "z",
        "other",
        "y",
    ),
    "a channel with small steps": (
        "(float[8,2] x) => (float[8,2] y) <float[2] s = {0.01, 9}, int8[2] z = {0, 0}, float[2] k = {HERE, 1}> {"
        " a = Mul(x, k) q = QuantizeLinear(a, s, z) y = DequantizeLinear(q, s, z) }",
        "1",
        "-1",
        "q",
    ),
    "beside a test in float16": (
        SQUARE
        + "<float k = {HERE}> { h = Cast<to = 10>(x) n = Neg(h) c = Less(h, n) a = Mul(x, k) y = Where(c, a, x) }",
        "1",
        "1.002",
        "a",
    ),
    "beside an exact half in a loop": (
        """(float[2,8] x) => (float[2,8] y) <int64 n = {40}, float half = {0.5}, float k = {HERE}> {
          s = Sigmoid(x) z = Loop(n, , s) <body = b (int64 i, bool c, float[2,8] v) => (bool d, float[2,8] r) {
            d = Identity(c) f = Cast<to = 1>(i) h = Mul(f, half) g = Add(h, half) w = Floor(g) r = Add(v, w) }>
          y = Mul(z, k) }""",
        "1",
        "1.01",
        "y",
    ),
    "a result that does not load": (SQUARE + "{ y = HERE(x) }", "Relu", "Not", "y"),
    "the other branch": (
        branch("(float[2,8] x, bool c) => (float[2,8] y) {", "r = HERE(x)", "r = Relu(x)"),
        "Neg",
        "Exp",
        "y",
    ),
    "a drift": (
        f"(float[2,8] v0) => (float[2,8] v2000) <float k = {{HERE}}> {{ {row(2000, 'Mul({}, k)')} }}",
        "1",
        "1.000009",
        "v1",
    ),
    "the runtime's defaults": (
        "(int64[3] x, int64[3] z) => (int64[3] y) <int64 one = {1}, int64 ten = {10}, int64[1] flat = {-1}> {"
        " a = Abs(x) b = Add(a, ten) d = Div(one, b) HERE }",
        "e = Reshape(d, flat) y = Mul(e, z)",
        "y = Mul(d, z)",
        "y",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_and_the_original_passes(name, tmp_path):
    *texts, value = FAULTS[name]
    original, result = pair(tmp_path, *texts)
    facts = facts_of(original, result)
    assert (facts["verdict"], facts["value"]) == ("different", value)
    assert facts_of(original, original)["verdict"] == "equal"


TIES = {
    "a zero": ("(float[1,4] x) => (bool[1,4] y) <float z = {0}> { y = HERE(x, z) }", "Greater", "GreaterOrEqual"),
    "a tie": ("(float[1,4] x) => (int64[1,1] y) { y = ArgMax<axis = 1, select_last_index = HERE>(x) }", "0", "1"),
    "a one": ("(float[2] x) => (bool[2] y) <float k = {1}> { y = HERE(x, k) }", "Greater", "GreaterOrEqual"),
    "a lone number beside many": (
        "(float[64] x, float[1] t) => (float[64] y) <float z = {0}> { c = HERE(t, z) n = Neg(x) y = Where(c, x, n) }",
        "Greater",
        "GreaterOrEqual",
    ),
}


@pytest.mark.parametrize("name", TIES)
@pytest.mark.parametrize("seed", range(3))
def test_a_fault_that_only_round_numbers_show_is_found_in_a_tiny_model(name, seed, tmp_path):
    assert facts_of(*pair(tmp_path, *TIES[name]), seed=seed)["verdict"] == "different"


def test_no_input_is_a_negative_zero(tmp_path):
    """Relu keeps its sign and Max does not, which a division would magnify."""
    text = "(float[4] x) => (float[4] y) <float z = {0}, float k = {1}> { r = HERE y = Div(k, r) }"
    assert facts_of(*pair(tmp_path, text, "Relu(x)", "Max(z, x)"))["verdict"] == "equal"
    assert facts_of(*pair(tmp_path, text, "Relu(x)", "Max(x, z)"))["verdict"] == "equal"


@pytest.mark.parametrize(("size", "trials"), [(1, 21), (63, 8), (64, 7)])
def test_only_a_tiny_model_gets_more_trials(size, trials, tmp_path):
    model = save(tmp_path, f"(float[{size}] x) => (float[{size}] y) {{ y = Relu(x) }}")
    assert facts_of(model, model)["trials"] == trials


HALF = """(float[8,8] x, float[8,8] w) => (float[8,8] y) {
  a = Cast<to = 10>(x) b = Cast<to = 10>(w) s = MatMul(a, b) t = Relu(s) y = Cast<to = 1>(t) }"""
FLOAT8 = SQUARE + "<float scale = {0.5}> { small = Cast<to = 17>(x) y = DequantizeLinear(small, scale) }"


@pytest.mark.parametrize(("text", "op"), [(HALF, "MatMul"), (FLOAT8, "Cast")], ids=["float16", "float8"])
@pytest.mark.parametrize("flags", [["--host"], []], ids=["whole", "without the host"])
def test_pieces_may_pass_narrow_types(text, op, flags, tmp_path):
    original = save(tmp_path, text, opset=19)
    partition(original, tmp_path, listing([op]), "--split", tmp_path / "pieces", *flags)
    assert facts_of(original, tmp_path / "pieces")["verdict"] == "equal"


def test_a_piece_cannot_pass_for_the_node_that_the_host_runs_next(tmp_path):
    original, wrong = pair(
        tmp_path, "(float[9] a, float[9] b) => (float[9] y) { d = Sub(HERE) y = Neg(d) }", "a, b", "b, a"
    )
    partition(wrong, tmp_path, listing(["Sub"]), "--split", tmp_path / "pieces")
    assert facts_of(original, tmp_path / "pieces")["value"] == "d"


def test_what_the_result_has_fixed_holds_in_every_trial(tmp_path):
    assert facts_of(*pair(tmp_path, "(float[HERE,?] x) => (float[HERE,?] y) { y = Relu(x) }", "?", "1"))["equal"]
    original = save(tmp_path, "(float[?,?] x, float[n,4] z) => (float[?,?] y, float[n,4] u) { y = Relu(x) u = Neg(z) }")
    sgengine("run", "-q", "simplify", original, "--shape=x=3,7", "--dim=n=3", "-o", tmp_path / "r.onnx")
    assert facts_of(original, tmp_path / "r.onnx", dims={"n": 3})["equal"]


def test_a_renamed_draw_is_paired(tmp_path):
    text = SQUARE + "<float ratio = {0.5}, bool trains = {1}> { d = Dropout(x, ratio, trains) y = Identity(d) }"
    sgengine("run", "-q", "simplify", save(tmp_path, text), "-o", tmp_path / "r.onnx")
    assert facts_of(tmp_path / "m.onnx", tmp_path / "r.onnx")["equal"]


@pytest.mark.parametrize(("op", "verdict"), [("Mul", "equal"), ("Add", "different")])
def test_a_result_in_float16_gets_converted_inputs_that_do_not_overflow(op, verdict, tmp_path):
    original = save(tmp_path, SQUARE + "{ a = Mul(x, x) y = Mul(a, a) }")
    result = save(tmp_path, SQUARE.replace("float", "float16") + f"{{ a = Mul(x, x) y = {op}(a, a) }}", "r.onnx")
    facts = facts_of(original, result)
    assert facts["verdict"] == verdict
    assert ("another width" in str(facts["notes"])) == (verdict == "equal")


@pytest.mark.parametrize("opset", [18, 23])
@pytest.mark.parametrize(
    ("factor", "third", "verdict"),
    [(1e3, 0.33333334, "equal"), (1e3, 0.3334, "different"), (1e8, 0.33333334, "inconclusive")],
)
def test_the_allowance_follows_how_much_a_model_magnifies_rounding(factor, third, verdict, opset, tmp_path):
    numbers = f"<float k = {{{factor:f}}}, float three = {{3}}, float third = {{{third}}}, float two = {{2}}>"
    text = SQUARE + numbers + "{ t = Tanh(x) u = Add(t, two) a = HERE b = Mul(a, k) s = Sin(b) y = Add(s, two) }"
    facts = facts_of(*pair(tmp_path, text, "Div(u, three)", "Mul(u, third)", opset), tolerance=1e-5)
    assert facts["verdict"] == verdict
    assert ("magnifies rounding" in str(facts["notes"])) == (verdict == "equal")


# It magnifies rounding, and HERE is a third of `u`.
THIRD = "t = Tanh(x) u = Add(t, two) h = HERE m = Mul(h, k) s = Sin(m) y = Add(s, two)"
THIRD_NUMBERS = "float k = {1000}, float three = {3}, float third = {0.33333334}, float two = {2}, float zero = {0}"
# `go` is true only if `a` and `b` differ, as they do under a nudge.
IF_NUDGED = (
    "a = Tanh(x) b = Tanh(x) d = Sub(a, b) e = Abs(d) most = ReduceMax<keepdims = 0>(e) go = Greater(most, zero)"
)
NO_MEASURE = {
    "did not finish in 5 s": """l = Loop(far, go, x)
        <body = b (int64 i, bool c, float[2,8] v) => (bool on, float[2,8] r) { on = Identity(c) r = Identity(v) }>""",
    "cannot be nudged": "step = Cast<to = 7>(go) row = Mul(step, far) l = Gather(x, row)",
}


@pytest.mark.parametrize("words", NO_MEASURE)
@pytest.mark.parametrize(("third", "verdict"), [("Mul(u, third)", "inconclusive"), ("Mul(u, three)", "different")])
def test_without_nudged_runs_only_a_wrong_node_counts_against_the_result(words, third, verdict, tmp_path):
    numbers = f"<int64 far = {{{10**15}}}, {THIRD_NUMBERS}>"
    text = f"{SQUARE} {numbers} {{ {IF_NUDGED} {NO_MEASURE[words]} {THIRD} }}"
    facts = verify(*pair(tmp_path, text, "Div(u, three)", third), trials=1, timeout=5, tolerance=1e-5)
    assert facts["verdict"] == verdict
    assert facts["value"] == "h" if verdict == "different" else words in str(facts["notes"])


CANCELLING = "t = Tanh(x) u = Add(t, two) a = Mul(u, k) s = HERE r = Sub(s, a)"
PLACES = {
    "a branch": branch(SQUARE + "<bool c = {1}> {", "NUMBERS " + CANCELLING, "r = Abs(x)"),
    "behind another domain": branch(
        SQUARE + "<bool c = {1}> {", "NUMBERS " + CANCELLING.replace("Tanh", "com.microsoft.Gelu"), "r = Abs(x)"
    ),
    "a loop": SQUARE
    + """<int64 n = {1}> { y = Loop(n, , x) <body = b (int64 i, bool c, float[2,8] v) => (bool d, float[2,8] r) {
      d = Identity(c) NUMBERS """
    + CANCELLING.replace("(x)", "(v)")
    + " }> }",
}


@pytest.mark.parametrize("opset", [18, 23])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("term", "is_right"), [("u", True), ("t", False)])
def test_rounding_that_only_a_body_magnifies_is_measured(place, term, is_right, opset, tmp_path):
    """A nudge of `x` moves `s` and `a` alike, so it does not show what their difference makes of rounding."""
    numbers = (("two", 2.0), ("k", 3000.0), ("more", 3001.0))
    constants = " ".join(f"{name} = Constant<value_float = {number}>()" for name, number in numbers)
    text = PLACES[place].replace("NUMBERS", constants)
    facts = facts_of(*pair(tmp_path, text, "Mul(u, more)", f"Add(a, {term})", opset))
    assert facts["verdict"] == ("equal" if is_right else "different")


def test_a_nudged_function_keeps_the_defaults_of_its_attributes(tmp_path):
    text = """<ir_version: 9, opset_import: ["": 18, "own": 1]> g (float[2,8] x) => (float[2,8] y) { y = own.F(x) }
      <domain: "own", opset_import: ["": 18]> F <alpha: float = HERE> (a) => (b) {
        b = Elu<alpha: float = @alpha>(a) }"""
    for name, alpha in (("m.onnx", "1.02"), ("r.onnx", "1.08")):
        onnx.save(onnx.parser.parse_model(text.replace("HERE", alpha)), tmp_path / name)
    assert facts_of(tmp_path / "m.onnx", tmp_path / "r.onnx")["verdict"] == "different"


def test_a_quantized_value_in_a_branch_may_be_a_step_off(tmp_path):
    then = "t = Tanh(x) a = Mul(t, k) q = QuantizeLinear(a, s, z) r = DequantizeLinear(q, s, z)"
    head = SQUARE + "<bool c = {1}, float k = {HERE}, float s = {0.05}, int8 z = {0}> {"
    text = branch(head, then, "r = Abs(x)").replace("[2,8]", "[64,64]")
    assert facts_of(*pair(tmp_path, text, "1", "1.0001"), trials=2)["verdict"] != "different"
    assert facts_of(*pair(tmp_path, text, "1", "-1"), trials=2)["verdict"] == "different"


def test_a_result_may_narrow_what_follows_a_choice_in_float16(tmp_path):
    text = """(float16[4,3] x) => (float[4,1] y) <float[3] table = {0.123, 0.789, 1.456}> {
      at = ArgMax<axis = 1>(x) e = Gather(table, at) n = Cast<to = HERE>(e) y = Cast<to = 1>(n) }"""
    original, result = pair(tmp_path, text.replace("y = Cast<to = 1>(n)", "t = Tanh(n) y = Cast<to = 1>(t)"), "1", "10")
    assert facts_of(original, result)["verdict"] == "equal"


def test_an_image_with_one_open_side_gets_224(tmp_path):
    text = "(float[n,1,h,224] x) => (float[?,?,?,?] y) { t = Transpose<perm = [0, 1, 3, 2]>(x) y = Sub(x, t) }"
    assert "h = 224" in facts_of(save(tmp_path, text), tmp_path / "m.onnx", trials=1)["notes"][0]


def test_a_piece_that_fails_without_the_host_is_a_difference(tmp_path):
    text = "(float[n,4] x, float[4] b) => (float[?,?] y) { t = HERE(x) s = Add(t, b) y = Neg(s) }"
    original, wrong = pair(tmp_path, text, "Relu", "Transpose")
    partition(wrong, tmp_path, listing(["Transpose", "Add"]), "--split", tmp_path / "pieces")
    facts = facts_of(original, tmp_path / "pieces")
    assert (facts["verdict"], facts["subgraph"]) == ("different", "subgraph_0")


def test_an_input_that_the_result_lacks_is_named(tmp_path):
    original, result = pair(tmp_path, "(float[2] x HERE) => (float[2] y) { y = Neg(x) }", ", float[2] idle", "")
    assert "no input 'idle'" in str(facts_of(original, result)["notes"])
    assert not facts_of(original, original)["notes"]


def test_ties_are_reported_and_the_rest_is_compared(tmp_path):
    text = """(float[4,8] x) => (float[4,8] top, int64[4,8] at)
      <int64[1] k = {8}, float zero = {0}, float tiny = {1e-7}> {
      r = Sigmoid(x) noise = Mul(r, tiny) flat = Mul(r, zero) level = Exp(flat) a = HERE top, at = TopK(a, k) }"""
    facts = facts_of(*pair(tmp_path, text, "Identity(level)", "Add(level, noise)"))
    assert facts["verdict"] != "different" and "Rounding decides" in str(facts["notes"])
    assert facts_of(*pair(tmp_path, text, "Identity(r)", "Neg(r)"))["verdict"] == "different"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(float[9] x) => (float[?] y) { never = Less(x, x) y = Compress(x, never) }", "an element"),
        ("(float[9] x) => (float[9] y) { zero = Sub(x, x) y = Div(zero, zero) }", "a finite number"),
    ],
    ids=["empty", "NaN"],
)
def test_outputs_that_show_nothing_are_inconclusive(text, words, tmp_path):
    original = save(tmp_path, text)
    printed = sgengine("verify", original, original, status=4).stdout
    assert printed.startswith("Inconclusive") and f"No trial gave {words} in 'y'" in printed
    original = save(tmp_path, text.replace(" y)", " y, float[9] z)", 1).replace("}", "z = Neg(x) }"))
    facts = facts_of(original, original)
    assert facts["equal"] and f"No trial gave {words} in 'y'" in facts["notes"][0]


@pytest.mark.parametrize(("other", "notes"), [("top", 1), ("zero", 0)])
def test_a_branch_that_never_ran_is_named(other, notes, tmp_path):
    head = SQUARE + f"<float zero = {{0}}> {{ top = ReduceMean<keepdims = 0>(x) c = Less(top, {other})"
    original = save(tmp_path, branch(head, "r = Neg(x)", "r = Abs(x)"))
    assert ["No trial ran the then" in each for each in facts_of(original, original)["notes"]] == [True] * notes


def test_a_provider_that_takes_no_node_is_inconclusive(tmp_path):
    original = save(tmp_path, SQUARE + "{ y = Sin(x) }")
    partition(original, tmp_path, ALL, "--split", tmp_path / "pieces", "--host")
    for result in (original, tmp_path / "pieces"):
        facts = facts_of(original, result, provider="AzureExecutionProvider")
        assert facts["verdict"] == "inconclusive" and "took 0 of 1 node" in facts["notes"][0]
    assert facts_of(original, original, provider="CPUExecutionProvider")["equal"]


@pytest.mark.parametrize("name", ["llama", "gpt2"])
def test_a_decoder_gets_sizes_that_fit(name):
    facts = facts_of(FOLDER / f"{name}.onnx", FOLDER / f"{name}.onnx")
    assert (facts["verdict"], facts["trials"]) == ("equal", 7)


def test_a_size_that_a_weight_dictates_is_found_and_the_others_vary(tmp_path):
    weight = ", ".join(map(str, range(26)))
    original = save(
        tmp_path, f"(float[n,width] x) => (float[n,2] y) <float[13,2] w = {{{weight}}}> {{ y = MatMul(x, w) }}"
    )
    assert "n = 2, 3, 1, 4; width = 13." in facts_of(original, original)["notes"][0]


def test_with_no_trials_only_the_given_inputs_count(tmp_path):
    original, result = pair(tmp_path, SQUARE + "{ y = HERE(x) }", "Relu", "Identity")
    np.savez(tmp_path / "in.npz", x=np.arange(16).reshape(2, 8))
    assert verify(original, result, inputs=tmp_path / "in.npz", trials=0)["verdict"] == "equal"
    assert verify(original, result, inputs=tmp_path / "in.npz", trials=1)["verdict"] == "different"


def test_python_gives_what_json_gives(tmp_path):
    original, result = pair(tmp_path, "(float[n] x) => (float[n] y) { y = HERE(x) }", "Sin", "Cos")
    printed = sgengine("verify", original, result, "--json", "--dim=n=3", status=3).stdout
    assert verify(original, result, dims={"n": 3}) == json.loads(printed)
    with pytest.raises(Error, match="'m' is no symbol"):
        verify(original, result, dims={"m": 3})
    with pytest.raises(Error, match="FILE.py:FUNCTION"):
        verify(original, result, runner=print)


@pytest.mark.parametrize("verb", ["verify", "record"])
def test_a_full_disk_gets_one_line(verb, tmp_path):
    files = [save(tmp_path, SQUARE + "{ y = Sin(x) }")] * (2 if verb == "verify" else 1)
    with open("/dev/full", "w") as full:
        done = subprocess.run([os.environ["SGENGINE"], verb, *files], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1 and "No space left" in done.stderr


def test_a_large_float16_counts_as_rounded(tmp_path):
    """The runtime keeps float32 between nodes, but a piece must round its output."""
    text = """(int64[64] at) => (float16[64] y) <float k = {0.3}> {
      f = Cast<to = 10>(at) h = Cast<to = 10>(k) angle = Mul(f, h) y = Cos(angle) }"""
    original = save(tmp_path, text)
    partition(original, tmp_path, listing(["Cos"]), "--split", tmp_path / "pieces", "--host")
    assert facts_of(original, tmp_path / "pieces")["verdict"] != "different"


def test_a_decoder_that_ignores_padding_on_the_left_is_found(tmp_path):
    model = onnx.load(FOLDER / "llama.onnx")
    for node in model.graph.node:
        node.input[:] = ["from_left" if name == "attention_mask" else name for name in node.input]
    ignoring = onnx.parser.parse_graph(
        """g () => () { axis = Constant<value_int = 1>() top = Constant<value_int = 1>()
          later = CumSum<reverse = 1>(attention_mask, axis) from_left = Min(later, top) }"""
    )
    for node in reversed(ignoring.node):
        model.graph.node.insert(0, node)
    onnx.save(model, tmp_path / "r.onnx")
    facts = facts_of(FOLDER / "llama.onnx", tmp_path / "r.onnx", trials=6)
    assert facts["verdict"] == "different" and "trial 3" in facts["notes"][0]


MAGNIFYING = """a = Constant<value = float {1.1}>() b = Constant<value = float {1.3}>()
k = Constant<value = float {3000.1}>() HERE m = Mul(q, k) s = Sin(m)"""
REGROUPED = "p = Mul(x, a) q = Mul(p, b)", "p = Mul(a, b) q = Mul(x, p)"
BRANCHING = "(float[2,8] x, bool c) => (float[2,8] y) {"


def with_external_weight(path):
    """In the first branch."""
    model = onnx.load(path)
    weight = onnx.numpy_helper.from_array(np.linspace(0.5, 1, 16, dtype="f").reshape(2, 8), "w")
    model.graph.node[-1].attribute[0].g.initializer.append(weight)
    onnx.save(model, path, save_as_external_data=True, location=path.stem + ".data", size_threshold=0)
    return path


@pytest.mark.parametrize(
    "then, otherwise, opset, prepare",
    [
        ("t = Neg(s) r = Neg(t)", "t = Cast<to = 11>(s) r = Cast<to = 1>(t)", 18, str),
        ("t = Mul(s, w) r = Neg(t)", "r = Abs(s)", 18, with_external_weight),
        ("t = Neg(s) r = Neg(t)", "r = Abs(s)", 8, str),
    ],
    ids=["one name with two types", "external data", "an old opset"],
)
def test_a_model_with_odd_bodies_is_nudged(tmp_path, then, otherwise, opset, prepare):
    right = pair(tmp_path, branch(BRANCHING + MAGNIFYING, then, otherwise), *REGROUPED, opset)
    assert facts_of(*map(prepare, right), trials=3)["verdict"] == "equal"
    text = branch(BRANCHING + "s = Tanh(x)", then.replace("r = Neg", "r = HERE"), otherwise)
    assert facts_of(*map(prepare, pair(tmp_path, text, "Neg", "Exp", opset)), trials=3)["verdict"] == "different"


def test_record_finds_external_data_from_another_folder(tmp_path):
    model = with_external_weight(save(tmp_path, branch(SQUARE + "<bool c = {1}> {", "r = Mul(x, w)", "r = Abs(x)")))
    assert json.loads(sgengine("record", model).stdout)["y"]["shape"] == [2, 8]


def test_a_wrong_node_is_named_in_a_function_beside_external_data(tmp_path):
    text = branch(BRANCHING + "u = HERE(x) s = Neg(u)", "r = Mul(s, w)", "r = Abs(s)")
    original, wrong = map(with_external_weight, pair(tmp_path, text, "Tanh", "Sin"))
    result = partition(wrong, tmp_path, ALL, "--form", "functions")
    assert facts_of(original, result, trials=3)["value"] == "u"
