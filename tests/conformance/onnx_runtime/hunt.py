"""Partitions random models under random strategies: hunt.py FIRST_SEED COUNT. `make hunt` runs it."""

import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import onnx
from judge import FORMS, Original, check_types, partition, sgengine
from random_onnx import random_model

SHAPING = [
    "grouping = 'fewest'",
    "max_cost = 1",
    "max_cost = 4",
    "min_cost = 2",
    "dedup_inputs = false",
    "recurse = false",
    "trim = { '@reshape', 'Cast' }",
    "review_subgraph = sg.require_data",
    "keep_together = sg.qdq_groups",
    "op = 'local:F'",
]

# The exit statuses of a child that tries one seed.
PASSED, FAILED, NO_ORIGINAL = range(3)


def random_strategy(rng):
    share = rng.choice([0.3, 0.6, 0.85, 1])
    choose = f"math.random() < (node.bodies[1] and {rng.choice([0.3, 1])} or {share})"
    seed = f"attrs = {{ seed = math.randomseed({rng.randrange(10**6)}) }}"
    return ", ".join(
        [seed, f"supported_ops = function(node) return {choose} end", *rng.sample(SHAPING, rng.randint(0, 2))]
    )


def make_original(seed, folder):
    """None if ONNX Runtime does not run the model, or gives other numbers each time."""
    model, feed = random_model(seed)
    onnx.save(model, folder / "model.onnx")
    try:
        original = Original(folder / "model.onnx", feed)
        original.assert_kept_by(folder / "model.onnx")
    except Exception:
        return None
    return original


def try_strategies(seed, original, folder):
    """Partitions in each form, then partitions the result again, and then inlines that."""
    rng, model = random.Random(seed), folder / "model.onnx"
    check_types(model, original.plain)
    for form in reversed(FORMS):
        cut = partition(model, folder, random_strategy(rng), "--form", form)
        original.assert_kept_by(cut)
    original.assert_kept_by(partition(cut, folder, random_strategy(rng), "--form", rng.choice(FORMS)))
    sgengine("inline", cut, "-o", cut)
    original.assert_kept_by(cut)


def try_seed(seed, folder):
    original = make_original(seed, folder)
    if not original:
        return NO_ORIGINAL
    (folder / "has-original").touch()
    try:
        try_strategies(seed, original, folder)
    except Exception:
        print(f"seed {seed}: {traceback.format_exc(limit=-3)}", flush=True)
        return FAILED
    return PASSED


def try_in_child(seed):
    """ONNX Runtime itself crashes on a few originals. A crash on a result is a failure."""
    with tempfile.TemporaryDirectory() as name:
        child = os.fork()
        if not child:
            os._exit(try_seed(seed, Path(name)))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status >= 0:
            return status
        if not (Path(name) / "has-original").exists():
            return NO_ORIGINAL
        print(f"seed {seed}: signal {-status}", flush=True)
        return FAILED


def main(seed, count):
    outcomes = Counter()
    while outcomes[PASSED] + outcomes[FAILED] < count:
        outcomes[try_in_child(seed)] += 1
        seed += 1
    print(f"{outcomes[PASSED]} passed, {outcomes[FAILED]} failed, {outcomes[NO_ORIGINAL]} originals did not run")
    return outcomes[FAILED] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
