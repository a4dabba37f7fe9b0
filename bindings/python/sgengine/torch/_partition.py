"""Describes a module, runs a strategy on that, and fuses the subgraphs of the report."""

import copy
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch.export import ExportedProgram
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from sgengine._command import FilePath
from sgengine._errors import Error, failing_as
from sgengine.torch._calls import attribute_of, is_body, is_higher_order
from sgengine.torch._description import Description
from sgengine.torch._engine import Report, report_on, text_of
from sgengine.torch._fuser import free_name, fuse


@dataclass(frozen=True)
class Partitioned:
    module: GraphModule
    """It computes what the original does, with the same weights, and calls a module for each subgraph."""
    report: Report


def copy_of(module: GraphModule) -> GraphModule:
    """It shares the weights and the hooks."""
    twin = GraphModule(module, copy.deepcopy(module.graph))
    twin.meta = module.meta.copy()
    for name, hooks in vars(module).items():
        if name.startswith(("_forward_hooks", "_forward_pre_hooks", "_backward_", "_is_full_backward_hook")):
            setattr(twin, name, copy.copy(hooks))
    # Export's check of the inputs needs attributes that only its own class has.
    for key, hook in module._forward_pre_hooks.items():
        if getattr(hook, "__module__", "").startswith("torch.export"):
            del twin._forward_pre_hooks[key]
    return with_own_bodies(twin)


def with_own_bodies(module: GraphModule) -> GraphModule:
    """A strategy may cut one body differently in each place where it is used."""
    originals: dict[str, GraphModule] = {}

    def own(argument: Node) -> Node:
        if not is_body(argument):
            return argument
        if (name := argument.target) in originals:
            name = free_name(module, name)
        module.add_submodule(name, copy_of(originals.setdefault(argument.target, attribute_of(argument))))
        return argument if name == argument.target else module.graph.get_attr(name)

    for node in filter(is_higher_order, list(module.graph.nodes)):
        with module.graph.inserting_before(node):
            node.args = map_arg(node.args, own)
    if originals:
        module.recompile()
    return module


def module_for(given: GraphModule | ExportedProgram) -> GraphModule:
    if isinstance(given, ExportedProgram):
        return with_own_bodies(given.module())
    if isinstance(given, GraphModule):
        return copy_of(given)
    raise Error(
        f"expected a GraphModule or an ExportedProgram, got {type(given).__name__}; torch.export.export makes one"
    )


def apply(description: Description, report: Report) -> list[tuple[GraphModule, str]]:
    """Gives each subgraph's module, as its owner and its name there."""
    by_scope = defaultdict(list)
    for subgraph in report["subgraphs"]:
        by_scope[description.scope_of(subgraph)].append(subgraph)
    places = []
    for scope, subgraphs in by_scope.items():
        groups = [(each["name"], [node for at in each["nodes"] for node in scope.members[at]]) for each in subgraphs]
        outputs = {node for each in subgraphs for value in each["outputs"] for node in scope.readable(*value)}
        for subgraph, name in zip(subgraphs, fuse(scope.module, groups, scope.order.after, outputs)):
            getattr(scope.module, name).meta["subgraph"] = subgraph
            places.append((scope.module, name))
    return places


def partition(module: GraphModule | ExportedProgram, strategy: FilePath, **flags: Any) -> Partitioned:
    """Leaves the given module as it is. Each keyword is a flag of `sgengine run`."""
    description = Description.of(module_for(module))
    report = report_on(description.graph(), strategy, flags)
    apply(description, report)
    return Partitioned(description.module, report)


def describe(module: GraphModule | ExportedProgram, path: FilePath) -> None:
    """Writes the plain graph that `partition` would give to a strategy."""
    text = text_of(Description.of(module_for(module)).graph())
    with failing_as(f"{path}: cannot write"):
        Path(path).write_text(text)
