"""Plants faults in the MXNet models of tests/models. MXNet alone judges whether each shows."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pytest
from harness import mx
from mxnet_oracle import forward, make_inputs
from verifying import facts_of

MODELS = Path(__file__).parents[1] / "models"
SHAPES = {"lstm": (2, 3), "control_flow": (5, 2, 3)}
OPERATORS = {"elemwise_add": "elemwise_sub", "elemwise_mul": "elemwise_add", "relu": "abs", "sum": "mean"}
OPERATORS |= {"_greater_scalar": "_lesser_scalar", "_mul_scalar": "_plus_scalar", "_plus_scalar": "_minus_scalar"}
EACH_KIND = 4


def operator(node, *_):
    node["op"] = OPERATORS.get(node["op"], node["op"])


def attribute(node, *_):
    if "act_type" in node["attrs"]:
        node["attrs"]["act_type"] = "softsign"
    elif node["op"] == "BatchNorm":
        node["attrs"]["eps"] = "0.1"
    elif "max_iterations" in node["attrs"]:
        node["attrs"]["max_iterations"] = "1"


def constant(node, *_):
    if "scalar" in node["attrs"]:
        node["attrs"]["scalar"] = str(float(node["attrs"]["scalar"]) + 1)
    elif node["op"] == "_zeros":
        node["op"] = "_ones"


def wiring(node, position, rng):
    if node["inputs"]:
        node["inputs"][0] = [rng.randrange(max(0, position - 5), position), 0, 0]


def order(node, *_):
    node["inputs"][:2] = node["inputs"][:2][::-1]


def other_output(node, *_):
    for entry in node["inputs"]:
        entry[1] = max(0, entry[1] - 1)


def lost_bias(node, *_):
    if node["op"] == "FullyConnected":
        node["attrs"]["no_bias"], node["inputs"] = "True", node["inputs"][:2]


def in_place_of_activation(op, **attrs):
    def plant(node, *_):
        if node["op"] in ("Activation", "relu", "_copy"):
            node.update(op=op, attrs=attrs)

    plant.__name__ = op
    return plant


KINDS = [operator, attribute, constant, wiring, order, other_output, lost_bias, in_place_of_activation("_copy")]
KINDS += [in_place_of_activation("clip", a_min="0", a_max="1"), in_place_of_activation("sqrt")]


def sites(graph):
    """Each operator's list of nodes and its position there, with the node of the top level that holds it."""
    for position, top in enumerate(graph["nodes"]):
        yield graph["nodes"], position, top["name"]
        for body in top.get("subgraphs", []):
            yield from ((body["nodes"], inner, top["name"]) for inner in range(len(body["nodes"])))


def run(graph, feeds):
    symbol = mx.sym.load_json(json.dumps(graph))
    return [each for feed in feeds for each in next(forward(symbol, feed, ["data"], False))]


def faults(graph, feeds):
    rights = run(graph, feeds)

    def shows(faulty):
        try:
            pairs = list(zip(rights, run(faulty, feeds)))
        except (mx.MXNetError, ValueError):
            return False
        return any(a.shape != b.shape or not np.allclose(a, b, rtol=1e-3, atol=1e-3) for a, b in pairs)

    for kind in KINDS:
        rng, count, left = random.Random(kind.__name__), len(list(sites(graph))), EACH_KIND
        for number in rng.sample(range(count), count):
            faulty = copy.deepcopy(graph)
            nodes, position, name = list(sites(faulty))[number]
            if nodes[position]["op"] != "null" and left:
                nodes[position].setdefault("attrs", {})
                before = copy.deepcopy(nodes[position])
                kind(nodes[position], position, rng)
                if nodes[position] != before and (nodes is faulty["nodes"] or kind is not wiring) and shows(faulty):
                    left -= 1
                    yield f"{kind.__name__} at {before['name']}", name, faulty


def outcomes(model, folder, verify=facts_of):
    path = MODELS / f"{model}-symbol.json"
    graph, symbol = json.loads(path.read_text()), mx.sym.load(str(path))
    # MXNet cannot infer the shapes of the weights behind a branch.
    behind = {name: np.full(4, 0.5, "float32") for name in symbol.list_inputs() if name.startswith("batchnorm0")}
    feeds = [
        make_inputs(symbol, {"data": SHAPES[model]}, behind, gain, seed) for seed, gain in enumerate((1, 1, 3, 0.3))
    ]
    shapes = {"data": list(SHAPES[model])} | dict.fromkeys(behind, [4])
    for words, name, faulty in faults(graph, feeds):
        (folder / "faulty.json").write_text(json.dumps(faulty))
        facts = verify(path, folder / "faulty.json", shapes=shapes)
        yield words, bool(facts["differences"]), facts["node"] == name


@pytest.mark.parametrize("model", SHAPES)
def test_planted_faults_are_found_and_named(model, tmp_path):
    results = list(outcomes(model, tmp_path))
    assert len(results) > 10
    assert [each for each in results if not all(each)] == []
