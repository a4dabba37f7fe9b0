"""What a file holds beside its graph survives, or is refused with its cause."""

import json
import struct
import zipfile

import flatbuffers
import numpy as np
import pytest
import samples
from ai_edge_litert import schema_py_generated as schema
from building import Model, options_of, pack, unpack
from oracle import EVERYTHING, SOME, lua, operators_of, outputs_of, partition, report_of, script, sgengine
from tflite_micro import runtime as micro

BOTH_WAYS = pytest.mark.parametrize("rebuilds", [False, True], ids=["copied", "rebuilt"])
NEXT_OPTIONS = 1 + max(tag for tag in vars(schema.BuiltinOptions).values() if isinstance(tag, int))
SECRET = np.arange(1000, 1064, dtype=np.float32)


def metadata_of(path):
    model = unpack(path)
    return {each.name.decode(): bytes(model.buffers[each.buffer].data) for each in model.metadata or []}


def refusal(path, folder, strategy=EVERYTHING, *flags):
    done = sgengine("run", "-q", script(folder, strategy), path, "-o", folder / "no.tflite", *flags, status=1)
    assert not (folder / "no.tflite").exists()
    return done.stderr


@BOTH_WAYS
def test_metadata_and_the_zip_stay_in_the_model_but_not_in_pieces(rebuilds, tmp_path):
    model = samples.mobilenet()
    for name in ("TFLITE_METADATA", "acme", "min_runtime_version"):
        model.metadata(name, f"of {name}".encode())
    model.objects.metadataBuffer = [model.buffer(b"in the older list")]
    path = model.save(tmp_path / "m.tflite")
    with zipfile.ZipFile(path, "a") as labels:
        labels.writestr("labels.txt", "cat\ndog\n")
    result = partition(path, tmp_path, SOME, "--split", tmp_path / "pieces", rebuilds=rebuilds)
    assert metadata_of(result).items() > metadata_of(path).items()
    with zipfile.ZipFile(result) as labels:
        assert labels.read("labels.txt") == b"cat\ndog\n"
    content = result.read_bytes()
    directory = struct.unpack_from("<I", content, content.rindex(b"PK\5\6") + 16)[0]
    assert content[directory:].startswith(b"PK\1\2")
    for piece in (tmp_path / "pieces").glob("*.tflite"):
        assert list(metadata_of(piece)) == ["min_runtime_version"] and not zipfile.is_zipfile(piece)
        assert b"in the older list" in content and b"in the older list" not in piece.read_bytes()


@BOTH_WAYS
def test_labels_are_read_back_and_inline_takes_them_off(rebuilds, tmp_path):
    path = samples.loop().save(tmp_path / "m.tflite")
    result = partition(path, tmp_path, SOME, rebuilds=rebuilds)
    labels = metadata_of(result)["sgengine.labels"]
    assert {each["subgraph"] for each in json.loads(labels)["groups"]} == {0, 2}
    lua('require("sgengine").load(arg[1]):save(arg[2])', result, tmp_path / "again.tflite")
    assert sorted(map(str, json.loads(metadata_of(tmp_path / "again.tflite")["sgengine.labels"])["groups"])) == sorted(
        map(str, json.loads(labels)["groups"])
    )
    sgengine("inline", result, "-o", tmp_path / "plain.tflite")
    assert not metadata_of(tmp_path / "plain.tflite") and outputs_of(tmp_path / "plain.tflite") == outputs_of(path)


def test_labels_are_dropped_once_another_program_has_moved_operators(tmp_path):
    result = partition(samples.mobilenet().save(tmp_path / "m.tflite"), tmp_path, SOME)
    assert "dropped" not in sgengine("info", result).stderr
    model = unpack(result)
    model.subgraphs[0].operators[-1].opcodeIndex = model.subgraphs[0].operators[-2].opcodeIndex
    result.write_bytes(pack(model))
    assert "its operators have changed since" in sgengine("info", result).stderr


