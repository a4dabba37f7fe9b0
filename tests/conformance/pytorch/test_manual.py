import os
import shutil
import subprocess
import sys
from pathlib import Path


def test_the_examples_print_what_is_shown():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [os.environ["LUA"], shutil.which("busted"), "tests/docs_spec.lua", "--tags=transcripts"]
    environment = os.environ | {"SGENGINE_PAGES": "docs/pytorch.md", "PATH": path}
    assert "1 success / 0 failures" in subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def test_a_checkout_needs_only_the_path_of_the_package():
    root = Path(__file__).parents[3]
    script = "import sgengine; print(len(sgengine.run('npu', 'scripts/examples/plain.json')['nodes']))"
    done = subprocess.run(
        [sys.executable, "-c", script], env={"PYTHONPATH": "bindings/python"}, cwd=root, capture_output=True
    )
    assert done.stdout == b"3\n", done.stderr
