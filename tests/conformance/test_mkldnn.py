"""The shipped strategy `mkldnn`, against MXNet's own fusion."""

import json

import pytest
from harness import assert_same, load, mx, oracle, sgengine
from models import MODELS, over

sym = mx.sym


def fused(graph, folder):
    sgengine("run", "-q", "mkldnn", graph, "-o", folder / "ours.json")
    return folder / "ours.json"


def groups(graph):
    found = []
    for node in load(graph)["nodes"]:
        if node["op"] in ("_sg_mkldnn_conv", "_sg_mkldnn_fully_connected"):
            members = [inner["name"] for inner in node["subgraphs"][0]["nodes"] if inner["op"] != "null"]
            flags = {key: value for key, value in node.get("attrs", {}).items() if key.startswith("with_")}
            found.append((members, node["name"].rstrip("0123456789"), len(node["inputs"]), sorted(flags.items())))
    return sorted(found)


def is_convolutional(model):
    ops = {node["op"] for node in load(model.path)["nodes"]} if model.path else {"Convolution"}
    return "Convolution" in ops and "_sg_mkldnn_conv" not in ops


CONVOLUTIONAL = [model for model in MODELS if model.loads and is_convolutional(model)]


@over(CONVOLUTIONAL)
def test_the_groups_are_those_of_mxnet(graph, tmp_path):
    oracle("fuse", graph, "-o", tmp_path / "theirs.json")
    assert groups(fused(graph, tmp_path)) == groups(tmp_path / "theirs.json")


@over([model for model in CONVOLUTIONAL if model.shapes])
def test_mxnet_gives_the_numbers_of_the_original(model, graph, tmp_path):
    symbol = load(graph)
    ops = [node["op"] for node in symbol["nodes"]]
    # Rounding makes a two-stage detector pick other boxes, so it is compared up to its first choice.
    if "_contrib_ROIAlign" in ops:
        symbol["heads"] = symbol["nodes"][ops.index("_contrib_box_nms")]["inputs"][:1]
        graph = tmp_path / "first-stage.json"
        graph.write_text(json.dumps(symbol))
    assert_same(graph, fused(graph, tmp_path), model.shapes, "--tolerance=1e-4", "--unfused-first")


def convolution(data):
    return sym.Convolution(data, kernel=(1, 1), num_filter=4)


def relu(data):
    return sym.Activation(data, act_type="relu")


X = sym.var("x")
CORNERS = {
    "head": lambda: sym.Group([(layer := convolution(X)), relu(layer)]),
    "second_reader": lambda: sym.Group([relu(layer := sym.FullyConnected(X, num_hidden=3)), sym.sin(layer)]),
    "add_to_input": lambda: relu(X + sym.BatchNorm(convolution(X))),
    "addend_read_later": lambda: sym.Group([convolution(X) + (other := sym.sin(X)), sym.cos(other)]),
    "two_branches": lambda: sym.clip(convolution(X) + convolution(X), 0, 0.5),
    "same_addend": lambda: (layer := convolution(X)) + layer,
    "gelu": lambda: sym.LeakyReLU(sym.Dropout(convolution(X)), act_type="gelu"),
    "eltwise": lambda: sym.Group(
        [op(sym.FullyConnected(X, num_hidden=3)) for op in (sym.square, sym.exp, sym.abs, lambda y: sym.clip(y, 0, 1))]
    ),
    "in_a_loop": lambda: sym.contrib.foreach(
        lambda row, state: (convolution(rows := sym.expand_dims(row, 0)) + rows, state), convolution(X), sym.sum(X)
    )[0],
}


@pytest.mark.parametrize("name", CORNERS)
def test_nothing_is_miswired(name, tmp_path):
    CORNERS[name]().save(str(tmp_path / "graph.json"))
    result = fused(tmp_path / "graph.json", tmp_path)
    assert "_sg_mkldnn" in result.read_text()
    assert_same(tmp_path / "graph.json", result, "x=2,4,5,5", "--tolerance=1e-4", "--unfused-first")
