"""Describes an fx graph as a plain graph, and remembers which fx nodes each of its nodes stands for."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import torch
from torch.fx import GraphModule, Node

from sgengine.torch._calls import (
    Signature,
    arguments_of,
    attribute_of,
    bodies_of,
    example_of,
    has_token,
    is_body,
    is_input_check,
    leader_of,
    name_of,
    nodes_in,
    signature_of,
)
from sgengine.torch._facts import Entry, attr_of, elements_of, number_entry, origin_of, type_of
from sgengine.torch._order import Order

Notes = Mapping[Node, Mapping[str, str]]

# The bodies of these see all their operands as they are. Those of a loop see so only the last list.
RUN_ONCE = ("higher_order.cond", "higher_order.wrap_with_", "higher_order.invoke_subgraph")
LOOPS = ("higher_order.while_loop", "higher_order.scan", "higher_order.map_impl")


def flat(nest: Any) -> Iterator[Any]:
    if isinstance(nest, list):
        yield from (leaf for each in nest for leaf in flat(each))
    else:
        yield nest


def entries_for(name: str, example: object) -> Any:
    """A value's entry, or lists of those where there are several results. Python's None counts as a scalar."""
    if isinstance(example, list | tuple) and example:
        return [entries_for(f"{name}.{index}", False if each is None else each) for index, each in enumerate(example)]
    return {"name": name} | type_of(example)


def seen_whole(node: Node, op: str) -> list[object]:
    """What the last placeholders of the node's bodies stand for."""
    last = node.args[-1] if node.args else None
    if op.startswith(RUN_ONCE + LOOPS) and isinstance(last, list | tuple):
        return list(last)
    return list(node.args) if op.startswith(RUN_ONCE) else []


