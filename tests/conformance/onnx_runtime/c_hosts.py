"""Partitions a model as C programs do."""

import ctypes
import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ["SGENGINE"]).parent
SG_YES = 1


def run_lua(strategy, model):
    return subprocess.run([BUILD / "run-strategy-example", strategy, model], capture_output=True, check=True).stdout


def take_all(model, result_path):
    """With a callback, through sgengine.h."""
    library, error = ctypes.CDLL(BUILD / "lib/libsgengine_shared.so"), ctypes.create_string_buffer(2048)
    engine, graph, partitioner, result = (ctypes.c_void_p() for _ in range(4))
    library.sg_result_graph.restype = ctypes.c_void_p
    supports = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: SG_YES)

    def call(name, *arguments):
        assert getattr(library, name)(*arguments, error) == 0, error.raw[4:].partition(b"\0")[0]

    call("sg_engine_new", ctypes.byref(engine))
    call("sg_graph_load", engine, bytes(model), ctypes.byref(graph))
    call("sg_engine_add_partitioner", engine, b"all", ctypes.byref(partitioner))
    call("sg_partitioner_add_strategy", partitioner, b"all", None)
    call("sg_partitioner_set_supported_ops", partitioner, b"all", supports, None)
    call("sg_partition", engine, graph, b"all", ctypes.byref(result))
    call("sg_graph_save", engine, ctypes.c_void_p(library.sg_result_graph(result)), bytes(result_path))
    library.sg_result_free(result)
    library.sg_graph_free(graph)
    library.sg_engine_free(engine)
