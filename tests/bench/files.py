"""Models with much external data, many files of it, or many functions."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from growth import times_and_step
from timing import HERE, Bench, Cost, best_of, heading, ms, row

SIZES = (3_000, 30_000)
# A decoder of this many nodes and this width has 2.7 GB of weights.
LARGE = ("490", "--width", "4096")
MOST_MEGABYTES, MOST_SECONDS_TO_STOP = 100, 1
COPIES = 3


def make_model(bench: Bench, name: str, form: str, nodes: str, *flags: str) -> Path:
    path = bench.folder / name / "model.onnx"
    path.parent.mkdir()
    python = bench.build / "onnx-venv/bin/python"
    subprocess.run([python, HERE.parent / "tools/make_onnx.py", form, nodes, path, *flags], check=True)
    return path


def fill_holes(path: Path) -> None:
    block = os.urandom(1 << 20)
    with path.open("r+b") as file:
        for _ in range(path.stat().st_size // len(block)):
            file.write(block)
        os.fsync(file.fileno())


def seconds_to_stop(command: list, delay: float) -> float:
    process = subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    time.sleep(delay)
    start = time.monotonic()
    process.send_signal(signal.SIGINT)
    if process.wait() != -signal.SIGINT:
        raise RuntimeError("the copy ended before it could be interrupted")
    return time.monotonic() - start


def copy_once(command: list, out: Path) -> tuple[float, Cost]:
    """Gives the seconds by the clock too."""
    out.mkdir()
    start = time.monotonic()
    (cost,) = best_of(1, command)
    wall = time.monotonic() - start
    shutil.rmtree(out)
    os.sync()
    return wall, cost


def large_data(bench: Bench) -> None:
    model, out = make_model(bench, "large", "decoder", *LARGE, "--external", "one"), bench.folder / "out"
    (data,) = set(model.parent.iterdir()) - {model}
    fill_holes(data)
    copies = {
        "cp, then sync": ["sh", "-c", 'cp "$0" "$1" && sync "$1"', data, out / "copy"],
        "sgengine": bench.sgengine("run", "-q", "pointwise", model, "-o", out / "model.onnx"),
    }
    heading(f"Copying {data.stat().st_size / 1e9:.1f} GB of external data", "tool", "wall s", "CPU s", "peak MB")
    # Our first run also times the last release, which the clock would count.
    rounds = [{tool: copy_once(command, out) for tool, command in copies.items()} for _ in range(COPIES)]
    for tool in copies:
        wall, cost = min((each[tool] for each in rounds), key=lambda pair: pair[0])
        row(tool, f"{wall:.1f}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}")
    out.mkdir()
    # The time on the clock depends on the disk, but no copy is quicker than its CPU time.
    slowest = max(seconds_to_stop(copies["sgengine"], cost.seconds * share) for share in (0.1, 0.3, 0.5))
    print(f"\nCtrl-C ends it within {ms(slowest)} ms.")
    bench.demand(cost.megabytes < MOST_MEGABYTES, f"copying external data takes {cost.megabytes:.0f} MB")
    bench.demand(slowest < MOST_SECONDS_TO_STOP, f"Ctrl-C takes {slowest:.1f} s")
    bench.demand(not any(out.iterdir()), "Ctrl-C leaves files behind")
    shutil.rmtree(model.parent)


def many_parts(bench: Bench) -> None:
    strategy, pieces = bench.folder / "parts.lua", bench.in_memory / "parts"
    strategy.write_text("return { supported_ops = function(node) return not node:is('Softmax', 'Tanh') end }")

    def commands(size: int) -> dict[str, list]:
        each = make_model(bench, f"each-{size}", "decoder", str(size), "--external", "each")
        modules = make_model(bench, f"modules-{size}", "modules", str(size))
        split = "-q", "-o", os.devnull, "--split", pieces
        return {
            "a file for each weight, --split": bench.sgengine("run", strategy, each, *split),
            "a function for each layer, explain": bench.sgengine("explain", strategy, modules),
            "a function for each layer, draw": bench.sgengine("draw", strategy, modules),
            "a function for each layer, --split": bench.sgengine("run", strategy, modules, *split),
        }

    heading("Milliseconds by nodes", "case", *(f"{size:,}" for size in SIZES), "step")
    by_size = [commands(size) for size in SIZES]
    for case in by_size[0]:
        runs = [each[case] for each in by_size]
        row(case, *times_and_step(bench, case, runs, best_of(3, *runs)))


def files(bench: Bench) -> None:
    large_data(bench)
    many_parts(bench)
