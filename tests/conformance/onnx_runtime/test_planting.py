"""One planted fault of each kind in each exported model. planting.py plants more."""

import pytest
from exported import MODELS
from planting import outcomes


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_planted_faults_are_found_and_named(path, tmp_path):
    results = list(outcomes(path, 1, tmp_path))
    assert len(results) >= 10
    assert [each for each in results if not all(each)] == []
