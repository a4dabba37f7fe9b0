"""Verifies the later runs of a model with states. The other checks start each run from the first states."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from sgengine._errors import Error, first_line
from sgengine._formats import Runnable, Runtime, Values
from sgengine._verify.bench import Bench
from sgengine._verify.compare import Gap, Yardstick, compare, form_of
from sgengine._verify.judge import Judge
from sgengine._verify.verdict import Finding

# A state may be a window over many earlier inputs, and reach an output only as they pass through it.
RUNS_IN_A_ROW = 32


def run_in_a_row(model: Runnable, feeds: Sequence[Values]) -> list[list[Any]]:
    return [model.run(feed) for feed in feeds]


def feeds_in_a_row(bench: Bench) -> list[Values]:
    """They have one form, since to resize a model resets its states."""
    form = form_of(list(bench.trials[0].feed.values()))
    feeds = [each.feed for each in bench.trials if form_of(list(each.feed.values())) == form and not each.is_extreme]
    return list(itertools.islice(itertools.cycle(feeds or [bench.trials[0].feed]), RUNS_IN_A_ROW))


def verify_later_runs(bench: Bench, took_allowance: bool) -> None:
    """If even a first run took an allowance for rounding, a later one that differs shows no fault."""
    feeds, names, verdict = feeds_in_a_row(bench), bench.original.outputs, bench.verdict
    try:
        expected = bench.worker.do(bench.original.using(Runtime()), run_in_a_row, feeds)
    except Error as fault:
        verdict.not_shown.append(f"The original fails in a later run: {first_line(fault)}")
        return
    try:
        actual = bench.worker.do(bench.result.using(Runtime()), run_in_a_row, list(map(bench.for_result, feeds)))
    except Error as fault:
        verdict.differences = [Finding(Gap(math.inf, f"a later run fails: {first_line(fault)}"), names[0])]
        return
    judge = Judge(bench.original, names, bench.worker, bench.request.tolerance, {}, False)
    for number, runs in enumerate(zip(expected, actual), 1):
        wrong = [
            Finding(Gap(math.inf, compare(right, value, Yardstick(0)).words), name)
            for name, right, value in zip(names, *runs)
            if not judge.within_tolerance(name, right, value, judge.step_of(feeds[0], name))
        ]
        place = f"run {number} in a row, with the states that the earlier ones left"
        if wrong and took_allowance:
            verdict.not_shown.append(f"'{wrong[0].value}' is beyond its tolerance in {place}. Rounding may do that.")
        elif wrong:
            verdict.differences = wrong
            verdict.notes.insert(0, f"That was in {place}.")
        if wrong:
            return
