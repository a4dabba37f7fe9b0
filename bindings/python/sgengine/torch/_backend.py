"""A back end for torch.compile. Dynamo's graphs call Python's methods, so AOTAutograd first turns them into ATen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule, Node

from sgengine._command import FilePath
from sgengine._errors import Error
from sgengine.torch._description import Description
from sgengine.torch._engine import Report, report_on
from sgengine.torch._partition import apply, copy_of

Compiler = Callable[[GraphModule], Callable[..., Any]]


class Compiled(torch.nn.Module):  # type: ignore[misc]
    """fx calls only modules."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def weights_of(module: GraphModule) -> set[Node]:
    """Parameters and buffers are inputs like any other here, but the tracing has noted which they are."""
    traced = torch._guards.TracingContext.get().fw_metadata
    fixed = {index for index in traced.static_input_indices if not traced.input_info[index].mutates_data}
    placeholders = module.graph.find_nodes(op="placeholder")
    return {each for each in placeholders if getattr(each.meta.get("desc"), "idx", None) in fixed}


@dataclass(eq=False)
class Backend:
    strategy: FilePath
    compile: Compiler | None
    decompositions: Mapping[Any, Callable[..., Any]] | None
    flags: Mapping[str, Any]
    reports: list[Report] = field(default_factory=list)
    """One for each graph so far. Each graph break, and each backward pass, makes another."""

    def __call__(self, module: GraphModule, example_inputs: Sequence[Any]) -> Any:
        return aot_autograd(fw_compiler=self._partition, decompositions=self.decompositions)(module, example_inputs)

    def _partition(self, module: GraphModule, _: Sequence[Any]) -> Any:
        module = copy_of(module)
        with unset_fake_temporarily():  # Otherwise each tensor that a compiler makes would be fake.
            description = Description.of(module, weights_of(module))
            self.reports.append(report_on(description.graph(), self.strategy, self.flags))
            places = apply(description, self.reports[-1])
            for owner, name in places if self.compile else ():
                setattr(owner, name, self._compiled(getattr(owner, name), name))
        return make_boxed_func(module.forward)

    def _compiled(self, subgraph: GraphModule, name: str) -> Compiled:
        function = self.compile and self.compile(subgraph)
        if not callable(function):
            raise Error(f"{name}: expected compile to give a function or a module, got {type(function).__name__}")
        return Compiled(function)


def backend(
    strategy: FilePath,
    compile: Compiler | None = None,
    *,
    decompositions: Mapping[Any, Callable[..., Any]] | None = None,
    **flags: Any,
) -> Backend:
    """`compile` gets each subgraph as a module, and gives what is to run in its place. Other keywords are flags."""
    return Backend(strategy, compile, decompositions, flags)
