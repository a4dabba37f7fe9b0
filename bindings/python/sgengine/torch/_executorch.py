"""A partitioner for ExecuTorch. One of its own says what the delegate can take, and a strategy chooses from that."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from executorch.exir.backend.canonical_partitioners.config_partitioner import ConfigerationBasedPartitioner
from executorch.exir.backend.partitioner import DelegationSpec, Partitioner, PartitionResult
from executorch.exir.tracer import _default_decomposition_table
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

from sgengine._command import FilePath, run
from sgengine._errors import Error, counted, listed
from sgengine.torch._calls import bodies_of, overload_of, signature_of
from sgengine.torch._description import Description, Notes
from sgengine.torch._engine import Report, report_on, saved

TAG = "delegation_tag"
UNIT, REFUSED, REQUIRED = "sgengine.unit", "sgengine.refused", "must_delegate"

# It runs after the user's strategy, and gives each unit that must be delegated a subgraph of its own.
TAKE_REQUIRED = f"""return require("sgengine").partitioner("required"):add_strategy("required", {{
  supported_ops = function(node)
    local metadata = node.metadata
    return metadata.{REQUIRED} ~= nil, math.tointeger(metadata["{UNIT}"])
  end,
}})"""

Check = Callable[[Node], bool]


def all_nodes(module: GraphModule) -> Iterator[Node]:
    for node in module.graph.nodes:
        yield node
        for body in bodies_of(node):
            yield from all_nodes(body)


def description_of(program: ExportedProgram, notes: Notes | None = None) -> Description:
    signature = program.graph_signature
    # A decomposed program gives a buffer's new value as an output, so no node shows that it changes.
    changed = {*signature.buffers_to_mutate.values(), *signature.parameters_to_mutate.values()}
    stored = {each.arg.name for each in signature.input_specs if each.target and each.target not in changed}
    weights = {each for each in program.graph.find_nodes(op="placeholder") if each.name in stored}
    return Description.of(program.graph_module, weights, notes)


def is_call(node: Node) -> bool:
    return bool(node.op.startswith("call_"))


def tag_data(owned: Iterable[Node]) -> None:
    """The backend has chosen which weights and buffers its delegate owns. ExecuTorch copies a shared weight."""
    for node in owned:
        if tag := next((user.meta[TAG] for user in node.users if TAG in user.meta), None):
            node.meta[TAG] = tag


def lacks_kernel(node: Node) -> bool:
    """The host runs only operators that have an `out` variant. Quantizers get one only from a library of kernels."""
    op = overload_of(node.target)
    if not op or op.namespace not in ("quantized_decomposed", "torchao"):
        return False
    variants = (getattr(op.overloadpacket, name)._schema for name in op.overloadpacket.overloads())
    return not any(argument.is_out for schema in variants for argument in schema.arguments)


class ExecuTorchPartitioner(Partitioner):  # type: ignore[misc]
    """`backend` is one of ExecuTorch's own, such as XnnpackPartitioner(). Each keyword is a flag of `sgengine run`."""

    def __init__(self, strategy: FilePath, backend: Partitioner, **flags: Any) -> None:
        if not isinstance(backend, Partitioner):
            raise Error(
                f"expected the backend to be a partitioner of ExecuTorch, such as XnnpackPartitioner(), got {backend}"
            )
        super().__init__(backend.spec if hasattr(backend, "_spec") else {})
        self.strategy, self.backend, self.flags = strategy, backend, flags
        self.reports: list[Report] = []
        """One for each program that it has partitioned."""

    def ops_to_not_decompose(self, ep: ExportedProgram) -> tuple[list[Any], Check | None]:
        """What stays whole must be delegated. So what the strategy does not support is decomposed after all."""
        ops, check = self._kept_whole(ep)
        unwanted = cache(lambda: self._unwanted(ep))
        return ops, check and (lambda node: overload_of(node.target) in ops and check(node) and node not in unwanted())

    def partition(self, exported_program: ExportedProgram) -> PartitionResult:
        offer = self.backend.partition(exported_program)
        program = offer.tagged_exported_program
        offered = {node: node.meta.pop(TAG) for node in all_nodes(program.graph_module) if TAG in node.meta}
        description = description_of(program, self._notes(program, offered))
        self.reports.append(self._report(description))
        tags: dict[tuple[str, str | None], tuple[str, DelegationSpec]] = {}
        for subgraph in self.reports[-1]["subgraphs"]:
            members = description.scope_of(subgraph).members
            for leader, *followers in (members[at] for at in subgraph["nodes"]):
                # What another kind of backend has kept apart may have to stay so. That makes no cycle.
                key = subgraph["name"], None if self._has_units() else offered[leader]
                tag, _ = tags.setdefault(key, (f"tag{len(tags)}", offer.partition_tags[offered[leader]]))
                for node in (leader, *(each for each in followers if each in offered or not signature_of(each))):
                    node.meta[TAG] = tag
        tag_data(each for each in offered if not is_call(each))
        return PartitionResult(program, dict(tags.values()))

    def _has_units(self) -> bool:
        """Whether the backend tells which nodes belong together. If not, only its own partitions are known to work."""
        return isinstance(self.backend, ConfigerationBasedPartitioner) and not getattr(
            self.backend, "per_op_mode", False
        )

    def _kept_whole(self, program: ExportedProgram) -> tuple[list[Any], Check | None]:
        """An operator of ATen that has no decomposition stays whole anyway, and the host can run it."""
        ops, check = self.backend.ops_to_not_decompose(program)
        decomposed = _default_decomposition_table()
        return [each for each in ops if each.namespace != "aten" or each in decomposed], check

    def _unwanted(self, program: ExportedProgram) -> set[Node]:
        """One that reads a dequantizer would leave that to the host, so it does not count."""
        description = description_of(program)
        unsupported = {
            description.scope_of(entry).members[entry["id"]][0]
            for entry in report_on(description.graph(), self.strategy, self.flags)["nodes"]
            if not entry["subgraph"]
            and all(each["reason"] in ("unsupported", "not_selected") for each in entry["refusals"])
        }
        return {node for node in unsupported if not any(map(lacks_kernel, node.all_input_nodes))}

    def _notes(self, program: ExportedProgram, offered: dict[Node, str]) -> Notes:
        units: dict[Node, object] = dict(offered)
        if self._has_units():
            groups = self.backend.get_matched_nodes_from_configs(program)
            units = {node: node for node in offered} | {node: group[0] for group in groups for node in group}
        ops, check = self._kept_whole(program)
        calls = [*filter(is_call, offered)]
        whole = [each for each in calls if overload_of(each.target) in ops and (not check or check(each))]
        required = {units[each] for each in (*whole, *filter(lacks_kernel, calls))}
        numbers = {unit: str(number) for number, unit in enumerate(dict.fromkeys(units[each] for each in calls))}
        refusal = {REFUSED: f"{type(self.backend).__name__} does not take it"}
        return dict.fromkeys(all_nodes(program.graph_module), refusal) | {
            each: {UNIT: numbers[units[each]]} | ({REQUIRED: "true"} if units[each] in required else {})
            for each in calls
        }

    def _report(self, description: Description) -> Report:
        with saved("required.lua", TAKE_REQUIRED) as strategy:
            labelled = Path(self.flags.get("output") or strategy.with_name("labelled.json"))
            report = report_on(description.graph(), self.strategy, self.flags | {"output": labelled})
            left = [entry for entry in report["nodes"] if not entry["subgraph"]]
            dropped = [
                each for each in left if REQUIRED in description.scope_of(each).nodes[each["id"]].get("metadata", {})
            ]
            if dropped:
                add_required(report, dropped, run(strategy, labelled))
        return report


def add_required(report: Report, dropped: list[Report], second: Report) -> None:
    def place_of(entry: Report) -> str:
        return f"{entry.get('within')} {entry.get('bodies')} {entry['id']}"

    taken = {place_of(entry): entry["subgraph"] for entry in second["nodes"]}
    for entry in dropped:
        entry["subgraph"] = taken[place_of(entry)]
    report["subgraphs"] += second["subgraphs"]
    warnings.warn(
        f"ExecuTorch's host cannot run {counted(len(dropped), 'node')} that the strategy left out, "
        f"so {counted(len(second['subgraphs']), 'further subgraph')} took them: "
        + listed(each["name"] for each in dropped),
        stacklevel=2,
    )
