"""`verify` with runners that are a step off, wrong, or dead."""

import json
import sys

import numpy as np
import onnx
import pytest
from judge import ALL, listing, partition, sgengine
from onnx import numpy_helper
from verifying import facts_of

UNITS = 6
RUNNERS = """
import ctypes, time, numpy as np, onnx, onnxruntime
from onnx import helper, numpy_helper

def run(model, inputs):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)

def a_step_off(piece, inputs):
    outputs = run(onnx.load(piece.path), inputs)
    for each in outputs:
        each.flat[:2] += np.where(each.flat[:2] < 100, 1, -1).astype(each.dtype)
    return outputs

def biased_units(piece, inputs):
    model = onnx.load(piece.path)
    for name, steps in (("product1", 3), ("product4", 40)):
        for position, node in enumerate(model.graph.node):
            if node.name == name:
                model.graph.initializer.append(numpy_helper.from_array(np.float32(steps * 0.05), name + "_bias"))
                value, node.output[0] = node.output[0], name + "_exact"
                biased = helper.make_node("Add", [node.output[0], name + "_bias"], [value])
                model.graph.node.insert(position + 1, biased)
                break
    return run(model, inputs)

def failing(fail):
    def runner(piece, inputs):
        model = onnx.load(piece.path)
        for node in model.graph.node:
            if node.op_type == "Erf":
                fail()
            node.op_type = node.op_type.replace("Cos", "Sin")
        return run(model, inputs)
    return runner

def changing(change):
    return lambda piece, inputs: [change(each) for each in run(onnx.load(piece.path), inputs)]

as_it_is = changing(lambda y: y)
not_a_number = changing(lambda y: y * np.nan)
half_negated = changing(lambda y: np.concatenate([y[:9], -y[9:]]))
far_off = changing(lambda y: np.concatenate([y[:9] + 1e4, y[9:]]))
crashes = failing(lambda: ctypes.string_at(0))
hangs = failing(lambda: time.sleep(999))
raises = failing(lambda: 1 / 0)
ends = failing(lambda: exit(0))
imports = failing(lambda: __import__("vendor_kit"))
"""


def split(text, folder, fields, weights=()):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> g {text}')
    model.graph.initializer.extend(weights)
    onnx.save(model, folder / "m.onnx")
    partition(folder / "m.onnx", folder, fields, "--split", folder / "pieces", "--host")
    (folder / "d.py").write_text(RUNNERS)
    return folder / "m.onnx", folder / "pieces"


@pytest.fixture
def quantized(tmp_path):
    """A row of units, each of which keeps the size of its input."""
    rng = np.random.default_rng(0)
    weights = [np.linalg.qr(rng.standard_normal((32, 32)))[0].astype("float32") for _ in range(UNITS)]
    units = " ".join(
        f"d{i} = DequantizeLinear(q{i}, s, z) [product{i}] p{i} = MatMul(d{i}, w{i})"
        f" q{i + 1} = QuantizeLinear(p{i}, s, z)"
        for i in range(UNITS)
    )
    head = f"(float[16,32] x) => (int8[16,32] q{UNITS}) <float s = {{0.05}}, int8 z = {{0}}>"
    text = f"{head} {{ q0 = QuantizeLinear(x, s, z) {units} }}"
    return split(text, tmp_path, ALL, [numpy_helper.from_array(each, f"w{i}") for i, each in enumerate(weights)])


def test_a_quantized_value_may_be_a_step_off(quantized, tmp_path):
    facts = facts_of(*quantized, runner=f"{tmp_path}/d.py:a_step_off")
    assert facts["equal"] and "2 of 512 elements were one step off" in str(facts["notes"])


def test_wrong_units_are_named_with_the_worst_first(quantized, tmp_path):
    facts = facts_of(*quantized, runner=f"{tmp_path}/d.py:biased_units")
    assert [each["node"] for each in facts["differences"]] == ["product4", "product1"]
    assert "by up to 40 steps" in facts["differences"][0]["detail"]


@pytest.mark.parametrize("is_piece", [False, True], ids=["a model", "a piece"])
def test_a_unit_that_is_wrong_within_the_allowance_is_found(quantized, is_piece, tmp_path):
    original, pieces = quantized
    path = next(pieces.glob("*.onnx")) if is_piece else tmp_path / "r.onnx"
    model = onnx.load(path if is_piece else original)
    weight = next(each for each in model.graph.initializer if each.name == "w2")
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * np.float32(1.04), "w2"))
    onnx.save(model, path)
    assert [each["node"] for each in facts_of(original, pieces if is_piece else path)["differences"]] == ["product2"]


@pytest.fixture
def two_pieces(tmp_path):
    text = (
        "(float[9] x) => (float[9] y) { a = Neg(x) b = Tanh(a) c = Erf(b) d = Exp(c) e = Abs(d) f = Cos(e) y = Neg(f) }"
    )
    return split(text, tmp_path, listing(["Neg", "Tanh", "Erf", "Exp", "Cos"]))


@pytest.mark.parametrize(
    ("runner", "words"),
    [
        ("crashes", "crashed"),
        ("hangs", "did not finish in 5 s"),
        ("raises", "ZeroDivisionError"),
        ("ends", "SystemExit"),
    ],
)
def test_a_runner_that_fails_names_the_node_and_the_rest_is_judged(runner, words, two_pieces, tmp_path):
    flags = "--json", "--timeout=5", f"--runner={tmp_path}/d.py:{runner}"
    first, second = json.loads(sgengine("verify", *two_pieces, *flags, status=3).stdout)["differences"]
    assert (first["subgraph"], first["op"], second["subgraph"], second["op"]) == (
        "subgraph_0",
        "Erf",
        "subgraph_1",
        "Cos",
    )
    assert words in first["detail"]


@pytest.mark.parametrize("runner", ["as_it_is", "not_a_number", "half_negated", "far_off"])
def test_a_draw_excuses_only_what_it_can_do(runner, tmp_path):
    text = "(float[9] x) => (float[18] y) { r = RandomNormalLike(x) y = Concat<axis = 0>(r, x) }"
    facts = facts_of(*split(text, tmp_path, ALL), runner=f"{tmp_path}/d.py:{runner}")
    assert facts["verdict"] == ("inconclusive" if runner == "as_it_is" else "different")


def test_a_missing_module_names_the_python_that_ran(two_pieces, tmp_path):
    message = sgengine("verify", *two_pieces, f"--runner={tmp_path}/d.py:imports", status=1).stderr
    assert "'vendor_kit'" in message and sys.prefix in message
