"""Compares what a device makes of a piece with what the CPU does."""

import copy
import importlib
import runpy
import sys
import tempfile
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sgengine._errors import Error, failing_as, listed
from sgengine._formats import Model, Runtime, Step, Values, open_model
from sgengine._pieces import End, Piece, Runner, call_runner
from sgengine._verify.isolate import compare_steps
from sgengine._verify.verdict import Finding, Verdict


def provider_runner(runtime: Runtime) -> Runner:
    return lambda piece, inputs: open_model(piece.path, piece.params, runtime).run(inputs)


def load_runner(spelling: str) -> Runner:
    """From FILE.py:FUNCTION, or MODULE:FUNCTION."""
    source, _, name = spelling.rpartition(":")
    is_file = source.endswith(".py")
    sys.path.insert(0, str(Path(source).parent) if is_file else ".")
    with failing_as(f"--runner {spelling}"):
        members = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    if not callable(members.get(name)):
        raise Error(f"--runner: {source} has no function '{name}'")
    runner: Runner = members[name]
    return runner


def run_on_device(runner: Runner, piece: Piece, inputs: Values) -> list[object]:
    """It gets copies, since later pieces need the same values."""
    try:
        return call_runner(runner, piece, copy.deepcopy(inputs))
    except Error:
        raise
    except (Exception, SystemExit) as fault:
        frames = traceback.format_exception(fault, limit=-1)[1:]
        raise Error(f"the runner failed on the piece '{piece.name}':\n{''.join(frames).rstrip()}") from fault


def with_followers_random(steps: Sequence[Step]) -> list[Step]:
    """A device draws numbers of its own, so of all that follows from them only shapes and types can be compared."""
    drawn: set[str] = set()
    for step in steps:
        if step.is_random or not drawn.isdisjoint(step.inputs):
            drawn.update(step.outputs)
    return [replace(step, is_random=not drawn.isdisjoint(step.outputs)) for step in steps]


def look_inside(piece: Piece, model: Model, inputs: Values, runner: Runner, tolerance: float | None) -> list[Finding]:
    """Gives the runner a copy of the piece that has every value as an output."""
    expected = model.run_steps(inputs, {})
    names = [name for name in expected if name not in model.outputs]
    ends = piece.outputs + tuple(End(name, name, None, None, None) for name in names)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, piece.path.name)
        try:
            with failing_as(path):
                model.save_with_outputs(names, path)
            actual = run_on_device(runner, replace(piece, path=path, outputs=ends), inputs)
        except Error:
            return []  # A runner of compiled code has only the piece's own outputs.
    return compare_steps(
        with_followers_random(model.steps), expected, dict(zip(model.outputs + names, actual)), tolerance
    )


def check_device(
    piece: Piece, model: Model, inputs: Values, runner: Runner, tolerance: float | None, verdict: Verdict
) -> None:
    """Adds the first difference in the piece to the verdict, if there is any."""
    steps, expected = with_followers_random(model.steps), dict(zip(model.outputs, model.run(inputs)))
    actual = dict(zip(model.outputs, run_on_device(runner, piece, inputs)))
    with failing_as(f"expected the runner to give arrays for the piece '{piece.name}'"):
        outputs = [each for each in compare_steps(steps, expected, actual, tolerance) if each.gap.differs]
    drawn = [name for step in steps if step.is_random for name in step.outputs if name in actual]
    if drawn:
        verdict.notes.append(
            f"Only shapes and types were compared for {listed(drawn)}, which follow from random numbers."
        )
    if not outputs:
        return
    inner = [each for each in look_inside(piece, model, inputs, runner, tolerance) if each.gap.differs]
    if not inner:
        verdict.notes.append(
            f"The runner showed no values inside '{piece.name}', so the fault may be at an earlier node."
        )
    verdict.differences.append(replace((inner or outputs)[0], subgraph=piece.name))
