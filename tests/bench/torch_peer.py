"""Prints the CPU seconds in which torch.fx finds and fuses the partitions of a symbol file's graph."""

import json
import sys
import time
from pathlib import Path

import torch
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support


def add_n(*terms: torch.Tensor) -> torch.Tensor:
    return sum(terms)


OPS = {"relu": torch.relu, "elemwise_add": torch.add, "add_n": add_n, "sin": torch.sin}

symbol, graph, nodes = json.loads(Path(sys.argv[1]).read_text()), torch.fx.Graph(), []
for node in symbol["nodes"]:
    inputs = tuple(nodes[edge[0]] for edge in node["inputs"])
    nodes.append(graph.call_function(OPS[node["op"]], inputs) if inputs else graph.placeholder(node["name"]))
graph.output(tuple(nodes[head[0]] for head in symbol["heads"]))
module = torch.fx.GraphModule({}, graph)
support = create_op_support(lambda _, node: node.op == "call_function" and node.target is not torch.sin)
sys.setrecursionlimit(10**6)

started = time.process_time()
CapabilityBasedPartitioner(module, support, allows_single_node_partition=True).partition_and_fuse()
print(time.process_time() - started)
