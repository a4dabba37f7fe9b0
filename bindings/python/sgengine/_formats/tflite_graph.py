"""Reads a TFLite file into LiteRT's objects, and gives its tensors the names that the command has for them."""

import itertools
import mmap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from sgengine._errors import failing_as

OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
DTYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
DTYPES[schema.TensorType.STRING] = "object"
LEAST_OUTER_OFFSET = 2


def text_of(name: bytes | str | None) -> str:
    return name.decode(errors="replace") if isinstance(name, bytes) else name or ""


def items_of(vector: Any) -> list[Any]:
    """A vector may be absent, and one of numbers is an array."""
    return [] if vector is None else vector.tolist() if isinstance(vector, np.ndarray) else list(vector)


def options_of(op: Any) -> dict[str, Any]:
    options = op.builtinOptions or op.builtinOptions2
    return vars(options) if options else {}


def body_fields(op: Any) -> list[str]:
    return [name for name in options_of(op) if "subgraph" in name.lower() or name == "calledComputations"]


def bodies_of(op: Any) -> list[int]:
    values = (options_of(op)[name] for name in body_fields(op))
    return [index for each in values for index in ([each] if isinstance(each, int) else items_of(each))]


def op_name(model: Any, op: Any) -> str:
    code = model.operatorCodes[op.opcodeIndex]
    builtin = max(code.builtinCode, code.deprecatedBuiltinCode)
    return (
        text_of(code.customCode)
        if builtin == schema.BuiltinOperator.CUSTOM
        else OP_NAMES.get(builtin, f"BUILTIN_{builtin}")
    )


def within(model: Any, op: Any) -> Iterator[Any]:
    """The operators of its bodies, at any depth."""
    waiting = bodies_of(op)
    for index in waiting:
        for inner in model.subgraphs[index].operators:
            waiting += [each for each in bodies_of(inner) if each not in waiting]
            yield inner


def data_of(model: Any, tensor: Any) -> Any:
    data = model.buffers[tensor.buffer].data if tensor.buffer else None
    return data if data is not None and len(data) else None


def scales_of(tensor: Any) -> list[float]:
    return items_of(tensor.quantization and tensor.quantization.scale)


def name_tensors(model: Any) -> None:
    """Names may be missing or repeated. This follows the rule of engine/formats/tflite/read.c."""
    called = {index for graph in model.subgraphs for op in graph.operators for index in bodies_of(op)}
    signed = {each.subgraphIndex for each in model.signatureDefs}
    entries = [
        each for index, each in enumerate(model.subgraphs) if not index or index in signed or index not in called
    ]
    ends = [graph.tensors[index] for graph in entries for index in (*graph.inputs, *graph.outputs)]
    taken: dict[str, Iterator[int]] = {}
    for tensor in dict.fromkeys([*ends, *(each for graph in model.subgraphs for each in graph.tensors)]):
        name = wanted = text_of(tensor.name) or "tensor"
        while name in taken:
            name = f"{wanted}_{next(taken[wanted])}"
        tensor.name, taken[name] = name, itertools.count(1)


def make_lists(owner: Any, fields: Sequence[str]) -> None:
    for name in fields:
        setattr(owner, name, items_of(getattr(owner, name)))


def read_model(path: Path) -> Any:
    """Its weights stay in the mapped file."""
    with failing_as(f"{path}: expected a TFLite model"), path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        model = schema.ModelT.InitFromPackedBuf(content)
        make_lists(model, ("buffers", "metadata", "signatureDefs"))
        for buffer in (each for each in model.buffers if each.offset >= LEAST_OUTER_OFFSET):
            buffer.data, buffer.offset, buffer.size = np.frombuffer(content, np.uint8, buffer.size, buffer.offset), 0, 0
        for graph in model.subgraphs:
            make_lists(graph, ("tensors", "inputs", "outputs", "operators"))
            for op in graph.operators:
                make_lists(op, ("inputs", "outputs", "intermediates"))
        name_tensors(model)
        return model


def entries_of(model: Any) -> dict[int, Any]:
    """The subgraphs that LiteRT's Python can run, each with its signature. The first needs none."""
    return dict(sorted(({each.subgraphIndex: each for each in model.signatureDefs} | {0: None}).items()))
