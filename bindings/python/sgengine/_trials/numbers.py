"""Makes up the elements of one input."""

import zlib
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from sgengine._formats import Input, Shape
from sgengine._trials.roles import Purpose, Role

# A tensor as small as this that decides sizes is a rate or a scale.
MOST_ELEMENTS_OF_A_RATE = 8


class Spread(Enum):
    NORMAL = auto()
    OPPOSITE = auto()  # The trial before, with each sign turned. So even a lone number has both.
    ROUND = auto()  # Halves, among which are zeros, ties and the edges of rounding.
    POSITIVE = auto()
    WIDE = auto()  # Each element has a magnitude of its own.


@dataclass(frozen=True)
class Style:
    """What sets one trial apart from the others."""

    words: str
    sizes: int  # Which set of them.
    spread: Spread = Spread.NORMAL
    scale: float = 1

    @property
    def is_extreme(self) -> bool:
        return self.scale != 1 or self.spread is Spread.WIDE


STYLES = (
    Style("ordinary numbers", 0),
    Style("the opposite signs", 0, Spread.OPPOSITE),
    Style("small numbers", 1, scale=1e-3),
    Style("large numbers", 1, scale=30),
    Style("round numbers", 2, Spread.ROUND),
    Style("positive numbers", 3, Spread.POSITIVE),
    Style("numbers of all magnitudes", 0, Spread.WIDE),
)

# With more trials than styles, they fill the gaps between those magnitudes.
SCALES_BY_ROUND = (1, 0.3, 0.1, 3)
# When round numbers come again they are these, which often tie with each other and with a model's constants.
FEW_ROUND_NUMBERS = (-1, -0.5, 0, 0, 0.5, 1)


class Care(Enum):
    """How far whole numbers are held back, for a model that refuses those that would show more."""

    NONE = auto()
    SMALL = auto()
    ONES = auto()
    ZEROS = auto()


@dataclass(frozen=True)
class Plan:
    """For the inputs of one trial."""

    seed: int
    number: int  # From 0.
    care: Care = Care.NONE
    has_only_positive_floats: bool = False
    longest: int = 3  # For lengths.
    shrink: float = 1  # For floats, where the original would overflow.

    @property
    def style(self) -> Style:
        return STYLES[self.number % len(STYLES)]

    def random(self, name: str) -> np.random.Generator:
        number = self.number - (self.style.spread is Spread.OPPOSITE)
        return np.random.default_rng([self.seed, number, zlib.crc32(name.encode("utf-8", "replace"))])


