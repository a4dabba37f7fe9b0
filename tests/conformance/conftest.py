import pytest
from harness import oracle


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zoo")
    oracle("zoo", folder)
    return folder


@pytest.fixture
def graph(model, zoo):
    return model.path or zoo / f"{model.name}-symbol.json"
