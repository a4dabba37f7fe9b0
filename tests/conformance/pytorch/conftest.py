import itertools

import pytest
import torch


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.fixture
def lua(tmp_path):
    """Saves a strategy, and gives its path."""
    numbers = itertools.count()

    def save(text):
        path = tmp_path / f"strategy_{next(numbers)}.lua"
        path.write_text(f'local sg = require("sgengine")\n{text}')
        return path

    return save
