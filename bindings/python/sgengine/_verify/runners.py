"""What runs a piece on a device. Each lives in a worker."""

import importlib
import runpy
import sys
import traceback
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sgengine._errors import Error, failing_as
from sgengine._formats import Model, Runtime, Values, open_model
from sgengine._pieces import Piece, Runner, call_runner


class Unusable(Error):
    """The device cannot be asked at all, whatever the piece."""


def missing_module(fault: ModuleNotFoundError) -> Unusable:
    return Unusable(f"the runner needs the module '{fault.name}', which {sys.executable} does not have")


def to_plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(to_plain, value))
    if isinstance(value, dict):
        return {key: float(number) for key, number in value.items()}
    array = None if value is None else np.array(value)
    if array is not None and array.dtype == object and not all(isinstance(each, str) for each in array.flat):
        raise ValueError(f"it gave a {type(value).__name__}")
    return array


class Device(ABC):
    name: str

    @abstractmethod
    def run(self, piece: Piece, inputs: Values) -> list[Any]: ...

    def nodes_by_provider(self, piece: Piece, inputs: Values) -> dict[str, int]:
        return {}


class Provider(Device):
    def __init__(self, runtime: Runtime) -> None:
        self.name, self.runtime = "the provider", runtime
        self.latest: tuple[Piece, Model] | None = None

    def model_of(self, piece: Piece) -> Model:
        if not self.latest or self.latest[0] != piece:
            self.latest = piece, open_model(piece.path, piece.params).using(self.runtime)
        return self.latest[1]

    def run(self, piece: Piece, inputs: Values) -> list[Any]:
        return self.model_of(piece).run(inputs)

    def nodes_by_provider(self, piece: Piece, inputs: Values) -> dict[str, int]:
        return self.model_of(piece).nodes_by_provider(inputs)


class UsersRunner(Device):
    def __init__(self, spelling: str) -> None:
        """From FILE.py:FUNCTION, or MODULE:FUNCTION."""
        self.name, self.spelling = "the runner", spelling

    @cached_property
    def function(self) -> Runner:
        source, _, name = self.spelling.rpartition(":")
        is_file = source.endswith(".py")
        sys.path.insert(0, str(Path(source).parent) if is_file else ".")
        try:
            members = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
        except ModuleNotFoundError as fault:
            raise missing_module(fault) from fault
        except (Exception, SystemExit) as fault:
            raise Unusable(f"--runner {self.spelling}: {fault}") from fault
        if not callable(members.get(name)):
            raise Unusable(f"--runner: {source} has no function '{name}'")
        runner: Runner = members[name]
        return runner

    def load(self) -> None:
        _ = self.function

    def run(self, piece: Piece, inputs: Values) -> list[Any]:
        try:
            outputs = call_runner(self.function, piece, inputs)
        except Error:
            raise
        except ModuleNotFoundError as fault:
            raise missing_module(fault) from fault
        except (Exception, SystemExit) as fault:
            frames = traceback.format_exception(fault, limit=-1)[1:]
            raise Error(f"the runner failed:\n{''.join(frames).rstrip()}") from fault
        # They must get to another process, which a device's own kind of array may not.
        with failing_as("expected the runner to give arrays"):
            return list(map(to_plain, outputs))
