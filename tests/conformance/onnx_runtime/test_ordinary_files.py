"""Files that other tools write and read without trouble."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
from judge import ALL, infer, partition, sgengine, write_strategy
from onnx_faults import header


def test_a_model_in_a_hugging_face_cache_loads(faults, tmp_path):
    model = faults / "cache/snapshots/main/model.onnx"
    assert infer(partition(model, tmp_path, ALL), {"x": np.float32([1, -9])})["y"].tolist() == [4, 0]
    # ONNX Runtime would refuse a model there, as the link to its data leaves its folder.
    assert "another folder" in sgengine("inline", model, "-o", model.parent / "out.onnx", status=1).stderr


def test_gemm_takes_any_rank_from_opset_29(faults, tmp_path):
    sgengine("check", faults / "gemm-29.onnx")
    sgengine("explain", write_strategy(tmp_path, ALL), faults / "gemm-29.onnx")
    partition(faults / "gemm-29.onnx", tmp_path, ALL, "--split", tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["pieces"][0]["outputs"][0]["shape"] == [2, 3, 7]


def test_layer_normalization_before_its_opset_is_a_warning(faults):
    assert "warning" in sgengine("check", faults / "layer-norm-15.onnx").stderr


def test_info_lists_a_model_with_a_mismatch(faults):
    done = sgengine("info", faults / "short-perm.onnx")
    assert "Transpose" in done.stdout
    assert all(words in done.stderr for words in ("warning", "short-perm.onnx", "perm for each axis"))


def test_inline_fills_in_the_attributes_of_a_function(faults, tmp_path):
    assert not sgengine("inline", faults / "function-attribute.onnx", "-o", tmp_path / "flat.onnx").stderr
    nodes = onnx.load(tmp_path / "flat.onnx").graph.node
    assert [node.op_type for node in nodes] == ["Neg", "LeakyRelu", "Neg"]
    assert list(nodes[1].attribute) == [onnx.helper.make_attribute("alpha", 0.5)]


def test_inline_names_a_call_that_it_must_keep(tmp_path):
    text = """g (float[2] x) => (float[2] y) { y = local.Old(x) }
        <domain: "local", opset_import: ["" : 11]> Old (u) => (v) { v = Softmax(u) }"""
    onnx.save(onnx.parser.parse_model(header(17, "local") + text), tmp_path / "model.onnx")
    assert "local:Old" in sgengine("inline", tmp_path / "model.onnx", "-o", tmp_path / "flat.onnx").stderr


@pytest.mark.parametrize(("opset", "node", "words"), [(17, "acme.Scale(x)", "import"), (13, "Upsample(x, x)", "opset")])
def test_check_finds_an_operator_that_the_model_does_not_have(opset, node, words, tmp_path):
    model = onnx.parser.parse_model(header(opset) + f"g (float[1] x) => (float[?] y) {{ y = {node} }}")
    onnx.save(model, tmp_path / "model.onnx")
    assert words in sgengine("check", tmp_path / "model.onnx", status=1).stderr


@pytest.mark.parametrize("name", ["qdq-relu", "qdq-contrib"])
def test_a_quantized_unit_is_one_group(name, faults, tmp_path):
    one_group = f"{ALL}, keep_together = sg.qdq_groups"
    nodes = len(onnx.load(faults / f"{name}.onnx").graph.node)
    for most, functions in ((nodes, 1), (nodes - 1, 0)):
        cut = partition(faults / f"{name}.onnx", tmp_path, f"{one_group}, max_cost = {most}", "--form", "functions")
        assert len(onnx.load(cut).functions) == functions
