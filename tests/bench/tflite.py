"""TFLite models, beside Arm's compiler and a script on LiteRT's objects."""

import os

from growth import times_and_step
from timing import HERE, Bench, best_of, heading, ms, output_of, row, time_once

LITERT = HERE.parent / "conformance/litert"
SIZES = (3_000, 30_000, 300_000)
ROUNDS = 10

MAKE_NETWORK = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
import samples
from building import Model, options_of
model = Model()
g = model.graph()
x = samples.convolution(g, g.input([1, 224, 224, 3], "int8", scale=0.03), 32, stride=2)
for channels, count, stride in ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)):
    for block in range(count):
        wide = 6 * g.own.tensors[x].shape[3]
        y = samples.convolution(g, x, wide, 1)
        y = samples.convolution(g, y, wide, stride=1 if block else stride, depthwise=True)
        y = samples.convolution(g, y, channels, 1)
        x = g.add("ADD", [x, y], options=options_of("Add")) if block else y
g.gives(samples.convolution(g, x, 1280, 1))
model.save(pathlib.Path(sys.argv[2]))
print(g.own.tensors[g.own.operators[30].outputs[0]].name)
"""

# It keeps the first 31 operators, and empties the other buffers.
CUT_WITH_OBJECTS = """
import sys, flatbuffers
from ai_edge_litert import schema_py_generated as schema
model = schema.ModelT.InitFromPackedBuf(open(sys.argv[1], "rb").read())
graph = model.subgraphs[0]
graph.operators = graph.operators[:31]
graph.outputs = graph.operators[-1].outputs
used = {graph.tensors[index].buffer for op in graph.operators for index in op.inputs}
model.buffers = [each if index in used else schema.BufferT() for index, each in enumerate(model.buffers)]
builder = flatbuffers.Builder()
builder.Finish(model.Pack(builder), b"TFL3")
open(sys.argv[2], "wb").write(builder.Output())
"""

MAKE_CHAIN = """local sg = require("sgengine")
return sg.partitioner("chain", { options = { count = 0 } }):add_pass("chain", function(graph, options)
  local x = graph.outputs[1]
  for position = 1, options.count // 3 do
    local y = graph:set_scale(graph:add_node("relu" .. position, "RELU", { x }), 0.1)
    y = graph:set_scale(graph:add_node("other" .. position, position % 5 == 0 and "SIN" or "TANH", { y }), 1 / 128)
    x = graph:set_scale(graph:add_node("sum" .. position, "ADD", { x, y }), 0.1)
  end
  graph:set_outputs({ x })
end)"""


def beside_peers(bench: Bench, model: os.PathLike, middle: str) -> None:
    python, folder = bench.build / "tflite-venv/bin/python", bench.folder
    cases = {
        "ethos_u, and Vela": (
            [python, "-m", "ethosu.vela", model, "--accelerator-config=ethos-u55-128", f"--output-dir={folder}/vela"],
            bench.sgengine("run", "-q", "ethos_u", model, "-o", folder / "labelled.tflite"),
            50,
        ),
        "cut, and a script": (
            [python, "-c", CUT_WITH_OBJECTS, model, folder / "theirs.tflite"],
            bench.sgengine(
                "run", "-q", "cut", model, f"-Ooutputs={middle}", "-o", os.devnull, "--split", folder / "half"
            ),
            20,
        ),
    }
    heading("TFLite, on an int8 MobileNetV2", "case", "peer, ms", "sgengine, ms", "times faster")
    for name, (peer, own, goal) in cases.items():
        # In turns, so that a slow spell of the machine does not fall on one of them.
        rounds = [(time_once(peer, small_stack=False).seconds, *best_of(4, own)) for _ in range(ROUNDS)]
        theirs, ours = map(min, zip(*rounds))
        row(name, ms(theirs), ms(ours.seconds), f"{theirs / ours.seconds:.0f}")
        bench.expect(theirs >= goal * ours.seconds, f"{name}: {theirs / ours.seconds:.0f} times faster, not {goal}")


def growth(bench: Bench, model: os.PathLike) -> None:
    (bench.folder / "chain.lua").write_text(MAKE_CHAIN)
    paths = [bench.folder / f"chain-{size}.tflite" for size in SIZES]
    for size, path in zip(SIZES, paths):
        output_of(*bench.sgengine("run", "-q", bench.folder / "chain.lua", model, f"-Ocount={size}", "-o", path))
    heading("TFLite, in milliseconds by nodes", "case", *(f"{size:,}" for size in SIZES), "worst step")
    for name in ("ethos_u", "default", "simplify"):
        runs = [bench.sgengine("run", "-q", name, path, "-o", os.devnull) for path in paths]
        row(name, *times_and_step(bench, f"{name} on TFLite", runs, best_of(2, *runs)))


def tflite(bench: Bench) -> None:
    model = bench.folder / "mobilenet.tflite"
    middle = output_of(bench.build / "tflite-venv/bin/python", "-c", MAKE_NETWORK, LITERT, model).strip()
    beside_peers(bench, model, middle)
    growth(bench, model)
