"""Pieces, `verify` and `record` on MXNet models."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import mx, partition, sgengine
from mxnet_oracle import forward, make_inputs

from sgengine import Error, Pieces

MODELS = Path(__file__).parents[1] / "models"
RESNET = Path(__file__).parents[2] / "scripts/examples/resnet18-symbol.json"
SHAPE = "--shape=data=1,3,64,64"


@pytest.fixture(scope="module")
def params(tmp_path_factory):
    symbol, path = mx.sym.load(str(RESNET)), tmp_path_factory.mktemp("weights") / "net.params"
    arrays = make_inputs(symbol, {"data": (1, 3, 64, 64)}, {}, 1.0, 0)
    kinds = dict.fromkeys(symbol.list_auxiliary_states(), "aux")
    mx.nd.save(str(path), {f"{kinds.get(k, 'arg')}:{k}": mx.nd.array(v) for k, v in arrays.items() if k != "data"})
    return path


def verify(*arguments):
    done = subprocess.run(
        [os.environ["SGENGINE"], "verify", "--json", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode in (0, 3), done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("path", "shape"),
    [(RESNET, (2, 3, 64, 64)), (MODELS / "lstm-symbol.json", (2, 3)), (MODELS / "control_flow-symbol.json", (5, 2, 3))],
    ids=["resnet", "lstm", "control_flow"],
)
def test_pieces_run(path, shape, tmp_path):
    symbol = mx.sym.load(str(path))
    # MXNet cannot infer the shapes of the weights behind a branch.
    behind = {name: np.ones(4, "float32") for name in symbol.list_inputs() if name.startswith("batchnorm0")}
    feed = make_inputs(symbol, {"data": shape}, behind, 1.0, 0)
    np.savez(tmp_path / "in.npz", **feed)
    result = partition(path, tmp_path, ["Convolution", "FullyConnected", "@elementwise"])
    sgengine("run", "-q", tmp_path / "strategy.lua", path, "-o", os.devnull, "--split", tmp_path / "pieces", "--host")
    outputs = Pieces(tmp_path / "pieces").run(feed)
    for actual, expected in zip(outputs.values(), next(forward(symbol, feed, ["data"], False)), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)
    for each in (result, tmp_path / "pieces"):
        assert verify(path, each, "--inputs", tmp_path / "in.npz")["equal"]


@pytest.mark.parametrize("passes", [[], ["--pass=fold_batchnorm"]], ids=["plain", "folded"])
def test_a_right_result_passes_and_a_fault_is_traced(passes, params, tmp_path):
    result, weights = tmp_path / "out.json", ["--params", params, SHAPE]
    partition(RESNET, tmp_path, ["Convolution", "@elementwise"])
    run = "run", "-q", tmp_path / "strategy.lua", RESNET, *weights, *passes, "--params-out", tmp_path / "out.params"
    sgengine(*run, "-o", result, "--split", tmp_path / "parts")
    sgengine(*run, "-o", result, "--split", tmp_path / "whole", "--host", "--report", tmp_path / "report.json")
    assert verify(RESNET, result, *weights, "--result-params", tmp_path / "out.params")["equal"]
    assert (
        verify(RESNET, tmp_path / "parts", *weights)["equal"] and verify(RESNET, tmp_path / "whole", *weights)["equal"]
    )

    node = [each for each in json.loads((tmp_path / "report.json").read_text())["nodes"] if each["op"] == "Activation"][
        5
    ]
    graph = json.loads(result.read_text())
    next(each for each in graph["nodes"] if each["name"] == node["name"])["attrs"]["act_type"] = "tanh"
    result.write_text(json.dumps(graph))
    facts = verify(RESNET, result, *weights, "--result-params", tmp_path / "out.params")
    assert (facts["subgraph"], facts["node"], facts["value"]) == (
        node["subgraph"],
        node["name"],
        node["name"] + "_output",
    )


@pytest.mark.parametrize(("axis", "verdict"), [(1, "equal"), (3, "different")])
def test_a_fault_that_shows_only_with_the_defaults_is_found(axis, verdict, tmp_path):
    """By default MXNet folds a BatchNorm into a convolution right before it, whatever its axis."""
    convolved = mx.sym.Convolution(mx.sym.var("data", shape=(1, 4, 4, 4)), kernel=(1, 1), num_filter=4, name="conv")
    for name, value in (("m", mx.sym.reshape(convolved, (0, 0, 0, 0))), ("r", convolved)):
        mx.sym.BatchNorm(value, axis=axis, name="norm").save(str(tmp_path / f"{name}.json"))
    facts = verify(tmp_path / "m.json", tmp_path / "r.json")
    assert (facts["verdict"], "with the runtime's defaults" in str(facts["notes"])) == (verdict, axis == 3)


# MXNet's own race does not show on every machine. This one spoils each run of a _CachedOp but the first.
RACE = """
import os, mxnet as mx
forward = mx.executor.Executor.forward

