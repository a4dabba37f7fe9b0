"""Edits of an ONNX graph that bring its inner values into sight."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

import onnx
import onnx.inliner

SUBGRAPH_LABEL = "sgengine.subgraph"
# Its provider needs the names and the shapes that it was compiled with.
COMPILED_OP = "EPContext"
RANDOM_OPS = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Multinomial", "Bernoulli"}

FunctionKey = tuple[str, str]
Functions = Mapping[FunctionKey, onnx.FunctionProto]


def functions_of(model: onnx.ModelProto) -> dict[FunctionKey, onnx.FunctionProto]:
    return {(function.domain, function.name): function for function in model.functions}


def bodies_of(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    return (attribute.g for attribute in node.attribute if attribute.HasField("g"))


def label_of(node: onnx.NodeProto) -> str | None:
    return next((entry.value for entry in node.metadata_props if entry.key == SUBGRAPH_LABEL), None)


def false_constants(nodes: Iterable[onnx.NodeProto], weights: Iterable[onnx.TensorProto]) -> set[str]:
    tensors = {each.name: each for each in weights}
    tensors |= {node.output[0]: node.attribute[0].t for node in nodes if node.op_type == "Constant" and node.attribute}
    flags = {
        name: each
        for name, each in tensors.items()
        if each.data_type == each.BOOL and not each.external_data and math.prod(each.dims) == 1
    }
    return {name for name, each in flags.items() if not onnx.numpy_helper.to_array(each).any()}


def may_draw(node: onnx.NodeProto, are_false: Collection[str] = ()) -> bool:
    """A Dropout's third input can turn it on."""
    may_drop = node.op_type == "Dropout" and any(name and name not in are_false for name in node.input[2:])
    return node.op_type in RANDOM_OPS or may_drop


def at_any_depth(nodes: Iterable[onnx.NodeProto], functions: Functions) -> Iterator[onnx.NodeProto]:
    """With the nodes of their bodies, and of each function that they call, once."""
    waiting, unseen = list(nodes)[::-1], dict(functions)
    while waiting:
        node = waiting.pop()
        yield node
        function = unseen.pop((node.domain, node.op_type), None)
        waiting += [*(function.node if function else []), *(each for body in bodies_of(node) for each in body.node)][
            ::-1
        ]


def own_names(body: onnx.GraphProto) -> set[str]:
    return {each.name for each in (*body.input, *body.initializer)} | {
        name for each in body.node for name in each.output
    }


def reads_of(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and then what its bodies read from outside."""
    captured: dict[str, None] = {}
    for body in bodies_of(node):
        own, read = own_names(body), [name for each in body.node for name in reads_of(each)]
        captured |= dict.fromkeys(name for name in [*read, *(each.name for each in body.output)] if name not in own)
    return [*node.input, *filter(None, captured)]


def type_codes(node: onnx.NodeProto) -> Iterator[int]:
    """Of the types that its attributes name or hold."""
    for attribute in node.attribute:
        if attribute.name in ("to", "dtype", "output_dtype") and attribute.type == attribute.INT:
            yield attribute.i
        yield attribute.t.data_type
        yield from (each.data_type for each in attribute.g.initializer)


def rename_reads(node: onnx.NodeProto, names: Mapping[str, str]) -> None:
    """Its bodies may read those values too."""
    node.input[:] = [names.get(name, name) for name in node.input]
    for body in bodies_of(node):
        own = own_names(body)
        outer = {old: new for old, new in names.items() if old not in own} if own & names.keys() else names
        for inner in body.node:
            rename_reads(inner, outer)


class Expander:
    """Puts the nodes of functions in place of their calls, each labelled with its subgraph.

    The values in a function keep their names where they can, since those are the original's."""

    def __init__(self, graph: onnx.GraphProto, functions: Functions) -> None:
        self.functions = functions
        self.taken = {each.name for each in (*graph.input, *graph.initializer)}
        self.taken |= {name for node in graph.node for name in node.output}
        self.call_counts = Counter((node.domain, node.op_type) for node in graph.node)

    def expand(self, nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
        for node in nodes:
            function = self.functions.get((node.domain, node.op_type))
            if function:
                yield from self.expand(self.members(node, function))
            else:
                yield node

    def members(self, call: onnx.NodeProto, function: onnx.FunctionProto) -> Iterator[onnx.NodeProto]:
        # A shared function has the names of one of its subgraphs.
        has_own_names = self.call_counts[call.domain, call.op_type] <= 1 or call.output == function.output
        names = dict(zip(function.input, call.input)) | dict(zip(function.output, call.output))
        for original in function.node:
            node = onnx.NodeProto()
            node.CopyFrom(original)
            rename_reads(node, names)
            for name in filter(None, node.output):
                if name not in names:
                    is_free = has_own_names and name not in self.taken
                    names[name] = name if is_free else f"{call.output[0]}/{name}"
                    self.taken.add(names[name])
            node.output[:] = [names.get(name, name) for name in node.output]
            if not has_own_names:
                node.name = ""
            del node.metadata_props[:]
            node.metadata_props.add(key=SUBGRAPH_LABEL, value=label_of(call) or call.name or call.op_type)
            yield node


def flatten(model: onnx.ModelProto, kept: Collection[object]) -> list[onnx.NodeProto]:
    """The nodes of its top level, with the functions expanded that are not `kept`."""
    functions = {key: function for key, function in functions_of(model).items() if key not in kept}
    return list(Expander(model.graph, functions).expand(model.graph.node))


def inline_all(model: onnx.ModelProto) -> onnx.ModelProto:
    """In bodies too. ONNX's inliner forgets the defaults of a function's attributes, so each call gets them first."""
    functions = functions_of(model)
    for node in at_any_depth(model.graph.node, functions):
        function, given = functions.get((node.domain, node.op_type)), {each.name for each in node.attribute}
        node.attribute.extend(each for each in (function.attribute_proto if function else []) if each.name not in given)
    return onnx.inliner.inline_local_functions(model)


def set_outputs(graph: onnx.GraphProto, names: Iterable[str]) -> None:
    """The runtime infers a type that is not declared."""
    declared = {each.name: each for each in (*graph.input, *graph.value_info, *graph.output)}
    outputs = [declared.get(name) or onnx.ValueInfoProto(name=name) for name in dict.fromkeys(names)]
    outputs = [onnx.ValueInfoProto.FromString(each.SerializeToString()) for each in outputs]
    del graph.output[:]
    graph.output.extend(outputs)


def forget_shapes(graph: onnx.GraphProto) -> None:
    """A faulty node may give another shape than the file declares, and must run all the same."""
    compiled = {name for node in graph.node if node.op_type == COMPILED_OP for name in (*node.input, *node.output)}
    for each in (*graph.value_info, *graph.output):
        if each.type.HasField("tensor_type") and each.name not in compiled:
            each.type.tensor_type.ClearField("shape")
