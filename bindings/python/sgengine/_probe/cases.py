"""What each part reads and should give, from runs of the whole model on the host."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sgengine._errors import Error, listed
from sgengine._formats import Model, Values
from sgengine._pieces import Piece
from sgengine._worker import Worker


@dataclass(frozen=True)
class Case:
    inputs: Values
    outputs: list[Any]


def some_values(model: Model, feed: Values, names: Collection[str]) -> Values:
    return {name: value for name, value in model.all_values(feed).items() if name in names}


def names_in(piece: Piece) -> set[str]:
    return {end.value for end in (*piece.inputs, *piece.outputs)}


class Cases:
    """To save memory, it has all values of only two trials. Of the others it has those at the borders of pieces."""

    def __init__(self, model: Model, worker: Worker, feeds: Sequence[Values]) -> None:
        self.model, self.worker, self.feeds = model, worker, feeds
        self.at_borders: list[Values] = [{} for _ in feeds]
        self.full: dict[int, Values] = {}

    def case_in(self, values: Values, piece: Piece) -> Case:
        values = self.model.weights | values
        if missing := names_in(piece) - values.keys():
            raise Error(f"a run shows no value called {listed(sorted(missing))}; each node needs a name of its own")
        return Case({end.name: values[end.value] for end in piece.inputs}, [values[end.value] for end in piece.outputs])

    def of_part(self, piece: Piece, trial: int) -> Case:
        if trial not in self.full:
            self.full = {kept: values for kept, values in self.full.items() if kept == 0 or trial == 0}
            self.full[trial] = self.worker.call(self.model.all_values, self.feeds[trial])
        return self.case_in(self.full[trial], piece)

    def of_piece(self, piece: Piece, trial: int, borders: Collection[str]) -> Case:
        """`borders` are those of the other pieces, which the same run then serves."""
        if not names_in(piece) <= self.at_borders[trial].keys() | self.model.weights.keys():
            self.at_borders[trial] = self.worker.do(
                self.model, some_values, self.feeds[trial], {*borders, *names_in(piece)}
            )
        return self.case_in(self.at_borders[trial], piece)
