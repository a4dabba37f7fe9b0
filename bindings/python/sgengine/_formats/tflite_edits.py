"""Copies of a TFLite model with other operators and ends, with which a run shows more than the model's outputs."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from sgengine._formats import GIVEN, Nudge, Values, tflite_graph


def with_fields(original: Any, **fields: Any) -> Any:
    changed = copy.copy(original)
    vars(changed).update(fields)
    return changed


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class Entry:
    """A new subgraph in place of one of the original's. It gets its tensors as its operators need them."""

    def __init__(self, model: Any, old: Any, given: Mapping[str, Any]) -> None:
        self.model, self.old, self.given = model, old, given
        self.new = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=old.name)
        self.indices: dict[int, int] = {}
        self.stand_ins: dict[str, int] = {}

    def add_tensor(self, tensor: Any) -> int:
        self.new.tensors.append(tensor)
        return len(self.new.tensors) - 1

    def tensor(self, index: int) -> int:
        if index < 0 or index in self.indices:
            return self.indices.get(index, -1)
        tensor = copy.copy(self.old.tensors[index])
        blocks = tensor.quantization and tensor.quantization.details
        if hasattr(blocks, "scales"):
            blocks = with_fields(blocks, scales=self.tensor(blocks.scales), zeroPoints=self.tensor(blocks.zeroPoints))
            tensor.quantization = with_fields(tensor.quantization, details=blocks)
        self.indices[index] = self.add_tensor(tensor)
        if index in self.old.inputs and tflite_graph.data_of(self.model, tensor) is None:
            self.new.inputs.append(self.indices[index])
        return self.indices[index]

    def read(self, index: int) -> int:
        """The readers of a given value get a new input in its place."""
        tensor = self.old.tensors[index]
        if index < 0 or tensor.name not in self.given:
            return self.tensor(index)
        if tensor.name not in self.stand_ins:
            shape = list(self.given[tensor.name].shape)
            stand_in = with_fields(tensor, name=tensor.name + GIVEN, shape=shape, shapeSignature=None, buffer=0)
            self.stand_ins[tensor.name] = self.add_tensor(stand_in)
            self.new.inputs.append(self.stand_ins[tensor.name])
        return self.stand_ins[tensor.name]

    def add_operator(self, op: Any) -> None:
        ends = {key: [self.tensor(each) for each in getattr(op, key)] for key in ("outputs", "intermediates")}
        self.new.operators.append(with_fields(op, inputs=[self.read(each) for each in op.inputs], **ends))

    def constant(self, numbers: Any) -> int:
        array = np.asarray(numbers, np.float32)
        self.model.buffers.append(schema.BufferT(data=array.reshape(-1).view(np.uint8)))
        return self.add_tensor(schema.TensorT(shape=list(array.shape), buffer=len(self.model.buffers) - 1))

    def apply(self, name: str, *inputs: int, output: int | None = None) -> int:
        code = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        made = self.add_tensor(schema.TensorT(shape=[])) if output is None else output
        index = len(self.model.operatorCodes) - 1
        self.new.operators.append(schema.OperatorT(opcodeIndex=index, inputs=list(inputs), outputs=[made]))
        return made

    def nudge(self, position: int, op: Any, nudge: Nudge, random: np.random.Generator) -> None:
        """Puts noise on that output of one of the new operators."""
        output = op.outputs[position]
        exact = op.outputs[position] = self.add_tensor(with_fields(self.new.tensors[output], name=None))
        noise = random.uniform(-1, 1, nudge.shape)
        if nudge.dtype == "float32":
            scaled = self.apply("MUL", exact, self.constant(1 + noise * nudge.relative))
            self.apply("ADD", scaled, self.constant(noise * nudge.absolute), output=output)
            return
        value = self.apply("ADD", self.apply("CAST", exact), self.constant(np.round(noise * nudge.absolute)))
        value = self.apply("MAXIMUM", value, self.constant(np.iinfo(nudge.dtype).min))
        self.apply("CAST", self.apply("MINIMUM", value, self.constant(np.iinfo(nudge.dtype).max)), output=output)

    def signature(self, index: int) -> Any:
        def maps(ends: list[int]) -> list[Any]:
            return [schema.TensorMapT(self.new.tensors[each].name, each) for each in ends]

        return schema.SignatureDefT(maps(self.new.inputs), maps(self.new.outputs), f"entry{index}", index)


def drop_unused_data(model: Any) -> None:
    numbers = {0: 0}
    for graph in model.subgraphs:
        graph.tensors = [
            with_fields(each, buffer=numbers.setdefault(each.buffer, len(numbers))) for each in graph.tensors
        ]
    model.buffers = [model.buffers[old] if old else schema.BufferT() for old in numbers]


def edited(
    original: Any,
    operators: Collection[Any],
    names: Collection[str],
    given: Values,
    nudges: Mapping[str, Nudge],
    seed: int,
) -> Any:
    """A model with only those operators of the entries, and with the values of those names as its outputs."""
    lists = {key: list(getattr(original, key)) for key in ("buffers", "operatorCodes")}
    model = with_fields(original, subgraphs=list(map(copy.copy, original.subgraphs)), **lists)
    model.metadata, model.metadataBuffer, model.signatureDefs = None, None, []
    random = np.random.default_rng(seed)
    for index in tflite_graph.entries_of(original):
        entry = Entry(model, original.subgraphs[index], given)
        for op in (each for each in entry.old.operators if each in operators):
            entry.add_operator(op)
            added = entry.new.operators[-1]
            for position, output in enumerate(op.outputs):
                nudge = nudges.get(entry.old.tensors[output].name)
                if nudge and nudge.dtype in ("float32", "int8", "uint8", "int16"):
                    entry.nudge(position, added, nudge, random)
        entry.new.outputs = [entry.tensor(at) for at, each in enumerate(entry.old.tensors) if each.name in names]
        model.subgraphs[index] = entry.new
        model.signatureDefs.append(entry.signature(index))
    drop_unused_data(model)
    return model
