"""Results of `mkldnn`, run five times in an MXNet that has no variable set. Each run gets other inputs.

The harness may set such variables, so this file runs itself as a program to do that.
"""

import os
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import numpy as np

sym = mx.sym
X, FED = sym.var("x"), sym.var("fed", shape=(16, 16, 3, 3))
SHAPE = (2, 16, 48, 48)


def convolution(data, **more):
    return sym.Convolution(data, kernel=(3, 3), pad=(1, 1), num_filter=16, **more)


def residual(data):
    return sym.Activation(sym.BatchNorm(convolution(data), fix_gamma=False) + data, act_type="relu")


# Each graph, and the number of its fused nodes.
GRAPHS = {
    "residual blocks": (sym.FullyConnected(residual(residual(X)), num_hidden=4), 3),
    "an addend with other readers": (sym.Group([convolution(X) + (addend := convolution(X)), sym.erf(addend)]), 2),
    "filters that are an input": (convolution(convolution(X), weight=FED), 1),
    "a clip whose bounds are crossed": (sym.clip(convolution(X), 0, -1), 1),
}

# `bind` fuses what is left by MXNet's own rules. Those get these graphs wrong, the originals too.
MISFUSED_BY_BIND = ("filters that are an input", "a clip whose bounds are crossed")


def runs_in_gluon(symbol, weights, feeds, **flags):
    block = mx.gluon.SymbolBlock(symbol, [sym.var(name) for name in feeds[0]])
    block.collect_params().load_dict(weights, mx.cpu())
    block.hybridize(**flags)
    for feed in feeds:
        outputs = block(*feed.values())
        yield [each.asnumpy() for each in (outputs if isinstance(outputs, list) else [outputs])]


def runs_with_bind(symbol, weights, feeds):
    arrays = weights | {name: array.copy() for name, array in feeds[0].items()}
    executor = symbol.bind(mx.cpu(), arrays, aux_states=arrays, grad_req="null")
    for feed in feeds:
        yield [each.asnumpy() for each in executor.forward(is_train=False, **feed)]


def check(name, folder):
    original, count = GRAPHS[name]
    original.save(str(folder / "graph.json"))
    subprocess.run(
        [os.environ["SGENGINE"], "run", "-q", "mkldnn", "graph.json", "-o", "out.json"], cwd=folder, check=True
    )
    result = sym.load(str(folder / "out.json"))
    mx.random.seed(0)
    arguments, _, states = original.infer_shape(x=SHAPE)
    shapes = dict(zip(original.list_arguments() + original.list_auxiliary_states(), arguments + states))
    fed = {key: shapes.pop(key) for key in ("x", "fed") if key in shapes}
    weights = {key: mx.nd.random.uniform(0 if key.endswith("var") else -1, 1, shape) for key, shape in shapes.items()}
    feeds = [{key: mx.nd.random.normal(shape=shape) for key, shape in fed.items()} for _ in range(5)]
    wanted = list(runs_in_gluon(original, weights, feeds))
    ways = [
        runs_in_gluon(result, weights, feeds),
        runs_in_gluon(result, weights, feeds, static_alloc=True, static_shape=True),
    ]
    if name not in MISFUSED_BY_BIND:
        ways.append(runs_with_bind(result, weights, feeds))
    for way in ways:
        for want, got in zip(wanted, way, strict=True):
            assert all(np.abs(a - b).max() <= 1e-4 * np.abs(a).max() for a, b in zip(want, got)), name
    assert (folder / "out.json").read_text().count('"_sg_mkldnn') == count, name


def test_each_of_five_runs_is_right(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MXNET_")}
    done = subprocess.run(
        [sys.executable, __file__, tmp_path], env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    for each in GRAPHS:
        check(each, Path(sys.argv[1]))
