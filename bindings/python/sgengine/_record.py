"""sgengine record"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from sgengine._command import WARNING_PREFIX
from sgengine._errors import failing_as
from sgengine._formats import Model, Values, prepare_runtime
from sgengine._progress import show_progress
from sgengine._request import Request
from sgengine._timing import busy_warnings, host_times
from sgengine._trials import Trials
from sgengine._verify.opening import open_original
from sgengine._worker import Worker


def entry_for(value: Any) -> dict[str, Any]:
    """A sequence or a map has no shape."""
    if not isinstance(value, np.ndarray):
        return {}
    return {"shape": value.shape, "dtype": "string" if value.dtype.kind in "OU" else value.dtype.name}


def entries_for(model: Model, feed: Values) -> dict[str, dict[str, Any]]:
    return {name: entry_for(value) for name, value in model.all_values(feed).items()}


def write_whole(path: Path, text: str) -> None:
    """A file that is there already stays until the new one is complete."""
    if path.exists() and not path.is_file():
        path.write_text(text)
        return
    path = path.resolve()
    temporary = path.with_name(f".sgengine-{os.getpid()}")
    try:
        temporary.write_text(text)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def record(request: Request) -> list[str]:
    """Gives notes for the user."""
    prepare_runtime([Path(request.graph)])
    model = open_original(request)
    worker = Worker(request.timeout)
    try:
        trials = Trials(model, worker, request)
        feed = trials.all(0 if trials.given else 1)[0].feed
        entries = worker.do(model, entries_for, feed)
        warnings = [WARNING_PREFIX + each for each in busy_warnings()]
        show_progress("timing the model")
        times = host_times(model, worker, feed)
    finally:
        worker.stop()
        show_progress("")
    for name, seconds in times.items():
        entries.setdefault(name, {})["seconds"] = seconds
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items() if entry]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    with failing_as(f"{request.output}: cannot write"):
        if request.output == "-":
            sys.stdout.write(text)
        else:
            write_whole(Path(request.output), text)
    return [f"Recorded {len(lines)} values, and the times of {len(times)} nodes.", *trials.notes, *warnings]
