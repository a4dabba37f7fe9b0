"""Prints the times for pytorch.py, in CPU seconds with those of child processes. It runs in PyTorch's environment."""

import gc
import json
import resource
import tempfile
from pathlib import Path

import models
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch.fx.passes.infra import partitioner as theirs
from torch.fx.passes.operator_support import create_op_support

from sgengine.torch import CapabilityBasedPartitioner, ExecuTorchPartitioner
from sgengine.torch._description import Description
from sgengine.torch._engine import report_on

REFUSED = (torch.ops.aten.scaled_dot_product_attention.default, torch.ops.aten.rsqrt.default)
SUPPORT = create_op_support(lambda _, node: node.op == "call_function" and node.target not in REFUSED)
STRATEGY = (
    'return { supported_ops = function(node) return not node:is("@attention", "@rsqrt") end, grouping = "fewest" }'
)


def clock():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def best_of(rounds, action):
    times = []
    for _ in range(rounds):
        gc.collect()
        start = clock()
        result = action()
        times.append(clock() - start)
    return min(times), result


def export(layers):
    model, make_input, _ = models.llama(layers)
    return torch.export.export(model, (make_input(1),))


def proposing(layers, strategy):
    module = export(layers).module()
    times = {"layers": layers, "nodes": len(module.graph.nodes)}
    times["stand_in"], ours = best_of(3, lambda: CapabilityBasedPartitioner(module, SUPPORT, True).propose_partitions())
    times["strategy"], _ = best_of(3, lambda: report_on(Description.of(module).graph(), strategy, {}))
    if layers <= 32:
        times["torch"], peer = best_of(
            1, lambda: theirs.CapabilityBasedPartitioner(module, SUPPORT, True).propose_partitions()
        )
        assert len(ours) <= len(peer)
    return times | {"partitions": len(ours)}


def lowering(strategy):
    times = {}

    class Timed(ExecuTorchPartitioner):
        def partition(self, program):
            def afresh(partitioner):
                for node in program.graph.nodes:
                    node.meta.pop("delegation_tag", None)
                return partitioner(program)

            times["xnnpack"], _ = best_of(3, lambda: afresh(self.backend.partition))
            times["strategy"], result = best_of(3, lambda: afresh(super(Timed, self).partition))
            return result

    program = export(4)
    partitioner = ExecuTorchPartitioner(strategy, XnnpackPartitioner())
    times["lowering"], _ = best_of(1, lambda: to_edge_transform_and_lower(program, partitioner=[partitioner]))
    to_edge_transform_and_lower(program, partitioner=[Timed(strategy, XnnpackPartitioner())])
    return times


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "strategy.lua")
    path.write_text(STRATEGY)
    print(json.dumps({"llamas": [proposing(each, path) for each in (16, 32, 80)], "executorch": lowering(path)}))
