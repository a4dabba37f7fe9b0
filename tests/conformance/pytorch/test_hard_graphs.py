"""Graphs that have more than tensors flowing along their edges."""

import pytest
import torch
from programs import BACKENDS, STRATEGY, reloaded
from test_description import export
from torch._higher_order_ops.scan import scan
from torch._higher_order_ops.while_loop import while_loop

import sgengine

FORMS = {"live": lambda each: each, "loaded": reloaded, "decomposed": lambda each: each.run_decompositions()}
X = torch.linspace(-1, 2, 12).reshape(3, 4)


def calls(module):
    return [node for node in module.graph.nodes if node.op == "call_module" and node.target != "_guards_fn"]


def all_but(lua, *ops):
    refused = " or ".join(f"node.op == '{op}'" for op in ops) or "false"
    return lua(f"return {{ grouping = 'fewest', supported_ops = function(node) return not ({refused}) end }}")


def branches(m, x):
    y = torch.cond(x.sum() > 0, lambda x: m.layer(x).sin().exp(), lambda x: x.cos().sin().neg(), (x,))
    return m.layer(y)


def loop(m, x):
    start = torch.zeros((), dtype=torch.int64)
    return while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, m.layer(x).sin().exp()), (start, x))[1]


def scanning(m, x):
    return scan(lambda carry, row: ((carry + row).sin().exp(), carry * 2), torch.zeros(4), x)[1]


def blocks(m, x):
    before = m.state * x.sin()
    with torch.no_grad():
        m.state.add_(x.exp().sin().sum(0))
    with torch.autocast("cpu", torch.bfloat16):
        y = m.layer(x).sin()
    return before + m.state + y


def scalars(m, x):
    count = (x > 0).sum().item()
    torch._check(count >= 0)
    return torch.ones(count).sum() + x[x > 0].sin().sum() + x.shape[0] * x.sin()


def tuples(m, x):
    values, indices = x.topk(2)
    first, _, third = x.sin().unbind(0)
    return values.sin() + indices, first * third, torch.var_mean(x)[1]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("function", [branches, loop, scanning, blocks, scalars, tuples])
def test_they_compute_the_same_however_they_are_cut(lua, function, form):
    layer = torch.nn.Linear(4, 4).requires_grad_(False)
    dynamic = {0: torch.export.Dim.AUTO} if function in (branches, scalars) else None
    program = FORMS[form](export(function, X, dynamic, layer=layer, state=torch.zeros(4)))
    strategies = [(all_but(lua), {}), (all_but(lua, "aten.sin"), {})]
    strategies += [(STRATEGY, {"backend": name, "options": {"seed": seed}}) for seed, name in enumerate(BACKENDS)]

    def results(module):
        if hasattr(module, "state"):
            module.state.zero_()
        return [module(each) for each in (X, -X)]

    expected = results(program.module())
    for strategy, flags in strategies:
        torch.testing.assert_close(
            results(sgengine.torch.partition(program, strategy, **flags).module), expected, rtol=0, atol=0
        )
    torch.testing.assert_close(results(program.module()), expected, rtol=0, atol=0)


def test_a_strategy_goes_into_bodies_and_sees_their_constants(lua):
    program = export(branches, X, layer=torch.nn.Linear(4, 4))
    strategy = lua(
        "return { supported_ops = { ['aten.linear'] = function(n) return n:input('weight').is_constant end } }"
    )
    before = program.graph_module.true_graph_0.code
    result = sgengine.torch.partition(program, strategy)
    assert sorted(each.get("bodies", []) for each in result.report["subgraphs"]) == [[], [0]]
    assert [len(calls(each)) for each in (result.module, result.module.true_graph_0, result.module.false_graph_0)] == [
        1,
        1,
        0,
    ]
    assert program.graph_module.true_graph_0.code == before


