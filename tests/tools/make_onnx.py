#!/usr/bin/env python3
"""Writes a large ONNX model of a form that exporters make. It needs the onnx package.

`decoder` is a language model with a cache and shape arithmetic; its symbols are batch, seq, past and total.
`modules` has one function for each layer. `identities` is a row of Identity nodes, each with a second reader.
External weights are holes in sparse files, so they take no disk.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT = onnx.TensorProto.FLOAT


class Builder:
    def __init__(self, width: int, folder: Path, external: str | None) -> None:
        self.width, self.folder, self.external = width, folder, external
        self.graph = onnx.GraphProto(name="g")
        self.functions: list[onnx.FunctionProto] = []
        self.sizes: dict[str, int] = {}
        self.random = np.random.default_rng(0)

    def node(self, op: str, *inputs: str, **attrs) -> str:
        name = f"/model/layer/{op}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [f"{name}_output_0"], name, **attrs))
        return f"{name}_output_0"

    def constant(self, value, dtype=np.int64) -> str:
        return self.node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, *shape: int) -> str:
        name = f"weight_{len(self.graph.initializer)}"
        if not self.external:
            self.graph.initializer.append(
                numpy_helper.from_array(self.random.normal(0, 0.1, shape).astype(np.float32), name)
            )
            return name
        file = "model.onnx_data" if self.external == "one" else name
        offset, length = self.sizes.get(file, 0), 4 * int(np.prod(shape))
        self.sizes[file] = offset + length
        with (self.folder / file).open("ab") as data:
            data.truncate(offset + length)
        tensor = self.graph.initializer.add(
            name=name, data_type=FLOAT, dims=shape, data_location=onnx.TensorProto.EXTERNAL
        )
        for key, value in {"location": file, "offset": offset, "length": length}.items():
            tensor.external_data.add(key=key, value=str(value))
        return name

    def input(self, name: str, *shape: int | str) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, FLOAT, shape))
        return name

    def output(self, name: str, *shape: int | str) -> str:
        self.graph.output.append(helper.make_tensor_value_info(name, FLOAT, shape))
        return name


def decoder(g: Builder, size: int) -> None:
    def linear(x: str) -> str:
        return g.node("MatMul", x, g.weight(g.width, g.width))

    def norm(x: str) -> str:
        mean = g.node("ReduceMean", g.node("Pow", x, g.constant(2, np.float32)), axes=[-1])
        root = g.node("Sqrt", g.node("Add", mean, g.constant(1e-5, np.float32)))
        return g.node("Mul", g.node("Mul", x, g.node("Reciprocal", root)), g.weight(g.width))

    def reshape(x: str, like: str, *rest: int) -> str:
        sizes = [
            g.node("Unsqueeze", g.node("Gather", g.node("Shape", like), g.constant(axis)), g.constant([0]))
            for axis in (0, 1)
        ]
        return g.node("Reshape", x, g.node("Concat", *sizes, g.constant(rest), axis=0))

    def heads(x: str) -> str:
        return g.node("Transpose", reshape(linear(x), x, 2, g.width // 2), perm=[0, 2, 1, 3])

    def cached(x: str) -> str:
        past = g.input(f"past_{len(g.graph.input)}", "batch", 2, "past", g.width // 2)
        return g.output(g.node("Concat", past, heads(x), axis=2), "batch", 2, "total", g.width // 2)

    x, mask = g.input("x", "batch", "seq", g.width), g.input("mask", "batch", 1, "seq", "total")
    while len(g.graph.node) < size:
        y = norm(x)
        scores = g.node("MatMul", heads(y), g.node("Transpose", cached(y), perm=[0, 1, 3, 2]))
        mixed = g.node("MatMul", g.node("Softmax", g.node("Add", scores, mask)), cached(y))
        x = g.node("Add", x, linear(reshape(g.node("Transpose", mixed, perm=[0, 2, 1, 3]), y, g.width)))
        y = norm(x)
        gate = linear(y)
        x = g.node("Add", x, linear(g.node("Mul", g.node("Mul", gate, g.node("Sigmoid", gate)), linear(y))))
    g.output(x, "batch", "seq", g.width)


def modules(g: Builder, size: int) -> None:
    x = g.input("x", "batch", g.width)
    body = [
        helper.make_node("MatMul", ["a", "w"], ["m"]),
        helper.make_node("Softmax", ["m"], ["s"]),
        helper.make_node("Relu", ["s"], ["r"]),
    ]
    for layer in range(size // 5):
        g.functions.append(
            helper.make_function("local", f"Layer_{layer}", ["a", "w"], ["r"], body, [helper.make_opsetid("", 17)])
        )
        x = g.node("Tanh", g.node(f"Layer_{layer}", x, g.weight(g.width, g.width), domain="local"))
    g.output(x, "batch", g.width)


def identities(g: Builder, size: int) -> None:
    x, readers = g.input("x", g.width), []
    for _ in range(size // 2):
        x = g.node("Identity", x)
        readers.append(g.node("Neg", x))
    g.output(g.node("Sum", *readers), g.width)


def main() -> None:
    forms = {form.__name__: form for form in (decoder, modules, identities)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=forms)
    parser.add_argument("nodes", type=int)
    parser.add_argument("output", type=Path)
    parser.add_argument("--width", type=int, default=4)
    parser.add_argument("--external", choices=["one", "each"], help="one data file, or one for each weight")
    args = parser.parse_args()
    g = Builder(args.width, args.output.parent, args.external)
    forms[args.form](g, args.nodes)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    args.output.write_bytes(
        helper.make_model(g.graph, opset_imports=opsets, ir_version=8, functions=g.functions).SerializeToString()
    )


if __name__ == "__main__":
    main()
