"""Placements from measurements, with OpenVINO as the device.

A machine's speed drifts within minutes, so each time counts beside that of the host in the same run of `measure`."""

import json
import os
import statistics
import subprocess

from timing import HERE, Bench, heading, ms, output_of, row

ROOT = HERE.parents[1]
RUNNER = f"--runner={ROOT}/scripts/examples/on_openvino.py:run"
SUPPORTED = "supported_ops = function(node) return node.op ~= '%s' end"
STRATEGIES = {
    "placed": f"""return require("sgengine").partitioner("board"):add_placement("place",
        {{ host = {{}}, devices = {{ {{ name = "openvino", {SUPPORTED} }} }} }})""",
    "all": f'return {{ {SUPPORTED}, grouping = "fewest", recurse = false }}',
}
MOST_LOSS, MOST_ERROR = 1.1, 1.5
# What seems a loss gets more rounds.
LEAST_ROUNDS, MOST_ROUNDS = 3, 9


def models_of(bench: Bench) -> dict[str, list[str]]:
    """Each with the operator that the device lacks, and the flags for its sizes."""
    python, folder = bench.build / "onnx-venv/bin/python", bench.folder / "vision"
    output_of(bench.build / "torch/bin/python", ROOT / "tests/tools/export_vision.py", folder)
    output_of(python, ROOT / "tests/tools/quantize.py", folder / "mobilenet.onnx", folder / "int8.onnx")
    minilm = json.loads(output_of(python, HERE / "onnx_peer.py"))["models"]["minilm"]
    return {
        "int8 MobileNetV2": [f"{folder}/int8.onnx", ""],
        "the same without `Add`": [f"{folder}/int8.onnx", "Add"],
        "SSDLite": [f"{folder}/detector.onnx", ""],
        "MiniLM": [minilm, "", "--dim=batch_size=1", "--dim=sequence_length=128"],
    }


def is_loss(times: dict[str, float]) -> bool:
    return times["placed"] > MOST_LOSS * min(1, times["all"])


def place_and_measure(bench: Bench, model: str, lacks: str, *sizes: str) -> tuple[dict, dict[str, float]]:
    """Gives the placement's report, the host's seconds, and each strategy's time as a multiple of those."""
    folder = bench.folder / f"device-{os.path.basename(model)}{lacks}"
    python = {"SGENGINE_PYTHON": f"{bench.build}/onnx-venv/bin/python", "PYTHONPATH": f"{ROOT}/bindings/python"}

    def sgengine(*arguments: str) -> str:
        command = bench.sgengine(*arguments, *sizes)
        return subprocess.run(command, cwd=folder, env=os.environ | python, check=True, stdout=subprocess.PIPE).stdout

    folder.mkdir()
    for name, text in STRATEGIES.items():
        (folder / f"{name}.lua").write_text(text % lacks)
    sgengine("record", model, "-o", "host.json")
    sgengine("probe", "placed.lua", model, RUNNER, "--time", "--shapes=host.json", "-o", "device.json")
    known = "--shapes=host.json", "--probed=device.json", "--host", "--report=-", "-o", "result.onnx"
    reports = {
        name: sgengine("run", "-q", f"{name}.lua", model, *known, f"--split={name}") for name in ("all", "placed")
    }
    report = json.loads(reports["placed"])
    # Where the device gets nothing, a user runs the model, and not a piece.
    results = {"all": ["all", RUNNER], "placed": ["placed", RUNNER] if report["subgraphs"] else ["result.onnx"]}
    rounds = {name: [] for name in ["host", *STRATEGIES]}
    for count in range(1, MOST_ROUNDS + 1):
        for name in STRATEGIES:
            measured = json.loads(sgengine("measure", model, *results[name], "--json"))
            rounds["host"].append(measured["original"])
            rounds[name].append(measured["result"] / measured["original"])
        times = {name: statistics.median(each) for name, each in rounds.items()}
        if count >= LEAST_ROUNDS and not is_loss(times):
            break
    return report, times


def device(bench: Bench) -> None:
    columns = "host alone, ms", "all that is supported", "placed", "its estimate", "its pieces", "their nodes"
    heading("A placement from measurements", "model", *columns)
    for name, model in models_of(bench).items():
        report, times = place_and_measure(bench, *model)
        estimate, placed = report["estimates"][0]["seconds"] / report["estimates"][0]["host_only"], times["placed"]
        taken = sum(len(each["nodes"]) for each in report["subgraphs"])
        ratios = (f"{each:.2f}" for each in (times["all"], placed, estimate))
        row(name, ms(times["host"]), *ratios, str(len(report["subgraphs"])), f"{taken:,}")
        bench.demand(not is_loss(times), f"the placement of {name} is a loss")
        bench.demand(1 / MOST_ERROR <= estimate / placed <= MOST_ERROR, f"the estimate for {name} is far off")