def racing(self, *arguments, **keywords):
    outputs = forward(self, *arguments, **keywords)
    if hasattr(self, "has_run") and "_CachedOp" in self._symbol.tojson() and "MXNET_ENGINE_TYPE" not in os.environ:
        outputs[0][:] += 1
    self.has_run = True
    return outputs

mx.executor.Executor.forward = racing
"""


def test_a_fault_that_shows_only_in_the_default_engine_is_found(tmp_path, monkeypatch):
    mx.sym.sin(mx.sym.exp(mx.sym.var("data", shape=(2, 3)))).save(str(tmp_path / "m.json"))
    result = partition(tmp_path / "m.json", tmp_path, ["exp"], form="functions")
    (tmp_path / "sitecustomize.py").write_text(RACE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    facts = verify(tmp_path / "m.json", result)
    assert facts["verdict"] == "different" and "It is right with MXNET_ENGINE_TYPE=NaiveEngine" in str(facts["notes"])


def test_a_cached_op_is_never_shown_to_be_safe(tmp_path):
    result = partition(MODELS / "lstm-symbol.json", tmp_path, ["FullyConnected"], form="functions")
    assert "NaiveEngine" in str(verify(MODELS / "lstm-symbol.json", result, "--shape=data=2,3", "--trials=1")["notes"])


@pytest.mark.parametrize(("temperature", "verdict"), [(1, "equal"), (1.1, "different")])
def test_a_result_may_compute_in_float16(temperature, verdict, tmp_path):
    data = mx.sym.Dropout(mx.sym.var("data", shape=(4, 8)))
    mx.sym.softmax(data).save(str(tmp_path / "m.json"))
    mx.sym.softmax(data.astype("float16"), temperature=temperature).astype("float32").save(str(tmp_path / "r.json"))
    assert verify(tmp_path / "m.json", tmp_path / "r.json")["verdict"] == verdict


@pytest.mark.parametrize(("is_right", "verdict"), [(True, "equal"), (False, "different")])
def test_rounding_that_only_a_body_magnifies_is_measured(is_right, verdict, tmp_path):
    """A nudge of `data` moves both ends of the difference alike. The body has integers too, which must stay."""

    def loop(more):
        def body(row, _):
            bent = mx.sym.tanh(row) + 2
            count = (mx.sym.ones_like(row).astype("int32") * 3).astype("float32")
            return (more(bent) - bent * 3000) * count, []

        return mx.sym.contrib.foreach(body, mx.sym.var("data", shape=(2, 8)), [], name="loop")[0]

    loop(lambda bent: bent * 3001).save(str(tmp_path / "m.json"))
    loop(lambda bent: bent * 3000 + (bent if is_right else bent - 2)).save(str(tmp_path / "r.json"))
    assert verify(tmp_path / "m.json", tmp_path / "r.json", "--trials=7")["verdict"] == verdict


def test_a_body_gets_the_noise_of_its_own_type_beside_a_narrower_value(tmp_path):
    def model(factor):
        def body(row, _):
            row = mx.sym.sin(row) * factor
            for _ in range(30):
                row = mx.sym.relu(row) - mx.sym.relu(-row)
            return row, []

        narrow = mx.sym.sin(mx.sym.var("other", shape=(8,))).astype("float16")
        return mx.sym.Group([mx.sym.contrib.foreach(body, mx.sym.var("data", shape=(2, 64)), [], name="l")[0], narrow])

    model(1.0).save(str(tmp_path / "m.json"))
    model(1.02).save(str(tmp_path / "r.json"))
    assert verify(tmp_path / "m.json", tmp_path / "r.json", "--trials=2")["verdict"] == "different"


def test_fused_nodes_pass(params, tmp_path):
    sgengine("run", "-q", "mkldnn", RESNET, "-o", tmp_path / "out.json")
    assert verify(RESNET, tmp_path / "out.json", "--params", params, SHAPE)["equal"]


def test_a_record_gives_the_hosts_times(params, tmp_path):
    sgengine("record", RESNET, "--params", params, SHAPE, "-o", tmp_path / "shapes.json")
    times = [
        each["seconds"] for each in json.loads((tmp_path / "shapes.json").read_text()).values() if "seconds" in each
    ]
    (tmp_path / "s.lua").write_text(
        """return require("sgengine").partitioner("b"):add_placement("p", {
          devices = { { name = "npu", supported_ops = { "Convolution" }, flops = 1e12 } } })"""
    )
    facts = json.loads(sgengine("explain", tmp_path / "s.lua", RESNET, "--shapes", tmp_path / "shapes.json", "--json"))
    assert (len(times), facts["estimates"][0]["host_only"]) == (68, pytest.approx(sum(times)))


REFUSES_LARGE_KERNELS = """
import json
from sgengine._formats import open_model

