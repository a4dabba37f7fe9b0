"""Candidates for the sizes that a model leaves open. Only a run can tell which of them fit together."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, cycle, islice, product

from sgengine._errors import Error
from sgengine._formats import Input, Shape

# For each set of sizes: that of the batch, and those of the other axes in turn. No symbol gets a size twice, and
# within a set they differ, so that two axes cannot be swapped unseen.
SETS = ((2, (5, 7, 3, 4, 6)), (3, (7, 4, 6, 9, 5)), (1, (17, 12, 10, 8, 11)), (4, (1, 8, 6, 3, 9)))
# Images often need multiples of 8 or 32, or just 224. Sound needs thousands of samples.
SCALINGS: tuple[Callable[[int], int], ...] = (
    lambda size: size,
    lambda size: 8 * size,
    lambda size: 32 * (size // 3 + 1),
    lambda size: 224,
    lambda size: 1000 * size,
)
CHANNELS = 3
LEAST_SIDE = 32  # Of an image.
MOST_SUMS = 40
UNKNOWN = re.compile(r"[\W\d_]*|(none|unk|unknown|dynamic)", re.IGNORECASE)


@dataclass(frozen=True)
class Axis:
    """One that is open."""

    owner: str
    position: int
    rank: int
    symbol: str
    is_named: bool  # Whether the symbol says that sizes are equal.

    @property
    def label(self) -> str:
        return self.symbol if self.is_named else f"axis {self.position} of {self.owner}"

    @property
    def is_batch(self) -> bool:
        return self.position == 0 and self.rank > 1


Grouping = Callable[[Axis], Hashable]
# Each says which axes have one size, and takes more for granted than the one before.
GROUPINGS: tuple[Grouping, ...] = (
    lambda axis: axis.label,
    lambda axis: axis.label if axis.symbol == "?" else axis.symbol,
    lambda axis: axis.position == 0 or (axis.rank, axis.position),
    lambda axis: axis.position == 0,
    lambda axis: True,
)


def open_axes(inputs: Sequence[Input]) -> list[Axis]:
    repeated = {size for each in inputs for size, count in Counter(each.shape or []).items() if count > 1}
    return [
        Axis(each.name, position, len(each.shape or []), size, size not in repeated and not UNKNOWN.fullmatch(size))
        for each in inputs
        for position, size in enumerate(each.shape or [])
        if isinstance(size, str)
    ]


@dataclass(frozen=True)
class Recipe:
    """How the open sizes relate. One that works for a set of sizes is tried first for the next."""

    grouping: Grouping
    scaling: Callable[[int], int]
    total: tuple[Hashable, Hashable, Hashable | None] | None = None  # The first is the sum of two others; None is 1.


class Sizes:
    def __init__(
        self,
        inputs: Sequence[Input],
        dims: Mapping[str, int],
        shapes: Sequence[Mapping[str, Sequence[int | str]]],
        masks: Collection[str],
    ) -> None:
        """Each of `shapes` may fix some sizes. The earlier win, and `dims` wins over all but the first."""
        self.inputs, self.axes, self.masks, self.whole_shapes = inputs, open_axes(inputs), masks, shapes[0]
        self.fixed: dict[str, int] = {}
        for position, some in enumerate(shapes):
            for axis in self.axes:
                shape = some.get(axis.owner, [])
                size = shape[axis.position] if len(shape) == axis.rank else None
                if isinstance(size, int):
                    self.fixed.setdefault(axis.label, size)
            if position == 0:
                self.fixed = {each.label: dims[each.symbol] for each in self.axes if each.symbol in dims} | self.fixed
        self.unranked = {
            each.name: next((some[each.name] for some in shapes if each.name in some), None)
            for each in inputs
            if each.shape is None
        }

    @property
    def open_labels(self) -> list[str]:
        return list(dict.fromkeys(axis.label for axis in self.axes if axis.label not in self.fixed))

    def sums(self, grouping: Grouping, only_likely: bool) -> list[tuple[Hashable, Hashable, Hashable | None] | None]:
        """A size that only a mask has is most likely a sum, as a decoder's total is of its past and its new tokens."""
        batches = {grouping(axis) for axis in self.axes if axis.is_batch}
        groups = list(dict.fromkeys(grouping(axis) for axis in self.axes if grouping(axis) not in batches))
        unmasked = {grouping(axis) for axis in self.axes if axis.owner not in self.masks}
        pairs = [*combinations(groups, 2), *product(groups, [None])]
        totals = sorted(groups, key=lambda group: group in unmasked)
        sums = list(islice(((total, *pair) for total in totals for pair in pairs if total not in pair), MOST_SUMS))
        likely = [each for each in sums if each[0] not in unmasked and each[2] is not None]
        return [*likely, None, *(each for each in sums if each not in likely and not only_likely)]

    def scalings(self) -> list[Callable[[int], int]]:
        """The large sizes could fill the memory or take hours, unless the inputs look like an image or a sound."""
        *small, for_images, for_sound = SCALINGS
        axes = [axis for axis in self.axes if not axis.is_batch]
        sides = (
            [size for size in (each.shape or [])[1:] if isinstance(size, str) or size >= LEAST_SIDE]
            for each in self.inputs
        )
        has_image = any(len(each) > 1 for each in sides)
        is_one_row = len({axis.label for axis in axes}) == 1
        return small + ([for_images] if has_image else []) + ([for_sound] if is_one_row else [])

    def recipes(self) -> Iterator[Recipe]:
        for scaling, grouping in product(self.scalings(), GROUPINGS):
            is_plain = scaling is SCALINGS[0] and grouping in GROUPINGS[:3]
            yield from (Recipe(grouping, scaling, total) for total in self.sums(grouping, not is_plain))

    def choose(self, recipe: Recipe, variant: int) -> dict[str, int] | None:
        """A size for each label, unless the recipe contradicts what is fixed."""
        (batch, others), group_of = SETS[variant % len(SETS)], recipe.grouping
        fixed = {group_of(axis): self.fixed[axis.label] for axis in self.axes if axis.label in self.fixed}
        sizes: dict[Hashable, int] = {None: 1, **fixed}
        pool = cycle(others)
        for axis in sorted(self.axes, key=lambda axis: not axis.is_batch):
            if group_of(axis) in sizes:
                continue
            is_first, is_scaled = len(sizes) == 1 + len(fixed), recipe.scaling is not SCALINGS[0]
            if axis.is_batch and (is_first or is_scaled):
                sizes[group_of(axis)] = batch
            elif (axis.rank, axis.position) == (4, 1) and is_scaled:
                sizes[group_of(axis)] = CHANNELS
            else:
                sizes[group_of(axis)] = recipe.scaling(next(pool))
        if recipe.total and not make_sum(sizes, fixed.keys() | {None}, *recipe.total):
            return None
        return {axis.label: self.fixed.get(axis.label, sizes[group_of(axis)]) for axis in self.axes}

    def shapes_for(self, sizes: Mapping[str, int]) -> dict[str, Shape]:
        by_place = {(axis.owner, axis.position): sizes[axis.label] for axis in self.axes}
        shapes: dict[str, Shape] = {}
        for each in self.inputs:
            shape = self.whole_shapes.get(each.name, self.unranked.get(each.name) or each.shape)
            if shape is None or (each.shape is None and any(isinstance(size, str) for size in shape)):
                raise Error(f"the shape of '{each.name}' is not known; give it with --shape or --inputs")
            shapes[each.name] = [
                by_place[each.name, at] if isinstance(size, str) else size for at, size in enumerate(shape)
            ]
        return shapes


def make_sum(
    sizes: dict[Hashable, int], fixed: Collection[Hashable], total: Hashable, first: Hashable, second: Hashable
) -> bool:
    """Changes the sizes that are not fixed, so that the first is the sum of the others. Gives whether it can."""
    if total not in fixed:
        sizes[total] = sizes[first] + sizes[second]
        return True
    if first in fixed:
        first, second = second, first
    if second not in fixed:
        sizes[second] = min(sizes[second], max(1, sizes[total] // 2))
    if first not in fixed:
        sizes[first] = sizes[total] - sizes[second]
    return sizes[first] >= 0 and sizes[total] == sizes[first] + sizes[second]
