"""Models that ONNX Runtime runs flat, but that it or the checker takes amiss once they have functions."""

import json

import c_hosts
import numpy as np
import onnx
import onnx.parser
import pytest
from judge import (
    ALL,
    EACH,
    FORMS,
    Original,
    as_functions,
    feed_for,
    infer,
    listing,
    lua,
    partition,
    sgengine,
    without_labels,
    write_strategy,
)
from onnx_faults import MICROSOFT, header

from sgengine import run as run_in_python

EVERY_OTHER = "supported_ops = function() N = (N or 0) + 1 return N % 2 == {} end"
STRATEGIES = [ALL, EACH, EVERY_OTHER.format(0), EVERY_OTHER.format(1)]

FROM_FAULTS = """ceil-mean ceil-add minus-one-in-branch misdeclared-constant attention-past half-variance
custom-operator contrib-then-add four-bit-matmul sequence-map int4 overloads inlined-names spelled-domain
no-default-import function-attribute layer-norm-15 weight-is-output qdq-relu qdq-contrib slice-backwards
pool-dilated""".split()

MEAN_OF_A = """s = Shape(a)  n = ReduceProd<keepdims=0>(s)  f = Cast<to=1>(n)  t = ReduceSum<keepdims=0>(a)
    y = Div(t, f) }"""


def mean_of(opset, x, a, node, weights=""):
    return header(opset) + f"g (float[{x}] x) => (float y) <float[{a}] a {weights}> {{ {node} " + MEAN_OF_A


def branch(output, nodes, more=""):
    return (
        MICROSOFT
        + f"""g (bool c, float[3] x) => (float[?] y) {{ a = Relu(x)
        y = If(c) <then_branch = t () => ({output}) {more} {{ {nodes} }},
                   else_branch = e () => (float[?] q) {{ q = Neg(a) }}> }}"""
    )


def embedding(outputs):
    return (
        MICROSOFT
        + f"""g (int32[1,2] ids) => (float[1,2,2] y) <float[2,2] w = {{1, 2, 3, 5}}, float[2] g = {{1, 2}}> {{
        {outputs} = com.microsoft.EmbedLayerNormalization<epsilon=0.001>(ids, "", w, w, "", g, g)  y = Neg(n) }}"""
    )


def growing_loop(declared):
    return (
        header(17)
        + f"""g (float[1,2] x) => (float[?,2] y) <int64 n = {{3}}> {{ a = Relu(x)
        y = Loop(n, "", a) <body = b (int64 i, bool c, float[1,2] s) => (bool d, float[{declared}] t) {{
            d = Identity(c)  t = Concat<axis=0>(s, a) }}> }}"""
    )


def resizing(operands):
    """As PyTorch spells interpolate(size=...)."""
    return (
        header(13)
        + f"""g (float[1,1,n,m] x) => (float[?,?,?,?] y)
        <int64[2] wanted = {{3, 4}}, int64[4] fixed = {{1, 1, 3, 4}}> {{
        from = Constant<value = int64[1] {{0}}>()  to = Constant<value = int64[1] {{2}}>()  all = Shape(x)
        front = Slice(all, from, to)  sizes = Concat<axis = 0>(front, wanted)  zero = ConstantOfShape(sizes)
        r = Resize(x, , , {operands})  y = Add(r, zero) }}"""
    )


def two_imports(first, second):
    return f"""<ir_version: 8, opset_import: [{first}, {second}]>
        g (float[2,2,2] x) => (float[2,2,2] y) {{ a = Softmax<axis=1>(x)  y = Neg(a) }}"""


def upsampled(scale, size):
    return mean_of(8, "1,1,10,10", f"1,1,{size},{size}", f"a = Upsample<scales = [1.0, 1.0, {scale}, {scale}]>(x)")


