"""Each operator of the registry, alone in a graph, against what MXNet makes of it."""

import ctypes
import json
import re

import pytest
from harness import OPERATORS, load, mx, partition, sgengine
from mxnet.base import _LIB, SymbolHandle, c_handle_array, c_str, c_str_array, check_call

# Settings to try besides each value of each flag and enumeration.
VARIATIONS = {
    "RNN": [{"mode": "gru", "state_outputs": "True"}],
    "SliceChannel": [{"num_outputs": "5"}],
    "sort": [{"axis": "0"}],
    "_split_v2": [{"indices": "(0, 1, 4)"}, {"sections": "4"}],
    "_npi_unique": [{"return_index": "True", "return_counts": "True"}],
    "_sg_mkldnn_selfatt_qk": [{"quantized": "True", "enable_float_output": "True"}],
    "_contrib_dgl_subgraph": [{"num_args": "3", "return_mapping": "1"}],
    "_contrib_dgl_graph_compact": [{"num_args": "4", "return_mapping": "1"}],
    "multi_mp_sgd_mom_update": [{"num_weights": "2"}],
    "_multi_adamw_update": [{"num_weights": "2"}],
}
# Without these, MXNet loads the operator but could not run it.
REQUIRED = {"_np_roll": {"shift": "1"}, "softmin": {"use_length": "0"}, "log_softmax": {"use_length": "0"}}
NEEDS_BODIES = ("_foreach", "_while_loop", "_cond")
TESTED = [
    operator
    for operator in OPERATORS
    if "input_count" in operator.get("sample", {})
    and "backward" not in operator["name"]
    and operator["name"] not in NEEDS_BODIES
]


def settings_of(operator):
    variations = [{}, *VARIATIONS.get(operator["name"], [])]
    for parameter in operator["parameters"]:
        values = ["True", "0"] if "boolean" in parameter["type"] else re.findall("'(.*?)'", parameter["type"])
        if "dtype" not in parameter["name"]:
            variations += [{parameter["name"]: value} for value in values]
    return [{**operator["sample"]["attrs"], **more, **REQUIRED.get(operator["name"], {})} for more in variations]


def load_symbol(op, attrs, input_count):
    nodes = [{"op": "null", "name": f"x{index}", "inputs": []} for index in range(input_count)]
    nodes.append({"op": op, "name": "a", "attrs": attrs, "inputs": [[index, 0] for index in range(input_count)]})
    version = {"mxnet_version": ["int", 10901]}
    text = json.dumps({"nodes": nodes, "arg_nodes": [], "heads": [[input_count, 0]], "attrs": version})
    return mx.sym.Group(list(mx.sym.load_json(text).get_internals())[input_count:])


def make_symbol(operator, attrs):
    """Gives None if MXNet refuses the attributes."""
    creator, handle = ctypes.c_void_p(), SymbolHandle()
    check_call(_LIB.NNGetOpHandle(c_str(operator["name"]), ctypes.byref(creator)))
    keys, values = c_str_array(list(attrs)), c_str_array(list(attrs.values()))
    if _LIB.MXSymbolCreateAtomicSymbol(creator, len(attrs), keys, values, ctypes.byref(handle)):
        return None
    symbol = mx.sym.Symbol(handle)
    # MXNet supplies as many variables as the operator needs, but only where it has names for them.
    variables = [mx.sym.var(f"x{index}") for index in range(12)]
    for count in range(len(variables)):
        if not _LIB.NNSymbolCompose(handle, b"a", count, None, c_handle_array(variables[:count])):
            return symbol
    return load_symbol(operator["name"], attrs, operator["sample"]["input_count"])


def check_labels(op, symbol, folder):
    """An operator that parses its own attributes must let the labels pass."""
    graph = folder / "graph.json"
    symbol.save(str(graph), remove_amp_cast=False)
    flat = mx.sym.load(str(partition(graph, folder, [op], "review_subgraph = function() return true, { k = 1 } end")))
    assert flat.attr_dict()["a"].keys() >= {"__subgraph__", "__strategy__", "__k__"}
    assert (flat.list_inputs(), flat.list_outputs()) == (symbol.list_inputs(), symbol.list_outputs())


def check_symbol(op, symbol, folder):
    graph = folder / "graph.json"
    symbol.save(str(graph), remove_amp_cast=False)
    assert "valid" in sgengine("check", graph)
    cut = mx.sym.load(str(partition(graph, folder, [op], form="functions")))
    assert cut.list_auxiliary_states() == symbol.list_auxiliary_states()

    # With one head and no versions, the file gives away nothing that the registry should know.
    bare = load(graph)
    bare["heads"] = bare["heads"][:1]
    bare["nodes"][-1]["inputs"] = [edge[:2] for edge in bare["nodes"][-1]["inputs"]]
    graph.write_text(json.dumps(bare))
    review = "review_subgraph = function(found) return true, { visible = #found.nodes[1].outputs } end"
    region = load(partition(graph, folder, [op], f'op = "_device_op", {review}'))["nodes"][-1]
    assert int(region["attrs"]["visible"]) == len(symbol)
    assert [bare["nodes"][edge[0]]["name"] for edge in region["inputs"] if edge[2]] == symbol.list_auxiliary_states()
    assert json.loads(sgengine("inline", graph))["node_row_ptr"] == bare["node_row_ptr"]


@pytest.mark.parametrize("operator", TESTED, ids=[operator["name"] for operator in TESTED])
def test_inputs_outputs_and_states_agree_and_the_partitioned_file_loads(operator, tmp_path):
    symbols = [make_symbol(operator, attrs) for attrs in settings_of(operator)]
    assert symbols[0] is not None
    check_labels(operator["name"], symbols[0], tmp_path)
    for symbol in symbols:
        if symbol is not None:
            check_symbol(operator["name"], symbol, tmp_path)


@pytest.mark.parametrize(
    ("op", "attrs", "input_count"),
    [
        ("_contrib_dgl_csr_neighbor_uniform_sample", {"num_args": "3"}, 3),
        ("_contrib_dgl_csr_neighbor_non_uniform_sample", {"num_args": "4"}, 4),
        ("preloaded_multi_sgd_mom_update", {"num_weights": "2", "momentum": "0"}, 8),
    ],
)
def test_so_do_those_of_operators_that_mxnet_cannot_compose(op, attrs, input_count, tmp_path):
    check_symbol(op, load_symbol(op, attrs, input_count), tmp_path)
