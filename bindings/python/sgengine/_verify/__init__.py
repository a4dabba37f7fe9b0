"""sgengine verify. The outputs decide, over several trials. Single nodes are looked at only to say where."""

import math
from dataclasses import replace
from pathlib import Path

from sgengine._devices import Device, Provider, UsersRunner, load, runtime_for
from sgengine._errors import Error, counted, listed
from sgengine._flow import narrowest_types
from sgengine._formats import FOR_CACHED_OP, Model, Runtime, module_for
from sgengine._pieces import Pieces
from sgengine._progress import show_progress
from sgengine._request import Request
from sgengine._trials import Trials
from sgengine._verify.bench import Bench, pair_draws
from sgengine._verify.chain import Chain, PieceFails
from sgengine._verify.compare import Gap
from sgengine._verify.device import DeviceCheck, note_nodes_taken
from sgengine._verify.opening import needs_naive_engine, open_original, open_result, with_what_is_fixed
from sgengine._verify.pieces import verify_pieces
from sgengine._verify.verdict import Finding, Verdict
from sgengine._verify.whole import Whole, broken_promises, misnamed_outputs
from sgengine._worker import Stopped, Worker


def note_bodies_not_run(bench: Bench) -> None:
    try:
        bodies = bench.worker.call(bench.original.bodies_not_run, [trial.feed for trial in bench.trials])
    except Error:
        bench.verdict.notes.append("It is not known which branches ran.")
        return
    if bodies:
        bench.verdict.notes.append(f"No trial ran {listed(bodies, quote='')}, so a fault there would not show.")


def note_lost_inputs(original: Model, result: Model, verdict: Verdict) -> None:
    """The outputs can agree all the same, but ONNX Runtime refuses an input that a model does not have."""
    kept = {each.name for each in result.declared_inputs()}
    lost = [each.name for each in original.declared_inputs() if each.name not in kept]
    if lost and original.holds_weights:
        verdict.notes.append(f"The result has no input {listed(lost)}, so its callers must leave that out.")


def check_pieces(bench: Bench, chain: Chain, device: Device | None, worker: Worker) -> None:
    """What is left to do for a folder, beside running it as a whole."""
    if chain.pieces.is_whole and not device:
        return
    show_progress("running each piece on the original's values")
    try:
        cases = bench.worker.call(chain.cases, [trial.feed for trial in bench.trials])
    except PieceFails as fault:
        words, piece = fault.args
        failure = Finding(Gap(math.inf, words.splitlines()[0]), piece.outputs[0].value, piece.name)
        if not any(each.subgraph for each in bench.verdict.differences):
            bench.verdict.differences = [failure]
        return
    except Error as fault:
        if bench.verdict.differences:
            return
        raise Error(f"the runtime {fault}") if isinstance(fault, Stopped) else fault from None
    if not chain.pieces.is_whole:
        verify_pieces(bench, chain, cases)
    if device:
        DeviceCheck(bench, chain, device, worker).verify(cases)
    skipped = [piece.name for piece in chain.pieces.pieces if piece not in cases]
    if skipped:
        bench.verdict.notes.append(
            f"The original lacks an input of {listed(skipped)}, so that did not run; use --host."
        )


def verify_one(request: Request, worker: Worker, users_worker: Worker, device_worker: Worker) -> Verdict:
    runtime = replace(runtime_for(request), optimize=request.optimize)
    device = UsersRunner(request.runner) if request.runner else Provider(runtime) if runtime.is_device else None
    original = open_original(request)
    result = open_result(original, request)
    request = with_what_is_fixed(request, original, result)
    if device:
        load(device, device_worker)
    is_whole = not isinstance(result, Chain) or result.pieces.is_whole
    verdict = Verdict(differences=misnamed_outputs(original, result) if is_whole else [])
    verdict.differences = verdict.differences or broken_promises(original, result)
    if verdict.differences:
        return verdict
    original.runtime, result.runtime = Runtime(seeds={}), Runtime(seeds=pair_draws(original.draws, result.draws))
    has_float16 = any("float16" in narrowest_types(each, ()).values() for each in (original, result))
    trials = Trials(original, worker, request, result.declared_inputs(), has_float16)
    bench = Bench(request, original, result, worker, users_worker, trials.all(request.trials), verdict)
    verdict.trials = len(bench.trials)
    if is_whole:
        # With pieces, a provider runs those of the devices, one by one.
        Whole(bench).verify(Runtime(optimize=runtime.optimize) if isinstance(result, Chain) else runtime)
    if isinstance(result, Chain):
        check_pieces(bench, result, device, device_worker)
        result.pieces.check_unchanged()
    elif isinstance(result, Model) and runtime.is_device and not verdict.differences:
        counts = worker.call(result.using(runtime).nodes_by_provider, bench.for_result(bench.trials[0].feed))
        note_nodes_taken(counts, runtime.provider or "", verdict)
    if isinstance(result, Model):
        note_lost_inputs(original, result, verdict)
    if original.has_states and (device or not is_whole):
        verdict.notes.append("Each piece started from its first states, so a fault in a later run would not show.")
    if not verdict.differences:
        note_bodies_not_run(bench)
    return replace(verdict, notes=list(dict.fromkeys(verdict.notes + trials.notes)))


def verify_with(request: Request, *workers: Worker) -> Verdict:
    """It goes through a folder's variants, up to the first that differs."""
    names = Pieces(request.result).variants if Path(request.result).is_dir() and not request.variant else []
    if not names:
        return verify_one(request, *workers)
    total = Verdict()
    for name in names:
        try:
            own = verify_one(replace(request, variant=name), *workers)
        except Error as fault:
            raise Error(f"the variant '{name}': {fault}") from fault
        total.not_shown += [f"{name}: {each}" for each in own.not_shown]
        total.notes += [f"{name}: {each}" for each in own.notes]
        total.compared, total.trials = f"{own.compared}, in {counted(len(names), 'variant')}", total.trials + own.trials
        if own.differences:
            return replace(
                total, differences=own.differences, notes=[f"That was in the variant '{name}'.", *total.notes]
            )
    return total


def verify(request: Request) -> Verdict:
    users_worker, device_worker = Worker(request.timeout), Worker(request.timeout)
    worker = Worker(request.timeout, FOR_CACHED_OP) if needs_naive_engine(request) else users_worker
    if worker.environment == users_worker.environment:
        worker = users_worker
    try:
        worker.start(module_for(Path(request.graph)))
        return verify_with(request, worker, users_worker, device_worker)
    finally:
        show_progress("")
        for each in (worker, users_worker, device_worker):
            each.stop()
