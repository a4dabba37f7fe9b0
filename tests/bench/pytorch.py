"""Proposing partitions for exported Llamas, beside torch's CapabilityBasedPartitioner and XNNPACK's partitioner."""

import json
import os
import subprocess

from timing import HERE, Bench, heading, ms, row

LEAST_SPEEDUP, MOST_GROWTH_PER_NODE = 50, 1.5


def pytorch(bench: Bench) -> None:
    paths = os.pathsep.join(str(HERE.parents[1] / each) for each in ("bindings/python", "tests/conformance/pytorch"))
    environment = os.environ | {"PYTHONPATH": paths, "SGENGINE": str(bench.build / "sgengine"), "OMP_NUM_THREADS": "1"}
    command = [bench.build / "torch/bin/python", HERE / "pytorch_times.py"]
    times = json.loads(subprocess.run(command, check=True, capture_output=True, env=environment).stdout)
    heading("Proposing, in milliseconds", "layers", "nodes", "partitions", "torch", "stand-in", "Lua strategy")
    for each in times["llamas"]:
        cells = [ms(each[key]) if key in each else "" for key in ("torch", "stand_in", "strategy")]
        row(str(each["layers"]), f"{each['nodes']:,}", str(each["partitions"]), *cells)
    first, *_, last = times["llamas"]
    (peer,) = (each for each in times["llamas"] if each["layers"] == 32)
    for key in ("stand_in", "strategy"):
        speedup, growth = peer["torch"] / peer[key], last[key] / last["nodes"] / (first[key] / first["nodes"])
        print(
            f"{key}: {speedup:.0f} times faster than torch at 32 layers; a node takes {growth:.2f} times as long at 80"
        )
        bench.expect(speedup >= LEAST_SPEEDUP, f"{key} proposes {speedup:.0f} times faster than torch")
        bench.demand(growth <= MOST_GROWTH_PER_NODE, f"{key} takes {growth:.1f} times as long for a node at 80 layers")
    heading(
        "For ExecuTorch, on a Llama of 4 layers", "XNNPACK's partitioner, ms", "through a strategy, ms", "lowering, ms"
    )
    row(*(ms(times["executorch"][key]) for key in ("xnnpack", "strategy", "lowering")))
