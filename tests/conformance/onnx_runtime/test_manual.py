"""The pages of the manual whose examples need Python and ONNX Runtime."""

import os
import shutil

from judge import run

import sgengine

# tests/docs_spec.lua looks for these paths, to see that no page is left out.
PAGES = (
    "docs/tutorial.md",
    "docs/verify.md",
    "docs/python.md",
    "docs/forms.md",
    "docs/devices.md",
    "docs/quantized.md",
    "docs/language-models.md",
)


def test_the_examples_print_what_is_shown(monkeypatch):
    monkeypatch.setenv("SGENGINE_PAGES", " ".join(PAGES))
    busted = run(os.environ["LUA"], shutil.which("busted"), "tests/docs_spec.lua", "--tags=transcripts")
    assert f"{len(PAGES)} successes / 0 failures" in busted.stdout


def test_the_released_names_stay():
    assert {"Error", "Piece", "Pieces", "Runner", "mxnet_library", "run"} <= set(sgengine.__all__)
