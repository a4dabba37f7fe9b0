"""Finds where a result goes wrong, once its outputs have shown that it does.

Each node is given the original's values, so an error reaches no later node."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sgengine._errors import Error
from sgengine._flow import narrowest, quantized_values
from sgengine._formats import Model, Step, Values
from sgengine._verify.compare import TOLERANCES, Gap, Yardstick, compare, dtypes_of, form_of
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


def compare_steps(
    model: Model, expected: Mapping[str, Any], actual: Mapping[str, Any], tolerance: float | None, draws_match: bool
) -> list[Finding]:
    """Of each value that both have."""
    rounded = {source for source, _ in quantized_values(model.steps, model.operators).values()}

    def gap_of(step: Step, name: str) -> Gap:
        values = [actual[name], *(expected.get(each) for each in (name, *step.inputs))]
        dtype = narrowest([*step.own_types, *(dtype for each in values for dtype in dtypes_of(each))])
        own = TOLERANCES.get(dtype or "", 0) if tolerance is None else tolerance
        is_whole = name in rounded and "int" in expected[name].dtype.name
        gap = compare(expected[name], actual[name], Yardstick(0, 1) if is_whole else Yardstick(own))
        if gap.differs and step.is_random and not draws_match and form_of(expected[name]) == form_of(actual[name]):
            return Gap(1, "it may only draw other random numbers")
        return gap if gap.differs else Gap(gap.excess, "alone it is within the tolerance")

    return [
        Finding(gap_of(step, name), name, step.subgraph, step.name, step.op)
        for step in model.steps
        for name in step.outputs
        if name in expected and name in actual
    ]


def first_that_fits(actual: Any, values: Mapping[str, Any]) -> str:
    """The name of the first value that it agrees with, or else of the very first."""
    yardstick = Yardstick(TOLERANCES.get(narrowest(dtypes_of(actual)) or "", 0))
    fitting = (name for name, value in values.items() if not compare(value, actual, yardstick).differs)
    return next(fitting, next(iter(values)))


class Reference:
    """The values of one run of the original, by their names in a result."""

    def __init__(self, original: Model, feed: Values, steps: Sequence[Step], outputs: Mapping[str, str]) -> None:
        """`steps` are the result's, and `outputs` has the original's name for each of its outputs."""
        self.values = original.all_values(feed)
        self.makers = {name: step for step in original.steps for name in step.outputs}
        self.counterparts = find_counterparts(original.steps, steps, self.values)
        self.counterparts |= {new: old for new, old in outputs.items() if old in self.values}
        self.expected = self.values | {new: self.values[old] for new, old in self.counterparts.items()}

    def with_true_place(self, finding: Finding, actual: Any) -> Finding:
        name, old = finding.value, self.counterparts.get(finding.value, finding.value)
        if old != name and finding.gap.differs and name in self.values and old in self.makers:
            if first_that_fits(actual, {old: self.values[old], name: self.values[name]}) == name:
                gap = Gap(finding.gap.excess, f"the result lacks this node, and has '{name}' in its place")
                return Finding(gap, old, finding.subgraph, self.makers[old].name, self.makers[old].op)
        # A node without a name of its own goes by the original's.
        return (
            replace(finding, node=self.makers[name].name) if finding.node == name and name in self.makers else finding
        )

    def compare_nodes(self, model: Model, feed: Values, tolerance: float | None) -> list[Finding]:
        try:
            actual = model.run_steps(feed, self.expected)
        except Error:
            # A pass may have given a value another type or layout under its old name.
            actual = model.run_steps(feed)
        findings = compare_steps(
            model, self.expected, actual, tolerance, bool(model.draws) and not model.runtime.is_device
        )
        return [self.with_true_place(each, actual[each.value]) for each in findings]


def culprits(findings: Sequence[Finding], outputs: Sequence[Finding], suspects: Collection[str]) -> list[Finding]:
    """`findings` has each node by itself, `outputs` those that differ, and `suspects` the values that lead to them."""
    wrong = [each for each in findings if each.gap.differs]
    furthest = max(
        (each for each in findings if each.value in suspects), key=lambda each: each.gap.excess, default=None
    )
    if wrong or not (furthest and furthest.gap.excess):
        return sorted(wrong, key=lambda each: each.value not in suspects) or list(outputs)
    # Small errors can add up.
    words = f"{furthest.gap.words}, but no value is further off, and '{outputs[0].value}' differs"
    return [replace(furthest, gap=Gap(furthest.gap.excess, words)), *outputs]
