"""Real models: MXNet's zoo, and the folder that CORPUS names."""

import csv
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import ZOO, mx
from mxnet_oracle import random_value

CORPUS = Path(os.environ["CORPUS"]) if os.environ.get("CORPUS") else None


class Model(NamedTuple):
    name: str
    path: Path | None  # None for the zoo, which is exported when it is needed.
    loads: bool
    shapes: str  # Empty if it does not run.


def corpus_models():
    if not CORPUS:
        return []
    paths = sorted(CORPUS.glob("*.json"))
    assert paths, f"CORPUS names {CORPUS}, which has no symbol files"
    sources = CORPUS / "SOURCES.tsv"
    rows = csv.DictReader(sources.read_text().splitlines() if sources.exists() else [], delimiter="\t")
    facts = {row["file"]: row for row in rows}
    models = []
    for path in paths:
        row = facts.get(path.name, {})
        shapes = row["input_shapes"] if row.get("runs") == "yes" else ""
        models.append(Model(path.stem, path, row.get("loads_in_mxnet_1_9_1") == "yes", shapes))
    return models


def zoo_model(name):
    return Model(name, None, True, "data=1,3,299,299" if name == "inceptionv3" else "data=1,3,224,224")


MODELS = corpus_models() + [zoo_model(name) for name in ZOO]


def over(models):
    return pytest.mark.parametrize("model", models, ids=[model.name for model in models])


def save_with_random_weights(name, folder):
    """Returns the paths of a zoo model for inputs of 32 by 32, and of its weights."""
    symbol = mx.gluon.model_zoo.vision.get_model(name)(mx.sym.var("data"))
    arguments, _, states = symbol.infer_shape(data=(2, 3, 32, 32))
    names = [f"arg:{name}" for name in symbol.list_arguments()] + [
        f"aux:{name}" for name in symbol.list_auxiliary_states()
    ]
    weights = {
        name: mx.nd.array(random_value(name, shape, False, 1, 0)) for name, shape in zip(names, arguments + states)
    }
    del weights["arg:data"]
    symbol.save(str(folder / "graph.json"))
    mx.nd.save(str(folder / "graph.params"), weights)
    return folder / "graph.json", folder / "graph.params"
