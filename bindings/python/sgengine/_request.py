"""What the command asks of `verify` and `record`. It has checked the flags already."""

from dataclasses import dataclass, field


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
    tolerance: float | None = None
    provider: str | None = None
    provider_options: dict[str, str] = field(default_factory=dict)
    provider_library: str | None = None
    optimize: bool = False
    runner: str | None = None
    json: bool = False
    output: str = "-"
