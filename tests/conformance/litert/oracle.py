"""Runs the command, and judges its results with LiteRT and with Vela."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from building import unpack

OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
EVERYTHING = "return { supported_ops = function() return true end }"
SOME = (
    'return { supported_ops = { "CONV_2D", "FULLY_CONNECTED", "ADD", "MUL", "SIN", "CONCATENATION", "STRIDED_SLICE" } }'
)
ALL_BUT_SOME = "return { supported_ops = function(node) return not node:is('ADD', 'RESHAPE', 'DEQUANTIZE') end }"

# It changes nothing, but the model is then built anew from its nodes.
TOUCH = """local sg = require("sgengine")
return sg.partitioner("touch"):add_pass("touch", function(graph)
  graph:remove_node(graph:add_node("spare", "NEG", { graph.inputs[1] }))
end)"""


def sgengine(*arguments, status=0):
    command = [os.environ["SGENGINE"], *map(str, arguments)]
    environment = os.environ | {"SGENGINE_PYTHON": sys.executable}
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=environment)
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def lua(program, *arguments):
    done = subprocess.run([os.environ["LUA"], "-", *map(str, arguments)], input=program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def script(folder, text, name="strategy.lua"):
    (folder / name).write_text(text)
    return folder / name


def partition(model, folder, strategy, *flags, rebuilds=False):
    passes = ["--pass", script(folder, TOUCH, "touch.lua")] if rebuilds else []
    sgengine("run", "-q", script(folder, strategy), model, "-o", folder / "cut.tflite", *passes, *flags)
    return folder / "cut.tflite"


def run_pass(path, body, status=0):
    text = f'local sg = require("sgengine")\nreturn sg.partitioner("p"):add_pass("p", function(graph)\n{body}\nend)'
    result = path.with_name("edited.tflite")
    done = sgengine("run", "-q", script(path.parent, text), path, "-o", result, status=status)
    return done.stderr if status else result


def report_of(*arguments):
    return json.loads(sgengine("run", "-q", *arguments, "-o", os.devnull, "--report", "-").stdout)


def unallocated(path, delegate=False, **settings):
    resolver = OpResolverType.AUTO if delegate else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(str(path), experimental_op_resolver_type=resolver, **settings)


def load(path, delegate=False, **settings):
    interpreter = unallocated(path, delegate, **settings)
    interpreter.allocate_tensors()
    return interpreter


def sample(random, detail):
    dtype, shape = np.dtype(detail["dtype"]), tuple(detail["shape"])
    if dtype.kind == "S":
        return np.full(shape, b"a word")
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        return np.asarray(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))
    return np.asarray(random.integers(0, 2, shape) if dtype.kind in "iub" else random.uniform(0.1, 1, shape)).astype(
        dtype
    )


def bits_of(array):
    return (array.shape, array.tolist()) if array.dtype.kind in "OS" else (array.dtype, array.shape, array.tobytes())


def run_signature(interpreter, signature, graph, random):
    """Gives its inputs and its outputs, in the order of its subgraph."""
    runner = interpreter.get_signature_runner(signature.signatureKey.decode())
    names = [{each.tensorIndex: each.name.decode() for each in maps} for maps in (signature.inputs, signature.outputs)]
    feed = {names[0][index]: sample(random, runner.get_input_details()[names[0][index]]) for index in graph.inputs}
    outputs = runner(**feed)
    return list(feed.values()), [outputs[names[1][index]] for index in graph.outputs]


def invocations(path, delegate=False):
    """The inputs and the outputs of three in a row, so that a fault in a state shows. The entries take turns."""
    interpreter, random, runs = load(path, delegate), np.random.default_rng(0), []
    model = unpack(path)
    later = sorted(
        (each for each in model.signatureDefs or [] if each.subgraphIndex), key=lambda each: each.subgraphIndex
    )
    for _ in range(3):
        inputs = [sample(random, each) for each in interpreter.get_input_details()]
        for detail, array in zip(interpreter.get_input_details(), inputs):
            interpreter.set_tensor(detail["index"], array)
        interpreter.invoke()
        outputs = [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]
        for signature in later:
            more = run_signature(interpreter, signature, model.subgraphs[signature.subgraphIndex], random)
            inputs, outputs = inputs + more[0], outputs + more[1]
        runs.append((inputs, outputs))
    return runs


def outputs_of(path, delegate=False):
    return [bits_of(each) for _, outputs in invocations(path, delegate) for each in outputs]


def operators_of(path):
    model = unpack(path)
    codes = [
        each.customCode.decode() if each.customCode else OP_NAMES.get(max(each.builtinCode, each.deprecatedBuiltinCode))
        for each in model.operatorCodes or []
    ]
    return [codes[op.opcodeIndex] for graph in model.subgraphs for op in graph.operators or []]


def left_by_vela(path, accelerator, folder):
    """Counts by operator, or None if it fails."""
    config = {"u55": "ethos-u55-128", "u65": "ethos-u65-256", "u85": "ethos-u85-128"}[accelerator]
    command = [
        sys.executable,
        "-m",
        "ethosu.vela",
        path,
        "--accelerator-config",
        config,
        "--output-dir",
        folder / "vela",
    ]
    compiled = folder / "vela" / f"{Path(path).stem}_vela.tflite"
    compiled.unlink(missing_ok=True)
    if subprocess.run(command, capture_output=True).returncode or not compiled.exists():
        return None
    return Counter(op for op in operators_of(compiled) if op != "ethos-u")


def left_by_strategy(path, accelerator, folder):
    """The same counts, from the labels of the result."""
    result = folder / "labelled.tflite"
    sgengine("run", "-q", "ethos_u", path, "-O", f"accelerator={accelerator}", "-o", result)
    model, operators = unpack(result), iter(operators_of(result))
    labels = [
        json.loads(bytes(model.buffers[each.buffer].data))
        for each in model.metadata or []
        if each.name == b"sgengine.labels"
    ]
    taken = {(group["subgraph"], at) for each in labels for group in each["groups"] for at in group["operators"]}
    places = [(index, at) for index, graph in enumerate(model.subgraphs) for at in range(len(graph.operators or []))]
    return Counter(op for place, op in zip(places, operators) if place not in taken and op != "ethos-u")
