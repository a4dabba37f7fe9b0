"""Tells whether ONNX Runtime runs a model only by luck. Nothing here uses sgengine."""

import os
import random
import re
import subprocess
import sys

import onnx
import onnx.inliner
from judge import all_values
from random_onnx import reads

ORDERS = 200


def shuffle_nodes(graph, rng):
    """Puts them in another order in which they can run."""
    waiting, order = [onnx.NodeProto.FromString(node.SerializeToString()) for node in graph.node], []
    while waiting:
        unmade = {name for node in waiting for name in node.output}
        order.append(rng.choice([node for node in waiting if not unmade.intersection(reads(node))]))
        waiting.remove(order[-1])
    for body in (attr.g for node in order for attr in node.attribute if attr.HasField("g")):
        shuffle_nodes(body, rng)
    del graph.node[:]
    graph.node.extend(order)


def fails(model, original):
    """In a process of its own, since the runtime may crash."""
    child = os.fork()
    if not child:
        try:
            original.assert_kept_by(model)
        except Exception:
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] != 0


def fails_in_some_orders(model, original):
    """And passes in others, so that the order is the cause."""
    rng, outcomes = random.Random(0), set()
    for _ in range(ORDERS):
        outcomes.add(fails(model, original))
        if len(outcomes) == 2:
            return True
        for graph in (model.graph, *model.functions):
            shuffle_nodes(graph, rng)
    return False


def depends_on_order(path, original):
    """The nodes of a function can mingle with the others only once ONNX has inlined it."""
    model = onnx.load(path)
    if fails_in_some_orders(model, original):
        return True
    return bool(model.functions) and fails_in_some_orders(onnx.inliner.inline_local_functions(model), original)


def reads_freed_memory(path):
    """Whether Valgrind sees the runtime do that as it loads the model. A crash is then a matter of chance."""
    load = "import onnxruntime, sys; onnxruntime.InferenceSession(sys.argv[1])"
    command = ["valgrind", "--quiet", sys.executable, "-c", load, path]
    report = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stderr
    return re.search(r"inside a block .* free'd\n.*\n.*onnxruntime", report) is not None


def has_false_sizes(path, original):
    """Whether ONNX's inference gives some value another size than a run does, and the file does not correct it."""
    flat = path.with_name("inlined.onnx")
    onnx.save(onnx.inliner.inline_local_functions(onnx.load(path)), flat)
    graph, values = onnx.shape_inference.infer_shapes(onnx.load(flat)).graph, all_values(flat, original.feed)
    return any(
        dim.HasField("dim_value") and dim.dim_value != size
        for each in [*graph.value_info, *graph.output]
        for dim, size in zip(each.type.tensor_type.shape.dim, getattr(values.get(each.name), "shape", ()))
    )
