"""`measure`, placements from measured times, and `Pieces` as it is deployed. A mock device sleeps to be slow."""

import json
import os
from pathlib import Path

import mock_device
import numpy as np
import onnx
import onnxruntime
from judge import infer, sgengine
from probing import calls, chain, in_own_folder, mock, probe  # noqa: F401

from sgengine import Pieces
from sgengine._measure import Times, verdict_of

PLACEMENT = """return require("sgengine").partitioner("board"):add_placement("place", {
  host = {}, devices = { { name = "npu", supported_ops = function() return true end } } })"""
FEED = {"x": np.ones((3, 8), np.float32)}


def split(model="m.onnx"):
    Path("some.lua").write_text('return { supported_ops = { "Softsign", "Tanh" } }')
    sgengine("run", "-q", "some.lua", model, "--split=pieces", "--host", "-o", os.devnull)


def test_it_says_that_a_partition_is_a_loss_and_which_piece_is_slow():
    split(chain("Tanh", "Neg", "Softsign"))
    facts = json.loads(sgengine("measure", "m.onnx", "pieces", mock("slow"), "--json").stdout)
    rows = [(each["name"], each["on_device"], each["seconds"] >= 0.005) for each in facts["pieces"]]
    assert rows == [("subgraph_0", True, False), ("host_0", False, False), ("subgraph_1", True, True)]
    assert facts["verdict"] == "loss" and facts["original"] < 0.005 <= facts["result"]
    assert calls() == [["n0"], ["n2"]]


def test_a_difference_within_the_spread_is_neither_a_gain_nor_a_loss():
    original = Times.of([9, 10, 11])
    results = [[7, 8, 9], [8, 9, 10], [10, 11, 12], [11, 12, 13]]
    assert [verdict_of(original, Times.of(each)) for each in results] == ["gain", "unclear", "unclear", "loss"]


def test_it_needs_the_hosts_pieces():
    split(chain("Tanh", "Neg"))
    sgengine("run", "-q", "some.lua", "m.onnx", "--split=few", "-o", os.devnull)
    assert "--host" in sgengine("measure", "m.onnx", "few", status=1).stderr


def test_a_placement_needs_no_rates_once_both_sides_are_measured():
    chain("Tanh", "Softsign", "Neg")
    Path("board.lua").write_text(PLACEMENT)
    flags = "run", "-q", "board.lua", "m.onnx", "--shapes=host.json", "--report=-", "-o", os.devnull
    sgengine("record", "m.onnx", "-o", "host.json")
    assert "probe --time" in sgengine(*flags, status=1).stderr
    probe("--time", strategy="board.lua", runner="slow")
    (times,) = json.loads(Path("d.json").read_text())["times"]
    assert times["seconds"]["n1"] > 0.004 > times["seconds"]["n0"] + times["seconds"]["n2"] and times["link"] > 0
    report = json.loads(sgengine(*flags, "--probed=d.json").stdout)
    assert report["nodes"][1]["refusals"][0]["reason"] == "not_worth_it"
    assert report["estimates"][0]["all_supported"] > 0.004 > report["estimates"][0]["seconds"]


def test_pieces_that_are_slow_or_fail_only_together_are_not_chosen():
    chain("Tanh", "Neg", "Softsign")
    host = 'host = { time_of = function(node) return node.op == "Neg" and 0 or 0.005 end }'
    strategy = PLACEMENT.replace("host = {}", host).replace("function() return true end", '{ "Tanh", "Softsign" }')
    Path("board.lua").write_text(strategy)
    flags = "run", "-q", "board.lua", "m.onnx", "--probed=d.json", "--report=-", "-o", os.devnull
    for runner, count in (("prepare", 2), ("slow_to_switch", 0), ("full_when_switching", 0)):
        done = probe("--time", strategy="board.lua", runner=runner)
        assert len(json.loads(sgengine(*flags).stdout)["subgraphs"]) == count
    assert "2 pieces fails when they run in a row: MemoryError: the device is full" in done.stdout


def test_a_slow_spell_at_the_start_is_not_the_devices_time():
    chain("Tanh", "Softsign", "Neg")
    Path("board.lua").write_text(PLACEMENT)
    probe("--time", strategy="board.lua", runner="slow_at_first")
    (times,) = json.loads(Path("d.json").read_text())["times"]
    assert sum(times["seconds"].values()) + times["launch"] < 0.004


def test_each_device_is_timed_at_the_recorded_sizes_and_its_times_hold_only_there():
    chain("Tanh", shape="rows,8")
    Path("board.lua").write_text(PLACEMENT.replace("} } })", '}, { name = "gpu", supported_ops = { "Tanh" } } } })'))
    for rows in (7, 9):
        sgengine("record", "m.onnx", f"--dim=rows={rows}", "-o", f"{rows}.json")
    probe("--time", "--shapes=7.json", strategy="board.lua", runner="prepare")
    times = json.loads(Path("d.json").read_text())["times"]
    assert [(each["strategy"], each["inputs"]) for each in times] == [("npu", {"x": "7,8"}), ("gpu", {"x": "7,8"})]
    flags = "run", "board.lua", "m.onnx", "--probed=d.json", "-o", os.devnull
    sgengine(*flags, "--shapes=7.json")
    assert "these sizes; it has times for --shape x=7,8" in sgengine(*flags, "--shapes=9.json", status=1).stderr


def test_it_refuses_the_pieces_of_another_model():
    split(chain("Tanh", "Neg"))
    assert "is no result of" in sgengine("measure", chain("Tanh", name="other.onnx"), "pieces", status=1).stderr


def test_pieces_prepare_each_piece_once():
    split(chain("Tanh", "Neg", "Softsign"))
    pieces = Pieces("pieces")
    outputs = [pieces.run({"x": size * FEED["x"]}, {"default": mock_device.prepare})["n2"] for size in (1, 2)]
    assert calls() == [["n0"], ["n2"]]
    assert np.allclose(outputs[1], infer("m.onnx", {"x": 2 * FEED["x"]})["n2"])


def test_pieces_take_the_hosts_session_options():
    chain("Tanh", "MatMul,w", "Relu", w=np.eye(8, dtype=np.float32))
    onnx.save(onnx.load("m.onnx"), "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    split()
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = "seen.onnx"
    assert np.allclose(Pieces("pieces", options).run(FEED)["n2"], np.tanh(1)) and Path("seen.onnx").exists()


def test_pieces_use_the_runtimes_defaults(monkeypatch):
    levels, session = [], onnxruntime.InferenceSession

    def spy(model, options, **settings):
        levels.append(options.graph_optimization_level)
        return session(model, options, **settings)

    monkeypatch.setattr(onnxruntime, "InferenceSession", spy)
    split(chain("Tanh", "Neg"))
    pieces = Pieces("pieces")
    pieces.run(FEED), pieces.run(FEED)
    assert levels == 2 * [onnxruntime.SessionOptions().graph_optimization_level]
