"""Compares what a device makes of each piece with what the CPU does."""

import math
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sgengine._devices import Device, Unusable
from sgengine._errors import Error, counted
from sgengine._flow import reached_from
from sgengine._formats import Model, Step, Values
from sgengine._pieces import End, Piece
from sgengine._progress import show_progress
from sgengine._verify.bench import Bench
from sgengine._verify.chain import Case, Chain
from sgengine._verify.compare import Gap, is_float
from sgengine._verify.isolate import compare_steps
from sgengine._verify.judge import Judge, Kind
from sgengine._verify.pieces import Cases
from sgengine._verify.units import find_units, worst_first, wrong_units
from sgengine._verify.verdict import Finding, Tally, Verdict
from sgengine._worker import Stopped, Worker

RunOnDevice = Callable[[Piece, Values], list[Any]]


def end_for(name: str, value: Any) -> End:
    is_array = isinstance(value, np.ndarray)
    return End(name, name, name, value.shape if is_array else None, value.dtype.name if is_array else None)


def note_nodes_taken(counts: Mapping[str, int], provider: str, verdict: Verdict) -> None:
    """ONNX Runtime gives the CPU whatever a provider leaves, without a word."""
    taken = counts.get(provider, 0)
    words = f"{provider} took {taken} of {counted(sum(counts.values()), 'node')}, counted after any fusing"
    (verdict.notes if taken else verdict.not_shown).append(f"{words}." if taken else f"{words}, so only the CPU ran.")


class Inside:
    """Gives the device edited copies of one piece, to find the node at fault."""

    def __init__(self, run: RunOnDevice, piece: Piece, model: Model, values: Values) -> None:
        """`values` has all of the piece's, from a run on the CPU."""
        self.run, self.piece, self.model, self.steps, self.values = run, piece, model, model.steps, values

    def run_copy(self, steps: slice, names: Sequence[str], given: Values) -> Values:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, self.piece.path.name)
            needed = self.model.save_steps(steps, names, given, path)
            inputs = {name: self.values[value] for name, value in needed.items()}
            copy = replace(
                self.piece,
                path=path,
                inputs=tuple(end_for(name, value) for name, value in inputs.items()),
                outputs=tuple(end_for(name, self.values[name]) for name in names),
            )
            return dict(zip(names, self.run(copy, inputs)))

    def wrong_units(self) -> list[Finding]:
        return wrong_units(self.model, self.values, lambda given: self.run_copy(slice(None), list(given), given))

    def wrong_nodes(self, tolerance: float | None) -> list[Finding]:
        """Whole numbers are not given, since a compiler may need to know them as sizes."""
        names = [name for step in self.steps for name in step.outputs]
        from_inputs = reached_from((end.name for end in self.piece.inputs), self.steps, self.model.operators)
        arrays = {name: self.values[name] for name in names if isinstance(self.values[name], np.ndarray)}
        given = {name: array for name, array in arrays.items() if name in from_inputs and is_float(array)}
        actual = self.run_copy(slice(None), names, given)
        findings = compare_steps(self.model, self.values, actual, tolerance, False)
        return [each for each in findings if each.gap.differs][:1]

    def fails(self, start: int, stop: int) -> bool:
        steps, before = self.steps[start:stop], {name for step in self.steps[:start] for name in step.outputs}
        given = {name: self.values[name] for step in steps for name in step.inputs if name in before}
        if not all(isinstance(each, np.ndarray) for each in given.values()):
            return False
        show_progress(f"looking for the node of '{self.piece.name}' that fails, among {stop - start}")
        try:
            self.run_copy(slice(start, stop), [name for step in steps for name in step.outputs], given)
        except Error:
            return True
        return False

    def failing_step(self) -> Step | None:
        """By halving. None if nodes fail only together, or if the device fails on any copy, as compiled code does."""
        start, stop, has_run = 0, len(self.steps), False
        while stop - start > 1:
            middle = (start + stop) // 2
            if self.fails(start, middle):
                stop = middle
            elif self.fails(middle, stop):
                start, has_run = middle, True
            else:
                return None
        others = {step.op: position for position, step in enumerate(self.steps) if step.op != self.steps[start].op}
        is_sure = has_run or not others or any(not self.fails(at, at + 1) for at in list(others.values())[:3])
        return self.steps[start] if self.steps and is_sure else None


