"""A result gives the bits of its original: as labels, built anew, and in pieces."""

import contextlib
import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
import samples
from building import Model, schema
from oracle import ALL_BUT_SOME, EVERYTHING, SOME, bits_of, invocations, outputs_of, partition, sgengine, unallocated

from sgengine import Pieces

STRATEGIES = {"everything": EVERYTHING, "some": SOME, "all_but_some": ALL_BUT_SOME}


def public_files():
    """TFLITE_FILES names a folder of further models, with a SOURCES.tsv that says which of them LiteRT runs."""
    folder = Path(os.environ.get("TFLITE_FILES") or "none")
    if not folder.is_dir():
        return []
    rows = csv.DictReader((folder / "SOURCES.tsv").open(), delimiter="\t")
    return [pytest.param(folder / row["file"], row["runs"] == "yes", id=row["file"]) for row in rows]


def output_of(interpreter, detail):
    """LiteRT has no data for an empty tensor."""
    return (
        interpreter.get_tensor(detail["index"]) if all(detail["shape"]) else np.zeros(detail["shape"], detail["dtype"])
    )


def without_delegate(piece, _):
    interpreter = unallocated(piece.path)  # An open size is 1 in the file, which may be too small for a node.

    def run(inputs):
        for detail in interpreter.get_input_details():
            if tuple(detail["shape"]) != inputs[detail["name"]].shape:
                interpreter.resize_tensor_input(detail["index"], inputs[detail["name"]].shape)
        interpreter.allocate_tensors()  # It does nothing again unless a shape has changed.
        for detail in interpreter.get_input_details():
            if inputs[detail["name"]].size:
                interpreter.set_tensor(detail["index"], inputs[detail["name"]])
        interpreter.invoke()
        return [output_of(interpreter, each) for each in interpreter.get_output_details()]

    return run


def assert_same_in_pieces(path, folder):
    pieces, manifest = Pieces(folder), json.loads((folder / "manifest.json").read_text())
    runners = dict.fromkeys((each.strategy for each in pieces.pieces), without_delegate)
    for inputs, outputs in invocations(path):
        made = pieces.run({end["value"]: array for end, array in zip(manifest["inputs"], inputs)}, runners)
        assert [bits_of(made[end["name"]]) for end in manifest["outputs"]] == list(map(bits_of, outputs))


def assert_kept(path, folder, strategy):
    expected = {False: outputs_of(path)}
    with contextlib.suppress(RuntimeError):  # XNNPACK fails on two of the public files as they are.
        expected[True] = outputs_of(path, True)
    for rebuilds in (False, True):
        result = partition(path, folder, strategy, rebuilds=rebuilds)
        assert {delegate: outputs_of(result, delegate) for delegate in expected} == expected
    partition(path, folder, strategy, "--split", folder / "pieces", "--host")
    assert_same_in_pieces(path, folder / "pieces")


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("make", samples.ALL, ids=lambda make: make.__name__)
def test_a_sample(make, strategy, tmp_path):
    assert_kept(make().save(tmp_path / "m.tflite"), tmp_path, STRATEGIES[strategy])


@pytest.mark.parametrize(("path", "runs"), public_files())
def test_a_public_file(path, runs, tmp_path):
    assert "nodes" in sgengine("info", path).stdout
    for strategy in (SOME, ALL_BUT_SOME) if runs else ():
        assert_kept(path, tmp_path, strategy)


def test_details_without_a_type_are_not_copied(tmp_path):
    """No reader follows them, so they may lead anywhere. Those of an unknown type would be kept."""
    model = Model()
    g = model.graph()
    g.gives(g.add("RELU", [g.input([4], "int8", scale=0.5)]))
    g.own.tensors[0].quantization.details = schema.CustomQuantizationT([1, 2])
    path = model.save(tmp_path / "m.tflite")
    result = partition(path, tmp_path, EVERYTHING, rebuilds=True)
    assert outputs_of(result) == outputs_of(path)
    for each, has_details in ((path, True), (result, False)):
        tensor = schema.Model.GetRootAs(each.read_bytes()).Subgraphs(0).Tensors(0)
        assert bool(tensor.Quantization().Details()) == has_details
