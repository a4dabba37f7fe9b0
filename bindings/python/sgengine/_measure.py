"""sgengine measure"""

import statistics
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sgengine._devices import Device, Provider, UsersRunner, failing_in_runner, load, runtime_for
from sgengine._errors import Error, counted
from sgengine._formats import FOR_CACHED_OP, Model, Values
from sgengine._pieces import Piece, Pieces, Runner, run_in_turn
from sgengine._progress import show_progress
from sgengine._request import Request
from sgengine._timing import busy_warnings, host_block, in_turns, time_block, time_model
from sgengine._trials import Trials
from sgengine._verify.bench import with_widths_of
from sgengine._verify.chain import Chain
from sgengine._verify.opening import needs_naive_engine, open_original, open_result, with_what_is_fixed
from sgengine._verify.whole import misnamed_outputs
from sgengine._worker import Stopped, Worker

# Two runs of one model differ by about this much.
LEAST_DIFFERENCE = 1.03
MOST_ROWS = 20


class TimedPieces:
    """Runs a folder as users do, with `Pieces`, and notes the time of each piece. It lives in a worker."""

    def __init__(self, folder: Path, variant: str | None, device: Device | None) -> None:
        self.folder, self.variant, self.device = folder, variant, device
        self.seconds: dict[str, list[float]] = defaultdict(list)

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self.folder, variant=self.variant)

    def runner_for(self, piece: Piece) -> Runner | None:
        return self.device.runner if self.device and not piece.is_host else None

    def run(self, feed: Values) -> None:
        def run_piece(piece: Piece, inputs: Values) -> list[Any]:
            start = time.perf_counter()
            outputs = self.pieces._run_piece(piece, inputs, feed, self.runner_for(piece))
            self.seconds[piece.name].append(time.perf_counter() - start)
            return outputs

        with failing_in_runner():
            run_in_turn(self.pieces, feed, run_piece)

    def block(self, feed: Values) -> tuple[list[float], dict[str, list[float]]]:
        self.seconds.clear()
        runs = time_block(lambda: self.run(feed))
        return runs, {name: each[-len(runs) :] for name, each in self.seconds.items()}


@dataclass(frozen=True)
class Times:
    median: float
    spread: tuple[float, float]  # Half of the runs lie in it.
    runs: int

    @staticmethod
    def of(seconds: Sequence[float]) -> "Times":
        low, high = np.percentile(seconds, [25, 75])
        return Times(statistics.median(seconds), (float(low), float(high)), len(seconds))


def verdict_of(original: Times, result: Times) -> str:
    if result.spread[0] > original.spread[1] and result.median > LEAST_DIFFERENCE * original.median:
        return "loss"
    if result.spread[1] < original.spread[0] and LEAST_DIFFERENCE * result.median < original.median:
        return "gain"
    return "unclear"


def facts_of(original: Times, result: Times, pieces: Mapping[Piece, Times], has_device: bool) -> dict[str, Any]:
    rows = [
        {"name": piece.name, "strategy": piece.strategy, "on_device": has_device and not piece.is_host}
        | {"seconds": times.median, "spread": times.spread}
        for piece, times in pieces.items()
    ]
    head = {"format": 1, "verdict": verdict_of(original, result), "original": original.median, "result": result.median}
    spreads = {"original_spread": original.spread, "result_spread": result.spread}
    return head | spreads | {"original_runs": original.runs, "result_runs": result.runs, "pieces": rows}


def shown(seconds: float) -> str:
    number, unit = next(
        ((seconds / size, unit) for unit, size in (("s", 1), ("ms", 1e-3)) if seconds >= size), (seconds * 1e6, "us")
    )
    return f"{number:.{2 if number < 10 else 1 if number < 100 else 0}f} {unit}"


def headline(facts: Mapping[str, Any]) -> str:
    ratio = facts["result"] / facts["original"]
    if facts["verdict"] == "gain":
        return f"A gain: the result is {1 / ratio:.2f} times as fast as the original."
    if facts["verdict"] == "loss":
        return f"A loss: the result takes {ratio:.2f} times as long as the original."
    return f"No clear gain: the result takes {ratio:.2f} times as long as the original, which may be noise."


def lines(facts: Mapping[str, Any]) -> list[str]:
    def cells(name: str, seconds: float, spread: Sequence[float], note: str) -> list[str]:
        return [name, shown(seconds), f"{shown(spread[0])} to {shown(spread[1])}", note]

    rows = [["", "median", "half of the runs", ""]]
    rows += [
        cells(each, facts[each], facts[f"{each}_spread"], counted(facts[f"{each}_runs"], "run"))
        for each in ("original", "result")
    ]
    slowest = sorted(facts["pieces"], key=lambda each: -each["seconds"])[:MOST_ROWS]
    rows += [
        cells(f"  {each['name']}", each["seconds"], each["spread"], "device" if each["on_device"] else "host")
        for each in facts["pieces"]
        if each in slowest
    ]
    widths = [max(map(len, column)) for column in zip(*rows)]
    table = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
    rest = len(facts["pieces"]) - len(slowest)
    return [
        headline(facts),
        *table,
        *[f"  and {counted(rest, 'quicker piece')}; --json lists them"][:rest],
        *facts["notes"],
    ]


def measure_with(request: Request, host: Worker, other: Worker) -> dict[str, Any]:
    """Each model has a process of its own, as it has for a user."""
    runtime = replace(runtime_for(request), optimize=True)
    original = open_original(request)
    result = open_result(original, request)
    request = with_what_is_fixed(request, original, result)
    if isinstance(result, Chain) and not result.pieces.is_whole:
        raise Error(f"{request.result} lacks the host's pieces, so it cannot run the model; split it with --host")
    if misnamed := misnamed_outputs(original, result):
        raise Error(f"{request.result} is no result of {original.path}: {misnamed[0].gap.words}")
    device = UsersRunner(request.runner) if request.runner else Provider(runtime) if request.provider else None
    if device:
        load(device, other)
    trials = Trials(original, host, request, result.declared_inputs())
    feed = trials.all(0 if trials.given else 1)[0].feed
    results_feed = with_widths_of(result, feed)
    pieces = result.pieces.pieces if isinstance(result, Chain) else []
    by_piece: dict[Piece, list[float]] = {piece: [] for piece in pieces}
    subject = (
        TimedPieces(Path(request.result), request.variant, device)
        if pieces
        else result.using(replace(runtime, is_alone=True))
    )

    def time_result() -> list[float]:
        if not isinstance(subject, TimedPieces):
            assert isinstance(subject, Model)
            return other.do(subject, time_model, results_feed)
        runs, by_name = other.call(subject.block, results_feed | original.weights)
        for piece in pieces:
            by_piece[piece] += by_name[piece.name]
        return runs

    notes = [f"Warning: {each}." for each in busy_warnings()]
    show_progress("timing the original and the result in turns")
    before, after = in_turns([host_block(original, host, feed), time_result])
    if not device:
        notes.append("No --runner or --provider was given, so all of it ran on the host.")
    times = {piece: Times.of(seconds) for piece, seconds in by_piece.items()}
    return facts_of(Times.of(before), Times.of(after), times, bool(device)) | {"notes": notes + trials.notes}


def measure(request: Request) -> dict[str, Any]:
    host, other = (
        Worker(request.timeout),
        Worker(request.timeout, FOR_CACHED_OP if needs_naive_engine(request) else None),
    )
    try:
        return measure_with(request, host, other)
    except Stopped as fault:
        raise Error(f"a run {fault}") from fault
    finally:
        show_progress("")
        host.stop()
        other.stop()
