"""The fields of each meaning, beside what LiteRT does with the node."""

import itertools

import numpy as np
import pytest
from building import Model, options_of
from meanings import PRINT_MEANING, assert_agrees, read_meaning
from oracle import load, lua

RANDOM = np.random.default_rng(0)
IMAGE, VOLUME, CUBE = (2, 7, 6, 4), (1, 5, 4, 6, 2), (3, 4, 5)
SAME, VALID = 0, 1

# A meaning says nothing of the order of a weight's axes. The reference takes the channels first and last.
WEIGHT_ORDERS = {
    "CONV_3D": (4, 0, 1, 2, 3),
    "CONV_3D_TRANSPOSE": (4, 0, 1, 2, 3),
    "DEPTHWISE_CONV_2D": (3, 1, 2, 0),
    "TRANSPOSE_CONV": (3, 1, 2, 0),
}


def case(op, *inputs, options=None, **fields):
    """A tuple is the shape of a float input, and a list is an operand of int32."""
    return pytest.param(op, inputs, options and options_of(options, **fields), id=op)


def windows():
    for padding, (down, across) in itertools.product((SAME, VALID), [(1, 1), (2, 3)]):
        flat = {"padding": padding, "strideH": down, "strideW": across}
        deep = flat | {"strideD": 2}
        yield case("CONV_2D", IMAGE, (6, 3, 2, 2), (6,), options="Conv2D", dilationHFactor=2, **flat)
        yield case("DEPTHWISE_CONV_2D", IMAGE, (1, 2, 3, 8), (8,), options="DepthwiseConv2D", depthMultiplier=2, **flat)
        yield case("CONV_3D", VOLUME, (2, 3, 2, 2, 3), (3,), options="Conv3D", dilationWFactor=2, **deep)
        for op in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
            yield case(op, IMAGE, options="Pool2D", filterHeight=4, filterWidth=2, **flat)
        # A kernel of 3 by 2 by 2, whose last axis is dilated, adds these to a result without padding.
        more = [0, 0, 0] if padding == SAME else [3 - 2, 2 - down, 3 - across]
        sizes = [size * stride + extra for size, stride, extra in zip(VOLUME[1:], (2, down, across), more)]
        yield case(
            "CONV_3D_TRANSPOSE", [1, *sizes, 3], (3, 2, 2, 3, 2), VOLUME, options="Conv3D", dilationWFactor=2, **deep
        )
        sizes = [size * stride + extra for size, stride, extra in zip(IMAGE[1:], (down, across), more[1:])]
        yield case("TRANSPOSE_CONV", [2, *sizes, 3], (3, 2, 3, 4), IMAGE, (3,), options="TransposeConv", **flat)


CASES = [
    *windows(),
    case("FULLY_CONNECTED", CUBE, (7, 20), (7,), options="FullyConnected"),
    case("FULLY_CONNECTED", CUBE, (7, 5), (7,), options="FullyConnected", keepNumDims=True),
    case("BATCH_MATMUL", CUBE, (3, 6, 4), options="BatchMatMul", adjX=True, adjY=True),
    case("SOFTMAX", CUBE, options="Softmax", beta=2),
    *(case(op, CUBE, [2, 0, -1], options="Reducer", keepDims=op == "SUM") for op in ("SUM", "MEAN", "REDUCE_MAX")),
    case("CONCATENATION", CUBE, (3, 2, 5), options="Concatenation", axis=1),
    case("SLICE", CUBE, [1, 0, 2], [-1, 3, 2]),
    case("STRIDED_SLICE", CUBE, [1, 0], [0, 0], [1, -2], options="StridedSlice", beginMask=2, endMask=3),
    case("PAD", CUBE, [[0, 1], [2, 0], [1, 3]]),
    case("EXPAND_DIMS", CUBE, [1]),
]


@pytest.mark.parametrize(("op", "inputs", "options"), CASES)
def test_the_fields_say_what_the_runtime_does(op, inputs, options, tmp_path):
    arrays = {
        f"in{at}": RANDOM.standard_normal(each, np.float32) if isinstance(each, tuple) else np.int32(each)
        for at, each in enumerate(inputs)
    }
    model = Model()
    g = model.graph()
    operands = [g.weight(array, array.dtype.name, name=name) for name, array in arrays.items()]
    g.gives(g.add(op, operands, [g.tensor([], name="y")], options))
    g.own.tensors[-1].hasRank = False
    interpreter = load(model.save(tmp_path / "m.tflite"))
    interpreter.invoke()
    meaning = read_meaning(lua(PRINT_MEANING, tmp_path / "m.tflite"), arrays)
    if op in WEIGHT_ORDERS:
        meaning["weight"] = meaning.weight.transpose(WEIGHT_ORDERS[op])
    data = list(arrays.values())[2 if meaning.name == "transposed_convolution" else 0 :]
    assert_agrees(meaning, data, interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
