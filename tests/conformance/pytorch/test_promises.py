"""What a release offers may never break. These lists grow, and never shrink."""

import dataclasses
import inspect

import pytest

import sgengine.torch

STAND_IN = """graph_module operator_support allows_single_node_partition non_compute_ops
    allowed_single_node_partition_ops skip_horizontal_fusion"""


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("partition", "module strategy"),
        ("describe", "module path"),
        ("backend", "strategy compile decompositions"),
        ("ExecuTorchPartitioner", "strategy backend"),
        ("CapabilityBasedPartitioner", STAND_IN),
    ],
)
def test_a_name_keeps_its_arguments(name, arguments):
    released = arguments.split()
    assert name in sgengine.torch.__all__
    assert list(inspect.signature(getattr(sgengine.torch, name)).parameters)[: len(released)] == released


def test_the_objects_keep_their_members():
    assert {"module", "report"} <= {each.name for each in dataclasses.fields(sgengine.torch.Partitioned)}
    methods = {"propose_partitions", "fuse_partitions", "remove_bookend_non_compute_ops", "partition_and_fuse"}
    assert methods <= set(dir(sgengine.torch.CapabilityBasedPartitioner))
    assert sgengine.torch.backend("pointwise").reports == []
