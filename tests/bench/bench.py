"""Times the whole command. docs/performance.md describes the parts; run it with `make bench`."""

import argparse
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import cut
import decoder
import device
import extension
import files
import growth
import page
import peers
import pytorch
import rewrite
import simplify
import tflite
import variants
from release import Comparison, is_loss
from timing import Bench, cost_of, heading, ms, row, watchers

PARTS = {
    part.__name__: part
    for part in (
        peers.start,
        peers.zoo,
        peers.onnx_models,
        decoder.decoder,
        simplify.simplify,
        rewrite.rewrite,
        cut.cut,
        variants.variants,
        tflite.tflite,
        pytorch.pytorch,
        device.device,
        extension.extension,
        page.page,
        files.files,
        growth.advice,
        growth.million,
        peers.curves,
        growth.verbs,
        growth.shapes,
    )
}


def beside_release(bench: Bench) -> None:
    heading("Beside the last release", "case", "released, ms", "now, ms", "ratio")
    for arguments, times in bench.comparison.cases.items():
        # A downloaded model's name is in the first folder of its path that says "models".
        case = re.sub(r"\S*/(?=[^/ ]+)", "", re.sub(r"\S*models--\w+--([^/]+)/\S*/", r"\1:", arguments))
        row(case, *([*map(ms, times), f"{times[1] / times[0]:.2f}"] if times else ["fails", "", ""]))
        bench.demand(not (times and is_loss(*times)), f"slower than in the last release: {case}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("parts", nargs="*", help=f"by default, all of {', '.join(PARTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:
        build, folder = arguments.build.absolute(), Path(name)
        released = build / "released/last/build/sgengine"
        comparison = Comparison(build / "sgengine", released, lambda each: cost_of(each, False).seconds)
        bench = Bench(build, folder, Path(in_memory), comparison)
        watchers.append(comparison.notice)
        for part in arguments.parts or PARTS:
            PARTS[part](bench)
    beside_release(bench)
    lines = [f"Goal missed: {each}" for each in bench.misses] + [f"Failed: {each}" for each in bench.failures]
    print("\n" + "\n".join(lines if bench.failures else [*lines, "Nothing has regressed."]))
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
