"""Compares each node of a result by itself. It is given the original's values, so an error reaches no later node."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sgengine._errors import Error
from sgengine._formats import Model, Step, Values
from sgengine._verify.compare import Gap, compare
from sgengine._verify.verdict import Finding


def may_stand_for(new: str, old: str, values: Mapping[str, Any]) -> bool:
    """Integers are left out, since a pass may spell a shape in another way."""
    wanted = values.get(old)
    is_float = isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f"
    return is_float and np.shape(values.get(new, wanted)) == np.shape(values[old])


def find_counterparts(original: Sequence[Step], result: Sequence[Step], values: Mapping[str, Any]) -> dict[str, str]:
    """The values of the result that stand for one of another name, which is gone. Their readers tell.

    After a BatchNorm is folded into a convolution, for one, the convolution gives what the BatchNorm gave."""
    before = {step.name: step for step in original}
    remaining = {name for step in result for name in (*step.inputs, *step.outputs)}
    computed = {name for step in result if not step.is_random for name in step.outputs}
    changed = [step for step in result if step.name not in before or step.form != before[step.name].form]
    from_changed = {name for step in changed for name in step.outputs}
    counterparts = {}
    for step in result:
        for new, old in zip(step.inputs, before[step.name].inputs if step.name in before else []):
            # Otherwise the reader may have taken over the work of the node that is gone, as one of two Transposes does.
            is_moved = new in from_changed or from_changed.isdisjoint(step.outputs)
            if is_moved and old not in remaining and may_stand_for(new, old, values):
                if new in computed or new not in values:
                    counterparts[new] = old
    return counterparts


def compare_step(step: Step, name: str, expected: Mapping[str, Any], actual: Any, tolerance: float | None) -> Gap:
    wanted = expected[name]
    if step.is_random and isinstance(wanted, np.ndarray) and isinstance(actual, np.ndarray):
        wanted, actual = np.zeros_like(wanted), np.zeros_like(actual)
    return compare(wanted, actual, tolerance, [expected.get(each) for each in step.inputs])


def compare_steps(
    steps: Sequence[Step], expected: Mapping[str, Any], actual: Mapping[str, Any], tolerance: float | None
) -> list[Finding]:
    return [
        Finding(compare_step(step, name, expected, actual[name], tolerance), name, step.subgraph, step.name, step.op)
        for step in steps
        for name in step.outputs
        if name in expected and name in actual
    ]


class Reference:
    """The values of one run of the original, by their names in a result."""

    def __init__(self, original: Model, feed: Values, steps: Sequence[Step], outputs: Mapping[str, str]) -> None:
        """`steps` are the result's, and `outputs` has the original's name for each of its outputs."""
        self.values = feed | original.run_steps(feed, {})
        self.makers = {name: step for step in original.steps for name in step.outputs}
        drawn = {name for step in steps if step.is_random for name in step.outputs}
        self.counterparts = find_counterparts(original.steps, steps, self.values)
        self.counterparts |= {new: old for new, old in outputs.items() if old in self.values}
        self.expected = self.values | {new: self.values[old] for new, old in self.counterparts.items()}
        # A draw cannot be compared, so nothing would show that the node behind it is gone.
        self.lost = {new for new, old in self.counterparts.items() if new in drawn and not self.is_drawn(old)}

    def is_drawn(self, name: str) -> bool:
        return name in self.makers and self.makers[name].is_random

    def with_true_place(self, finding: Finding, actual: Any, tolerance: float | None) -> Finding:
        name, old = finding.value, self.counterparts.get(finding.value, finding.value)
        if old != name and finding.gap.differs and name in self.values and old in self.makers:
            if not compare(self.values[name], actual, tolerance).differs:
                gap = Gap(finding.gap.excess, f"the result lacks this node, and has '{name}' in its place")
                return Finding(gap, old, finding.subgraph, self.makers[old].name, self.makers[old].op)
        # A node without a name of its own goes by the original's.
        return (
            replace(finding, node=self.makers[name].name) if finding.node == name and name in self.makers else finding
        )

    def compare_nodes(self, model: Model, feed: Values, tolerance: float | None) -> tuple[list[Finding], Values]:
        """Also gives what the nodes made."""
        try:
            actual = model.run_steps(feed, self.expected)
        except Error:
            # A pass may have given a value another type or layout under its old name.
            actual = model.run_steps(feed, {})
        steps = [replace(step, is_random=False) if self.lost & set(step.outputs) else step for step in model.steps]
        findings = compare_steps(steps, self.expected, actual, tolerance)
        return [self.with_true_place(each, actual[each.value], tolerance) for each in findings], actual
