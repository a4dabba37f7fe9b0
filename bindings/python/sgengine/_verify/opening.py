"""Opens the models that a request names, for `verify` and for the other verbs that run them."""

from dataclasses import replace
from pathlib import Path

from sgengine._errors import Error
from sgengine._formats import Model, Runnable, has_cached_op, open_model
from sgengine._pieces import Pieces
from sgengine._request import Request
from sgengine._verify.chain import Chain


def optional_path(path: str | None) -> Path | None:
    return Path(path) if path else None


def open_original(request: Request) -> Model:
    original = open_model(Path(request.graph), optional_path(request.params))
    if request.provider and not original.has_providers:
        raise Error(f"{original.path}: --provider is for ONNX models")
    return original


def open_result(original: Model, request: Request) -> Runnable:
    if not Path(request.result).is_dir():
        if request.runner or request.variant:
            flag = "--runner" if request.runner else "--variant"
            raise Error(f"{flag} needs a folder of pieces as the result; sgengine run --split DIR writes one")
        result = open_model(Path(request.result), optional_path(request.result_params or request.params))
        if type(result) is not type(original):
            raise Error(f"expected {result.path} to have the format of {original.path}")
        result.compare_with(original)
        return result
    if request.result_params:
        raise Error("--result-params is for a model; pieces have their own weights")
    chain = Chain(Path(request.result), original, request.variant)
    if not request.params and any(piece.params for piece in chain.pieces.pieces):
        raise Error("the pieces have weights; give the original's with --params")
    if any(type(model) is not type(original) for model in chain.models.values()):
        raise Error(f"expected the pieces in {request.result} to have the format of {original.path}")
    return chain


def with_what_is_fixed(request: Request, original: Model, result: Runnable) -> Request:
    """A folder's manifest has the sizes and the values that its pieces were made for, even of inputs that they lack."""
    if not isinstance(result, Chain):
        return request
    inputs = original.declared_inputs()
    known = {each.name for each in inputs} | {size for each in inputs for size in each.shape or []}
    sizes = {symbol: size for symbol, size in result.pieces.sizes.items() if symbol in known}
    values = {name: elements for name, elements in result.pieces.fixed_values.items() if name in known}
    for symbol, size in sizes.items():
        if request.dims.get(symbol, size) != size:
            raise Error(f"--dim: the pieces were made for {symbol} = {size}")
    return replace(request, dims=sizes | request.dims, values=values | request.values)


def needs_naive_engine(request: Request) -> bool:
    result = Path(request.result)
    paths = [piece.path for piece in Pieces(result).pieces] if result.is_dir() else [result]
    return any(map(has_cached_op, [Path(request.graph), *paths]))
