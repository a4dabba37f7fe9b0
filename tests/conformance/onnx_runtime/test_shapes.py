"""Inferred sizes, with the file's declarations removed, beside those of real runs."""

import json

import numpy as np
import onnx
import pytest
from exported import MODELS, SIZES, feed_of
from judge import lua, onnxruntime, open_session
from node_cases import as_array, is_tensor, node_cases, with_weights
from onnxruntime import quantization
from public_models import MODELS as PUBLIC
from public_models import WANTED, download
from shape_judge import share_of_full_shapes, without_declarations


def bare(path, folder):
    onnx.save(without_declarations(onnx.load(path)), folder / "bare.onnx")
    return folder / "bare.onnx"


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_an_exported_model_has_all_its_shapes(path, tmp_path):
    for symbols in SIZES:
        assert share_of_full_shapes(bare(path, tmp_path), feed_of(path, symbols)) == 1


@pytest.mark.parametrize(("name", "least"), [("minilm", 1), ("minilm-quantized", 1), ("piper", 0.76)])
def test_a_public_model_has_its_shapes(name, least, tmp_path):
    if name not in WANTED:
        pytest.skip("ONNX_MODELS=all adds it")
    path = bare(download(name), tmp_path)
    for length in (11, 3, 1):
        feed = {key: array[:, :length] if array.ndim == 2 else array for key, array in PUBLIC[name][2].items()}
        assert (
            share_of_full_shapes(path, feed | {"input_lengths": np.array([length])} if name == "piper" else feed)
            >= least
        )


def optimize(source, target, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    open_session(source, optimized=True, options=options)


def quantize_dynamically(source, target, feed):
    quantization.quantize_dynamic(source, target, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    optimize(target, target, feed)


def quantize_statically(source, target, feed):
    class OneFeed(quantization.CalibrationDataReader):
        feeds = iter([feed])

        def get_next(self):
            return next(self.feeds, None)

    unsigned = dict.fromkeys(("activation_type", "weight_type"), quantization.QuantType.QUInt8)
    quantization.quantize_static(source, target, OneFeed(), quant_format=quantization.QuantFormat.QOperator, **unsigned)


@pytest.mark.parametrize("convert", [optimize, quantize_dynamically, quantize_statically])
@pytest.mark.parametrize("path", [path for path in MODELS if "legacy" in path.stem], ids=lambda path: path.stem)
def test_what_the_runtime_writes_has_all_its_shapes(path, convert, tmp_path):
    convert(bare(path, tmp_path), tmp_path / "converted.onnx", feed_of(path, SIZES[0]))
    assert any(node.domain == "com.microsoft" for node in onnx.load(tmp_path / "converted.onnx").graph.node)
    for symbols in SIZES[:2]:
        assert share_of_full_shapes(bare(tmp_path / "converted.onnx", tmp_path), feed_of(path, symbols)) == 1


OUTPUT_SHAPES = """
local sg, all = require("sgengine"), {}
for index = 1, tonumber(arg[2]) do
  all[index] = {}
  for position, output in ipairs(sg.load(("%s/%d.onnx"):format(arg[1], index)).outputs) do
    all[index][position] = output.shape or false
  end
end
print(require("cjson").encode(all))
"""


def test_the_node_tests_get_their_shapes(tmp_path):
    """Operands such as axes and scales are given as initializers, as an exporter gives them."""
    cases, exact = node_cases(), 0
    for index, case in enumerate(cases, 1):
        model = with_weights(case, lambda array: array.ndim <= 1 and array.size <= 8)
        onnx.save(without_declarations(model), tmp_path / f"{index}.onnx")
    for case, shapes in zip(cases, json.loads(lua(OUTPUT_SHAPES, tmp_path, len(cases))), strict=True):
        pairs = [(shape, as_array(real).shape) for shape, real in zip(shapes, case.data_sets[0][1]) if is_tensor(real)]
        for shape, real in pairs:
            is_right = (
                shape is False
                or len(shape) == len(real)
                and all(isinstance(a, str) or a == b for a, b in zip(shape, real))
            )
            assert is_right, (case.name, shape, real)
        exact += len(pairs) == len(shapes) and all(shape is not False and tuple(shape) == real for shape, real in pairs)
    print(f"{exact} of {len(cases)} are exact")
    assert exact >= 0.9 * len(cases)
