"""Each argument and method of the stand-in, beside torch's class."""

import operator

import pytest
import torch
from torch.fx import symbolic_trace
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.infra import partitioner as theirs
from torch.fx.passes.infra.partitioner import Partition
from torch.fx.passes.operator_support import OperatorSupport, chain, create_op_support

import sgengine
from sgengine.torch import CapabilityBasedPartitioner

X = torch.linspace(-2, 2, 16).reshape(4, 4)


def all_but(*refused):
    return create_op_support(lambda _, node: node.op.startswith("call_") and node.name not in refused)


def names(partitions):
    return sorted([node.name for node in each.nodes] for each in partitions)


def proposed(function, support, trace=symbolic_trace, bookends=False, **arguments):
    """What both classes propose."""
    found = []
    for kind in (CapabilityBasedPartitioner, theirs.CapabilityBasedPartitioner):
        partitioner = kind(trace(function), support, **arguments)
        partitions = partitioner.propose_partitions()
        if bookends:
            partitioner.remove_bookend_non_compute_ops(partitions)
        found.append(names(partitions))
    assert found[0] == found[1]
    return found[0]


def in_aten(function):
    return make_fx(function)(X)


def diamond(x):
    a = torch.relu(x)
    return torch.add(torch.sin(a), torch.cos(a)).neg()


def test_it_never_joins_nodes_around_one_that_is_left_out():
    assert proposed(diamond, all_but("sin"), allows_single_node_partition=True) == [["cos", "add", "neg"], ["relu"]]


def test_a_lone_node_stays_on_the_host_unless_it_is_allowed():
    assert proposed(diamond, all_but("sin")) == [["cos", "add", "neg"]]
    allowed = proposed(diamond, all_but("sin"), allowed_single_node_partition_ops=["torch.relu"])
    assert allowed == [["cos", "add", "neg"], ["relu"]]
    assert len(proposed(diamond, all_but("sin"), allowed_single_node_partition_ops=["torch.tanh"])) == 1


def test_non_compute_ops_do_not_count():
    assert proposed(diamond, all_but("sin"), non_compute_ops=["torch.cos"]) == []
    assert len(proposed(diamond, all_but("sin"), non_compute_ops=["torch.tanh"])) == 1


def test_parts_without_an_edge_are_joined_unless_that_is_skipped():
    def fork(x):
        a = torch.sin(x)
        return torch.relu(torch.cos(a)), torch.tanh(torch.exp(a))

    assert proposed(fork, all_but("sin")) == [["cos", "relu", "exp", "tanh"]]
    assert proposed(fork, all_but("sin"), skip_horizontal_fusion=True) == [["cos", "relu"], ["exp", "tanh"]]


def test_getitem_goes_with_its_tuple():
    def pick(x):
        high, where = torch.max(torch.relu(x), 0)
        return high.exp() + where

    found = proposed(pick, all_but("getitem_1"), in_aten, allows_single_node_partition=True)
    assert found == [["exp", "add"], ["relu", "max_1", "getitem", "getitem_1"]]
    assert proposed(pick, all_but("max_1"), in_aten, allows_single_node_partition=True) == [["exp", "add"], ["relu"]]


def test_bookends_go_and_inner_light_nodes_stay():
    def wrapped(x):
        return x.t().clone().relu().t().exp().clone().t()

    light = ["torch.ops.aten.t.default", "torch.ops.aten.clone.default"]
    assert proposed(wrapped, all_but(), in_aten, bookends=True, non_compute_ops=light) == [["relu", "t_1", "exp"]]


def test_a_bookend_between_a_write_and_a_reader_stays():
    def update(x):
        view = x.t()
        x.mul_(2)
        return view.clone().exp()

    module = symbolic_trace(update)
    for node in module.graph.find_nodes(op="call_method", target="clone"):
        node.op, node.target = "call_function", torch.clone
    partitioner = CapabilityBasedPartitioner(module, all_but("t"), True, non_compute_ops=["torch.clone"])
    partitions = partitioner.propose_partitions()
    partitioner.remove_bookend_non_compute_ops(partitions)
    assert names(partitions) == [["mul_", "clone", "exp"]]
    assert torch.equal(partitioner.fuse_partitions(partitions)(X.clone()), update(X.clone()))


class Layers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(4, 4), torch.nn.Linear(4, 4)
        self.scale = torch.nn.Parameter(torch.randn(4))

    def forward(self, x):
        return self.second(torch.sin(self.first(x) * self.scale + 1)) + x


