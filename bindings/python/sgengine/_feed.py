"""Makes the inputs for a run: from the user's file, and else from a seed."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgengine._errors import Error, failing_as, listed
from sgengine._formats import Input, Model, Values
from sgengine._request import Request

# For a size that nobody has given. They differ, so that two axes cannot be swapped unseen.
FIRST_SIZE, OTHER_SIZE = 2, 5
# A tensor as small as this is often a rate or a scale, which must be positive and not tiny.
MOST_ELEMENTS_OF_A_SETTING = 4
# Token ids pass through these on their way to a table.
LAYOUT_OPS = {
    "Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Concat", "Expand",
    "transpose", "SwapAxis", "expand_dims", "squeeze", "slice", "slice_axis", "SliceChannel", "_copy",
}  # fmt: skip
WEIGHT_ENDINGS = ("weight", "bias", "beta", "mean", "parameters")
POSITIVE_ENDINGS = ("gamma", "var")


@dataclass
class Trial:
    """Inputs on which the original runs."""

    feed: Values
    outputs: list[Any]
    notes: list[str]


def check_names(names: Iterable[str], known: Iterable[str], what: str) -> None:
    known = list(dict.fromkeys(known))
    unknown = [name for name in names if name not in known]
    if unknown:
        raise Error(f"{listed(unknown)} is no {what} of the model; it has {listed(known) or 'none'}")


def read_arrays(path: str | None) -> Values:
    if not path:
        return {}
    with failing_as(f"{path}: expected a file of numpy.savez"), open(path, "rb") as file:
        return dict(np.lib.npyio.NpzFile(file))


def find_table_sizes(model: Model) -> dict[str, int]:
    sizes = model.table_sizes()
    for step in reversed(model.steps):
        rows = [sizes[name] for name in step.outputs if name in sizes]
        if rows and step.op in LAYOUT_OPS and step.inputs:
            sizes[step.inputs[0]] = min(*rows, sizes.get(step.inputs[0], rows[0]))
    return sizes


class Sizes:
    """Settles the open sizes of the inputs."""

    def __init__(self, inputs: list[Input], request: Request, shapes: Mapping[str, Sequence[int]]) -> None:
        symbols = [size for each in inputs for size in each.shape or [] if isinstance(size, str) and size != "?"]
        check_names(request.dims, symbols, "symbol")
        self.symbols, self.shapes = dict(request.dims), shapes
        self.guessed: list[str] = []
        for each in inputs:
            self.learn(each, shapes.get(each.name, []))

    def learn(self, declared: Input, shape: Sequence[int | str]) -> None:
        for symbol, size in zip(declared.shape or [], shape):
            if isinstance(symbol, str) and symbol != "?" and isinstance(size, int):
                self.symbols.setdefault(symbol, size)

    def size_of(self, declared: Input, axis: int, size: int | str) -> int:
        if isinstance(size, int):
            return size
        name = f"axis {axis} of {declared.name}" if size == "?" else size
        if name not in self.symbols:
            self.symbols[name] = OTHER_SIZE if axis else FIRST_SIZE
            self.guessed.append(f"{name} = {self.symbols[name]}")
        return self.symbols[name]

    def shape_of(self, declared: Input) -> Sequence[int]:
        if declared.name in self.shapes:
            return self.shapes[declared.name]
        if declared.shape is None:
            raise Error(f"the shape of '{declared.name}' is not known; give it with --shape or --inputs")
        return [self.size_of(declared, axis, size) for axis, size in enumerate(declared.shape)]


def draw(declared: Input, shape: Sequence[int], rows: int | None, seed: int, is_safe: bool) -> Any:
    """Safe numbers suit more models, but show fewer faults: floats are positive, and integers are 1."""
    name, kind = declared.name.lower(), np.dtype(declared.dtype).kind
    random = np.random.default_rng([seed, zlib.crc32(declared.name.encode())])
    if kind == "O":
        return np.asarray(random.choice(["one", "two", "three words here"], shape), object)
    is_length = "len" in name and not rows
    if "mask" in name or (kind in "iu" and (is_safe or is_length)):
        numbers: Any = np.full(shape, 0 if rows == 1 else 1)
    elif rows:
        numbers = random.integers(0, rows, shape)
    elif kind in "iub":
        numbers = random.integers(0, {"bool": 2, "uint8": 256, "int8": 128}.get(declared.dtype, 5), shape)
    elif name.endswith(WEIGHT_ENDINGS):
        numbers = random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]) if len(shape) > 1 else 100)
    elif is_safe or name.endswith(POSITIVE_ENDINGS) or np.prod(shape) <= MOST_ELEMENTS_OF_A_SETTING:
        numbers = random.uniform(0.5, 1, shape)
    else:
        numbers = random.standard_normal(shape)
    return np.asarray(numbers, declared.dtype)


def convert(array: Any, declared: Input, path: str | None) -> Any:
    """numpy makes float64 and int64 by default, whatever the model reads."""
    if not np.can_cast(array.dtype, declared.dtype, "same_kind"):
        raise Error(f"{path}: expected '{declared.name}' to be {declared.dtype}, got {array.dtype}")
    return array.astype(declared.dtype)


def has_no_nan(output: Any) -> bool:
    return not isinstance(output, np.ndarray) or output.dtype.kind != "f" or not np.isnan(output).any()


def run_first_that_works(model: Model, feeds: Iterable[Values]) -> tuple[Values, list[Any]]:
    """A NaN hides all that went into it, so a feed that gives none is preferred."""
    runs, faults = [], []
    for feed in feeds:
        try:
            runs.append((feed, model.run(feed)))
        except Error as fault:
            faults.append(fault)
            continue
        if all(map(has_no_nan, runs[-1][1])):
            return runs[-1]
    if not runs:
        raise faults[0]
    return runs[0]


def make_trial(model: Model, request: Request, fixed: Mapping[str, Sequence[int | str]]) -> Trial:
    """`fixed` has the shapes of a result's inputs, where a pass may have settled what the model leaves open."""
    arrays = read_arrays(request.inputs)
    shapes = request.shapes | {name: list(array.shape) for name, array in arrays.items()}
    inputs = model.inputs(shapes, request.dtypes)
    check_names([*shapes, *request.dtypes], (each.name for each in inputs), "input")
    for name, shape in fixed.items():
        if name not in shapes and not request.dims and all(isinstance(size, int) for size in shape):
            shapes[name] = [int(size) for size in shape]
    inputs = model.inputs(shapes, request.dtypes)
    sizes, tables = Sizes(inputs, request, shapes), find_table_sizes(model)
    for each in inputs:
        sizes.learn(each, fixed.get(each.name, []))
    given = {each.name: convert(arrays[each.name], each, request.inputs) for each in inputs if each.name in arrays}
    drawn = [(each, sizes.shape_of(each)) for each in inputs if each.name not in given]
    feeds = (
        given | {each.name: draw(each, shape, tables.get(each.name), request.seed, is_safe) for each, shape in drawn}
        for is_safe in ([False, True] if drawn else [False])
    )
    notes = [f"The inputs have {', '.join(sizes.guessed)}; --dim and --shape choose."] if sizes.guessed else []
    try:
        with failing_as("cannot make the inputs"):
            feed, outputs = run_first_that_works(model, feeds)
    except Error as fault:
        advice = ["--inputs FILE.npz gives inputs that suit the model."] if drawn else []
        raise Error("\n  ".join([str(fault), *notes, *advice])) from fault
    if not all(map(has_no_nan, outputs)):
        notes.append("The original gives NaN on these inputs, which can hide a fault; --inputs gives others.")
    return Trial(feed, outputs, notes)
