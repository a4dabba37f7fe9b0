"""Moves groups of nodes into modules of their own. Unlike torch's fuser, it keeps the order of writes."""

import heapq
import keyword
import operator
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from torch.fx import Graph, GraphModule, Node

from sgengine._errors import Error, listed
from sgengine.torch._calls import example_of, is_body

After = Mapping[Node, Sequence[Node]]


def running_order(nodes: list[Node], unit_of: Mapping[Node, int], after: After) -> list[int]:
    """A unit is a group or a lone node, and goes by its first node's position. The earliest that is ready runs next."""
    followers: dict[int, list[int]] = defaultdict(list)
    waits = dict.fromkeys(unit_of.values(), 0)
    for node in nodes:
        for earlier in (*node.all_input_nodes, *after.get(node, ())):
            if unit_of[earlier] != unit_of[node]:
                followers[unit_of[earlier]].append(unit_of[node])
                waits[unit_of[node]] += 1
    ready, order = sorted(unit for unit, count in waits.items() if not count), []
    while ready:
        order.append(heapq.heappop(ready))
        for follower in followers[order[-1]]:
            waits[follower] -= 1
            if not waits[follower]:
                heapq.heappush(ready, follower)
    if stuck := [nodes[unit].name for unit, count in sorted(waits.items()) if count]:
        raise Error(
            f"the partitions make a cycle, by their data or by the order of writes; it holds up {listed(stuck)}"
        )
    return order


def free_name(module: GraphModule, wanted: str) -> str:
    """It becomes a part of the module's Python source."""
    stem = re.sub(r"\W", "_", wanted, flags=re.ASCII)
    stem = stem if stem[:1].isalpha() and not keyword.iskeyword(stem) else f"subgraph_{stem}"
    name, number = stem, 0
    while hasattr(module, name):
        number += 1
        name = f"{stem}_{number}"
    return name


def graph_of(members: list[Node], inputs: list[Node], outputs: list[Node], bodies: list[Node]) -> Graph:
    graph, copies = Graph(), {}
    for each in inputs:
        copies[each] = graph.placeholder(each.name, type_expr=each.type)
        copies[each].meta = each.meta.copy()
    for each in bodies + members:
        copies[each] = graph.node_copy(each, copies.__getitem__)
    results = tuple(copies[each] for each in outputs)
    graph.output(results[0] if len(results) == 1 else results)
    return graph


def replace(module: GraphModule, name: str, members: list[Node], exposed: Collection[Node]) -> None:
    """The call comes last in the graph, as it is so far."""
    graph, inside = module.graph, set(members)
    entering = [*dict.fromkeys(each for node in members for each in node.all_input_nodes if each not in inside)]
    inputs, bodies = [each for each in entering if not is_body(each)], [*filter(is_body, entering)]
    outputs = [each for each in members if each in exposed or not inside.issuperset(each.users)]
    module.add_submodule(name, GraphModule(module, graph_of(members, inputs, outputs, bodies), name))
    with graph.inserting_before(graph.output_node()):
        call = graph.call_module(name, tuple(inputs))
        results = [call]
        if len(outputs) != 1:
            call.meta["val"] = tuple(map(example_of, outputs))
            results = [graph.call_function(operator.getitem, (call, index)) for index in range(len(outputs))]
    for old, new in zip(outputs, results):
        old.replace_all_uses_with(new, propagate_meta=True)
    for each in reversed(members):
        graph.erase_node(each)
    for each in bodies:
        if not each.users:
            graph.erase_node(each)


def fuse(
    module: GraphModule, groups: Sequence[tuple[str, Collection[Node]]], after: After, exposed: Collection[Node] = ()
) -> list[str]:
    """Edits the module, and gives the name that each group's module has got. If it raises, nothing has changed.

    The `exposed` nodes are among their module's results even if nothing outside reads them.
    """
    *nodes, output = module.graph.nodes
    position_of = {node: position for position, node in enumerate(nodes)}
    unit_of, members_at = position_of.copy(), {}
    free = {node for node in nodes if node.op != "placeholder"}
    for name, group in groups:
        if not group or not free.issuperset(group):
            raise Error(
                f"{name}: expected one or more nodes of the graph that are in no other partition, and no inputs"
            )
        free.difference_update(group)
        members = sorted(group, key=position_of.__getitem__)
        members_at[position_of[members[0]]] = name, members
        unit_of.update(dict.fromkeys(members, position_of[members[0]]))
    names = dict.fromkeys(members_at, "")
    for unit in running_order(nodes, unit_of, after):
        if unit in members_at:
            names[unit] = free_name(module, members_at[unit][0])
            replace(module, names[unit], members_at[unit][1], exposed)
        else:
            output.prepend(nodes[unit])
    module.recompile()
    return [*names.values()]
