"""Cuts a model into functions with the onnx package: onnx_peer.py MODEL REPORT OUTPUT.

It is handed the subgraphs in a report, and so has only to load, rewrite and save. With no arguments, it
prints the models and the operators of the benchmark.
"""

import json
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import onnx
from onnx import helper


def print_setting() -> None:
    sys.path.insert(0, str(Path(__file__).parent.parent / "conformance" / "onnx_runtime"))
    from public_models import MODELS, NPU_OPS, download

    print(json.dumps({"models": {name: download(name) for name in MODELS}, "ops": NPU_OPS}))


def cut(model: onnx.ModelProto, subgraphs: list[dict]) -> None:
    nodes, units = list(model.graph.node), []
    model.ir_version = max(model.ir_version, 8)
    model.opset_import.append(helper.make_opsetid("peer", 1))
    for subgraph in subgraphs:
        members = [nodes[index] for index in subgraph["nodes"]]
        made = {name for node in members for name in node.output}
        inputs = list(dict.fromkeys(name for node in members for name in node.input if name and name not in made))
        outputs = [nodes[index].output[position] for index, position in subgraph["outputs"]]
        model.functions.append(
            helper.make_function("peer", subgraph["name"], inputs, outputs, members, model.opset_import)
        )
        units.append(helper.make_node(subgraph["name"], inputs, outputs, domain="peer"))
    taken = {index for subgraph in subgraphs for index in subgraph["nodes"]}
    units += [node for index, node in enumerate(nodes) if index not in taken]
    maker = {name: index for index, node in enumerate(units) for name in node.output if name}
    order = TopologicalSorter(
        {index: [maker[name] for name in node.input if name in maker] for index, node in enumerate(units)}
    )
    del model.graph.node[:]
    model.graph.node.extend(units[index] for index in order.static_order())


if len(sys.argv) == 1:
    print_setting()
else:
    loaded = onnx.load(sys.argv[1])
    cut(loaded, json.loads(Path(sys.argv[2]).read_text())["subgraphs"])
    onnx.save(loaded, sys.argv[3])
