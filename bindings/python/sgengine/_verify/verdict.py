"""What a verification has found."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sgengine._errors import listed
from sgengine._trials import Trial
from sgengine._verify.compare import Gap, dtypes_of, tensors_in
from sgengine._verify.judge import Kind, Outcome

# Why a value was not compared, in the order in which they are told.
NOT_SHOWN = {
    Kind.DRAWN: "Only shapes and types were compared for {}: the result draws its own random numbers there.",
    Kind.FLIPS: "Rounding decides most of {}, as it decides ties, so that was not compared.",
    Kind.NOT_FINITE: "No trial gave a finite number in {}, so that shows nothing.",
    Kind.EMPTY: "No trial gave an element in {}, so that shows nothing.",
}
REMARKS = {
    Kind.ONE_STEP: "In '{}', up to {} were one step off, as quantized values may be.",
    Kind.MAGNIFIED: "The model magnifies rounding in '{}': {}.",
    Kind.SOME_FLIP: "Rounding decides up to {1} of '{0}', as it decides ties. Those were not compared.",
}
MOST_REMARKS = 3


@dataclass(frozen=True)
class Finding:
    """One value beside the original's, and where it is made."""

    gap: Gap
    value: str
    subgraph: str | None = None
    node: str | None = None
    op: str | None = None
    is_unit: bool = False  # It is about a quantized unit, of which the worst come first.


@dataclass
class Verdict:
    compared: str = ""  # Such as "3 outputs".
    differences: list[Finding] = field(default_factory=list)
    not_shown: list[str] = field(default_factory=list)  # Sentences, each of which makes it inconclusive.
    notes: list[str] = field(default_factory=list)
    trials: int = 0

    @property
    def word(self) -> str:
        if self.differences:
            return "different"
        return "inconclusive" if self.not_shown else "equal"


class Tally:
    """The outcomes of some values over all trials."""

    def __init__(self) -> None:
        self.outcomes: dict[str, list[tuple[Outcome, Trial]]] = defaultdict(list)
        self.contents: dict[str, set[int]] = defaultdict(set)  # Two or more, if it was shown and not all one number.
        self.other_widths: dict[str, None] = {}

    def add(self, name: str, outcome: Outcome, trial: Trial, expected: Any, actual: Any) -> None:
        self.outcomes[name].append((outcome, trial))
        if dtypes_of(actual) != dtypes_of(expected):
            self.other_widths[name] = None
        for tensor in tensors_in(expected) if outcome.kind.is_shown and len(self.contents[name]) < 2 else []:
            self.contents[name].update(zlib.crc32(repr(each).encode()) for each in np.unique(tensor)[:2])

    def worst(self, kind: Kind) -> list[tuple[str, Outcome, Trial]]:
        """For each value that has such outcomes, the worst; and the worst of those first."""
        found = ((name, *each) for name, outcomes in self.outcomes.items() for each in outcomes if each[0].kind is kind)
        by_name = {
            entry[0]: entry for entry in sorted(found, key=lambda entry: (not entry[2].is_extreme, entry[1].gap))
        }
        return sorted(by_name.values(), key=lambda entry: -entry[1].gap)

    def conclude(self, verdict: Verdict) -> None:
        if self.other_widths:
            verdict.notes.append(f"The result gives {listed(self.other_widths)} as floats of another width.")
        for name, outcome, trial in self.worst(Kind.TOO_WIDE):
            words = f"'{name}' is too sensitive to rounding for a fault to show, in {trial.words}: {outcome.words}."
            (verdict.notes if trial.is_extreme else verdict.not_shown).append(words)
        for name, outcome, trial in self.worst(Kind.UNMEASURED):
            words = f"'{name}' is beyond its tolerance in {trial.words}. It is not known whether rounding does that"
            verdict.not_shown.append(f"{words}: {outcome.words}.")
        for kind, words in REMARKS.items():
            verdict.notes += [words.format(name, outcome.words) for name, outcome, _ in self.worst(kind)[:MOST_REMARKS]]
        kinds = {name: {outcome.kind for outcome, _ in outcomes} for name, outcomes in self.outcomes.items()}
        unshown = [name for name in kinds if not any(kind.is_shown for kind in kinds[name])]
        # What never varies, such as a count of 0 or a shape, is no proof of the rest.
        is_worthless = unshown and not any(len(each) > 1 for each in self.contents.values())
        for kind, words in NOT_SHOWN.items():
            names = [name for name in (kinds if kind is Kind.FLIPS else unshown) if kind in kinds[name]]
            if names:
                (verdict.not_shown if is_worthless else verdict.notes).append(words.format(listed(names)))
        if is_worthless and not verdict.not_shown:
            verdict.not_shown.append(f"No trial could show a fault in {listed(unshown)}.")
