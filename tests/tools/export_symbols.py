#!/usr/bin/env python3
"""Writes the MXNet graphs of tests/models: export_symbols.py FOLDER. It needs MXNet."""

import sys
from pathlib import Path

import mxnet as mx


def lstm() -> mx.sym.Symbol:
    """Its first states learn their batch size backwards, and its steps share their weights."""
    words = mx.sym.Embedding(mx.sym.var("data"), input_dim=20, output_dim=6)
    outputs, _ = mx.rnn.LSTMCell(8).unroll(3, words, merge_outputs=True)
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.reshape(outputs, (-1, 8)), num_hidden=20), name="loss")


def control_flow() -> mx.sym.Symbol:
    def step(row: mx.sym.Symbol, state: mx.sym.Symbol) -> tuple[mx.sym.Symbol, mx.sym.Symbol]:
        total = mx.sym.FullyConnected(row, num_hidden=4) + state
        return mx.sym.relu(total), total

    rows, last = mx.sym.contrib.foreach(step, mx.sym.var("data"), mx.sym.zeros((2, 4)))
    _, (grown,) = mx.sym.contrib.while_loop(lambda x: x.sum() < 9, lambda x: ([], [x * 2]), [last], max_iterations=3)
    chosen = mx.sym.contrib.cond(
        last.sum() > 0, lambda: mx.sym.BatchNorm(last), lambda: mx.sym.random.normal_like(last)
    )
    return mx.sym.Group([rows, grown, chosen, mx.sym.shape_array(rows) + 1])


if __name__ == "__main__":
    for make in (lstm, control_flow):
        make().save(str(Path(sys.argv[1]) / f"{make.__name__}-symbol.json"))