class NewerOptions:
    """AddOptions with a further field, a string."""

    def Pack(self, builder):  # noqa: N802
        text = builder.CreateString("from the future")
        builder.StartObject(9)
        builder.PrependUOffsetTRelativeSlot(8, text, 0)
        return builder.EndObject()


def newer_text(path):
    graph = schema.Model.GetRootAs(path.read_bytes()).Subgraphs(0)
    tables = filter(None, (graph.Operators(at).BuiltinOptions() for at in range(graph.OperatorsLength())))
    return [each.String(each.Pos + each.Offset(4 + 2 * 8)) for each in tables if each.Offset(4 + 2 * 8)]


@BOTH_WAYS
@pytest.mark.parametrize(
    ("op", "tag"), [("ADD", schema.BuiltinOptions.AddOptions), (999, NEXT_OPTIONS)], ids=["field", "operator"]
)
def test_what_is_newer_than_the_schema_survives(op, tag, rebuilds, tmp_path):
    model = Model()
    g = model.graph()
    x = g.add("MUL", [g.input([64]), g.weight(SECRET)])
    g.gives(g.add(op, [x, x], builtinOptionsType=tag, builtinOptions=NewerOptions(), version=7))
    strategy = "return { supported_ops = function(node) return node.op ~= 'MUL' end }"
    result = partition(
        model.save(tmp_path / "m.tflite"), tmp_path, strategy, "--split", tmp_path / "pieces", rebuilds=rebuilds
    )
    (piece,) = (tmp_path / "pieces").glob("*.tflite")
    for path in (result, piece):
        assert newer_text(path) == [b"from the future"]
        assert (unpack(path).operatorCodes[-1].builtinCode, unpack(path).operatorCodes[-1].version) == (
            0 if op == "ADD" else op,
            7,
        )
    assert SECRET.tobytes() in result.read_bytes() and SECRET[:4].tobytes() not in piece.read_bytes()


def test_pieces_hold_only_their_own_weights_and_codes_and_are_aligned(tmp_path):
    path = samples.mobilenet().save(tmp_path / "m.tflite")
    partition(path, tmp_path, SOME, "--split", tmp_path / "pieces", "--host")
    total = 0
    for piece in (tmp_path / "pieces").glob("*.tflite"):
        content = np.fromfile(piece, np.uint8)
        model = schema.ModelT.InitFromPackedBuf(content.data)
        weights = [each.data for each in model.buffers if each.data is not None]
        assert all((each.ctypes.data - content.ctypes.data) % 16 == 0 for each in weights)
        assert len(model.operatorCodes) == len(set(operators_of(piece)))
        total += sum(map(len, weights))
    assert total == sum(len(each.data) for each in unpack(path).buffers if each.data is not None)


def test_a_weight_comes_along_with_its_dequantizer(tmp_path):
    partition(
        samples.half_weights().save(tmp_path / "m.tflite"),
        tmp_path,
        "return { supported_ops = { 'FULLY_CONNECTED' } }",
        "--split",
        tmp_path / "pieces",
        "--host",
    )
    pieces = sorted((tmp_path / "pieces").glob("*.tflite"))
    assert list(map(operators_of, pieces)) == [
        ["DEQUANTIZE", "FULLY_CONNECTED"],
        ["SIN"],
        ["DEQUANTIZE", "FULLY_CONNECTED"],
    ]


def micro_output(path, array):
    interpreter = micro.Interpreter.from_file(str(path), arena_size=2**21)
    interpreter.set_input(array, 0)
    interpreter.invoke()
    return interpreter.get_output(0)


