"""The ONNX results and pieces that earlier releases wrote."""

from pathlib import Path

import numpy as np
import pytest
from judge import all_values, infer, is_bit_equal, partition, sgengine

from sgengine import Pieces

RELEASED = Path(__file__).parents[2] / "released"
MODEL = RELEASED / "model.onnx"
FEED = {"x": np.float32([[0.1, -0.2, 0.3], [0.4, 0.5, -0.6]])}

pytestmark = pytest.mark.parametrize("release", ["b1c2327", "8e85b42"])


def test_a_result_opens_and_runs(release, tmp_path):
    result = RELEASED / release / "result.onnx"
    assert "valid" in sgengine("check", result).stdout
    assert sgengine("verify", MODEL, result).stdout.startswith("Equal")
    sgengine("inline", result, "-o", tmp_path / "flat.onnx")
    for each in (result, tmp_path / "flat.onnx", partition(result, tmp_path, 'supported_ops = { "Tanh" }')):
        assert is_bit_equal(infer(MODEL, FEED), infer(each, FEED))


def test_pieces_open_and_run(release):
    folder, values = RELEASED / release / "onnx-pieces", all_values(MODEL, FEED)
    pieces = Pieces(folder)
    assert all("valid" in sgengine("check", piece.path).stdout for piece in pieces.pieces)
    assert sgengine("verify", MODEL, folder).stdout.startswith("Equal")
    assert is_bit_equal(values["y"], pieces.run({name: values[name] for name in pieces.needs})["y"])
