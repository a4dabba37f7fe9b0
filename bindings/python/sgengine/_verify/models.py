"""Verifies a result that is one model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sgengine._errors import Error
from sgengine._feed import Trial
from sgengine._formats import Model
from sgengine._verify.compare import Gap, compare
from sgengine._verify.isolate import compare_steps, find_counterparts, run_isolated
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


def compare_nodes(original: Model, result: Model, trial: Trial, tolerance: float | None) -> list[Finding]:
    values = trial.feed | original.run_steps(trial.feed, {})
    counterparts = find_counterparts(original.steps, result.steps, values)
    counterparts |= {new: old for old, new in pair_outputs(original.outputs, result.outputs).items() if old in values}
    expected = values | {new: values[old] for new, old in counterparts.items()}
    findings = compare_steps(result.steps, expected, run_isolated(result, trial.feed, expected), tolerance)
    # A node without a name of its own goes by the original's.
    names = {name: step.name for step in original.steps for name in step.outputs}
    return [
        replace(each, node=names.get(each.value, each.node)) if each.node == each.value else each for each in findings
    ]


def verify_model(original: Model, result: Model, trial: Trial, tolerance: float | None, is_plain: bool) -> Verdict:
    result.compare_with(original)
    try:
        actual = dict(zip(result.outputs, result.run(trial.feed)))
    except Error as fault:
        # A node that gives a wrong shape makes a later one fail.
        differences = [each for each in compare_nodes(original, result, trial, tolerance) if each.gap.differs]
        if not differences:
            raise
        return Verdict("the nodes", differences, [str(fault).splitlines()[0]])
    outputs = differing_outputs(original, trial, actual, tolerance)
    if not outputs or len(actual) < len(set(original.outputs)):
        return Verdict(f"{len(actual)} output{'s' * (len(actual) != 1)}", outputs)
    try:
        findings = compare_nodes(original, result, trial, tolerance)
    except Error as fault:
        return Verdict("the outputs", outputs, [f"The nodes could not be compared: {str(fault).splitlines()[0]}"])
    return narrow(outputs, findings, any(step.is_random for step in original.steps), is_plain)
