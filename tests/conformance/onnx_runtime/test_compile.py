"""The nodes that `compile` makes, judged by ONNX Runtime and its schemas."""

import onnx
from exported import FOLDER, SIZES, feed_of
from judge import Original, all_values, infer, is_close, partition, sgengine
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

EXAMPLE = FOLDER.parents[1] / "scripts/examples/ep_context.lua"


def test_a_kernel_of_the_runtime_replaces_its_formula(tmp_path):
    path = FOLDER / "bert-legacy.onnx"
    fields = """patterns = { sg.patterns.gelu },
        compile = function(subgraph) return "com.microsoft:Gelu", {}, { subgraph.match.x } end"""
    result = partition(path, tmp_path, fields)
    model = onnx.load(result)
    assert ([node.op_type for node in model.graph.node].count("Gelu"), len(model.functions)) == (2, 0)
    Original(path, feed_of(path, SIZES[0])).assert_kept_by(result, is_exact=False)


def test_the_example_makes_nodes_that_fit_the_schema_and_hold_their_subgraphs(tmp_path):
    path, result = FOLDER / "vit.onnx", tmp_path / "out.onnx"
    sgengine("run", "-q", EXAMPLE, path, "-o", result)
    onnx.checker.check_model(result, full_check=True)
    schema = next(each for each in get_all_operator_schema() if each.name == "EPContext")
    graph, values = onnx.load(result).graph, all_values(path, feed_of(path, SIZES[0]))
    typed = {each.name for each in (*graph.value_info, *graph.output) if each.type.tensor_type.elem_type}
    nodes = [node for node in graph.node if (node.domain, node.op_type) == (schema.domain, schema.name)]
    assert len(nodes) > 1
    for node in nodes:
        assert all(int(schema.attributes[each.name].type) == each.type for each in node.attribute)
        piece = onnx.load_from_string(next(each.s for each in node.attribute if each.name == "ep_cache_context"))
        assert [each.name for each in piece.graph.input] == list(node.input) and typed.issuperset(node.output)
        assert is_close({name: values[name] for name in node.output}, infer(piece, values))
    read = {name for node in graph.node for name in node.input}
    assert all(each.name in read for each in graph.initializer)
