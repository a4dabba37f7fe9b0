"""Gives one part to the device, and says whether it works."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgengine._devices import Device, RunnerFails, Unusable
from sgengine._errors import Error
from sgengine._formats import Model, Runtime, Values, open_model
from sgengine._pieces import Piece
from sgengine._probe.cases import Case
from sgengine._probe.words import cleaned
from sgengine._verify.device import Inside
from sgengine._verify.judge import Judge, Kind, Outcome
from sgengine._verify.units import find_units
from sgengine._worker import Stopped, TimedOut, Worker

Verdict = dict[str, Any]  # An sg.probe.Verdict.


def without_examples(words: str) -> str:
    """An element of a value may be a weight's."""
    return words.partition(";")[0]


@dataclass
class Examiner:
    device: Device
    device_worker: Worker
    host_worker: Worker
    tolerance: float | None
    folder: Path  # Of all parts.
    calls: int = 0
    prepared: Piece | None = None  # To run that one again takes no call.
    has_prepared: bool = False  # Any piece.

    def run(self, piece: Piece, inputs: Values) -> list[Any]:
        self.calls += piece != self.prepared
        self.prepared = None
        outputs = self.device_worker.call(self.device.run, piece, inputs)
        self.prepared = self.device_worker.call(self.device.prepared_piece)
        self.has_prepared = self.has_prepared or self.prepared is not None
        return outputs

    def failure(self, fault: Error) -> Verdict:
        if isinstance(fault, Unusable):
            raise fault
        if isinstance(fault, Stopped):
            return {"fault": "hung" if isinstance(fault, TimedOut) else "crashed", "words": f"it {fault}"}
        words = fault.args[1] if isinstance(fault, RunnerFails) else str(fault)
        return {"fault": "refused", "words": cleaned(words, self.folder) or "it failed", "trace": str(fault)}

    def outcomes(self, model: Model, case: Case, outputs: list[Any]) -> list[Outcome]:
        judge = Judge(model, model.outputs, self.host_worker, self.tolerance, {}, False)
        rows = zip(model.outputs, case.outputs, outputs)
        return [judge.judge(case.inputs, name, [expected], actual) for name, expected, actual in rows]

    def wrong_units(self, piece: Piece, model: Model, inputs: Values) -> list[dict[str, str]]:
        """One more call judges them all, each on the host's values. A device may refuse that copy of the part."""
        try:
            found = Inside(self.run, piece, model, self.host_worker.call(model.all_values, inputs)).wrong_units()
        except Error:
            return []
        return [{"value": each.value, "words": without_examples(each.gap.words)} for each in found]

    def examine(self, piece: Piece, case: Case) -> Verdict:
        try:
            outputs = self.run(piece, case.inputs)
        except Error as fault:
            return self.failure(fault)
        model = open_model(piece.path, piece.params)
        outcomes = self.outcomes(model, case, outputs)
        could_hide_a_unit = not all(each.kind.is_plain for each in outcomes) and len(find_units(model)) > 1
        if units := could_hide_a_unit and self.wrong_units(piece, model, case.inputs):
            return {"fault": "wrong", "words": units[0]["words"], "units": units}
        wrong = next((each for each in outcomes if each.kind is Kind.DIFFERENT), None)
        if wrong:
            return {"fault": "wrong", "words": without_examples(wrong.words)}
        return {"is_unjudged": any(each.kind in (Kind.TOO_WIDE, Kind.UNMEASURED, Kind.FLIPS) for each in outcomes)}

    def is_wrong_on_host(self, piece: Piece, case: Case) -> bool:
        model = open_model(piece.path, piece.params)
        try:
            outputs = self.host_worker.call(model.using(Runtime(optimize=True)).run, case.inputs)
        except Error:
            return False
        return any(each.kind is Kind.DIFFERENT for each in self.outcomes(model, case, outputs))
