"""`verify` finds planted faults, and passes right results. `record` feeds --shapes and placement."""

import json
import random

import numpy as np
import onnx
import pytest
from exported import FOLDER, MODELS, SIZES, feed_of
from judge import FORMS, all_values, infer, is_close, listing, partition, sgengine
from public_models import NPU_OPS, WANTED, download
from verifying import facts_of

SWAPS = {"Add": "Sub", "Mul": "Add", "Erf": "Tanh", "Softmax": "LogSoftmax", "Sigmoid": "Tanh", "Sqrt": "Abs"}
FUSE = FOLDER.parents[1] / "scripts/examples/fuse.lua"
RUNNER = f"""
import json, os, onnx, onnxruntime
def run(piece, inputs):
    model = onnx.load(piece.path)
    for node in model.graph.node:
        if node.name in json.loads(os.environ["WRONG_NODES"]):
            node.op_type = {SWAPS}[node.op_type]
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
"""


def dims_of(path):
    symbols = {dim.dim_param for each in onnx.load(path).graph.input for dim in each.type.tensor_type.shape.dim}
    return {symbol: size for symbol, size in SIZES[0].items() if symbol in symbols}


def save_text(folder, signature, body, name="m.onnx"):
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {signature} {{ {body} }}'), folder / name
    )
    return folder / name


def split_in_forms(path, folder, form, *flags):
    report = folder / "report.json"
    flags = "--form", form, "--split", folder / "pieces", "--host", "--report", report, *flags
    result = partition(path, folder, listing(NPU_OPS), *flags)
    return result, {node["name"]: node["subgraph"] for node in json.loads(report.read_text())["nodes"]}


def plant(path, name, faulty):
    """Gives the value of that node, or None if the file does not have the node."""
    model = onnx.load(path)
    node = next((n for holder in (model.graph, *model.functions) for n in holder.node if n.name == name), None)
    if node:
        node.op_type = SWAPS[node.op_type]
        onnx.save(model, faulty)
    return node and node.output[0]


def float_nodes(path, feed):
    """Those that a swap changes the model's outputs at, in a seeded order."""
    values, right = all_values(path, feed), infer(path, feed)
    nodes = [n for n in onnx.load(path).graph.node if n.op_type in SWAPS and values[n.output[0]].dtype.kind == "f"]
    random.Random(path.name).shuffle(nodes)
    for node in nodes:
        model = onnx.load(path)
        next(each for each in model.graph.node if each.name == node.name).op_type = SWAPS[node.op_type]
        if not is_close(right, infer(model, feed), 1e-3):
            yield node


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_planted_fault_is_traced_to_its_place(path, form, tmp_path):
    feed, (result, subgraphs) = feed_of(path, SIZES[0]), split_in_forms(path, tmp_path, form)
    np.savez(tmp_path / "in.npz", **feed)
    for _, node in zip(range(2), float_nodes(path, feed)):
        plant(result, node.name, tmp_path / "faulty.onnx")
        facts = facts_of(path, tmp_path / "faulty.onnx", inputs=tmp_path / "in.npz", trials=0)
        assert [(each["subgraph"], each["node"], each["value"]) for each in facts["differences"]] == [
            (subgraphs[node.name], node.name, node.output[0])
        ]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_faults_in_a_runner_or_a_piece_are_each_traced(path, tmp_path, monkeypatch):
    feed, (_, subgraphs) = feed_of(path, SIZES[0]), split_in_forms(path, tmp_path, "functions")
    np.savez(tmp_path / "in.npz", **feed)
    (tmp_path / "device.py").write_text(RUNNER)
    wrong = {
        subgraphs[node.name]: node.name for _, node in zip(range(5), float_nodes(path, feed)) if subgraphs[node.name]
    }
    for planted in ({}, wrong):
        monkeypatch.setenv("WRONG_NODES", json.dumps(list(planted.values())))
        facts = facts_of(
            path, tmp_path / "pieces", inputs=tmp_path / "in.npz", trials=0, runner=f"{tmp_path}/device.py:run"
        )
        assert {each["subgraph"]: each["node"] for each in facts["differences"]} == planted
    subgraph, node = wrong.popitem()
    piece = next((tmp_path / "pieces").glob(f"*-{subgraph}.onnx"))
    value = plant(piece, node, piece)
    facts = facts_of(path, tmp_path / "pieces", inputs=tmp_path / "in.npz", trials=0)
    assert (facts["subgraph"], facts["node"], facts["value"]) == (subgraph, node, value)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_right_result_passes(path, tmp_path):
    dims = dims_of(path)
    fixed = [f"--dim={symbol}={size}" for symbol, size in dims.items()]
    for flags in ([], ["--pass=simplify", f"--pass={FUSE}", *fixed]):
        result, _ = split_in_forms(path, tmp_path, "functions", *flags)
        for each in (result, tmp_path / "pieces"):
            # A fixed result tells the sizes.
            assert facts_of(path, each)["equal"]
    partition(path, tmp_path, listing(NPU_OPS), "--split", tmp_path / "parts", "--pass=simplify")
    assert facts_of(path, tmp_path / "parts", dims=dims)["equal"]