def test_a_body_that_serves_twice_is_cut_in_each_place(lua):
    module = export(branches, X, layer=torch.nn.Linear(4, 4)).module()
    (cond,) = module.graph.find_nodes(op="call_function", target=torch.ops.higher_order.cond)
    cond.update_arg(2, cond.args[1])
    module.recompile()
    result = sgengine.torch.partition(module, lua("return { supported_ops = { 'aten.sin', 'aten.exp' } }"))
    assert len(result.report["subgraphs"]) == 2
    assert all(torch.equal(result.module(each), module(each)) for each in (X, -X))


def printing(m, x):
    torch.ops.aten._print("first")
    y = x.sin()
    torch.ops.aten._print("second")
    torch._assert_async(y.sum() > 0, "it is not positive")
    m.state.add_(1)
    torch.ops.aten._print("third")
    return y.exp()


@pytest.mark.parametrize("form", FORMS)
def test_effects_and_assertions_run_and_keep_their_order(lua, capfd, form):
    program = FORMS[form](export(printing, X, state=torch.zeros(1)))
    late = """return { grouping = "fewest",
        supported_ops = function(node) return node.attrs.s ~= "first" and node.op ~= "aten.gt" end }"""
    for strategy in (all_but(lua), lua(late), all_but(lua, "aten._print"), all_but(lua, "aten._assert_async")):
        result = sgengine.torch.partition(program, strategy)
        assert "aten._print" in [node["op"] for node in result.report["nodes"]]
        assert not any(each["reason"] == "not_runnable" for node in result.report["nodes"] for each in node["refusals"])
        capfd.readouterr()
        result.module(X)
        assert capfd.readouterr().out.split() == ["first", "second", "third"]
        count = result.module.state.item()
        with pytest.raises(RuntimeError, match="it is not positive"):
            result.module(-X)
        assert result.module.state.item() == count


def test_dropout_and_attention_hold_nothing_up_when_they_are_off(lua):
    def count(p, training):
        def forward(m, x):
            dropped = torch.nn.functional.dropout(x, p, training)
            middle = torch.nn.functional.scaled_dot_product_attention(x[None], x[None], x[None], dropout_p=p * training)
            return dropped, middle, torch.nn.functional.dropout(x, p, training)

        strategy = lua("return { grouping = 'fewest', supported_ops = { '@dropout' } }")
        return len(sgengine.torch.partition(export(forward, X), strategy).report["subgraphs"])

    assert [count(0.5, True), count(0.5, False), count(0.0, True)] == [2, 1, 1]


def test_a_subgraph_may_have_any_name(lua):
    strategy = lua("""local names = { "forward", "if", "a.b'); raise SystemExit #", "1" }
        return { supported_ops = { "aten.sin" },
          review_subgraph = function(s) s.name = names[s.id + 1] return true end }""")
    program = export(lambda m, x: x.sin().cos().sin().cos().sin().cos().sin(), X)
    module = sgengine.torch.partition(program, strategy).module
    assert [module.get_submodule(each.target).meta["subgraph"]["name"] for each in calls(module)][:2] == [
        "forward",
        "if",
    ]
    assert torch.equal(module(X), program.module()(X))


def test_an_exposed_value_is_a_result_of_its_module(lua):
    program = export(lambda m, x: x.sin().cos(), X)
    exposing = "expose = function(graph) return graph:get_node('sin').outputs end"
    for fields, expected in ((exposing, (X.sin(), X.sin().cos())), ("", X.sin().cos())):
        module = sgengine.torch.partition(
            program, lua(f"return {{ supported_ops = {{ '@elementwise' }}, {fields} }}")
        ).module
        torch.testing.assert_close((module.subgraph_0(X), module(X)), (expected, X.sin().cos()), rtol=0, atol=0)


@torch.library.custom_op("sgengine_tests::bump", mutates_args=("x",))
def bump(x: torch.Tensor, note: str) -> None:
    x.add_(1)


