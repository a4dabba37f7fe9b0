"""What a call does beside giving its results, as far as its graph has no edges for that.

An operator's schema says most of it. Of torch's functions, methods and modules, the conventions of their names do.
Anything else may do anything to its arguments.
"""

import inspect
import operator
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch
from torch.fx import Node

from sgengine.torch._calls import (
    Signature,
    arguments_of,
    attribute_of,
    example_of,
    has_token,
    is_higher_order,
    is_input_check,
    name_of,
    nodes_in,
    signature_of,
    signature_of_overload,
)

# Beside storages, calls share these: the stream of random numbers; all that can be seen from outside the graph; and
# settings such as autocast, which every call reads.
GENERATOR, WORLD, MODES = "generator", "world", "modes"

# They may give their input, or a view of it, though their schemas do not say so.
HIDDEN_VIEWS = re.compile(
    r"aten\.((feature_)?(alpha_)?dropout|_?unsafe_(view|chunk|split.*)|atleast_.d|broadcast_tensors|cartesian_prod"
    r"|conj_physical|data|dequantize|einsum|lift|meshgrid|set_.*|(_grad_)?sum_to_size|to_dense.*|type_as|_cast_.*"
    r"|(un)?flatten_dense_tensors|cumprod_backward|_remove_batch_dim|_saturate_weight_to_fp16|_to_cpu"
    r"|resize_as)$"
)
# Likewise, they update their running statistics.
HIDDEN_WRITERS = re.compile(
    r"aten\.(((native|cudnn|miopen)_)?batch_norm(_update_stats)?|_batch_norm_impl_index|instance_norm)$"
)
CHECKS = re.compile(r"(aten|torch)\.(_(functional_)?assert|_check|_linalg_check_errors|sym_constrain_range)")
MODE_SETTERS = re.compile(r"torch\._?(set_|enter_|exit_|.*(in|de)crement_nesting|.*push|.*pop_)")
WRITING_NAMES = re.compile(
    r"Tensor\.module_load$|"
    r"(?!operator|.*__$).*_$|.*\.(__)?(setitem|delitem|i(add|sub|mul|matmul|truediv|floordiv|mod|pow|and|or|xor|.shift))(__)?$"
)
RANDOM_NAMES = re.compile(
    r"dropout|gumbel_softmax|fractional_?max_?pool|multi_head_attention|rrelu|lowrank", re.IGNORECASE
)
TRUSTED_PACKAGES = ("torch.", "Tensor.", "aten.", "operator.", "math.", "builtins.getattr", "builtins.len")
SEQUENCE_OPERATORS = (operator.add, operator.mul, operator.getitem)
PURE_WRAPPERS = ("auto_functionalized", "executorch_call_delegate", "out_dtype", "triton_kernel_wrapper_functional")


@dataclass
class Conduct:
    """Its lists hold nodes, which stand for their storages; storages themselves; and the three things above."""

    writes: list[Hashable] = field(default_factory=list)
    reads: list[Hashable] = field(default_factory=list)
    """Beside its inputs."""
    views: list[Hashable] = field(default_factory=list)
    """Its results may share their memory."""


def storage_of(tensor: torch.Tensor) -> Hashable:
    return int(tensor.untyped_storage()._cdata) if torch._C._has_storage(tensor) else id(tensor)


def draws_numbers(name: str, settings: Mapping[str, Any]) -> bool:
    """Dropout and attention are marked as random, even where their settings switch that off."""
    switches = ("train", "training", "dropout_p", "dropout", *(("p",) if "dropout" in name else ()))
    return not any(isinstance(settings.get(key), int | float) and not settings[key] for key in switches)


def updated_statistics(name: str, settings: Mapping[str, Any]) -> list[Node]:
    if not HIDDEN_WRITERS.match(name) or False in (settings.get("training"), settings.get("use_input_stats")):
        return []
    return nodes_in((settings.get("running_mean"), settings.get("running_var")))


def of_operator(node: Node, signature: Signature) -> Conduct:
    arguments, name = arguments_of(node, signature), signature.name
    marked = [each for each in signature.parameters if each.is_aliased]
    conduct = Conduct(
        writes=[*nodes_in([arguments[each.name] for each in marked if each.is_written])],
        views=[*nodes_in([arguments[each.name] for each in marked])],
    )
    if name == "aten.detach_" and arguments["self"].target is torch.ops.aten.lift_fresh_copy.default:
        return Conduct(views=conduct.views)  # torch.tensor(...) is exported so, and changes nothing.
    if HIDDEN_VIEWS.match(name):
        conduct.views += node.all_input_nodes
    if CHECKS.match(name):
        conduct.reads.append(WORLD)
    elif not conduct.writes and (has_token(node) or not signature.has_results or node.is_impure(impure_random=False)):
        conduct.writes.append(WORLD)
    if signature.is_seeded and draws_numbers(name, arguments):
        conduct.writes.append(GENERATOR)
    conduct.writes += updated_statistics(name, arguments)
    return conduct


