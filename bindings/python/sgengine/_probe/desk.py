"""Answers the command's questions about the parts of one model after another."""

import statistics
import sys
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from sgengine._command import WARNING_PREFIX
from sgengine._devices import Device, Provider, Unusable, UsersRunner, load, runtime_for
from sgengine._errors import Error
from sgengine._flow import narrowest_types
from sgengine._formats import Model, Runtime, Values, open_model, prepare_runtime
from sgengine._measure import TimedPieces
from sgengine._pieces import Piece, Pieces
from sgengine._probe.cases import Cases
from sgengine._probe.examiner import Examiner, Verdict
from sgengine._probe.reproducer import Reproducer
from sgengine._request import Request
from sgengine._timing import busy_warnings, calmest, host_block, host_time, host_times, time_block, time_model
from sgengine._trials import Trials
from sgengine._verify.bench import with_widths_of
from sgengine._verify.compare import tensors_in
from sgengine._verify.opening import open_original
from sgengine._worker import Stopped, Worker

Answer = dict[str, Any]

# Between two pieces of a device the host runs, so a small piece finds the device's threads asleep and its caches cold.
PAUSE_SECONDS, COLD_RUNS = 0.002, 7


def cold_seconds(call: Callable[[], Any]) -> float:
    call()
    times = []
    for _ in range(COLD_RUNS):
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@lru_cache(maxsize=1)
def host_model(piece: Piece) -> Model:
    return open_model(piece.path, piece.params).using(Runtime(optimize=True))


def time_device(device: Device, piece: Piece, inputs: Values) -> list[float]:
    return time_block(partial(device.call, piece, inputs))


def time_both(device: Device, piece: Piece, inputs: Values) -> list[float]:
    model = host_model(piece)
    return time_block(lambda: (device.call(piece, inputs), model.run(inputs)))


def cold_on_device(device: Device, piece: Piece, inputs: Values) -> float:
    return cold_seconds(partial(device.call, piece, inputs))


def cold_on_host(model: Model, inputs: Values) -> float:
    return cold_seconds(partial(model.run, inputs))


def goes_by_data(model: Model) -> bool:
    """Whether other numbers give it other shapes, or send it another way."""
    return any(step.op in model.operators.control_flow | model.operators.dynamic_shape for step in model.deep_steps)


