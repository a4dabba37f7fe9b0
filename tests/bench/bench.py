"""Times the whole command: beside MXNet on real models, and against its own time on smaller graphs.

Times are CPU seconds, user and system, and the best of several runs. Run it with `make bench`.
"""

import argparse
import json
import os
import platform
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
TOOLS = HERE.parent / "tools"
sys.path.insert(0, str(TOOLS))

import make_graph  # noqa: E402

STACK_BYTES = 256 * 1024
SIZES = (1_000, 10_000, 100_000, 1_000_000)
MOST_GROWTH = 15
# A model, the one operator that is unsupported, how many times faster to be, and MXNet's runs.
RACES = (("resnet152_v2", "Pooling", 3, 5), ("densenet201", "Activation", 500, 2))


def limit_stack() -> None:
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))


def time_once(command: list[str | Path]) -> tuple[float, float]:
    """Returns CPU seconds and peak megabytes."""
    process = subprocess.Popen(command, preexec_fn=limit_stack)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_run(sgengine: str, strategy: Path, graph: Path, output: Path | str) -> tuple[float, float]:
    return time_once([sgengine, "run", "-q", strategy, graph, "-o", output])


def oracle(*arguments: str | Path) -> str:
    command = [sys.executable, TOOLS / "mxnet_oracle.py", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def race(sgengine: str, folder: Path) -> list[str]:
    print("| model | without | MXNet, ms | sgengine, ms | times faster |\n| --- | --- | --- | --- | --- |")
    misses = []
    for model, unsupported, target, runs in RACES:
        graph = Path(oracle("zoo", folder, model).strip())
        ops = sorted({node["op"] for node in json.loads(graph.read_text())["nodes"]} - {"null", unsupported})
        strategy = folder / "strategy.lua"
        strategy.write_text(f"return {{ supported_ops = {{ {', '.join(map(json.dumps, ops))} }} }}")
        answers = [json.loads(oracle("partition", graph, "--ops", ",".join(ops))) for _ in range(runs)]
        theirs = min(sum(answer["cpu_seconds"].values()) for answer in answers)
        ours, _ = min(time_run(sgengine, strategy, graph, folder / f"{model}-{run}.json") for run in range(20))
        print(f"| {model} | {unsupported} | {theirs * 1000:,.0f} | {ours * 1000:.1f} | {theirs / ours:,.0f} |")
        if theirs / ours < target:
            misses.append(f"{model} is not {target} times faster than MXNet")
    return misses


def make_graphs(folder: Path, shape: str) -> list[Path]:
    graphs = [folder / f"{size}.json" for size in SIZES]
    for size, graph in zip(SIZES, graphs):
        # In a process of its own, since a child's peak memory starts at its parent's.
        with graph.open("w") as file:
            subprocess.run([sys.executable, TOOLS / "make_graph.py", shape, str(size)], stdout=file, check=True)
    return graphs


def measure_growth(sgengine: str, strategy: Path, graphs: list[Path]) -> tuple[list[float], float, float]:
    """Returns the time for each size, the worst step from one size to the next, and the peak memory."""
    # The sizes take turns, so that a slow spell of the machine does not fall on one of them.
    # The output is discarded: the kernel's cost of caching a file varies more than ours of making it.
    rounds = [[time_run(sgengine, strategy, graph, os.devnull) for graph in graphs] for _ in range(5)]
    best = [min(runs) for runs in zip(*rounds)]
    times = [seconds for seconds, _ in best]
    return times, max(later / earlier for earlier, later in zip(times, times[1:])), best[-1][1]


def scale(sgengine: str, folder: Path, shapes: list[str]) -> list[str]:
    columns = ["shape", *(f"{size:,}" for size in SIZES), "worst step", "peak MB", "selector", "its worst step"]
    print(f"\nMilliseconds by nodes\n\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    misses = []
    for shape in shapes:
        graphs = make_graphs(folder, shape)
        times, step, peak = measure_growth(sgengine, HERE / "list.lua", graphs)
        selector_times, selector_step, _ = measure_growth(sgengine, HERE / "selector.lua", graphs)
        cells = [shape, *(f"{seconds * 1000:,.0f}" for seconds in times), f"{step:.1f}", f"{peak:,.0f}"]
        print(f"| {' | '.join(cells)} | {selector_times[-1] * 1000:,.0f} | {selector_step:.1f} |", flush=True)
        if max(step, selector_step) > MOST_GROWTH:
            misses.append(f"{shape} takes more than {MOST_GROWTH} times as long with ten times the nodes")
    return misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sgengine")
    parser.add_argument("shapes", nargs="*", help="by default, all of make_graph.py")
    arguments = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores\n")
    with tempfile.TemporaryDirectory() as name:
        misses = race(arguments.sgengine, Path(name))
        misses += scale(arguments.sgengine, Path(name), arguments.shapes or [*make_graph.SHAPES])
    print("\n" + ("\n".join(f"Missed: {miss}" for miss in misses) or "Every target is met."))
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
