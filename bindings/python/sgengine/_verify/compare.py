"""Compares two values, within a tolerance that suits their type."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-9}
LEAST_SCALE = 1e-3


@dataclass(frozen=True)
class Gap:
    """How far a value is from the expected one."""

    excess: float  # In tolerances, at the worst element. Above 1, the values differ.
    words: str = ""

    @property
    def differs(self) -> bool:
        return self.excess > 1


def worst(gaps: Iterable[Gap]) -> Gap:
    return max(gaps, key=lambda gap: gap.excess, default=Gap(0))


def floats_among(values: Iterable[Any]) -> list[Any]:
    return [each for each in values if isinstance(each, np.ndarray) and each.dtype.name in TOLERANCES and each.size]


def scale_of(array: Any) -> float:
    """An element near 0 may be a sum of larger ones, with their rounding. A mask's huge numbers must not count."""
    sizes = np.abs(array[np.isfinite(array)]).astype(np.float64)
    return float(min(sizes.mean(), max(1, np.quantile(sizes, 0.25)))) if sizes.size else 0


def least_scale(inputs: Sequence[Any]) -> float:
    """A value may be nothing but what rounding has left of its inputs. If those are tiny, so is that."""
    return min(LEAST_SCALE, max(map(scale_of, floats_among(inputs)), default=LEAST_SCALE))


def excesses(expected: Any, actual: Any, tolerance: float, inputs: Sequence[Any]) -> Any:
    """For each element. A NaN equals a NaN, and an infinity one of the same sign."""
    if expected.dtype.kind != "f":
        return np.where(expected == actual, 0, math.inf)
    expected, actual = expected.astype(np.float64), actual.astype(np.float64)
    scale = max(scale_of(expected), least_scale(inputs))
    with np.errstate(all="ignore"):
        ratios = np.abs(actual - expected) / (tolerance * (np.abs(expected) + scale))
    is_same = (expected == actual) | np.isnan(expected) & np.isnan(actual)
    return np.where(is_same, 0, np.where(np.isnan(ratios), math.inf, ratios))


def form_of(array: Any) -> str:
    return f"{'string' if array.dtype.kind in 'OU' else array.dtype.name}{list(array.shape)}"


def compare_tensors(expected: Any, actual: Any, tolerance: float, inputs: Sequence[Any]) -> Gap:
    if form_of(expected) != form_of(actual):
        return Gap(math.inf, f"it is {form_of(actual)}, and should be {form_of(expected)}")
    if np.array_equal(expected, actual):
        return Gap(0)
    by_element = excesses(expected, actual, tolerance, inputs)
    at = np.unravel_index(np.argmax(by_element), by_element.shape)
    words = f"{np.count_nonzero(by_element > 1)} of {expected.size} elements differ; "
    return Gap(float(by_element[at]), f"{words}{list(map(int, at))} is {actual[at]!s}, and should be {expected[at]!s}")


def compare(expected: Any, actual: Any, tolerance: float | None, inputs: Sequence[Any] = ()) -> Gap:
    """`inputs` are those of the value's node. Without a `tolerance`, the narrowest float among them all gives it."""
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        return worst(compare(np.float32(expected[key]), np.float32(actual[key]), tolerance) for key in expected)
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return worst(compare(first, second, tolerance, inputs) for first, second in zip(expected, actual))
    if isinstance(expected, np.ndarray | np.generic):
        expected = np.asarray(expected)
        if tolerance is None:
            tolerance = max((TOLERANCES[each.dtype.name] for each in floats_among([expected, *inputs])), default=0)
        return compare_tensors(expected, np.asarray(actual), tolerance, inputs)
    return Gap(0) if expected is None and actual is None else Gap(math.inf, "it has other items than it should")
