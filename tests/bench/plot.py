"""Draws time against nodes, on logarithmic axes, with a panel for each shape."""

import math
from pathlib import Path

COLOURS = {"sgengine": "#2b6cb0", "MXNet": "#c53030", "torch.fx": "#b7791f"}
PANEL, LEFT, TOP, BOTTOM = 170, 55, 55, 255
NODE_LABELS = {100: "100", 10_000: "10,000", 1_000_000: "1M"}
TIME_LABELS = {0.001: "1 ms", 0.01: "10 ms", 0.1: "0.1 s", 1: "1 s", 10: "10 s", 100: "100 s"}


def x_of(panel: int, nodes: int) -> float:
    return round(LEFT + 15 + panel * PANEL + (math.log10(nodes) - 2) / 4 * (PANEL - 40), 1)


def y_of(seconds: float) -> float:
    return round(BOTTOM - (math.log10(max(seconds, 0.001)) + 3) / 5 * (BOTTOM - TOP), 1)


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#333") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def write_plot(results: dict[str, dict[str, dict[int, float]]], path: Path) -> None:
    width = LEFT + PANEL * len(results)
    parts = [f'<rect width="{width}" height="300" fill="white"/>', text(width / 2, 292, "nodes")]
    parts += [text(LEFT + 90 * index, 18, f"● {tool}", "start", COLOURS[tool]) for index, tool in enumerate(COLOURS)]
    for seconds, label in TIME_LABELS.items():
        parts += [
            f'<path d="M{LEFT} {y_of(seconds)}H{width}" stroke="#e2e2e2"/>',
            text(LEFT - 6, y_of(seconds) + 4, label, "end"),
        ]
    for panel, (shape, tools) in enumerate(results.items()):
        parts.append(text(x_of(panel, 10_000), TOP - 10, shape))
        parts += [text(x_of(panel, nodes), BOTTOM + 17, label) for nodes, label in NODE_LABELS.items()]
        for tool, times in tools.items():
            points = [(x_of(panel, nodes), y_of(seconds)) for nodes, seconds in times.items()]
            line = " ".join(f"{x},{y}" for x, y in points)
            parts.append(f'<polyline points="{line}" fill="none" stroke="{COLOURS[tool]}" stroke-width="2"/>')
            parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{COLOURS[tool]}"/>' for x, y in points]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="300" font-family="sans-serif" font-size="12">'
    )
    path.write_text("\n".join([opening, *parts, "</svg>\n"]))
