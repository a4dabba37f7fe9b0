"""Random models with nested bodies and functions."""

import random

import numpy as np
import onnx
import pytest
from judge import infer, is_bit_equal, partition, sgengine
from onnx import TensorProto, helper

IMPORTS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]


def declare(name, dtype=TensorProto.FLOAT, shape=(2, 2)):
    return helper.make_tensor_value_info(name, dtype, shape)


class Scope:
    """Bodies of one depth, and functions, repeat each other's names."""

    def __init__(self, rng, visible, functions, depth):
        self.rng, self.visible, self.functions, self.depth = rng, list(visible), functions, depth
        self.nodes, self.weights, self.count = [], [], 0

    def name(self):
        self.count += 1
        return f"v{self.depth}_{self.count}"

    def pick(self):
        return self.rng.choice(self.visible[-6:] if self.rng.random() < 0.7 else self.visible)

    def add(self, op, inputs, is_data=True, **attrs):
        output = self.name() if is_data else f"h{self.depth}_{len(self.nodes)}"
        self.nodes.append(
            helper.make_node(op, inputs, [output], name=self.rng.choice(["", f"n{len(self.nodes)}"]), **attrs)
        )
        self.visible += [output] if is_data else []
        return output

    def constant(self, value):
        return self.add("Constant", [], is_data=False, value=onnx.numpy_helper.from_array(np.array(value)))

    def body(self, formals=()):
        inner = Scope(self.rng, self.visible + [each.name for each in formals[-1:]], self.functions, self.depth + 1)
        if self.rng.random() < 0.5:
            name = inner.name()
            inner.weights.append(onnx.numpy_helper.from_array(np.float32([[1, 2], [3, self.rng.random()]]), name))
            inner.visible.append(name)
        return inner, inner.fill(self.rng.randint(1, 6))

    def branch(self):
        inner, result = self.body()
        return helper.make_graph(inner.nodes, "branch", [], [declare(result)], inner.weights)

    def add_if(self):
        total = self.add("ReduceSum", [self.pick()], is_data=False, keepdims=0)
        test = self.add("Greater", [total, self.constant(np.float32(0.5))], is_data=False)
        self.add("If", [test], then_branch=self.branch(), else_branch=self.branch())

    def add_loop(self):
        formals = [
            declare(f"i{self.depth}", TensorProto.INT64, ()),
            declare(f"c{self.depth}", TensorProto.BOOL, ()),
            declare(f"s{self.depth}"),
        ]
        inner, result = self.body(formals)
        goes_on = declare(inner.add("Identity", [formals[1].name], is_data=False), TensorProto.BOOL, ())
        body = helper.make_graph(inner.nodes, "loop", formals, [goes_on, declare(result)], inner.weights)
        self.add("Loop", [self.constant(2), "", self.pick()], body=body)

    def add_scan(self):
        formals = [declare(f"r{self.depth}", shape=(2,)), declare(f"s{self.depth}")]
        inner, result = self.body(formals)
        result = inner.add("Add", [result, formals[0].name])
        body = helper.make_graph(inner.nodes, "scan", formals[::-1], [declare(result)], inner.weights)
        self.add("Scan", [self.pick(), self.pick()], body=body, num_scan_inputs=1)

    def add_call(self):
        if self.functions and self.rng.random() < 0.6:
            name = self.rng.choice(self.functions).name
        else:
            inner = Scope(self.rng, ["v0", "v1"], self.functions, max(3, self.depth + 1))
            result = inner.fill(4)
            name = f"subgraph_{len(self.functions)}"
            self.functions.append(helper.make_function("local", name, ["v0", "v1"], [result], inner.nodes, IMPORTS))
        self.add(name, [self.pick(), self.pick()], domain="local")

    def fill(self, count):
        for _ in range(count):
            roll = self.rng.random()
            if roll < 0.25 and self.depth < 3:
                self.rng.choice([self.add_if, self.add_loop, self.add_scan])()
            elif roll < 0.33 and self.depth < 6:
                self.add_call()
            elif roll < 0.7:
                self.add(self.rng.choice(["Add", "Sub", "Max"]), [self.pick(), self.pick()])
            else:
                self.add(self.rng.choice(["Sin", "Tanh", "Neg"]), [self.pick()])
        return self.add("Add", [self.visible[-1], self.pick()])


@pytest.mark.parametrize("seed", range(120))
def test_random_model_stays_equal(seed, tmp_path):
    rng = random.Random(seed)
    top = Scope(rng, ["x", "y"], [], 0)
    outputs = sorted({top.fill(rng.randint(3, 15)), top.add("Neg", [top.pick()])})
    graph = helper.make_graph(top.nodes, "random", [declare("x"), declare("y")], [declare(name) for name in outputs])
    model = helper.make_model(graph, functions=top.functions, opset_imports=IMPORTS, ir_version=8)
    onnx.checker.check_model(model)
    onnx.save(model, tmp_path / "model.onnx")
    feed = {name: np.random.default_rng(seed).random((2, 2), np.float32) - index for index, name in enumerate("xy")}
    expected = infer(model, feed)

    path = tmp_path / "model.onnx"
    for _ in range(2):
        extra = rng.choice(["", "grouping = 'fewest'", "max_cost = 3", "dedup_inputs = false", "op = 'local:F'"])
        chooses = "supported_ops = function(node) return math.random() < (node.bodies[1] and 0.3 or 0.75) end"
        path = partition(path, tmp_path, f"recurse = math.randomseed({seed}) ~= nil, {chooses}, {extra}")
        onnx.checker.check_model(path)
        assert is_bit_equal(expected, infer(path, feed))
    sgengine("check", path)
    sgengine("inline", path, "-o", path)
    onnx.checker.check_model(path)
    assert not onnx.load(path).functions
    assert is_bit_equal(expected, infer(path, feed))
