"""Runs sgengine and the judges in tests/tools, for the tests in this folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parent.parent / "tools"
sys.path.insert(0, str(TOOLS))

from check_partition import CANONICAL, OPERATORS, check, load  # noqa: E402, F401
from mxnet_oracle import ZOO, mx  # noqa: E402, F401

FORMS = ("labels", "functions")
# What a _CachedOp needs. A flat result is run with nothing set.
FOR_FUNCTIONS = {"MXNET_ENGINE_TYPE": "NaiveEngine", "MXNET_SUBGRAPH_BACKEND": "NONE"}


def run(*command, stdin="", env=None):
    done = subprocess.run(
        list(map(str, command)), input=stdin, capture_output=True, text=True, timeout=600, env=os.environ | (env or {})
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sgengine(*arguments):
    return run(os.environ["SGENGINE"], *arguments)


def lua(program, *arguments):
    """Runs a program that can require sgengine."""
    return run(os.environ["LUA"], "-", *arguments, stdin=program)


def oracle(*arguments, env=None):
    return run(sys.executable, TOOLS / "mxnet_oracle.py", *arguments, env=env)


def partition(graph, folder, ops, fields="", form=None):
    """Returns the path of the result. `fields` is Lua, to go in the strategy's table."""
    strategy, result = folder / "strategy.lua", folder / f"cut-{graph.name}"
    strategy.write_text(f"return {{ supported_ops = {{ {', '.join(map(json.dumps, ops))} }}, {fields} }}")
    sgengine("run", "-q", strategy, graph, "-o", result, *(["--form", form] if form == "functions" else []))
    return result


def assert_same(first, second, shapes, *flags):
    """`shapes` is like "data=1,3,8,8 label=1"."""
    env = FOR_FUNCTIONS if any('"_CachedOp' in Path(path).read_text() for path in (first, second)) else None
    shape_flags = (f"--shape={shape}" for shape in shapes.split())
    assert oracle("same", first, second, *flags, *shape_flags, env=env).startswith("same")


def count_subgraphs(graph):
    """Of the top level, in either form."""
    nodes = load(graph)["nodes"]
    labels = {node.get("attrs", {}).get("__subgraph__") for node in nodes} - {None}
    return len(labels) + sum(node["op"] == "_CachedOp" for node in nodes)


def without_labels(graph):
    for node in graph["nodes"]:
        attrs = {
            key: text for key, text in node.pop("attrs", {}).items() if key not in ("__subgraph__", "__strategy__")
        }
        node.update({"attrs": attrs} if attrs else {})
        for body in node.get("subgraphs", []):
            without_labels(body)
    graph.get("attrs", {}).pop("sgengine_labels", None)
    return graph
