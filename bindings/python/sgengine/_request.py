"""What the command asks of a verb that runs a model. It has checked the flags already."""

import json
from dataclasses import dataclass, field, fields
from typing import Any

STATUSES = {"equal": 0, "different": 3, "inconclusive": 4}


@dataclass(frozen=True, kw_only=True)
class Request:
    """The verb and its flags, which scripts/sgengine/command/running_flags.lua declares. No verb has them all."""

    verb: str
    arguments: list[str]  # The whole command line, with which `probe` starts the command again.
    graph: str = ""
    result: str = ""
    output: str = "-"
    json: bool = False

    # The models and their inputs.
    params: str | None = None
    result_params: str | None = None
    variant: str | None = None
    inputs: str | None = None
    seed: int
    trials: int | None = None
    shapes: dict[str, list[int]] = field(default_factory=dict)
    dims: dict[str, int] = field(default_factory=dict)
    dtypes: dict[str, str] = field(default_factory=dict)
    values: dict[str, list[Any]] = field(default_factory=dict)

    # How they run, and are compared.
    timeout: float
    optimize: bool = False
    tolerance: float | None = None
    runner: str | None = None
    provider: str | None = None
    provider_library: str | None = None
    provider_options: dict[str, str] = field(default_factory=dict)


def read_request(text: str) -> Request:
    """The command gives false for a flag that was left out, and also gives the flags that only it acts on."""
    given, names = json.loads(text), {each.name for each in fields(Request)}
    return Request(**{name: value for name, value in given.items() if name in names and value is not False})
