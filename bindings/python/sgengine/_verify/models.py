"""Verifies a result that runs as a whole."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from sgengine._errors import Error, counted
from sgengine._feed import Trial
from sgengine._formats import Model, Values
from sgengine._verify.compare import Gap, compare
from sgengine._verify.isolate import Reference
from sgengine._verify.verdict import Finding, Verdict, narrow


def pair_outputs(original: Sequence[str], result: Sequence[str]) -> dict[str, str]:
    """For each output of the original, that of the result. MXNet keeps their order, but not their names."""
    if set(original) <= set(result) or len(original) != len(result):
        return {name: name for name in original if name in result}
    return dict(zip(original, result))


def differing_outputs(original: Model, trial: Trial, actual: dict[str, Any], tolerance: float | None) -> list[Finding]:
    pairs, lacking = pair_outputs(original.outputs, list(actual)), Gap(math.inf, "the result has no such output")
    findings = (
        Finding(compare(expected, actual[pairs[name]], tolerance) if name in pairs else lacking, name)
        for name, expected in zip(original.outputs, trial.outputs)
    )
    return [each for each in findings if each.gap.differs]


def verify_whole(
    original: Model,
    trial: Trial,
    run: Callable[[], Values],
    compare_nodes: Callable[[], list[Finding]],
    tolerance: float | None,
    is_plain: bool,
) -> Verdict:
    """`run` gives the result's outputs."""
    try:
        actual = run()
    except Error as fault:
        # A node that gives a wrong shape makes a later one fail.
        differences = [each for each in compare_nodes() if each.gap.differs]
        if not differences:
            raise
        return Verdict("the nodes", differences, [str(fault).splitlines()[0]])
    outputs = differing_outputs(original, trial, actual, tolerance)
    if not outputs or len(actual) < len(set(original.outputs)):
        return Verdict(counted(len(actual), "output"), outputs)
    try:
        findings = compare_nodes()
    except Error as fault:
        return Verdict("the outputs", outputs, [f"The nodes could not be compared: {str(fault).splitlines()[0]}"])
    return narrow(outputs, findings, any(step.is_random for step in original.steps), is_plain)


def verify_model(original: Model, result: Model, trial: Trial, tolerance: float | None, is_plain: bool) -> Verdict:
    def run() -> Values:
        return dict(zip(result.outputs, result.run(trial.feed)))

    def compare_nodes() -> list[Finding]:
        outputs = {new: old for old, new in pair_outputs(original.outputs, result.outputs).items()}
        return Reference(original, trial.feed, result.steps, outputs).compare_nodes(result, trial.feed, tolerance)[0]

    result.compare_with(original)
    return verify_whole(original, trial, run, compare_nodes, tolerance, is_plain)
