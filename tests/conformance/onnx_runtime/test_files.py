"""External data, fields that sgengine does not know, functions, and edits."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx.parser
import pytest
from judge import infer, is_bit_equal, listing, lua, partition, sgengine, write_strategy

FEED = {"x": np.float32([[1, -2], [3, 4]])}


def parse(graph, functions="", ir_version=8, opset=17):
    return onnx.parser.parse_model(
        f'<ir_version: {ir_version}, opset_import: ["": {opset}, "local": 1]>\n'
        f"model (float[2,2] x) => (float[2,2] y) {graph}\n{functions}"
    )


def save(model, folder, **settings):
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx", **settings)
    return folder / "model.onnx"


@pytest.fixture
def external(tmp_path):
    model = parse("{ k = Constant<value = float[1] {0}>() a = MatMul(x, w) b = Sin(a) y = Mul(b, k) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(FEED["x"] * 3, "w"))
    model.graph.node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(np.float32([5, 7])))
    (tmp_path / "in" / "data").mkdir(parents=True)
    settings = {"location": "data/w.bin", "size_threshold": 0, "convert_attribute": True}
    return save(model, tmp_path / "in", save_as_external_data=True, **settings)


@pytest.mark.parametrize("form", ["labels", "functions"])
def test_external_data_follows_the_model(form, external, tmp_path):
    expected = infer(external, FEED)
    for folder in (external.parent, tmp_path, tmp_path):
        cut = partition(external, folder, listing(["MatMul", "Mul", "Constant"]), "--form", form)
        onnx.checker.check_model(cut)
        assert is_bit_equal(expected, infer(cut, FEED))
        assert onnx.load(cut, load_external_data=False).graph.initializer[0].external_data


def test_pieces_hold_their_external_data(external, tmp_path):
    partition(external, external.parent, listing(["MatMul", "Mul", "Sin"]), "--split", tmp_path / "pieces")
    (piece,) = (tmp_path / "pieces").glob("*.onnx")
    assert is_bit_equal(infer(external, FEED), infer(piece, FEED))


def test_no_data_is_overwritten(external, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "w.bin").write_text("other weights")
    assert "holds something else" in sgengine("inline", external, "-o", tmp_path / "out.onnx", status=1).stderr
    assert not (tmp_path / "out.onnx").exists()
    (tmp_path / "data" / "w.bin").unlink()
    flags = "-o", tmp_path / "out.onnx", "--report", tmp_path / "data/w.bin"
    assert "holds the model's weights" in sgengine("run", "pointwise", external, *flags, status=1).stderr
    assert (
        "holds the model's weights"
        in sgengine("inline", external, "-o", external.parent / "data/w.bin", status=1).stderr
    )


def test_no_data_goes_through_a_linked_folder(external, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "data").symlink_to("elsewhere")
    done = sgengine("run", "pointwise", external, "-o", tmp_path / "out.onnx", "--report", "-", status=1)
    assert "not a link" in done.stderr and not done.stdout and not any((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize("form", ["labels", "functions"])
def test_what_is_not_understood_is_kept(form, tmp_path):
    model = parse("{ a = Relu(x) b = Sin(a) y = Neg(b) }", ir_version=10)
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("a", 1, ["n", 2], doc_string="inner"))
    for message in (model, model.graph, model.graph.node[0], model.graph.input[0], model.graph.output[0]):
        message.doc_string = "words"
        message.metadata_props.add(key="k", value="v")
        message.MergeFromString(b"\xf8\x7f\x2a")
    cut = partition(save(model, tmp_path), tmp_path, listing(["Relu", "Sin"]), "--form", form)
    sgengine("inline", cut, "-o", tmp_path / "back.onnx")
    for node in model.graph.node if form == "functions" else []:
        node.ClearField("domain")
    assert onnx.load(tmp_path / "back.onnx") == model


FUNCTIONS = """
<domain: "local", opset_import: ["": 17]> Plain (a) => (b) { t = Relu(a) b = Neg(t) }
<domain: "local", opset_import: ["": 17, "local": 1]> Leaky <slope> (a) => (b) {
  t = local.Plain(a) b = LeakyRelu<alpha: float = @slope>(t)
}
<domain: "local", opset_import: ["": 17]> Unused (a) => (b) { b = Abs(a) }
"""


def test_functions_are_taken_whole_and_inlined_where_they_can_be(tmp_path):
    model = parse("{ a = local.Plain(x) b = local.Plain(a) c = Sub(b, x) y = local.Leaky<slope = 0.5>(c) }", FUNCTIONS)
    flags = "--form", "functions", "--split", tmp_path
    cut = partition(save(model, tmp_path), tmp_path, listing(["local:Plain", "local:Leaky"]), *flags)
    assert [node.op_type for node in onnx.load(cut).functions[3].node] == ["Plain", "Plain"]
    assert [each.name for each in onnx.load(tmp_path / "0-subgraph_0.onnx").functions] == ["Plain"]
    sgengine("inline", cut, "-o", tmp_path / "flat.onnx")
    flat = onnx.load(tmp_path / "flat.onnx").graph.node
    assert [node.op_type for node in flat] == ["Relu", "Neg", "Relu", "Neg", "Sub", "Relu", "Neg", "LeakyRelu"]
    assert flat[-1].attribute[0].f == 0.5
    for path in (cut, tmp_path / "flat.onnx"):
        onnx.checker.check_model(path)
        assert is_bit_equal(infer(model, FEED), infer(path, FEED))


def test_an_edited_model_keeps_its_outputs(tmp_path):
    edit = """
    local sg = require("sgengine")
    sg.partition(sg.load(arg[1]), sg.partitioner("p"):add_pass("scale", function(graph)
      local w = graph:add_param("w", sg.Tensor.new({ 2 }, "float32", { 2, 3 }))
      local most = graph:add_node("most", "Constant", {}, { value = sg.Tensor.new({}, "float32", 7) })
      local scaled = graph:add_node("y", "Mul", { graph.outputs[1], w })
      local leaky = graph:add_node("y", "LeakyRelu", { scaled }, { alpha = 2 })
      graph:replace(graph.outputs[1], graph:add_node("y", "Clip", { leaky, false, most }))
    end)).graph:save(arg[1])
    """
    path = save(parse("{ y = Identity(x) }"), tmp_path)
    lua(edit, path)
    onnx.checker.check_model(path, full_check=True)
    assert is_bit_equal({"y": np.float32([[2, -12], [6, 7]])}, infer(path, FEED))


def test_a_shared_dequantize_is_copied_and_kept_with_its_readers(tmp_path):
    model = parse("""<float s = {0.5}, int8 z = {0}> {
      q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)
      a = Relu(d) qa = QuantizeLinear(a, s, z) da = DequantizeLinear(qa, s, z)
      b = Sin(da) y = Add(b, d)
    }""")
    strategy = write_strategy(tmp_path, "")
    strategy.write_text(f"""local sg = require("sgengine")
    return sg.partitioner("p"):add_pass("copy", sg.copy_dequantize):add_strategy("s", {{
      {listing(["QuantizeLinear", "DequantizeLinear", "Relu", "Add"])}, keep_together = sg.qdq_groups }})""")
    sgengine("run", strategy, save(model, tmp_path), "-o", tmp_path / "cut.onnx", "--report", tmp_path / "r.json")
    left = [node["op"] for node in json.loads((tmp_path / "r.json").read_text())["nodes"] if not node["subgraph"]]
    assert left == ["DequantizeLinear", "Sin"]
    assert is_bit_equal(infer(model, FEED), infer(tmp_path / "cut.onnx", FEED))


def stored(name, size, location, **keys):
    tensor = onnx.TensorProto(name=name, dims=[size], data_type=onnx.TensorProto.FLOAT, data_location="EXTERNAL")
    for key, value in {"location": location, **keys}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


@pytest.fixture
def scattered(tmp_path):
    """Its data lies among bytes that are no part of it."""
    model = parse("{ a = Add(x, first) y = Mul(a, second) }")
    model.graph.initializer.append(stored("first", 2, "w.bin", offset=6, length=8))
    model.graph.initializer.append(stored("second", 2, "./w.bin", offset=200000, length=8))
    model.graph.initializer.append(stored("unused", 1, "private/notes.txt", length=4))
    path = save(model, tmp_path / "in")
    (path.parent / "private").mkdir()
    (path.parent / "private/notes.txt").write_text("1234secret")
    start = b"secret" + np.float32([1, 2]).tobytes()
    (path.parent / "w.bin").write_bytes((start + b"secret" * 40000)[:200000] + np.float32([3, 4]).tobytes() + b"secret")
    return path


def test_only_the_bytes_that_the_result_names_are_copied(scattered, tmp_path):
    out = tmp_path / "out.onnx"
    assert "private/notes.txt" in sgengine("run", "pointwise", scattered, "-o", out).stderr
    assert (tmp_path / "private/notes.txt").read_text() == "1234"
    assert (tmp_path / "w.bin").read_bytes().replace(b"\0", b"") == np.float32([1, 2, 3, 4]).tobytes().replace(
        b"\0", b""
    )
    onnx.checker.check_model(out)
    assert onnx.load(out).graph.initializer == onnx.load(scattered).graph.initializer
    assert is_bit_equal(infer(scattered, FEED), infer(out, FEED))


def test_a_tensor_cannot_claim_more_than_its_shape(tmp_path):
    model = parse("{ y = Relu(x) }")
    model.graph.initializer.extend([stored("a", 1, "a", length=10), stored("b", 1, "b")])
    path = save(model, tmp_path / "in")
    for name in "ab":
        (path.parent / name).write_text("1234secret")
    sgengine("inline", path, "-o", tmp_path / "out.onnx")
    assert [(tmp_path / name).read_bytes() for name in "ab"] == [b"1234\0\0\0\0\0\0", b"1234"]


def keep_only(node, model, out):
    """Saves the model with that node alone."""
    code = """local sg = require("sgengine")
    sg.partition(sg.load(arg[1]), sg.partitioner("p"):add_pass("keep", function(graph)
      local kept = graph:get_node(arg[3])
      kept:set_input(1, graph.inputs[1])
      graph:set_outputs({ kept.outputs[1] })
      for _, input in ipairs(graph.inputs) do
        if input.name == "unused" then graph:remove_node(input.node) end
      end
    end)).graph:save(arg[2])"""
    lua(code, model, out, node)


def test_dropped_data_stays_behind_and_a_later_result_adds_its_own(scattered, tmp_path):
    keep_only("a", scattered, tmp_path / "a.onnx")
    assert not (tmp_path / "private").exists() and (tmp_path / "w.bin").stat().st_size == 14
    keep_only("y", scattered, tmp_path / "y.onnx")
    assert b"secret" not in (tmp_path / "w.bin").read_bytes()
    for name, expected in (("a", FEED["x"] + [1, 2]), ("y", FEED["x"] * [3, 4])):
        (got,) = infer(tmp_path / f"{name}.onnx", FEED).values()
        assert got.tolist() == expected.tolist()


def test_runs_at_once_keep_each_others_data(scattered, tmp_path):
    for trial in range(20):
        folder = tmp_path / str(trial)
        folder.mkdir()
        with ThreadPoolExecutor() as pool:
            list(pool.map(keep_only, "ay", [scattered] * 2, [folder / "a.onnx", folder / "y.onnx"]))
        held = (folder / "w.bin").read_bytes()
        assert np.frombuffer(held[6:14] + held[200000:], np.float32).tolist() == [1, 2, 3, 4]


def test_the_zeros_of_another_model_are_no_gaps(scattered, tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(200008))
    assert "holds something else" in sgengine("inline", scattered, "-o", tmp_path / "out.onnx", status=1).stderr
    assert (tmp_path / "w.bin").read_bytes() == bytes(200008)
