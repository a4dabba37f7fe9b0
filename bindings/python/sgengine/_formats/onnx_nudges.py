"""Adds nodes to a copy of an ONNX model that put noise on its values. A value's shape may differ from run to run."""

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from sgengine._formats import Nudge, Values
from sgengine._formats.onnx_edits import SEEDS, type_code

# From this opset on, ONNX Runtime has no RandomUniformLike. The noise is then cut from an input of this name.
OPSET_WITHOUT_DRAWS, POOL = 22, "sgengine/noise"
POOL_OFFSETS = 4096


def needs_pool(model: onnx.ModelProto) -> bool:
    return any(each.domain in ("", "ai.onnx") and each.version >= OPSET_WITHOUT_DRAWS for each in model.opset_import)


def feed_for(model: onnx.ModelProto, nudges: Mapping[str, Nudge], seed: int) -> Values:
    if not needs_pool(model):
        return {}
    size = 2 * max(math.prod(each.shape) for each in nudges.values()) + 2 * POOL_OFFSETS
    return {POOL: np.random.default_rng(seed).random(size, np.float32) * 2 - 1}


class Nodes:
    """The new nodes behind one value."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self.graph, self.prefix = graph, prefix
        self.made: list[onnx.NodeProto] = []

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        self.made.append(helper.make_node(op, inputs, [f"{self.prefix}/{len(self.made)}"], **attributes))
        return str(self.made[-1].output[0])

    def number(self, value: object, dtype: type) -> str:
        name = f"{self.prefix}/number{len(self.graph.initializer)}"
        self.graph.initializer.append(onnx.numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def noise_from_pool(self, value: str, dtype: type, seed: int) -> str:
        start = self.number([seed % POOL_OFFSETS], np.int64)
        row = self.add("Slice", POOL, start, self.add("Add", start, self.add("Size", value)))
        return self.add("Cast", self.add("Reshape", row, self.add("Shape", value), allowzero=1), to=type_code(dtype))

    def nudge(self, exact: str, nudge: Nudge, seed: int, has_pool: bool) -> None:
        """Old opsets have few operators for float64, so integers go by way of float32."""
        is_whole = np.dtype(nudge.dtype).kind in "iu"
        dtype: type = np.float32 if is_whole else np.float64
        value = self.add("Cast", exact, to=type_code(dtype))
        if has_pool:
            noise = self.noise_from_pool(value, dtype, seed)
        else:
            noise = self.add("RandomUniformLike", value, low=-1.0, high=1.0, seed=float(seed % SEEDS))
        factor = self.add("Add", self.add("Mul", noise, self.number(nudge.relative, dtype)), self.number(1, dtype))
        term = self.add("Mul", noise, self.number(nudge.absolute, dtype))
        value = self.add("Add", self.add("Mul", value, factor), term)
        if is_whole:
            value = self.add("Floor", self.add("Add", value, self.number(0.5, dtype)))
            value = self.add("Max", value, self.number(np.iinfo(nudge.dtype).min, dtype))
            value = self.add("Min", value, self.number(np.iinfo(nudge.dtype).max, dtype))
        self.add("Cast", self.add("Cast", value, to=type_code(nudge.rounded_to)), to=type_code(nudge.dtype))


def add_nudges(model: onnx.ModelProto, nudges: Mapping[str, Nudge], seed: int) -> None:
    graph, nodes, has_pool = model.graph, [], needs_pool(model)
    if has_pool:
        graph.input.append(helper.make_tensor_value_info(POOL, TensorProto.FLOAT, [None]))
    for node in graph.node:
        nodes.append(node)
        for position, name in enumerate(node.output):
            if name in nudges:
                node.output[position], added = f"{name}/exact", Nodes(graph, name)
                added.nudge(node.output[position], nudges[name], zlib.crc32(name.encode(), seed), has_pool)
                added.made[-1].output[0] = name
                nodes += added.made
    del graph.node[:]
    graph.node.extend(nodes)