class Desk:
    def __init__(self, request: Request, folder: Path) -> None:
        runtime = replace(runtime_for(request), optimize=True, takes_all=True)
        self.request, self.device = request, UsersRunner(request.runner) if request.runner else Provider(runtime)
        self.device_worker, self.host_worker = Worker(request.timeout), Worker(request.timeout)
        self.examiner = Examiner(self.device, self.device_worker, self.host_worker, request.tolerance, folder)

    def __enter__(self) -> "Desk":
        return self

    def __exit__(self, *_: object) -> None:
        self.device_worker.stop()
        self.host_worker.stop()

    @property
    def calls(self) -> int:
        return self.examiner.calls

    def open(self, question: Mapping[str, Any]) -> Answer:
        """The inputs are made for the user's file. The values come from the model as the passes have left it."""
        assumed = {key: question[key] for key in ("shapes", "dims", "dtypes")}
        request, folder = replace(self.request, graph=question["original"], **assumed), Path(question["folder"])
        prepare_runtime([Path(request.graph)])
        original = open_original(request)
        load(self.device, self.device_worker)
        self.model = open_model(folder / "model", folder / "params" if request.params else None)
        has_float16 = "float16" in narrowest_types(self.model, ()).values()
        trials = Trials(original, self.host_worker, request, self.model.declared_inputs(), has_float16)
        feeds = [with_widths_of(self.model, each.feed) for each in trials.all(request.trials)]
        self.cases = Cases(self.model, self.host_worker, feeds)
        self.needs_all_trials = request.trials is not None or goes_by_data(self.model)
        return {
            "notes": trials.notes,
            "trials": len(feeds),
            "shapes": {name: each.shape for name, each in feeds[0].items()},
        }

    def try_piece(self, piece: Piece, borders: Collection[str]) -> Verdict:
        """A call may compile for minutes. So unless the further trials are needed, only a prepared piece gets them."""
        is_unjudged = True
        for trial in range(len(self.cases.feeds)):
            verdict = self.examiner.examine(piece, self.cases.of_piece(piece, trial, borders))
            if "fault" in verdict:
                return verdict | {"trial": trial}
            is_unjudged = is_unjudged and verdict["is_unjudged"]
            if not (self.needs_all_trials or self.examiner.has_prepared):
                break
        return {"is_unjudged": is_unjudged, "trials": trial + 1}

    def time(self, piece: Piece, is_whole: bool) -> Answer:
        """Gives nothing for a part that fails."""
        case, on_device, on_host = self.cases.of_part(piece, 0), self.device_worker, self.host_worker
        model = host_model(piece)
        try:
            if is_whole:
                blocks = [
                    lambda: on_device.do(self.device, time_device, piece, case.inputs),
                    lambda: on_host.do(model, time_model, case.inputs),
                    lambda: on_device.do(self.device, time_both, piece, case.inputs),
                ]
                times = dict(zip(("device", "host", "both"), calmest(blocks)))
            else:
                times = {"device": on_device.do(self.device, cold_on_device, piece, case.inputs)}
                times["host"] = on_host.do(model, cold_on_host, case.inputs)
        except Unusable:
            raise
        except Error:
            return {}
        ends = tensors_in([*case.inputs.values(), *case.outputs])
        return times | {"bytes": sum(each.nbytes for each in ends)}

    def time_split(self, folder: Path) -> Answer:
        """As `measure` does. The pieces get a new process, since a device may not let itself be opened twice."""
        pieces, feed = TimedPieces(folder, None, self.device), self.cases.feeds[0]
        blocks = [
            lambda: self.device_worker.call(pieces.block, feed | self.model.weights)[0],
            host_block(self.model, self.host_worker, feed),
        ]
        self.device_worker.stop()
        try:
            return dict(zip(("split", "host"), calmest(blocks)))
        except Error as fault:
            return {"fault": self.examiner.failure(fault)["words"]}
        finally:
            self.device_worker.stop()

    def times_on_host(self) -> Answer:
        for warning in busy_warnings():
            print(WARNING_PREFIX + warning, file=sys.stderr)
        times = host_times(self.model, self.host_worker, self.cases.feeds[0])
        seconds = {step.name: times.get(step.outputs[0], 0) for step in self.model.steps if step.outputs}
        return {"seconds": seconds, "total": sum(times.values())}

    def about_part(self, question: Mapping[str, Any]) -> Answer:
        piece = Pieces(question["folder"]).pieces[0]
        if question["ask"] == "try_piece":
            return self.try_piece(piece, question["borders"])
        if question["ask"] == "time":
            return self.time(piece, question["is_whole"])
        case = self.cases.of_part(piece, question["trial"])
        if question["ask"] == "host":
            return {"is_wrong": self.examiner.is_wrong_on_host(piece, case)}
        # A prepared piece may fail only in its second run.
        first = self.cases.of_part(piece, 0) if question["trial"] and self.examiner.has_prepared else None
        verdict = self.examiner.examine(piece, first) if first else {}
        if "fault" not in verdict:
            verdict = self.examiner.examine(piece, case)
        if question["ask"] == "save" and "fault" in verdict:
            return {"is_random": Reproducer(self.examiner, piece, case, verdict).save(Path(question["to"]))}
        return verdict

    def answer(self, question: Mapping[str, Any]) -> Answer:
        try:
            if question["ask"] == "open":
                return self.open(question)
            if question["ask"] == "time_split":
                return self.time_split(Path(question["folder"]))
            if question["ask"] == "host_time":
                return {"total": host_time(self.model, self.host_worker, self.cases.feeds[0])}
            return self.times_on_host() if question["ask"] == "host_profile" else self.about_part(question)
        except Stopped as fault:
            raise Error(f"on the host, the model {fault}") from fault
