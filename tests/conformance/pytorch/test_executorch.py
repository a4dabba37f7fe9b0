"""Models lower to XNNPACK through a strategy, run in ExecuTorch's runtime, and agree with eager PyTorch."""

import models
import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from executorch.runtime import Runtime
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import sgengine
from sgengine.torch import ExecuTorchPartitioner

ALL = "return { supported_ops = function() return true end, grouping = 'fewest', %s }"


def lowered(model, x, strategy, backend=None):
    """Gives a function that runs it, the operators that the host has, the number of delegates, and the report."""
    partitioner = ExecuTorchPartitioner(strategy, backend or XnnpackPartitioner())
    edge = to_edge_transform_and_lower(torch.export.export(model, (x,)), partitioner=[partitioner])
    ops = [node.target.__name__ for node in edge.exported_program().graph.nodes if node.op == "call_function"]
    # With any partitioner, ExecuTorch leaves a buffer that changes uninitialized unless it is asked.
    config = (
        ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["state"])]) if hasattr(model, "state") else None
    )
    program = Runtime.get().load_program(edge.to_executorch(config).buffer)
    method = program.load_method("forward")
    # The method does not keep its program alive.
    return (
        lambda x, _=program: method.execute([x])[0],
        ops,
        ops.count("executorch_call_delegate"),
        partitioner.reports[0],
    )


def relative_error(actual, expected):
    error = ((actual - expected).abs().max() / expected.abs().max()).item()
    print("relative error:", error)
    return error


def quantized(model, make_input):
    quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(is_per_channel=True))
    prepared = prepare_pt2e(torch.export.export(model, (make_input(1),)).module(), quantizer)
    for _ in range(8):
        prepared(make_input(1))
    return convert_pt2e(prepared)


def test_a_float_mobilenet(lua):
    model, make_input, _ = models.mobilenet()
    strategy = lua("return { supported_ops = function(node) return not node:is('@add') end, max_cost = 12 }")
    run, ops, count, report = lowered(model, make_input(1), strategy)
    x = make_input(1)
    assert relative_error(run(x), model(x)) < 1e-4
    assert "aten.add.Tensor" in ops and count == len(report["subgraphs"]) > 3


def test_an_int8_mobilenet_keeps_its_units_whole(lua):
    model, make_input, _ = models.mobilenet()
    model = quantized(model, make_input)
    run, ops, count, report = lowered(model, make_input(1), lua(ALL % "max_cost = 25"))
    x = make_input(1)
    assert relative_error(run(x), model(x)) < 0.05
    assert count == len(report["subgraphs"]) > 3 and not any("convolution" in op for op in ops)


def test_a_small_llama_with_light_nodes_left_to_the_host(lua):
    model, make_input, _ = models.llama(layers=1)
    heavy = "min_cost = 10, cost_of = function(node) return node:is('@fully_connected', '@matmul') and 10 or 1 end"
    run, _, count, report = lowered(model, make_input(1), lua(ALL % heavy))
    x = make_input(1)
    assert relative_error(run(x), model(x)) < 1e-4
    reasons = {each["reason"] for node in report["nodes"] for each in node["refusals"]}
    assert count == len(report["subgraphs"]) and reasons == {"device_refused", "too_small"}


class Small(torch.nn.Module):
    """It has a shared weight, and a buffer whose new value is two steps away from it."""

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 4)
        self.register_buffer("state", torch.zeros(1, 4))

    def forward(self, x):
        self.state.copy_((self.state + x) * x)
        return self.layer(torch.erf(self.layer(x).relu())).sigmoid() + self.state + self.layer.bias.erf()


def agrees_thrice(run, model):
    return all(relative_error(run(x), model(x)) < 1e-5 for x in torch.rand(3, 1, 4))


@pytest.mark.parametrize(
    "fields",
    ["min_cost = 100", "max_weight_bytes = 8", "max_count = 0", "trim = { 'aten.linear', '@elementwise' }"]
    + ["review_subgraph = function() return false end"],
)
def test_what_must_be_delegated_is_never_dropped(lua, fields):
    model = Small()
    with pytest.warns(UserWarning, match="2 further subgraphs took them: 'aten_linear_default'"):
        run, ops, count, report = lowered(model, torch.ones(1, 4), lua(ALL % fields))
    assert agrees_thrice(run, model) and count == len(report["subgraphs"])
    assert [node["subgraph"] for node in report["nodes"] if node["op"] == "aten.linear"] == ["required_0", "required_1"]


def test_an_operator_that_the_strategy_does_not_support_is_decomposed_for_the_host(lua, recwarn):
    model = Small()
    run, ops, count, _ = lowered(model, torch.ones(1, 4), lua("return { supported_ops = { '@relu', '@add' } }"))
    assert agrees_thrice(run, model) and count > 0 and ops.count("aten.addmm.default") == 2
    assert not any("further subgraph" in str(each.message) for each in recwarn)


def test_what_a_backend_keeps_apart_stays_apart(lua):
    model = Small()
    run, _, merged, _ = lowered(model, torch.ones(1, 4), lua(ALL % ""))
    _, _, apart, _ = lowered(model, torch.ones(1, 4), lua(ALL % ""), XnnpackPartitioner(per_op_mode=True))
    assert agrees_thrice(run, model) and merged == 2 and apart > 4


@pytest.mark.parametrize(
    "text", [ALL % "trim = { '@quantizing' }, max_cost = 7", "return { supported_ops = { '@relu' } }"]
)
def test_a_quantized_model_runs_whatever_is_dropped(lua, text):
    layers = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU(), torch.nn.Linear(6, 4)).eval()
    model, x = quantized(layers, lambda batch: models.images(batch, 8)), models.images(1, 8)
    with pytest.warns(UserWarning, match="further subgraphs took them"):
        run, *_ = lowered(model, x, lua(text))
    assert relative_error(run(x), model(x)) < 0.05


def test_the_backend_must_be_a_partitioner():
    with pytest.raises(sgengine.Error, match="expected the backend to be a partitioner"):
        ExecuTorchPartitioner("npu", XnnpackPartitioner)
