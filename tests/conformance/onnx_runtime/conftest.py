import os
import subprocess
import sys

import onnx_faults
import pytest

# `sgengine verify` and `record` start the first python3 on the PATH.
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    """The folder with the models of onnx_faults.py."""
    folder = tmp_path_factory.mktemp("faults")
    subprocess.run([sys.executable, onnx_faults.__file__, folder], check=True)
    return folder
