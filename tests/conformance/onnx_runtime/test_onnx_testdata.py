"""The models of Debian's libonnx-testdata."""

from itertools import product
from pathlib import Path

import onnx
import pytest
from judge import ALL, FORMS, Original, infer, is_close, partition, sgengine
from shape_judge import check_types

FOLDER = Path("/usr/share/libonnx-testdata/data")
MODELS = sorted(FOLDER.glob("*/*/model.onnx"))

# Every other node, so that bodies are gone into as well.
HALF = "supported_ops = function(node) N = (N or 0) + 1 return N % 2 == 1 and not node:is('@control_flow') end"


def read_input(path, declared):
    kind = declared.type.WhichOneof("value").removesuffix("_type")
    message = {"tensor": onnx.TensorProto, "sequence": onnx.SequenceProto, "optional": onnx.OptionalProto}[kind]()
    message.ParseFromString(path.read_bytes())
    helper = onnx.numpy_helper
    return {"tensor": helper.to_array, "sequence": helper.to_list, "optional": helper.to_optional}[kind](message)


def read_feed(path):
    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    folder = path.parent / "test_data_set_0"
    return {each.name: read_input(folder / f"input_{index}.pb", each) for index, each in enumerate(inputs)}


def without_declared_outputs(path, folder):
    model = onnx.load(path)
    for output in model.graph.output:
        output.ClearField("type")
    onnx.save(model, folder / "bare.onnx")
    return folder / "bare.onnx"


def test_the_package_is_installed():
    assert len(MODELS) > 1000


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.parent.name}/{path.parent.name}")
def test_model_stays_equal(path, tmp_path):
    sgengine("check", path)
    try:
        original = Original(path, read_feed(path))
    except Exception:
        onnx.checker.check_model(partition(path, tmp_path, ALL))
        pytest.skip("ONNX Runtime does not run the original")
    check_types(without_declared_outputs(path, tmp_path), original.plain)
    sgengine("run", "-q", "simplify", path, "-o", tmp_path / "simple.onnx")
    simplified = infer(tmp_path / "simple.onnx", original.feed, optimized=original.optimized is not None)
    assert is_close(original.plain, simplified) or "bernoulli" in path.parent.name
    for fields, form in product((ALL, HALF), FORMS):
        cut = partition(path, tmp_path, fields, "--form", form)
        # Bernoulli draws other numbers in each session, cut or not.
        if "bernoulli" in path.parent.name:
            assert list(infer(cut, original.feed, optimized=True)) == list(original.plain)
        else:
            original.assert_kept_by(cut)
