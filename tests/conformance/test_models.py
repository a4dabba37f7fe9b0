"""Partitions real models."""

import json
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    CANONICAL,
    assert_same,
    check,
    count_subgraphs,
    load,
    lua,
    mx,
    oracle,
    partition,
    sgengine,
    without_labels,
)
from models import MODELS, over

LISTS = ("without Pooling", "without Activation", "every other operator")


def operator_list(graph, kind):
    counts = Counter(CANONICAL.get(node["op"], node["op"]) for node in load(graph)["nodes"] if node["op"] != "null")
    ops = [op for op, _ in counts.most_common()]
    return [op for op in ops if kind != f"without {op}"] if kind.startswith("without") else ops[::2]


@over(MODELS)
@pytest.mark.parametrize("kind", LISTS)
def test_the_result_is_the_same_computation(graph, kind, tmp_path):
    ops = operator_list(graph, kind)
    plain, flat = json.loads(sgengine("run", "default", graph, "--backend", "NONE")), partition(graph, tmp_path, ops)
    assert count_subgraphs(flat) and without_labels(load(flat)) == plain
    check(load(graph), load(flat))
    subgraphs = check(load(graph), load(partition(graph, tmp_path, ops, form="functions")))
    custom = partition(graph, tmp_path, ops, 'op = "_device_op", dedup_inputs = false')
    assert subgraphs
    assert len(check(load(graph), load(custom), "_device_op")) >= len(subgraphs)
    assert sgengine("inline", custom) == sgengine("inline", graph)


@over([model for model in MODELS if model.shapes])
@pytest.mark.parametrize(("kind", "flags"), [(LISTS[0], []), (LISTS[1], ["--gluon"])], ids=["bind", "gluon"])
def test_mxnet_gives_the_same_numbers_with_nothing_set(model, graph, kind, flags, tmp_path):
    result = partition(graph, tmp_path, operator_list(graph, kind))
    assert_same(graph, result, model.shapes, "--runs=3", "--tolerance=0", *flags)


@pytest.mark.parametrize("flags", [[], ["--gluon"]], ids=["bind", "gluon"])
@pytest.mark.parametrize("ops", [None, ["BatchNorm", "Activation", "@elementwise"]], ids=["as it is", "no convolution"])
def test_the_demo_is_right_five_times_in_a_row(ops, flags, tmp_path):
    examples = Path(__file__).parents[2] / "scripts/examples"
    graph, result = examples / "resnet18-symbol.json", tmp_path / "out.json"
    if ops:
        result = partition(graph, tmp_path, ops)
    else:
        sgengine("run", examples / "operators.lua", graph, "-o", result)
    # assert_same would run a _CachedOp in NaiveEngine, which is not the default.
    assert "_CachedOp" not in result.read_text() and count_subgraphs(result)
    assert_same(graph, result, "data=1,3,224,224", "--runs=5", "--tolerance=0", *flags)


@over([model for model in MODELS if model.shapes])
def test_functions_give_the_same_numbers_in_the_naive_engine(model, graph, tmp_path, monkeypatch):
    # A cut changes MKLDNN's rounding, and a two-stage detector then picks other boxes for its second stage.
    if any(node["op"] == "_contrib_ROIAlign" for node in load(graph)["nodes"]):
        monkeypatch.setenv("MXNET_MKLDNN_ENABLED", "0")
    assert_same(graph, partition(graph, tmp_path, operator_list(graph, LISTS[2]), form="functions"), model.shapes)


@over([model for model in MODELS if model.loads])
@pytest.mark.parametrize("kind", LISTS[:2])
def test_there_are_no_more_subgraphs_than_mxnet_finds(graph, kind, tmp_path):
    ops = operator_list(graph, kind)
    theirs = json.loads(oracle("partition", graph, "--ops", ",".join(ops)))["region_count"]
    assert count_subgraphs(partition(graph, tmp_path, ops)) <= theirs


BY_OP_NAMES = """
local graph = require("sgengine").load(arg[1])
print(require("sgengine.testing").build_subgraph_by_op_names(graph, "default", { table.unpack(arg, 2) }):to_string())
"""


@over([model for model in MODELS if not model.path])
@pytest.mark.parametrize("kind", LISTS[::2])
def test_the_hook_finds_the_subgraphs_that_mxnet_does(graph, kind):
    ops = operator_list(graph, kind)
    theirs = json.loads(oracle("partition", graph, "--ops", ",".join(ops)))["regions"]
    result = json.loads(lua(BY_OP_NAMES, graph, *ops))
    bodies = [node["subgraphs"][0]["nodes"] for node in result["nodes"] if node["op"] == "_CachedOp"]
    ours = [sorted(node["name"] for node in body if node["op"] != "null") for body in bodies]
    assert sorted(ours) == sorted(sorted(region["members"]) for region in theirs)


def drop_versions(graph):
    """Old files and quantized bodies do not mark the edges that are written, and we do."""
    for node in graph["nodes"]:
        node["inputs"] = [edge[:2] for edge in node["inputs"]]
        for body in node.get("subgraphs", []):
            drop_versions(body)


def as_mxnet_sees_it(text):
    graph = json.loads(mx.sym.load_json(text).tojson(remove_amp_cast=False))
    drop_versions(graph)
    return graph


@over([model for model in MODELS if model.loads])
def test_upgrades_and_output_counts_are_those_of_mxnet(graph, tmp_path):
    rewritten = partition(graph, tmp_path, [])
    expected = as_mxnet_sees_it(graph.read_text())
    assert as_mxnet_sees_it(rewritten.read_text()) == expected
    assert load(rewritten)["node_row_ptr"] == expected["node_row_ptr"]
    assert "valid" in sgengine("check", rewritten)
