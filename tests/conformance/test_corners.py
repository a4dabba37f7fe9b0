"""Small graphs with what the models lack, run in MXNet before and after partitioning."""

import json
import sys

import pytest
from harness import FORMS, assert_same, count_subgraphs, load, mx, partition, run, sgengine

sym = mx.sym
X, Y = sym.var("x"), sym.var("y")
ROW = sym.sum(Y, axis=0)
SHAPES = "x=4,3 y=4,3"
SIMPLE = ["relu", "sin", "elemwise_add", "elemwise_sub", "elemwise_mul"]


def save(symbol, folder):
    symbol.save(str(folder / "graph.json"))
    return folder / "graph.json"


def edit(path, change):
    graph = load(path)
    change(graph, {node["name"]: position for position, node in enumerate(graph["nodes"])})
    path.write_text(json.dumps(graph))
    return path


def foreach():
    outputs, states = sym.contrib.foreach(lambda row, state: (sym.sin(row) - state, row * state), sym.relu(X), ROW)
    return sym.Group([sym.sin(outputs), sym.relu(states)])


def cond():
    return sym.sin(sym.contrib.cond(sym.sum(sym.relu(X)) > 0, lambda: sym.sin(X) - Y, lambda: X * Y))


def while_loop():
    _, final = sym.contrib.while_loop(
        lambda value: sym.sum(value) < 100, lambda value: ([], [value + Y]), [sym.relu(X)], max_iterations=3
    )
    return sym.sin(final[0])


def boolean_mask():
    return sym.sin(sym.contrib.boolean_mask(sym.sin(X), sym.sum(Y * Y, axis=1)))


def hidden_output():
    normal = sym.BatchNorm(X - Y, name="norm", output_mean_var=True)
    return sym.Group([sym.sin(normal[0]), sym.cos(normal[0])])


GRAPHS = {
    "foreach": foreach,
    "cond": cond,
    "while_loop": while_loop,
    "boolean_mask": boolean_mask,
    "hidden_output": hidden_output,
    "no_gradient": lambda: sym.sin(sym.argmax_channel(X - Y)),
    "sort": lambda: sym.sort(X - Y) * sym.sort(X, axis=0),
    "constants": lambda: sym.Group([sym.cos(sym.sin(sym.ones((4, 3)))) * X, sym.ones((4, 3)) - Y]),
    "odd_heads": lambda: sym.Group([(difference := X - Y), X, difference, sym.sin(difference)]),
    "backward_shapes": lambda: sym.cos(sym.zeros((0, 3)) + X) - Y,
}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(("unsupported", "form"), [("cos", "functions"), ("sin", "functions"), ("cos", "labels")])
def test_a_graph_still_runs(name, unsupported, form, tmp_path):
    with mx.name.NameManager():
        graph = save(GRAPHS[name](), tmp_path)
    ops = {node["op"] for node in load(graph)["nodes"]} - {"null", unsupported}
    result = partition(graph, tmp_path, sorted(ops), form=form)
    assert count_subgraphs(result) > 0
    assert_same(graph, result, SHAPES)


Z = sym.var("z")


def reordered(first, second, third):
    """Once `early` and `late` are one node, the walk meets `third` before `second`."""
    early = sym.sin(first)
    return sym.maximum(sym.maximum(early, second), early * third)


def reordered_foreach(data=X):
    return sym.contrib.foreach(lambda row, state: (sym.cos(row), reordered(row, state, sym.sum(Z, axis=0))), data, ROW)


def reordered_while():
    def step(value):
        return [], [reordered(Y, value, Z) + value + 1]

    return sym.contrib.while_loop(lambda value: sym.sum(reordered(value, Y, Z)) < 1000, step, [X], max_iterations=3)[1][
        0
    ]


def nested():
    def body(row, state):
        outputs, final = reordered_foreach(sym.broadcast_mul(Y, row))
        return outputs, reordered(final, state, row)

    return sym.contrib.cond(sym.sum(X * X) > 0, lambda: sym.contrib.foreach(body, X, ROW)[1], lambda: sym.sin(ROW))


