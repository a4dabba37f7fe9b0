#!/usr/bin/env python3
"""Checks that a partitioned MXNet symbol file is the original computation: check_partition.py ORIGINAL RESULT.

Both graphs are evaluated on symbols. Equal computations get equal numbers, and a subgraph node is
evaluated through its inner graph, so a wrong wire, a lost attribute or a cycle shows as a difference.
It expects nodes in topological order, and control-flow bodies whose variables keep their order.
"""
import argparse
import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Value = tuple[int, int]

TABLE = Path(__file__).parents[2] / "engine/formats/mxnet/operators.json"
OPERATORS = json.loads(TABLE.read_text())["operators"]
CANONICAL = {alias: operator["name"] for operator in OPERATORS for alias in operator["aliases"]}
HINTS = ("__", "lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage")  # Endings; upgrades move these.


class Fault(Exception):
    """The result is not a valid partitioning of the original."""


def load(path: str) -> Json:
    with open(path, encoding="utf-8-sig") as file:
        return json.load(file)


def attrs_of(node: Json) -> dict[str, str]:
    return {**node.get("param", {}), **node.get("attr", {}), **node.get("attrs", {})}


def inner_graph(node: Json) -> Json:
    text = attrs_of(node).get("subgraph")
    return json.loads(text) if text else node["subgraphs"][0]


def walk(graph: Json) -> list[int]:
    """The nodes that the outputs need, inputs first, in MXNet's depth-first order."""
    order: list[int] = []
    seen: set[int] = set()
    stack = [(head[0], False) for head in reversed(graph["heads"])]
    while stack:
        position, finished = stack.pop()
        if finished:
            order.append(position)
        elif position not in seen:
            seen.add(position)
            node = graph["nodes"][position]
            sources = [edge[0] for edge in node["inputs"]] + node.get("control_deps", [])
            if any(source >= position for source in sources):
                raise Fault(f"node '{node['name']}' reads a later node: a cycle, or no topological order")
            stack.append((position, True))
            stack.extend((source, False) for source in reversed(sources))
    return order


class Evaluator:
    def __init__(self, subgraph_op: str, version: int) -> None:
        self.subgraph_op = subgraph_op
        self.version = version
        self.numbers: dict[object, int] = {}
        self.operators = 0

    def number(self, *description: object) -> int:
        return self.numbers.setdefault(description, len(self.numbers))

    def body(self, graph: Json) -> tuple[Value, ...]:
        """A control-flow body, whose variables are bound by position."""
        count = sum(graph["nodes"][position]["op"] == "null" for position in walk(graph))
        return tuple(self.outputs(graph, [(self.number("parameter", index), 0) for index in range(count)]))

    def outputs(self, graph: Json, arguments: list[Value] | None = None) -> list[Value]:
        nodes, order = graph["nodes"], walk(graph)
        variables = [position for position in order if nodes[position]["op"] == "null"]
        if arguments is None:
            arguments = [(self.number("variable", nodes[position]["name"]), 0) for position in variables]
        if len(arguments) != len(variables):
            raise Fault(f"a subgraph has {len(variables)} variables but its node has {len(arguments)} inputs")
        listed = {position: [value] for position, value in zip(variables, arguments)}
        computed: dict[int, int] = {}

        def value(edge: list[int]) -> Value:
            return listed[edge[0]][edge[1]] if edge[0] in listed else (computed[edge[0]], edge[1])

        for position in order:
            node = nodes[position]
            inputs = [value(edge) for edge in node["inputs"]]
            if node["op"] == self.subgraph_op:
                listed[position] = self.outputs(inner_graph(node), inputs)
            elif node["op"] != "null":
                self.operators += 1
                op = CANONICAL.get(node["op"], node["op"])
                if op == "BatchNorm" and self.version < 900:
                    del inputs[3:]  # The upgrade adds these.
                attrs = sorted(item for item in attrs_of(node).items() if not item[0].endswith(HINTS))
                bodies = tuple(self.body(body) for body in node.get("subgraphs", []))
                computed[position] = self.number(op, tuple(attrs), tuple(inputs), bodies)
        return [value(head) for head in graph["heads"]]


def check(original: Json, result: Json, subgraph_op: str = "_CachedOp") -> list[list[str]]:
    """Returns the names of each top-level subgraph's members, or raises Fault."""
    evaluator = Evaluator(subgraph_op, original.get("attrs", {}).get("mxnet_version", ["int", 800])[1])
    expected, count = evaluator.outputs(original), evaluator.operators
    if evaluator.outputs(result) != expected:
        raise Fault("the outputs are computed differently")
    if evaluator.operators != 2 * count:
        raise Fault(f"{count} operators became {evaluator.operators - count}")
    return [
        [member["name"] for member in inner_graph(node)["nodes"] if member["op"] != "null"]
        for node in result["nodes"]
        if node["op"] == subgraph_op
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("original")
    parser.add_argument("result")
    parser.add_argument("--op", default="_CachedOp", help="the operator of subgraph nodes")
    options = parser.parse_args()
    try:
        subgraphs = check(load(options.original), load(options.result), options.op)
    except Fault as fault:
        sys.exit(f"{options.result}: {fault}")
    print(f"the same computation, in {len(subgraphs)} subgraphs of {sum(map(len, subgraphs))} nodes")
