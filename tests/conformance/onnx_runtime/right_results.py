"""Gives `verify` results that are right, to see that it raises no false alarm.

`right_results.py SET` prints each verdict that is not `equal`. The sets are in SETS."""

import logging
import random
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import exported
import onnx
import public_models
from hunt import in_child, make_original, random_strategy, simplifies
from judge import listing, open_session, partition
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from verifying import facts_of

from sgengine import Error

TEST_DATA = Path("/usr/share/libonnx-testdata/data")
RANDOM_MODELS = 250


def right_results(path, folder, fields):
    """Gives each by its name, as it is made."""
    yield "labels", partition(path, folder, fields, "--split", folder / "pieces", "--host")
    yield "pieces", folder / "pieces"
    if simplifies(path, folder, []):
        yield "simplified", folder / "cut.onnx"


def loads(path):
    """ONNX Runtime's tools break some models."""
    try:
        return bool(open_session(path))
    except Exception:
        return False


def other_forms(path, feed, folder):
    """The model in float16, with int8 weights, and with int8 values too."""
    logging.disable(logging.WARNING)
    onnx.save(convert_float_to_float16(onnx.load(path)), folder / "half.onnx")
    quantization.quantize_dynamic(path, folder / "dynamic.onnx")
    feeds = iter([feed, None])
    reader = SimpleNamespace(get_next=lambda: next(feeds))
    quantization.quantize_static(path, folder / "static.onnx", reader, op_types_to_quantize=["MatMul", "Conv", "Gemm"])
    return list(filter(loads, (folder / f"{name}.onnx" for name in ("half", "dynamic", "static"))))


def with_other_forms(models, folder):
    for name, path, feed in models:
        yield name, path, listing(public_models.NPU_OPS)
        try:
            others = other_forms(path, feed, folder)
        except Exception as fault:
            print(f"{name}: ONNX Runtime's tools do not convert it: {fault}")
            continue
        yield from ((f"{name}, {each.stem}", each, listing(public_models.NPU_OPS)) for each in others)


def exported_models(folder):
    models = ((path.stem, path, exported.feed_of(path, exported.SIZES[0])) for path in exported.MODELS)
    return with_other_forms(models, folder)


def public(folder):
    models = ((name, public_models.download(name), public_models.MODELS[name][2]) for name in public_models.WANTED)
    return with_other_forms(models, folder)


def onnx_test_data(_):
    return (
        (path.parent.name, path, random_strategy(random.Random(0))) for path in sorted(TEST_DATA.glob("*/*/model.onnx"))
    )


def random_models(first, folder):
    seeds = (
        seed for seed in range(first, 10**6, 2) if not in_child(lambda seed=seed: int(not make_original(seed, folder)))
    )
    for _, seed in zip(range(RANDOM_MODELS), seeds):
        yield f"seed {seed}", folder / "model.onnx", random_strategy(random.Random(seed))


SETS = {"exported": exported_models, "public": public, "onnx": onnx_test_data}
# Two halves, for two cores.
SETS |= {"even": partial(random_models, 0), "odd": partial(random_models, 1)}


def main(name):
    totals = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for model, path, fields in SETS[name](Path(folder)):
            for form, result in right_results(path, Path(folder), fields):
                try:
                    facts = facts_of(path, result)
                except Error as fault:
                    facts = {"verdict": "error", "differences": [], "notes": [str(fault)[-250:]]}
                totals[facts["verdict"]] += 1
                if facts["verdict"] != "equal":
                    print(
                        f"{model}, {form}: {facts['verdict']}", facts["differences"][:1], facts["notes"][:2], flush=True
                    )
    print(dict(totals))
    return totals["different"] > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
