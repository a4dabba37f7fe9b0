"""An MXNet symbol file with its weights, as a Model."""

import json
import os
import re
import statistics
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

# MXNet reads these when it loads. Without the first, binding would fuse nodes.
os.environ.setdefault("MXNET_SUBGRAPH_BACKEND", "NONE")
os.environ.setdefault("MXNET_SUBGRAPH_VERBOSE", "0")

import mxnet as mx
import numpy as np

from sgengine._errors import Error, failing_as, listed
from sgengine._formats import Input, Model, Runtime, Shape, Step, Values
from sgengine._formats.mxnet_graph import SUBGRAPH_LABEL, Entry, Json, flatten, symbol_file, variable
from sgengine._streams import diverted

TIMED_RUNS = 5
RANDOM_PREFIXES = ("_random_", "_sample_", "_shuffle", "_npi_uniform", "_npi_normal", "_npi_bernoulli", "_npi_choice")


def is_random(node: Json) -> bool:
    if node["op"].startswith(RANDOM_PREFIXES) or node["op"] == "Dropout" and node["attrs"].get("mode") == "always":
        return True
    return any(is_random({"attrs": {}} | inner) for body in node.get("subgraphs", []) for inner in body["nodes"])


def bind(symbol: Any, feed: Mapping[str, Any]) -> Any:
    missing = [name for name in symbol.list_inputs() if name not in feed]
    if missing:
        raise ValueError(f"it needs the input {listed(missing)}")
    arrays = {name: mx.nd.array(feed[name], dtype=np.asarray(feed[name]).dtype) for name in symbol.list_inputs()}
    # At each bind, MXNet writes a line on its settings to standard error. Its faults come as exceptions.
    with open(os.devnull, "w") as nowhere, diverted(2, nowhere.fileno()):
        return symbol.bind(mx.cpu(), arrays, aux_states=arrays, grad_req="null")


def forward(executor: Any) -> list[Any]:
    return [output.asnumpy() for output in executor.forward(is_train=False)]


