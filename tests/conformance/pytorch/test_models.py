"""ResNet, ViT and Llama, exported with dynamic shapes and under torch.compile."""

import models
import pytest
import torch
from programs import reloaded

import sgengine

STRATEGY = """return {
  supported_ops = function(node) return not node:is("@max_pool", "@attention", "@rsqrt", "@gelu") end,
  grouping = "fewest",
  max_cost = 40,
}"""


@pytest.mark.parametrize("name", ["resnet", "vit", "llama"])
def test_an_export_gives_the_bits_of_eager_at_other_sizes(lua, name):
    model, make_input, dynamic = getattr(models, name)()
    program = torch.export.export(model, (make_input(2),), dynamic_shapes=(dynamic,))
    for each, strategy in ((program, "npu"), (program, lua(STRATEGY)), (reloaded(program), lua(STRATEGY))):
        result = sgengine.torch.partition(each, strategy)
        assert len(result.report["subgraphs"]) > (strategy != "npu")
        for x in (make_input(2), make_input(5, 11) if name == "llama" else make_input(5)):
            assert torch.equal(result.module(x), model(x))


def test_bounds_placement_and_pipelines_work(lua):
    model, make_input, _ = models.llama(layers=4)
    x = make_input(2)
    program = torch.export.export(model, (x,))
    bounded = lua("return { supported_ops = function() return true end, max_weight_bytes = 40000 }")
    placed = lua("""return sg.partitioner("board"):add_placement("place", {
      host = { flops = 1e9, bandwidth = 1e10 },
      devices = { { name = "npu", supported_ops = { "@fully_connected", "@elementwise", "@reshape" },
                    flops = 1e12, bandwidth = 1e11, link = 1e10, launch = 1e-6 } },
    })""")
    stages = {"stages": 2, "cut_at": "blocks", "flops": 1e9}
    results = [sgengine.torch.partition(program, each) for each in (bounded, placed)]
    results.append(sgengine.torch.partition(program, "pipeline", options=stages))
    assert all(torch.equal(each.module(x), model(x)) for each in results)
    weights = [each["weight_bytes"] for each in results[0].report["subgraphs"]]
    assert max(weights) <= 40000 < sum(each.nbytes for each in model.parameters()) <= sum(weights)
    (estimate,) = results[1].report["estimates"]
    assert estimate["seconds"] < estimate["host_only"] / 2
    first, second = results[2].report["subgraphs"]
    assert first["flops"] == second["flops"]


@pytest.mark.parametrize("name", ["resnet", "vit", "llama"])
def test_gradients_agree_under_torch_compile(lua, name):
    model, make_input, _ = getattr(models, name)()
    compiled_names = []

    def compile_subgraph(module):
        compiled_names.append(module.meta["subgraph"]["name"])
        return lambda *inputs: module(*inputs)

    def gradients(function, x):
        output = function(x)
        return output, torch.autograd.grad(output.square().sum(), list(model.parameters()))

    backend = sgengine.torch.backend(lua(STRATEGY), compile=compile_subgraph)
    compiled = torch.compile(model, backend=backend)
    for batch in (2, 3) if name == "vit" else (2,):
        x = make_input(batch)
        torch.testing.assert_close(gradients(compiled, x), gradients(model, x))
    assert len(backend.reports) >= 2
    assert compiled_names == [each["name"] for report in backend.reports for each in report["subgraphs"]]


class Broken(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.second = torch.nn.Linear(4, 64), torch.nn.BatchNorm1d(64), torch.nn.Linear(64, 4)

    def forward(self, x):
        x.mul_(2)
        y = self.norm(self.first(x))
        torch._dynamo.graph_break()
        return self.second(y.relu_()) + x


@pytest.mark.parametrize("has_gradients", [False, True])
def test_graph_breaks_writes_and_dynamic_sizes(lua, has_gradients):
    eager, model = Broken(), Broken()
    model.load_state_dict(eager.state_dict())
    backend = sgengine.torch.backend(lua(STRATEGY))
    compiled = torch.compile(model, backend=backend, dynamic=True)
    for batch in (3, 5):
        x = torch.randn(batch, 4)
        ours, theirs = x.clone(), x.clone()
        with torch.set_grad_enabled(has_gradients):
            torch.testing.assert_close(
                (compiled(ours), ours, model.state_dict()), (eager(theirs), theirs, eager.state_dict())
            )
    assert len(backend.reports) == (4 if has_gradients else 2)


def test_weights_count_under_torch_compile_and_a_compiler_makes_real_tensors(lua):
    model = torch.nn.Sequential(*(torch.nn.Linear(8, 8, bias=False) for _ in range(3)))

    def doubling(module):
        two = torch.tensor(2.0)
        return lambda *inputs: module(*inputs) * two

    backend = sgengine.torch.backend(lua("return { supported_ops = { '@matmul' }, max_weight_bytes = 256 }"), doubling)
    with torch.no_grad():
        x = torch.randn(2, 8)
        assert torch.equal(torch.compile(model, backend=backend)(x), 8 * model(x))
    assert [each["weight_bytes"] for each in backend.reports[0]["subgraphs"]] == [256] * 3


@pytest.mark.parametrize(("training", "weight_bytes"), [(False, 16), (True, 0)])
def test_a_buffer_that_is_written_is_no_weight_under_torch_compile(lua, training, weight_bytes):
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("count", torch.ones(4))

        def forward(self, x):
            y = x * self.count
            if self.training:
                self.count += 1
            return y

    backend = sgengine.torch.backend(lua("return { supported_ops = { '@multiply' }, max_weight_bytes = 256 }"))
    torch.compile(Counter().train(training), backend=backend)(torch.ones(4))
    assert backend.reports[0]["subgraphs"][0]["weight_bytes"] == weight_bytes


def test_a_compiler_must_give_something_to_call(lua):
    with pytest.raises(Exception, match="subgraph_0: expected compile to give a function or a module, got NoneType"):
        torch.compile(lambda x: x.sin(), backend=sgengine.torch.backend(lua(STRATEGY), lambda _: None))(torch.ones(2))
