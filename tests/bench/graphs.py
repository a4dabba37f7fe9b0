"""Writes the graphs of the benchmarks: graphs.py SHAPE NODES FILE, as ONNX if the file's name says so.

It has the shapes of make_graph.py, and those below, which real exporters make.
"""

import random
import sys
from pathlib import Path
from typing import BinaryIO

sys.path.insert(0, str(Path(__file__).parent.parent / "tools"))

import make_graph  # noqa: E402
from make_graph import Builder  # noqa: E402

ONNX_OPS = {"relu": "Relu", "elemwise_add": "Add", "add_n": "Sum", "sin": "Sin"}


def dense(graph: Builder, size: int) -> None:
    """DenseNet's blocks: each layer reads all the earlier ones of its block, and is cut at its activation."""
    features = [0]
    while len(graph) < size:
        layer = graph.supported(graph.unsupported(graph.supported(*features)))
        features = [*features, layer] if len(features) < 12 else [layer]


def experts(graph: Builder, size: int) -> None:
    """A mixture of experts: an unsupported router feeds many short branches, which are summed."""
    last = graph.supported(0)
    while len(graph) < size:
        router = graph.unsupported(last)
        last = graph.supported(last, *[graph.supported(graph.supported(last, router)) for _ in range(64)])


def sizes(graph: Builder, size: int) -> None:
    """Dynamic shapes: each layer reads the shape of its input on the host, and sizes that all layers share."""
    last, batch = graph.supported(0), graph.supported(graph.unsupported(0))
    while len(graph) < size:
        last = graph.supported(graph.supported(last), graph.supported(batch, graph.supported(graph.unsupported(last))))


def decoder(graph: Builder, size: int) -> None:
    """Every layer of a decoder reads the encoder's last, and gives its cache as an output."""
    memory = 0
    while len(graph) < size // 2:
        memory = graph.supported(memory, graph.unsupported(graph.supported(memory)))
    last = graph.supported(0)
    while len(graph) < size:
        keys = graph.supported(memory)
        graph.supported(keys)
        last = graph.supported(last, graph.unsupported(graph.supported(last, keys)))


def optimizer(graph: Builder, size: int) -> None:
    """A training step whose updates all wait for the norm of all the gradients."""
    forward = [graph.supported(node) for node in range(size // 4)]
    last, gradients = graph.unsupported(forward[-1]), []
    for node in reversed(forward):
        last = graph.supported(last, node)
        gradients.append(graph.supported(last, node))
    norm = graph.unsupported(graph.supported(*gradients))
    for gradient in gradients:
        graph.supported(gradient, norm)


def varied(graph: Builder, size: int) -> None:
    """Thirty operators at random, with short skips; for advice."""
    rng = random.Random(size)
    while len(graph) < size:
        skip = (max(0, len(graph) - rng.randint(2, 6)),) if rng.random() < 0.3 else ()
        graph.nodes.append((f"Op{rng.randrange(30)}", (len(graph) - 1, *skip)))


SHAPES = make_graph.SHAPES | {shape.__name__: shape for shape in (dense, experts, sizes, decoder, optimizer)}


def build(shape: str, size: int) -> Builder:
    graph = Builder()
    (SHAPES | {"varied": varied})[shape](graph, size)
    return graph


def field(number: int, content: bytes | str) -> bytes:
    content = content.encode() if isinstance(content, str) else content
    length, prefix = len(content), bytes([number * 8 + 2])
    while length > 127:
        length, prefix = length // 128, prefix + bytes([length % 128 + 128])
    return prefix + bytes([length]) + content


def write_onnx(graph: Builder, out: BinaryIO) -> None:
    one_float = field(2, field(1, b"\x08\x01" + field(2, field(1, b"\x08\x01"))))
    read = {source for _, inputs in graph.nodes for source in inputs}
    parts = [field(2, "graph"), field(11, field(1, "v0") + one_float)]
    for position, (op, inputs) in enumerate(graph.nodes[1:], 1):
        edges = b"".join(field(1, f"v{source}") for source in inputs) + field(2, f"v{position}")
        parts.append(field(1, edges + field(3, f"n{position}") + field(4, ONNX_OPS[op])))
        if position not in read:
            parts.append(field(12, field(1, f"v{position}") + one_float))
    out.write(b"\x08\x08" + field(7, b"".join(parts)) + field(8, b"\x10\x11"))


if __name__ == "__main__":
    built, path = build(sys.argv[1], int(sys.argv[2])), Path(sys.argv[3])
    with path.open("wb" if path.suffix == ".onnx" else "w") as file:
        write_onnx(built, file) if path.suffix == ".onnx" else built.write(file)
