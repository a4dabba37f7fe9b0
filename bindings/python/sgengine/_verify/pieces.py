"""Verifies a result that is a folder of pieces: first the pieces themselves, and then the device that runs them."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from sgengine._errors import Error, counted, listed
from sgengine._feed import Trial
from sgengine._formats import Model, Step, Values, open_model
from sgengine._pieces import Piece, Pieces, Runner
from sgengine._verify.compare import compare
from sgengine._verify.device import check_device
from sgengine._verify.isolate import Reference
from sgengine._verify.models import verify_whole
from sgengine._verify.verdict import Finding, Verdict


class Comparison:
    def __init__(self, original: Model, pieces: Pieces, trial: Trial, tolerance: float | None) -> None:
        self.original, self.pieces, self.trial, self.tolerance = original, pieces, trial, tolerance
        self.feed = trial.feed | original.weights
        self.skipped: dict[str, None] = {}

    def open(self, piece: Piece) -> Model:
        """A model is not kept, since all of them together hold the weights more than once."""
        model = open_model(piece.path, piece.params)
        model.compare_with(self.original)
        return model

    def steps_of(self, piece: Piece) -> list[Step]:
        """With the names that the piece's inputs have in the whole model."""
        names = {end.name: end.value for end in piece.inputs}
        return [
            replace(step, inputs=[names.get(name, name) for name in step.inputs]) for step in self.open(piece).steps
        ]

    @cached_property
    def steps(self) -> list[Step]:
        return [step for piece in self.pieces.pieces for step in self.steps_of(piece)]

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.original, self.feed, self.steps, {end.value: end.name for end in self.pieces.output_ends})

    @property
    def expected(self) -> Values:
        return self.reference.expected

    def each_piece(self) -> Iterator[tuple[Piece, Model, Values]]:
        """With the original's values as its inputs. One that a pass has added comes from the piece that makes it."""
        added: dict[Hashable, Any] = {}
        for piece in self.pieces.pieces:
            if any(end.value not in self.expected and end.key not in added for end in piece.inputs):
                self.skipped[piece.name] = None
                continue
            model = self.open(piece)
            inputs = {end.name: self.expected.get(end.value, added.get(end.key)) for end in piece.inputs}
            yield piece, model, inputs
            if any(end.value not in self.expected for end in piece.outputs):
                added.update(zip((end.key for end in piece.outputs), model.run(inputs)))

    def is_folded(self, finding: Finding, made: Values) -> bool:
        """Whether a pass has folded the value's reader into it. Without the host's pieces, only numbers can tell."""
        if self.pieces.is_whole or not finding.gap.differs or finding.value not in made:
            return False
        present = {step.name for step in self.steps}
        readers = (step for step in self.original.steps if finding.value in step.inputs and step.name not in present)
        later = (self.expected[each] for step in readers for each in step.outputs if each in self.expected)
        return any(not compare(each, made[finding.value], self.tolerance).differs for each in later)

    def compare_nodes(self) -> list[Finding]:
        findings = []
        for piece, model, inputs in self.each_piece():
            own, made = self.reference.compare_nodes(model, inputs, self.tolerance)
            findings += [replace(each, subgraph=piece.name) for each in own if not self.is_folded(each, made)]
        return findings

    def check_pieces(self) -> Verdict:
        if self.pieces.is_whole:
            run = partial(self.pieces.run, self.feed)
            return verify_whole(self.original, self.trial, run, self.compare_nodes, self.tolerance, True)
        findings = self.compare_nodes()
        if not findings:
            raise Error("no value of the pieces has the name of one in the original, so nothing can be compared")
        return Verdict(counted(len(findings), "value"), [each for each in findings if each.gap.differs])

    def add_device(self, verdict: Verdict, runner: Runner) -> None:
        count = 0
        for piece, model, inputs in self.each_piece():
            if not piece.is_host:
                count += 1
                check_device(piece, model, inputs, runner, self.tolerance, verdict)
        if not count:
            raise Error("the folder has no piece of a device, outside the bodies of control flow")
        order = {piece.name: position for position, piece in enumerate(self.pieces.pieces)}
        verdict.differences.sort(key=lambda each: order.get(each.subgraph or "", len(order)))
        verdict.compared += f", and {counted(count, 'piece')} on the device"
        if self.pieces.inner_count:
            verdict.notes.append(f"The device did not get {counted(self.pieces.inner_count, 'piece')} in control flow.")


def verify_pieces(
    original: Model, pieces: Pieces, trial: Trial, tolerance: float | None, runner: Runner | None
) -> Verdict:
    comparison = Comparison(original, pieces, trial, tolerance)
    verdict = comparison.check_pieces()
    if runner:
        comparison.add_device(verdict, runner)
    pieces.check_unchanged()
    if comparison.skipped:
        verdict.notes.append(
            f"The original lacks an input of {listed(comparison.skipped)}, so that did not run; use --host."
        )
    return verdict
