"""Edits of a copy of an ONNX model, with which a run shows more than the model's outputs."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from sgengine._formats import GIVEN, Draw, Runtime, onnx_graph

# Each body gets a node that is called so, with a number after it.
MARK = "sgengine_body_"
# A float attribute holds each whole number below this exactly.
SEEDS = 2**24


def type_code(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def declare(name: str, array: Any) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, type_code(array.dtype), array.shape)


def type_inputs(model: onnx.ModelProto, feed: Mapping[str, Any]) -> None:
    """A piece lacks the type of an input that sgengine could not infer. The feed supplies it."""
    for each in model.graph.input:
        if not each.HasField("type") and each.name in feed:
            value = feed[each.name]
            tensor = helper.make_tensor_type_proto(
                type_code((value[0] if isinstance(value, list) else value).dtype), None
            )
            each.type.CopyFrom(helper.make_sequence_type_proto(tensor) if isinstance(value, list) else tensor)


def give_values(graph: onnx.GraphProto, given: Mapping[str, Any]) -> dict[str, str]:
    """The readers of each value get a new input in its place. Gives the names of those inputs."""
    stand_ins = {name: name + GIVEN for name in given}
    for node in graph.node:
        if node.op_type != onnx_graph.COMPILED_OP:
            onnx_graph.rename_reads(node, stand_ins)
    graph.input.extend(declare(stand_ins[name], array) for name, array in given.items())
    return stand_ins


def random_nodes(nodes: Iterable[onnx.NodeProto], model: onnx.ModelProto) -> Iterator[tuple[Draw, onnx.NodeProto]]:
    for node in filter(onnx_graph.may_draw, onnx_graph.at_any_depth(nodes, onnx_graph.functions_of(model))):
        yield (node.op_type, node.name or node.output[0]), node


def add_seeds(model: onnx.ModelProto, runtime: Runtime) -> None:
    """With a seed, a node draws the same numbers in the first run of each session."""
    if runtime.seeds is None:
        return
    for draw, node in random_nodes(model.graph.node, model):
        others = [each for each in node.attribute if each.name != "seed"]
        if runtime.redraw or len(others) == len(node.attribute):
            seed = zlib.crc32(repr((runtime.seeds.get(draw, draw), runtime.redraw)).encode()) % SEEDS
            others.append(helper.make_attribute("seed", seed if node.op_type == "Dropout" else float(seed)))
            del node.attribute[:]
            node.attribute.extend(others)


def mark_bodies(model: onnx.ModelProto) -> dict[str, str]:
    """Gives each body a node that shows in a profile. Gives words for the bodies, by the names of those nodes."""
    words: dict[str, str] = {}
    for node in list(onnx_graph.at_any_depth(model.graph.node, onnx_graph.functions_of(model))):
        for attribute in (each for each in node.attribute if each.HasField("g")):
            name = f"{MARK}{len(words)}_"
            words[name] = f"the {attribute.name} of '{node.name or next(filter(None, node.output), '')}'"
            zero = helper.make_tensor(f"{name}in", TensorProto.FLOAT, [], [0])
            attribute.g.node.append(helper.make_node("Constant", [], [zero.name], value=zero))
            attribute.g.node.append(helper.make_node("Neg", [zero.name], [f"{name}out"], name=name))
    return words


def messages_in(message: Any) -> Iterator[Any]:
    """Itself, and all at any depth."""
    yield message
    for field, content in message.ListFields():
        for inner in (content if field.is_repeated else [content]) if field.message_type else []:
            yield from messages_in(inner)


def change_constants(model: onnx.ModelProto, change: Callable[[str, Any], Any]) -> None:
    """Some operators hold their weights as lists of floats."""
    parts = list(messages_in(model))
    constants = (each for each in parts if isinstance(each, onnx.NodeProto) and each.op_type == "Constant")
    names = {id(part): node.output[0] for node in constants for part in messages_in(node)}
    indices = {id(each.indices) for each in parts if isinstance(each, onnx.SparseTensorProto)}
    for part in parts:
        if isinstance(part, TensorProto) and id(part) not in indices:
            array = change(names.get(id(part), part.name), onnx.numpy_helper.to_array(part))
            part.CopyFrom(onnx.numpy_helper.from_array(array, part.name))
        if isinstance(part, onnx.AttributeProto) and part.floats:
            part.floats[:] = change(names.get(id(part), ""), np.array(part.floats, np.float32)).tolist()


def drop_notes(model: onnx.ModelProto) -> None:
    """Exporters put paths and lines of the user's source there."""
    for part in list(messages_in(model)):
        for name in part.DESCRIPTOR.fields_by_name.keys() & {"metadata_props", "doc_string"}:
            part.ClearField(name)