# The same kinds of fault, with other operators and types.
TWINS = {
    "embedding-sum": embedding("n, m, s"),
    "embedding": embedding("n, m"),
    "growing-state": growing_loop("1,2"),
    "open-state": growing_loop("?,2"),
    "computed-resize": resizing("sizes"),
    "fixed-resize": resizing("fixed"),
    "older-import": two_imports('"" : 17', '"ai.onnx" : 11'),
    "newer-import": two_imports('"" : 11', '"ai.onnx" : 17'),
    "false-size-at-8": upsampled(1.3, 13),
    "true-size-at-8": upsampled(1.5, 15),
    "hidden-name": header(18)
    + """g (float[2] x) => (float[2] y) <int64 n = {3}> {
        y = Loop(n, "", x) <body = b (int64 i, bool c, float[2] x) => (bool d, float[2] t) {
            d = Identity(c)  t = Neg(x) }> }""",
    "ceil-average": mean_of(13, "1,1,12", "1,1,6", "a = AveragePool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)"),
    "ceil-lp": mean_of(18, "1,1,5", "1,1,3", "a = LpPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x)"),
    "ceil-indices": mean_of(14, "2,1,4", "2,1,2", "a, i = MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)"),
    "dilated-declared": mean_of(
        18, "1,1,6", "1,1,4", 'a = MaxPool<auto_pad="SAME_UPPER", kernel_shape=[3], dilations=[2]>(x)'
    ),
    "slice-declared": mean_of(
        18, "5", "5", "a = Slice(x, m, e, z, m)", ", int64[1] m = {-1}, int64[1] e = {2147483647}, int64[1] z = {0}"
    ),
    "resize-rounding": mean_of(13, "1,10,10", "1,7,7", 'a = Resize(x, "", k)', ", float[3] k = {1, 0.7, 0.7}"),
    "transposed-same": mean_of(
        13,
        "1,1,3",
        "1,1,6",
        'a = ConvTranspose<auto_pad="SAME_UPPER", strides=[2], output_padding=[1]>(x, w)',
        ", float[1,1,3] w = {1, 2, 3}",
    ),
    "ceil-flattened": mean_of(
        14, "1,1,12", "1,6", "p = MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)  a = Flatten(p)"
    ),
    "slice-computed-end": mean_of(
        18,
        "5",
        "5",
        "i = Identity(e)  a = Slice(x, m, i, z, m)",
        ", int64[1] m = {-1}, int64[1] e = {2147483647}, int64[1] z = {0}",
    ),
    "false-shape-of-contrib": branch("float[5] p", "p = com.microsoft.Gelu(a)"),
    "false-shape-of-weight": branch("float[5] p", "", "<float[3] p = {1, 2, 3}>"),
    "false-shape-in-sequence": branch(
        "float[?] p", "s = SequenceConstruct(a)  p = ConcatFromSequence<axis=0>(s)", "<seq(float[5]) s>"
    ),
    "contrib-in-function-with-attribute": header(17, "com.microsoft", "local")
    + """g (float[2] x) => (float[2] y) <float[2] a> { a = local.F<s=1.5>(x)  y = Neg(a) }
        <domain: "local", opset_import: ["" : 17, "com.microsoft" : 1]> F <s> (u) => (v) {
            v = com.microsoft.QuickGelu<alpha: float = @s>(u) }""",
    "ceil-open-batch": header(14)
    + """g (float[n,1,4] x, float[n,1,2] z) => (float[n,1,2] y) <float[n,1,2] a> {
        a = MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)  b = Relu(a)  y = Add(b, z) }""",
    "ceil-compared": header(13)
    + """g (float[1,1,4] x, float[2] z) => (bool[?,?,?] y) {
        a = MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)  y = LessOrEqual(a, z) }""",
    "unsorted-squeeze": header(9)
    + """g (float[2,1,1] x) => (float[?,?] y) <int64 n = {2}> {
        last, y = Loop(n, "", x) <body = b (int64 i, bool c, float[?,?,?] s) => (bool d, float[?,?,?] t, float[?] u) {
            d = Identity(c)  t = Neg(s)  u = Squeeze<axes=[2,1]>(s) }> }""",
    "minus-one-in-loop": header(17)
    + """g (float[3] x) => (float[-1] y) <int64 n = {2}> { a = Relu(x)
        y = Loop(n, "", a) <body = b (int64 i, bool c, float[-1] s) => (bool d, float[-1] t) {
            d = Identity(c)  t = Neg(s) }> }""",
    "false-shape-in-branch": header(17)
    + """g (bool c, float[3] x) => (float[?] y) { a = Relu(x)
        y = If(c) <then_branch = t () => (float[5] p) { p = Abs(a) },
                   else_branch = e () => (float[5] q) { q = Neg(a) }> }""",
    "custom-twice": header(17, "ai.onnx.contrib")
    + """g (float[4] x) => (float[4] y) {
        n, p = ai.onnx.contrib.NegPos(x)  a, b = ai.onnx.contrib.NegPos(p)  y = Sum(n, a, b) }""",
    "contrib-chain": MICROSOFT
    + """g (float[2,2] x) => (float[2,2] y) {
        a = com.microsoft.QuickGelu(x)  b = com.microsoft.FusedMatMul(a, x)  c = Relu(b)  y = Neg(c) }""",
    "float8": header(21, ir=10)
    + "g (float[4] x) => (float[4] y) { a = Cast<to=17>(x)  b = Cast<to=1>(a)  y = Add(b, x) }",
    "optional": header(18)
    + "g (float[4] x) => (float[4] y) { a = Optional(x)  b = OptionalGetElement(a)  y = Neg(b) }",
    "branch-in-sequence-map": header(18)
    + """g (float[2] x, bool c) => (float[4] y) { s = SequenceConstruct(x, x)
        t = SequenceMap(s) <body = b (float[2] a) => (float[2] r) {
            r = If(c) <then_branch = t () => (float[2] p) { p = Abs(a) },
                       else_branch = e () => (float[2] q) { q = Neg(a) }> }>
        y = ConcatFromSequence<axis=0>(t) }""",
}


