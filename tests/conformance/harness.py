"""Runs sgengine and the judges in tests/tools, for the tests in this folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parent.parent / "tools"
sys.path.insert(0, str(TOOLS))

# The oracle sets up MXNet's environment, so MXNet must be imported through it.
from check_partition import CANONICAL, OPERATORS, check, load  # noqa: E402, F401
from mxnet_oracle import ZOO, mx  # noqa: E402, F401


def run(*command, stdin=""):
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sgengine(*arguments):
    return run(os.environ["SGENGINE"], *arguments)


def lua(program, *arguments):
    """Runs a program that can require sgengine."""
    return run(os.environ["LUA"], "-", *arguments, stdin=program)


def oracle(*arguments):
    return run(sys.executable, TOOLS / "mxnet_oracle.py", *arguments)


def partition(graph, folder, ops, fields=""):
    """Returns the path of the result. `fields` is Lua, to go in the strategy's table."""
    strategy, result = folder / "strategy.lua", folder / f"cut-{graph.name}"
    strategy.write_text(f"return {{ supported_ops = {{ {', '.join(map(json.dumps, ops))} }}, {fields} }}")
    sgengine("run", "-q", strategy, graph, "-o", result)
    return result


def assert_same(first, second, shapes, *flags):
    """`shapes` is like "data=1,3,8,8 label=1"."""
    assert oracle("same", first, second, *flags, *(f"--shape={shape}" for shape in shapes.split())).startswith("same")


def count_subgraphs(graph):
    return sum(node["op"] == "_CachedOp" for node in load(graph)["nodes"])
