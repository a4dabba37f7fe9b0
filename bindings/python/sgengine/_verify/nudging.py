"""Runs the original again with noise of the size of rounding on its floats. That shows how much it magnifies it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sgengine._errors import Error
from sgengine._flow import FLOATS, LARGEST_FLOAT16, narrowest, quantized_values, reached_from
from sgengine._formats import Model, Nudge, Nudges, Values
from sgengine._verify.compare import TOLERANCES, typical_magnitude
from sgengine._worker import Answer, Stopped, Worker

MASKED_SCORE = -9e8  # Models add -1e9 or less.
# The narrow types get their last bit. The wide ones get several, for the rounding within a long sum.
NUDGES = {"bfloat16": 2**-7, "float16": 2**-10, "float32": 2**-20, "float64": 2**-45}
# Of a quantized value, this part goes one step off, and at least so many elements.
PART_OFF, LEAST_OFF = 0.01, 2
# A tensor as small as this that does not depend on the inputs is a setting, such as the scales of a Resize.
MOST_ELEMENTS_OF_A_SETTING = 64
GLANCE = 64  # So many elements mostly suffice to tell that a tensor is not exact.
FLOATS_IN_BODIES, STEPS_IN_BODIES = ("float16", "float32", "float64"), ("int8", "uint8", "int16", "uint16")


def is_exact(array: Any) -> bool:
    """Whole numbers and those of a few bits come of no rounding. A mask's 1 must stay 1."""
    if array.size > GLANCE and not is_exact(array.reshape(-1)[:: array.size // GLANCE][:GLANCE]):
        return False
    numbers = array[np.isfinite(array)].astype(np.float64)
    # A large float16 is whole only by rounding, unless it is the largest, which masks use.
    is_rounded = (array.dtype.name == "float16") & (np.abs(numbers) > 1024) & (np.abs(numbers) < LARGEST_FLOAT16)
    return bool(((numbers % 1 == 0) & ~is_rounded | (np.frexp(numbers)[0] * 16 % 1 == 0)).all())


def has_masked_scores(array: Any) -> bool:
    """Their huge numbers are all equal, whatever the rounding. Noise on them would choose among them."""
    least = -LARGEST_FLOAT16 / 2 if array.dtype.name == "float16" else MASKED_SCORE
    return bool(np.isfinite(array[array <= least]).any())


def step_nudge(dtype: str, shape: tuple[int, ...], part: float) -> Nudge:
    """That `part` of the elements goes one step off."""
    return Nudge(dtype, shape, 0, 0.5 / (1 - part), dtype)


def float_nudge(dtype: str, shape: tuple[int, ...], tolerance: float | None, least_type: str | None) -> Nudge:
    """`least_type` is a float that the result narrows its values to."""
    rounded_to = narrowest([dtype, least_type]) or dtype
    size = NUDGES[rounded_to] * (1 if tolerance is None else tolerance / TOLERANCES[rounded_to])
    return Nudge(dtype, shape, size, 0, rounded_to)


def plan_nudges(model: Model, feed: Values, tolerance: float | None, least_type: str | None) -> dict[str, Nudge]:
    values, operators = model.all_values(feed), model.operators
    from_inputs = reached_from(feed, model.steps, operators)
    ordered = {name for step in model.steps if step.op in operators.ordering for name in step.inputs[:2]}
    rounded = {source for source, _ in quantized_values(model.steps, operators).values()} & from_inputs
    nudges = {}
    for name, array in values.items():
        if not isinstance(array, np.ndarray) or not array.size:
            continue
        if name in rounded and array.dtype.kind in "iu":
            nudges[name] = step_nudge(array.dtype.name, array.shape, min(0.5, max(PART_OFF, LEAST_OFF / array.size)))
        elif array.dtype.name in FLOATS and (name in from_inputs or array.size > MOST_ELEMENTS_OF_A_SETTING):
            nudge = float_nudge(array.dtype.name, array.shape, tolerance, least_type)
            # Equal numbers are a tie even if they are exact, or 0.
            shift = nudge.relative * typical_magnitude(array.astype(np.float64)) if name in ordered else 0
            if shift or not (is_exact(array) or has_masked_scores(array)):
                nudges[name] = replace(nudge, absolute=shift)
    return nudges


def nudge_input(array: Any, nudge: Nudge, random: np.random.Generator) -> Any:
    noise = random.uniform(-1, 1, array.shape)
    return np.asarray(array.astype(np.float64) * (1 + noise * nudge.relative) + noise * nudge.absolute).astype(
        array.dtype
    )


def run_nudged(model: Model, feed: Values, names: Sequence[str], nudges: Nudges, seed: int) -> Values:
    random, by_name = np.random.default_rng(seed), nudges.by_name
    nudged = {
        name: nudge_input(each, by_name[name], random) if name in by_name else each for name, each in feed.items()
    }
    inner = replace(nudges, by_name={name: each for name, each in by_name.items() if name not in feed})
    return model.run_steps(nudged, None, names, inner)


@dataclass
class NudgedRuns:
    """Those of one feed, made as they are needed. Each is a call of its own, so that it has the whole timeout."""

    model: Model
    worker: Worker
    feed: Values
    names: Sequence[str]
    tolerance: float | None
    least_type: str | None
    runs: list[Values | None] = field(default_factory=list)
    stopped: Stopped | None = None  # Why no more can be made.
    refusal: Error | None = None

    def attempt(self, function: Callable[..., Answer], *arguments: object) -> Answer | None:
        try:
            return self.worker.do(self.model, function, self.feed, *arguments)
        except Stopped as fault:
            self.stopped = fault
        except Error as fault:
            self.refusal = fault
        return None

    @cached_property
    def nudges(self) -> Nudges | None:
        by_name = self.attempt(plan_nudges, self.tolerance, self.least_type)
        floats = {dtype: float_nudge(dtype, (), self.tolerance, self.least_type) for dtype in FLOATS_IN_BODIES}
        steps = {dtype: step_nudge(dtype, (), PART_OFF) for dtype in STEPS_IN_BODIES}
        return None if by_name is None else Nudges(by_name, floats | steps)

    @property
    def failure(self) -> str | None:
        """Why the runs do not tell how much the model magnifies rounding."""
        if self.stopped:
            return f"a nudged run of the original {self.stopped}"
        return None if any(self.runs) else f"the original cannot be nudged: {str(self.refusal).splitlines()[0]}"

    def first(self, count: int) -> list[Values]:
        """A run that the runtime refuses is left out, and so excuses nothing."""
        while len(self.runs) < count and self.nudges and not self.stopped:
            self.runs.append(self.attempt(run_nudged, self.names, self.nudges, len(self.runs)))
        return [run for run in self.runs[:count] if run]