@pytest.fixture(params=[*FROM_FAULTS, *TWINS])
def model(request, faults, tmp_path):
    if request.param not in TWINS:
        return faults / f"{request.param}.onnx"
    onnx.save(onnx.parser.parse_model(TWINS[request.param]), tmp_path / "twin.onnx")
    return tmp_path / "twin.onnx"


def original_of(path):
    model = onnx.load(path)
    return Original(model, feed_for(model))


@pytest.mark.parametrize("form", FORMS)
def test_the_result_runs_as_the_original_did(model, form, tmp_path):
    original = original_of(model)
    for fields in STRATEGIES:
        cut = partition(model, tmp_path, fields, "--form", form)
        original.assert_kept_by(onnx.load(cut))
        assert form == "functions" or without_labels(onnx.load(cut)) == onnx.load(model)
        original.assert_kept_by(onnx.load(partition(cut, tmp_path, ALL, "--form", form)))
        sgengine("inline", cut, "-o", cut)
        original.assert_kept_by(onnx.load(cut))


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("custom-operator", listing(["ai.onnx.contrib:NegPos"])),
        ("int4", listing(["DequantizeLinear"])),
        ("inlined-names", listing(["Relu", "Abs"]) + ", op = 'acme:Kernel'"),
        ("ceil-mean", ALL),
        ("ceil-add", EACH),
        ("minus-one-in-branch", ALL),
        ("misdeclared-constant", ALL),
    ],
)
def test_no_node_stays_out_where_there_is_a_cure(name, fields, faults, tmp_path):
    original = original_of(faults / f"{name}.onnx")
    cut = as_functions(faults / f"{name}.onnx", tmp_path, fields, "--report", tmp_path / "report.json")
    assert onnx.load(cut).functions and "not_runnable" not in (tmp_path / "report.json").read_text()
    original.assert_kept_by(onnx.load(cut))
    original.assert_kept_by(onnx.load(as_functions(cut, tmp_path, ALL)))


@pytest.mark.parametrize(
    ("name", "op", "words"),
    [
        ("attention-past", "com.microsoft:MultiHeadAttention", "fixed lengths"),
        ("half-variance", "MeanVarianceNormalization", "unless it is float32"),
        ("overloads", "local:F", "overload"),
        ("sequence-map", "Neg", "SequenceMap"),
    ],
)
def test_a_node_that_no_function_can_hold_has_that_reason(name, op, words, faults, tmp_path):
    as_functions(faults / f"{name}.onnx", tmp_path, listing([op]), "--report", tmp_path / "report.json")
    nodes = json.loads((tmp_path / "report.json").read_text())["nodes"]
    (refusal,) = next(node["refusals"] for node in nodes if node["op"] == op)
    assert refusal["reason"] == "not_runnable" and words in refusal["detail"]


@pytest.mark.parametrize(
    ("failing", "near_miss", "op"),
    [
        ("embedding-sum", "embedding", "com.microsoft:EmbedLayerNormalization"),
        ("growing-state", "open-state", "Loop"),
        ("computed-resize", "fixed-resize", "Constant"),
        ("false-size-at-8", "true-size-at-8", "Div"),
    ],
)
def test_a_node_stays_out_only_where_a_function_would_fail(failing, near_miss, op, tmp_path):
    def kept_out(name, cut):
        onnx.save(onnx.parser.parse_model(TWINS[name]), tmp_path / "model.onnx")
        cut(tmp_path / "model.onnx", tmp_path, ALL, "--report", tmp_path / "report.json")
        nodes = json.loads((tmp_path / "report.json").read_text())["nodes"]
        return {node["op"] for node in nodes if not node["subgraph"] and "within" not in node}

    assert op in kept_out(failing, as_functions)
    assert not kept_out(near_miss, as_functions) and not kept_out(failing, partition)


IN_LUA = """
local sg = require("sgengine")
sg.partition(sg.load(arg[1]), arg[2]).graph:save(arg[3])
"""


