"""Weights files, and the pass that changes weights."""

import json

import numpy as np
import pytest
from harness import load, lua, mx, sgengine
from models import CORPUS, save_with_random_weights

LIST = """
local arrays = {}
for index, tensors in ipairs({ require("sgengine").load_params(arg[1]) }) do
  for key, tensor in pairs(tensors) do
    local name = math.type(key) and tostring(key - 1) or (index == 1 and "arg:" or "aux:") .. key
    local bytes = tensor:to_bytes():gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)
    arrays[name] = { table.concat(tensor.shape, ","), tensor.dtype, bytes }
  end
end
print(require("cjson").encode(arrays))
"""


def as_mxnet_reads(path):
    try:
        arrays = mx.nd.load(str(path))
    except mx.MXNetError:
        with mx.np_shape(True):
            arrays = mx.nd.load(str(path))
    named = arrays.items() if isinstance(arrays, dict) else enumerate(arrays)
    return {
        str(name): [",".join(map(str, array.shape)), np.dtype(array.dtype).name, array.asnumpy().tobytes().hex()]
        for name, array in named
    }


@pytest.mark.parametrize("path", sorted(CORPUS.glob("*.params")) if CORPUS else [], ids=lambda path: path.name)
def test_a_real_file_is_read_and_written_with_the_values_that_mxnet_reads(path, tmp_path):
    expected = as_mxnet_reads(path)
    ours = json.loads(lua(LIST, path))
    assert {name.removeprefix("arg:"): array for name, array in ours.items()} == {
        name.removeprefix("arg:"): array for name, array in expected.items()
    }
    graph = path.with_name(path.name.rsplit("-", 1)[0] + "-symbol.json")
    if graph.exists():
        written = tmp_path / "out.params"
        sgengine("run", "default", graph, "--params", path, "--params-out", written, "-o", tmp_path / "out.json")
        assert sorted(as_mxnet_reads(written).values()) == sorted(expected.values())


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint8", "int32", "int64"])
def test_each_type_converts_as_in_mxnet(dtype, tmp_path):
    values = np.random.default_rng(0).uniform(0, 120, (3, 50)).astype("float32")
    graph, given, written = tmp_path / "graph.json", tmp_path / "in.params", tmp_path / "out.params"
    mx.sym.relu(mx.sym.var("w")).save(str(graph))
    mx.nd.save(str(given), {"arg:w": mx.nd.array(values)})
    program = """
    local graph = require("sgengine").load(arg[1], { params = arg[2] })
    graph:set_params({ w = graph.inputs[1].tensor:to(arg[4]) }):save(arg[1], { params = arg[3] })
    """
    lua(program, graph, given, written, dtype)
    result = mx.nd.load(str(written))["arg:w"].asnumpy()
    assert result.dtype == dtype
    assert np.array_equal(result, values.astype(dtype))


def outputs_of(graph, params, data):
    arrays = {name[4:]: array for name, array in mx.nd.load(str(params)).items()}
    symbol = mx.sym.load(str(graph))
    assert set(symbol.list_inputs()) == {"data", *arrays}
    return symbol.bind(mx.cpu(), {**arrays, "data": data}, aux_states=arrays, grad_req="null").forward()[0].asnumpy()


def check_folding(graph, params, folder):
    folded, weights = folder / "folded.json", folder / "folded.params"
    sgengine("run", "fold_batchnorm", graph, "--params", params, "-o", folded, "--params-out", weights)
    nodes = load(folded)["nodes"]
    assert not [
        node for node in nodes if node["op"] == "BatchNorm" and nodes[node["inputs"][0][0]]["op"] == "Convolution"
    ]
    data = mx.nd.array(np.random.default_rng(0).standard_normal((2, 3, 32, 32)))
    expected = outputs_of(graph, params, data)
    error = np.abs(outputs_of(folded, weights, data) - expected).max() / np.abs(expected).max()
    print(f"relative error {error:.2g}")
    assert error < 1e-4


@pytest.mark.skipif(not (CORPUS and (CORPUS / "cifar-resnet20-0000.params").exists()), reason="it needs the corpus")
def test_folding_batchnorm_keeps_the_outputs_of_a_trained_model(tmp_path):
    check_folding(CORPUS / "cifar-resnet20-symbol.json", CORPUS / "cifar-resnet20-0000.params", tmp_path)


@pytest.mark.parametrize("name", ["resnet18_v1", "resnet50_v1", "mobilenetv2_0.25"])
def test_folding_batchnorm_keeps_the_outputs_with_random_weights(name, tmp_path):
    check_folding(*save_with_random_weights(name, tmp_path), tmp_path)
