"""A stand-in for torch.fx.passes.infra.partitioner.CapabilityBasedPartitioner.

Python says which nodes are supported, so the engine gets only the wiring.
"""

import operator
from collections.abc import Callable, Iterable, Sequence

from torch.fx import GraphModule, Node
from torch.fx.node import _get_qualified_name
from torch.fx.passes.infra.partitioner import Partition
from torch.fx.passes.operator_support import OperatorSupportBase

from sgengine.torch._engine import report_on, saved
from sgengine.torch._fuser import After, fuse
from sgengine.torch._order import Order

# What the engine is told that a node is.
TAKEN, LIGHT, LEFT = "taken", "light", "left"
STRATEGY = 'return {{ supported_ops = {{ "taken", "light" }}, trim = {{ "light" }}, grouping = "{}" }}'
ALWAYS_LIGHT = ("torch.ops.aten.view", "_operator.getitem")


def find_groups(
    kinds: dict[Node, str], after: After, grouping: str, is_edge: Callable[[Node, Node], bool] = lambda *_: True
) -> list[list[Node]]:
    """Torch's class fills its partitions from the graph's end, and the engine from the start. So the engine gets the
    graph backwards, and then both find the same ones."""
    nodes = [*reversed(kinds)]
    followers: dict[Node, list[str]] = {node: [] for node in nodes}
    for node in kinds:
        for earlier in (*node.all_input_nodes, *after.get(node, ())):
            if earlier in kinds and is_edge(earlier, node):
                followers[earlier].append(node.name)
    entries = [{"name": node.name, "op": kinds[node], "inputs": followers[node], "effect": True} for node in nodes]
    # A strategy is warned of an operator that the graph lacks.
    entries += [{"name": f"<{kind}>", "op": kind} for kind in (TAKEN, LIGHT, LEFT)]
    with saved("stand_in.lua", STRATEGY.format(grouping)) as strategy:
        report = report_on({"inputs": [], "nodes": entries, "outputs": [f"<{LEFT}>"]}, strategy, {})
    return [[nodes[at] for at in each["nodes"]] for each in report["subgraphs"]]


def qualified_name(node: Node) -> str | None:
    return _get_qualified_name(node.target) if node.op == "call_function" else None


class CapabilityBasedPartitioner:
    """It has the arguments and methods of torch's class, and also keeps writes, effects and random nodes in order."""

    def __init__(
        self,
        graph_module: GraphModule,
        operator_support: OperatorSupportBase,
        allows_single_node_partition: bool = False,
        non_compute_ops: Sequence[str] | None = None,
        allowed_single_node_partition_ops: Sequence[str] | None = None,
        skip_horizontal_fusion: bool = False,
    ) -> None:
        self.graph_module = graph_module
        self.operator_support = operator_support
        self.allows_single_node_partition = allows_single_node_partition
        self.non_compute_ops = non_compute_ops or []
        self.allowed_single_node_partition_ops = allowed_single_node_partition_ops or []
        self.skip_horizontal_fusion = skip_horizontal_fusion
        self._submodules = dict(graph_module.named_modules())

    def propose_partitions(self) -> list[Partition]:
        """They come from the end of the graph to its start, each with its nodes in the graph's order."""
        nodes = [each for each in self.graph_module.graph.nodes if each.op not in ("placeholder", "output")]
        self._submodules, after = dict(self.graph_module.named_modules()), Order(self.graph_module).after
        supported = {each for each in reversed(nodes) if self._is_node_supported(each)}
        kinds = {node: TAKEN if node in supported else LEFT for node in nodes}
        groups = find_groups(kinds, after, "connected" if self.skip_horizontal_fusion else "fewest")
        partitions = [Partition(id=number) for number in range(len(groups))]
        partition_of = {node: partition for partition, group in zip(partitions, groups) for node in group}
        picks = set(self._picks(after))
        for node in nodes:
            partition_of[node] = partition_of.get(node.args[0] if node in picks else node)
            if partition_of[node] is not None:
                partition_of[node].add_node(node)
        return [each for each in partitions if each.size() and self._is_worth_it(each)]

    def fuse_partitions(self, partitions: list[Partition], prefix: str = "fused_") -> GraphModule:
        """Edits the module, and gives it."""
        groups = [(f"{prefix}{number}", each.nodes) for number, each in enumerate(partitions) if each.size()]
        fuse(self.graph_module, groups, Order(self.graph_module).after)
        return self.graph_module

    def remove_bookend_non_compute_ops(self, partitions: list[Partition]) -> None:
        """Takes `non_compute_ops` out of each partition for as long as one is at its edge."""
        home = {node: partition for partition in partitions for node in partition.nodes}
        members = [each for each in self.graph_module.graph.nodes if each in home]
        kinds = {node: LIGHT if qualified_name(node) in self.non_compute_ops else TAKEN for node in members}
        groups = find_groups(kinds, Order(self.graph_module).after, "connected", lambda a, b: home[a] is home[b])
        for node in set(members).difference(*groups):
            home[node].remove_node(node)

    def partition_and_fuse(self, prefix: str = "fused_") -> GraphModule:
        return self.fuse_partitions(self.propose_partitions(), prefix=prefix)

    def _is_node_supported(self, node: Node) -> bool:
        """Subclasses of torch's class override this."""
        return bool(self.operator_support.is_node_supported(self._submodules, node))

    def _picks(self, after: After) -> Iterable[Node]:
        """The `getitem` nodes that go wherever their tuple is made. One that indexes a written tensor must stay."""
        in_order = {*after, *(each for earlier in after.values() for each in earlier)}
        for node in self.graph_module.graph.nodes:
            if all(user.target is operator.getitem for user in node.users):
                yield from (user for user in node.users if user.all_input_nodes == [node] and user not in in_order)

    def _is_worth_it(self, partition: Partition) -> bool:
        if self.allows_single_node_partition:
            return True
        names = [name for name in map(qualified_name, partition.nodes) if name]
        computing = sum(name not in ALWAYS_LIGHT and name not in self.non_compute_ops for name in names)
        return computing + sum(name in self.allowed_single_node_partition_ops for name in names) > 1
