"""The pass `simplify`, beside onnxsim and beside its own time on smaller models."""

import json
import os
import shutil

from files import make_model
from growth import VERB_SIZES, times_and_step
from peers import least_heap
from timing import HERE, Bench, best_of, heading, ms, output_of, row, time_once

# It also writes down the CPU time of the work alone, without that of starting Python.
PEER = """
import sys, time, onnx, onnxsim
start = time.process_time()
onnx.save(onnxsim.simplify(onnx.load(sys.argv[1]))[0], sys.argv[2])
print(time.process_time() - start, file=open(sys.argv[3], "w"))
"""
FIXED = ("--dim", "batch=1", "--dim", "seq=4", "--dim", "past=3")
# A decoder of this many nodes and this width has 30 GB of weights.
LARGE = ("5900", "--width", "4096")


def beside_onnxsim(bench: Bench) -> None:
    columns = "model", "onnxsim, ms", "without its start, ms", "sgengine, ms", "times faster", "heap within, MB"
    heading("simplify", *columns)
    python, output, clock = bench.build / "onnx-venv/bin/python", bench.folder / "simple.onnx", bench.folder / "clock"
    models = json.loads(output_of(python, HERE / "onnx_peer.py"))["models"]
    for name in ("minilm", "piper", "kokoro"):
        command, theirs, ours = bench.sgengine("run", "-q", "simplify", models[name], "-o"), [], []
        for _ in range(3):
            whole = time_once([python, "-c", PEER, models[name], output, clock], small_stack=False)
            theirs.append((whole.seconds, float(clock.read_text())))
            output.unlink()
            ours.append(time_once([*command, output]).seconds)
            output.unlink()
        ratio, heap = min(theirs)[0] / min(ours), least_heap([*command, os.devnull])
        row(name, *map(ms, (*min(theirs), min(ours))), f"{ratio:.1f}", str(heap))
        bench.expect(ratio >= 10 and heap < 100, f"simplify is not 10 times faster on {name}, in under 100 MB")


def on_growing_models(bench: Bench) -> None:
    heading("simplify, in milliseconds by nodes", "model", *(f"{size:,}" for size in VERB_SIZES), "worst step")
    decoders, identities = (
        [make_model(bench, f"{form}-{size}", form, str(size)) for size in VERB_SIZES]
        for form in ("decoder", "identities")
    )
    cases = {
        "a decoder with dynamic shapes": (decoders, ()),
        "a decoder with fixed shapes": (decoders, FIXED),
        "a row of Identity nodes": (identities, ()),
    }
    for case, (models, flags) in cases.items():
        runs = [bench.sgengine("run", "-q", "simplify", each, "-o", os.devnull, *flags) for each in models]
        row(case, *times_and_step(bench, f"simplify on {case}", runs, best_of(3, *runs)))


def with_large_weights(bench: Bench) -> None:
    heading("simplify with external weights that stay where they are", "GB", "ms", "peak MB")
    widths = {"narrow": (LARGE[0], "--width", "64"), "wide": LARGE}
    models = [make_model(bench, name, "decoder", *size, "--external", "one") for name, size in widths.items()]
    commands = (
        bench.sgengine("run", "-q", "simplify", each, "-o", each.with_name("out.onnx"), *FIXED) for each in models
    )
    narrow, wide = best_of(5, *commands)
    for model, cost in zip(models, (narrow, wide)):
        row(f"{model.with_name('model.onnx_data').stat().st_size / 1e9:.2f}", ms(cost.seconds), f"{cost.megabytes:.0f}")
        shutil.rmtree(model.parent)
    is_free = wide.seconds < 1.5 * narrow.seconds and wide.megabytes < 1.5 * narrow.megabytes
    bench.demand(is_free, "simplify pays for external weights")


def simplify(bench: Bench) -> None:
    beside_onnxsim(bench)
    on_growing_models(bench)
    with_large_weights(bench)
