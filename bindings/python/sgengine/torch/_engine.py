"""Hands a plain graph to the command."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sgengine._command import FilePath, run

Report = dict[str, Any]

STRING_OR_INFINITY = re.compile(r'"(?:[^"\\]|\\.)*"|Infinity')


def line_of(entry: object) -> str:
    """JSON has no infinity, but 1e999 is read as that."""
    line = json.dumps(entry)
    return (
        STRING_OR_INFINITY.sub(lambda found: found[0] if found[0][0] == '"' else "1e999", line)
        if "Inf" in line
        else line
    )


def text_of(graph: Mapping[str, Any]) -> str:
    inputs, nodes = (",".join(f"\n {line_of(each)}" for each in graph[key]) for key in ("inputs", "nodes"))
    return f'{{"format": 1,\n"inputs": [{inputs}],\n"nodes": [{nodes}],\n"outputs": {json.dumps(graph["outputs"])}}}\n'


@contextmanager
def saved(name: str, text: str) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(text)
        yield path


def report_on(graph: Mapping[str, Any], strategy: FilePath, flags: Mapping[str, Any]) -> Report:
    with saved("graph.json", text_of(graph)) as path:
        return run(strategy, path, **flags)