@pytest.mark.parametrize("name", WANTED)
def test_a_right_result_of_a_public_model_passes_on_made_inputs(name, tmp_path):
    result, _ = split_in_forms(download(name), tmp_path, "labels", "--pass=simplify", f"--pass={FUSE}")
    for each in (result, tmp_path / "pieces"):
        assert facts_of(download(name), each)["differences"] == []


@pytest.mark.parametrize(
    ("output", "body", "right", "wrong"),
    [
        ("float", "a = Log(x) y = {}(a)", "Neg", "Abs"),
        ("bool", "a = Neg(x) y = {}(x, a)", "Less", "Greater"),
        ("int64", "y = {}<axis = 0>(x)", "ArgMax", "ArgMin"),
        ("float", "r = RandomNormalLike(x) y = {}(x, r)", "Add", "Sub"),
        ("float16", "a = Cast<to = 10>(x) y = {}(a)", "Sin", "Cos"),
        ("string", "a = Cast<to = 7>(x) b = {}(a) y = Cast<to = 8>(b)", "Neg", "Abs"),
    ],
)
def test_each_kind_of_output_gets_an_answer(output, body, right, wrong, tmp_path):
    signature = f"(float[8,8] x) => ({output}[n,8] y)"
    original = save_text(tmp_path, signature, body.format(right))
    np.savez(tmp_path / "in.npz", x=np.random.default_rng(0).normal(0, 3, (8, 8)))
    result = partition(original, tmp_path, "supported_ops = function() return true end")
    assert facts_of(original, result, inputs=tmp_path / "in.npz")["equal"]
    faulty = save_text(tmp_path, signature, body.format(wrong), "faulty.onnx")
    assert [each["op"] for each in facts_of(original, faulty, inputs=tmp_path / "in.npz")["differences"]] == [wrong]


def test_made_token_ids_reach_the_whole_table(tmp_path):
    def lookup(rows, name):
        table = ", ".join(map(str, rows))
        return save_text(
            tmp_path, f"(int64[99] ids) => (float[99] y) <float[9] t = {{{table}}}>", "y = Gather(t, ids)", name
        )

    assert not facts_of(lookup(range(9), "a.onnx"), lookup([*range(8), 0], "b.onnx"))["equal"]


def test_a_wrong_shape_is_traced_though_the_result_does_not_run(tmp_path):
    signature, body = "(float[a,b] x) => (float[a,b] y)", "t = {}(x) y = Add(t, x)"
    original = save_text(tmp_path, signature, body.format("Relu"))
    assert facts_of(original, save_text(tmp_path, signature, body.format("Transpose"), "faulty.onnx"))["value"] == "t"


