"""What each input of a model is for. Its use decides, and its name only where the use does not."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from sgengine._flow import FLOATS
from sgengine._formats import Input, Model, Step
from sgengine._formats.operators import Use

MASK_NAME = re.compile("mask|padding")
LENGTH_NAME = re.compile("(^|[^a-z])(seq)?len(gth)?s?($|[^a-z])")
WEIGHT_ENDINGS = ("weight", "bias", "beta", "mean", "parameters")
POSITIVE_ENDINGS = ("gamma", "var")


class Purpose(Enum):
    DATA = auto()
    INDEX = auto()
    MASK = auto()  # Only 0 and 1 mean anything.
    MASK_OR_DATA = auto()  # It is used as a mask would be, but so may plain numbers.
    LENGTH = auto()
    SIZE = auto()  # Large numbers could fill the memory, or run for ever.
    POSITIVE = auto()
    WEIGHT = auto()


@dataclass(frozen=True)
class Role:
    purpose: Purpose
    rows: int = 0  # Of an index's table.


class Roles:
    def __init__(self, model: Model) -> None:
        self.operators, self.holds_weights, self.tables = model.operators, model.holds_weights, model.table_sizes()
        steps = model.deep_steps
        self.readers: dict[str, list[tuple[Step, int]]] = defaultdict(list)
        for step in steps:
            for position, name in enumerate(step.inputs):
                self.readers[name].append((step, position))
        self.decide_sizes = self.find_what_decides_sizes(steps)

    def find_what_decides_sizes(self, steps: Sequence[Step]) -> set[str]:
        found: set[str] = set()
        for step in reversed(steps):
            # A loop without a count may run until its values say so.
            is_open_loop = step.op == "Loop" and not step.inputs[0]
            if is_open_loop or (step.op not in self.operators.sizes_only and not found.isdisjoint(step.outputs)):
                found.update(step.inputs)
            found.update(name for at, name in enumerate(step.inputs) if self.use(step, at) is Use.SIZE)
        return found - {""}

    def use(self, step: Step, position: int) -> Use | None:
        return self.operators.uses.get((step.op, position))

    def copies_of(self, name: str, also: frozenset[str] = frozenset()) -> Iterator[tuple[str, bool]]:
        """The values that have its elements, or that `also` makes of those. Each with whether it has been cast."""
        copies, operators = {name: False}, self.operators
        waiting = [name]
        for value in waiting:
            yield value, copies[value]
            for step, position in self.readers[value]:
                is_cast = step.op in operators.casts
                if step.op in operators.joins | also or (position == 0 and (is_cast or step.op in operators.layout)):
                    new = [each for each in step.outputs if each not in copies]
                    copies |= dict.fromkeys(new, is_cast or copies[value])
                    waiting += new

    def of(self, declared: Input) -> Role:
        rows = [self.tables[name] for name, _ in self.copies_of(declared.name) if name in self.tables]
        if not rows and np.dtype(declared.dtype).kind in "iu":
            rows = [
                self.tables[name]
                for name, _ in self.copies_of(declared.name, self.operators.offsets)
                if name in self.tables
            ]
        return Role(Purpose.INDEX, min(rows)) if rows else Role(self.purpose_of(declared))

    def purpose_of(self, declared: Input) -> Purpose:
        name, is_whole = declared.name.lower(), np.dtype(declared.dtype).kind in "iu"
        reads = [(*read, is_cast) for value, is_cast in self.copies_of(declared.name) for read in self.readers[value]]
        uses, ops = {self.use(step, at) for step, at, _ in reads}, {step.op for step, _, _ in reads}
        is_masking = any(is_cast and step.op in self.operators.masking for step, _, is_cast in reads)
        is_flat = len(declared.shape or []) < 2
        if Use.LENGTH in uses:
            return Purpose.LENGTH
        if Use.MASK in uses or (MASK_NAME.search(name) and declared.dtype not in FLOATS):
            return Purpose.MASK
        # A float that is added to scores may be any number.
        if MASK_NAME.search(name) and not ops & self.operators.offsets:
            return Purpose.MASK_OR_DATA
        if is_flat and is_whole and LENGTH_NAME.search(name):
            return Purpose.LENGTH
        if is_masking and declared.dtype in ("int32", "int64") and not is_flat:
            return Purpose.MASK_OR_DATA
        if declared.name in self.decide_sizes:
            return Purpose.SIZE
        if Use.POSITIVE in uses or (not self.holds_weights and name.endswith(POSITIVE_ENDINGS)):
            return Purpose.POSITIVE
        if Use.WEIGHT in uses or (not self.holds_weights and name.endswith(WEIGHT_ENDINGS)):
            return Purpose.WEIGHT
        return Purpose.DATA
