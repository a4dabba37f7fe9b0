"""Decides whether one output of a result agrees with the original's. Start at Judge.judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from sgengine._errors import Error
from sgengine._flow import Passed, drawn_values, narrowest, passed_types, quantized_values
from sgengine._formats import Model, Values
from sgengine._progress import show_progress
from sgengine._verify.compare import (
    TOLERANCES,
    Yardstick,
    describe,
    distances_of,
    dtypes_of,
    errors_of,
    form_of,
    is_float,
    is_same,
    other_form,
    tensors_in,
)
from sgengine._verify.nudging import NudgedRuns
from sgengine._worker import Worker

# A result may be this many times as far off as a nudged run is.
MULTIPLE = 4
# A wider allowance than this could hide a fault.
WIDEST = 0.1
# Another way of rounding puts at most half of the elements a step off. A wrong zero point moves them all.
MOST_OFF, LEAST_FOR_A_BIAS = 0.8, 32
# More runs can only widen an allowance, so they are made only for a value that fewer do not cover.
NUDGED_RUNS = (3, 6, 12)
REDRAWS = 8
# No draw lands this many times as far off as the redraws do.
FAR_FOR_A_DRAW = 100


class Kind(Enum):
    SAME = auto()  # Within the tolerance.
    ONE_STEP = auto()
    MAGNIFIED = auto()  # Within the allowance.
    SOME_FLIP = auto()  # So are the elements that a nudge leaves in place, which are most.
    FLIPS = auto()  # A discrete result, most of which a nudge changes.
    EMPTY = auto()
    NOT_FINITE = auto()
    DRAWN = auto()
    TOO_WIDE = auto()
    UNMEASURED = auto()  # Beyond the tolerance, and the nudged runs failed.
    DIFFERENT = auto()

    @property
    def is_shown(self) -> bool:
        return self in (Kind.SAME, Kind.ONE_STEP, Kind.MAGNIFIED, Kind.SOME_FLIP)

    @property
    def is_plain(self) -> bool:
        """Whether it took no allowance."""
        return self in (Kind.SAME, Kind.ONE_STEP, Kind.EMPTY, Kind.NOT_FINITE, Kind.DRAWN)


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    words: str = ""
    gap: float = 0
    is_beyond_nudges: bool = False  # Some element is further off than the nudged runs allow.


def agreement(expected: Any, errors: Any, yardstick: Yardstick) -> Outcome:
    """For a value that is within its tolerance."""
    if not errors.size:
        return Outcome(Kind.EMPTY)
    if not any(not is_float(each) or np.isfinite(each).any() for each in tensors_in(expected)):
        return Outcome(Kind.NOT_FINITE)
    count = int((errors > yardstick.tolerance).sum())
    if errors.size >= LEAST_FOR_A_BIAS and count > MOST_OFF * errors.size:
        return Outcome(Kind.DIFFERENT, f"{count} of {errors.size} elements are one step off, which rounding cannot do")
    return Outcome(Kind.ONE_STEP, f"{count} of {errors.size} elements", count) if count else Outcome(Kind.SAME)


def are_more_flips(expected: Any, actual: Any, is_wrong: Any, nudged: Sequence[Any], flips: Sequence[Any]) -> bool:
    """Each nudged run flips other elements, so a few more that go no further prove nothing."""
    reaches = (distances_of(expected, each)[is_flipped].max(initial=0) for each, is_flipped in zip(nudged, flips))
    is_few = is_wrong.sum() <= MULTIPLE * max((each.sum() for each in flips), default=0)
    return bool(is_few and distances_of(expected, actual)[is_wrong].max() <= MULTIPLE * max(reaches))


def by_allowance(expected: Any, actual: Any, yardstick: Yardstick, nudged: Sequence[Any]) -> Outcome:
    """For a value that is not. `nudged` are other values that the original may give, within rounding."""
    errors, step = errors_of(expected, actual, yardstick.step), yardstick.step
    noises = [errors_of(expected, each, step) for each in nudged if form_of(each) == form_of(expected)]
    noise = np.max([np.zeros(errors.size), *noises], axis=0)
    is_unsteady = noise > max(WIDEST / MULTIPLE, yardstick.allowed)
    steady_noise = float(noise[~is_unsteady].max(initial=0))
    allowed = max(yardstick.allowed, min(WIDEST, MULTIPLE * steady_noise))
    # An element that a nudge moves far has no allowance of its own, but still stays within that of the worst.
    is_wrong = (errors > allowed) & ~is_unsteady | (errors > max(allowed, MULTIPLE * noise.max()))
    gap, unsteady = float(errors.max()), int(is_unsteady.sum())
    too_wide = Outcome(
        Kind.TOO_WIDE, f"it is off by {gap:.2g}, and nudging the original moves it by {noise.max():.2g}", gap
    )
    if len(noises) < len(nudged):
        return replace(too_wide, words=f"it is off by {gap:.2g}, and nudging the original changes its shape")
    if is_wrong.any():
        if are_more_flips(expected, actual, is_wrong, nudged, [each > allowed for each in noises]):
            return replace(too_wide, is_beyond_nudges=True)
        return Outcome(Kind.DIFFERENT, describe(expected, actual, errors, is_wrong, step), gap, True)
    is_discrete = not step and not any(map(is_float, tensors_in(expected)))
    flips = f"{unsteady} of {errors.size} elements"
    if 2 * unsteady > errors.size:
        return Outcome(Kind.FLIPS, flips, gap) if is_discrete else too_wide
    if gap > allowed:
        return Outcome(Kind.SOME_FLIP, flips, unsteady)
    allowance = f"Nudging the original moves it by {steady_noise:.2g}, and {MULTIPLE} times that is allowed"
    return Outcome(Kind.MAGNIFIED, f"it is off by {gap:.2g}. {allowance}", gap)


def by_form(expected: Any, actual: Any, _: Yardstick, nudged: Sequence[Any]) -> Outcome:
    """For a value of another shape or type."""
    if dtypes_of(expected) == dtypes_of(actual) and any(form_of(each) != form_of(expected) for each in nudged):
        return Outcome(Kind.TOO_WIDE, "its shape differs, and nudging the original changes that too")
    return Outcome(Kind.DIFFERENT, other_form(expected, actual).words, np.inf, True)


def is_finite(value: Any) -> bool:
    return all(np.isfinite(each).all() for each in tensors_in(value) if is_float(each))


def could_be_drawn(expected: Any, actual: Any, redrawn: Sequence[Any], tolerance: float) -> bool:
    changes = np.array([errors_of(expected, each) > 0 for each in redrawn])
    if not changes.any() or (all(map(is_finite, [expected, *redrawn])) and not is_finite(actual)):
        return False
    is_steady = ~changes.any(axis=0)
    # Where draws change an element only at times, as Dropout's do, an unchanged one tells nothing.
    if not (is_steady | changes.all(axis=0)).all():
        return True
    reach = FAR_FOR_A_DRAW * max(distances_of(expected, each).max() for each in redrawn)
    is_beyond = is_steady | (distances_of(expected, actual) > reach)
    return not (is_beyond & (errors_of(expected, actual) > tolerance)).any()


def read_values(model: Model, feed: Values, names: Sequence[str]) -> Values:
    return model.run_steps(feed, None, names)


def redraw(model: Model, feed: Values, names: Sequence[str]) -> list[Values]:
    twins = (model.using(replace(model.runtime, redraw=number + 1)) for number in range(REDRAWS))
    return [twin.run_steps(feed, None, names) for twin in twins]


class Judge:
    """For some values of one model. It runs that model again only where a value is not within its tolerance."""

    def __init__(
        self,
        model: Model,
        names: Sequence[str],
        worker: Worker,
        tolerance: float | None,
        result_types: Mapping[str, Passed],
        draws_match: bool,
    ) -> None:
        """`result_types` has, for each name, what the result passes it through."""
        self.model, self.names, self.worker = model, list(dict.fromkeys(names)), worker
        self.tolerance, self.result_types, self.draws_match = tolerance, result_types, draws_match
        self.feed: Values | None = None
        self.runs: dict[object, Any] = {}  # What has been run for that feed.
        self.nudged: NudgedRuns | None = None

    @cached_property
    def own_types(self) -> Mapping[str, Passed]:
        return passed_types(self.model, self.model.operators)

    def narrowed_type(self, name: str) -> str | None:
        """The float that the result passes a value through, if that is narrower than the original's."""
        pairs = zip(self.own_types[name], self.result_types.get(name, Passed()))
        return narrowest(new for old, new in pairs if narrowest([old or "float32", new]) != (old or "float32"))

    @cached_property
    def quantized(self) -> dict[str, tuple[str, str | float | None]]:
        return quantized_values(self.model.steps, self.model.operators)

    @cached_property
    def narrowed_to(self) -> str | None:
        return narrowest(map(self.narrowed_type, self.names))

    def ask(self, function: Any, feed: Values, names: Sequence[str]) -> Any:
        """None if the model fails at that."""
        if feed is not self.feed:
            self.feed, self.runs = feed, {}
        key = function, *names
        if key not in self.runs:
            try:
                self.runs[key] = self.worker.do(self.model, function, feed, names)
            except Error:
                self.runs[key] = None
        return self.runs[key]

    def step_of(self, feed: Values, name: str) -> float | None:
        if name not in self.quantized:
            return None
        source, scale = self.quantized[name]
        names = [each for pair in map(self.quantized.get, self.names) for each in pair or [] if isinstance(each, str)]
        values = self.ask(read_values, feed, names)
        if not values or is_float(values[source]):
            return None
        # With a step for each channel, the nudged runs show how far each element may be off.
        if not isinstance(scale, str):
            return 1.0 if scale is None else scale or None
        steps = np.unique(np.abs(values[scale].astype(np.float64)))
        return float(steps[0]) if len(steps) == 1 else None

    def tolerance_for(self, name: str, expected: Any, actual: Any) -> float:
        if not any(map(is_float, tensors_in(expected))):
            return 0
        dtype = narrowest(
            [*dtypes_of(expected), *dtypes_of(actual), self.own_types[name].as_numbers, self.narrowed_type(name)]
        )
        return TOLERANCES.get(dtype or "", 0) if self.tolerance is None else self.tolerance

    def is_drawn(self, feed: Values, name: str, expected: Any, actual: Any) -> bool:
        """Whether other draws really change it. Then a result with draws of its own cannot be compared."""
        if self.draws_match or name not in drawn_values(self.model.steps):
            return False
        others = [run[name] for run in self.ask(redraw, feed, self.names) or []]
        if any(form_of(each) != form_of(expected) for each in others):
            return dtypes_of(actual) == dtypes_of(expected)
        tolerance = self.tolerance_for(name, expected, actual)
        return form_of(actual) == form_of(expected) and could_be_drawn(expected, actual, others, tolerance)

    def always_varies(self, feed: Values, name: str) -> bool:
        """Whether no two draws give the same. Then a result that always gives the same has lost its draw."""
        values = [run[name] for run in self.ask(redraw, feed, self.names) or []]
        return bool(values) and not any(is_same(*pair) for pair in combinations(values, 2))

    def within_tolerance(self, name: str, expected: Any, actual: Any, step: float | None = None) -> Outcome | None:
        if form_of(expected) != form_of(actual):
            return None
        yardstick, errors = (
            Yardstick(self.tolerance_for(name, expected, actual), step),
            errors_of(expected, actual, step),
        )
        return agreement(expected, errors, yardstick) if errors.max(initial=0) <= yardstick.allowed else None

    def judge(self, feed: Values, name: str, expected: Sequence[Any], actual: Any) -> Outcome:
        """`expected` has the original's value from a plain run, and then from any runs with other settings."""
        outcome = next(filter(None, (self.within_tolerance(name, each, actual) for each in expected)), None)
        step = None if outcome else self.step_of(feed, name)
        if step:
            outcome = next(filter(None, (self.within_tolerance(name, each, actual, step) for each in expected)), None)
        if outcome:
            return outcome
        if self.is_drawn(feed, name, expected[0], actual):
            return Outcome(Kind.DRAWN)
        return self.by_nudging(feed, name, expected, actual, step)

    def by_nudging(self, feed: Values, name: str, expected: Sequence[Any], actual: Any, step: float | None) -> Outcome:
        show_progress(f"measuring how much the model magnifies rounding in '{name}'")
        if not (self.nudged and self.nudged.feed is feed):
            self.nudged = NudgedRuns(self.model, self.worker, feed, self.names, self.tolerance, self.narrowed_to)
        plain, *others = expected
        yardstick = Yardstick(self.tolerance_for(name, plain, actual), step)
        weigh = by_allowance if form_of(plain) == form_of(actual) else by_form
        for count in NUDGED_RUNS:
            outcome = weigh(plain, actual, yardstick, others + [run[name] for run in self.nudged.first(count)])
            if not outcome.is_beyond_nudges:
                return outcome
        # That says nothing against the result.
        if self.nudged.failure and dtypes_of(plain) == dtypes_of(actual):
            return Outcome(Kind.UNMEASURED, self.nudged.failure, outcome.gap)
        return outcome
