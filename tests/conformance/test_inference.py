"""Shapes and types, against those that MXNet infers."""

import json

import numpy as np
import pytest
from harness import load, lua, mx, oracle, partition
from layers import LAYERS, elementary_layers
from models import MODELS, over
from mxnet_oracle import infer, is_known

DESCRIBE = """
local cjson = require("cjson")
local graph, values = require("sgengine").load(arg[1], cjson.decode(arg[2])), {}
for _, node in ipairs(graph:topological_sort()) do
  for index, value in ipairs(node.outputs) do
    local shape = value.shape and table.concat(value.shape, ",")
    values[#values + 1] = { node.name, index - 1, shape or false, value.dtype or false }
  end
end
print(cjson.encode(values))
"""


def our_values(graph, shapes):
    values = json.loads(lua(DESCRIBE, graph, json.dumps({"shapes": shapes})))
    return [(node, index, shape or None, dtype or None) for node, index, shape, dtype in values]


def spell(shape):
    return ",".join(map(str, shape)) if is_known(shape) else None


def read_shapes(text):
    return {name: list(map(int, sizes.split(","))) for name, sizes in (item.split("=") for item in text.split())}


@over([model for model in MODELS if model.shapes])
def test_every_value_of_a_model_is_as_in_mxnet(model, graph):
    theirs = json.loads(oracle("shapes", graph, *(f"--shape={shape}" for shape in model.shapes.split())))
    expected = [(value["node"], value["output"], spell(value["shape"]), value["dtype"]) for value in theirs]
    assert our_values(graph, read_shapes(model.shapes)) == expected


@over([model for model in MODELS if model.shapes])
def test_subgraph_nodes_hide_nothing_from_inference(model, graph, tmp_path):
    ops = sorted({node["op"] for node in load(graph)["nodes"]} - {"null", "Activation"})
    inputs = {node["name"] for node in load(graph)["nodes"] if node["op"] == "null"}
    before = our_values(graph, read_shapes(model.shapes))
    after = our_values(partition(graph, tmp_path, ops, 'op = "_device_op"'), read_shapes(model.shapes))
    assert {value for value in before if value[0] in inputs} <= set(after)
    assert {value[2:] for value in after} <= {value[2:] for value in before}


CASES = LAYERS + elementary_layers()


def compose(op, shapes, attrs):
    """MXNet makes the inputs that are not given, such as weights."""
    inputs = {f"x{index}": shape for index, shape in enumerate(shapes)}
    handle = mx.base.OpHandle()
    mx.base.check_call(mx.base._LIB.NNGetOpHandle(mx.base.c_str(op), mx.base.ctypes.byref(handle)))
    keys, values = list(attrs), list(attrs.values())
    symbol = mx._ctypes.symbol._symbol_creator(
        handle.value, list(map(mx.sym.var, inputs)), {}, keys, values, "a", False
    )
    return (mx.sym.Group(symbol) if isinstance(symbol, list) else symbol), inputs


@pytest.mark.parametrize(("op", "shapes", "attrs"), CASES, ids=[case[0] for case in CASES])
def test_every_value_of_one_operator_is_as_in_mxnet(op, shapes, attrs, tmp_path):
    symbol, inputs = compose(op, shapes, attrs)
    graph = tmp_path / "graph.json"
    symbol.save(str(graph), remove_amp_cast=False)
    (_, their_shapes, _), (_, their_types, _) = infer(symbol.get_internals(), inputs)
    expected = [(spell(shape), dtype and np.dtype(dtype).name) for shape, dtype in zip(their_shapes, their_types)]
    found = [value[2:] for value in our_values(graph, inputs)]
    assert None not in expected[-1]
    # Where MXNet knows less than we do, there is nothing to compare with.
    assert [(shape or ours[0], dtype or ours[1]) for (shape, dtype), ours in zip(expected, found)] == found
    assert len(found) == len(expected)
