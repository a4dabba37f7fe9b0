"""sgengine verify. It compares outputs first, and looks at single nodes only if those differ."""

from pathlib import Path

from sgengine._errors import Error
from sgengine._feed import make_trial
from sgengine._formats import Model, Runtime, open_model, prepare_runtime
from sgengine._pieces import Pieces
from sgengine._request import Request
from sgengine._streams import diverted
from sgengine._verify.device import load_runner, provider_runner
from sgengine._verify.models import verify_model
from sgengine._verify.pieces import verify_pieces
from sgengine._verify.verdict import Verdict


def optional_path(path: str | None) -> Path | None:
    return Path(path) if path else None


def of_model(original: Model, request: Request, runtime: Runtime) -> Verdict:
    if request.runner:
        raise Error("--runner needs a folder of pieces as the result; sgengine run --split DIR writes one")
    result = open_model(Path(request.result), optional_path(request.result_params or request.params), runtime)
    if type(result) is not type(original):
        raise Error(f"expected {result.path} to have the format of {original.path}")
    trial = make_trial(original, request, result.declared_shapes())
    verdict = verify_model(original, result, trial, request.tolerance, runtime.is_plain)
    verdict.notes += trial.notes
    return verdict


def of_pieces(original: Model, request: Request, runtime: Runtime) -> Verdict:
    if request.result_params:
        raise Error("--result-params is for a model; pieces have their own weights")
    pieces, runner = Pieces(request.result), provider_runner(runtime) if runtime != Runtime() else None
    if not request.params and any(piece.params for piece in pieces.pieces):
        raise Error("the pieces have weights; give the original's with --params")
    if request.runner:
        runner = load_runner(request.runner)
    trial = make_trial(original, request, {end.value: end.shape for end in pieces.needed_ends if end.shape})
    verdict = verify_pieces(original, pieces, trial, request.tolerance, runner)
    verdict.notes += trial.notes
    return verdict


def verify(request: Request) -> Verdict:
    if not Path(request.result).is_dir():
        prepare_runtime([Path(request.result)])
    original = open_model(Path(request.graph), optional_path(request.params))
    runtime = Runtime(request.provider, request.provider_options, request.provider_library, request.optimize)
    # Standard output is for the verdict, so what a runner or its compiler prints goes elsewhere.
    with diverted(1, 2):
        return (of_pieces if Path(request.result).is_dir() else of_model)(original, request, runtime)
