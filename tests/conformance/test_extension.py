"""Strategies inside MXNet, through optimize_for."""

import os
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from harness import FOR_FUNCTIONS, ZOO, mx, run
from mxnet_oracle import WEIGHT_GAINS, forward, is_tame, make_inputs

ALL = "supported_ops = function() return true end"
MODELS = Path(__file__).parents[1] / "models"
LIBRARIES = Path(os.environ["SGENGINE"]).with_name("lib")


@pytest.fixture(scope="module", autouse=True)
def library():
    mx.library.load(str(LIBRARIES / "libsgengine_mxnet.so"), verbose=False)


@pytest.fixture
def write(tmp_path):
    def write(code):
        (tmp_path / "s.lua").write_text(f'local sg = require("sgengine")\nreturn {code}')
        return str(tmp_path / "s.lua")

    return write


def optimize(symbol, feed, **keywords):
    """Gives the new symbol, and its inputs."""
    arrays = {name: mx.nd.array(array, dtype=array.dtype) for name, array in feed.items()}
    args, aux = ({k: arrays[k] for k in names} for names in (symbol.list_arguments(), symbol.list_auxiliary_states()))
    result = symbol.optimize_for("sgengine", args, aux, **keywords)
    return result, {name: array.asnumpy() for name, array in (args | aux).items()}


def outputs_of(symbol, feed):
    return next(forward(symbol, feed, [], False))


def subgraphs_of(symbol):
    return {attrs["__subgraph__"] for attrs in symbol.attr_dict().values() if "__subgraph__" in attrs}


def test_nothing_changes_how_mxnet_runs():
    assert not set(os.environ) & {*FOR_FUNCTIONS, "MXNET_MKLDNN_ENABLED"}


@pytest.mark.parametrize("name", ZOO)
def test_the_zoo_computes_the_same(name, zoo, write):
    symbol, side = mx.sym.load(str(zoo / f"{name}-symbol.json")), 299 if "inception" in name else 224
    for gain in WEIGHT_GAINS:
        feed = make_inputs(symbol, {"data": (1, 3, side, side)}, {}, gain, 0)
        (expected,) = outputs_of(symbol, feed)
        if is_tame(expected):
            break
    cut, inputs = optimize(symbol, feed, strategy=write(f"{{ {ALL} }}"))
    assert subgraphs_of(cut) and "_CachedOp" not in cut.tojson() and "__ext_" not in cut.tojson()
    for in_gluon in (False, True):
        original = next(forward(symbol, feed, ["data"], in_gluon))
        for outputs in islice(forward(cut, inputs, ["data"], in_gluon), 3):
            np.testing.assert_equal(outputs, original)
    for strategy, mark in (("fold_batchnorm", "_folded_weight"), ("mkldnn", "_sg_mkldnn_conv")):
        result, inputs = optimize(symbol, feed, strategy=strategy)
        assert mark in result.tojson() or "BatchNorm" not in symbol.tojson()
        np.testing.assert_allclose(outputs_of(result, inputs)[0], expected, atol=1e-4 * np.abs(expected).max())


def test_loops_a_second_run_and_the_last_axis_of_argmax(write):
    def step(row, total):
        return mx.sym.argmax(mx.sym.sin(row + total), axis=-1), mx.sym.exp(row) + total

    rows, last = mx.sym.contrib.foreach(step, mx.sym.var("x"), mx.sym.var("start"))
    symbol = mx.sym.Group([rows, mx.sym.argmax(mx.sym.cos(mx.sym.exp(-last)), axis=-1)])
    random = np.random.default_rng(0)
    feed = {"x": random.random((4, 2, 3), np.float32), "start": random.random((2, 3), np.float32)}
    once, _ = optimize(symbol, feed, strategy="default", op_names=["exp", "sin"])
    twice, _ = optimize(once, feed, strategy=write('{ supported_ops = { "cos", "elemwise_add" } }'))
    assert 0 < once.tojson().count("__subgraph__") < twice.tojson().count("__subgraph__")
    assert subgraphs_of(once) < subgraphs_of(twice) and "__ext_" not in twice.tojson()
    for result in (once, twice):
        np.testing.assert_equal(outputs_of(result, feed), outputs_of(symbol, feed))


