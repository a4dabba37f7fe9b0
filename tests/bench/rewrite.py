"""Rewriting with patterns, from file to file, beside onnxscript's rewriter."""

import json
import re
from pathlib import Path

from decoder import model
from timing import HERE, Bench, heading, ms, output_of, row, time_once

ROUNDS = 3


def fused_count(bench: Bench, path: Path) -> int:
    return sum(map(int, re.findall(r"(\d+) fused:", output_of(*bench.sgengine("info", path)))))


def rewrite(bench: Bench) -> None:
    columns = "model", "matches", "onnxscript, ms", "without its start, ms", "sgengine, ms", "times faster"
    heading("Rewriting", *columns)
    python, clock = bench.build / "onnx-venv/bin/python", bench.folder / "clock"
    their_file, our_file = bench.folder / "theirs.onnx", bench.folder / "ours.onnx"
    models = {"minilm": json.loads(output_of(python, HERE / "onnx_peer.py"))["models"]["minilm"]}
    models |= {f"decoder of {size:,}": model(bench, size) for size in (10_000, 100_000)}
    for name, path in models.items():
        theirs, ours = [], []
        for _ in range(ROUNDS):
            their_file.unlink(missing_ok=True)
            our_file.unlink(missing_ok=True)
            whole = time_once([python, HERE / "onnxscript_peer.py", path, their_file, clock], small_stack=False)
            theirs.append((whole.seconds, float(clock.read_text())))
            ours.append(time_once(bench.sgengine("run", "-q", HERE / "rewrite.lua", path, "-o", our_file)).seconds)
        count, ratio = fused_count(bench, our_file), min(theirs)[0] / min(ours)
        row(name, f"{count:,}", *map(ms, (*min(theirs), min(ours))), f"{ratio:.1f}")
        bench.demand(count == fused_count(bench, their_file) > 0, f"onnxscript makes other nodes in {name}")
        bench.expect(ratio >= 10, f"rewriting {name} is {ratio:.1f} times faster than onnxscript, not 10")
