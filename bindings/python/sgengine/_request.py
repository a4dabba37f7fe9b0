"""What the command asks of `verify` and `record`. It has checked the flags already."""

from dataclasses import dataclass, field

STATUSES = {"equal": 0, "different": 3, "inconclusive": 4}


@dataclass
class Request:
    verb: str
    graph: str
    result: str = ""
    params: str | None = None
    result_params: str | None = None
    inputs: str | None = None
    shapes: dict[str, list[int]] = field(default_factory=dict)
    dims: dict[str, int] = field(default_factory=dict)
    dtypes: dict[str, str] = field(default_factory=dict)
    seed: int = 0
    trials: int | None = None
    timeout: float = 600
    tolerance: float | None = None
    provider: str | None = None
    provider_options: dict[str, str] = field(default_factory=dict)
    provider_library: str | None = None
    optimize: bool = False
    runner: str | None = None
    json: bool = False
    output: str = "-"
