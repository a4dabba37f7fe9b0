"""What a strategy sees of a PyTorch graph."""

import json
import subprocess
import sys

import models
import pytest
import torch
import torch.nn.functional as F
from programs import reloaded
from torch.utils.flop_counter import FlopCounterMode

import sgengine


class Function(torch.nn.Module):
    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            self.register_buffer(name, member) if type(member) is torch.Tensor else setattr(self, name, member)

    def forward(self, x):
        return self.function(self, x)


def export(function, x, dynamic=None, **members):
    return torch.export.export(Function(function, **members), (x,), dynamic_shapes=dynamic and (dynamic,))


@pytest.fixture
def ask(lua, capsys):
    """Gives the value of an expression in Lua, in which `graph` is the graph and `n` has its nodes by name."""

    def evaluate(program, expression, **flags):
        strategy = f"""return {{ supported_ops = {{}}, recurse = false, keep_together = function(graph)
          local n = setmetatable({{}}, {{ __index = function(_, name) return assert(graph:get_node(name), name) end }})
          print(require("cjson").encode({expression}))
          return {{}}
        end }}"""
        capsys.readouterr()
        sgengine.torch.partition(program, lua(strategy), **flags)
        return json.loads(capsys.readouterr().out)

    return evaluate


def test_torch_loads_only_when_it_is_used():
    script = "import sys, sgengine.torch; assert 'torch' not in sys.modules; print(*sgengine.torch.__all__)"
    names = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"CapabilityBasedPartitioner", "ExecuTorchPartitioner", "backend", "describe", "partition"} <= set(names)
    assert all(callable(getattr(sgengine.torch, name)) for name in names)


@pytest.mark.parametrize("load", [lambda each: each, reloaded])
def test_arguments_have_their_names_and_defaults(ask, load):
    conv = torch.nn.Conv2d(4, 6, 3, stride=(2, 1), groups=2, bias=False)
    program = load(export(lambda m, x: m.conv(x).softmax(1).clamp(max=float("inf")), torch.ones(1, 4, 9, 9), conv=conv))
    attrs = {"overload": "default", "stride": [2, 1], "padding": [0, 0], "dilation": [1, 1], "groups": 2}
    assert ask(program, "n.conv2d.attrs") == attrs
    assert ask(program, "{ n.conv2d:input('weight').shape, n.conv2d:input('bias') == nil }") == [[6, 2, 3, 3], True]
    assert ask(program, "{ n.softmax:param('dtype') == nil, n.clamp:param('max') == math.huge }") == [True, True]
    meaning = "{ n.conv2d.meaning.kernel, n.conv2d.meaning.strides, n.softmax.meaning.axis, n.conv2d.flops }"
    assert ask(program, meaning) == [[3, 3], [2, 1], -3, 2 * 6 * 4 * 7 * 18]


def test_an_empty_first_input_does_not_change_the_axis_of_a_concat(ask):
    program = export(lambda m, x: torch.cat([m.empty, x, x]), torch.ones(1, 2, 3, 4), empty=torch.ones(0))
    assert ask(program, "n.cat.meaning.axis") == -4


def test_sizes_are_symbols_and_their_arithmetic_has_the_kind_shape(ask):
    program = export(lambda m, x: x.reshape(x.shape[0] * 2, 2).exp(), torch.ones(3, 4), {0: torch.export.Dim.AUTO})
    symbol = ask(program, "n.x.outputs[1].shape[1]")
    assert ask(program, "{ n.exp.outputs[1].shape, n.reshape:param('shape') }") == [[f"2*{symbol}", 2]] * 2
    assert ask(program, "{ n.mul.kind, n.mul.outputs[1].dtype, n.exp.kind }") == ["shape", "scalar", "data"]
    assert ask(program, "n.exp.flops", dim={symbol: 5}) == ask(program, "n.exp.flops", shape={"x": (5, 4)}) == 20


@pytest.mark.parametrize("load", [lambda each: each, reloaded])
def test_only_what_never_changes_is_constant(ask, load):
    def forward(m, x):
        m.count[0].add_(1)
        scratch = torch.zeros(4)
        scratch[1:].add_(x[1:])
        return x * m.table * m.count + torch.arange(4) + scratch + torch.rand(4) + torch.tensor(2.0)

    program = load(export(forward, torch.ones(4), table=torch.ones(4), count=torch.ones(4)))
    kinds = "{ n.detach_.kind, n.table.kind, n.arange.kind, n.count.kind, n.zeros.kind, n.rand.kind, n.x.kind }"
    assert ask(program, kinds) == ["constant", "constant", "constant", "data", "data", "data", "data"]


