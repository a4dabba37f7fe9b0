"""An ONNX file, as a Model."""

import json
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from sgengine._errors import Error, failing_as
from sgengine._formats import Input, Model, Runtime, Shape, Step, Values, onnx_graph
from sgengine._formats.onnx_session import feed_for, open_session, run_for_values

TIMED_RUNS = 5
# Each node is called so in a timed run, with its position after it.
TIMED_NAME = "sgengine_timed_"


def read_input(declared: onnx.ValueInfoProto, path: Path) -> Input:
    if not declared.type.HasField("tensor_type"):
        raise Error(f"{path}: the input '{declared.name}' is no tensor, so no file of inputs can hold it")
    tensor = declared.type.tensor_type
    shape = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or "?"
        for dim in tensor.shape.dim
    ]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
    return Input(declared.name, shape if tensor.HasField("shape") else None, dtype)


def declare(name: str, array: Any) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def read_model(path: Path) -> onnx.ModelProto:
    with failing_as(f"{path}: expected an ONNX model"):
        model = onnx.load(path, format="protobuf", load_external_data=False)
        if not model.graph.output:
            raise ValueError("it has no outputs")
        return model


def type_inputs(model: onnx.ModelProto, feed: Mapping[str, Any]) -> bool:
    """A piece lacks the type of an input that sgengine could not infer. Gives whether the feed has supplied any."""
    untyped = [each for each in model.graph.input if not each.HasField("type") and each.name in feed]
    for each in untyped:
        value = feed[each.name]
        first = value[0] if isinstance(value, list) else value
        tensor = onnx.helper.make_tensor_type_proto(onnx.helper.np_dtype_to_tensor_dtype(first.dtype), None)
        each.type.CopyFrom(onnx.helper.make_sequence_type_proto(tensor) if isinstance(value, list) else tensor)
    return bool(untyped)


class OnnxModel(Model):
    def __init__(self, path: Path, params: Path | None, runtime: Runtime) -> None:
        if params:
            raise Error(f"{params}: an ONNX model holds its own weights, and takes no such file")
        self.path, self.runtime = path, runtime
        self.session: Any = None
        self.kept_functions: Collection[object] | None = None

    @cached_property
    def proto(self) -> onnx.ModelProto:
        return read_model(self.path)

    def open_file(self, feed: Mapping[str, Any]) -> Any:
        """It reads the file anew, so that a piece that only runs does not hold its weights twice."""
        model = read_model(self.path)
        return open_session(self.path, self.runtime, model.SerializeToString() if type_inputs(model, feed) else None)

    @cached_property
    def nodes(self) -> list[onnx.NodeProto]:
        return onnx_graph.flatten(self.proto, self.functions if self.kept_functions is None else self.kept_functions)

    @property
    def functions(self) -> Collection[object]:
        return onnx_graph.functions_of(self.proto).keys()

    def compare_with(self, original: Model) -> None:
        self.kept_functions = original.functions

    @property
    def outputs(self) -> list[str]:
        return [each.name for each in self.proto.graph.output]

    @cached_property
    def steps(self) -> list[Step]:
        functions = onnx_graph.functions_of(self.proto)
        are_false = onnx_graph.false_constants(self.nodes, self.proto.graph.initializer)
        return [
            Step(
                name=node.name or next(filter(None, node.output), ""),
                op=f"{node.domain}:{node.op_type}" if node.domain else node.op_type,
                form=(node.op_type, *node.attribute),
                subgraph=onnx_graph.label_of(node),
                inputs=list(node.input),
                outputs=list(filter(None, node.output)),
                is_random=onnx_graph.is_random(node, functions, are_false),
            )
            for node in self.nodes
        ]

    def inputs(self, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> list[Input]:
        weights = {each.name for each in self.proto.graph.initializer}
        return [read_input(each, self.path) for each in self.proto.graph.input if each.name not in weights]

    def declared_shapes(self) -> dict[str, Sequence[int | str]]:
        return {each.name: each.shape for each in self.inputs({}, {}) if each.shape}

    def table_sizes(self) -> dict[str, int]:
        shapes = {each.name: each.dims for each in self.proto.graph.initializer}
        sizes: dict[str, int] = {}
        for node in onnx_graph.flatten(self.proto, ()):
            table = shapes.get(node.input[0]) if node.input else None
            if table and node.op_type in ("DequantizeLinear", "Cast", "Identity"):
                shapes[node.output[0]] = table
            if table and node.op_type == "Gather":
                rows = table[next((each.i for each in node.attribute if each.name == "axis"), 0)]
                sizes[node.input[1]] = min(rows, sizes.get(node.input[1], rows))
        return sizes

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        with failing_as(f"{self.path} does not run"):
            self.session = self.session or self.open_file(feed)
            return list(self.session.run(None, feed_for(self.session, feed)))

    def flat_copy(self) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(self.proto)
        del model.graph.node[:]
        model.graph.node.extend(self.nodes)
        return model

    def run_steps(self, feed: Mapping[str, Any], given: Mapping[str, Any]) -> Values:
        model = self.flat_copy()
        # A provider may need a constant as such.
        made = [name for step in self.steps if step.op != "Constant" for name in step.outputs]
        stand_ins = {name: f"{name}/given" for name in made if isinstance(given.get(name), np.ndarray)}
        name_counts = Counter(node.name for node in model.graph.node)
        for node in model.graph.node:
            if node.op_type != onnx_graph.COMPILED_OP:
                onnx_graph.rename_reads(node, stand_ins)
            if name_counts[node.name] > 1:
                node.name = ""  # The runtime refuses namesakes, which two functions may hold.
        model.graph.input.extend(declare(stand_in, given[name]) for name, stand_in in stand_ins.items())
        onnx_graph.forget_shapes(model.graph)
        onnx_graph.add_outputs(model.graph, (name for step in self.steps for name in step.outputs))
        with failing_as(f"{self.path} does not run"):
            type_inputs(model, feed)
            session = open_session(self.path, self.runtime, model.SerializeToString())
            return run_for_values(session, {**feed, **{stand_in: given[name] for name, stand_in in stand_ins.items()}})

    def time_steps(self, feed: Mapping[str, Any]) -> dict[str, float]:
        model, microseconds = self.flat_copy(), defaultdict(list)
        for position, node in enumerate(model.graph.node):
            node.name = f"{TIMED_NAME}{position}"
            if node.op_type == "Constant":
                microseconds[f"{node.name}_kernel_time"] = [0]  # The runtime makes a weight of it.
        with tempfile.TemporaryDirectory() as folder, failing_as(f"{self.path} does not run"):
            session = open_session(self.path, self.runtime, model.SerializeToString(), Path(folder, "profile"))
            for _ in range(TIMED_RUNS):
                run_for_values(session, feed)
            for event in json.loads(Path(session.end_profiling()).read_text("utf-8", "replace"), strict=False):
                microseconds[event["name"]].append(event["dur"])
        timed = (
            (step, microseconds[f"{TIMED_NAME}{position}_kernel_time"]) for position, step in enumerate(self.steps)
        )
        return {step.outputs[0]: statistics.median(times) / 1e6 for step, times in timed if times and step.outputs}

    def save_with_outputs(self, names: Sequence[str], path: Path) -> None:
        model = self.flat_copy()
        onnx_graph.add_outputs(model.graph, names)
        onnx.load_external_data_for_model(model, str(self.path.parent))
        onnx.save(model, path)
