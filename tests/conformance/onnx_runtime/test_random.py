"""A few seeds of the hunt."""

import pytest
from hunt import make_original, try_strategies

# Four have a Squeeze with unsorted axes before opset 11, and two a false size in a branch.
ONCE_FAILED = [61397, 61842, 81846, 82207, 61497, 70921]


@pytest.mark.parametrize("seed", [*range(40), *ONCE_FAILED])
def test_random_model_stays_equal(seed, tmp_path):
    original = make_original(seed, tmp_path)
    if not original:
        pytest.skip("ONNX Runtime does not run the original")
    try_strategies(seed, original, tmp_path)
