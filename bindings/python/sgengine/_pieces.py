"""Reads the folder that `--split` writes, and runs its pieces in turn."""

import json
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgengine._errors import Error, failing_as, listed
from sgengine._formats import Model, Values, open_model


@dataclass(frozen=True)
class End:
    """An input or an output, of a piece or of the model."""

    name: str
    value: str  # Its name in the whole model.
    key: Hashable  # Equal for the ends that stand for one value.
    shape: tuple[int | str, ...] | None
    dtype: str | None


@dataclass(frozen=True)
class Piece:
    """One entry of a manifest. It can stand wherever the path of its model is expected."""

    name: str
    strategy: str | None
    is_host: bool
    path: Path
    params: Path | None
    inputs: tuple[End, ...]
    weights: tuple[End, ...]
    outputs: tuple[End, ...]

    def __fspath__(self) -> str:
        return str(self.path)


Runner = Callable[[Piece, Values], Mapping[str, Any] | Sequence[Any]]


def read_ends(entries: list[dict[str, Any]]) -> tuple[End, ...]:
    """The first manifests had no `value_id`."""
    return tuple(
        End(
            name=entry["name"],
            value=entry["value"],
            key=entry.get("value_id", (entry["value"], *entry["source"])),
            shape=None if entry["shape"] is None else tuple(entry["shape"]),
            dtype=entry["dtype"],
        )
        for entry in entries
    )


def read_piece(entry: dict[str, Any], folder: Path) -> Piece:
    return Piece(
        name=entry["name"],
        strategy=entry.get("strategy"),
        is_host=entry.get("host", False),
        path=folder / entry["graph"],
        params=folder / entry["params"] if entry["params"] else None,
        inputs=read_ends(entry["inputs"]),
        weights=read_ends(entry["weights"]),
        outputs=read_ends(entry["outputs"]),
    )


def call_runner(runner: Runner, piece: Piece, inputs: Values) -> list[Any]:
    """Gives the piece's outputs in their order."""
    given = runner(piece, dict(inputs))
    if isinstance(given, Mapping):
        missing = [end.name for end in piece.outputs if end.name not in given]
        if missing:
            raise Error(f"the runner gave no {listed(missing)} for the piece '{piece.name}'")
        return [given[end.name] for end in piece.outputs]
    if not isinstance(given, Sequence) or len(given) != len(piece.outputs):
        raise Error(f"expected the runner to give a dictionary, or a list of the outputs of the piece '{piece.name}'")
    return list(given)


class Pieces:
    """The pieces in a folder. Those in the body of a loop or a branch are left out, since they run with that node."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        path = Path(folder, "manifest.json")
        with failing_as(f"{path}: expected a manifest of --split"):
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != 1:
                raise Error(f"{path}: expected the format 1, got {manifest['format']}")
            self.pieces = [read_piece(each, path.parent) for each in manifest["pieces"] if not each.get("in_body_of")]
            self.inner_count = len(manifest["pieces"]) - len(self.pieces)
            self.is_whole = "outputs" in manifest
            self.output_ends = read_ends(manifest.get("outputs", []))
        self.needed_ends = self._find_needed()
        self._models: dict[Piece, Model] = {}

    def _find_needed(self) -> list[End]:
        made = {end.key for piece in self.pieces for end in piece.outputs}
        read = [*(end for piece in self.pieces for end in piece.inputs), *self.output_ends]
        return [end for end in read if end.key not in made]

    @property
    def needs(self) -> list[str]:
        """The names of the values that no piece makes. With `--host`, those are inputs of the model."""
        return list(dict.fromkeys(end.value for end in self.needed_ends))

    def _model_of(self, piece: Piece) -> Model:
        if piece not in self._models:
            self._models[piece] = open_model(piece.path, piece.params)
        return self._models[piece]

    def _check(self, feed: Mapping[str, Any], runners: Mapping[str, Runner]) -> None:
        missing = [name for name in self.needs if name not in feed]
        if missing:
            advice = "" if self.is_whole else "; --split with --host writes pieces for the whole model"
            raise Error(f"no piece makes {listed(missing)}, and the feed does not have it{advice}")
        unknown = runners.keys() - {piece.strategy for piece in self.pieces}
        if unknown:
            raise Error(f"a runner is given for {listed(sorted(unknown))}, but no piece has that strategy")

    def run(self, feed: Mapping[str, Any], runners: Mapping[str, Runner] | None = None) -> Values:
        """Gives the model's outputs; without `--host`, those of every piece. `runners` goes by strategy."""
        runners = runners or {}
        self._check(feed, runners)
        outputs = [(end.name, end.key) for end in self.output_ends]
        if not self.is_whole:
            outputs = [(end.value, end.key) for piece in self.pieces for end in piece.outputs]
        last_readers = {end.key: piece for piece in self.pieces for end in piece.inputs}
        kept = {key for _, key in outputs}
        values = {end.key: feed[end.value] for end in self.needed_ends}
        for piece in self.pieces:
            inputs = {end.name: values[end.key] for end in piece.inputs}
            runner = runners.get(piece.strategy or "")
            overrides = {end.name: feed[end.value] for end in piece.weights if end.value in feed}
            made = call_runner(runner, piece, inputs) if runner else self._model_of(piece).run(inputs | overrides)
            values.update(zip((end.key for end in piece.outputs), made))
            for key in {end.key for end in piece.inputs if last_readers[end.key] is piece} - kept:
                del values[key]
        return {name: values[key] for name, key in outputs}
