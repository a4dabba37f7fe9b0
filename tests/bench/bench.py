"""Times the whole command. docs/performance.md describes the parts; run it with `make bench`."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import cut
import decoder
import extension
import files
import growth
import page
import peers
import rewrite
import simplify
from timing import Bench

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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("parts", nargs="*", help=f"by default, all of {', '.join(PARTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(arguments.build.absolute(), Path(name))
        for part in arguments.parts or PARTS:
            PARTS[part](bench)
    print("\n" + ("\n".join(f"Missed: {miss}" for miss in bench.misses) or "Nothing has regressed."))
    return 1 if bench.misses else 0


if __name__ == "__main__":
    sys.exit(main())