def with_batch_norm():
    return sym.contrib.foreach(
        lambda row, state: (sym.sin(sym.BatchNorm(state * Z)), sym.broadcast_add(state, row)), X, Y
    )[0]


CONTROL_FLOW = {
    "foreach": lambda: sym.Group(reordered_foreach()),
    "while_loop": reordered_while,
    "cond": lambda: sym.Group(
        [
            sym.contrib.cond(sym.sum(X * X) * sign > 0, lambda: reordered(X, Y, Z), lambda: reordered(Z, X, Y) - X)
            for sign in (1, -1)
        ]
    ),
    "nested": nested,
    "batch_norm": with_batch_norm,
}


def locs(graph):
    return [(key, value) for node in graph["nodes"] for key, value in node.get("attrs", {}).items() if "_locs" in key]


@pytest.mark.parametrize("name", CONTROL_FLOW)
@pytest.mark.parametrize("fields", ["", "grouping = 'fewest', dedup_inputs = false"])
def test_partitioned_bodies_give_the_same_numbers(name, fields, tmp_path):
    with mx.name.NameManager():
        graph = save(CONTROL_FLOW[name](), tmp_path)
    result = partition(graph, tmp_path, [*SIMPLE, "BatchNorm"], fields, "functions")
    assert any("_CachedOp" in json.dumps(node.get("subgraphs")) for node in load(result)["nodes"])
    if name in ("foreach", "while_loop", "cond"):
        assert locs(load(result)) != locs(load(graph))
    assert_same(graph, result, SHAPES + " z=4,3")


@pytest.mark.parametrize("name", CONTROL_FLOW)
def test_labelled_bodies_give_the_same_numbers(name, tmp_path):
    with mx.name.NameManager():
        graph = save(CONTROL_FLOW[name](), tmp_path)
    review = "review_subgraph = function() return true, { device = 0 } end"
    result = partition(graph, tmp_path, [*SIMPLE, "BatchNorm"], review)
    assert any("__device__" in json.dumps(node.get("subgraphs")) for node in load(result)["nodes"])
    assert locs(load(result)) == locs(load(graph))
    assert_same(graph, result, SHAPES + " z=4,3")


RUN_CUSTOM = """
import sys
import mxnet as mx

class Double(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] * 2)

@mx.operator.register("double")
class Property(mx.operator.CustomOpProp):
    def __init__(self):  # It takes no attribute at all.
        super().__init__()

    def create_operator(self, ctx, shapes, dtypes):
        return Double()

if sys.argv[1] == "save":
    mx.sym.relu(mx.sym.Custom(mx.sym.relu(mx.sym.var("x")), op_type="double")).save(sys.argv[2])
else:
    print(mx.sym.load(sys.argv[2]).eval(x=mx.nd.array([-1, 3]))[0].asnumpy())
"""


def test_custom_is_given_no_label(tmp_path):
    run(sys.executable, "-c", RUN_CUSTOM, "save", tmp_path / "graph.json")
    review = "review_subgraph = function() return true, { device = 0 } end"
    result = partition(tmp_path / "graph.json", tmp_path, ["relu", "Custom"], review)
    assert run(sys.executable, "-c", RUN_CUSTOM, "run", result) == "[0. 6.]\n"
    assert "Subgraphs: 1" in sgengine("info", result)


def test_labels_outlast_saving_in_mxnet(tmp_path):
    result = partition(save(sym.sin(sym.cos(X - Y)), tmp_path), tmp_path, SIMPLE)
    mx.sym.load(str(result)).save(str(result))
    assert "Subgraphs: 2" in sgengine("info", result)


@pytest.mark.parametrize("form", FORMS)
def test_nested_subgraphs_with_attributes_run_in_gluon(form, tmp_path):
    graph = save(sym.cos(sym.sin(X - Y) * X) + Y, tmp_path)
    review = r"""review_subgraph = function() return true, { note = 'é"\\/\t', static_alloc = true } end"""
    result = partition(graph, tmp_path, SIMPLE, f"dedup_inputs = false, {review}", form)
    result = partition(result, tmp_path, ["_CachedOp", "cos"], review, form)
    assert mx.sym.load(str(result)).attr("__note__") == 'é"\\/\t'
    assert_same(graph, result, SHAPES, "--gluon")