class Description:
    """`notes` has further metadata for the nodes of this graph and of its bodies."""

    def __init__(self, order: Order, notes: Notes) -> None:
        self.order, self.notes = order, notes
        self.inputs: dict[str, Entry] = {}
        self.nodes: list[Entry] = []
        self.members: list[list[Node]] = []
        """By the id of a plain node: its fx node, and then those that only follow that."""
        self.bodies: dict[int, list[Description]] = {}
        self.ids: dict[Node, int] = {}
        self.entries: dict[Node, Any] = {}
        self.taken_names = {node.name for node in self.module.graph.nodes}
        for node in self.module.graph.nodes:
            self.add(node)

    @classmethod
    def of(cls, module: GraphModule, weights: Collection[Node] = (), notes: Notes | None = None) -> "Description":
        return cls(Order(module, weights), notes or {})

    @property
    def module(self) -> GraphModule:
        return self.order.module

    def graph(self) -> Entry:
        outputs = self.names_of(self.module.graph.output_node().args)
        # A graph that gives nothing still needs an output.
        last = [self.nodes[-1]["outputs"][0]] if self.nodes else [*self.inputs.values()][:1]
        return {
            "inputs": [*self.inputs.values()],
            "nodes": self.nodes,
            "outputs": outputs or [each["name"] for each in last],
        }

    def scope_of(self, entry: Mapping[str, Any]) -> "Description":
        """The graph or body that holds a node or a subgraph of the report."""
        scope = self
        for node, body in zip(entry.get("within", ()), entry.get("bodies", ())):
            scope = scope.bodies[node][body]
        return scope

    def readable(self, node_id: int, index: int) -> list[Node]:
        """The fx nodes that are that output of a plain node, and have a reader."""
        output = self.nodes[node_id]["outputs"][index]
        return [each for each in self.members[node_id] if self.entries[each] is output and each.users]

    def names_of(self, argument: Any) -> list[str]:
        nodes = [argument] if isinstance(argument, Node) else nodes_in(argument)
        return [entry["name"] for node in nodes for entry in flat(self.entries.get(node, []))]

    def add(self, node: Node) -> None:
        if node.op == "placeholder" or node.op == "get_attr" and not is_body(node):
            self.add_input(node)
        elif leader := leader_of(node):
            self.ids[node] = self.ids[leader]
            self.members[self.ids[node]].append(node)
            self.entries[node] = self.entries[leader][node.args[1]] if isinstance(self.entries[leader], list) else []
        elif node.op.startswith("call_") and not is_input_check(node):
            self.add_call(node)

    def add_input(self, node: Node) -> None:
        held = attribute_of(node) if node.op == "get_attr" else None
        # fx renames an argument such as `input`, but flags should know it by the name that the user gave it.
        is_renamed = node.op == "placeholder" and node.target not in self.taken_names and node.target not in self.inputs
        name = node.target if is_renamed else node.name
        entry = {"name": name} | type_of(example_of(node) if held is None else held)
        if (isinstance(held, torch.Tensor) or node in self.order.weights) and not self.order.is_written(node):
            entry["constant"] = True
            if isinstance(held, torch.Tensor) and held.numel() == 1 and (elements := elements_of(held)):
                entry["elements"] = elements
        self.inputs[name] = self.entries[node] = entry

    def add_call(self, node: Node) -> None:
        signature = signature_of(node)
        entry: Entry = {"name": node.name, "op": signature.name if signature else name_of(node)}
        gives_nothing = signature and not signature.has_results and not has_token(node)
        self.entries[node] = entries_for(node.name, False if gives_nothing else example_of(node))
        arguments = self.named_arguments(node, signature) if signature else self.listed_arguments(node)
        entry |= {key: each for key, each in arguments.items() if each}
        outputs = [*flat(self.entries[node])]
        entry["outputs"] = outputs[1:] + outputs[:1] if has_token(node) else outputs
        if awaited := [each.name for each in self.order.after.get(node, ()) if each in self.ids]:
            entry["after"] = awaited
        # The engine would take a node that nothing reads for a leftover.
        if not node.users or self.order.has_effect(node):
            entry["effect"] = True
        if metadata := origin_of(node) | dict(self.notes.get(node, {})):
            entry["metadata"] = metadata
        if bodies_of(node):
            entry["bodies"] = self.add_bodies(node, entry)
        if signature and "quantize_per_" in signature.name:
            self.add_quantization(node, signature)
        self.ids[node] = len(self.nodes)
        self.nodes.append(entry)
        self.members.append([node])

    def operand(self, given: object, node: Node) -> list[str | None]:
        if isinstance(given, list | tuple):
            return [name for each in given for name in self.operand(each, node)]
        if isinstance(given, int | float):  # Formulas find their numbers among the inputs.
            entry = number_entry(given, example_of(node))
            return [self.inputs.setdefault(entry["name"], entry)["name"]]
        return [*self.names_of(given)] or [None]

    def named_arguments(self, node: Node, signature: Signature) -> Entry:
        """The operands come first, so their positions do not depend on which sizes are computed."""
        arguments = arguments_of(node, signature)
        operands: list[tuple[str, str | None]] = []
        attrs: Entry = {"overload": signature.overload}
        for parameter in signature.parameters:
            if parameter.is_operand:
                given = arguments.pop(parameter.name)
                operands += ((parameter.name, name) for name in self.operand(given, node))
                if isinstance(given, int | float | complex):
                    attrs[parameter.name] = attr_of(given)
        for key, given in arguments.items():
            if isinstance(given, Node | list | tuple):
                operands += ((key, name) for name in self.names_of(given))
            attrs[key] = attr_of(given)
        return {"inputs": [name for _, name in operands], "roles": [role for role, _ in operands], "attrs": attrs}

    def listed_arguments(self, node: Node) -> Entry:
        arguments = {f"arg{position}": each for position, each in enumerate(node.args)} | dict(node.kwargs)
        attrs = {key: attr_of(given) for key, given in arguments.items() if not nodes_in(given)}
        return {"inputs": self.names_of([*arguments.values()]), "attrs": attrs}

    def add_bodies(self, node: Node, entry: Entry) -> list[Entry]:
        bodies = self.bodies[len(self.nodes)] = [Description(each, self.notes) for each in self.order.inner[node]]
        for body in bodies:
            placeholders = body.module.graph.find_nodes(op="placeholder")
            for inner, outer in zip(reversed(placeholders), reversed(seen_whole(node, entry["op"]))):
                names = self.names_of(outer)
                if len(names) == 1 and not body.order.is_written(inner):
                    body.entries[inner]["outer"] = entry["inputs"].index(names[0])
        return [body.graph() for body in bodies]

    def add_quantization(self, node: Node, signature: Signature) -> None:
        """A value has it if a quantizer gives it or a dequantizer reads it, and their numbers are at hand."""

        def numbers_in(*keys: str) -> list[Any] | None:
            given = next(filter(lambda each: each is not None, map(arguments.get, keys)), None)
            if isinstance(given, Node):
                is_fixed = given.op == "get_attr" and not self.order.is_written(given)
                return elements_of(attribute_of(given)) if is_fixed else None
            return [] if given is None else [given]

        arguments = arguments_of(node, signature)
        scales, zero_points = numbers_in("scale", "scales"), numbers_in("zero_point", "zero_points")
        value = self.entries.get(arguments.get("input") if ".dequantize" in signature.name else node)
        if not (signature.name.endswith(("_tensor", "_channel")) and isinstance(value, dict) and value.get("shape")):
            return
        if not scales or zero_points is None or "nan" in scales or len(zero_points) not in (0, len(scales)):
            return
        quantization: Entry = {
            "scales": scales,
            "zero_points": [int(each) for each in zero_points or [0] * len(scales)],
        }
        if "axis" in arguments:
            quantization["axis"] = arguments["axis"] % len(value["shape"])
        value.setdefault("quantization", quantization)
