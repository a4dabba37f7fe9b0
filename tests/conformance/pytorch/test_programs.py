"""Random programs with views and writes give eager PyTorch's bits. TORCH_PROGRAMS=1000 tries more of them."""

import os
import random

import pytest
from programs import BACKENDS, STRATEGY, exported, program, reloaded, source_of, trace_of, traced
from torch.fx.passes.infra import partitioner as theirs
from torch.fx.passes.operator_support import create_op_support

import sgengine

COUNT = int(os.environ.get("TORCH_PROGRAMS", 60))
FORMS = {
    "exported": exported,
    "loaded": lambda module: reloaded(exported(module)),
    "traced": traced,
}


def random_support(seed):
    def is_supported(_, node):
        return node.op.startswith("call_") and random.Random(f"{seed} {node.name}").random() < 0.7

    return create_op_support(is_supported)


def as_module(graph):
    return graph.module() if hasattr(graph, "graph_signature") else graph


@pytest.mark.parametrize("seed", range(COUNT))
def test_a_strategy_and_the_stand_in_keep_every_bit(seed):
    make, shared = list(FORMS.values())[seed % len(FORMS)], seed % 5 == 0
    expected = trace_of(program(seed), shared)
    result = sgengine.torch.partition(make(program(seed)), STRATEGY, backend=BACKENDS[seed % 4], options={"seed": seed})
    assert trace_of(result.module, shared) == expected, source_of(seed)
    stand_in = sgengine.torch.CapabilityBasedPartitioner(as_module(make(program(seed))), random_support(seed), True)
    fused = stand_in.partition_and_fuse()
    assert hasattr(fused, "fused_0")
    assert trace_of(fused, shared) == expected, source_of(seed)


@pytest.mark.parametrize("seed", range(COUNT // 15))
def test_so_does_a_decomposed_program(seed):
    """Decomposition itself may change bits and random numbers, so the decomposed program is the judge."""
    first, second = (exported(program(seed)).run_decompositions() for _ in range(2))
    result = sgengine.torch.partition(first, STRATEGY, backend="fewest", options={"seed": seed})
    assert trace_of(result.module) == trace_of(second.module()), source_of(seed)


def test_the_programs_catch_a_partitioner_that_ignores_writes():
    def is_wrong(seed):
        fused = theirs.CapabilityBasedPartitioner(
            traced(program(seed)), random_support(seed), True
        ).partition_and_fuse()
        return trace_of(fused) != trace_of(program(seed))

    assert sum(map(is_wrong, range(40))) >= 5


@pytest.mark.parametrize("seed", range(COUNT))
def test_without_writes_the_stand_in_makes_no_more_partitions_than_torch(seed):
    module = as_module((traced if seed % 3 else exported)(program(seed, writes=False)))
    for singles in (False, True):
        ours, peer = (
            kind(module, random_support(seed), singles).propose_partitions()
            for kind in (sgengine.torch.CapabilityBasedPartitioner, theirs.CapabilityBasedPartitioner)
        )
        assert len(ours) <= len(peer), source_of(seed, writes=False)