class DeviceCheck:
    def __init__(self, bench: Bench, chain: Chain, device: Device, worker: Worker) -> None:
        self.bench, self.chain, self.device, self.worker = bench, chain, device, worker
        self.tally, self.counts = Tally(), Counter[str]()

    def run(self, piece: Piece, inputs: Values) -> list[Any]:
        try:
            return self.worker.call(self.device.run, piece, inputs)
        except Stopped as fault:
            raise Error(f"{self.device.name} {fault}") from fault

    def inside(self, piece: Piece, model: Model, inputs: Values) -> Inside:
        return Inside(self.run, piece, model, self.bench.worker.call(model.all_values, inputs))

    def failure(self, inside: Inside, fault: Error) -> Finding:
        step, gap = inside.failing_step(), Gap(math.inf, str(fault))
        if step:
            return Finding(gap, next(iter(step.outputs), ""), None, step.name, step.op)
        self.bench.verdict.notes.append(f"No one node of '{inside.piece.name}' was found to be the cause.")
        return Finding(gap, inside.piece.outputs[0].value)

    def look_inside(self, inside: Inside, differing: Sequence[Finding]) -> list[Finding]:
        """Without `differing`, the outputs are within an allowance, which could hide a wrong unit."""
        try:
            found = inside.wrong_units() or (inside.wrong_nodes(self.bench.request.tolerance) if differing else [])
        except Error:
            found = []  # A runner of compiled code has only the piece's own outputs.
        if differing and not found:
            note = f"No value inside '{inside.piece.name}' was seen to differ, so the fault may be at an earlier node."
            self.bench.verdict.notes.append(note)
        return found or list(differing[:1])

    def check_piece(self, piece: Piece, cases: Sequence[Case]) -> list[Finding]:
        model, bench = self.chain.model_of(piece), self.bench
        judge = Judge(model, model.outputs, bench.worker, bench.request.tolerance, {}, False)
        makers = {name: step for step in model.steps for name in step.outputs}
        for trial, case in zip(bench.trials, cases):
            show_progress(f"running '{piece.name}' on the device, {trial.words}")
            try:
                outputs = self.run(piece, case.inputs)
            except Unusable:
                raise
            except Error as fault:
                return [self.failure(self.inside(piece, model, case.inputs), fault)]
            differing, is_plain = [], True
            for end, name, expected, actual in zip(piece.outputs, model.outputs, case.outputs, outputs):
                outcome = judge.judge(case.inputs, name, [expected], actual)
                self.tally.add(end.value, outcome, trial, expected, actual)
                is_plain = is_plain and outcome.kind.is_plain
                if outcome.kind is Kind.DIFFERENT:
                    place = (makers[name].name, makers[name].op) if name in makers else (None, None)
                    differing.append(Finding(Gap(math.inf, outcome.words), name, None, *place))
            if differing or (not is_plain and find_units(model)):
                found = self.look_inside(self.inside(piece, model, case.inputs), differing)
                if found:
                    return found
        if bench.request.provider:
            self.counts.update(self.worker.call(self.device.nodes_by_provider, piece, cases[0].inputs))
        return []

    def verify(self, cases: Cases) -> None:
        verdict, pieces = self.bench.verdict, [piece for piece in cases if not piece.is_host]
        if not pieces:
            raise Error("the folder has no piece of a device, outside the bodies of control flow")
        for piece in pieces:
            verdict.differences += [
                replace(each, subgraph=piece.name) for each in self.check_piece(piece, cases[piece])
            ]
        order = {piece.name: position for position, piece in enumerate(self.chain.pieces.pieces)}
        verdict.differences = worst_first(
            sorted(verdict.differences, key=lambda each: order.get(each.subgraph or "", len(order)))
        )
        verdict.compared += f", and {counted(len(pieces), 'piece')} on the device"
        if not verdict.differences:
            self.tally.conclude(verdict)
        if self.bench.request.provider and not verdict.differences:
            note_nodes_taken(self.counts, self.bench.request.provider, verdict)
        if self.chain.pieces.inner_count:
            verdict.notes.append(
                f"The device did not get {counted(self.chain.pieces.inner_count, 'piece')} in control flow."
            )
