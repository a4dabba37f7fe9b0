"""The shape rules give what LiteRT does, on operators whose outputs declare nothing."""

import json

import numpy as np
import pytest
from building import Model, options_of
from oracle import load, lua

PRINT_SHAPES = """local shapes = {}
for position, output in ipairs(require("sgengine").load(arg[1]).outputs) do
  shapes[position] = "[" .. table.concat(output.certain_shape, ",") .. "]"
end
print("[" .. table.concat(shapes, ",") .. "]")"""

PRINT_WINDOW_COUNTS = """local node = require("sgengine").load(arg[1]).outputs[1].node
local meaning, counts = node.meaning, {}
for axis = 1, 2 do
  local span = (meaning.kernel[axis] - 1) * meaning.dilations[axis] + 1
  local size = node.inputs[1].shape[axis + 1] + meaning.pads[axis] + meaning.pads[axis + 2]
  counts[axis] = (size - span) // meaning.strides[axis] + 1
end
print("[" .. table.concat(counts, ",") .. "]")"""

IMAGE, CUBE = (2, 9, 12, 4), (3, 4, 5)


def case(op, *inputs, outputs=1, dtype="float32", options=None, **fields):
    """A tuple is the shape of a float input, and a list or a number is an operand of int32."""
    return pytest.param(op, inputs, outputs, dtype, options and options_of(options, **fields), id=op)


def windows():
    for padding in (0, 1):
        fields = {"padding": padding, "strideH": 2, "strideW": 3}
        yield case("CONV_2D", IMAGE, (6, 3, 2, 2), (6,), options="Conv2D", dilationHFactor=2, **fields)
        yield case(
            "DEPTHWISE_CONV_2D", IMAGE, (1, 2, 3, 8), (8,), options="DepthwiseConv2D", depthMultiplier=2, **fields
        )
        for op in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
            yield case(op, IMAGE, options="Pool2D", filterHeight=4, filterWidth=2, **fields)


def strided_slices():
    random = np.random.default_rng(0)
    for _ in range(40):
        count = int(random.integers(1, 4))
        starts, ends = (random.integers(-7, 8, count).tolist() for _ in range(2))
        masks = {f"{name}Mask": int(random.integers(2**count)) for name in ("begin", "end")}
        yield case(
            "STRIDED_SLICE",
            CUBE,
            starts,
            ends,
            random.choice([-2, -1, 1, 3], count).tolist(),
            options="StridedSlice",
            **masks,
        )
    for masks in (
        {"shrinkAxisMask": 2},
        {"newAxisMask": 1},
        {"ellipsisMask": 1},
        {"ellipsisMask": 2, "shrinkAxisMask": 1},
    ):
        yield case("STRIDED_SLICE", CUBE, [0, 1], [2, 3], [1, 1], options="StridedSlice", **masks)


