"""The page of the manual whose examples need Python and LiteRT."""

import os
import shutil
import subprocess
import sys


def test_the_examples_print_what_is_shown():
    command = [os.environ["LUA"], shutil.which("busted"), "tests/docs_spec.lua", "--tags=transcripts"]
    environment = os.environ | {"SGENGINE_PAGES": "docs/tflite.md", "SGENGINE_PYTHON": sys.executable}
    assert "1 success / 0 failures" in subprocess.run(command, env=environment, capture_output=True, text=True).stdout