@cache
def namesakes_of(name: str) -> list[Signature]:
    """The overloads of the ATen operator that a function or a method is called after."""
    packet = getattr(torch.ops.aten, name.rpartition(".")[2], None)
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        return []
    overloads = [getattr(packet, each) for each in packet.overloads()]
    return [signature_of_overload(each) for each in overloads if not any(it.is_out for it in each._schema.arguments)]


def settings_of(node: Node, namesakes: list[Signature]) -> dict[str, Any]:
    if inspect.isfunction(node.target):
        parameters = inspect.signature(node.target).parameters
        return {key: each.default for key, each in parameters.items()} | dict(zip(parameters, node.args), **node.kwargs)
    return namesakes[0].bind(node.args, node.kwargs) if len(namesakes) == 1 else dict(node.kwargs)


def may_be_sequence(argument: object) -> bool:
    if not isinstance(argument, Node):
        return isinstance(argument, list | tuple)
    if (example := example_of(argument)) is not None:
        return isinstance(example, list | tuple)
    is_call = argument.op in ("call_function", "call_method") and argument.target not in SEQUENCE_OPERATORS
    namesakes = namesakes_of(name_of(argument)) if is_call else []
    return not namesakes or any(each.gives_several for each in namesakes)


def joins_sequences(node: Node) -> bool:
    """Python's `+` and `*` also join and repeat lists, whose tensors then are the very same."""
    if node.target is operator.add:
        return all(map(may_be_sequence, node.args))
    return node.target is operator.mul and any(map(may_be_sequence, node.args))


def of_function(node: Node, name: str) -> Conduct:
    namesakes = [] if node.target is operator.getitem else namesakes_of(name)
    settings, aten_name = settings_of(node, namesakes), namesakes[0].name if namesakes else ""
    conduct = Conduct(writes=[*nodes_in(node.kwargs.get("out"))], reads=[WORLD] if CHECKS.match(name) else [])
    if WRITING_NAMES.match(name) or settings.get("inplace"):
        conduct.writes += nodes_in(node.args[0]) if node.args else node.all_input_nodes
    is_view = any(each.is_aliased for signature in namesakes for each in signature.parameters)
    is_view = is_view or joins_sequences(node)
    conduct.views += (
        node.all_input_nodes if is_view or HIDDEN_VIEWS.match(aten_name) or not namesakes else conduct.writes
    )
    conduct.writes += updated_statistics(aten_name, settings)
    if settings.get("max_norm") is not None:
        conduct.writes += nodes_in(settings.get("weight"))
    if (RANDOM_NAMES.search(name) or any(each.is_seeded for each in namesakes)) and draws_numbers(name, settings):
        conduct.writes.append(GENERATOR)
    if MODE_SETTERS.match(name) or name == "Tensor.backward":
        conduct.writes.append(MODES)
    return conduct


def of_layer(node: Node, layer: torch.nn.Module) -> Conduct:
    """As in training, since a caller may switch to that after the graph has been cut."""
    weights, buffers = [*map(storage_of, layer.parameters())], [*map(storage_of, layer.buffers())]
    conduct = Conduct(writes=buffers, reads=weights + buffers, views=[] if weights else node.all_input_nodes)
    if getattr(layer, "inplace", False):
        conduct.writes += node.all_input_nodes
    if getattr(layer, "max_norm", None) is not None:
        conduct.writes += weights
    for part in layer.modules():
        has_dropout = bool(getattr(part, "dropout", 0))
        if has_dropout or RANDOM_NAMES.search(type(part).__name__):
            conduct.writes.append(GENERATOR)
    return conduct


def of_unknown(node: Node) -> Conduct:
    state: list[Hashable] = []
    if node.op == "call_module":
        state += map(storage_of, [*attribute_of(node).parameters(), *attribute_of(node).buffers()])
    return Conduct(writes=[*node.all_input_nodes, *state, WORLD, GENERATOR], views=node.all_input_nodes + state)


def conduct_of(node: Node) -> Conduct:
    """Of a call that has no graph inside."""
    if signature := signature_of(node):
        return of_operator(node, signature)
    if isinstance(node.target, torch._ops.OpOverloadPacket) and len(overloads := node.target.overloads()) == 1:
        return of_operator(node, signature_of_overload(getattr(node.target, overloads[0])))
    if is_input_check(node):
        return Conduct(reads=[WORLD])
    name = name_of(node)
    if is_higher_order(node):
        is_pure = node.target.__name__.startswith(PURE_WRAPPERS)
        return Conduct() if is_pure else of_unknown(node)
    if node.op == "call_module":
        layer = attribute_of(node)
        is_known = all(
            type(part).__module__.startswith("torch.nn.") and not (part._forward_hooks or part._forward_pre_hooks)
            for part in layer.modules()
        )
        return of_layer(node, layer) if is_known else of_unknown(node)
    return of_function(node, name) if name.startswith(TRUSTED_PACKAGES) else of_unknown(node)
