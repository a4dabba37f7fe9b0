"""Follows values through the steps of a model, without running it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sgengine._formats import Runnable, Step
from sgengine._formats.operators import Operators

# From the narrowest.
FLOATS = ("bfloat16", "float16", "float32", "float64")
LARGEST_FLOAT16 = 65504


def narrowest(dtypes: Iterable[str | None]) -> str | None:
    present = set(dtypes)
    return next((each for each in FLOATS if each in present), None)


def reached_from(names: Iterable[str], steps: Sequence[Step], operators: Operators) -> set[str]:
    """Those values, and all that depend on their elements."""
    reached = set(names)
    for step in steps:
        if step.op not in operators.sizes_only and not reached.isdisjoint(step.inputs):
            reached.update(step.outputs)
    return reached


def leading_to(names: Iterable[str], steps: Sequence[Step]) -> set[str]:
    """Those values, and all that they depend on."""
    needed = set(names)
    for step in reversed(steps):
        if not needed.isdisjoint(step.outputs):
            needed.update(step.inputs)
    return needed


def drawn_values(steps: Sequence[Step]) -> set[str]:
    """Those that a random node may reach. A size may follow from a draw too."""
    drawn: set[str] = set()
    for step in steps:
        if step.is_random or not drawn.isdisjoint(step.inputs):
            drawn.update(step.outputs)
    return drawn


def narrowest_types(model: Runnable, ends: Collection[str]) -> dict[str, str | None]:
    """For each value, the narrowest float that it has passed through since the last operator of `ends`."""
    types = {each.name: narrowest([each.dtype]) for each in model.declared_inputs()}
    for step in model.steps:
        if step.op not in ends:
            types |= dict.fromkeys(step.outputs, narrowest([*step.own_types, *map(types.get, step.inputs)]))
    return types


class Passed(NamedTuple):
    """The narrowest floats that a value has passed through."""

    as_numbers: str | None = None  # Since the last comparison or the like, which carries no rounding on.
    at_all: str | None = None


def passed_types(model: Runnable, operators: Operators) -> defaultdict[str, Passed]:
    as_numbers = narrowest_types(model, operators.sizes_only | operators.deciding)
    at_all = narrowest_types(model, operators.sizes_only)
    return defaultdict(Passed, {name: Passed(as_numbers.get(name), each) for name, each in at_all.items()})


def quantized_values(steps: Sequence[Step], operators: Operators) -> dict[str, tuple[str, str | float | None]]:
    """For each value that has been rounded to steps: the integers that it comes from, and any scale since.

    A scale is the name of a value, or a number."""
    found: dict[str, tuple[str, str | float | None]] = {}
    for step in (each for each in steps if each.inputs and each.outputs):
        source = found.get(step.inputs[0])
        if step.rounds or step.op in operators.quantizers | operators.dynamic_quantizers | operators.quantized:
            found[step.outputs[0]] = step.outputs[0], None
        elif source and step.op in operators.dequantizers:
            found[step.outputs[0]] = source[0], step.inputs[1] if step.inputs[1:] else step.scale or 0.0
        elif source and step.op in operators.layout:
            found[step.outputs[0]] = source
    return found
