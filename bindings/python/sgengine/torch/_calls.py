"""What an fx node calls, and with which arguments."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

# Each of these overloads does what another operator does, and not what its namesakes do.
RENAMED = {
    "aten.max.other": "aten.maximum",
    "aten.min.other": "aten.minimum",
    "aten.where.default": "aten.nonzero_numpy",
}
# A schema has the defaults of these types as numbers.
NAMED_DEFAULTS = {("MemoryFormat", 0): "contiguous_format", ("Optional[ScalarType]", 4): "int64"}
SCALARS = (torch.SymInt, torch.SymFloat, torch.SymBool, int, float)


@dataclass(frozen=True)
class Parameter:
    name: str
    default: object
    is_tensor: bool
    is_operand: bool
    """It is an input of the node even if it holds a number, or nothing."""
    is_written: bool
    is_aliased: bool


@dataclass(frozen=True)
class Signature:
    name: str
    """Such as "aten.add"."""
    overload: str
    parameters: tuple[Parameter, ...]
    is_seeded: bool
    has_results: bool
    gives_several: bool

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        bound = {each.name: each.default for each in self.parameters}
        bound.update(zip(bound.copy(), args))
        bound.update(kwargs)
        return bound


def parameter_of(argument: Any, op_name: str) -> Parameter:
    kind, default = str(argument.real_type), argument.default_value
    is_number = kind == "number" and (argument.name in ("self", "other", "exponent") or "masked_fill" in op_name)
    return Parameter(
        name=argument.name,
        default=NAMED_DEFAULTS.get((kind, default), default) if isinstance(default, int) else default,
        is_tensor="Tensor" in kind,
        is_operand="Tensor" in kind or is_number,
        is_written=bool(argument.alias_info and argument.alias_info.is_write),
        is_aliased=argument.alias_info is not None,
    )


@cache
def signature_of_overload(op: Any) -> Signature:
    schema, overload = op._schema, op._schema.overload_name or "default"
    name = schema.name.replace("::", ".")
    return Signature(
        name=RENAMED.get(f"{name}.{overload}", name),
        overload="default" if f"{name}.{overload}" in RENAMED else overload,
        parameters=tuple(parameter_of(each, name) for each in schema.arguments),
        is_seeded=torch.Tag.nondeterministic_seeded in op.tags,
        has_results=bool(schema.returns),
        gives_several=len(schema.returns) > 1 or any("List[Tensor]" in str(each.type) for each in schema.returns),
    )


def overload_of(target: object) -> Any:
    """None unless it is an operator with a schema. ExecuTorch wraps ATen's in its own."""
    inner = target if isinstance(target, torch._ops.OpOverload) else getattr(target, "_op", None)
    return inner if isinstance(inner, torch._ops.OpOverload) else None


def is_higher_order(node: Node) -> bool:
    return isinstance(node.target, torch._ops.HigherOrderOperator)


def has_token(node: Node) -> bool:
    """Decomposition wraps an operator that has effects, and hands it a token to keep its place."""
    return is_higher_order(node) and node.target.__name__ == "with_effects" and overload_of(node.args[1]) is not None


def signature_of(node: Node) -> Signature | None:
    op = overload_of(node.args[1] if has_token(node) else node.target)
    return signature_of_overload(op) if op else None


def arguments_of(node: Node, signature: Signature) -> dict[str, Any]:
    if has_token(node):
        return signature.bind(node.args[2:], node.kwargs) | {"token": node.args[0]}
    return signature.bind(node.args, node.kwargs)


def nodes_in(argument: Any) -> list[Node]:
    found: list[Node] = []
    map_arg(argument, found.append)
    return found


def example_of(node: Node) -> Any:
    """What the node gave when it was traced, mostly a fake tensor; or None."""
    example = node.meta.get("val")
    return node.meta.get("example_value") if example is None else example


def attribute_of(node: Node) -> Any:
    """Of a node that is `get_attr` or `call_module`."""
    return operator.attrgetter(node.target)(node.graph.owning_module)


def is_body(node: Node) -> bool:
    return bool(node.op == "get_attr" and isinstance(attribute_of(node), GraphModule))


def bodies_of(node: Node) -> list[GraphModule]:
    if not is_higher_order(node):
        return []
    return [attribute_of(each) for each in nodes_in((node.args, node.kwargs)) if is_body(each)]


def leader_of(node: Node) -> Node | None:
    """The node that this one is a mere appendage of: it picks one of that node's results, or checks its type."""
    source = node.args[0] if node.args else None
    if not isinstance(source, Node) or source.op in ("placeholder", "get_attr") or len(node.all_input_nodes) > 1:
        return None
    if node.target is operator.getitem:
        example = example_of(source)
        return source if isinstance(example, list | tuple) and example and isinstance(node.args[1], int) else None
    if node.target is torch.ops.aten._assert_tensor_metadata.default:
        # A write in place can change sizes and strides, so a check of those must keep its place.
        has_sizes = any(node.args[1:3]) or node.kwargs.get("size") or node.kwargs.get("stride")
        return None if has_sizes else source
    return None


def is_input_check(node: Node) -> bool:
    """ExportedProgram.module() starts with such a call."""
    return bool(node.op == "call_module" and node.target == "_guards_fn")


def name_of(node: Node) -> str:
    """The operator of a node without a schema."""
    if node.op == "call_method":
        return f"Tensor.{node.target}"
    if node.op == "call_module":
        kind = type(attribute_of(node))
        return f"nn.{kind.__name__}" if kind.__module__.startswith("torch.nn.") else f"module.{kind.__name__}"
    name = getattr(node.target, "__name__", type(node.target).__name__)
    if is_higher_order(node):
        return f"higher_order.{name}"
    if isinstance(node.target, torch._ops.OpOverloadPacket):
        return str(node.target)
    package = (getattr(node.target, "__module__", None) or "function").partition(".")[0]
    return f"{package.strip('_')}.{name}".replace(":", ".")