def test_the_command_gives_words_data_and_a_status(tmp_path):
    original = save_text(tmp_path, "(float[n] x) => (float[n] y)", "y = Sin(x)")
    faulty = save_text(tmp_path, "(float[n] x) => (float[n] y)", "y = Cos(x)", "faulty.onnx")
    assert sgengine("verify", original, original, "--dim", "n=3").stdout == "Equal: compared 1 output.\n"
    assert sgengine("verify", original, faulty, status=3).stdout.startswith("Different, first at node 'y' (Cos)")
    assert json.loads(sgengine("verify", original, faulty, "--json", "--tolerance", 1e9).stdout)["equal"]
    for flags, message in [
        (["--provider", "NPU"], "has no provider 'NPU'"),
        (["--dim", "m=1"], "'m' is no symbol"),
        (["--inputs", original], "expected a file of numpy.savez"),
        (["--runner", "a.py:f"], "needs a folder of pieces"),
    ]:
        assert message in sgengine("verify", original, original, *flags, status=1).stderr


def test_a_record_gives_shapes_and_the_hosts_times(tmp_path):
    path, shapes = FOLDER / "bert-legacy.onnx", tmp_path / "shapes.json"
    sgengine("record", path, "--dim", "batch=1", "--dim", "seq=5", "-o", shapes)
    entries = json.loads(shapes.read_text())
    for name, array in all_values(path, feed_of(path, SIZES[0])).items():
        assert (entries[name]["shape"], entries[name]["dtype"]) == (list(array.shape), array.dtype.name)
    (tmp_path / "s.lua").write_text(
        """return require("sgengine").partitioner("b"):add_placement("p", {
          devices = { { name = "npu", supported_ops = { "MatMul" }, flops = 1e12 } } })"""
    )
    done = sgengine("explain", tmp_path / "s.lua", path, "--shapes", shapes, "--json")
    total = sum(entry.get("seconds", 0) for entry in entries.values())
    assert (json.loads(done.stdout)["estimates"][0]["host_only"], done.stderr) == (pytest.approx(total), "")


@pytest.mark.parametrize(
    ("right", "wrong", "value"),
    [
        ("a = RandomNormalLike(x) e = Erf(a) y = Add(e, x)", "a = RandomNormalLike(x) y = Add(a, x)", "y"),
        ("a = Erf(x) b = Tanh(a) y = Softmax(b)", "a = Erf(x) y = Softmax(a)", "b"),
        ("a = Neg(x) y = Dropout(x, tiny, off)", "a = Neg(x) y = Dropout(a, tiny, off)", "y"),
        ("a = Mul(x, tiny) b = Abs(a) y = Div(b, tiny)", "a = Mul(x, tiny) b = Neg(a) y = Div(b, tiny)", "b"),
    ],
    ids=["behind a draw", "a missing node", "a Dropout that is off", "tiny numbers"],
)
def test_a_fault_that_could_hide_is_found(right, wrong, value, tmp_path):
    signature = "(float[9] x) => (float[9] y) <float tiny = {1e-9}, bool off = {0}>"
    faulty = save_text(tmp_path, signature, wrong, "faulty.onnx")
    assert facts_of(save_text(tmp_path, signature, right), faulty)["value"] == value


def test_a_runner_can_neither_end_the_command_nor_spoil_its_output(tmp_path):
    original = save_text(tmp_path, "(float[9] x) => (float[9] y)", "y = RandomNormalLike(x)")
    partition(original, tmp_path, listing(["RandomNormalLike"]), "--split", tmp_path / "pieces", "--host")
    (tmp_path / "d.py").write_text("import os\ndef ends(*_): exit(0)\ndef loud(*_): return [os.system('echo hello')]")
    command = "verify", original, tmp_path / "pieces", "--json", "--runner"
    assert (
        "the runner failed"
        in json.loads(sgengine(*command, f"{tmp_path}/d.py:ends", status=3).stdout)["differences"][0]["detail"]
    )
    assert json.loads(sgengine(*command, f"{tmp_path}/d.py:loud", status=3).stdout)["value"] == "y"
