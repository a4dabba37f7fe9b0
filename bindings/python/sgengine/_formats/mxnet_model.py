"""An MXNet symbol file with its weights, as a Model."""

import json
import os
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

# It only silences a message, and must be set before MXNet loads.
os.environ.setdefault("MXNET_SUBGRAPH_VERBOSE", "0")

import mxnet as mx
import numpy as np

from sgengine._command import ask
from sgengine._errors import failing_as, listed
from sgengine._flow import reached_from
from sgengine._formats import (
    CACHED_OP,
    GIVEN,
    TIMED_RUNS,
    Draw,
    Input,
    Model,
    Nudge,
    Nudges,
    Runtime,
    Shape,
    Step,
    Values,
    feed_of_given,
)
from sgengine._formats.mxnet_graph import (
    SUBGRAPH_LABEL,
    Entry,
    Json,
    copy_body,
    symbol_file,
    variable,
    with_noise_in_bodies,
)
from sgengine._formats.operators import Operators, Use
from sgengine._streams import diverted

Entries = dict[str, Entry]

BACKEND = "MXNET_SUBGRAPH_BACKEND"
FLOATS_BY_CODE = {"0": "float32", "1": "float64", "2": "float16"}


def at_any_depth(node: Json) -> list[Json]:
    inner = (each for body in node.get("subgraphs", []) for each in body["nodes"])
    return [{"attrs": {}} | node, *(deep for each in inner for deep in at_any_depth(each))]


def may_draw(node: Json, operators: Operators) -> bool:
    is_dropping = node["op"] in operators.dropouts and node["attrs"].get("mode") == "always"
    return is_dropping or node["op"] in operators.random


def to_arrays(symbol: Any, feed: Mapping[str, Any]) -> Values:
    missing = [name for name in symbol.list_inputs() if name not in feed]
    if missing:
        raise ValueError(f"it needs the input {listed(missing)}")
    return {name: mx.nd.array(feed[name], dtype=np.asarray(feed[name]).dtype) for name in symbol.list_inputs()}


@contextmanager
def without_fusing() -> Iterator[None]:
    """By default MXNet fuses nodes as it binds. Only the environment can tell it not to."""
    before = os.environ.get(BACKEND)
    os.environ[BACKEND] = "NONE"
    try:
        yield
    finally:
        del os.environ[BACKEND]
        os.environ.update({BACKEND: before} if before else {})


def bind(symbol: Any, feed: Mapping[str, Any], runtime: Runtime) -> Any:
    arrays = to_arrays(symbol, feed)
    # At each bind, MXNet writes a line on its settings to standard error. Its faults come as exceptions.
    with (
        nullcontext() if runtime.optimize else without_fusing(),
        open(os.devnull, "w") as nowhere,
        diverted(2, nowhere.fileno()),
    ):
        return symbol.bind(mx.cpu(), arrays, aux_states=arrays, grad_req="null")


def forward(executor: Any, runtime: Runtime) -> list[Any]:
    if runtime.seeds is not None:
        mx.random.seed(runtime.redraw)
    return [output.asnumpy() for output in executor.forward(is_train=False)]


