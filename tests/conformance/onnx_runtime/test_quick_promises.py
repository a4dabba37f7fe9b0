"""What the Python package has released may never break. These lists grow, and never shrink."""

import inspect
import re
from pathlib import Path

import pytest

import sgengine

HERE = Path(__file__).parent
ROOT = HERE.parents[2]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("run", "strategy graph"), ("verify", "original result"), ("Pieces", "folder session_options variant")],
)
def test_a_name_keeps_its_arguments(name, arguments):
    released = arguments.split()
    assert name in sgengine.__all__
    assert list(inspect.signature(getattr(sgengine, name)).parameters)[: len(released)] == released


def test_the_objects_keep_their_members():
    pieces = sgengine.Pieces(ROOT / "tests/released/8e85b42/onnx-pieces")
    assert {"run", "needs", "is_whole", "variants", "pieces"} <= set(dir(pieces))
    piece = pieces.pieces[0]
    assert {"name", "strategy", "is_host", "path", "params", "inputs", "weights", "outputs"} <= set(dir(piece))
    assert {"name", "value", "shape", "dtype"} <= set(dir(piece.inputs[0]))


def test_the_package_asks_for_no_older_runtime_than_is_tested():
    """ONNX Runtime 1.20 gives a pool with ceil_mode another shape inside a function."""
    (oldest,) = set(re.findall(r'"onnxruntime>=([\d.]+)"', (ROOT / "pyproject.toml").read_text()))
    assert f"onnxruntime=={oldest}." in (HERE / "requirements.txt").read_text()
