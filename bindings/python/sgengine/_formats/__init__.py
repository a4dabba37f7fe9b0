"""What the rest of the package knows of a model. Each format fills it in with its own runtime."""

import copy
import importlib
import json
import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sgengine._errors import Error, failing_as
from sgengine._formats.operators import Operators, operators_of

CACHED_OP = re.compile(rb'"op"\s*:\s*"_CachedOp"')
FOR_CACHED_OP = {"MXNET_ENGINE_TYPE": "NaiveEngine"}
TIMED_RUNS = 5
GIVEN = "/given"  # The input that stands in for a given value has that value's name, and then this.
MODEL_CLASSES = {"mxnet": "MXNetModel", "onnx": "OnnxModel", "tflite": "TfliteModel"}

Values = dict[str, Any]
Shape = Sequence[int]
Draw = tuple[str, str]  # The operator and the name of a random node.
SomeModel = TypeVar("SomeModel", bound="Runnable")


class NotLoaded(Error):
    """The runtime refuses the model whatever its inputs are."""


@contextmanager
def loading(path: Path) -> Iterator[None]:
    """Whatever fails within it raises NotLoaded."""
    try:
        with failing_as(f"{path} does not load"):
            yield
    except Error as fault:
        raise NotLoaded(str(fault)) from fault


@dataclass(frozen=True)
class Input:
    name: str
    shape: Sequence[int | str] | None  # A size is a number, a symbol, or "?".
    dtype: str


@dataclass(frozen=True)
class Step:
    """A node of a model in which the subgraphs are expanded."""

    name: str
    op: str
    form: object  # Equal for nodes with one operator and the same attributes.
    subgraph: str | None
    inputs: Sequence[str]  # What its bodies read from outside comes last.
    outputs: Sequence[str]
    is_random: bool
    holds_nodes: bool  # As a loop, a call or compiled code does. So it can magnify rounding by itself.
    own_types: Collection[str] = ()  # Those that its attributes, its weights and its bodies bring in.
    rounds: bool = False  # Its first output declares that it is quantized.
    scale: float | None = None  # The step that its first input declares, if that has just one.


@dataclass(frozen=True)
class Runtime:
    """How to run a model. By default, on the CPU and node by node."""

    provider: str | None = None
    provider_options: Mapping[str, str] = field(default_factory=dict)
    provider_library: str | None = None
    optimize: bool = False  # With the runtime's own defaults, as users run it.
    seeds: Mapping[Draw, Draw] | None = None  # If set, each run draws the same. Nodes with one entry draw alike.
    redraw: int = 0  # Each other number gives other draws, whatever the seeds.
    is_alone: bool = False  # No other model runs between its runs.
    takes_all: bool = False  # It is an error if the provider leaves a node to the CPU.
    session_options: Any = None  # A user's own, for ONNX Runtime.

    @property
    def is_device(self) -> bool:
        return self.provider not in (None, "CPUExecutionProvider")

    @property
    def is_plain(self) -> bool:
        return not (self.is_device or self.optimize)


@dataclass(frozen=True)
class Nudge:
    """Random noise for each element of a value. Integers stay whole, and within their type."""

    dtype: str
    shape: tuple[int, ...]
    relative: float
    absolute: float
    rounded_to: str  # A float is then rounded to this type, which may be narrower than its own.


@dataclass(frozen=True)
class Nudges:
    by_name: Mapping[str, Nudge]
    # For what bodies and functions compute, by its type. No run shows those values, so they have no shape.
    within: Mapping[str, Nudge]


class Runnable(ABC):
    """A model, or all the pieces of one. It can be pickled, and then keeps nothing that a runtime has loaded."""

    runtime: Runtime

    @property
    @abstractmethod
    def outputs(self) -> list[str]: ...

    @property
    @abstractmethod
    def steps(self) -> list[Step]:
        """In an order in which they can run."""

    @property
    @abstractmethod
    def draws(self) -> list[Draw]:
        """Its random nodes at any depth, if a seed makes each draw the same wherever it stands."""

    @abstractmethod
    def declared_inputs(self) -> list[Input]:
        """Those of which the file says anything."""

    @abstractmethod
    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        """Runs the file as it is. The feed may hold more than it needs."""

    def using(self: SomeModel, runtime: Runtime) -> SomeModel:
        twin = copy.copy(self)
        twin.runtime = runtime
        return twin


