"""The MXNet results and pieces that earlier releases wrote."""

from pathlib import Path

import numpy as np
import pytest
from harness import partition, sgengine

from sgengine import Pieces

RELEASED = Path(__file__).parents[1] / "released"
MODEL = RELEASED / "model-symbol.json"
FLAGS = "--params", RELEASED / "model.params", "--shape=x=2,3"

pytestmark = pytest.mark.parametrize("release", ["b1c2327", "8e85b42"])


def test_a_result_opens_and_runs(release, tmp_path):
    result = RELEASED / release / "result-symbol.json"
    assert "valid" in sgengine("check", result)
    sgengine("inline", result, "-o", tmp_path / "flat.json")
    for each in (result, tmp_path / "flat.json", partition(result, tmp_path, ["tanh"])):
        assert sgengine("verify", MODEL, each, *FLAGS).startswith("Equal")


def test_pieces_open_and_run(release):
    folder, x = RELEASED / release / "mxnet-pieces", np.float32([[0.1, -0.2, 0.3], [0.4, 0.5, -0.6]])
    pieces = Pieces(folder)
    assert all("valid" in sgengine("check", piece.path) for piece in pieces.pieces)
    assert sgengine("verify", MODEL, folder, *FLAGS).startswith("Equal")
    p = x @ np.float32([[1, -2], [3, 0.5], [-1, 2]]) + np.float32([0.25, -0.5])
    values = {"x": x, "t_output": np.tanh(np.sin(p))}
    outputs = pieces.run({name: values[name] for name in pieces.needs})
    np.testing.assert_allclose(outputs["y_output"], np.sin(values["t_output"] * p), rtol=1e-5)
