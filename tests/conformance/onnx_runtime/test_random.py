"""A few seeds of the hunt."""

import pytest
from hunt import make_original, try_strategies


@pytest.mark.parametrize("seed", range(40))
def test_random_model_stays_equal(seed, tmp_path):
    original = make_original(seed, tmp_path)
    if not original:
        pytest.skip("ONNX Runtime does not run the original")
    try_strategies(seed, original, tmp_path)
