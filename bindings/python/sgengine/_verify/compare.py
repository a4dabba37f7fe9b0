"""Measures how far a value is from the expected one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgengine._flow import FLOATS

TOLERANCES = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-4, "float64": 1e-9}
# A quantized value's error is a part of this many steps.
STEPS_IN_RANGE = 255
# That of one step, with room for the rounding of a scale.
ONE_STEP = 1.01 / STEPS_IN_RANGE


@dataclass(frozen=True)
class Yardstick:
    tolerance: float
    step: float | None = None  # Of a quantized value.

    @property
    def allowed(self) -> float:
        return max(self.tolerance, ONE_STEP) if self.step else self.tolerance


def tensors_in(value: Any) -> Iterator[Any]:
    """A value may be a sequence, a map or an empty optional."""
    if isinstance(value, list):
        yield from (tensor for item in value for tensor in tensors_in(item))
    elif isinstance(value, dict):
        numbers = np.asarray(list(value.values()))
        yield numbers.astype(np.float32) if numbers.dtype.kind == "f" else numbers
    elif value is not None:
        yield np.asarray(value)


def is_float(array: Any) -> bool:
    return "float" in array.dtype.name


def dtypes_of(value: Any) -> list[str]:
    return [each.dtype.name for each in tensors_in(value)]


def form_of(value: Any, with_width: bool = False) -> str:
    """Values can be compared if their forms are equal."""
    if isinstance(value, list):
        return f"({', '.join(form_of(item, with_width) for item in value)})"
    if isinstance(value, dict) or value is None:
        return f"a map of {list(value)}" if value is not None else "absent"
    array = np.asarray(value)
    name = "float" if array.dtype.name in FLOATS and not with_width else array.dtype.name
    return f"{'string' if array.dtype.kind in 'OU' else name}{list(array.shape)}"


def typical_magnitude(numbers: Any) -> float:
    """An element near 0 may be a sum of larger ones, and have their rounding. A mask's huge numbers must not count."""
    magnitudes = np.unique(np.abs(numbers[np.isfinite(numbers) & (numbers != 0)]))
    if not magnitudes.size:
        return 0
    return float(min(magnitudes[(magnitudes.size - 1) // 2], 8 * magnitudes[magnitudes.size // 10]))


def tensor_errors(expected: Any, actual: Any, step: float | None) -> Any:
    """A NaN equals a NaN, and an infinity one of the same sign."""
    if not (is_float(expected) or step) or expected.dtype.kind in "OU":
        return np.where(expected == actual, 0, math.inf).ravel()
    expected, actual = expected.astype(np.float64).ravel(), actual.astype(np.float64).ravel()
    is_equal = (expected == actual) | np.isnan(expected) & np.isnan(actual)
    if is_equal.all():
        return np.zeros(expected.size)
    scale = step * STEPS_IN_RANGE if step else np.abs(expected) + typical_magnitude(expected)
    with np.errstate(all="ignore"):
        errors = np.abs(actual - expected) / scale
    return np.where(is_equal, 0, np.where(np.isnan(errors), math.inf, errors))


def errors_of(expected: Any, actual: Any, step: float | None = None) -> Any:
    """The relative error of each element, in one row. The values must have one form."""
    pairs = zip(tensors_in(expected), tensors_in(actual))
    return np.concatenate([np.zeros(0), *(tensor_errors(first, second, step) for first, second in pairs)])


def is_same(first: Any, second: Any) -> bool:
    return form_of(first) == form_of(second) and not errors_of(first, second).any()


def distances_of(expected: Any, actual: Any) -> Any:
    """As errors_of, but absolute: with this step, the range that they are parts of is 1."""
    return errors_of(expected, actual, 1 / STEPS_IN_RANGE)


def describe(expected: Any, actual: Any, errors: Any, is_wrong: Any, step: float | None) -> str:
    """Names the worst of the wrong elements."""
    worst = int(np.argmax(np.where(is_wrong, errors, 0)))
    steps = f", by up to {errors[worst] * STEPS_IN_RANGE:.0f} steps" if step else ""
    words = f"{np.count_nonzero(is_wrong)} of {errors.size} elements differ{steps}"
    for first, second in zip(tensors_in(expected), tensors_in(actual)):
        if worst < first.size:
            at = np.unravel_index(worst, first.shape)
            return f"{words}; {list(map(int, at))} is {second[at]!s}, and should be {first[at]!s}"
        worst -= first.size
    return words


@dataclass(frozen=True)
class Gap:
    """How far a value is from the expected one."""

    excess: float  # In tolerances, at the worst element. Above 1, the values differ.
    words: str = ""

    @property
    def differs(self) -> bool:
        return self.excess > 1


def other_form(expected: Any, actual: Any) -> Gap:
    return Gap(math.inf, f"it is {form_of(actual, True)}, and should be {form_of(expected, True)}")


def compare(expected: Any, actual: Any, yardstick: Yardstick) -> Gap:
    if form_of(expected) != form_of(actual):
        return other_form(expected, actual)
    errors, allowed = errors_of(expected, actual, yardstick.step), yardstick.allowed
    worst = float(errors.max(initial=0))
    if not worst:
        return Gap(0)
    words = describe(expected, actual, errors, errors > (allowed if worst > allowed else 0), yardstick.step)
    return Gap(worst / allowed if allowed else math.inf, words)
