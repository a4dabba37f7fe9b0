"""Compares two values, within a tolerance that suits their type."""

import math
from collections.abc import Iterable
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


def tolerance_of(*values: Any) -> float:
    """That of the narrowest float among them."""
    return max((TOLERANCES.get(each.dtype.name, 0) for each in values if isinstance(each, np.ndarray)), default=0)


def scale_of(sizes: Any) -> float:
    """An element near 0 may be a sum of larger ones, with their rounding. A mask's huge numbers must not count."""
    sizes = sizes[np.isfinite(sizes)]
    if not sizes.size:
        return LEAST_SCALE
    return float(max(LEAST_SCALE, min(sizes.mean(), max(1, np.quantile(sizes, 0.25)))))


def excesses(expected: Any, actual: Any, tolerance: float) -> Any:
    """For each element. A NaN equals a NaN, and an infinity one of the same sign."""
    if expected.dtype.kind != "f":
        return np.where(expected == actual, 0, math.inf)
    expected, actual = expected.astype(np.float64), actual.astype(np.float64)
    with np.errstate(all="ignore"):
        ratios = np.abs(actual - expected) / (tolerance * (np.abs(expected) + scale_of(np.abs(expected))))
    is_same = (expected == actual) | np.isnan(expected) & np.isnan(actual)
    return np.where(is_same, 0, np.where(np.isnan(ratios), math.inf, ratios))


def form_of(array: Any) -> str:
    return f"{'string' if array.dtype.kind in 'OU' else array.dtype.name}{list(array.shape)}"


def compare_tensors(expected: Any, actual: Any, tolerance: float) -> Gap:
    if form_of(expected) != form_of(actual):
        return Gap(math.inf, f"it is {form_of(actual)}, and should be {form_of(expected)}")
    if np.array_equal(expected, actual):
        return Gap(0)
    by_element = excesses(expected, actual, tolerance)
    at = np.unravel_index(np.argmax(by_element), by_element.shape)
    words = f"{np.count_nonzero(by_element > 1)} of {expected.size} elements differ; "
    return Gap(float(by_element[at]), f"{words}{list(map(int, at))} is {actual[at]!s}, and should be {expected[at]!s}")


def compare(expected: Any, actual: Any, tolerance: float | None, least_tolerance: float = 0) -> Gap:
    """Without a `tolerance`, the value's type gives it."""
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        return worst(compare(np.float32(expected[key]), np.float32(actual[key]), tolerance) for key in expected)
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return worst(compare(first, second, tolerance, least_tolerance) for first, second in zip(expected, actual))
    if isinstance(expected, np.ndarray | np.generic):
        expected = np.asarray(expected)
        if tolerance is None:
            tolerance = max(tolerance_of(expected), least_tolerance)
        return compare_tensors(expected, np.asarray(actual), tolerance)
    return Gap(0) if expected is None and actual is None else Gap(math.inf, "it has other items than it should")