class MXNetModel(Model):
    def __init__(self, path: Path, params: Path | None, runtime: Runtime) -> None:
        if runtime != Runtime():
            raise Error(f"{path}: --provider and --optimize are for ONNX models")
        self.path = path
        with failing_as(f"{path}: MXNet cannot load it"):
            self.symbol = mx.sym.load_json(path.read_text("utf-8-sig"))
        with failing_as(f"{params}: MXNet cannot load it"):
            saved = mx.nd.load(str(params)) if params else {}
            self.saved = {key.removeprefix("arg:").removeprefix("aux:"): each.asnumpy() for key, each in saved.items()}

    @property
    def weights(self) -> Values:
        return self.saved

    @cached_property
    def flat(self) -> Any:
        return mx.sym.load_json(flatten(json.loads(self.symbol.tojson())))

    @cached_property
    def graph(self) -> Json:
        """The flat graph. Its heads are the model's outputs, and then every value."""
        graph: Json = json.loads(mx.sym.Group([self.flat, self.flat.get_internals()]).tojson())
        graph["nodes"] = [{"attrs": {}} | node for node in graph["nodes"]]
        return graph

    @cached_property
    def names(self) -> dict[tuple[int, int], str]:
        """Of the values, as sgengine has them. One whose node has a namesake must match no value of another model."""
        nodes = self.graph["nodes"]
        entries = sorted({(entry[0], entry[1]) for entry in self.graph["heads"]})
        output_counts, name_counts = Counter(node for node, _ in entries), Counter(node["name"] for node in nodes)
        names = {}
        for position, index in entries:
            name = nodes[position]["name"]
            if nodes[position]["op"] != "null":
                mark = f" (node {position} of {self.path})" if name_counts[name] > 1 else ""
                name += f"_output{index if output_counts[position] > 1 else ''}{mark}"
            names[position, index] = name
        return names

    def name_of(self, entry: Entry) -> str:
        return self.names.get((entry[0], entry[1]), "")

    @cached_property
    def made(self) -> dict[int, list[Entry]]:
        """The outputs of each operator, by its position."""
        made: dict[int, list[Entry]] = {}
        for position, index in self.names:
            if self.graph["nodes"][position]["op"] != "null":
                made.setdefault(position, []).append([position, index, 0])
        return made

    @property
    def outputs(self) -> list[str]:
        return [self.name_of(entry) for entry in self.graph["heads"][: len(self.flat)]]

    @cached_property
    def steps(self) -> list[Step]:
        nodes = ((self.graph["nodes"][position], outputs) for position, outputs in self.made.items())
        return [
            Step(
                name=node["name"],
                op=node["op"],
                form=(node["op"], {key: text for key, text in node["attrs"].items() if not key.startswith("__")}),
                subgraph=node["attrs"].get(SUBGRAPH_LABEL, node["name"] if node["op"].startswith("_sg_") else None),
                inputs=[self.name_of(entry) for entry in node["inputs"]],
                outputs=[self.name_of(entry) for entry in outputs],
                is_random=is_random(node),
            )
            for node, outputs in nodes
        ]

    def inputs(self, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> list[Input]:
        names = self.symbol.list_arguments() + self.symbol.list_auxiliary_states()
        weights = {name: self.saved[name] for name in names if name in self.saved}
        known_shapes = {name: tuple(shapes[name]) for name in names if name in shapes}
        declared = self.symbol.attr_dict()
        known_types = {
            name: "float32" for name in known_shapes if declared.get(name, {}).get("__dtype__", "-1") == "-1"
        }
        known_types |= {name: dtypes[name] for name in names if name in dtypes}
        with failing_as(f"{self.path}: MXNet cannot infer its shapes"):
            args, _, aux = self.symbol.infer_shape_partial(**{k: v.shape for k, v in weights.items()} | known_shapes)
            arg_types, _, aux_types = self.symbol.infer_type_partial(
                **{k: v.dtype for k, v in weights.items()} | known_types
            )
        return [
            Input(name, shape if shape and min(shape) > 0 else None, np.dtype(dtype or "float32").name)
            for name, shape, dtype in zip(names, args + aux, arg_types + aux_types)
            if name not in weights
        ]

    def declared_shapes(self) -> dict[str, Sequence[int | str]]:
        texts = {
            node["name"]: node["attrs"].get("__shape__", "") for node in self.graph["nodes"] if node["op"] == "null"
        }
        shapes = {name: [int(size) for size in re.findall(r"-?\d+", text)] for name, text in texts.items()}
        return {name: shape for name, shape in shapes.items() if shape and min(shape) > 0}

    def table_sizes(self) -> dict[str, int]:
        lookups = (node for node in self.graph["nodes"] if node["op"] == "Embedding")
        return {self.name_of(node["inputs"][0]): int(node["attrs"]["input_dim"]) for node in lookups}

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        with failing_as(f"{self.path} does not run"):
            return forward(bind(self.symbol, {**feed, **self.saved}))

    def run_steps(self, feed: Mapping[str, Any], given: Mapping[str, Any]) -> Values:
        entries = [entry for outputs in self.made.values() for entry in outputs]
        stand_ins = {
            name: position for position, name in enumerate(filter(given.__contains__, map(self.name_of, entries)))
        }
        count = len(stand_ins)

        def read(entry: Entry) -> Entry:
            name = self.name_of(entry)
            return [stand_ins[name], 0, 0] if name in stand_ins else [entry[0] + count, entry[1], 0]

        nodes = [variable(f"{name}/given") for name in stand_ins]
        nodes += [node | {"inputs": [read(entry) for entry in node["inputs"]]} for node in self.graph["nodes"]]
        arrays = {**feed, **self.saved, **{f"{name}/given": given[name] for name in stand_ins}}
        with failing_as(f"{self.path} does not run"):
            symbol = mx.sym.load_json(symbol_file(nodes, ([entry[0] + count, entry[1], 0] for entry in entries)))
            return dict(zip(map(self.name_of, entries), forward(bind(symbol, arrays))))

    def time_alone(self, position: int, values: Mapping[str, Any]) -> float:
        node = self.graph["nodes"][position]
        arrays = {f"input{index}": values[self.name_of(entry)] for index, entry in enumerate(node["inputs"])}
        nodes = [*map(variable, arrays), node | {"inputs": [[index, 0, 0] for index in range(len(arrays))]}]
        executor, times = bind(mx.sym.load_json(symbol_file(nodes, [[len(arrays), 0, 0]])), arrays), []
        for _ in range(TIMED_RUNS):
            start = time.perf_counter()
            executor.forward(is_train=False)[0].wait_to_read()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def time_steps(self, feed: Mapping[str, Any]) -> dict[str, float]:
        """MXNet's profiler tells operators apart, but not nodes. So each node runs by itself."""
        values = {**feed, **self.saved, **self.run_steps(feed, {})}
        with failing_as(f"{self.path} does not run"):
            return {self.name_of(made[0]): self.time_alone(position, values) for position, made in self.made.items()}

    def save_with_outputs(self, names: Sequence[str], path: Path) -> None:
        entries = {name: [*entry, 0] for entry, name in self.names.items()}
        heads = self.graph["heads"][: len(self.flat)] + [entries[name] for name in names]
        path.write_text(symbol_file(self.graph["nodes"], heads), "utf-8")
