"""Compares the types and shapes that sgengine infers with those of a run."""

import json

import numpy as np
import onnx
from judge import all_values, lua

TYPES = """
local graph = require("sgengine").load(arg[1], { shapes_file = arg[2] })
local types = {}
for _, node in ipairs(graph.nodes) do
  for _, value in ipairs(node.outputs) do
    if value then types[value.name] = { dtype = value.dtype, shape = value.shape } end
  end
end
print(require("cjson").encode(types))
"""


def check_types(path, values, *shapes_file):
    """Asserts that nothing which sgengine infers is wrong. Gives the shares with a type, a rank and all sizes."""
    types, known, symbols = json.loads(lua(TYPES, path, *shapes_file)), np.zeros(3), {}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    for name, array in arrays.items():
        dtype, shape = types[name].get("dtype"), types[name].get("shape")
        assert dtype in (None, "optional", "string" if array.dtype == object else array.dtype.name), name
        if shape is not None:
            assert len(shape) == array.ndim, (name, shape, array.shape)
            for size, real in zip(shape, array.shape):
                assert size in ("?", real) or isinstance(size, str) and symbols.setdefault(size, real) == real, (
                    name,
                    shape,
                    array.shape,
                )
        known += dtype is not None, shape is not None, shape is not None and list(shape) == list(array.shape)
    return known / max(1, len(arrays))


def value_of(size, symbols):
    """Works out an expression of sizes, or gives None if a symbol in it has no value."""
    if size in symbols or not isinstance(size, str):
        return symbols.get(size, size)
    try:
        return eval(size, {"__builtins__": {}, "min": min, "max": max, "broadcast": broadcast}, symbols)
    except (NameError, SyntaxError):
        return None


def broadcast(*sizes):
    return np.broadcast_shapes(*((size,) for size in sizes))[0]


def without_declarations(model):
    """It keeps those of the inputs."""
    del model.graph.value_info[:]
    for output in model.graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    return model


def share_of_full_shapes(path, feed):
    """Asserts that each size, worked out from the inputs' symbols, is that of a run. Gives the share without a "?"."""
    types, values = json.loads(lua(TYPES, path)), all_values(path, feed)
    symbols = {size: real for name in feed for size, real in zip(types[name].get("shape", ()), feed[name].shape)}
    symbols = {size: real for size, real in symbols.items() if isinstance(size, str) and size != "?"}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray) and name not in feed}
    # Constants would flatter the share: they make up two fifths of some exports.
    constants = {node.output[0] for node in onnx.load(path).graph.node if node.op_type == "Constant"}
    full = 0
    for name, array in arrays.items():
        shape = types[name].get("shape")
        sizes = [value_of(size, symbols) for size in shape or ()]
        is_right = shape is None or len(sizes) == array.ndim and all(a in (None, b) for a, b in zip(sizes, array.shape))
        assert is_right, (name, shape, array.shape)
        full += shape is not None and None not in sizes and name not in constants
    return full / max(1, len(arrays.keys() - constants))


def record(values, path):
    path.write_text(json.dumps({name: {"shape": a.shape, "dtype": a.dtype.name} for name, a in values.items()}))
    return path