@BOTH_WAYS
def test_a_result_runs_in_tflite_micro_with_an_offline_plan(rebuilds, tmp_path):
    model, image = samples.int8_mobilenet(), np.random.default_rng(0).normal(size=(1, 32, 32, 3)).astype(np.float32)
    tensors = model.objects.subgraphs[0].tensors
    offsets = [-1 if each.buffer else 16384 * at for at, each in enumerate(tensors)]
    model.metadata("OfflineMemoryAllocation", np.int32([1, 0, len(tensors), *offsets]).tobytes())
    path = model.save(tmp_path / "m.tflite")
    result = partition(path, tmp_path, SOME, rebuilds=rebuilds)
    # The plan goes by the numbers of tensors, which stay only in a copy.
    assert ("OfflineMemoryAllocation" in metadata_of(result)) == (not rebuilds)
    np.testing.assert_array_equal(micro_output(result, image), micro_output(path, image))


def test_control_dependencies_are_obeyed_and_renumbered(tmp_path):
    model = Model()
    g = model.graph()
    x = g.input([3])
    g.add("ABS", [x])
    first, middle = g.add("SIN", [x]), g.add("COS", [x])
    g.gives(g.add("ADD", [first, middle]), g.add("SIN", [x]))
    strategy = "return { supported_ops = { 'SIN' }, grouping = 'fewest' }"
    assert len(report_of(script(tmp_path, strategy), model.save(tmp_path / "free.tflite"))["subgraphs"]) == 1
    model.metadata("model_control_dependencies", bytes([1, 1, 2, 2 * 1, 2 * 2, 2 * 2, 2 * 4]))
    path = model.save(tmp_path / "m.tflite")
    assert len(report_of(script(tmp_path, strategy), path)["subgraphs"]) == 2
    result = partition(path, tmp_path, strategy, rebuilds=True)
    assert operators_of(result) == ["SIN", "COS", "ADD", "SIN"]
    assert metadata_of(result)["model_control_dependencies"] == bytes([1, 1, 2, 2 * 0, 2 * 1, 2 * 1, 2 * 3])


def test_a_control_dependency_may_name_an_operator_in_two_bytes(tmp_path):
    model = Model()
    g = model.graph()
    x = g.input([3])
    g.gives(*(g.add("ABS", [x]) for _ in range(63)), *(g.add(op, [x]) for op in ("SIN", "COS", "SIN")))
    model.metadata("model_control_dependencies", bytes([1, 1, 2, 2 * 63, 128, 1, 128, 1, 128 + 2, 1]))
    strategy = script(tmp_path, "return { supported_ops = { 'SIN' }, grouping = 'fewest' }")
    assert len(report_of(strategy, model.save(tmp_path / "m.tflite"))["subgraphs"]) == 2


def test_variables_that_go_by_a_number_are_one_state(tmp_path):
    model = Model()
    g = model.graph()
    x = g.input([3])
    g.add("ASSIGN_VARIABLE", [g.weight([7], "int32"), x], [])
    g.gives(g.add("READ_VARIABLE", [g.weight([7], "int32")], [g.like(x)]))
    path = model.save(tmp_path / "m.tflite")
    for ops, count in (("'READ_VARIABLE'", 0), ("'READ_VARIABLE', 'ASSIGN_VARIABLE'", 1)):
        assert len(report_of(script(tmp_path, f"return {{ supported_ops = {{ {ops} }} }}"), path)["subgraphs"]) == count


def with_far_buffer(model, buffer, offset, size, path):
    model.objects.buffers[buffer] = schema.BufferT(offset=offset, size=size)
    with model.save(path).open("r+b") as file:
        file.truncate(offset + size)
    return path


@BOTH_WAYS
def test_a_file_over_2_gib(rebuilds, tmp_path):
    model, rows = Model(), 2**21 + 2**10
    g = model.graph()
    table = g.tensor([rows, 256], buffer=model.buffer(b""))
    picked = g.add("GATHER", [table, g.weight([0, rows - 1], "int32")], [g.tensor([2, 256])], options_of("Gather"))
    g.gives(g.add("ADD", [g.add("MUL", [picked, g.weight(3)]), g.input([256])]))
    path = with_far_buffer(model, 1, 4096, rows * 1024, tmp_path / "m.tflite")
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(np.arange(256, dtype=np.float32).tobytes())
    result = partition(path, tmp_path, SOME, rebuilds=rebuilds)
    assert result.stat().st_size > 2**31 and outputs_of(result) == outputs_of(path)
    result.unlink()


