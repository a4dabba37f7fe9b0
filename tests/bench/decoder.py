"""What facts, edits and pictures cost on a large language model, beside a plain run."""

import subprocess
from pathlib import Path

from growth import times_and_step
from timing import HERE, Bench, Command, best_of, heading, row

SIZES = (10_000, 100_000, 1_000_000)
ROUNDS = 7

# The most plain runs that each case may cost at the middle size.
MOST_RUNS = {"list": None, "reads_shapes": 2.5, "kernels": 5, "pass": 8, "reading_pass": None, "draw": 6}
MOST_RUNS |= {"placement": 10, "stages": 10}
DIMS = ["--dim=batch=1", "--dim=seq=512", "--dim=past=512", "--dim=total=1024"]


def model(bench: Bench, size: int) -> Path:
    path = bench.folder / f"decoder-{size}.onnx"
    python = bench.build / "onnx-venv/bin/python"
    subprocess.run([python, HERE.parent / "tools/make_onnx.py", "decoder", str(size), path], check=True)
    return path


def command(bench: Bench, case: str, graph: Path) -> Command:
    strategy = [HERE / "decoder.lua", "--backend", "list" if case == "draw" else case]
    if case == "draw":
        return bench.sgengine("draw", *strategy, graph, "-o", bench.folder / "decoder.dot")
    if case in ("placement", "stages"):
        strategy += DIMS
    return bench.sgengine("run", "-q", *strategy, graph, "-o", "/dev/null")


def decoder(bench: Bench) -> None:
    graphs = [model(bench, size) for size in SIZES]
    rounds = (ROUNDS, ROUNDS, 2)
    by_size = [
        best_of(count, *(command(bench, case, graph) for case in MOST_RUNS)) for count, graph in zip(rounds, graphs)
    ]
    heading("A decoder, in milliseconds by nodes", "case", *(f"{size:,}" for size in SIZES), "worst step", "plain runs")
    for (case, most), costs in zip(MOST_RUNS.items(), zip(*by_size)):
        runs = costs[1].seconds / by_size[1][0].seconds
        commands = [command(bench, case, graph) for graph in graphs]
        row(case, *times_and_step(bench, f"decoder {case}", commands, list(costs)), f"{runs:.1f}")
        bench.expect(most is None or runs <= most, f"{case} costs {runs:.1f} plain runs on the decoder, not {most}")
