import os
import sys

import pytest
from harness import oracle

# `sgengine verify` and `record` start the first python3 on the PATH.
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zoo")
    oracle("zoo", folder)
    return folder


@pytest.fixture
def graph(model, zoo):
    return model.path or zoo / f"{model.name}-symbol.json"