def test_large_custom_options_move_with_their_operator(tmp_path):
    model = Model()
    g = model.graph()
    g.gives(g.add("acme", [g.input([3])], largeCustomOptionsOffset=4096, largeCustomOptionsSize=5))
    path = model.save(tmp_path / "m.tflite")
    path.write_bytes(path.read_bytes().ljust(4096, b"\0") + b"hello")
    (operator,) = unpack(partition(path, tmp_path, EVERYTHING)).subgraphs[0].operators
    assert bytes(operator.customOptions) == b"hello" and not operator.largeCustomOptionsOffset


def test_what_cannot_move_is_refused(tmp_path):
    model = Model()
    g = model.graph()
    g.gives(g.add("SIN", [g.add("DISPATCH_OP", [g.input([3])])]))
    path = model.save(tmp_path / "m.tflite")
    assert "DISPATCH_OP finds compiled code by its place" in refusal(path, tmp_path)
    assert partition(path, tmp_path, "return { supported_ops = { 'COS' } }").read_bytes() == path.read_bytes()

    model = samples.mobilenet()
    model.metadata("COMPRESSION_METADATA", b"indices")
    assert "weights are compressed" in refusal(model.save(path), tmp_path, EVERYTHING, "--split", tmp_path / "pieces")
    assert metadata_of(partition(path, tmp_path, EVERYTHING))["COMPRESSION_METADATA"] == b"indices"


def test_operators_out_of_order_are_refused(tmp_path):
    model = samples.mobilenet()
    model.objects.subgraphs[0].operators.reverse()
    assert "in an order in which they can run" in refusal(model.save(tmp_path / "m.tflite"), tmp_path)


@pytest.mark.parametrize("lacks_weight", [True, False])
def test_a_pipeline_names_the_input_that_a_node_lacks(lacks_weight, tmp_path):
    model = samples.mobilenet()
    convolution = model.objects.subgraphs[0].operators[0]
    convolution.inputs[1 if lacks_weight else 2] = -1
    done = sgengine("run", "pipeline", model.save(tmp_path / "m.tflite"), "-o", tmp_path / "out.tflite", status=None)
    assert done.returncode == lacks_weight
    assert ("(CONV_2D): expected the input 'weight'" in done.stderr) == lacks_weight


def test_a_body_that_runs_itself_is_refused(tmp_path):
    model = samples.loop()
    body = model.objects.subgraphs[2]
    body.operators.append(model.objects.subgraphs[0].operators[2])
    body.operators[-1].inputs, body.operators[-1].outputs = [0, 1], []
    assert "expected no subgraph to run itself" in refusal(model.save(tmp_path / "m.tflite"), tmp_path)


def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    content = samples.loop().save(tmp_path / "m.tflite").read_bytes()
    program = """local sg, whole = require("sgengine"), io.open(arg[1], "rb"):read("a")
    for length = 8, #whole - 8 do
      io.open(arg[2], "wb"):write(whole:sub(1, length)):close()
      local ok, fault = pcall(sg.load, arg[2])
      assert(not ok and fault:find("cut short or broken"), length)
    end print(#whole)"""
    assert int(lua(program, tmp_path / "m.tflite", tmp_path / "short.tflite")) == len(content)


def test_shared_tables_cannot_stand_for_a_vast_model(tmp_path):
    builder = flatbuffers.Builder()

    def list_of(table):
        builder.StartVector(4, 1000, 4)
        for _ in range(1000):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()

    def table_with(slot, vector):
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, vector, 0)
        return builder.EndObject()

    builder.Finish(table_with(2, list_of(table_with(0, list_of(schema.TensorT().Pack(builder))))), b"TFL3")
    (tmp_path / "m.tflite").write_bytes(builder.Output())
    assert "at most 64 times its size" in refusal(tmp_path / "m.tflite", tmp_path)
