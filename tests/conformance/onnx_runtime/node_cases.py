"""The node tests that the onnx package defines."""

import warnings
from functools import cache

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases


@cache
def node_cases():
    with warnings.catch_warnings(action="ignore"):
        return collect_testcases(None)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def is_tensor(value):
    return isinstance(value, np.ndarray | np.generic | onnx.TensorProto)


def with_weights(case, is_wanted):
    """The case's model, in which the wanted inputs are initializers."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for each, value in list(zip(model.graph.input, case.data_sets[0][0])):
        if is_tensor(value) and each.type.HasField("tensor_type") and is_wanted(np.asarray(as_array(value))):
            tensor = value if isinstance(value, onnx.TensorProto) else onnx.numpy_helper.from_array(np.asarray(value))
            model.graph.initializer.append(tensor)
            model.graph.initializer[-1].name = each.name
            model.graph.input.remove(each)
    model.ir_version = max(model.ir_version, 4)
    return model