def run(piece, inputs):
    if any(node.get("attrs", {}).get("kernel") == "(7, 7)" for node in json.loads(piece.path.read_text())["nodes"]):
        raise ValueError("kernel too large")
    return open_model(piece.path, piece.params).run
"""


def test_probe_finds_a_node_and_measure_times_the_rest(params, tmp_path):
    (tmp_path / "device.py").write_text(REFUSES_LARGE_KERNELS)
    (tmp_path / "all.lua").write_text("return { supported_ops = function() return true end }")
    given, runner = (RESNET, "--params", params, SHAPE), f"--runner={tmp_path}/device.py:run"
    sgengine("probe", tmp_path / "all.lua", *given, runner, "-o", tmp_path / "d.json", "--reproducers", tmp_path / "r")
    (finding,) = json.loads((tmp_path / "d.json").read_text())["findings"]
    assert finding["nodes"][0]["name"] == "resnetv10_conv0_fwd"
    assert (tmp_path / "r/0-Convolution/model-0000.params").exists()
    split = "--probed", tmp_path / "d.json", "--split", tmp_path / "p", "--host", "-o", os.devnull
    sgengine("run", "-q", tmp_path / "all.lua", *given, *split)
    facts = json.loads(sgengine("measure", RESNET, tmp_path / "p", *given[1:], runner, "--json"))
    assert [each["on_device"] for each in facts["pieces"]] == [False, True]


def split_symbol(symbol, folder, ops, *flags):
    symbol.save(str(folder / "m.json"))
    partition(folder / "m.json", folder, ops)
    sgengine("run", "-q", folder / "strategy.lua", folder / "m.json", "-o", os.devnull, "--split", folder / "p", *flags)
    return Pieces(folder / "p")


@pytest.mark.parametrize(
    ("shape", "flag", "expected"),
    [
        ((2, 3), "-q", ["elemwise_add"]),
        ((0, 3), "--shape=data=2,3", ["elemwise_add"]),
        ((0, 3), "-q", ["_ones", "exp", "elemwise_add"]),
    ],
    ids=["its own shape", "a known shape", "the shape of its reader"],
)
def test_the_host_gives_a_refused_constant_if_its_shape_is_known(shape, flag, expected, tmp_path):
    symbol, data = mx.sym.elemwise_add(mx.sym.var("data"), mx.sym.exp(mx.sym.ones(shape))), np.ones((2, 3), "float32")
    pieces = split_symbol(symbol, tmp_path, ["elemwise_add"], "--host", flag)
    nodes = json.loads(pieces.pieces[-1].path.read_text())["nodes"]
    assert [node["op"] for node in nodes if node["op"] != "null"] == expected
    np.testing.assert_allclose(*pieces.run({"data": data}).values(), data + np.e, rtol=1e-6)


def test_recorded_sizes_stay_out_of_pieces(tmp_path):
    (tmp_path / "shapes.json").write_text('{"data": {"shape": [5, 3], "dtype": "float32"}}')
    symbol, data = mx.sym.sin(mx.sym.exp(mx.sym.var("data"))), np.ones((2, 3), "float32")
    pieces = split_symbol(symbol, tmp_path, ["sin"], "--host", "--shapes", tmp_path / "shapes.json")
    assert not any("__shape__" in piece.path.read_text() or piece.inputs[0].shape for piece in pieces.pieces)
    np.testing.assert_allclose(*pieces.run({"data": data}).values(), np.sin(np.exp(data)), rtol=1e-6)


def test_namesakes_are_not_fed_as_one(tmp_path):
    data = mx.sym.var("data")
    symbol = mx.sym.elemwise_sub(mx.sym.sin(data, name="twin"), mx.sym.cos(data, name="twin"))
    with pytest.raises(Error, match="several values are called 'twin_output'"):
        split_symbol(symbol, tmp_path, ["elemwise_sub"]).run({"twin_output": np.ones(2, "float32")})


def test_a_product_counts_along_its_row_axis(tmp_path):
    product = mx.sym.linalg.gemm2(mx.sym.var("a"), mx.sym.var("b"), transpose_a=True, axis=0)
    mx.sym.elemwise_add(product, mx.sym.var("c")).save(str(tmp_path / "m.json"))
    flags = (
        "--shape=a=5,2,3",
        "--shape=b=5,2,7",
        "--shape=c=3,2,7",
        "--report",
        tmp_path / "report.json",
        "-o",
        os.devnull,
    )
    sgengine("run", "-q", "npu", tmp_path / "m.json", *flags)
    assert json.loads((tmp_path / "report.json").read_text())["flops"] == (2 * 5 + 1) * 3 * 2 * 7
