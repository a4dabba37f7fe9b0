"""The strategy `cut`, from file to file, beside onnx.utils.extract_model."""

import json
import os
import shutil

from timing import HERE, Bench, heading, ms, output_of, row, time_once

ROUNDS = 5
LAYER = "/encoder/layer.{}/output/LayerNorm/Add_1_output_0"
CUTS = {
    "minilm": (f"{LAYER.format(0)},attention_mask", LAYER.format(2)),
    "kokoro": ("input_ids", "/encoder/bert_encoder/Add_output_0"),
}
# It also writes down the CPU time of the work alone. Its check would refuse a value whose rank ONNX cannot infer.
PEER = """
import sys, time, onnx.utils
model, piece, inputs, outputs, clock = sys.argv[1:]
start = time.process_time()
onnx.utils.extract_model(model, piece, inputs.split(","), outputs.split(","), check_model=False)
print(time.process_time() - start, file=open(clock, "w"))
"""


def cut(bench: Bench) -> None:
    heading("cut", "model", "extract_model, ms", "without its start, ms", "sgengine, ms", "times faster")
    python, clock, pieces = bench.build / "onnx-venv/bin/python", bench.folder / "clock", bench.folder / "cut"
    models = json.loads(output_of(python, HERE / "onnx_peer.py"))["models"]
    for name, (inputs, outputs) in CUTS.items():
        flags, theirs, ours = ["-O", f"inputs={inputs}", "-O", f"outputs={outputs}", "--split", pieces], [], []
        for _ in range(ROUNDS):
            pieces.mkdir()
            peer = [python, "-c", PEER, models[name], pieces / "theirs.onnx", inputs, outputs, clock]
            theirs.append((time_once(peer, small_stack=False).seconds, float(clock.read_text())))
            ours.append(time_once(bench.sgengine("run", "-q", "cut", models[name], "-o", os.devnull, *flags)).seconds)
            shutil.rmtree(pieces)
        ratio = min(theirs)[0] / min(ours)
        row(name, *map(ms, (*min(theirs), min(ours))), f"{ratio:.1f}")
        bench.expect(ratio >= 10, f"cut is {ratio:.1f} times faster than extract_model on {name}, not 10")
