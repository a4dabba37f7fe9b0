"""How long Chromium takes to show the page of `draw -o FILE.html`, beside an empty page."""

import json
import re

from timing import HERE, Bench, heading, ms, output_of, row, time_once

ROUNDS = 3
MOST_SECONDS = 2
# Asking for a size makes the browser lay the page out.
CLOCK = """<script>
document.documentElement.getBoundingClientRect();
document.documentElement.textContent = "ready:" + performance.now();
</script>"""


def seconds_until_ready(bench: Bench, html: str) -> float:
    path = bench.folder / "timed.html"
    path.write_text(html + CLOCK)
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={bench.folder}/profile", "--dump-dom"]
    times = [re.findall(r"ready:([\d.]+)", output_of(*browser, path.as_uri()))[0] for _ in range(ROUNDS)]
    return min(map(float, times)) / 1000


def page(bench: Bench) -> None:
    models = json.loads(output_of(bench.build / "onnx-venv/bin/python", HERE / "onnx_peer.py"))["models"]
    strategy, path = HERE.parents[1] / "scripts/examples/transformer.lua", bench.folder / "page.html"
    heading("A page to explore", "model", "draw, ms", "MB", "ready, ms", "an empty page, ms")
    empty = seconds_until_ready(bench, "<!DOCTYPE html>")
    for name in ("minilm", "piper"):
        drawn = time_once(bench.sgengine("draw", strategy, models[name], "-o", path), small_stack=False)
        ready = seconds_until_ready(bench, path.read_text())
        row(name, ms(drawn.seconds), f"{path.stat().st_size / 1e6:.1f}", ms(ready), ms(empty))
        bench.expect(ready <= MOST_SECONDS, f"the page of {name} takes {ready:.1f} s")
