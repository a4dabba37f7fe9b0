"""What the rest of the package knows of a model. Each format fills it in with its own runtime."""

import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sgengine._errors import Error, failing_as

CACHED_OP = re.compile(rb'"op"\s*:\s*"_CachedOp"')

Values = dict[str, Any]
Shape = Sequence[int]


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
    inputs: Sequence[str]
    outputs: Sequence[str]
    is_random: bool


@dataclass(frozen=True)
class Runtime:
    """How to run a model. By default, on the CPU and node by node."""

    provider: str | None = None
    provider_options: Mapping[str, str] = field(default_factory=dict)
    provider_library: str | None = None
    optimize: bool = False

    @property
    def is_plain(self) -> bool:
        return self.provider in (None, "CPUExecutionProvider") and not self.optimize


class Model(ABC):
    path: Path

    @property
    @abstractmethod
    def outputs(self) -> list[str]: ...

    @property
    @abstractmethod
    def steps(self) -> list[Step]:
        """In an order in which they can run."""

    @abstractmethod
    def inputs(self, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> list[Input]:
        """Those without a weight. The arguments are what the user has said of some."""

    @abstractmethod
    def declared_shapes(self) -> dict[str, Sequence[int | str]]:
        """Of the inputs that have one."""

    @abstractmethod
    def table_sizes(self) -> dict[str, int]:
        """For each value that picks rows of a table, how many rows there are."""

    @abstractmethod
    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        """Runs the file as it is. The feed may hold more than it needs."""

    @abstractmethod
    def run_steps(self, feed: Mapping[str, Any], given: Mapping[str, Any]) -> Values:
        """Gives what every step makes. The readers of a value in `given` get that in its place."""

    @abstractmethod
    def time_steps(self, feed: Mapping[str, Any]) -> dict[str, float]:
        """Seconds, by the first output of each node that can be timed."""

    @abstractmethod
    def save_with_outputs(self, names: Sequence[str], path: Path) -> None:
        """Writes a copy that gives those values too, after its own outputs."""

    @property
    def weights(self) -> Values:
        """Those that came from a file of their own."""
        return {}

    @property
    def functions(self) -> Collection[object]:
        """What it defines beside its graph."""
        return ()

    def compare_with(self, original: "Model") -> None:
        """From now on, a call of a function that the original has too is one step."""


def is_mxnet_file(path: Path) -> bool:
    with failing_as(f"{path}: cannot read"), path.open("rb") as file:
        return file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")


def prepare_runtime(paths: Iterable[Path]) -> None:
    """MXNet chooses its engine once, as it loads. So name all the models that will run before the first is opened."""
    for path in paths:
        if not (is_mxnet_file(path) and CACHED_OP.search(path.read_bytes())):
            continue
        if "mxnet" not in sys.modules:
            os.environ.setdefault("MXNET_ENGINE_TYPE", "NaiveEngine")
        if os.environ.get("MXNET_ENGINE_TYPE") != "NaiveEngine":
            raise Error(
                f"{path} has a _CachedOp, which only MXNet's NaiveEngine runs right; "
                "set MXNET_ENGINE_TYPE=NaiveEngine before MXNet loads"
            )


def open_model(path: Path, params: Path | None = None, runtime: Runtime | None = None) -> Model:
    prepare_runtime([path])
    is_json = is_mxnet_file(path)
    extra = "mxnet" if is_json else "onnx"
    try:
        if is_json:
            from sgengine._formats.mxnet_model import MXNetModel

            return MXNetModel(path, params, runtime or Runtime())
        from sgengine._formats.onnx_model import OnnxModel

        return OnnxModel(path, params, runtime or Runtime())
    except ModuleNotFoundError as fault:
        advice = f"install it with the package's extra '{extra}', or with: pip install {fault.name}"
        raise Error(f"running {path} needs the Python module {fault.name}; {advice}") from fault
