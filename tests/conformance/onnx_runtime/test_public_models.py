import json

import onnx
import pytest
from judge import FORMS, Original, all_values, as_functions, infer, is_bit_equal, listing, partition, sgengine
from public_models import MODELS, NPU_OPS, WANTED, download
from shape_judge import check_types, record


@pytest.fixture(scope="module", params=WANTED)
def model(request):
    path, feed = download(request.param), MODELS[request.param][2]
    return path, feed, Original(path, feed)


def tolerance(original, form):
    """Functions may change the fusions. Kokoro turns any change of rounding into another wave."""
    spread = max(abs(original.plain[name] - original.optimized[name]).max() for name in original.plain)
    return max(1e-4, spread) if form == "functions" else 1e-4


@pytest.mark.parametrize(
    "fields",
    [
        "",
        "grouping = 'fewest', review_subgraph = sg.require_data",
        "max_cost = 30, min_cost = 3, trim = { '@reshape' }, dedup_inputs = false, op = 'acme.npu:Kernel',"
        "keep_together = sg.qdq_groups, review_subgraph = function() return true, { device = 0 } end",
    ],
)
@pytest.mark.parametrize("form", FORMS)
def test_partitioned_model_stays_equal(model, fields, form, tmp_path):
    path, _, original = model
    cut = partition(path, tmp_path, f"{listing(NPU_OPS)}, {fields}", "--form", form)
    assert (len(onnx.load(cut).functions) > 5) == (form == "functions")
    original.assert_kept_by(cut, tolerance(original, form))


def test_shipped_npu_stays_equal(model, tmp_path):
    path, _, original = model
    sgengine("run", "npu", path, "-o", tmp_path / "cut.onnx")
    original.assert_kept_by(tmp_path / "cut.onnx")


def test_inline_gives_back_every_node(model, tmp_path):
    def by_name(items):
        return {item.name: item for item in items}

    sgengine("inline", as_functions(model[0], tmp_path, listing(NPU_OPS)), "-o", tmp_path / "back.onnx")
    before, after = onnx.load(model[0]), onnx.load(tmp_path / "back.onnx")
    for node in before.graph.node:
        if not node.domain:
            node.ClearField("domain")
    for field in ("node", "initializer", "input", "output"):
        assert by_name(getattr(before.graph, field)) == by_name(getattr(after.graph, field))
    assert not after.functions and after.opset_import == before.opset_import


def test_inferred_types_are_those_of_a_run(model, tmp_path):
    path, feed, _ = model
    values = all_values(path, feed)
    typed, ranked, _ = check_types(path, values)
    sized = check_types(path, values, record(feed, tmp_path / "inputs.json"))[2]
    print(f"typed {typed:.3f}, ranked {ranked:.3f}, sized with the inputs' shapes {sized:.3f}")
    assert typed == 1 and ranked > 0.9


def test_every_piece_runs_alone(model, tmp_path):
    path, feed, _ = model
    values = all_values(path, feed)
    partition(path, tmp_path, listing(NPU_OPS), "--split", tmp_path, "--shapes", record(values, tmp_path / "s.json"))
    pieces = json.loads((tmp_path / "manifest.json").read_text())["pieces"]
    assert len(pieces) > 5
    for piece in pieces:
        onnx.checker.check_model(tmp_path / piece["graph"])
        outputs = infer(tmp_path / piece["graph"], {end["name"]: values[end["value"]] for end in piece["inputs"]})
        assert is_bit_equal({end["name"]: values[end["value"]] for end in piece["outputs"]}, outputs), piece["graph"]
