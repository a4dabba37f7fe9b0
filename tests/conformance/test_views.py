"""explain and --split on real models."""

import json

import numpy as np
import pytest
from harness import load, mx, sgengine
from models import CORPUS, MODELS, over, save_with_random_weights
from mxnet_oracle import unfused


@over(MODELS)
def test_each_operator_has_a_subgraph_or_a_refusal(graph):
    nodes = json.loads(sgengine("explain", "pointwise", graph, "*", "--json"))["nodes"]
    assert len(nodes) == int(sgengine("info", graph).split("Operator nodes: ")[1].split()[0])
    assert all(node["subgraph"] or node["refusals"] for node in nodes)


def forward(symbol, arrays):
    outputs = symbol.bind(mx.cpu(), arrays, aux_states=arrays, grad_req="null").forward()
    return dict(zip(symbol.list_outputs(), outputs))


def read_weights(path):
    return {name[4:]: array for name, array in mx.nd.load(str(path)).items()}


def check_pieces(graph, params, folder):
    flags = ["--params", params, "--shape", "data=2,3,32,32", "--split", folder / "pieces", "-o", folder / "out.json"]
    sgengine("run", "npu", graph, "-O", "max_weight_bytes=200000", *flags)
    data = mx.nd.array(np.random.default_rng(0).standard_normal((2, 3, 32, 32)))
    with unfused():
        inner = forward(mx.sym.load(str(graph)).get_internals(), {**read_weights(params), "data": data})
    pieces = load(folder / "pieces" / "manifest.json")["pieces"]
    assert len(pieces) > 3
    for piece in pieces:
        arrays = read_weights(folder / "pieces" / piece["params"]) if piece["params"] else {}
        arrays.update({given["name"]: inner[given["value"]] for given in piece["inputs"]})
        outputs = forward(mx.sym.load(str(folder / "pieces" / piece["graph"])), arrays)
        for output, ours in zip(piece["outputs"], outputs.values(), strict=True):
            np.testing.assert_allclose(ours.asnumpy(), inner[output["value"]].asnumpy(), rtol=1e-5, atol=1e-5)


@pytest.mark.skipif(not (CORPUS and (CORPUS / "cifar-resnet20-0000.params").exists()), reason="it needs the corpus")
def test_the_pieces_of_a_trained_model_give_its_inner_values(tmp_path):
    check_pieces(CORPUS / "cifar-resnet20-symbol.json", CORPUS / "cifar-resnet20-0000.params", tmp_path)


def test_the_pieces_of_a_zoo_model_give_its_inner_values(tmp_path):
    check_pieces(*save_with_random_weights("resnet18_v1", tmp_path), tmp_path)