RUN_RESNET = """
import sys, mxnet as mx, numpy as np
mx.library.load(sys.argv[1], verbose=False)
net = mx.gluon.model_zoo.vision.resnet18_v1()
net.initialize(mx.init.Xavier())
x = mx.nd.random.normal(shape=(1, 3, 224, 224))
expected = net(x).asnumpy()
keywords = dict(word.split("=") for word in sys.argv[2:])
net.optimize_for(x, backend="sgengine", strategy="scripts/examples/operators.lua", **keywords)
for _ in range(5):
    np.testing.assert_allclose(net(x).asnumpy(), expected, atol=1e-5 * np.abs(expected).max())
print(net._cached_graph[1].tojson())
"""


@pytest.mark.parametrize(
    ("keywords", "env", "mark"), [([], None, "__subgraph__"), (["form=functions"], FOR_FUNCTIONS, "_CachedOp")]
)
def test_a_block_is_right_in_every_run(keywords, env, mark):
    result = run(sys.executable, "-", LIBRARIES / "libsgengine_mxnet.so", *keywords, stdin=RUN_RESNET, env=env)
    assert [each for each in ("__subgraph__", "_CachedOp") if each in result] == [mark]


def test_functions_draw_a_warning_and_another_form_is_an_error(capfd):
    symbol = mx.sym.exp(mx.sym.sin(mx.sym.var("x")))
    symbol.optimize_for("sgengine", strategy="pointwise")
    assert "NaiveEngine" not in capfd.readouterr().err
    symbol.optimize_for("sgengine", strategy="pointwise", form="functions")
    assert "NaiveEngine" in capfd.readouterr().err
    with pytest.raises(mx.MXNetError, match="expected the form 'functions' or 'labels', got 'flat'"):
        symbol.optimize_for("sgengine", strategy="pointwise", form="flat")


def test_a_labelled_block_can_be_trained(write):
    net = mx.gluon.nn.Dense(1, "relu", use_bias=False)
    net.initialize(mx.init.One())
    x = mx.nd.array([[2, 3]])
    net.optimize_for(x, backend="sgengine", strategy=write(f"{{ {ALL} }}"))
    with mx.autograd.record():
        y = net(x)
    y.backward()
    assert net.weight.grad().asnumpy().tolist() == [[2, 3]]


def test_a_pass_after_a_strategy_sees_the_weights(write):
    symbol, feed = checkpoint()
    once, _ = optimize(symbol, feed, strategy=write(f"{{ {ALL} }}"))
    with pytest.raises(mx.MXNetError, match=r"weights: \[c_weight n_gamma n_beta n_moving_mean n_moving_var\]"):
        optimize(once, feed, strategy=write(LIST_WEIGHTS))


def test_a_strategy_sees_keywords_shapes_types_and_weights(write):
    code = """sg.partitioner("b", { options = { size = 1, fast = false } }):add_pass("look", function(graph, options)
      local x, w, odd = graph.inputs[1], graph.inputs[2], graph.outputs[1]
      error(table.concat({ options.size, tostring(options.fast), tostring(x.is_constant), x.dtype, w.tensor[2],
        table.unpack(odd.shape) }, " "))
    end)"""
    # sgengine has no rule for the shape of a Khatri-Rao product.
    dense = mx.sym.FullyConnected(mx.sym.var("x"), mx.sym.var("w"), num_hidden=2, no_bias=True)
    feed = {"x": np.ones((3, 1)), "w": np.float64([[4], [5]])}
    with pytest.raises(mx.MXNetError, match=r"s\.lua:4: 7 true false float64 5\.0 9 2\n"):
        optimize(mx.sym.khatri_rao(dense, dense), feed, strategy=write(code), size=7, fast=True)
    with pytest.raises(mx.MXNetError, match="expected the keyword strategy"):
        dense.optimize_for("sgengine")


