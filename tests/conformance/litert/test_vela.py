"""`ethos_u` leaves on the host what Arm's compiler does."""

import csv
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import samples
from building import Model, options_of
from oracle import left_by_strategy, left_by_vela, report_of
from samples import SAME, VALID

Q = {"dtype": "int8", "scale": 0.05}


def unary(op, shape=(1, 4, 4, 8), options=None, result=None, operands=(), **quantization):
    """`operands` are lists of int32, and `result` is the output's shape."""

    def add(g):
        x = g.input(list(shape), **(Q | quantization))
        inputs = [x, *(g.weight(each, "int32") for each in operands)]
        return g.add(op, inputs, [g.like(x, None if result is None else list(result))], options)

    return add


def binary(op, other_scale=0.05, result=None, **quantization):
    def add(g):
        x, y = (
            g.input([1, 4, 4, 8], **(Q | quantization)),
            g.input([1, 4, 4, 8], **(Q | quantization | {"scale": other_scale})),
        )
        return g.add(op, [x, y], [g.tensor([1, 4, 4, 8], result) if result else g.like(x)])

    return add


def size_after(size, kernel, stride, padding):
    return -(-(size - (0 if padding == SAME else kernel - 1)) // stride)


def convolution(
    op="CONV_2D", stride=1, padding=SAME, dilation=1, bias=0, dtype="int8", depth=8, fill=1, computed=False
):
    def add(g):
        x, is_depthwise = g.input([1, 12, 12, depth], dtype, scale=0.05), op == "DEPTHWISE_CONV_2D"
        shape, channels = ((1, 3, 3, depth), depth) if is_depthwise else ((4, 3, 3, depth), 4)
        weight = g.input(list(shape), **Q) if computed else g.weight(np.full(shape, fill), "int8", scale=0.05)
        offsets = g.weight([bias] * channels, "int64" if dtype == "int16" else "int32", scale=0.0025)
        fields = {
            "padding": padding,
            "strideW": stride,
            "strideH": stride,
            "dilationWFactor": dilation,
            "dilationHFactor": dilation,
        }
        options = (
            options_of("DepthwiseConv2D", depthMultiplier=1, **fields)
            if is_depthwise
            else options_of("Conv2D", **fields)
        )
        size = size_after(12, 2 * dilation + 1, stride, padding)
        return g.add(op, [x, weight, offsets], [g.like(x, [1, size, size, channels])], options)

    return add


def transposed(stride):
    def add(g):
        x, result = g.input([1, 4, 4, 8], **Q), [1, 4 * stride, 4 * stride, 4]
        inputs = [g.weight(result, "int32"), g.weight(np.ones((4, 3, 3, 8)), "int8", scale=0.05), x]
        return g.add(
            "TRANSPOSE_CONV", inputs, [g.like(x, result)], options_of("TransposeConv", strideW=stride, strideH=stride)
        )

    return add


def pool(op, kernel, padding=SAME, stride=1):
    options = options_of("Pool2D", padding=padding, strideW=stride, strideH=stride, filterWidth=2, filterHeight=kernel)
    result = (1, size_after(260, kernel, stride, padding), size_after(8, 2, stride, padding), 4)
    return unary(op, (1, 260, 8, 4), options, result)


def resize(op, height, width, **fields):
    options = options_of("ResizeBilinear" if "BILINEAR" in op else "ResizeNearestNeighbor", **fields)
    return unary(op, options=options, result=(1, height, width, 8), operands=[[height, width]])


def mean(shape, axes):
    result = [1 if axis in axes else size for axis, size in enumerate(shape)]
    return unary("MEAN", shape, options_of("Reducer", keepDims=True), result, [axes])


def arg_max(depth, axis=3):
    def add(g):
        shape = [1, 4, 4, depth]
        inputs, result = [g.input(shape, **Q), g.weight(axis, "int32")], shape[:axis] + shape[axis + 1 :]
        return g.add("ARG_MAX", inputs, [g.tensor(result, "int32")], options_of("ArgMax", outputType=2))

    return add


def matmul(dtype):
    def add(g):
        x, y = g.input([1, 4, 8], dtype, scale=0.05), g.input([1, 8, 4], dtype, scale=0.05)
        return g.add("BATCH_MATMUL", [x, y], [g.like(x, [1, 4, 4])], options_of("BatchMatMul"))

    return add


def strided(*steps):
    shape = (1, 4, 4, 8)
    starts, ends = zip(*((0, size) if step > 0 else (size - 1, -size - 1) for size, step in zip(shape, steps)))
    result = [-(-size // abs(step)) for size, step in zip(shape, steps)]
    return unary("STRIDED_SLICE", shape, options_of("StridedSlice"), result, [starts, ends, steps])


def transpose(shape, order, **quantization):
    return unary("TRANSPOSE", shape, None, [shape[axis] for axis in order], [order], **quantization)


def gather(axis):
    return unary("GATHER", (4, 4), options_of("Gather", axis=axis), (2, 4) if axis == 0 else (4, 2), [[0, 2]])


def pad(is_computed):
    def add(g):
        x = g.input([1, 4, 4, 8], **Q)
        pads = g.input([4, 2], "int32") if is_computed else g.weight([[0, 0], [1, 1], [1, 1], [0, 0]], "int32")
        return g.add("PAD", [x, pads], [g.like(x, [1, 6, 6, 8])])

    return add


def softmax(height, width):
    return unary("SOFTMAX", (1, height, width, 2), options_of("Softmax", beta=1), scale=1 / 256, zero_point=-128)


def flatten(dtype):
    def add(g):
        x = g.input([-1, 4, 4, 8], dtype, scale=0.05 if dtype == "int8" else None)
        sizes = g.add("SHAPE", [x], [g.tensor([4], "int32")], options_of("Shape", outType=2))
        ends = [g.weight([each], "int32") for each in (0, 1, 1)]
        batch = g.add(
            "STRIDED_SLICE", [sizes, *ends], [g.tensor([], "int32")], options_of("StridedSlice", shrinkAxisMask=1)
        )
        sizes = g.add(
            "PACK", [batch, g.weight(128, "int32")], [g.tensor([2], "int32")], options_of("Pack", valuesCount=2)
        )
        return g.add("RELU", [g.add("RESHAPE", [x, sizes], [g.like(x, [-1, 128])])])

    return add


def dilated(with_relu):
    def add(g):
        x, blocks = g.input([1, 16, 16, 8], **Q), g.weight([2, 2], "int32")
        y = g.add("SPACE_TO_BATCH_ND", [x, blocks, g.weight([[2, 2], [2, 2]], "int32")], [g.like(x, [4, 10, 10, 8])])
        weights = [g.weight(np.ones((8, 3, 3, 8)), "int8", scale=0.05), g.weight([0] * 8, "int32", scale=0.0025)]
        options = options_of("Conv2D", padding=VALID, strideW=1, strideH=1)
        y = g.add("CONV_2D", [y, *weights], [g.like(x, [4, 8, 8, 8])], options)
        y = g.add("RELU", [y]) if with_relu else y
        return g.add("BATCH_TO_SPACE_ND", [y, blocks, g.weight([[0, 0], [0, 0]], "int32")], [g.like(x)])

    return add


# Each limit has a case on either side.
EDGES = {
    **{
        f"{op} in {dtype}": unary(op, dtype=dtype)
        for op in ("ABS", "ELU", "GELU", "LOG", "RSQRT", "RELU", "NEG")
        for dtype in ("int8", "uint8", "int16")
    },
    **{f"{op} in int32": unary(op, dtype="int32") for op in ("ABS", "RELU", "NEG")},
    **{
        f"{op} of two in {dtype}": binary(op, dtype=dtype)
        for op in ("ADD", "MUL", "MAXIMUM", "DIV")
        for dtype in ("int8", "int32")
    },
    **{f"{op} of plain int32": binary(op, None, dtype="int32", scale=None) for op in ("ADD", "MINIMUM")},
    "int16 with a zero point": unary("RELU", dtype="int16", zero_point=5),
    **{f"a flatten of {dtype}": flatten(dtype) for dtype in ("int8", "float32")},
    **{f"dilated, with a relu: {with_relu}": dilated(with_relu) for with_relu in (False, True)},
    "average of 10 that needs no padding": pool("AVERAGE_POOL_2D", 10, SAME, 10),
    "no axes": unary("RELU", ()),
    "floats": unary("RELU", dtype="float32", scale=None),
    "no scale": unary("RELU", scale=None),
    "a scale for each channel": unary("RELU", scale=[0.05] * 8, axis=3),
    "an open batch": unary("RELU", (-1, 4, 4, 8)),
    "an open height": unary("RELU", (1, -1, 4, 8)),
    "an operator that it lacks": unary("SIN"),
    "maximum of two scales": binary("MAXIMUM", 0.1),
    "a comparison": binary("GREATER", result="bool"),
    **{
        f"{op} with stride {stride} and padding {padding}": convolution(op, stride, padding)
        for op in ("CONV_2D", "DEPTHWISE_CONV_2D")
        for stride in (3, 4, 5)
        for padding in (SAME, VALID)
    },
    "dilation with stride 4": convolution(stride=4, padding=VALID, dilation=2),
    **{f"a bias of {bits} bits": convolution(dtype="int16", bias=2**bits - 2) for bits in (39, 41, 47, 49)},
    **{f"weights of {fill}": convolution(depth=8000, fill=fill, padding=VALID, stride=3) for fill in (115, 116)},
    "weights of 116 on int16": convolution(depth=8000, fill=116, padding=VALID, stride=3, dtype="int16"),
    **{f"{op} with a computed weight": convolution(op, computed=True) for op in ("CONV_2D", "DEPTHWISE_CONV_2D")},
    **{f"transposed with stride {stride}": transposed(stride) for stride in (2, 3)},
    **{f"average of {kernel}": pool("AVERAGE_POOL_2D", kernel) for kernel in (8, 9)},
    **{
        f"{op} of {kernel}": pool(op, kernel, VALID)
        for op in ("AVERAGE_POOL_2D", "MAX_POOL_2D")
        for kernel in (256, 257)
    },
    **{
        f"pool with stride {stride} and padding {padding}": pool("MAX_POOL_2D", 5, padding, stride)
        for stride in (3, 4)
        for padding in (SAME, VALID)
    },
    **{
        f"{op} to {size}": resize(op, *size)
        for op in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
        for size in ((32, 32), (64, 64), (12, 12), (8, 16))
    },
    **{
        f"bilinear by centres to {size}": resize("RESIZE_BILINEAR", size, size, halfPixelCenters=True)
        for size in (8, 16)
    },
    **{f"bilinear by corners to {size}": resize("RESIZE_BILINEAR", size, size, alignCorners=True) for size in (7, 8)},
    **{
        f"mean of {shape} along {axes}": mean(shape, axes)
        for shape, axes in (
            ((1, 4096, 1, 2), [1]),
            ((1, 4097, 1, 2), [1]),
            ((2, 4, 4, 2), [1, 2]),
            ((1, 1, 4, 8), [3]),
            ((1, 4, 4, 8), [3]),
        )
    },
    **{f"arg max of {depth}": arg_max(depth) for depth in (127, 128)},
    "arg max of the height": arg_max(8, 1),
    **{f"matmul in {dtype}": matmul(dtype) for dtype in ("int8", "int16")},
    **{f"slice by {steps}": strided(*steps) for steps in ((1, 2, 2, 1), (1, 1, 1, 2), (1, -1, 1, 1))},
    **{f"transpose of {shape}": transpose(shape, (1, 0, 2, 3)) for shape in ((2, 2, 256, 256), (2, 2, 256, 257))},
    **{
        f"int32 transpose to {order}": transpose((1, 4, 4, 8), order, dtype="int32")
        for order in ((0, 2, 1, 3), (0, 3, 1, 2))
    },
    **{f"reverse of the axis {axis}": unary("REVERSE_V2", operands=[[axis]]) for axis in range(4)},
    **{f"gather along {axis}": gather(axis) for axis in (0, 1)},
    **{f"pad, computed: {is_computed}": pad(is_computed) for is_computed in (False, True)},
    **{f"softmax of {height} by 256": softmax(height, 256) for height in (256, 257)},
}


def model_of(add, path):
    model = Model()
    g = model.graph()
    g.gives(add(g))
    return model.save(path)


def disagreements(paths, accelerator):
    """What Vela leaves and what the strategy does, where they differ; and how many of the files Vela compiles."""

    def compare(name):
        path, folder = paths[name]
        return name, left_by_vela(path, accelerator, folder), left_by_strategy(path, accelerator, folder)

    with ThreadPoolExecutor(2) as pool:
        compiled = [each for each in pool.map(compare, paths) if each[1] is not None]
    return {name: (dict(theirs), dict(ours)) for name, theirs, ours in compiled if theirs != ours}, len(compiled)


@pytest.mark.parametrize("accelerator", ["u55", "u85"])
def test_single_operators_at_the_edges(accelerator, tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp("edge") for name in EDGES}
    paths = {name: (model_of(EDGES[name], folder / "m.tflite"), folder) for name, folder in folders.items()}
    different, count = disagreements(paths, accelerator)
    assert different == {} and count >= 0.9 * len(EDGES)


@pytest.mark.parametrize("accelerator", ["u55", "u65", "u85"])
def test_a_network(accelerator, tmp_path):
    path = samples.int8_mobilenet().save(tmp_path / "m.tflite")
    assert disagreements({"network": (path, tmp_path)}, accelerator) == ({}, 1)


@pytest.mark.skipif(not os.environ.get("VELA_ON_ALL"), reason="it takes ten minutes")
@pytest.mark.parametrize("accelerator", ["u55", "u85"])
def test_the_public_files(accelerator, tmp_path_factory):
    folder = Path(os.environ["TFLITE_FILES"])
    rows = csv.DictReader((folder / "SOURCES.tsv").open(), delimiter="\t")
    names = [row["file"] for row in rows if {"int8", "uint8", "int16"} & set(row["traits"].split(","))]
    paths = {name: (folder / name, tmp_path_factory.mktemp("file")) for name in names if name.endswith(".tflite")}
    different, count = disagreements(paths, accelerator)
    assert different == {} and count >= 0.9 * len(paths)


@pytest.mark.parametrize(
    ("edge", "reason"),
    [("average of 9", "with padding, its window is at most 8x8"), ("pad, computed: True", "its input 2 is computed")],
)
def test_each_refusal_has_its_reason(edge, reason, tmp_path):
    assert reason in str(report_of("ethos_u", model_of(EDGES[edge], tmp_path / "m.tflite")))