def test_it_fuses_in_place_with_modules_weights_and_a_prefix():
    class Support(OperatorSupport):
        def is_node_supported(self, submodules, node):
            if node.op == "call_module":
                return isinstance(submodules[node.target], torch.nn.Linear)
            return node.op == "get_attr" or node.target in (operator.add, operator.mul)

    layers = Layers()
    module = symbolic_trace(layers)
    fused = CapabilityBasedPartitioner(module, Support(), True).partition_and_fuse(prefix="part")
    fused.graph.lint()
    assert fused is module
    assert [node.target for node in fused.graph.nodes] == ["x", "part1", torch.sin, "part0", "output"]
    assert fused.part1.first is layers.first and fused.part1.scale is layers.scale
    assert torch.equal(fused(X), layers(X))


def test_it_takes_a_table_of_support_and_a_chain():
    support = chain(OperatorSupport({"torch.relu": None, "torch.cos": None, "torch.sin": None}), all_but("sin"))
    assert proposed(diamond, support) == [["relu", "cos"]]


def test_a_second_fusion_keeps_the_first_one_and_its_writes():
    def update(x):
        view = x.t()
        x.mul_(2).add_(1)
        return view.sin().exp()

    module = CapabilityBasedPartitioner(symbolic_trace(update), all_but("t", "sin", "exp"), True).partition_and_fuse()
    module = CapabilityBasedPartitioner(module, all_but("fused_0"), True).partition_and_fuse()
    assert len(module.graph.find_nodes(op="call_module")) == 3
    assert torch.equal(module(X.clone()), update(X.clone()))


def test_partitions_that_the_caller_has_edited_are_checked():
    module = symbolic_trace(diamond)
    nodes, before = {node.name: node for node in module.graph.nodes}, module.code
    partitioner = CapabilityBasedPartitioner(module, all_but())
    for groups, words in (
        ([["relu", "add"]], "cycle"),
        ([["sin"], ["sin", "cos"]], "fused_1: expected"),
        ([["x"]], "no inputs"),
    ):
        with pytest.raises(sgengine.Error, match=words):
            partitioner.fuse_partitions([Partition(nodes=map(nodes.get, each)) for each in groups])
    module.recompile()
    assert module.code == before
    fused = partitioner.fuse_partitions([Partition(nodes=[nodes["cos"], nodes["relu"]]), Partition()])
    assert torch.equal(fused(X), diamond(X))


def halve(tensor):
    tensor.mul_(0.5)


torch.fx.wrap("halve")


class Layered(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        early = torch.sin(x)
        return early + self.layer(x) + torch.cos(x)


def setting(x):
    early = torch.sin(x)
    if isinstance(x, torch.fx.Proxy):  # It has no __setitem__, but Dynamo's graphs have such nodes.
        x.tracer.create_proxy("call_function", operator.setitem, (x, 0, 1), {})
    else:
        x[0] = 1
    return early + torch.cos(x)


def into(x):
    early = torch.sin(x)
    torch.exp(x, out=x)
    return early + torch.cos(x)


def by_helper(x):
    early = torch.sin(x)
    halve(x)
    return early + torch.cos(x)


@pytest.mark.parametrize(
    "function, count",
    [(Layered(torch.nn.ReLU(True)), 2), (Layered(torch.nn.ReLU()), 1), (setting, 2), (into, 2), (by_helper, 2)],
)
def test_writes_without_a_schema_are_seen(function, count):
    support = create_op_support(lambda _, node: node.target in (torch.sin, torch.cos, operator.add))
    fused = CapabilityBasedPartitioner(symbolic_trace(function), support, True).partition_and_fuse()
    assert sum(node.name.startswith("fused") for node in fused.graph.nodes) == count
    assert torch.equal(fused(X.clone()), function(X.clone()))


def test_a_subclass_may_say_what_is_supported():
    class Picky(CapabilityBasedPartitioner):
        def _is_node_supported(self, node):
            return node.name != "exp"

    partitions = Picky(symbolic_trace(lambda x: x.sin().cos().exp()), all_but(), True).propose_partitions()
    assert names(partitions) == [["sin", "cos"]]


@torch.library.custom_op("stand_in::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


def test_an_operator_of_ones_own_goes_by_its_schema():
    def function(x):
        return x.sin(), torch.ops.stand_in.twice(x), x.cos()

    assert proposed(function, all_but("twice"), allows_single_node_partition=True) == [["sin", "cos"]]
