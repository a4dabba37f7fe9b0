"""sgengine beside its own time on smaller graphs, and beside the floor."""

import shutil
from itertools import pairwise

from graphs import SHAPES
from timing import Bench, Command, Cost, best_of, heading, ms, row

MOST_GROWTH, MOST_EXTRA_ROUNDS = 18, 8
SIZES = (10_000, 100_000, 1_000_000)
VERB_SIZES = (3_000, 30_000, 300_000)
FIELDS = ("function", "fewest", "keep_together", "review", "weights", "shapes", "pass")


def worst_step(costs: list[Cost]) -> float:
    return max(later.seconds / earlier.seconds for earlier, later in pairwise(costs))


def times_and_step(bench: Bench, what: str, commands: list[Command], costs: list[Cost]) -> list[str]:
    """Each command has ten times the nodes of the one before. If a step seems too large, all sizes get more rounds."""
    for _ in range(MOST_EXTRA_ROUNDS):
        if worst_step(costs) <= MOST_GROWTH:
            break
        costs = list(map(min, costs, best_of(1, *commands)))
    step = worst_step(costs)
    bench.demand(step <= MOST_GROWTH, f"{what} takes {step:.1f} times as long with ten times the nodes")
    return [*(ms(cost.seconds) for cost in costs), f"{step:.1f}"]


def million(bench: Bench) -> None:
    heading(
        "A million nodes",
        "shape",
        "floor, ms",
        "list, ms",
        "times the floor",
        "peak MB",
        "times the file",
        "function",
        "patterns",
    )
    for shape in ("chain", "residual", "mirror", "grid", "cache"):
        graph = bench.graph(shape, SIZES[-1])
        runs = (bench.run(case, graph) for case in ("list", "function", "patterns"))
        floor, plain, function, patterns = best_of(3, [bench.build / "floor", graph], *runs)
        ratios = {
            "the floor": (plain.seconds / floor.seconds, 9),
            "the file's size": (plain.megabytes * 1e6 / graph.stat().st_size, 7),
            "the list's time with a function": (function.seconds / plain.seconds, 2),
            "the list's time with patterns": (patterns.seconds / plain.seconds, 4),
        }
        cells = [f"{ratio:.1f}" for ratio, _ in ratios.values()]
        row(shape, ms(floor.seconds), ms(plain.seconds), cells[0], f"{plain.megabytes:.0f}", *cells[1:])
        for what, (ratio, most) in ratios.items():
            bench.expect(ratio <= most, f"{shape} takes {ratio:.1f} times {what}, not {most}")


def shapes(bench: Bench) -> None:
    cases = ("list", "selector", "patterns", "bounds")
    heading("Milliseconds for a million nodes, and the worst step", "shape", *cases)
    for shape in SHAPES:
        graphs, cells = [bench.graph(shape, size) for size in SIZES], []
        for case in cases:
            runs = [bench.run(case, graph) for graph in graphs]
            *_, largest, step = times_and_step(bench, f"{shape} with {case}", runs, best_of(2, *runs))
            cells.append(f"{largest} ({step})")
        row(shape, *cells)
        graphs[-1].unlink()


def verbs(bench: Bench) -> None:
    def commands(size: int) -> dict[str, list]:
        graph, model, cut = (
            bench.graph("residual", size),
            bench.graph("residual", size, ".onnx"),
            bench.folder / f"cut-{size}",
        )
        best_of(1, bench.sgengine("run", "-q", *bench.strategy("list"), graph, "-o", cut))
        return {case: bench.run(case, graph, "--shape", "data=1") for case in FIELDS} | {
            "inline": bench.sgengine("inline", cut),
            "--report": bench.run("list", graph, "--report", "/dev/null"),
            "explain": bench.sgengine("explain", *bench.strategy("list"), graph),
            "draw": bench.sgengine("draw", *bench.strategy("list"), graph),
            "--split": bench.run("list", bench.graph("chain", size), "--split", bench.in_memory / "pieces"),
            "onnx": bench.run("onnx", model),
            "onnx_shapes": bench.run("onnx_shapes", model),
            "onnx --split": bench.run(
                "onnx", bench.graph("chain", size, ".onnx"), "--split", bench.in_memory / "pieces"
            ),
        }

    heading("Milliseconds by nodes", "case", *(f"{size:,}" for size in VERB_SIZES), "worst step")
    by_size = [commands(size) for size in VERB_SIZES]
    for case in by_size[0]:
        runs = [each[case] for each in by_size]
        row(case, *times_and_step(bench, case, runs, best_of(2, *runs)))
    shutil.rmtree(bench.in_memory / "pieces")


def advice(bench: Bench) -> None:
    graph = bench.graph("varied", 100_000)
    plain, advised = best_of(3, bench.run("varied", graph), bench.sgengine("explain", *bench.strategy("varied"), graph))
    heading("Advice", "run, ms", "explain, ms", "ratio")
    row(ms(plain.seconds), ms(advised.seconds), f"{advised.seconds / plain.seconds:.1f}")
    bench.expect(advised.seconds <= 30 * plain.seconds, "advice costs over 30 plain runs")