@pytest.mark.parametrize("form", FORMS)
def test_control_dependencies_run_in_and_across_subgraphs(form, tmp_path):
    awaited = sym.Group([sym.relu(Y, name="a"), sym.cos(X, name="U"), sym.sin(Y, name="b")])
    graph = save(sym.Group([awaited, sym.elemwise_sub(sym.tan(X, name="V"), Y, name="c")]), tmp_path)

    def wait(symbol, ids):
        symbol["heads"] = symbol["heads"][-1:]
        symbol["nodes"][ids["V"]]["control_deps"] = [ids["a"]]
        symbol["nodes"][ids["c"]]["control_deps"] = [ids["U"], ids["b"]]

    result = partition(edit(graph, wait), tmp_path, SIMPLE, form=form)
    assert count_subgraphs(result) == 2
    # By default, MXNet cannot bind the original either, as its own partitioner refuses control dependencies.
    assert_same(graph, result, SHAPES, "--gluon")


@pytest.mark.parametrize("form", FORMS)
def test_a_state_is_read_and_written_in_the_original_order(form, tmp_path):
    """Grouping moves the late read to the first head, ahead of the update, unless the file says to wait."""
    state, first = sym.var("state"), sym.relu(X)
    graph = save(sym.Group([first, sym.add_n(Y, Y, state, name="update"), first + state]), tmp_path)

    def write_state(symbol, ids):  # MXNet can load an update, but not compose one.
        symbol["nodes"][ids["update"]].update(op="sgd_mom_update", attrs={"lr": "0.5", "momentum": "0.9"})

    result = partition(edit(graph, write_state), tmp_path, SIMPLE, form=form)
    assert count_subgraphs(result) == 1
    assert_same(graph, result, SHAPES + " state=4,3")


def test_inlining_inside_a_loop_keeps_its_numbers(tmp_path):
    """The subgraph node reads y before x, and its members x before y."""
    graph = save(sym.contrib.foreach(lambda row, state: (row, state), X, ROW)[0], tmp_path)
    inner = json.loads(sym.Group([sym.sin(sym.var("u")), sym.relu(sym.var("v"))]).tojson())

    def replace_body(symbol, _):
        loop = symbol["nodes"][-1]
        region = {"op": "_CachedOp", "name": "r", "inputs": [[0, 0, 0], [1, 0, 0]]}
        region["attrs"] = {"subgraph": json.dumps(inner)}
        variables = [{"op": "null", "name": name, "inputs": []} for name in ("state", "row")]
        loop["subgraphs"] = [{"nodes": [*variables, region], "arg_nodes": [0, 1], "heads": [[2, 1, 0], [2, 0, 0]]}]
        loop["attrs"].update(in_data_locs="[1]", in_state_locs="[0]")

    inlined = tmp_path / "inlined.json"
    sgengine("inline", edit(graph, replace_body), "-o", inlined)
    assert load(inlined)["nodes"][-1]["attrs"]["in_data_locs"] == "[0]"
    assert_same(graph, inlined, SHAPES)


def test_labels_outlast_a_save_by_mxnet(tmp_path):
    def reviewed(graph, device):
        review = f'review_subgraph = function() return true, {{ device = "{device}" }} end'
        return mx.sym.load(str(partition(graph, tmp_path, SIMPLE, review)))

    symbol = sym.sin(sym.relu(X, name="a", attr={"__note__": "own"}), name="b")
    graph = save(reviewed(save(symbol, tmp_path), "npu"), tmp_path)
    assert symbol.list_outputs()[0] in sgengine("info", graph)
    sgengine("inline", graph, "-o", tmp_path / "plain.json")
    assert mx.sym.load(str(tmp_path / "plain.json")).attr_dict() == symbol.attr_dict()
    assert reviewed(tmp_path / "plain.json", "dsp").attr_dict()["a"]["__device__"] == "dsp"