DOUBLE = """sg.partitioner("b"):add_pass("double", function(graph)
  for _, input in ipairs(graph.inputs) do
    if input.tensor and input.name:find("%s$") then graph:set_params({ [input.name] = input.tensor * 4 }) end
  end
end):add_strategy("s", { supported_ops = { "Convolution", "BatchNorm" } })"""


def test_a_pass_replaces_a_weight(write):
    symbol = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=1, no_bias=True, name="f")
    feed = {"x": np.ones((1, 2), np.float32), "f_weight": np.float32([[1, 2]])}
    result, inputs = optimize(symbol, feed, strategy=write(DOUBLE % "weight"))
    assert (inputs["f_weight"].tolist(), outputs_of(result, inputs)[0].item()) == ([[4, 8]], 12)


@pytest.mark.parametrize("way", ["optimize_for", "hybridize"])
@pytest.mark.parametrize(("strategy", "factor"), [("fold_batchnorm", 1), ("weight", 4), ("running_var", 0.5)])
def test_gluon(way, strategy, factor, write):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Conv2D(2, 3), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Activation("relu"))
    net.initialize(mx.init.Normal(1))
    x = mx.nd.random.normal(shape=(1, 3, 5, 5))
    expected = net(x).asnumpy() * factor
    strategy = strategy if factor == 1 else write(DOUBLE % strategy)
    if way == "hybridize":
        net.hybridize(backend="sgengine", strategy=strategy)
    else:
        net.optimize_for(x, backend="sgengine", strategy=strategy)
    np.testing.assert_allclose(net(x).asnumpy(), expected, atol=1e-3)


def test_the_guide_prints_what_is_shown(tmp_path, monkeypatch):
    # The package is laid out as in its wheel.
    shutil.copytree("bindings/python/sgengine", tmp_path / "sgengine")
    (tmp_path / "sgengine/lib").symlink_to(LIBRARIES)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("SGENGINE_PAGES", "docs/inside-mxnet.md")
    command = [os.environ["LUA"], shutil.which("busted"), "tests/docs_spec.lua", "--tags=transcripts"]
    assert "1 success / 0 failures" in subprocess.run(command, capture_output=True, text=True, check=False).stdout


def test_a_weight_that_an_earlier_run_added_is_replaced(write):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Conv2D(2, 3), mx.gluon.nn.BatchNorm())
    net.initialize(mx.init.Normal(1))
    x = mx.nd.random.normal(shape=(1, 3, 5, 5))
    expected = net(x).asnumpy() * 4
    net.optimize_for(x, backend="sgengine", strategy="fold_batchnorm")
    net.optimize_for(x, backend="sgengine", strategy=write(DOUBLE % "weight"), clear=False)
    np.testing.assert_allclose(net(x).asnumpy(), expected, atol=1e-3)


LIST_WEIGHTS = """sg.partitioner("b"):add_pass("look", function(graph)
  local names = {}
  for _, input in ipairs(graph.inputs) do names[#names + 1] = input.tensor and input.name end
  error("weights: [" .. table.concat(names, " ") .. "]")
end)"""