CASES = [
    *windows(),
    *strided_slices(),
    *(case(op, CUBE) for op in "RELU RELU6 LOGISTIC TANH RSQRT SQRT NEG HARD_SWISH".split()),
    *(case(op, (3, 1, 5), (4, 1)) for op in "ADD SUB MUL DIV SQUARED_DIFFERENCE MAXIMUM".split()),
    *(case(op, (3, 1, 5), (4, 1), dtype="bool") for op in ("EQUAL", "LESS")),
    *(case(op, CUBE, [0, -1], options="Reducer", keepDims=keeps) for op in ("SUM", "MEAN") for keeps in (False, True)),
    *(
        case(op, CUBE, -2, dtype="int32", options=name, outputType=2)
        for op, name in (("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin"))
    ),
    *(
        case("FULLY_CONNECTED", CUBE, (7, 5), (7,), options="FullyConnected", keepNumDims=each)
        for each in (False, True)
    ),
    case("FULLY_CONNECTED", CUBE, (7, 20), (7,), options="FullyConnected"),
    case("BATCH_MATMUL", (2, 1, 5, 4), (3, 6, 5), options="BatchMatMul", adjX=True, adjY=True),
    case("BATCH_MATMUL", CUBE, (5, 2), options="BatchMatMul"),
    case("TRANSPOSE_CONV", [2, 18, 24, 3], (3, 3, 3, 4), IMAGE, options="TransposeConv", strideH=2, strideW=2),
    case("RESIZE_BILINEAR", IMAGE, [5, 7], options="ResizeBilinear"),
    case("PRELU", IMAGE, (1, 1, 4)),
    case("RESHAPE", CUBE, [2, -1, 3]),
    case("RESHAPE", CUBE, options="Reshape", newShape=[-1, 6]),
    case("EXPAND_DIMS", CUBE, -1),
    case("SQUEEZE", (1, 3, 1), options="Squeeze"),
    case("SQUEEZE", (1, 3, 1), options="Squeeze", squeezeDims=[-1]),
    case("TRANSPOSE", CUBE, [2, 0, 1]),
    case("CONCATENATION", CUBE, (3, 2, 5), options="Concatenation", axis=-2),
    case("PACK", CUBE, CUBE, options="Pack", valuesCount=2, axis=-1),
    case("UNPACK", CUBE, outputs=4, options="Unpack", num=4, axis=1),
    case("SPLIT", 1, CUBE, outputs=2, options="Split", numSplits=2),
    case("SPLIT_V", CUBE, [1, -1, 2], -1, outputs=3, options="SplitV", numSplits=3),
    case("SLICE", CUBE, [1, 0, 2], [-1, 3, 2]),
    case("PAD", CUBE, [[0, 1], [2, 0], [1, 1]]),
    case("MIRROR_PAD", CUBE, [[0, 1], [2, 0], [1, 1]], options="MirrorPad"),
    case("TILE", CUBE, [1, 2, 3]),
    case("GATHER", CUBE, [[0, 1]] * 3, options="Gather", axis=1),
    case("GATHER", CUBE, [[0, 1]] * 3, options="Gather", axis=2, batchDims=1),
    case("GATHER", CUBE, [[0, 1]] * 3, options="Gather", axis=2, batchDims=-1),
    case("GATHER_ND", CUBE, [[0, 1]] * 7),
    case("ONE_HOT", [[0, 1]] * 3, 6, (), (), options="OneHot", axis=1),
    case("SHAPE", CUBE, dtype="int32", options="Shape", outType=2),
    case("DEPTH_TO_SPACE", IMAGE, options="DepthToSpace", blockSize=2),
    case("SPACE_TO_DEPTH", IMAGE, options="SpaceToDepth", blockSize=3),
    case("BROADCAST_TO", (4, 1), [3, 4, 5]),
]


def assert_agree(model, graph, folder):
    for index in graph.own.outputs:
        graph.own.tensors[index].hasRank = False
    path = model.save(folder / "m.tflite")
    interpreter = load(path)
    interpreter.invoke()
    assert json.loads(lua(PRINT_SHAPES, path)) == [each["shape"].tolist() for each in interpreter.get_output_details()]


def single(op, inputs, count, dtype, options):
    model = Model()
    g = model.graph()
    tensors = [g.weight(np.ones(each)) if isinstance(each, tuple) else g.weight(each, "int32") for each in inputs]
    outputs = [g.tensor([], dtype) for _ in range(count)]
    g.add(op, tensors, outputs, options, version=2 if op == "BROADCAST_TO" else 1)
    return model, g.gives(*outputs)


@pytest.mark.parametrize(("op", "inputs", "count", "dtype", "options"), CASES)
def test_an_operator(op, inputs, count, dtype, options, tmp_path):
    assert_agree(*single(op, inputs, count, dtype, options), tmp_path)


@pytest.mark.parametrize(
    ("op", "inputs", "count", "dtype", "options"), [each for each in windows() if each.id != "L2_POOL_2D"]
)
def test_a_meaning_tells_height_from_width(op, inputs, count, dtype, options, tmp_path):
    path = single(op, inputs, count, dtype, options)[0].save(tmp_path / "m.tflite")
    assert json.loads(lua(PRINT_WINDOW_COUNTS, path)) == load(path).get_output_details()[0]["shape"][1:3].tolist()


def test_a_shape_that_is_computed_in_a_run(tmp_path):
    model = Model()
    g = model.graph()
    x = g.input(list(CUBE))
    sizes = g.add("SHAPE", [x], [g.tensor([3], "int32")], options_of("Shape", outType=2))
    operands = [g.weight([each], "int32") for each in (1, 2, 1)]
    rows = g.add(
        "STRIDED_SLICE", [sizes, *operands], [g.tensor([], "int32")], options_of("StridedSlice", shrinkAxisMask=1)
    )
    wanted = g.add("PACK", [rows, g.weight(-1, "int32")], [g.tensor([2], "int32")], options_of("Pack", valuesCount=2))
    assert_agree(model, g.gives(g.add("RESHAPE", [x, wanted], [g.tensor([])])), tmp_path)
