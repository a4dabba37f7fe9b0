"""Times each case of the benchmark again, in turns with the last release."""

import itertools
import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

OUTPUT_FLAGS = ("-o", "--split", "--report")
# Two builds of the same sources differ by about this much from run to run.
NOISE, NOISE_SECONDS = 1.05, 0.0002
# A case gets rounds until it has had this long. One that seems slower gets more, since noise only ever adds time,
# and a slow spell of a shared machine can last for half a minute.
SECONDS, MOST_ROUNDS, MOST_ATTEMPTS, ATTEMPTS_PER_DROP = 0.5, 40, 16, 4


def is_loss(released: float, now: float) -> bool:
    return now > NOISE * released + NOISE_SECONDS


def redirected(arguments: list) -> list[str]:
    """Each output goes to a folder of its own, beside where it was to go."""
    words = list(map(str, arguments))
    for position, flag in enumerate(words[:-1]):
        if flag in OUTPUT_FLAGS and words[position + 1] != os.devnull:
            path = Path(words[position + 1])
            words[position + 1] = str(path.parent / f"in-turns{flag}" / f"{flag.strip('-')}{path.suffix}")
    return words


def clear_outputs(arguments: list[str]) -> None:
    for flag, path in itertools.pairwise(arguments):
        if flag in OUTPUT_FLAGS and path != os.devnull:
            shutil.rmtree(Path(path).parent, ignore_errors=True)
            Path(path).parent.mkdir()


@dataclass
class Comparison:
    ours: Path
    released: Path
    seconds_of: Callable[[list], float]
    cases: dict[str, tuple[float, float] | None] = field(default_factory=dict)  # None if the release cannot run it.

    def time(self, program: Path, arguments: list[str]) -> float:
        clear_outputs(arguments)
        return self.seconds_of([program, *arguments])

    def best_times(self, released: Path, arguments: list[str]) -> tuple[float, float]:
        theirs, ours = [], []
        for attempt in range(1, MOST_ATTEMPTS + 1):
            while len(ours) < attempt or (sum(ours) < attempt * SECONDS and len(ours) < attempt * MOST_ROUNDS):
                theirs.append(self.time(released, arguments))
                ours.append(self.time(self.ours, arguments))
            # One lucky run would otherwise decide every later attempt, so both sides lose their very best.
            best = sorted(theirs)[attempt // ATTEMPTS_PER_DROP], sorted(ours)[attempt // ATTEMPTS_PER_DROP]
            if not is_loss(*best):
                break
        clear_outputs(arguments)
        return best

    def notice(self, command: list) -> None:
        """It is told of every command, and compares each of ours the first time."""
        arguments = redirected(command[1:])
        name = " ".join(arguments)
        if command[0] != self.ours or name in self.cases:
            return
        try:
            self.cases[name] = self.best_times(self.released, arguments)
        except subprocess.CalledProcessError:
            self.cases[name] = None