def floats(plan: Plan, random: np.random.Generator, shape: Shape) -> Any:
    spread = Spread.POSITIVE if plan.has_only_positive_floats else plan.style.spread
    if spread is Spread.POSITIVE:
        return random.uniform(0.1, 1, shape) * plan.shrink
    numbers = random.standard_normal(shape)
    if spread is Spread.ROUND:
        # Adding 0 turns -0.0 into 0.0. Right runtimes disagree on the sign that Relu or Max gives the first.
        is_first = plan.number < len(STYLES)
        return (np.round(numbers * 4) / 2 + 0 if is_first else random.choice(FEW_ROUND_NUMBERS, shape)) * plan.shrink
    if spread is Spread.WIDE:
        numbers = numbers * 10 ** random.uniform(-6, 4, shape)
    scale = plan.style.scale * SCALES_BY_ROUND[plan.number // len(STYLES) % len(SCALES_BY_ROUND)]
    return numbers * scale * plan.shrink * (-1 if spread is Spread.OPPOSITE else 1)


def padded(plan: Plan, shape: Shape, order: int) -> Any:
    """Each row has a 1. Its padding differs by row, by trial, and by the `order` of the input."""
    width = shape[-1] if shape else 1
    if plan.number == 0 or plan.care is not Care.NONE:
        return np.ones(shape)
    if width < 2:
        return np.full(shape, (plan.number + order) % 2)
    rows = np.arange(int(np.prod(shape[:-1]))).reshape(*shape[:-1], 1)
    count, places = (rows + plan.number + order) % width, np.arange(width)
    # Padding is not all that a mask can say.
    if plan.style.spread is Spread.WIDE:
        return (places < width - count) & (places != 1)
    if plan.style.spread is Spread.ROUND:
        return places >= count
    # Long padding on the left covers a decoder's past and some of its new tokens. Those then attend to nothing,
    # which magnifies rounding as extreme numbers do.
    return places >= width - 1 - count if plan.style.is_extreme else places < width - count


def booleans(plan: Plan, random: np.random.Generator, shape: Shape, order: int) -> Any:
    """Each pair of trials has both values. Any two of eight flags are equal in one trial, and differ in another."""
    if np.prod(shape) == 1:
        pair = plan.number // 2 % 4
        return np.full(shape, (plan.number + (order >> (pair - 1) if pair else 0)) % 2)
    bits = (random.random(shape) < 0.5) != (plan.style.spread is Spread.OPPOSITE)
    # Attention over a row without a true element is not defined.
    return bits | (np.arange(shape[-1]) == 0) if len(shape) > 1 and plan.style.spread is not Spread.OPPOSITE else bits


def indices(random: np.random.Generator, shape: Shape, rows: int) -> Any:
    """The ends of a table are where faults gather."""
    numbers = random.integers(0, max(rows, 1), shape)
    if numbers.size > 3:
        numbers.flat[random.choice(numbers.size, 2, replace=False)] = 0, rows - 1
    return numbers


def integers(plan: Plan, random: np.random.Generator, shape: Shape, dtype: Any) -> Any:
    limits = np.iinfo(dtype)
    if limits.bits == 8:
        return random.integers(limits.min, limits.max + 1, shape)
    if plan.style.spread is Spread.ROUND and np.prod(shape) == 1:
        return np.zeros(shape)
    most = min(limits.max, 100_000) if plan.style.spread is Spread.WIDE else 300 if plan.style.scale > 1 else 9
    least = -most if limits.min < 0 and plan.style.spread is not Spread.POSITIVE and plan.number else 0
    return random.integers(least, most + 1, shape)


def held_back(plan: Plan, random: np.random.Generator, shape: Shape, role: Role) -> Any:
    if plan.care is Care.SMALL:
        is_count = role.purpose in (Purpose.LENGTH, Purpose.SIZE)
        return np.full(shape, 2) if is_count else random.integers(0, min(role.rows or 2, 2), shape)
    return np.full(shape, int(plan.care is Care.ONES and role.rows != 1))


def draw(declared: Input, role: Role, shape: Shape, plan: Plan, order: int) -> Any:
    """`order` is the input's place among those of its kind."""
    random, dtype, purpose = plan.random(declared.name), np.dtype(declared.dtype), role.purpose
    if purpose is Purpose.MASK_OR_DATA:
        purpose = Purpose.DATA if plan.style.spread is Spread.WIDE or plan.style.scale > 1 else Purpose.MASK
    is_rate = purpose is Purpose.SIZE and np.prod(shape) <= MOST_ELEMENTS_OF_A_RATE
    numbers: Any
    if dtype.kind == "O":
        return np.asarray(random.choice(["one", "Two", "three words here", ""], shape), object)
    if purpose is Purpose.MASK and (dtype.kind != "b" or len(shape) > 1):
        numbers = padded(plan, shape, order)
    elif dtype.kind == "b":
        numbers = booleans(plan, random, shape, order)
    elif plan.care is not Care.NONE and (dtype.kind in "iu" or is_rate or purpose in (Purpose.INDEX, Purpose.LENGTH)):
        numbers = held_back(plan, random, shape, role)
    elif purpose is Purpose.INDEX:
        numbers = indices(random, shape, role.rows)
    elif purpose is Purpose.LENGTH:
        places = np.arange(int(np.prod(shape))).reshape(shape)
        numbers = plan.longest - (places + plan.number) % max(1, plan.longest - 1)
    elif dtype.kind in "iu":
        numbers = random.integers(2, 5, shape) if purpose is Purpose.SIZE else integers(plan, random, shape, dtype)
    elif purpose is Purpose.WEIGHT:
        numbers = random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]) if len(shape) > 1 else 100)
    elif purpose is Purpose.POSITIVE or is_rate:
        is_turned = is_rate and plan.style.spread is Spread.OPPOSITE and not plan.has_only_positive_floats
        numbers = random.uniform(0.5, 1.5 if is_rate else 1, shape) * (-1 if is_turned else 1)
    elif purpose is Purpose.SIZE:
        numbers = np.clip(floats(plan, random, shape), -3, 3)
    else:
        numbers = floats(plan, random, shape)
    with np.errstate(over="ignore"):
        return np.asarray(numbers).astype(dtype)
