"""Judges each quantized unit by itself: an operator, and the quantizer that rounds its result.

Given the original's inputs, a right unit is at most one step off, however deep in the model it lies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sgengine._flow import reached_from
from sgengine._formats import Model, Step, Values
from sgengine._verify.compare import Yardstick, compare
from sgengine._verify.verdict import Finding


def find_units(model: Model) -> dict[str, Step]:
    """The operator of each, by its quantized output. A weight's quantizer makes none."""
    operators, makers = model.operators, {name: step for step in model.steps for name in step.outputs}
    from_inputs = reached_from((each.name for each in model.declared_inputs()), model.steps, operators)
    units = {}
    for step in model.steps:
        if (step.rounds or step.op in operators.quantizers | operators.quantized) and step.outputs[0] in from_inputs:
            operator = step
            while operator.op in operators.quantizers | operators.clamps and operator.inputs[0] in makers:
                operator = makers[operator.inputs[0]]
            units[step.outputs[0]] = step if operator.op in operators.dequantizers else operator
    return units


def whole_numbers(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in values.items() if isinstance(each, np.ndarray) and "int" in each.dtype.name}


def wrong_units(model: Model, values: Values, run_given: Callable[[Values], Values]) -> list[Finding]:
    """`values` are the original's. `run_given` computes some of them anew, while their readers get those."""
    units = find_units(model)
    expected = whole_numbers({name: values[name] for name in units if name in values})
    actual = run_given(expected) if expected else {}
    gaps = {name: compare(expected[name], actual[name], Yardstick(0, 1)) for name in expected}
    findings = [
        Finding(gap, name, units[name].subgraph, units[name].name, units[name].op, is_unit=True)
        for name, gap in gaps.items()
        if gap.differs
    ]
    return worst_first(findings)


def wrong_units_in(model: Model, feed: Values, values: Values) -> list[Finding]:
    return wrong_units(model, values, lambda given: model.run_steps(feed, given, list(given)))


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    """Other findings keep their order, after those on units."""
    return sorted(findings, key=lambda each: -each.gap.excess if each.is_unit else 0)
