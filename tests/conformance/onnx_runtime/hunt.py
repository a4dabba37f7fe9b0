"""Partitions random models under random strategies: hunt.py FIRST_SEED COUNT. `make hunt` runs it."""

import os
import random
import re
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import onnx
from exported import shape_flags
from fragility import depends_on_order, fails, has_false_sizes, reads_freed_memory
from judge import FORMS, Original, partition, sgengine, without_labels, write_strategy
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
    "kernels = { K = function(op, x) local y = op['@elementwise'](x) return op['@elementwise'](y), y end }",
]

# The exit statuses of a child that tries one seed.
PASSED, FAILED, NO_ORIGINAL, RAN_BY_LUCK, FAILED_AS_FUNCTIONS = range(5)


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
    fields, report, flags = random_strategy(rng), folder / "report.json", ("--form", form)
    sgengine("run", "-q", write_strategy(folder, fields), model, "-o", os.devnull, "--report", report, *flags)
    if rng.random() < 0.2 and "not_runnable" not in report.read_text():
        fields += ", op = 'local:F'"
    if form == "functions" and rng.random() < 0.3:
        fields += ", share_functions = true"
    return partition(model, folder, fields, *flags)


def with_fixed_shapes(original, folder):
    model = onnx.load(folder / "model.onnx")
    for each in (*model.graph.input, *model.graph.output):
        real = getattr((original.feed | original.plain).get(each.name), "shape", ())
        for dim, size in zip(each.type.tensor_type.shape.dim, real):
            dim.dim_value = size
    return model


def takes_fixed_shapes(original, folder):
    """Whether the model still passes once it declares the sizes of a run. ONNX's inference may contradict those."""
    return not fails(with_fixed_shapes(original, folder), original)


def simplifies(model, folder, flags):
    """It may refuse sizes at which ONNX's inference is false, or at which a branch that did not run cannot work."""
    try:
        sgengine("run", "-q", "simplify", model, "-o", folder / "cut.onnx", *flags)
    except AssertionError as fault:
        if "the model's sizes do not fit" not in str(fault):
            raise
        print(f"refused: {str(fault).splitlines()[0]}", flush=True)
        return False
    return True


def try_simplifying(rng, original, folder):
    """Without fixed shapes, and with them; alone, and before a strategy. Folding may change the last bits."""
    for flags in ([], shape_flags(original.feed)):
        if not flags or takes_fixed_shapes(original, folder):
            if flags:
                (folder / "is-fixed").touch()
            if simplifies(folder / "model.onnx", folder, flags):
                original.assert_kept_by(folder / "cut.onnx", is_exact=False)
                cut = partition(folder / "model.onnx", folder, random_strategy(rng), "--pass", "simplify", *flags)
                original.assert_kept_by(cut, is_exact=False)
    (folder / "is-fixed").unlink(missing_ok=True)


def try_default_form(rng, original, folder):
    """Partitions, and then partitions the result again. Each result must be the model itself, with labels."""
    cut = model = folder / "model.onnx"
    for _ in range(2):
        cut = partition(cut, folder, random_strategy(rng))
        assert without_labels(onnx.load(cut)) == onnx.load(model), "more than its labels has changed"
        original.assert_kept_by(cut)
    assert not sgengine("info", cut).stderr.count("dropped"), "its labels make no subgraphs"


def try_functions(rng, original, folder):
    """Partitions into functions, then partitions the result again in either form, and then inlines that."""
    cut = cut_at_random(rng, folder / "model.onnx", folder, "functions")
    original.assert_kept_by(cut)
    original.assert_kept_by(cut_at_random(rng, cut, folder, rng.choice(FORMS)))
    sgengine("inline", cut, "-o", cut)
    original.assert_kept_by(cut)


def try_strategies(seed, original, folder):
    """The file `stage` outlasts a crash."""
    rng = random.Random(seed)
    (folder / "stage").write_text("default")
    try_default_form(rng, original, folder)
    (folder / "stage").write_text("simplify")
    try_simplifying(random.Random(seed), original, folder)
    (folder / "stage").write_text("functions")
    try_functions(rng, original, folder)


def reason_for_luck(seed, fault, folder):
    original, model = make_original(seed, folder), folder / "model.onnx"
    if depends_on_order(model, original):
        return "the original fails too, with its nodes in another order"
    if fault.startswith("signal") and reads_freed_memory(model):
        return "the runtime reads freed memory in the original too"
    if (folder / "is-fixed").exists():
        # What was simplified then is the model with fixed shapes, in which ONNX infers more.
        model = folder / "fixed.onnx"
        onnx.save(with_fixed_shapes(original, folder), model)
    if re.search("OutputMLValue|ShapeInferenceError", fault) and has_false_sizes(model, original):
        return "the runtime went by a size that ONNX infers falsely in the original too"
    return None


def classify(seed, fault, folder):
    """Luck excuses nothing in the default form, which must behave just as the original does."""
    stage = (folder / "stage").read_text()
    luck = stage != "default" and reason_for_luck(seed, fault, folder)
    print(f"seed {seed}, {stage}: {luck or fault}", flush=True)
    if luck:
        return RAN_BY_LUCK
    return FAILED_AS_FUNCTIONS if stage == "functions" else FAILED


def try_seed(seed, folder):
    original = make_original(seed, folder)
    if not original:
        return NO_ORIGINAL
    try:
        try_strategies(seed, original, folder)
    except Exception:
        return classify(seed, traceback.format_exc(limit=-1), folder)
    return PASSED


def in_child(function, *arguments):
    """Gives what it returns, or a negative number if a signal ended it."""
    child = os.fork()
    if not child:
        os._exit(function(*arguments))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def try_in_child(seed):
    """ONNX Runtime itself crashes on a few originals. A crash on a result is a failure."""
    with tempfile.TemporaryDirectory() as name:
        status = in_child(try_seed, seed, Path(name))
        if status >= 0:
            return status
        if not (Path(name) / "stage").exists():
            return NO_ORIGINAL
        outcome = in_child(classify, seed, f"signal {-status}", Path(name))
        return FAILED if outcome < 0 else outcome


def main(seed, count):
    outcomes = Counter()
    while outcomes.total() - outcomes[NO_ORIGINAL] < count:
        outcomes[try_in_child(seed)] += 1
        seed += 1
    print(f"{outcomes[NO_ORIGINAL]} originals did not run, and are not counted")
    print(f"{outcomes[RAN_BY_LUCK]} originals ran only by luck")
    failed = outcomes[FAILED] + outcomes[FAILED_AS_FUNCTIONS]
    print(f"{outcomes[FAILED_AS_FUNCTIONS]} of the failures were only as functions")
    print(f"{outcomes[PASSED]} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
