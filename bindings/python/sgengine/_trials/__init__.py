"""Makes sets of inputs on which the original runs: first the user's own, and then made-up ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from sgengine._errors import Error, counted, failing_as, listed
from sgengine._flow import FLOATS, LARGEST_FLOAT16, narrowest
from sgengine._formats import Input, Model, NotLoaded, Shape, Values
from sgengine._progress import show_progress
from sgengine._request import Request
from sgengine._trials.numbers import STYLES, Care, Plan, Spread, draw
from sgengine._trials.roles import Purpose, Roles
from sgengine._trials.search import Choice, Search
from sgengine._trials.sizes import Sizes
from sgengine._worker import Stopped, TimedOut, Worker

MOST_HINTS = 8
ROUNDS_FOR_CONTROL_FLOW = 4
# One round number in ten is 0, so this many lack a zero for one seed in a thousand.
FEWEST_ROUND_NUMBERS = 64
MOST_REPEATS_OF_ROUND_NUMBERS = 14
SHRINKS = (1 / 8, 1 / 64, 1 / 512, 1 / 4096)


@dataclass(frozen=True)
class Trial:
    feed: Values
    outputs: list[Any]  # The original's.
    words: str
    is_extreme: bool = False  # Few models are meant for such numbers.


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


def convert(array: Any, declared: Input, path: str | None) -> Any:
    """numpy makes float64 and int64 by default, whatever the model reads."""
    if not (
        np.can_cast(array.dtype, declared.dtype, "same_kind") or array.dtype.kind == "f" and declared.dtype in FLOATS
    ):
        raise Error(f"{path}: expected '{declared.name}' to be {declared.dtype}, got {array.dtype}")
    return array.astype(declared.dtype)


def fixed_array(declared: Input, elements: Sequence[Any]) -> Any:
    """As scripts/sgengine/strategy/fixed_values.lua shapes it: the last open size takes what is left."""
    shape = [len(elements)][: len(elements) - 1] if declared.shape is None else declared.shape
    last_open = max((axis for axis, size in enumerate(shape) if not isinstance(size, int)), default=None)
    sizes = [size if isinstance(size, int) else -1 if axis == last_open else 1 for axis, size in enumerate(shape)]
    return np.array(elements, declared.dtype).reshape(sizes)


def floats_among(values: Iterable[Any]) -> list[Any]:
    return [each for each in values if isinstance(each, np.ndarray) and each.dtype.name in FLOATS]


def count_overflows(model: Model, feed: Values, largest: float) -> float:
    """The runtime may keep a value wider than its type says, unless it is an output. So here each value is one."""
    values = [*feed.values(), *model.run_steps(feed).values()]
    with np.errstate(invalid="ignore"):
        return sum(bool((np.abs(each.astype(np.float64)) > largest).any()) for each in floats_among(values))


class Trials:
    def __init__(
        self, model: Model, worker: Worker, request: Request, others: Sequence[Input] = (), has_float16: bool = False
    ) -> None:
        """`others` are the inputs of a result, which may have fixed sizes or narrowed floats."""
        self.model, self.worker, self.request, self.has_float16 = model, worker, request, has_float16
        arrays = read_arrays(request.inputs)
        given_shapes = {name: list(array.shape) for name, array in arrays.items()}
        check_names(
            [*request.shapes, *arrays, *request.dtypes, *request.values], self.input_names(given_shapes), "input"
        )
        fixed = {each.name: each.shape for each in others if each.shape is not None}
        numbers = {name: [size for size in shape if isinstance(size, int)] for name, shape in fixed.items()}
        whole = {name: shape for name, shape in numbers.items() if len(shape) == len(fixed[name])}
        self.inputs = model.inputs(whole | request.shapes | given_shapes, request.dtypes)
        symbols = [size for each in self.inputs for size in each.shape or [] if isinstance(size, str) and size != "?"]
        check_names(request.dims, symbols, "symbol")
        self.given = {
            each.name: convert(arrays[each.name], each, request.inputs) for each in self.inputs if each.name in arrays
        }
        self.rounded_to = {each.name: each.dtype for each in others if each.dtype in FLOATS}
        roles = Roles(model)
        self.roles = {each.name: roles.of(each) for each in self.inputs}
        masks = [name for name, role in self.roles.items() if role.purpose in (Purpose.MASK, Purpose.MASK_OR_DATA)]
        given_sizes = Sizes(self.inputs, request.dims, [request.shapes | given_shapes, fixed], masks)
        unranked = {
            each.name: given_shapes[each.name] for each in self.inputs if each.shape is None and each.name in arrays
        }
        self.sizes = Sizes(self.inputs, request.dims, [unranked | request.shapes, fixed], masks)
        self.given_search, self.made_up_search = self.search(given_sizes, self.given), self.search(self.sizes, {})
        self.chosen: dict[int, Choice] = {}
        self.held_back = 0  # How many trials needed tamer numbers.
        self.notes: list[str] = []

    def input_names(self, given_shapes: Mapping[str, Shape]) -> list[str]:
        return [each.name for each in self.model.inputs(self.request.shapes | dict(given_shapes), self.request.dtypes)]

    def feed_for(self, shapes: Mapping[str, Shape], plan: Plan, kept: Values) -> Values:
        feed, counts = {}, Counter[object]()
        for each in self.inputs:
            role, sort = self.roles[each.name], (each.dtype == "bool" or self.roles[each.name].purpose)
            array = kept[each.name] if each.name in kept else draw(each, role, shapes[each.name], plan, counts[sort])
            if each.name in self.request.values:
                array = fixed_array(each, self.request.values[each.name])
            counts[sort] += 1
            if each.dtype in FLOATS:
                # Both models must get the same numbers.
                with np.errstate(over="ignore"):
                    array = array.astype(narrowest([each.dtype, self.rounded_to.get(each.name)])).astype(each.dtype)
            feed[each.name] = array
        return feed

    def run(self, feed: Values) -> list[Any]:
        try:
            return self.worker.call(self.model.run, feed)
        except Stopped as fault:
            kind = TimedOut if isinstance(fault, TimedOut) else Error
            raise kind(f"{self.model.path} does not run: the runtime {fault}") from fault

    def first_that_runs(
        self, shapes: Mapping[str, Shape], attempts: Iterable[tuple[Plan, Values]]
    ) -> tuple[Plan, Values, list[Any]]:
        """Each attempt has a plan, and the inputs that are not made up. Gives the one that ran, with its outputs."""
        faults, tried = [], list[Values]()
        for plan, kept in attempts:
            with failing_as("cannot make the inputs"):
                feed = self.feed_for(shapes, plan, kept)
            if any(all(np.array_equal(feed[name], each[name]) for name in feed) for each in tried):
                continue
            tried.append(feed)
            try:
                return plan, kept, self.run(feed)
            except (NotLoaded, TimedOut):
                raise
            except Error as fault:
                faults.append(fault)
        raise faults[0]

    def search(self, sizes: Sizes, kept: Values) -> Search:
        def fault_at(shapes: Mapping[str, Shape]) -> str | None:
            tamest = (Plan(self.request.seed, 0, care, True) for care in (Care.ONES, Care.ZEROS, Care.SMALL))
            try:
                self.first_that_runs(shapes, ((plan, kept) for plan in tamest))
            except (NotLoaded, TimedOut):
                raise
            except Error as fault:
                return str(fault)
            return None

        return Search(sizes, fault_at, self.model.weight_sizes()[:MOST_HINTS])

    def first_sizes(self) -> Choice:
        """Where no recipe works, the sizes of the user's inputs serve."""
        if self.given and self.sizes.open_labels:
            return self.made_up_search.by_recipe(0) or self.given_search.first()
        return self.made_up_search.first()

    def sizes_for(self, variant: int) -> Choice:
        if variant not in self.chosen:
            self.chosen[variant] = (
                self.made_up_search.another(variant, self.sizes_for(0)) if variant else self.first_sizes()
            )
        return self.chosen[variant]

    def sequence_sizes(self, number: int, shapes: Mapping[str, Shape]) -> list[int]:
        """Any axis may be the one that a length is for. Each trial starts at another, and goes on to the shorter."""
        sequences = (
            shape for name, shape in shapes.items() if len(shape) > 1 and self.roles[name].purpose is not Purpose.WEIGHT
        )
        sizes = sorted({size for shape in sequences for size in shape if size > 1}, reverse=True) or [3]
        has_lengths = any(role.purpose is Purpose.LENGTH for role in self.roles.values())
        return sizes[number % len(sizes) :] if has_lengths else sizes[:1]

    def attempts(self, number: int, shapes: Mapping[str, Shape], kept: Values) -> Iterator[tuple[Plan, Values]]:
        for care, is_positive, longest in product(Care, (False, True), self.sequence_sizes(number, shapes)):
            yield Plan(self.request.seed, number, care, is_positive, longest), kept
        fitting = {name: array for name, array in self.given.items() if list(array.shape) == list(shapes[name])}
        yield (
            Plan(self.request.seed, number),
            kept | {name: each for name, each in fitting.items() if each.dtype.kind != "f"},
        )

    def without_overflow(self, shapes: Mapping[str, Shape], plan: Plan, kept: Values, outputs: list[Any]) -> Plan:
        """An infinity that smaller numbers do not cure belongs to the model, as a mask's does."""
        is_finite = all(np.isfinite(each).all() for each in floats_among(outputs))
        scaled = [
            each for each in self.inputs if each.dtype in FLOATS and self.roles[each.name].purpose is Purpose.DATA
        ]
        if (is_finite and not self.has_float16) or not scaled or kept:
            return plan
        largest, counts = LARGEST_FLOAT16 if self.has_float16 else float(np.finfo(np.float64).max), {}
        for shrink in (1, *SHRINKS):
            feed = self.feed_for(shapes, replace(plan, shrink=shrink), kept)
            try:
                counts[shrink] = self.worker.do(self.model, count_overflows, feed, largest)
            except Error:
                break
            if not counts[shrink]:
                break
        return replace(plan, shrink=min(counts, key=counts.__getitem__, default=1))

    def make(self, number: int, shapes: Mapping[str, Shape], kept: Values, words: str) -> Trial:
        plan, kept, outputs = self.first_that_runs(shapes, self.attempts(number, shapes, kept))
        smaller = self.without_overflow(shapes, plan, kept, outputs)
        feed = self.feed_for(shapes, smaller, kept)
        if plan.care is not Care.NONE or plan.has_only_positive_floats:
            self.held_back += 1
        return Trial(feed, outputs if smaller == plan else self.run(feed), words, plan.style.is_extreme)

    def users_own(self) -> Trial:
        shapes = self.given_search.sizes.shapes_for(self.given_search.first())
        return self.make(0, shapes, self.given, "the given inputs")

    def made_up(self, number: int) -> Trial:
        style = STYLES[number % len(STYLES)]
        return self.make(
            number, self.sizes.shapes_for(self.sizes_for(style.sizes)), {}, f"trial {number + 1}, {style.words}"
        )

    def repeats_of_round_numbers(self) -> range:
        """An input of a few floats seldom holds a zero or a tie, so its model gets that style again."""
        first = next(number for number, style in enumerate(STYLES) if style.spread is Spread.ROUND)
        choice = self.chosen.get(STYLES[first].sizes)
        shapes = self.sizes.shapes_for(choice) if choice is not None else {}
        counts = (int(np.prod(shapes.get(each.name, [0]))) for each in self.inputs if each.dtype in FLOATS)
        floats = min(filter(None, counts), default=0)
        repeats = min((FEWEST_ROUND_NUMBERS - 1) // floats, MOST_REPEATS_OF_ROUND_NUMBERS) if floats else 0
        return range(first + len(STYLES), first + len(STYLES) * (repeats + 1), len(STYLES))

    def numbers(self, count: int | None) -> Iterator[int]:
        """Of the made-up trials. One takes only one of the ways through a model's loops and branches."""
        has_ways = any(step.op in self.model.operators.control_flow for step in self.model.deep_steps)
        usual = len(STYLES) * (ROUNDS_FOR_CONTROL_FLOW if has_ways else 1) if count is None else count
        yield from range(usual if self.inputs else min(usual, 1))
        if count is None:
            yield from (number for number in self.repeats_of_round_numbers() if number >= usual)

    def all(self, count: int | None) -> list[Trial]:
        """The user's own and `count` made-up ones, less those on which the original fails. One at least."""
        trials, faults = [self.users_own()] if self.given else [], []
        for number in self.numbers(count):
            show_progress(f"making the inputs for trial {number + 1}")
            try:
                trials.append(self.made_up(number))
            except NotLoaded:
                raise
            except Error as fault:
                faults.append(fault)
                if not self.chosen:
                    break
        if not trials:
            raise Error(
                f"{faults[0]}\n  --inputs FILE.npz gives inputs that suit the model."
                if faults
                else "there are no inputs"
            )
        self.add_notes(len(faults))
        return trials

    def add_notes(self, failed: int) -> None:
        tried = {
            name: dict.fromkeys(str(each[name]) for each in self.chosen.values()) for name in self.sizes.open_labels
        }
        if self.chosen and tried:
            sizes = "; ".join(f"{name} = {', '.join(each)}" for name, each in tried.items())
            self.notes.append(f"The made-up inputs have {sizes}. --dim and --shape choose.")
        if self.held_back:
            self.notes.append(
                f"In {counted(self.held_back, 'trial')}, the original ran only on tamer numbers, which show less."
            )
        if failed:
            self.notes.append(f"The original did not run in {counted(failed, 'made-up trial')}.")
