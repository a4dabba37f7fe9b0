"""A node of the file that an edit gives another quantized input stays right, or else the edit is an error."""

import numpy as np
import pytest
from building import Model, options_of
from oracle import outputs_of, run_pass

WEIGHT = np.array([[10, 20, -30, 40], [50, -10, 20, 4], [6, 8, 10, 12], [-20, 30, 10, 60]])

PRELUDE = """local first = {}
for _, node in ipairs(graph.nodes) do first[node.op] = first[node.op] or node end
local quantize, relu, layer, reshape = first.QUANTIZE, first.RELU, first.FULLY_CONNECTED, first.RESHAPE
local w, b = layer.inputs[2], layer.inputs[3]
local function rescaled(value, scale, zero_point, dtype)
  return graph:set_scale(graph:add_node("rescaled", "QUANTIZE", { value }), scale, zero_point, dtype)
end
local function weight(tensor, ...) return graph:set_scale(graph:add_param(graph:unused_name("w"), tensor), ...) end
"""


def quantized(dtype="int8", weight_scale=0.01):
    model = Model()
    g = model.graph()
    zero = 128 if dtype == "uint8" else 0

    def value(scale):
        return g.tensor([1, 4], dtype, scale=scale, zero_point=zero)

    x = g.add("RELU", [g.add("QUANTIZE", [g.input([1, 4])], [value(0.05)])], [value(0.0125)])
    weight = g.weight(WEIGHT + zero, dtype, scale=weight_scale, zero_point=zero)
    bias = g.weight([4000, -4000, 2000, 0], "int32", scale=np.multiply(weight_scale, 0.0125))
    y = g.add("FULLY_CONNECTED", [x, weight, bias], [value(0.03)], options_of("FullyConnected"))
    y = g.add("RESHAPE", [y, g.weight([2, 2], "int32")], [g.like(y, [2, 2])])
    g.gives(g.add("DEQUANTIZE", [y], [g.tensor([2, 2])]))
    return model


def floating():
    model = Model()
    g = model.graph()
    g.gives(g.add("FULLY_CONNECTED", [g.input([1, 4]), g.weight(WEIGHT), -1], options=options_of("FullyConnected")))
    return model


def by_channels():
    return quantized(weight_scale=[0.01, 0.02, 0.005, 0.03])


def unsigned():
    return quantized("uint8")


def casting():
    model = quantized()
    model.objects.subgraphs[0].operators[-1].opcodeIndex = model.code("CAST", 1)
    return model


def ignoring():
    """LiteRT is wrong about its NEG from the start, which is no reason to refuse an edit."""
    model = quantized()
    model.objects.subgraphs[0].operators[1].opcodeIndex = model.code("NEG", 1)
    return model


@pytest.mark.parametrize(
    ("make", "edit"),
    [
        (quantized, 'reshape:set_input(1, rescaled(layer, 0.03, 0, "int8"))'),
        (quantized, "layer:set_input(2, weight(w.tensor, 0.01))"),
        (
            quantized,
            'graph:replace(w, weight((w.tensor * 2):to("int8"), 0.005))\n'
            'graph:replace(b, weight((b.tensor * 2):to("int32"), 0.005 * 0.0125))',
        ),
        (
            quantized,
            'local same = graph:add_node("same", "SQUEEZE", { reshape })\n'
            'graph:replace(reshape, rescaled(same, 0.015, 0, "int16"))',
        ),
        (unsigned, 'graph:replace(quantize, rescaled(quantize.inputs[1], 0.05, 128, "uint8"))'),
        (by_channels, 'graph:replace(w, graph:add_param("w2", w.tensor))'),
        (casting, 'graph:replace(reshape, rescaled(reshape, 0.03, 0, "int8"))'),
        (ignoring, "graph:replace(quantize, graph:copy_node(quantize, quantize.inputs))"),
    ],
)
def test_a_right_edit_keeps_the_numbers(make, edit, tmp_path):
    path = make().save(tmp_path / "m.tflite")
    assert outputs_of(run_pass(path, PRELUDE + edit)) == outputs_of(path)


@pytest.mark.parametrize(
    ("make", "edit", "words"),
    [
        (quantized, "layer:set_input(1, quantize)", "the bias of"),
        (quantized, 'reshape:set_input(1, rescaled(layer, 0.06, 0, "int8"))', "does not rescale"),
        (quantized, 'layer:set_input(2, graph:add_param("w2", w.tensor))', "has no scale"),
        (quantized, "graph:replace(w, weight(w.tensor, 0.005))", "the bias of"),
        (quantized, "graph:replace(b, weight(b.tensor, 0.01 * 0.0125, 9))", "ignores the zero point"),
        (quantized, 'graph:replace(w, graph:add_param("w2", w.tensor:to("int16")))', "has no scale"),
        (quantized, 'relu:set_input(1, rescaled(quantize, 0.05, 128, "int8"))', "cannot hold its zero point"),
        (quantized, "weight(w.tensor, math.huge)", "finite scale"),
        (quantized, 'weight(w.tensor, 1, 0, "uint8")', "is int8, not uint8"),
        (quantized, 'graph:set_outputs({ graph:add_node("m", "MUL", { relu, quantize.inputs[1] }) })', "one type"),
        (unsigned, "rescaled(quantize.inputs[1], 0.05, 100)", "a type of integers"),
        (unsigned, 'reshape:set_input(1, rescaled(layer, 0.03, 0, "int8"))', "has no scale"),
        (unsigned, 'graph:replace(relu, graph:add_node("s", "SOFTMAX", { quantize }, { beta = 1 }))', "must be 0"),
        (casting, 'graph:replace(reshape, rescaled(reshape, 0.06, 0, "int8"))', "does not rescale"),
        (floating, 'graph:replace(w, graph:add_param("w2", w.tensor:to("int8")))', "has no scale"),
        (
            floating,
            'graph:replace(w, graph:add_node("d", "DEQUANTIZE", { graph:add_param("w2", w.tensor:to("int8")) }))',
            "has no scale",
        ),
        (floating, 'graph:replace(layer, graph:add_node("s", "SOFTMAX", { layer }))', "'beta'"),
        (floating, 'graph:set_outputs({ graph:add_node("s", "ARG_MAX", { layer, w }) })', "'output_type'"),
        (
            by_channels,
            'graph:set_outputs({ layer }):replace(w, graph:add_param("w2", sg.Tensor.new({ 2, 4 }, "int8", 1)))',
            "but 4 scales",
        ),
        (
            by_channels,
            'local order = graph:add_param("order", sg.Tensor.new({ 2 }, "int32", { 1, 0 }))\n'
            'graph:replace(w, graph:add_node("t", "TRANSPOSE", { w, order }))',
            "would part the channels",
        ),
    ],
)
def test_a_wrong_edit_is_an_error(make, edit, words, tmp_path):
    assert words in run_pass(make().save(tmp_path / "m.tflite"), PRELUDE + edit, status=1)


def test_unsigned_values_of_two_scales_may_be_joined(tmp_path):
    model = Model()
    g = model.graph()
    inputs = [g.input([4], "uint8", scale=scale) for scale in (0.1, 0.05)]
    g.gives(g.add("CONCATENATION", inputs, [g.like(inputs[0], [8])], options_of("Concatenation")))
    path = model.save(tmp_path / "m.tflite")
    body = "local old = graph.outputs[1].node graph:replace(old, graph:copy_node(old, old.inputs))"
    assert outputs_of(run_pass(path, body)) == outputs_of(path)