@pytest.mark.parametrize("form", FORMS)
def test_a_custom_operator_that_writes_keeps_its_place(lua, form):
    def forward(m, x):
        y = x.sin()
        view = y.t()
        before = view.cos()
        bump(y, 'Infinity "\u00e9')
        return before + view.exp()

    strategy = lua("return { supported_ops = { '@elementwise', '@view' }, grouping = 'fewest' }")
    result = sgengine.torch.partition(FORMS[form](export(forward, X)), strategy)
    assert len(result.report["subgraphs"]) == 2 and torch.equal(result.module(X), forward(None, X))


def test_two_inputs_may_be_one_tensor(lua):
    def forward(x, y):
        before = y.sin()
        x.add_(1)
        return before + y.cos()

    strategy = lua("return { supported_ops = { 'Tensor.sin', 'Tensor.cos', 'operator.add' }, grouping = 'fewest' }")
    module, ours, theirs = (
        sgengine.torch.partition(torch.fx.symbolic_trace(forward), strategy).module,
        X.clone(),
        X.clone(),
    )
    assert torch.equal(module(ours, ours), forward(theirs, theirs))


def write_with_a_view(m, x):
    y = x + 1
    row = y[0]
    return y.mul_(y.sigmoid()).sum(), row * 2


def write_of_the_input(m, x):
    return x.mul_(x.sigmoid())


def write_through_a_view(m, x):
    y = x.flatten()
    return y.mul_(y.sigmoid())


def write_to_an_argument(m, x):
    y = x + 1
    return y * torch.sigmoid(y, out=x)


def write_that_nothing_sees(m, x):
    y = x + 1
    return y.mul_(y.sigmoid())


@pytest.mark.parametrize(
    "function",
    [write_with_a_view, write_of_the_input, write_through_a_view, write_to_an_argument, write_that_nothing_sees],
)
def test_a_kernel_stands_only_for_a_write_that_nothing_sees(lua, function):
    strategy = lua("return { kernels = { Silu = require('sgengine').patterns.silu } }")
    report = sgengine.torch.partition(export(function, X.clone()), strategy).report
    assert len(report["subgraphs"]) == (function is write_that_nothing_sees)


@pytest.mark.parametrize("dtype", [None, torch.float16])
def test_a_mean_in_another_type_is_no_part_of_a_norm(lua, dtype):
    program = export(lambda _, x: x * torch.rsqrt(x.pow(2).mean(-1, True, dtype=dtype) + 1e-6), X)
    strategy = lua("return { kernels = { Norm = require('sgengine').patterns.rms_norm } }")
    assert len(sgengine.torch.partition(program, strategy).report["subgraphs"]) == (dtype is None)


@pytest.mark.parametrize("join", [lambda a, b: a + b, lambda a, _: a * 2], ids=["+", "*"])
def test_a_joined_tuple_holds_the_same_tensors(lua, join):
    def function(x, y):
        made = x.sin()
        join(made.split(1), y.split(1))[0].add_(1)
        return made.cos()

    strategy = lua("return { grouping = 'fewest', supported_ops = { 'Tensor.sin', 'Tensor.cos' } }")
    module = sgengine.torch.partition(torch.fx.symbolic_trace(function), strategy).module
    assert torch.equal(module(X, X), function(X, X))


def test_a_module_that_is_cut_for_inference_can_train(lua):
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = torch.nn.Dropout(), torch.nn.Dropout()

        def forward(self, x):
            return self.first(x.sin().exp()) + self.second(x)

    net, strategy = Net().eval(), all_but(lua, "Tensor.exp", "operator.add")
    module = sgengine.torch.partition(torch.fx.symbolic_trace(net), strategy).module
    results = [(torch.manual_seed(0), each.train()(X))[1] for each in (net, module)]
    assert torch.equal(*results)


def test_the_hooks_of_the_module_stay(lua):
    traced = torch.fx.symbolic_trace(lambda x: x.sin().cos())
    traced.register_forward_hook(lambda _, __, output: output + 1)
    assert torch.equal(sgengine.torch.partition(traced, all_but(lua)).module(X), traced(X))
