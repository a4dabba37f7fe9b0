"""Real models: MXNet's zoo, and the folder that CORPUS names."""

import csv
import json
import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import CANONICAL, ZOO, assert_same, check, count_subgraphs, load, mx, oracle, partition, sgengine

LISTS = ("without Pooling", "without Activation", "every other operator")


class Model(NamedTuple):
    name: str
    path: Path | None  # None for the zoo, which is exported when it is needed.
    loads: bool
    shapes: str  # Empty if it does not run.


def corpus_models():
    if not os.environ.get("CORPUS"):
        return []
    folder = Path(os.environ["CORPUS"])
    paths = sorted(folder.glob("*.json"))
    assert paths, f"CORPUS names {folder}, which has no symbol files"
    sources = folder / "SOURCES.tsv"
    rows = csv.DictReader(sources.read_text().splitlines() if sources.exists() else [], delimiter="\t")
    facts = {row["file"]: row for row in rows}
    models = []
    for path in paths:
        row = facts.get(path.name, {})
        shapes = row["input_shapes"] if row.get("runs") == "yes" else ""
        models.append(Model(path.stem, path, row.get("loads_in_mxnet_1_9_1") == "yes", shapes))
    return models


def zoo_model(name):
    return Model(name, None, True, "data=1,3,299,299" if name == "inceptionv3" else "data=1,3,224,224")


MODELS = corpus_models() + [zoo_model(name) for name in ZOO]


def over(models):
    return pytest.mark.parametrize("model", models, ids=[model.name for model in models])


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zoo")
    oracle("zoo", folder)
    return folder


@pytest.fixture
def graph(model, zoo):
    return model.path or zoo / f"{model.name}-symbol.json"


def operator_list(graph, kind):
    counts = Counter(CANONICAL.get(node["op"], node["op"]) for node in load(graph)["nodes"] if node["op"] != "null")
    ops = [op for op, _ in counts.most_common()]
    return [op for op in ops if kind != f"without {op}"] if kind.startswith("without") else ops[::2]


@over(MODELS)
@pytest.mark.parametrize("kind", LISTS)
def test_the_result_is_the_same_computation(graph, kind, tmp_path):
    ops = operator_list(graph, kind)
    subgraphs = check(load(graph), load(partition(graph, tmp_path, ops)))
    custom = partition(graph, tmp_path, ops, 'op = "_device_op", dedup_inputs = false')
    assert subgraphs
    assert len(check(load(graph), load(custom), "_device_op")) >= len(subgraphs)
    assert sgengine("inline", custom) == sgengine("inline", graph)


@over([model for model in MODELS if model.shapes])
@pytest.mark.parametrize("kind", LISTS)
def test_mxnet_gives_the_same_numbers(model, graph, kind, tmp_path, monkeypatch):
    # A cut changes MKLDNN's rounding, and a two-stage detector then picks other boxes for its second stage.
    if any(node["op"] == "_contrib_ROIAlign" for node in load(graph)["nodes"]):
        monkeypatch.setenv("MXNET_MKLDNN_ENABLED", "0")
    assert_same(graph, partition(graph, tmp_path, operator_list(graph, kind)), model.shapes)


@over([model for model in MODELS if model.loads])
@pytest.mark.parametrize("kind", LISTS[:2])
def test_there_are_no_more_subgraphs_than_mxnet_finds(graph, kind, tmp_path):
    ops = operator_list(graph, kind)
    theirs = json.loads(oracle("partition", graph, "--ops", ",".join(ops)))["region_count"]
    assert count_subgraphs(partition(graph, tmp_path, ops)) <= theirs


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
