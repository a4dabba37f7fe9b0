"""The small exported models of tests/models, and inputs of several sizes for them."""

from pathlib import Path

import numpy as np
import onnx

FOLDER = Path(__file__).parents[2] / "models"
MODELS = sorted(FOLDER.glob("*.onnx"))

# The last has an empty cache, as a decoder's first step does.
SIZES = [
    {"batch": 1, "seq": 5, "past": 7, "total": 12},
    {"batch": 3, "seq": 1, "past": 2, "total": 3},
    {"batch": 2, "seq": 4, "past": 0, "total": 4},
]


def feed_of(path, symbols):
    """Integers are ones, which serve as tokens, masks and positions alike."""
    rng, feed = np.random.default_rng(0), {}
    for each in onnx.load(path).graph.input:
        tensor = each.type.tensor_type
        shape = [dim.dim_value or symbols[dim.dim_param] for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feed[each.name] = np.ones(shape, dtype) if dtype.kind == "i" else rng.random(shape).astype(dtype)
    return feed


def shape_flags(feed):
    return [word for name, array in feed.items() for word in ("--shape", f"{name}={array.shape}")]
