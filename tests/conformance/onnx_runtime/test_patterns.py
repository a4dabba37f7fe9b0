"""Formulas on real models: what sg.patterns finds, the example that fuses, and shared functions."""

import json
from collections import Counter
from pathlib import Path

import onnx
import pytest
from exported import FOLDER, MODELS, SIZES, feed_of, shape_flags
from judge import Original, partition, sgengine
from public_models import MODELS as PUBLIC
from public_models import WANTED, download

FUSE = Path(__file__).parents[3] / "scripts/examples/fuse.lua"

# MiniLM has six layers, each with two LayerNorms, and one after its embeddings. Kokoro's text encoder is an ALBERT of
# twelve layers, whose LayerNorms are single nodes. Its 65 instance normalizations must not count.
MINILM = {"layer_norm": 2 * 6 + 1, "gelu": 6, "attention": 6}
KERNELS = {"minilm": MINILM, "minilm-quantized": MINILM, "kokoro": {"gelu": 12, "attention": 12}}


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_of_a_public_model_is_found(name, tmp_path):
    if name not in WANTED:
        pytest.skip("ONNX_MODELS=all adds it")
    report = tmp_path / "report.json"
    partition(download(name), tmp_path, "kernels = sg.patterns", "--pass", "simplify", "--report", report)
    subgraphs = json.loads(report.read_text())["subgraphs"]
    assert Counter(kernel["name"] for each in subgraphs for kernel in each["kernels"]) == KERNELS[name]


def in_opset(path, opset, folder):
    """PyTorch spells LayerNorm out only for the opsets that lack it."""
    if opset:
        onnx.save(onnx.version_converter.convert_version(onnx.load(path), opset), folder / "newer.onnx")
    return folder / "newer.onnx" if opset else path


FUSIONS = [
    ("bert-legacy", None, {"Gelu": 2}),
    ("bert-legacy", 17, {"Gelu": 2, "LayerNormalization": 5}),
    ("gpt2-legacy", 18, {"FastGelu": 2, "LayerNormalization": 5}),
    ("vit", None, {"Gelu": 2}),
    ("whisper-legacy", 17, {"Gelu": 6, "LayerNormalization": 12}),
    ("llama", None, {"QuickGelu": 2}),
    ("llama-legacy", None, {"QuickGelu": 2}),
    ("minilm", 17, {"Gelu": 6, "LayerNormalization": 13}),
]


@pytest.mark.parametrize("is_fixed", [False, True], ids=["dynamic", "fixed"])
@pytest.mark.parametrize(("name", "opset", "made"), FUSIONS)
def test_the_example_fuses_and_keeps_the_outputs(name, opset, made, is_fixed, tmp_path):
    path = in_opset(download(name) if name in PUBLIC else FOLDER / f"{name}.onnx", opset, tmp_path)
    feeds = [PUBLIC[name][2]] if name in PUBLIC else [feed_of(path, symbols) for symbols in SIZES]
    flags, fused = shape_flags(feeds[0]) if is_fixed else [], tmp_path / "fused.onnx"
    sgengine("run", "-q", FUSE, path, "--pass", "simplify", "-o", fused, *flags)
    before, after = (Counter(node.op_type for node in onnx.load(each).graph.node) for each in (path, fused))
    assert {op: after[op] - before[op] for op in after if "Gelu" in op or op in made} == made
    assert not {"Erf", "Sigmoid"} & set(after)
    for feed in feeds[:1] if is_fixed else feeds:
        Original(path, feed).assert_kept_by(fused, is_exact=False)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_kernels_with_shared_functions_compute_the_same(path, tmp_path):
    fields = "kernels = sg.patterns, supported_ops = { 'MatMul', 'Add' }, max_cost = 9, share_functions = true"
    cut = partition(path, tmp_path, fields)
    model = onnx.load(cut)
    assert len(model.functions) < sum(node.domain == "sgengine" for node in model.graph.node)
    sgengine("inline", cut, "-o", tmp_path / "flat.onnx")
    for symbols in SIZES:
        original = Original(path, feed_of(path, symbols))
        original.assert_kept_by(cut)
        original.assert_kept_by(tmp_path / "flat.onnx")


def test_a_repeated_kernel_is_one_function_whatever_its_shapes(tmp_path):
    path = FOLDER / "whisper.onnx"
    cut = partition(path, tmp_path, "patterns = { sg.patterns.gelu }, share_functions = true")
    assert len(onnx.load(cut).functions) == 1
    Original(path, feed_of(path, SIZES[0])).assert_kept_by(cut)