@pytest.mark.parametrize(
    ("inputs", "given", "keywords", "weights"),
    [
        ("data0 data1", "data0 data1", {}, ""),
        ("x w", "x w", {}, "w"),
        ("scale x", "scale", {}, "scale"),
        ("x w", "x w", {"data_names": ["w"]}, "x"),
    ],
)
def test_data_is_no_weight(inputs, given, keywords, weights, write):
    symbol = mx.sym.FullyConnected(*map(mx.sym.var, inputs.split()), num_hidden=1, no_bias=True)
    arrays = {name: mx.nd.ones((1, 1)) for name in given.split()}
    shapes = {name: (1, 1) for name in inputs.split() if name not in arrays}
    with pytest.raises(mx.MXNetError, match=rf"weights: \[{weights}\]"):
        symbol.optimize_for("sgengine", arrays, {}, shape_dict=shapes, strategy=write(LIST_WEIGHTS), **keywords)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('error(("é"):rep(2000))', r"s\.lua:2: é+\.\.\."),
        ('error("a\\xff")', r"s\.lua:2: a\\xff"),
        ('g:set_outputs({ g:add_param("w", sg.Tensor.new({ 1 }, "int16")) })', "'w' has the type int16"),
    ],
)
def test_faults_reach_python_as_text(code, message, write):
    strategy = write(f'sg.partitioner("b"):add_pass("p", function(g) {code} end)')
    with pytest.raises(mx.MXNetError, match=message):
        mx.sym.exp(mx.sym.var("x")).optimize_for("sgengine", {"x": mx.nd.ones(1)}, {}, strategy=strategy)


def checkpoint():
    """As Module makes it, so its variables have none of Gluon's marks."""
    data = mx.sym.Convolution(mx.sym.var("image"), kernel=(1, 1, 1), num_filter=2, no_bias=True, name="c")
    symbol = mx.sym.BatchNorm(data, eps=1e-9, name="n")
    return symbol, make_inputs(symbol, {"image": (1, 3, 2, 2, 2)}, {}, 1, 0)


@pytest.mark.parametrize("way", ["optimize_for", "hybridize"])
@pytest.mark.parametrize("changed", ["c_weight", "n_moving_mean", None])
def test_a_block_around_a_checkpoint_uses_the_new_weight(way, changed, write):
    symbol, feed = checkpoint()
    block = mx.gluon.SymbolBlock(symbol, mx.sym.var("image", dtype="float32"))
    for name, parameter in block.collect_params().items():
        parameter.shape = feed[name].shape
        parameter.initialize()
        parameter.set_data(mx.nd.array(feed[name]))
    x, strategy = mx.nd.array(feed["image"]), write(DOUBLE % changed) if changed else "fold_batchnorm"
    if way == "hybridize":
        block.hybridize(backend="sgengine", strategy=strategy)
    else:
        block.optimize_for(x, backend="sgengine", strategy=strategy)
    (expected,) = outputs_of(symbol, feed | ({changed: feed[changed] * 4} if changed else {}))
    np.testing.assert_allclose(block(x).asnumpy(), expected, atol=1e-4)


def test_what_a_block_is_called_with_is_data(write):
    inputs = [mx.sym.var(name, dtype="float32") for name in ("query", "key")]
    product = mx.sym.FullyConnected(*inputs, num_hidden=1, no_bias=True)
    block = mx.gluon.SymbolBlock(product * mx.sym.var("scale", shape=(1, 1)), inputs)
    block.initialize(mx.init.One())
    with pytest.raises(mx.MXNetError, match=r"weights: \[scale\]"):
        block.optimize_for(mx.nd.ones((1, 1)), mx.nd.ones((1, 1)), backend="sgengine", strategy=write(LIST_WEIGHTS))


@pytest.mark.parametrize("declared", [None, "default"])
@pytest.mark.parametrize(
    ("stype", "shape"), [("csr", (900, 900)), ("row_sparse", (900, 900)), ("row_sparse", (9, 2, 2, 2, 2))]
)
def test_only_dense_arrays_are_read(declared, stype, shape, write):
    symbol = mx.sym.var("x") + mx.sym.var("a_weight", stype=declared) + mx.sym.var("b_weight", stype=declared)
    values = mx.nd.zeros(shape)
    values[3] = 1
    arrays = {"x": values, "a_weight": values.tostype(stype), "b_weight": values}
    with pytest.raises(mx.MXNetError, match=r"weights: \[b_weight\]"):
        symbol.optimize_for("sgengine", arrays, {}, strategy=write(LIST_WEIGHTS))
