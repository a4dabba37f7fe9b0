"""A TFLite file, as a Model."""

import json
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sgengine._errors import Error, failing_as
from sgengine._formats import (
    GIVEN,
    TIMED_RUNS,
    Draw,
    Input,
    Model,
    Nudges,
    Runtime,
    Shape,
    Step,
    Values,
    feed_of_given,
    loading,
)
from sgengine._formats import tflite_graph as graphs
from sgengine._formats.tflite_edits import edited, pack, with_fields
from sgengine._formats.tflite_session import Session

LABELS, SUBGRAPH_LABEL = b"sgengine.labels", "sgengine.subgraph"
HANDLES = ("resource", "variant")  # No array can hold a value of these types.
UNPACKING_OPS = ("DEQUANTIZE", "CAST", "DENSIFY")


class TfliteModel(Model):
    format_name, may_race = "tflite", False
    holds_weights, names_outputs = True, False
    words_for_lacking = (r"Encountered unresolved custom op: (.*?)\.(?:\n|$)",)

    def __init__(self, path: Path, params: Path | None) -> None:
        if params:
            raise Error(f"{params}: a TFLite model holds its own weights, and takes no such file")
        self.path, self.runtime, self.nudged_runs = path, Runtime(), 0
        self.sessions: dict[bool, Session] = {}  # Without the default delegate, and with it.
        if not self.outputs:
            raise Error(f"{path}: expected a TFLite model with outputs")

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "runtime": self.runtime, "nudged_runs": self.nudged_runs, "sessions": {}}

    @cached_property
    def model(self) -> Any:
        return graphs.read_model(self.path)

    @property
    def entries(self) -> list[Any]:
        return [self.model.subgraphs[index] for index in graphs.entries_of(self.model)]

    @cached_property
    def tensors(self) -> dict[str, Any]:
        return {each.name: each for graph in self.model.subgraphs for each in graph.tensors}

    @property
    def outputs(self) -> list[str]:
        return [graph.tensors[index].name for graph in self.entries for index in graph.outputs]

    def labels(self) -> dict[tuple[int, int], str | None]:
        """The subgraph of each operator, by its place."""
        entry = next((each for each in self.model.metadata if each.name == LABELS), None)
        with failing_as(f"{self.path}: its labels are broken"):
            groups = json.loads(bytes(self.model.buffers[entry.buffer].data))["groups"] if entry else []
            return {
                (each["subgraph"], at): each["labels"].get(SUBGRAPH_LABEL)
                for each in groups
                for at in each["operators"]
            }

    def step_for(self, graph: Any, position: int, label: str | None) -> Step:
        op = graph.operators[position]
        name, inner = graphs.op_name(self.model, op), list(graphs.within(self.model, op))
        made = [graph.tensors[each] for each in op.outputs if each >= 0]
        inputs = [graph.tensors[each] if each >= 0 else None for each in op.inputs]
        options = {key: each for key, each in graphs.options_of(op).items() if key not in graphs.body_fields(op)}
        scales = graphs.scales_of(inputs[0]) if inputs and inputs[0] else []
        return Step(
            name=made[0].name if made else f"{name}_{position}",
            op=name,
            form=(name, zlib.crc32(repr((options, graphs.items_of(op.customOptions))).encode())),
            subgraph=label,
            inputs=[each.name if each else "" for each in inputs],
            outputs=[each.name for each in made if graphs.DTYPES.get(each.type) not in HANDLES],
            is_random=any(graphs.op_name(self.model, each) in self.operators.random for each in (op, *inner)),
            holds_nodes=bool(inner),
            rounds=bool(made and graphs.scales_of(made[0])) and name not in self.operators.layout,
            scale=scales[0] if len(scales) == 1 else None,
        )

    @cached_property
    def steps(self) -> list[Step]:
        labels, graph_at = self.labels(), self.model.subgraphs
        places = (
            (index, at) for index in graphs.entries_of(self.model) for at in range(len(graph_at[index].operators))
        )
        return [self.step_for(graph_at[index], at, labels.get((index, at))) for index, at in places]

    @property
    def deep_steps(self) -> list[Step]:
        return self.steps

    @property
    def operator_objects(self) -> list[Any]:
        """One for each step."""
        return [op for graph in self.entries for op in graph.operators]

    @property
    def draws(self) -> list[Draw]:
        return []

    def declared_inputs(self) -> list[Input]:
        def shape_of(tensor: Any) -> list[int | str]:
            return [
                "?" if size < 0 else size
                for size in graphs.items_of(tensor.shapeSignature) or graphs.items_of(tensor.shape)
            ]

        tensors = dict.fromkeys(graph.tensors[index] for graph in self.entries for index in graph.inputs)
        fed = (each for each in tensors if graphs.data_of(self.model, each) is None)
        return [Input(each.name, shape_of(each), graphs.DTYPES.get(each.type, "variant")) for each in fed]

    def inputs(self, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> list[Input]:
        """LiteRT lets a caller resize any input."""
        declared = self.declared_inputs()
        for each in declared:
            if each.dtype in HANDLES:
                raise Error(f"{self.path}: the input '{each.name}' is no tensor, so no file of inputs can hold it")
        return [Input(each.name, shapes.get(each.name, each.shape), each.dtype) for each in declared]

    def promises(self) -> dict[str, str]:
        found = {}
        for number, graph in enumerate(self.entries):
            for side, ends in (("input", list(graph.inputs)), ("output", list(graph.outputs))):
                for position, tensor in enumerate(graph.tensors[each] for each in ends):
                    if scales := graphs.scales_of(tensor):
                        zero_points = graphs.items_of(tensor.quantization.zeroPoint)
                        found[f"the quantization of {side} {position} of entry {number}"] = f"{scales}, {zero_points}"
        for signature in self.model.signatureDefs:
            graph, key = self.model.subgraphs[signature.subgraphIndex], graphs.text_of(signature.signatureKey)
            for side, ends, maps in (
                ("input", list(graph.inputs), signature.inputs),
                ("output", list(graph.outputs), signature.outputs),
            ):
                for each in maps or []:
                    place = f"{side} {ends.index(each.tensorIndex)}" if each.tensorIndex in ends else "an inner value"
                    found[f"the {side} '{graphs.text_of(each.name)}' of the signature '{key}'"] = place
        return found

    def table_sizes(self) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for step, op in zip(self.steps, self.operator_objects):
            if step.op in ("GATHER", "EMBEDDING_LOOKUP"):
                table, indices = step.inputs[:2] if step.op == "GATHER" else step.inputs[1::-1]
                shape = graphs.items_of(self.tensors[table].shape) or [1]
                rows = shape[graphs.options_of(op).get("axis", 0) % len(shape)]
                sizes[indices] = min(rows, sizes.get(indices, rows))
        return sizes

    @cached_property
    def has_states(self) -> bool:
        return any(each.isVariable or graphs.DTYPES.get(each.type) == "resource" for each in self.tensors.values())

    def open(self, model: Any = None) -> Session:
        """`model` is an edited copy, or None for the file itself."""
        with loading(self.path):
            return Session(model or self.model, None if model else self.path, self.runtime)

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        """Where runs are to be compared, each starts from the first states."""
        key = self.runtime.is_plain
        if key not in self.sessions or (self.has_states and self.runtime.seeds is not None):
            self.sessions[key] = self.open()
        with failing_as(f"{self.path} does not run"):
            values = self.sessions[key].run(feed)
            return [values[name] for name in self.outputs]

    def run_steps(
        self,
        feed: Mapping[str, Any],
        given: Mapping[str, Any] | None = None,
        names: Sequence[str] | None = None,
        nudges: Nudges | None = None,
    ) -> Values:
        made = [name for step in self.steps for name in step.outputs]
        # A runtime may need an unpacked weight as such.
        varying = {name for step in self.steps for name in step.outputs if not self.unpacks_weight(step)}
        given = {name: each for name, each in (given or {}).items() if name in varying}
        self.nudged_runs += bool(nudges)
        noise = nudges.by_name if nudges else {}
        session = self.open(
            edited(self.model, set(self.operator_objects), set(names or made), given, noise, self.nudged_runs)
        )
        with failing_as(f"{self.path} does not run"):
            return session.run({**feed, **feed_of_given(given)})

    def unpacks_weight(self, step: Step) -> bool:
        return step.op in UNPACKING_OPS and graphs.data_of(self.model, self.tensors[step.inputs[0]]) is not None

    def time_alone(self, step: Step, op: Any, values: Values) -> float:
        given = {name: values[name] for name in step.inputs if name in values}
        session = self.using(Runtime(optimize=True)).open(edited(self.model, {op}, step.outputs, given, {}, 0))
        feed, times = feed_of_given(given), []
        for _ in range(TIMED_RUNS + 1):
            start = time.perf_counter()
            session.run(feed)
            times.append(time.perf_counter() - start)
        return min(times)

    def time_steps(self, feed: Mapping[str, Any]) -> dict[str, float]:
        """LiteRT's Python has no profiler, so each node runs as a model of its own."""
        values = self.all_values(feed)

        def can_run_alone(step: Step) -> bool:
            types = {graphs.DTYPES.get(self.tensors[name].type) for name in step.inputs if name}
            return bool(step.outputs) and types.isdisjoint(HANDLES) and not self.unpacks_weight(step)

        with failing_as(f"{self.path} does not run"):
            timed = ((step, op) for step, op in zip(self.steps, self.operator_objects) if can_run_alone(step))
            return {step.outputs[0]: self.time_alone(step, op, values) for step, op in timed}

    def bodies_not_run(self, feeds: Sequence[Mapping[str, Any]]) -> list[str]:
        words = list[str]()
        branches = [step for step in self.steps if step.op == "IF"]
        runs = [
            {**feed, **self.run_steps(feed, names=[each.inputs[0] for each in branches])} for feed in feeds if branches
        ]
        for step in branches:
            taken = {bool(np.ravel(values[step.inputs[0]])[0]) for values in runs}
            words += [
                f"the {side} branch of '{step.name}'" for side in ("then", "else") if (side == "then") not in taken
            ]
        return words

    def save_copy(self, folder: Path, change: Callable[[str, Any], Any]) -> Model:
        model = edited(self.model, set(self.operator_objects), self.outputs, {}, {}, 0)
        model.description = None
        for tensor in (each for graph in model.subgraphs for each in graph.tensors):
            data, dtype = graphs.data_of(model, tensor), graphs.DTYPES.get(tensor.type, "")
            if data is not None:
                array = np.frombuffer(data, dtype if dtype in np.sctypeDict and dtype != "object" else np.uint8)
                changed = np.asarray(change(tensor.name, array), array.dtype).view(np.uint8)
                model.buffers[tensor.buffer] = with_fields(model.buffers[tensor.buffer], data=changed)
        (folder / "model.tflite").write_bytes(pack(model))
        return TfliteModel(folder / "model.tflite", None)

    def save_steps(self, steps: slice, names: Sequence[str], given: Mapping[str, Any], path: Path) -> dict[str, str]:
        # A weight's unpacking and the setting up of states come along, as in any piece.
        read = {name for step in self.steps[steps] for name in step.inputs}
        pairs = zip(self.steps, self.operator_objects)
        along = {
            op: step
            for step, op in pairs
            if step.op == "CALL_ONCE" or (self.unpacks_weight(step) and step.outputs[0] in read)
        }
        unpacked = {name for step in along.values() for name in step.outputs}
        given = {name: each for name, each in given.items() if name not in unpacked}
        model = edited(self.model, {*self.operator_objects[steps], *along}, names, given, {}, 0)
        first = model.subgraphs[0]
        first.outputs.sort(key=lambda index: names.index(first.tensors[index].name))
        path.write_bytes(pack(model))
        inputs = (first.tensors[index].name for index in first.inputs)
        return {name: name.removesuffix(GIVEN) for name in inputs}
