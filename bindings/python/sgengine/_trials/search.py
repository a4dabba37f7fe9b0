"""Looks for open sizes at which a model runs, by running it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from sgengine._errors import Error
from sgengine._formats import Shape
from sgengine._progress import show_progress
from sgengine._trials.sizes import Recipe, Sizes

Choice = dict[str, int]  # A size for each label.

MOST_RECIPES, MOST_REPAIRS = 300, 600
MOST_ELEMENTS = 10**7
SMALL_SIZES = (1, 2, 3, 4, 6)
# A number of its own in a runtime's message, and not a part of a name or a line of its source.
NUMBER = re.compile(r"(?<![\w.])(?<!\.h:)(?<!\.cc:)\d+(?![\w.]\w)")


class Search:
    def __init__(
        self, sizes: Sizes, fault_at: Callable[[Mapping[str, Shape]], str | None], hints: Sequence[int]
    ) -> None:
        """`fault_at` gives the runtime's message, if it fails at those shapes. `hints` are the sizes of weights."""
        self.sizes, self.fault_at, self.hints = sizes, fault_at, hints
        self.faults: dict[tuple[int, ...], str | None] = {}
        self.recipe: Recipe | None = None  # The last that has worked.

    def words_for(self, choice: Choice) -> str:
        return ", ".join(f"{label} = {choice[label]}" for label in self.sizes.open_labels)

    def fault_of(self, choice: Choice) -> str | None:
        key, shapes = tuple(choice[label] for label in self.sizes.open_labels), self.sizes.shapes_for(choice)
        if key not in self.faults:
            show_progress(f"looking for sizes that fit: {self.words_for(choice)}")
            is_too_large = max(map(math.prod, shapes.values())) > MOST_ELEMENTS
            self.faults[key] = "the inputs are too large" if is_too_large else self.fault_at(shapes)
        return self.faults[key]

    def candidates(self, variant: int) -> Iterator[tuple[Recipe, Choice]]:
        seen: list[Choice | None] = [None]
        alike = (each for each in self.sizes.recipes() if not self.recipe or each.scaling is self.recipe.scaling)
        for recipe in [*filter(None, [self.recipe]), *alike]:
            choice = self.sizes.choose(recipe, variant)
            if choice is not None and choice not in seen:
                seen.append(choice)
                yield recipe, choice

    def by_recipe(self, variant: int) -> Choice | None:
        for recipe, choice in islice(self.candidates(variant), MOST_RECIPES):
            if not self.fault_of(choice):
                self.recipe = recipe
                return choice
        return None

    def changes(self, choice: Choice, label: str, size: int) -> list[Choice]:
        """Those that have the label's size may have to keep it."""
        equals = [each for each in self.sizes.open_labels if choice[each] == choice[label]]
        return [choice | {label: size}, choice | dict.fromkeys(equals, size)]

    def repairs(self, choice: Choice) -> Iterator[Choice]:
        """A size that the message names is most likely the wrong one, and another that it names the right one."""
        named = [int(each) for each in NUMBER.findall(self.fault_of(choice) or "")]
        labels = sorted(self.sizes.open_labels, key=lambda label: choice[label] not in named)
        for size in filter(None, dict.fromkeys([*named, *choice.values(), *SMALL_SIZES, *self.hints])):
            yield from (changed for label in labels for changed in self.changes(choice, label, size))

    def by_repair(self, start: Choice) -> Choice | None:
        """For sizes that the model's weights dictate. A change is pursued if the model then fails in a new way."""
        waiting, seen, limit = [start], {NUMBER.sub("", self.fault_of(start) or "")}, len(self.faults) + MOST_REPAIRS
        while waiting and len(self.faults) < limit:
            for choice in self.repairs(waiting.pop()):
                fault = self.fault_of(choice)
                if not fault:
                    return choice
                if NUMBER.sub("", fault) not in seen:
                    seen.add(NUMBER.sub("", fault))
                    waiting.append(choice)
        return None

    def first(self) -> Choice:
        if not self.sizes.open_labels:
            return self.sizes.fixed
        _, start = next(self.candidates(0))
        found = self.by_recipe(0) or self.by_repair(start)
        if not found:
            advice = "No sizes were found that fit; --dim and --shape choose."
            raise Error(f"{self.fault_of(start)}\n  That was with {self.words_for(start)}. {advice}")
        return found

    def another(self, variant: int, known: Choice) -> Choice:
        """`known` runs. Where no recipe has worked, each size that can change by itself does."""
        found = self.by_recipe(variant) if self.recipe else None
        if found or not self.sizes.open_labels:
            return found or known
        (_, wanted), choice = next(self.candidates(variant)), known
        for label in self.sizes.open_labels:
            sizes = [wanted[label], known[label] + 1, 2 * known[label]] if choice[label] == known[label] else []
            changed = (each for size in sizes if size != known[label] for each in self.changes(choice, label, size))
            choice = next((each for each in changed if not self.fault_of(each)), choice)
        return choice
