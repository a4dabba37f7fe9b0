"""Rewrites a model with onnxscript: onnxscript_peer.py MODEL OUTPUT CLOCK. rewrite.lua does the same for sgengine.

Each rule has the one bracketing that the benchmark's models have, which spares onnxscript its commuted copies.
CLOCK gets the CPU time of the work alone, without that of starting Python.
"""

import sys
import time
from pathlib import Path

import onnx_ir
from onnxscript.optimizer import basic_constant_propagation
from onnxscript.rewriter import pattern


def gelu(op, x):
    return op.Mul(op.Mul(x, op.Add(op.Erf(op.Div(x, 2**0.5)), 1.0)), 0.5)


def silu(op, x):
    return op.Mul(x, op.Sigmoid(x))


def layer_norm(op, x, weight, bias, epsilon):
    centred = op.Sub(x, op.ReduceMean(x, axes=[-1]))
    root = op.Sqrt(op.Add(op.ReduceMean(op.Pow(centred, 2.0), axes=[-1]), epsilon))
    return op.Add(op.Mul(op.Div(centred, root), weight), bias)


def rms_norm(op, x, weight, epsilon):
    root = op.Sqrt(op.Add(op.ReduceMean(op.Pow(x, 2.0), axes=[-1]), epsilon))
    return op.Mul(op.Mul(x, op.Reciprocal(root)), weight)


def fusing(name: str):
    return lambda op, **values: getattr(op, name)(*(values[key] for key in sorted(values)), _domain="fused")


def main(source: str, output: str, clock: str) -> None:
    start = time.process_time()
    model = onnx_ir.load(source)
    basic_constant_propagation(model.graph)
    rules = [pattern.RewriteRule(each, fusing(each.__name__)) for each in (gelu, silu, layer_norm, rms_norm)]
    pattern.RewriteRuleSet(rules).apply_to_model(model)
    onnx_ir.save(model, output)
    Path(clock).write_text(str(time.process_time() - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