def described(program, folder):
    sgengine.torch.describe(program, folder / "graph.json")
    return json.loads((folder / "graph.json").read_text())


def test_only_a_weight_of_one_number_is_written_out(tmp_path):
    program = export(lambda m, x: x * m.one * m.two, torch.ones(2), one=torch.tensor([3.0]), two=torch.ones(2))
    elements = {each["name"]: each.get("elements") for each in described(program, tmp_path)["inputs"]}
    assert elements == {"one": [3.0], "two": None, "x": None}


@pytest.mark.parametrize(("step", "is_unchanged"), [(torch.Tensor.add, True), (torch.Tensor.add_, False)])
def test_an_input_of_a_body_stands_for_the_outer_value_unless_it_is_written(step, is_unchanged, tmp_path):
    def forward(m, x):
        y = x.sin()
        with torch.no_grad():
            return step(y, 1).exp()

    nodes = described(export(forward, torch.ones(2)), tmp_path)["nodes"]
    (body,) = (body for node in nodes for body in node.get("bodies", []))
    assert ("outer" in body["inputs"][0]) == is_unchanged


def test_a_subgraph_gives_nothing_that_has_no_reader(lua):
    program = export(lambda m, x: (x.cos(), x.sin().exp())[1], torch.ones(2))
    module = sgengine.torch.partition(program, lua('return { supported_ops = { "aten.sin", "aten.cos" } }')).module
    given = [module.get_submodule(f"subgraph_{each}").graph.output_node().all_input_nodes for each in range(2)]
    assert [node.name for nodes in given for node in nodes] == ["sin"]


def test_a_node_knows_its_module_and_its_line(ask, lua, tmp_path):
    def forward(m, x):
        return m.layers(x)

    program = export(forward, torch.ones(4), layers=torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Linear(4, 4)))
    metadata = ask(program, "n.linear.metadata")
    assert (metadata["module"], metadata["module_class"]) == ("layers.1", "Linear")
    assert metadata["source"].startswith("test_description.py:") and "return " in metadata["source"]
    sgengine.torch.describe(program, tmp_path / "graph.json")
    assert __file__ not in (tmp_path / "graph.json").read_text()
    command = [sgengine._command.find_command(), "explain", "npu", tmp_path / "graph.json", "linear"]
    assert f"it comes from {metadata['source']}\n" in subprocess.run(command, capture_output=True, text=True).stdout


MATCHES = ", ".join(f"#graph:match(sg.patterns.{each})" for each in ("rms_norm", "rotary", "silu", "attention"))


@pytest.mark.parametrize("form", [lambda each: each, reloaded, lambda each: each.run_decompositions({})])
def test_the_shipped_patterns_match_in_a_llama(ask, form):
    model, make_input, dynamic = models.llama(attention="eager")
    program = form(torch.export.export(model, (make_input(2),), dynamic_shapes=(dynamic,)))
    assert ask(program, f"{{ {MATCHES} }}") == [5, 4, 2, 2]
    assert ask(program, "{ n.linear.block, n.linear_7.block, n.linear_14.block == nil }") == [0, 1, True]


def test_a_formula_minds_alpha_and_the_rounding_mode(ask):
    def forward(m, x):
        return x + x.sin(), torch.add(x, x.cos(), alpha=2), x / x.exp(), torch.div(x, x.tanh(), rounding_mode="floor")

    counts = "{ #graph:match(function(op, a, b) return a + b end), #graph:match(function(op, a, b) return a / b end) }"
    assert ask(export(forward, torch.ones(4)), counts) == [1, 1]


def test_attention_with_a_filled_mask_matches(ask):
    def forward(m, x):
        return (x @ x.transpose(-1, -2) * 0.5).masked_fill(m.mask, float("-inf")).softmax(-1) @ x

    program = export(forward, torch.ones(2, 4, 4), mask=torch.ones(4, 4).triu(1) > 0)
    assert ask(program, "#graph:match(sg.patterns.attention)[1].nodes") == 5


HEAVY = """(function()
  local total = 0
  for _, node in ipairs(graph.nodes) do
    local flops = assert(node.flops, node.op)
    if node:is("@convolution", "@fully_connected", "@matmul", "@attention") then total = total + flops end
  end
  return total
end)()"""