class MXNetModel(Model):
    format_name, holds_weights, names_outputs, may_race = "mxnet", False, False, True

    def __init__(self, path: Path, params: Path | None) -> None:
        self.path, self.params, self.runtime = path, params, Runtime()
        self.latest: tuple[Mapping[str, Any], Any] | None = None  # A feed, and what has been bound to it.
        self.noise = np.random.default_rng(0)
        with failing_as(f"{path}: MXNet cannot load it"):
            self.symbol = mx.sym.load_json(path.read_text("utf-8-sig"))
        with failing_as(f"{params}: MXNet cannot load it"):
            saved = mx.nd.load(str(params)) if params else {}
            self.saved = {key.removeprefix("arg:").removeprefix("aux:"): each.asnumpy() for key, each in saved.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return MXNetModel, (self.path, self.params), {"runtime": self.runtime}

    @property
    def weights(self) -> Values:
        return self.saved

    @cached_property
    def flat(self) -> Any:
        """With labelled members in place of each _CachedOp."""
        text = self.symbol.tojson().encode()
        return mx.sym.load_json(ask("flat", "mxnet", text).decode()) if CACHED_OP.search(text) else self.symbol

    @cached_property
    def graph(self) -> Json:
        """The flat graph. Its heads are the model's outputs, and then every value."""
        graph: Json = json.loads(mx.sym.Group([self.flat, self.flat.get_internals()]).tojson())
        graph["nodes"] = [{"attrs": {}} | node | {"control_deps": []} for node in graph["nodes"]]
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
                is_random=any(may_draw(each, self.operators) for each in at_any_depth(node)),
                holds_nodes="subgraphs" in node,
                own_types={each["attrs"].get("dtype", "") for each in at_any_depth(node)}
                | {self.saved[name].dtype.name for name in map(self.name_of, node["inputs"]) if name in self.saved},
            )
            for node, outputs in nodes
        ]

    @property
    def deep_steps(self) -> list[Step]:
        return self.steps

    @property
    def draws(self) -> list[Draw]:
        """MXNet has one seed for all nodes, so what a node draws depends on those that ran before."""
        return []

    def inputs(self, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> list[Input]:
        names = self.symbol.list_arguments() + self.symbol.list_auxiliary_states()
        weights = {name: self.saved[name] for name in names if name in self.saved}
        known_shapes = {name: tuple(shapes[name]) for name in names if name in shapes}
        declared = self.symbol.attr_dict()
        # The type of an input is not inferred from its readers, though a weight's is.
        shaped = [name for name in names if "__shape__" in declared.get(name, {}) and not (self.saved or dtypes)]
        untyped = (name for name in [*known_shapes, *shaped] if declared.get(name, {}).get("__dtype__", "-1") == "-1")
        known_types = dict.fromkeys(untyped, "float32")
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

    def declared_inputs(self) -> list[Input]:
        declared = []
        for node in (each for each in self.graph["nodes"] if each["op"] == "null" and each["name"] not in self.saved):
            shape = [int(size) for size in re.findall(r"-?\d+", node["attrs"].get("__shape__", ""))]
            dtype = FLOATS_BY_CODE.get(node["attrs"].get("__dtype__"), "")
            declared.append(Input(node["name"], shape if shape and min(shape) > 0 else None, dtype))
        return declared

    def table_sizes(self) -> dict[str, int]:
        lookups = (node for node in self.graph["nodes"] if node["op"] == "Embedding")
        return {self.name_of(node["inputs"][0]): int(node["attrs"]["input_dim"]) for node in lookups}

    @cached_property
    def reads_fed_weights(self) -> bool:
        """A fused operator keeps the weights of its first run."""
        uses = self.operators.uses
        read = (
            name for step in self.steps for at, name in enumerate(step.inputs) if uses.get((step.op, at)) is Use.WEIGHT
        )
        fed = reached_from((each.name for each in self.declared_inputs()), self.steps, self.operators)
        return not fed.isdisjoint(read)

    def is_bound_for(self, feed: Mapping[str, Any]) -> bool:
        if not (self.runtime.optimize and self.latest):
            return False
        bound = self.latest[1].arg_dict | self.latest[1].aux_dict
        arrays = {name: np.asarray(feed.get(name)) for name in bound if name not in self.saved}
        fits = all((each.shape, each.dtype) == (bound[name].shape, bound[name].dtype) for name, each in arrays.items())
        return fits and (self.latest[0] is feed or not self.reads_fed_weights)

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        """With the runtime's defaults it binds again only if it must. A race shows only in a later run."""
        with failing_as(f"{self.path} does not run"):
            if self.latest and self.is_bound_for(feed):
                executor, arrays = self.latest[1], {**feed, **self.saved}
                # A run may have written to its states.
                for name, array in (executor.arg_dict | executor.aux_dict).items():
                    if name not in self.saved or name in executor.aux_dict:
                        mx.nd.array(arrays[name], dtype=array.dtype).copyto(array)
            else:
                self.latest = feed, bind(self.symbol, {**feed, **self.saved}, self.runtime)
            return forward(self.latest[1], self.runtime)

    def rebuild(self, steps: slice, given: Collection[str], nudges: Mapping[str, Nudge]) -> tuple[list[Json], Entries]:
        """Gives the nodes for those steps, and where each value is among them."""
        nodes: list[Json] = []

        def add(node: Json) -> Entry:
            nodes.append(node)
            return [len(nodes) - 1, 0, 0]

        def nudge(entry: Entry, name: str) -> Entry:
            for op, operand in (("elemwise_mul", f"{name}/factor"), ("elemwise_add", f"{name}/term")):
                entry = add({"op": op, "name": f"{operand}/applied", "inputs": [entry, add(variable(operand))]})
            for dtype in dict.fromkeys([nudges[name].rounded_to, nudges[name].dtype]):
                entry = add({"op": "Cast", "name": f"{name}/{dtype}", "attrs": {"dtype": dtype}, "inputs": [entry]})
            return entry

        own = enumerate(self.graph["nodes"])
        read = {(position, 0): add(node) for position, node in own if node["op"] == "null"}
        entries = {self.names[key]: entry for key, entry in read.items()}
        read |= {key: add(variable(name + GIVEN)) for key, name in self.names.items() if name in given}
        for position, outputs in list(self.made.items())[steps]:
            node = self.graph["nodes"][position]
            inputs = [
                read.get((entry[0], entry[1])) or [read[entry[0], -1][0], entry[1], 0] for entry in node["inputs"]
            ]
            read[position, -1] = add(node | {"inputs": inputs})  # For the outputs that MXNet hides.
            for _, index, _ in outputs:
                name, entry = self.names[position, index], [read[position, -1][0], index, 0]
                entries[name] = entry = nudge(entry, name) if name in nudges else entry
                read.setdefault((position, index), entry)
        return nodes, entries

    def run_steps(
        self,
        feed: Mapping[str, Any],
        given: Mapping[str, Any] | None = None,
        names: Sequence[str] | None = None,
        nudges: Nudges | None = None,
    ) -> Values:
        made = [name for step in self.steps for name in step.outputs]
        given = {name: given[name] for name in made if given and name in given}
        arrays = {**feed, **self.saved, **feed_of_given(given)}
        floats = (
            {name: each for name, each in nudges.by_name.items() if each.dtype.startswith("float")} if nudges else {}
        )
        for name, nudge in floats.items():
            noise = self.noise.uniform(-1, 1, nudge.shape)
            arrays[f"{name}/factor"] = (1 + noise * nudge.relative).astype(nudge.dtype)
            arrays[f"{name}/term"] = (noise * nudge.absolute).astype(nudge.dtype)
        nodes, entries = self.rebuild(slice(None), given, floats)
        if nudges:
            sizes, random = {dtype: each.relative for dtype, each in nudges.within.items()}, Random(self.noise.random())
            nodes = [with_noise_in_bodies(node, sizes, random) for node in nodes]
        with failing_as(f"{self.path} does not run"):
            symbol = mx.sym.load_json(symbol_file(nodes, (entries[name] for name in names or made)))
            return dict(zip(names or made, forward(bind(symbol, arrays, self.runtime), self.runtime)))

    def bodies_not_run(self, feeds: Sequence[Mapping[str, Any]]) -> list[str]:
        """Only of the branches at the top level, whose conditions are worked out beside the model."""
        nodes, _ = self.rebuild(slice(None), (), {})
        branches, conditions = [node for node in nodes if node["op"] == "_cond"], []
        for node in branches:
            body, places = node["subgraphs"][0], re.findall(r"\d+", node["attrs"]["cond_input_locs"])
            bound = {inner: node["inputs"][int(place)] for inner, place in zip(body["arg_nodes"], places)}
            conditions += copy_body(body, bound, nodes)
        if not branches:
            return []
        with failing_as(f"{self.path} does not run"):
            symbol = mx.sym.load_json(symbol_file(nodes, conditions))
            runs = [forward(bind(symbol, {**feed, **self.saved}, self.runtime), self.runtime) for feed in feeds]
        return [
            f"the {word} branch of '{node['name']}'"
            for node, *outcomes in zip(branches, *runs)
            for word, is_true in (("then", True), ("else", False))
            if all(each.any() != is_true for each in outcomes)
        ]

    def time_alone(self, position: int, values: Mapping[str, Any]) -> float:
        node = self.graph["nodes"][position]
        arrays = {f"input{index}": values[self.name_of(entry)] for index, entry in enumerate(node["inputs"])}
        nodes = [*map(variable, arrays), node | {"inputs": [[index, 0, 0] for index in range(len(arrays))]}]
        symbol = mx.sym.load_json(symbol_file(nodes, [[len(arrays), 0, 0]]))
        executor, times = bind(symbol, arrays, self.runtime), []
        for _ in range(TIMED_RUNS):
            start = time.perf_counter()
            executor.forward(is_train=False)[0].wait_to_read()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def time_steps(self, feed: Mapping[str, Any]) -> dict[str, float]:
        """MXNet's profiler tells operators apart, but not nodes. So each node runs by itself."""
        values = {**feed, **self.saved, **self.run_steps(feed)}
        with failing_as(f"{self.path} does not run"):
            return {self.name_of(made[0]): self.time_alone(position, values) for position, made in self.made.items()}

    def save_copy(self, folder: Path, change: Callable[[str, Any], Any]) -> Model:
        path, params, states = (
            folder / "model-symbol.json",
            folder / "model-0000.params",
            self.symbol.list_auxiliary_states(),
        )
        path.write_bytes(self.path.read_bytes())
        arrays = {
            f"{'aux' if name in states else 'arg'}:{name}": mx.nd.array(change(name, array), dtype=array.dtype)
            for name, array in self.saved.items()
        }
        if arrays:
            mx.nd.save(str(params), arrays)
        return MXNetModel(path, params if arrays else None)

    def save_steps(self, steps: slice, names: Sequence[str], given: Mapping[str, Any], path: Path) -> dict[str, str]:
        nodes, entries = self.rebuild(steps, given, {})
        symbol = mx.sym.load_json(symbol_file(nodes, (entries[name] for name in names)))
        symbol.save(str(path), remove_amp_cast=False)
        stand_ins = {name + GIVEN: name for name in given}
        return {name: stand_ins.get(name, name) for name in symbol.list_inputs() if name not in self.saved}
