"""Compares each node of a result by itself. It is given the original's values, so an error reaches no later node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sgengine._errors import Error
from sgengine._formats import Model, Step, Values
from sgengine._verify.compare import Gap, compare, tolerance_of
from sgengine._verify.verdict import Finding


def may_stand_for(new: str, old: str, values: Mapping[str, Any]) -> bool:
    """Integers are left out, since a pass may spell a shape in another way."""
    wanted = values.get(old)
    is_float = isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f"
    return is_float and np.shape(values.get(new, wanted)) == np.shape(values[old])


def find_counterparts(original: Sequence[Step], result: Sequence[Step], values: Mapping[str, Any]) -> dict[str, str]:
    """The values of the result that stand for one of another name, which is gone. Their readers tell.

    After a BatchNorm is folded into a convolution, for one, the convolution gives what the BatchNorm gave."""
    twins = {step.name: step for step in original}
    remaining = {name for step in result for name in (*step.inputs, *step.outputs)}
    changed = [step for step in result if step.name not in twins or step.form != twins[step.name].form]
    from_changed = {name for step in changed for name in step.outputs}
    counterparts = {}
    for step in result:
        for new, old in zip(step.inputs, twins[step.name].inputs if step.name in twins else []):
            # Otherwise the reader may have taken over the work of the node that is gone, as one of two Transposes does.
            is_moved = new in from_changed or from_changed.isdisjoint(step.outputs)
            if is_moved and old not in remaining and may_stand_for(new, old, values):
                counterparts[new] = old
    return counterparts


def compare_step(step: Step, name: str, expected: Mapping[str, Any], actual: Any, tolerance: float | None) -> Gap:
    wanted = expected[name]
    if step.is_random and isinstance(wanted, np.ndarray) and isinstance(actual, np.ndarray):
        wanted, actual = np.zeros_like(wanted), np.zeros_like(actual)
    # What follows from a narrow float is no more exact than that.
    return compare(wanted, actual, tolerance, tolerance_of(*(expected.get(each) for each in step.inputs)))


def compare_steps(
    steps: Sequence[Step], expected: Mapping[str, Any], actual: Mapping[str, Any], tolerance: float | None
) -> list[Finding]:
    return [
        Finding(compare_step(step, name, expected, actual[name], tolerance), name, step.subgraph, step.name, step.op)
        for step in steps
        for name in step.outputs
        if name in expected and name in actual
    ]


def run_isolated(model: Model, feed: Mapping[str, Any], expected: Mapping[str, Any]) -> Values:
    """A pass may have given a value another type or layout under its old name. Then the nodes run as they are."""
    try:
        return model.run_steps(feed, expected)
    except Error:
        return model.run_steps(feed, {})