class Model(Runnable):
    path: Path
    params: Path | None = None
    format_name: str
    holds_weights: bool
    names_outputs: bool  # Callers ask for its outputs by name, and not only by position.
    has_providers = False
    may_race: bool  # With its runtime's defaults, one run may be right and the next wrong.
    # What its runtime says of a custom operator that it does not have. The first group is that operator.
    words_for_lacking: Sequence[str] = ()

    @property
    def has_states(self) -> bool:
        """Whether a run leaves something behind that the next one reads."""
        return False

    @property
    def operators(self) -> Operators:
        return operators_of(self.format_name)

    @property
    @abstractmethod
    def deep_steps(self) -> list[Step]:
        """With the nodes of functions and bodies too, where their values can be followed by name."""

    @abstractmethod
    def inputs(self, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> list[Input]:
        """Those without a weight. The arguments are what the user has said of some."""

    @abstractmethod
    def table_sizes(self) -> dict[str, int]:
        """For each value that picks rows of a table, how many rows there are."""

    @abstractmethod
    def run_steps(
        self,
        feed: Mapping[str, Any],
        given: Mapping[str, Any] | None = None,
        names: Sequence[str] | None = None,
        nudges: Nudges | None = None,
    ) -> Values:
        """Gives those values, or else what every step makes.

        The readers of a value in `given` get that in its place. Each run with `nudges` has other noise."""

    def all_values(self, feed: Mapping[str, Any]) -> Values:
        """The feed, and what every step makes of it."""
        return {**feed, **self.run_steps(feed)}

    @abstractmethod
    def time_steps(self, feed: Mapping[str, Any]) -> dict[str, float]:
        """For the first output of each node that can be timed, its share of a run with the runtime's defaults.

        The shares are in proportion, and need not add up to anything."""

    @abstractmethod
    def save_steps(self, steps: slice, names: Sequence[str], given: Mapping[str, Any], path: Path) -> dict[str, str]:
        """Writes a model of those steps, with those outputs. Gives each of its inputs, with the value that it is for.

        `given` is as for run_steps, and must have what the steps read of those that are left out."""

    @abstractmethod
    def save_copy(self, folder: Path, change: Callable[[str, Any], Any]) -> "Model":
        """Writes it with no other data than its own. `change` gets the name and the array of each of its constants."""

    @abstractmethod
    def bodies_not_run(self, feeds: Sequence[Mapping[str, Any]]) -> list[str]:
        """The branches and loop bodies that none of the feeds reaches, in words."""

    def weight_sizes(self) -> list[int]:
        """The sizes of the axes of its weights, in the order of their first use."""
        return []

    def nodes_by_provider(self, feed: Mapping[str, Any]) -> dict[str, int]:
        """How many nodes each ran, after any fusing."""
        return {}

    @property
    def weights(self) -> Values:
        """Those that came from a file of their own."""
        return {}

    @property
    def functions(self) -> Collection[object]:
        """What it defines beside its graph."""
        return ()

    def lacking_operator(self, fault: Error) -> str | None:
        """The custom operator that its runtime does not have, if that is why a model of its format has failed."""
        matches = (re.search(words, str(fault)) for words in self.words_for_lacking)
        return next((match[1] for match in matches if match), None)

    def promises(self) -> dict[str, str]:
        """What its callers rely on beside its numbers, in words: by subject, what holds of that."""
        return {}

    def compare_with(self, original: "Model") -> None:
        """From now on, a call of a function that the original has too is one step."""


def feed_of_given(given: Mapping[str, Any]) -> Values:
    return {name + GIVEN: each for name, each in given.items()}


def format_of(path: Path) -> str:
    with failing_as(f"{path}: cannot read"), path.open("rb") as file:
        start = file.read(4096)
    if start[4:8] == b"TFL3":
        return "tflite"
    if not start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return "onnx"
    with failing_as(path):
        if b'"null"' not in start and "format" in json.loads(path.read_bytes()):
            raise Error(f"{path}: a plain graph only describes a program, so nothing can run it")
    return "mxnet"


def has_cached_op(path: Path) -> bool:
    return format_of(path) == "mxnet" and CACHED_OP.search(path.read_bytes()) is not None


def prepare_runtime(paths: Iterable[Path]) -> None:
    """MXNet chooses its engine once, as it loads. So name all the models that will run before the first is opened."""
    for path in filter(has_cached_op, paths):
        if "mxnet" not in sys.modules:
            os.environ.update(FOR_CACHED_OP | os.environ)
        if not FOR_CACHED_OP.items() <= os.environ.items():
            raise Error(
                f"{path} has a _CachedOp, which only MXNet's NaiveEngine runs right; "
                "set MXNET_ENGINE_TYPE=NaiveEngine before MXNet loads"
            )


def module_for(path: Path) -> str:
    return f"sgengine._formats.{format_of(path)}_model"


def open_model(path: Path, params: Path | None = None) -> Model:
    try:
        model: Model = getattr(importlib.import_module(module_for(path)), MODEL_CLASSES[format_of(path)])(path, params)
    except ModuleNotFoundError as fault:
        package = "ai-edge-litert" if fault.name == "ai_edge_litert" else fault.name
        advice = f"install it with the package's extra '{format_of(path)}', or with: pip install {package}"
        raise Error(f"running {path} needs the Python module {fault.name}; {advice}") from fault
    return model
