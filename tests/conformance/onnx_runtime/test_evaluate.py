"""value:evaluate() on the numbers at the edges of each type, beside ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest
from judge import infer, sgengine
from onnx import helper, numpy_helper

TYPES = [np.dtype(name) for name in "bool int8 uint8 int16 uint16 int32 uint32 int64 float16 float32 float64".split()]
EXACT = """Add Sub Mul Div Max Min Mod Sum Equal Less Greater LessOrEqual GreaterOrEqual And Or Xor
Abs Neg Sign Relu Floor Ceil Round Sqrt Reciprocal Not IsNaN""".split()
# Libraries differ in the last bits of these.
ROUNDED = "Pow Exp Log Sin Cos Sigmoid".split()
JOINING = "ReduceSum ReduceProd ReduceMax ReduceMin ReduceMean".split()
# simplify would leave out the results whose last bits may differ.
FOLD = """return require("sgengine").partitioner("fold"):add_pass("fold", function(graph)
  for _, output in ipairs(graph.outputs) do
    local tensor = output:evaluate()
    if tensor then graph:replace(output, graph:add_param(output.name, tensor)) end
  end
end)"""


def edges_of(dtype):
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind == "f":
        return [
            0.0,
            -0.0,
            0.1,
            0.5,
            1,
            -1.5,
            2.5,
            3,
            -7,
            300.7,
            2049.0001,
            np.finfo(dtype).max,
            np.inf,
            -np.inf,
            np.nan,
        ]
    limits = np.iinfo(dtype)
    middle = [
        number for number in (0, 1, -1, 2, 7, -7, 100, 2**24 + 1, 2**53 + 1) if limits.min <= number <= limits.max
    ]
    return [*middle, limits.max, limits.min]


def folded_and_real(op, operand_lists, folder, **attrs):
    """Each list of operands has a node of its own, so that an undefined result spoils no other."""
    nodes, weights, names = [], [], [f"y{index}" for index in range(len(operand_lists))]
    for name, operands in zip(names, operand_lists):
        weights += [numpy_helper.from_array(operand, f"{name}_{place}") for place, operand in enumerate(operands)]
        nodes.append(helper.make_node(op, [each.name for each in weights[-len(operands) :]], [name], **attrs))

    def model(wanted):
        outputs = [onnx.ValueInfoProto(name=name) for name in names if name in wanted]
        graph = helper.make_graph([node for node in nodes if node.output[0] in wanted], "g", [], outputs, weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])

    try:
        infer(model({names[len(names) // 3]}), {})
    except Exception as error:
        if "NOT_IMPLEMENTED" in str(error) or "INVALID_GRAPH" in str(error):
            return []
    onnx.save(model(set(names)), folder / "model.onnx")
    (folder / "fold.lua").write_text(FOLD)
    sgengine("run", "-q", folder / "fold.lua", folder / "model.onnx", "-o", folder / "simple.onnx")
    simple = onnx.load(folder / "simple.onnx").graph
    tensors = {each.name: numpy_helper.to_array(each) for each in simple.initializer}
    tensors |= {node.output[0]: tensors.get(node.input[0]) for node in simple.node if node.op_type == "Identity"}
    folded = {name: tensors[name] for name in names if tensors.get(name) is not None}
    real = infer(model(set(folded)), {}) if folded else {}
    return [(operand_lists[int(name[1:])], folded[name], real[name]) for name in folded]


def assert_same(results, tolerance=0):
    for operands, folded, real in results:
        assert (folded.dtype, folded.shape) == (real.dtype, real.shape), operands
        if tolerance and real.dtype.kind == "f":
            margin = tolerance * np.finfo(real.dtype).eps
            assert np.allclose(folded, real, rtol=margin, atol=margin, equal_nan=True), (operands, folded, real)
        else:
            assert np.array_equal(folded, real, equal_nan=real.dtype.kind == "f"), (operands, folded, real)


def edge_operands(dtype, count):
    return [
        [np.array([number], dtype) for number in numbers]
        for numbers in itertools.product(edges_of(dtype), repeat=count)
    ]


@pytest.mark.parametrize("op", EXACT + ROUNDED)
def test_elementwise(op, tmp_path):
    count = 2 if op in ("Max", "Min", "Sum") else len(onnx.defs.get_schema(op).inputs)
    results = [each for dtype in TYPES for each in folded_and_real(op, edge_operands(dtype, count), tmp_path)]
    if op == "Mod":
        results += [each for dtype in TYPES for each in folded_and_real(op, edge_operands(dtype, 2), tmp_path, fmod=1)]
    assert results
    assert_same(results, 8 if op in ROUNDED else 0)


@pytest.mark.parametrize("target", TYPES, ids=str)
def test_cast(target, tmp_path):
    to = helper.np_dtype_to_tensor_dtype(target)
    results = [each for dtype in TYPES for each in folded_and_real("Cast", edge_operands(dtype, 1), tmp_path, to=to)]
    assert len(results) > 80
    assert_same(results)


@pytest.mark.parametrize("op", JOINING)
def test_reduction(op, tmp_path):
    pairs = {dtype: [[np.concatenate(pair)] for pair in edge_operands(dtype, 2)] for dtype in TYPES}
    results = [each for dtype in TYPES for each in folded_and_real(op, pairs[dtype], tmp_path)]
    assert results
    assert_same(results, 2)


def test_range_adds_up_its_rounding(tmp_path):
    limits = [
        [np.array(number, np.float32) for number in numbers] for numbers in [(0, 100, 0.1), (5, -3, -0.7), (1, 1, 2)]
    ]
    results = folded_and_real("Range", limits, tmp_path)
    assert len(results) == 3
    assert_same(results)
