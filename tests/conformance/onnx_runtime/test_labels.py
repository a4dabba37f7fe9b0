"""The flat form, on exported transformers."""

import json
from collections import Counter
from pathlib import Path

import onnx
import pytest
from exported import MODELS, SIZES, feed_of
from judge import is_bit_equal, onnxruntime, open_session, sgengine

STRATEGY = Path(__file__).parents[3] / "scripts/examples/transformer.lua"


@pytest.fixture(params=MODELS, ids=lambda path: path.stem)
def labelled(request, tmp_path):
    flags = "-o", tmp_path / "flat.onnx", "--report", tmp_path / "report.json"
    sgengine("run", STRATEGY, request.param, *flags)
    return request.param, tmp_path / "flat.onnx", json.loads((tmp_path / "report.json").read_text())


def operators_after_fusion(path, folder):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(folder / "fused.onnx")
    open_session(path, optimized=True, options=options)
    return Counter(node.op_type for node in onnx.load(folder / "fused.onnx").graph.node)


def test_the_runtime_fuses_as_in_the_original(labelled, tmp_path):
    original, flat, _ = labelled
    fused = operators_after_fusion(original, tmp_path)
    assert operators_after_fusion(flat, tmp_path) == fused
    assert fused["SkipLayerNormalization"] or original.stem != "bert"


def test_the_labels_equal_the_report(labelled):
    original, flat, report = labelled
    strategies = {subgraph["name"]: subgraph["strategy"] for subgraph in report["subgraphs"]}
    nodes, old_nodes = onnx.load(flat).graph.node, onnx.load(original).graph.node
    assert strategies and len(report["nodes"]) == len(nodes)
    for entry in report["nodes"]:
        node, old = nodes[entry["id"]], old_nodes[entry["id"]]
        labels = {each.key: each.value for each in node.metadata_props}
        assert (node.input, node.output) == (old.input, old.output)
        assert labels.pop("layer_ann") == strategies.get(entry["subgraph"], "host")
        assert labels.pop("sgengine.subgraph", None) == entry["subgraph"]
        assert labels == {each.key: each.value for each in old.metadata_props}


def test_it_runs_with_the_layering_setting(labelled):
    original, flat, report = labelled
    options = onnxruntime.SessionOptions()
    rules = f"CPUExecutionProvider(={report['subgraphs'][0]['strategy']},=host)"
    options.add_session_config_entry("session.layer_assignment_settings", rules)
    sessions = open_session(original, optimized=True), open_session(flat, optimized=True, options=options)
    feed = feed_of(original, SIZES[0])
    assert is_bit_equal(*(session.run(None, feed) for session in sessions))
