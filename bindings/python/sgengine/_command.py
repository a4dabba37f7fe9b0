"""Finds what the wheel has installed, and runs the command."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from sgengine._errors import Error, failing_as
from sgengine._request import STATUSES

FilePath = str | os.PathLike[str]

# `pass` is a keyword, and the others are the spellings of the Lua API.
FLAG_NAMES = {
    "passes": "pass",
    "options": "option",
    "provider_options": "provider-option",
    "dims": "dim",
    "dtypes": "dtype",
    "values": "value",
    "variants": "variant",
    "o": "output",
}
PREFIX = "sgengine: "
WARNING_PREFIX = "sgengine: warning: "


def find_installed(name: str, otherwise: str) -> str:
    files = (file for each in metadata.distributions(name="sgengine") for file in each.files or [])
    return next((str(file.locate()) for file in files if file.name == name), otherwise)


def find_command() -> str:
    """The one that was installed or built with this package, even if its folder is not on the PATH."""
    if "SGENGINE" in os.environ:
        return os.environ["SGENGINE"]
    checkout, is_in_one, _ = str(Path(__file__).absolute()).rpartition("/bindings/python/sgengine/")
    built = Path(checkout, "build/sgengine")
    return find_installed("sgengine", str(built) if is_in_one and built.is_file() else "sgengine")


def mxnet_library() -> str:
    """The absolute path to give to mx.library.load."""
    beside = Path(__file__).absolute().with_name("lib") / "libsgengine_mxnet.so"
    # After `pip install -e`, this file is in the checkout, and the library is not.
    return str(beside) if beside.exists() else os.path.abspath(find_installed(beside.name, str(beside)))


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ",".join(map(text_of, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def arguments_for(name: str, value: object) -> Iterator[str]:
    is_shape_by_input = name == "shapes" and isinstance(value, Mapping)
    flag = "--shape" if is_shape_by_input else "--" + FLAG_NAMES.get(name, name).replace("_", "-")
    if value is True:
        yield flag
    elif isinstance(value, Mapping) and flag == "--variant":
        for variant, sizes in value.items():
            yield f"{flag}={variant}:{','.join(f'{symbol}={size}' for symbol, size in sizes.items())}"
    elif isinstance(value, Mapping):
        # A scalar's shape has no sizes.
        yield from (
            f"{flag}={key}={text_of(item) or ('()' if flag == '--shape' else '')}" for key, item in value.items()
        )
    elif isinstance(value, list | tuple):
        yield from (f"{flag}={text_of(item)}" for item in value)
    elif value is not None and value is not False:
        yield f"{flag}={text_of(value)}"


def relay(messages: str) -> None:
    """What is no warning comes from the prints of a strategy or a runner."""
    for line in messages.splitlines():
        if line.startswith(WARNING_PREFIX):
            warnings.warn(line.removeprefix(WARNING_PREFIX), stacklevel=4)
        else:
            print(line)


def call(
    verb: str, arguments: Sequence[str], files: Sequence[FilePath], statuses: Collection[int] = (0,), **options: Any
) -> subprocess.CompletedProcess[str]:
    """Any other status than those is an error. `options` are for subprocess.run."""
    command = [find_command(), verb, *arguments, "--", *map(text_of, files)]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace", **options)
    except OSError as fault:
        raise Error(f"cannot run the command {command[0]}: {fault.strerror}") from fault
    if done.returncode not in statuses:
        message = done.stderr.rpartition("\n" + PREFIX)[2].removeprefix(PREFIX).strip()
        raise Error(message or f"the command ended with the status {done.returncode}")
    relay(done.stderr)
    return done


def ask(question: str, format_name: str, model: bytes = b"") -> bytes:
    """scripts/sgengine/command/ask.lua has the questions."""
    with failing_as("cannot run the command sgengine"):
        done = subprocess.run([find_command(), "_ask", question, format_name], input=model, capture_output=True)
    if done.returncode:
        raise Error(done.stderr.decode(errors="replace").removeprefix(PREFIX).strip())
    return done.stdout


def run(strategy: FilePath, graph: FilePath, **flags: Any) -> dict[str, Any]:
    """Partitions a model's file, and gives the report. Each keyword is a flag of `sgengine run`."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(flags.pop("report", None) or Path(folder, "report.json"))
        arguments = [f"--output={os.devnull}", f"--report={report.absolute()}"]
        arguments += [word for name, value in flags.items() for word in arguments_for(name, value)]
        if not (flags.get("verbose") or flags.get("quiet")):
            arguments.append("--quiet")
        call("run", arguments, [strategy, graph])
        result: dict[str, Any] = json.loads(report.read_text("utf-8", "replace"))
        return result


def verify(original: FilePath, result: FilePath, **flags: Any) -> dict[str, Any]:
    """Gives the verdict, whatever it is, as --json does. Each keyword is a flag of `sgengine verify`."""
    if callable(flags.get("runner")):
        raise Error('expected the runner as "FILE.py:FUNCTION" or "MODULE:FUNCTION", since another process calls it')
    arguments = [word for name, value in (flags | {"json": True}).items() for word in arguments_for(name, value)]
    this_python = {"SGENGINE_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    environment = os.environ | this_python
    done = call("verify", arguments, [original, result], STATUSES.values(), stdout=subprocess.PIPE, env=environment)
    verdict: dict[str, Any] = json.loads(done.stdout)
    return verdict
