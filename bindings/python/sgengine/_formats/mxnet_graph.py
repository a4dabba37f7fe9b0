"""Edits of a decoded MXNet symbol file that bring its inner values into sight."""

import json
from collections.abc import Iterable
from typing import Any

SUBGRAPH_LABEL = "__subgraph__"

Json = dict[str, Any]
Entry = list[int]  # A node's position, one of its outputs, and perhaps a version.


def variable(name: str) -> Json:
    return {"op": "null", "name": name, "inputs": []}


def symbol_file(nodes: list[Json], heads: Iterable[Entry]) -> str:
    """Without a version, MXNet would upgrade it as an old file."""
    variables = [position for position, node in enumerate(nodes) if node["op"] == "null"]
    attrs = {"mxnet_version": ["int", 10901]}
    return json.dumps(
        {"nodes": nodes, "arg_nodes": variables, "heads": list(heads), "attrs": attrs}, ensure_ascii=False
    )


def copy_nodes(graph: Json, bound: dict[int, Entry], label: str | None, nodes: list[Json]) -> list[Entry]:
    """Appends the graph's nodes, but for the variables that are `bound`, and gives its heads."""
    expanded = {position: [entry] for position, entry in bound.items()}
    copied: dict[int, int] = {}

    def follow(entry: Entry) -> Entry:
        return expanded[entry[0]][entry[1]] if entry[0] in expanded else [copied[entry[0]], entry[1], 0]

    for position, node in enumerate(graph["nodes"]):
        inputs = [follow(entry) for entry in node["inputs"]]
        if node["op"] == "_CachedOp":
            body = json.loads(node["attrs"]["subgraph"])
            expanded[position] = copy_nodes(body, dict(zip(body["arg_nodes"], inputs)), label or node["name"], nodes)
        elif position not in bound:
            attrs = node.get("attrs", {}) | ({SUBGRAPH_LABEL: label} if label else {})
            copied[position] = len(nodes)
            nodes.append(node | {"inputs": inputs, "attrs": attrs, "control_deps": []})
    return [follow(entry) for entry in graph["heads"]]


def flatten(graph: Json) -> str:
    """Puts the nodes of each _CachedOp in its place, labelled with its name."""
    nodes: list[Json] = []
    heads = copy_nodes(graph, {}, None, nodes)
    return symbol_file(nodes, heads)
