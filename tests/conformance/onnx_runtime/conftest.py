import subprocess
import sys

import onnx_faults
import pytest


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    """The folder with the models of onnx_faults.py."""
    folder = tmp_path_factory.mktemp("faults")
    subprocess.run([sys.executable, onnx_faults.__file__, folder], check=True)
    return folder
