"""Finds which nodes must keep their order, though no edge leads from one to the other.

A write in place changes every view of its tensor, and an fx graph says so only by the order of its nodes.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from functools import cached_property

import torch
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from sgengine.torch._calls import SCALARS, attribute_of, bodies_of, example_of, leader_of
from sgengine.torch._conduct import GENERATOR, MODES, WORLD, Conduct, conduct_of, storage_of

# A caller may give one tensor for several inputs, or views of one, so all inputs count as this one storage.
INPUTS = "inputs"


def graphs_inside(node: Node) -> list[GraphModule]:
    called = attribute_of(node) if node.op == "call_module" else None
    return [called] if isinstance(called, GraphModule) else bodies_of(node)


class Order:
    """`weights` are those placeholders of the module that no caller chooses."""

    def __init__(self, module: GraphModule, weights: Collection[Node] = ()) -> None:
        self.module, self.weights = module, weights
        self.inner: dict[Node, list[Order]] = {}
        self.conducts = {node: self.conduct_of(node) for node in module.graph.nodes if node.op.startswith("call_")}

    def conduct_of(self, node: Node) -> Conduct:
        if leader_of(node):
            return Conduct(views=[node.args[0]])
        self.inner[node] = [Order(each) for each in graphs_inside(node)]
        if not self.inner[node]:
            return conduct_of(node)
        conduct = Conduct()
        for order in self.inner[node]:
            order.add_as_body(node.all_input_nodes, conduct)
        return conduct

    def add_as_body(self, inputs: list[Node], conduct: Conduct) -> None:
        """Adds what this graph does, as the graph around it sees that."""
        read = [each for inner in self.conducts.values() for each in inner.reads if not isinstance(each, Node)]
        state = [*map(storage_of, [*self.module.parameters(), *self.module.buffers()])]
        results = {self.find(each) for each in self.module.graph.output_node().all_input_nodes}
        conduct.reads += read + state
        for found, into in ((self.written, conduct.writes), (results, conduct.views)):
            into += inputs if self.find(INPUTS) in found else []
            into += [each for each in (*state, WORLD, GENERATOR, MODES) if self.find(each) in found]

    def sharing(self, node: Node) -> Iterator[Hashable]:
        example = example_of(node)
        if isinstance(example, SCALARS):
            return
        # Fake tensors share storages as the real ones did. A loaded program has lost that, and leaves only the schemas.
        tensors = [attribute_of(node), example] if node.op == "get_attr" else tree_leaves(example)
        yield from (storage_of(each) for each in tensors if isinstance(each, torch.Tensor))
        if node.op == "placeholder" and node not in self.weights:
            yield INPUTS
        if node in self.conducts:
            yield from self.conducts[node].views

    @cached_property
    def leaders(self) -> dict[Hashable, Hashable]:
        """A forest, in which all that may share memory have one root."""
        leaders: dict[Hashable, Hashable] = {}
        for node in self.module.graph.nodes:
            for other in self.sharing(node):
                if (own := root_in(leaders, node)) != (root := root_in(leaders, other)):
                    leaders[own] = root
        return leaders

    def find(self, thing: Hashable) -> Hashable:
        return root_in(self.leaders, thing)

    @cached_property
    def written(self) -> set[Hashable]:
        return {self.find(each) for conduct in self.conducts.values() for each in conduct.writes}

    def is_written(self, node: Node) -> bool:
        return bool(self.written) and self.find(node) in self.written

    def has_effect(self, node: Node) -> bool:
        """Whether it does more than give its results, or they change afterwards."""
        return bool(self.conducts[node].writes) or self.is_written(node)

    def accesses(self) -> Iterator[tuple[Node, list[Hashable], list[Hashable]]]:
        """Each call, with what it reads and what it writes."""
        outside = [each for each in self.module.graph.nodes if each.op in ("placeholder", "get_attr")]
        seen_outside = {self.find(each) for each in outside}
        for node, conduct in self.conducts.items():
            if leader_of(node):
                continue
            writes = [*map(self.find, conduct.writes)]
            if not seen_outside.isdisjoint(writes):  # It must not happen if an earlier assertion fails.
                writes.append(WORLD)
            yield node, [*map(self.find, (*node.all_input_nodes, *conduct.reads, MODES))], writes

    @cached_property
    def after(self) -> dict[Node, list[Node]]:
        """For some nodes, the earlier ones that they must follow and do not read."""
        found: dict[Node, list[Node]] = {}
        writer: dict[Hashable, list[Node]] = defaultdict(list)
        readers: dict[Hashable, list[Node]] = defaultdict(list)
        for node, reads, writes in self.accesses() if self.written else ():
            earlier = [each for thing in reads + writes for each in writer[thing]]
            earlier += [each for thing in writes for each in readers[thing]]
            for thing in reads:
                readers[thing].append(node)
            for thing in writes:
                writer[thing], readers[thing] = [node], []
            if awaited := [each for each in dict.fromkeys(earlier) if node not in each.users]:
                found[node] = awaited
        return found


def root_in(leaders: dict[Hashable, Hashable], thing: Hashable) -> Hashable:
    path = []
    while thing in leaders:
        path.append(thing)
        thing = leaders[thing]
    leaders.update(dict.fromkeys(path, thing))
    return thing
