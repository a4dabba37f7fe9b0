"""sgengine beside Lua itself, MXNet, torch.fx and the onnx package."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from plot import write_plot
from release import is_loss, redirected
from timing import HERE, Bench, best_of, heading, ms, output_of, row, time_once

ORACLE = HERE.parent / "tools" / "mxnet_oracle.py"
# A model, the one operator that is unsupported, how many times faster to be, and MXNet's runs.
RACES = (("resnet152_v2", "Pooling", 10, 5), ("densenet201", "Activation", 1000, 2))
CURVE_SHAPES = ("chain", "residual", "mirror", "grid", "cache")
CURVE_SIZES = (100, 1_000, 10_000, 100_000, 1_000_000)
PEER_SECONDS = 60


def write_list(bench: Bench, ops: list[str]) -> Path:
    path = bench.folder / "strategy.lua"
    path.write_text(f"return {{ supported_ops = {{ {', '.join(map(json.dumps, ops))} }} }}")
    return path


def start(bench: Bench) -> None:
    bare, ours = best_of(
        200, ["lua5.4", "-e", 'require "cjson" require "argparse"'], bench.run("list", bench.graph("chain", 5))
    )
    heading("Start", "lua5.4, ms", "sgengine, ms", "ratio")
    row(ms(bare.seconds), ms(ours.seconds), f"{ours.seconds / bare.seconds:.2f}")
    bench.expect(ours.seconds <= 1.5 * bare.seconds, "a tiny graph costs over 1.5 times Lua's start")


def mxnet_seconds(answer: str) -> float:
    return sum(json.loads(answer)["cpu_seconds"].values())


def beside_first_release(bench: Bench, arguments: list[str | Path]) -> None:
    """That had few features, so this shows whether those that a run does not use cost it anything."""
    first, now = bench.comparison.best_times(bench.build / "released/first/build/sgengine", redirected(arguments))
    row("the same, beside the first release", "", ms(first), ms(now), f"{first / now:.2f}")
    bench.demand(not is_loss(first, now), "a plain run of ResNet-152 is slower than in the first release")


def zoo(bench: Bench) -> None:
    heading("MXNet's zoo", "model", "without", "MXNet, ms", "sgengine, ms", "times faster")
    for model, unsupported, target, runs in RACES:
        graph = Path(output_of(sys.executable, ORACLE, "zoo", bench.folder, model).strip())
        ops = sorted({node["op"] for node in json.loads(graph.read_text())["nodes"]} - {"null", unsupported})
        theirs = min(
            mxnet_seconds(output_of(sys.executable, ORACLE, "partition", graph, "--ops", ",".join(ops)))
            for _ in range(runs)
        )
        command = bench.sgengine("run", "-q", write_list(bench, ops), graph, "-o")
        ours = min(time_once([*command, bench.folder / f"{model}-{run}.json"]) for run in range(50)).seconds
        row(model, unsupported, ms(theirs), ms(ours), f"{theirs / ours:,.1f}")
        bench.expect(theirs / ours >= target, f"{model} is not {target} times faster than MXNet")
        if model == RACES[0][0]:
            beside_first_release(bench, [*command[1:], bench.folder / "out.json"])


def least_heap(command: list[str | Path]) -> int:
    """The megabytes of private memory, to a power of two, in which the command succeeds."""
    limits = (2**power for power in range(1, 12))
    return next(
        limit
        for limit in limits
        if not subprocess.run(["prlimit", f"--data={limit * 10**6}", *command], capture_output=True).returncode
    )


def onnx_models(bench: Bench) -> None:
    heading("ONNX", "model", "MB", "onnx, ms", "its peak MB", "sgengine, ms", "times faster", "heap within, MB")
    peer = [bench.build / "onnx-venv/bin/python", HERE / "onnx_peer.py"]
    setting = json.loads(output_of(*peer))
    for name, path in setting["models"].items():
        outputs = [bench.folder / f"{name}-{run}.onnx" for run in range(3)]
        command = bench.sgengine("run", "-q", write_list(bench, setting["ops"]), path, "--form=functions", "-o")
        report = bench.folder / "report.json"
        time_once([*command, "/dev/null", "--report", report])
        theirs, ours = [], []
        for output in outputs:
            for times, each in ((theirs, [*peer, path, report]), (ours, command)):
                times.append(time_once([*each, output], small_stack=False))
                output.unlink()
        theirs, ours, heap = min(theirs), min(ours), least_heap([*command, "/dev/null"])
        ratio = theirs.seconds / ours.seconds
        row(
            name,
            f"{Path(path).stat().st_size / 1e6:.0f}",
            ms(theirs.seconds),
            f"{theirs.megabytes:,.0f}",
            ms(ours.seconds),
            f"{ratio:.1f}",
            str(heap),
        )
        bench.expect(ratio >= 10 and heap < 100, f"{name} is not 10 times faster than onnx, in under 100 MB")


def climb(time_of: Callable[[int], float]) -> dict[int, float]:
    """Stops at the first size that passes the cap, or is sure to."""
    times = {}
    for size in CURVE_SIZES:
        try:
            times[size] = time_of(size)
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
            break
        growth = max(10, times[size] / times.get(size // 10, times[size]))
        if times[size] * growth > 2 * PEER_SECONDS:
            break
    return times


def curves(bench: Bench) -> None:
    def capped(*command: str | Path) -> str:
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=PEER_SECONDS).stdout

    heading("Milliseconds by nodes", "shape", "tool", *(f"{size:,}" for size in CURVE_SIZES))
    results = {}
    for shape in CURVE_SHAPES:
        tools = {
            "sgengine": lambda size: best_of(3, bench.run("list", bench.graph(shape, size)))[0].seconds,
            "MXNet": lambda size: mxnet_seconds(
                capped(
                    sys.executable, ORACLE, "partition", bench.graph(shape, size), "--ops", "relu,elemwise_add,add_n"
                )
            ),
            "torch.fx": lambda size: float(
                capped(bench.build / "torch/bin/python", HERE / "torch_peer.py", bench.graph(shape, size))
            ),
        }
        results[shape] = {tool: climb(time_of) for tool, time_of in tools.items()}
        for tool, times in results[shape].items():
            row(shape, tool, *(ms(times[size]) if size in times else "" for size in CURVE_SIZES))
    write_plot(results, bench.build / "performance.svg")
