"""A device with planted faults, which go by the attribute `alpha`. It notes each call in the file that CALLS names."""

import ctypes
import os
import signal
import time
from pathlib import Path

import onnx
import onnxruntime

REFUSED, CRASHES, HANGS, WRONG, FIRST_OF_PAIR, SECOND_OF_PAIR = 2, 3, 4, 5, 6, 7
loaded = []


def alpha_of(node):
    return next((each.f for each in node.attribute if each.name == "alpha"), None)


def note_call(model):
    with open(os.environ["CALLS"], "a") as log:
        print(*(node.name for node in model.graph.node), file=log)


def compile_model(model):
    note_call(model)
    makers = {name: node for node in model.graph.node for name in node.output}
    for node in model.graph.node:
        alpha = alpha_of(node)
        if alpha == REFUSED:
            raise ValueError(f"no kernel for alpha {alpha:.0f}")
        if alpha == CRASHES:
            ctypes.string_at(0)
        if alpha == HANGS:
            time.sleep(999)
        if alpha == WRONG:
            node.op_type = "Neg"
            del node.attribute[:]
        if alpha == SECOND_OF_PAIR and node.input[0] in makers and alpha_of(makers[node.input[0]]) == FIRST_OF_PAIR:
            raise ValueError("fusion failed")
        if node.op_type in os.environ.get("REFUSED_OPS", "").split():
            raise ValueError(f"no {node.op_type}")
    return onnxruntime.InferenceSession(model.SerializeToString())


def run(piece, inputs):
    return compile_model(onnx.load(piece.path)).run(None, inputs)


def prepare(piece, _):
    session = compile_model(onnx.load(piece.path))
    return lambda inputs: session.run(None, inputs)


def only_for_five_rows(piece, inputs):
    def forward(arrays):
        if any(len(each) != 5 and each.shape[0] != 2 for each in arrays.values()):
            raise ValueError("bad rows")
        return run(piece, arrays)

    has_softsign = any(node.op_type == "Softsign" for node in onnx.load(piece.path).graph.node)
    return forward if has_softsign else prepare(piece, inputs)


def refuses_large_weights(piece, inputs):
    """It prints them, as some compilers do."""
    for weight in map(onnx.numpy_helper.to_array, onnx.load(piece.path).graph.initializer):
        if weight.size > 8:
            raise ValueError(f"{piece.path}: cannot pack {weight.ravel()[:4].tolist()}")
    return run(piece, inputs)


def wrong_for_one_weight(piece, inputs):
    weights = map(onnx.numpy_helper.to_array, onnx.load(piece.path).graph.initializer)
    return [each + any(weight.flat[0] == 1.25 for weight in weights) for each in run(piece, inputs)]


def interrupted(piece, inputs):
    """At the first piece that has only a later fault, it does what Ctrl-C does."""
    alphas = [alpha_of(node) for node in onnx.load(piece.path).graph.node]
    if CRASHES in alphas and Path("d.json").read_text().count('"fault"'):
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(999)
    return run(piece, inputs)


def slow(piece, inputs):
    """Softsign takes it 5 ms."""
    count = sum(node.op_type == "Softsign" for node in onnx.load(piece.path).graph.node)
    forward = prepare(piece, inputs)
    return lambda arrays: time.sleep(0.005 * count) or forward(arrays)


def slow_to_switch(piece, inputs):
    """It takes 50 ms to go from one piece to another."""
    forward = prepare(piece, inputs)

    def after_switch(arrays):
        time.sleep(0.05 if loaded and loaded[-1] != piece.name else 0)
        loaded[:] = [piece.name]
        return forward(arrays)

    return after_switch


def full_when_switching(piece, inputs):
    """It cannot go back to a piece once it has run another."""
    forward, runs = prepare(piece, inputs), []

    def if_still_loaded(arrays):
        if runs and loaded[-1] is not runs:
            raise MemoryError("the device is full")
        runs[:], loaded[:] = [True], [runs]
        return forward(arrays)

    return if_still_loaded


def slow_at_first(piece, inputs):
    """Each run takes it 5 ms, until it has had a piece of one node."""
    forward, log = prepare(piece, inputs), Path(os.environ["CALLS"])

    def is_calm():
        return any(len(line.split()) == 1 for line in log.read_text().splitlines())

    return lambda arrays: time.sleep(0 if is_calm() else 0.005) or forward(arrays)


def gone_after_three_calls(piece, inputs):
    if len(Path(os.environ["CALLS"]).read_text().splitlines()) >= 3:
        raise OSError("no device")
    return run(piece, inputs)


def busy_at_first(piece, inputs):
    if not Path(os.environ["CALLS"]).read_text():
        note_call(onnx.load(piece.path))
        raise OSError("busy")
    return run(piece, inputs)


def always_wrong(piece, inputs):
    return [each + 1 for each in run(piece, inputs)]


def holds_three_products(piece, inputs):
    if sum(node.op_type == "MatMul" for node in onnx.load(piece.path).graph.node) > 3:
        raise MemoryError
    return run(piece, inputs)


def lacks_cubes(piece, inputs):
    for exponent in map(onnx.numpy_helper.to_array, onnx.load(piece.path).graph.initializer):
        if exponent != 2:
            raise ValueError("no cubes" if exponent == 3 else "the exponent must be whole")
    return run(piece, inputs)


def keeps_the_first_shape(piece, inputs):
    forward, first = prepare(piece, inputs), [each.shape for each in inputs.values()]
    has_softsign = any(node.op_type == "Softsign" for node in onnx.load(piece.path).graph.node)
    return lambda arrays: (
        1 / 0 if has_softsign and [each.shape for each in arrays.values()] != first else forward(arrays)
    )


def refuses_calls(piece, inputs):
    return 1 / 0 if onnx.load(piece.path).functions else run(piece, inputs)


def broken(piece, inputs):
    return piece.pathh
