"""Partitions random models under random strategies: hunt.py FIRST_SEED COUNT. `make hunt` runs it."""

import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import judge
import onnx
from judge import FORMS, Original, all_values, partition, sgengine, write_strategy
from random_onnx import random_model

SHAPING = [
    "grouping = 'fewest'",
    "max_cost = 1",
    "max_cost = 4",
    "max_count = 3",
    "dedup_inputs = false",
    "recurse = false",
    "trim = { '@reshape', 'Cast' }",
    "review_subgraph = sg.require_data",
    "keep_together = sg.qdq_groups",
]

# The exit statuses of a child that tries one seed.
PASSED, FAILED, NO_ORIGINAL, PASSED_WITHOUT_REUSE = range(4)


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


def cut_at_random(rng, model, folder, form):
    """Only the default `op` keeps out what no function can hold, so another is tried where there is no such node."""
    fields, report = random_strategy(rng), folder / "report.json"
    sgengine("run", "-q", write_strategy(folder, fields), model, "-o", os.devnull, "--report", report)
    if rng.random() < 0.2 and "not_runnable" not in report.read_text():
        fields += ", op = 'local:F'"
    return partition(model, folder, fields, "--form", form)


def try_strategies(seed, original, folder):
    """Partitions in each form, then partitions the result again, and then inlines that."""
    rng, model = random.Random(seed), folder / "model.onnx"
    for form in reversed(FORMS):
        cut = cut_at_random(rng, model, folder, form)
        original.assert_kept_by(cut)
    original.assert_kept_by(cut_at_random(rng, cut, folder, rng.choice(FORMS)))
    sgengine("inline", cut, "-o", cut)
    original.assert_kept_by(cut)


def has_false_sizes(path, feed):
    """Whether ONNX's inference, or the file, gives some value another size than a run does."""
    graph, values = onnx.shape_inference.infer_shapes(onnx.load(path)).graph, all_values(path, feed)
    return any(
        dim.HasField("dim_value") and dim.dim_value != size
        for each in [*graph.value_info, *graph.output]
        for dim, size in zip(each.type.tensor_type.shape.dim, getattr(values.get(each.name), "shape", ()))
    )


def judge_seed(seed, original, folder):
    """The runtime reuses buffers by inferred sizes. Where those are false, the original runs by luck."""
    try:
        try_strategies(seed, original, folder)
        return PASSED
    except Exception as error:
        if "re-use buffer" not in str(error) or not has_false_sizes(folder / "model.onnx", original.feed):
            raise
    judge.REUSES_MEMORY = False
    try_strategies(seed, original, folder)
    return PASSED_WITHOUT_REUSE


def try_seed(seed, folder):
    original = make_original(seed, folder)
    if not original:
        return NO_ORIGINAL
    (folder / "has-original").touch()
    try:
        return judge_seed(seed, original, folder)
    except Exception:
        print(f"seed {seed}: {traceback.format_exc(limit=-1)}", flush=True)
        return FAILED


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
    while outcomes.total() - outcomes[NO_ORIGINAL] < count:
        outcomes[try_in_child(seed)] += 1
        seed += 1
    print(f"{outcomes[NO_ORIGINAL]} originals did not run, and are not counted")
    print(f"{outcomes[PASSED_WITHOUT_REUSE]} had false sizes, and needed enable_mem_reuse off")
    print(f"{outcomes[PASSED]} passed, {outcomes[FAILED]} failed")
    return outcomes[FAILED] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