def test_every_host_gives_the_model_itself_with_labels(model, tmp_path):
    expected, strategy = onnx.load(model), write_strategy(tmp_path, ALL)
    paths = [tmp_path / f"{host}.onnx" for host in ("command", "lua", "python", "lua-in-c", "c")]
    sgengine("run", strategy, model, "-o", paths[0])
    lua(IN_LUA, model, strategy, paths[1])
    run_in_python(strategy, model, output=paths[2])
    paths[3].write_bytes(c_hosts.run_lua(strategy, model))
    c_hosts.take_all(model, paths[4])
    original = original_of(model)
    for path in paths:
        assert b"sgengine.subgraph" in path.read_bytes() and without_labels(onnx.load(path)) == expected
    original.assert_kept_by(onnx.load(paths[4]))


def test_the_mean_after_a_ceil_pool_is_true_and_inline_gives_back_its_nodes(faults, tmp_path):
    cut = as_functions(faults / "ceil-mean.onnx", tmp_path, ALL)
    assert infer(cut, {"x": np.ones((1, 1, 12, 12), np.float32)}, optimized=True)["y"] == 1
    sgengine("inline", cut, "-o", cut)
    wiring = [
        sorted((node.op_type, *node.input, *node.output) for node in onnx.load(path).graph.node)
        for path in (cut, faults / "ceil-mean.onnx")
    ]
    assert wiring[0] == wiring[1]


REPLACE_CALLS = """
local sg = require("sgengine")
local board = sg.partitioner("p"):add_strategy("s", { supported_ops = { "Neg" } }):add_pass("compile", function(graph)
  for _, node in ipairs(graph.nodes) do
    if node.bodies[1] then graph:replace(node, graph:add_node("context", arg[3], node.inputs)) end
  end
end)
sg.partition(sg.load(arg[1]), board).graph:save(arg[2])
"""


@pytest.mark.parametrize("op", ["com.microsoft:EPContext", "acme:Blob"])
def test_an_opaque_node_in_place_of_a_call_keeps_its_name_and_type(op, faults, tmp_path):
    lua(REPLACE_CALLS, faults / "batch.onnx", tmp_path / "out.onnx", op)
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert [list(node.output) for node in graph.node] == [["a"], ["b"], ["y"]]
    assert {each.name: each.type for each in graph.value_info}["b"] == graph.input[0].type


def test_a_new_domain_is_imported_at_a_version_that_has_the_node(faults, tmp_path):
    edit = """
    local graph = require("sgengine").load(arg[1])
    local attrs = { keys_floats = { 1 }, values_floats = { 5 } }
    graph:set_outputs({ graph:add_node("z", "ai.onnx.ml:LabelEncoder", graph.outputs, attrs) }):save(arg[2])
    """
    path = tmp_path / "out.onnx"
    onnx.save(onnx.parser.parse_model(header(17) + "g (float[2] x) => (float[2] y) { y = Abs(x) }"), path)
    lua(edit, path, path)
    assert infer(path, {"x": np.float32([-1, 2])}, optimized=True).popitem()[1].tolist() == [5, 0]


def test_a_function_with_declarations_raises_the_ir_version(faults, tmp_path):
    cut = onnx.load(as_functions(faults / "ceil-mean.onnx", tmp_path, ALL))
    assert cut.functions[0].value_info and cut.ir_version == 10
    assert onnx.load(as_functions(faults / "batch.onnx", tmp_path, ALL)).ir_version == 8


def test_values_that_annotations_and_training_name_stay_in_the_graph(faults, tmp_path):
    model = onnx.load(faults / "batch.onnx")
    model.graph.quantization_annotation.add(tensor_name="a")
    model.training_info.add().algorithm.node.append(onnx.helper.make_node("Abs", ["b"], ["loss"]))
    onnx.save(model, tmp_path / "model.onnx")
    cut = onnx.load(as_functions(tmp_path / "model.onnx", tmp_path, ALL))
    assert [sorted(node.output) for node in cut.graph.node] == [["a", "b", "y"]]


def test_an_opaque_node_behind_inserted_ones_gets_no_type_of_the_old_value(faults, tmp_path):
    edit = """
    local graph = require("sgengine").load(arg[1])
    local text = graph:add_node("text", "Cast", graph.outputs, { to = 8 })
    local length = graph:add_node("length", "com.microsoft:EPContext", { text })
    graph:replace(graph:get_node("y"), length)
    print(length.outputs[1].dtype)
    """
    assert lua(edit, faults / "batch.onnx") == "nil\n"