@pytest.mark.parametrize("name", ["resnet", "vit", "llama"])
def test_the_flops_of_products_are_those_that_torch_counts(ask, name):
    model, make_input, _ = getattr(models, name)()
    x = make_input(2)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model(x)
    # The rotary frequencies of a Llama take a product too, in a body.
    assert ask(torch.export.export(model, (x,)), HEAVY) == pytest.approx(counter.get_total_flops(), rel=1e-3)


def test_windows_mean_what_they_compute(ask):
    def forward(m, x):
        y = F.conv_transpose2d(F.conv2d(x, m.w, padding="same"), m.w, stride=2, output_padding=1)
        return F.adaptive_avg_pool2d(F.max_pool2d(F.pad(y, (1, 2, 3, 4)), 3, padding=1), 1)

    program = export(forward, torch.ones(1, 2, 8, 8), w=torch.ones(2, 2, 2, 4))
    pads = "{ n.conv2d.meaning.pads, n.pad.meaning.pads, n.max_pool2d.meaning.pads, n.max_pool2d.meaning.strides }"
    assert ask(program, pads) == [[0, 1, 1, 2], [0, 0, 3, 1, 0, 0, 4, 2], [1, 1, 1, 1], [3, 3]]
    assert ask(program, "n.adaptive_avg_pool2d.meaning.kernel") == [8, 8]
    both = "{ n.convolution.meaning_name, n.convolution_1.meaning_name, n.convolution.meaning_name }"
    assert ask(program.run_decompositions(), both) == ["convolution", "transposed_convolution", "convolution"]


def test_quantized_values_have_their_scales(ask):
    import torch.ao.quantization.fx._decomposed  # noqa: F401 (it defines the operators)

    ops = torch.ops.quantized_decomposed

    def forward(m, x):
        weight = ops.dequantize_per_channel(m.w, m.scales, None, 0, -127, 127, torch.int8)
        whole = ops.quantize_per_tensor(x, 0.1, 3, -128, 127, torch.int8)
        return F.linear(ops.dequantize_per_tensor(whole, 0.1, 3, -128, 127, torch.int8), weight)

    program = export(forward, torch.ones(4), w=torch.ones(2, 4, dtype=torch.int8), scales=torch.tensor([0.5, 0.25]))
    assert ask(program, "n.quantize_per_tensor.outputs[1].quantization") == {"scales": [0.1], "zero_points": [3]}
    assert ask(program, "n.w.outputs[1].quantization") == {"scales": [0.5, 0.25], "zero_points": [0, 0], "axis": 0}
    assert ask(program, "#sg.qdq_groups(graph)[1]") == 3


def test_wrong_requests_are_refused(lua, tmp_path):
    program = export(lambda m, x: x.clone().exp() + 0, torch.ones(4))
    with pytest.raises(sgengine.Error, match="a pass cannot edit a plain graph"):
        sgengine.torch.partition(program, "npu", passes=[lua("return function(g) g:remove_node(g.nodes[3]) end")])
    with pytest.raises(sgengine.Error, match="--form functions .* plain"):
        sgengine.torch.partition(program, "npu", form="functions")
    with pytest.raises(sgengine.Error, match="expected a GraphModule or an ExportedProgram, got ReLU"):
        sgengine.torch.partition(torch.nn.ReLU(), "npu")
    with pytest.raises(sgengine.Error, match="missing/graph.json: cannot write"):
        sgengine.torch.describe(program, tmp_path / "missing/graph.json")
    sgengine.torch.describe(program, tmp_path / "graph.json")
    with pytest.raises(sgengine.Error, match="a plain graph only describes a program"):
        sgengine.verify(tmp_path / "graph.json", tmp_path / "graph.json")


def test_numbers_and_words_at_the_edges_of_json_arrive_unchanged(ask):
    program = export(lambda m, x: m.Infinity(x * 2**63), torch.ones(2), Infinity=torch.nn.ReLU())
    assert ask(program, "{ n.mul.inputs[2].dtype, n.relu.metadata.module }") == ["uint64", "Infinity"]


def test_an_input_keeps_a_name_that_fx_would_change(ask):
    program = torch.export.export(torch.nn.ReLU(), (torch.ones(3),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    assert ask(program, "n.relu.flops", shape={"input": (5,)}) == 5
