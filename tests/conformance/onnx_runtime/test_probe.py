"""`probe` finds the faults that are planted in a mock device, and no others."""

import json
import math
import os
import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from hunt import make_original
from judge import sgengine
from mock_device import CRASHES, FIRST_OF_PAIR, HANGS, REFUSED, SECOND_OF_PAIR, WRONG
from probing import calls, chain, findings, in_own_folder, leaky, left_out, mock, probe, save, verified  # noqa: F401

from sgengine._probe.words import cleaned

PLAIN = ["Tanh", "Sin", leaky(0.5), "Neg", "Softsign"]


@pytest.mark.parametrize("runner", ["run", "prepare"])
def test_it_makes_one_call_for_each_piece_if_all_is_well(runner):
    chain("Tanh", "Neg", "Abs", "Tanh", "Abs", "Neg", shape="batch,8")
    Path("some.lua").write_text('return { supported_ops = { "Tanh", "Neg" } }')
    said = probe(strategy="some.lua", runner=runner).stdout
    assert calls() == [["n0", "n1"], ["n3"], ["n5"]] and findings() == []
    assert "3 pieces work" in said and "called 3 times" in said
    assert ("only the first set of inputs" in said) == (runner == "run")


@pytest.mark.parametrize(
    ("alpha", "fault", "words"),
    [
        (REFUSED, "refused", "ValueError: no kernel for alpha 2"),
        (CRASHES, "crashed", "it crashed (Segmentation fault)"),
        (HANGS, "hung", "it did not finish in 2 s"),
        (WRONG, "wrong", "wrong numbers: "),
    ],
)
def test_it_leaves_out_just_the_node_at_fault(alpha, fault, words):
    chain(*PLAIN, leaky(alpha), *PLAIN[:2])
    probe("--timeout=2")
    assert [each["fault"] for each in findings()] == [fault]
    assert list(left_out()) == ["n5"] and left_out()["n5"].startswith(words)
    assert verified(mock())


def test_of_a_pair_it_leaves_out_one_and_only_where_they_meet():
    first, second = leaky(FIRST_OF_PAIR), leaky(SECOND_OF_PAIR)
    chain(first, "Tanh", second, "Sin", first, second, "Tanh", first, second)
    probe()
    assert list(left_out()) in (["n4", "n7"], ["n5", "n8"]) and len(findings()) == 1
    assert set(left_out().values()) == {"with LeakyRelu: ValueError: fusion failed"}


def test_a_fault_takes_about_log_n_calls_however_often_it_recurs():
    ops = [leaky(REFUSED) if at % 50 == 30 else PLAIN[at % 5] for at in range(256)]
    chain(*ops)
    probe()
    assert len(left_out()) == 5
    assert len(calls()) <= 1 + (math.log2(256) + 3) + 6


def random_graph(seed):
    """Gives the nodes that must be left out, and the pairs of which one must be."""
    rng, lines, names, alone, pairs = random.Random(seed), [], ["x"], set(), []

    def add(op, *inputs):
        names.append(f"n{len(names)}")
        lines.append(f"{names[-1]} = {op}({', '.join(inputs)})")
        return names[-1]

    for _ in range(60):
        first, second, draw = rng.choice(names[-4:]), rng.choice(names), rng.random()
        if draw < 0.07:
            alone.add(add(leaky(rng.choice([REFUSED, CRASHES, WRONG])), add("Sin", first)))
        elif draw < 0.1:
            pairs.append({add(leaky(FIRST_OF_PAIR), add("Sin", first)), add(leaky(SECOND_OF_PAIR), names[-1])})
        else:
            add(rng.choice(["Add", "Sub"]), add(rng.choice(PLAIN), first), add("Tanh", second))
    unread = [name for name in names if not any(name in line.split("(")[1].strip(")").split(", ") for line in lines)]
    save(f"(float[3,8] x) => ({', '.join(f'float[3,8] {name}' for name in unread)}) {{ {' '.join(lines)} }}")
    return alone, pairs, len(lines)


@pytest.mark.parametrize("seed", range(8))
def test_on_a_random_graph_it_leaves_out_just_the_planted_nodes(seed):
    alone, pairs, size = random_graph(seed)
    said, found = probe().stdout, set(left_out())
    assert found - set().union(*pairs) == alone and all(len(found & pair) == 1 for pair in pairs)
    pieces = int(said.split()[1])
    assert len(calls()) <= 2 * math.log2(size) * len(findings()) + 3 * pieces


@pytest.mark.parametrize("seed", range(12))
def test_on_a_model_of_the_hunt_it_finds_an_operator_that_is_refused(seed, tmp_path, monkeypatch):
    original = make_original(seed, tmp_path)
    if not original:
        pytest.skip("ONNX Runtime does not run the original")
    np.savez("in.npz", **original.feed)
    done = sgengine("run", "-q", "all.lua", "model.onnx", "--report=-", "-o", os.devnull)
    taken = [node for node in json.loads(done.stdout)["nodes"] if node["subgraph"] and "within" not in node]
    op = random.Random(seed).choice(
        [node["op"] for node in taken if node["op"][0].isupper() and node["op"] != "Constant"]
    )
    monkeypatch.setenv("REFUSED_OPS", op)
    probe("--inputs=in.npz", "--trials=0", model="model.onnx")
    assert set(left_out(model="model.onnx")) == {node["name"] for node in taken if node["op"] == op}


def test_a_group_is_left_out_whole_and_never_cut():
    chain("Tanh", "Sin", leaky(REFUSED), "Neg", "Tanh")
    together = "keep_together = function(graph) return { { table.unpack(graph.nodes, 3, 5) } } end"
    Path("groups.lua").write_text(f"return {{ supported_ops = function() return true end, {together} }}")
    probe(strategy="groups.lua")
    assert list(left_out(strategy="groups.lua")) == ["n1", "n2", "n3"]
    assert all(len({"n1", "n2", "n3"} & set(call)) in (0, 3) for call in calls())


def test_a_prepared_piece_gets_every_trial():
    chain("Tanh", "Softsign", "Neg", shape="rows,8")
    probe(runner="only_for_five_rows")
    assert left_out() == {"n1": "ValueError: bad rows"}


def test_a_model_whose_shapes_go_by_data_gets_every_trial():
    save("(float[64] x) => (int64[1,n] y) { r = Relu(x) y = NonZero(r) }")
    probe()
    assert len(calls()) == 7


def test_a_refusal_serves_other_models_where_the_signature_is_equal():
    chain("Tanh", leaky(REFUSED), leaky(FIRST_OF_PAIR), leaky(SECOND_OF_PAIR), "Sin", leaky(WRONG))
    probe()
    ops = leaky(WRONG), leaky(FIRST_OF_PAIR), leaky(SECOND_OF_PAIR), leaky(2.5), leaky(REFUSED), "Neg"
    assert list(left_out(model=chain(*ops, name="other.onnx"))) in (["n1", "n4"], ["n2", "n4"])
    assert left_out(model=chain(*ops, name="wider.onnx", shape="3,9")) == {}


def test_wrong_numbers_count_only_for_the_weights_that_showed_them():
    weight = np.eye(8, dtype=np.float32)
    chain("MatMul,v", "Tanh", "MatMul,w", v=weight, w=1.25 * weight)
    probe(runner="wrong_for_one_weight")
    assert list(left_out()) == ["n2"]
    assert left_out(model=chain("MatMul,v", "Tanh", "MatMul,w", name="tuned.onnx", v=weight, w=1.5 * weight)) == {}


def test_probing_again_adds_to_the_file_and_keeps_a_users_keys():
    chain("Tanh", leaky(REFUSED))
    probe()
    Path("d.json").write_text(Path("d.json").read_text().replace('"fault"', '"ticket": [12], "fault"'))
    probe(model=chain("Sin", leaky(REFUSED), "Neg", leaky(CRASHES), name="other.onnx"))
    assert [(each["fault"], each.get("ticket")) for each in findings()] == [("refused", [12]), ("crashed", None)]
    assert not any("n1" in call for call in calls())


def test_an_interrupted_run_keeps_what_it_has_learnt(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    chain(leaky(REFUSED), "Tanh", "Sin", leaky(CRASHES))
    probe(runner="interrupted", status=130)
    assert list(left_out()) == ["n0"] and not list(tmp_path.glob("sgengine-probe-*"))


def test_the_file_holds_no_weights_and_no_paths(tmp_path):
    weight = np.full((8, 8), 0.123456, np.float32)
    chain("Tanh", "MatMul,w", w=weight)
    probe(runner="refuses_large_weights", model=tmp_path / "m.onnx")
    text = Path("d.json").read_text()
    assert "the part: cannot pack [... ]" in text and "1234" not in text and "/" not in text


def test_a_runner_with_a_mistake_leaves_no_findings():
    chain(*PLAIN)
    message = probe(runner="broken", status=1).stderr
    assert "the fault is not in a node" in message and "piece.pathh" in message and findings() == []


@pytest.mark.parametrize("runner", ["gone_after_three_calls", "always_wrong"])
def test_a_device_that_fails_as_a_whole_leaves_no_findings(runner):
    chain(*PLAIN, leaky(REFUSED), *PLAIN)
    assert "the fault is not in a node" in probe(runner=runner, status=1).stderr and findings() == []


@pytest.mark.parametrize("count", [1, 5])
def test_a_failure_by_chance_leaves_no_finding(count):
    chain(*PLAIN[:count])
    assert "1 piece works" in probe(runner="busy_at_first").stdout and findings() == []


def test_a_piece_that_is_too_large_is_cut_and_not_emptied():
    chain(*["MatMul,w", "Tanh"] * 12, w=np.eye(8, dtype=np.float32))
    probe(runner="holds_three_products")
    assert list(left_out()) == ["n6", "n14", "n22"]


def test_a_refusal_by_a_number_spares_the_other_numbers():
    chain("Pow,three", "Tanh", "Pow,three", "Pow,two", "Pow,two", two=np.float32(2), three=np.float32(3))
    assert "REAL" in probe("--reproducers=r", runner="lacks_cubes").stdout
    assert list(left_out()) == ["n0", "n2"] and "no cubes" in Path("r/0-Pow/README.txt").read_text()


def test_a_fault_in_a_second_run_takes_few_calls():
    chain(*["Tanh", "Sin"] * 10, "Softsign", *["Tanh"] * 11, shape="rows,8")
    probe(runner="keeps_the_first_shape")
    assert list(left_out()) == ["n20"] and "with" not in findings()[0] and len(calls()) < 12


def test_wrong_numbers_do_not_count_in_a_model_with_another_attribute():
    probe(model=chain("Tanh", leaky(WRONG)))
    assert left_out(model=chain("Tanh", leaky(0.5), name="other.onnx")) == {}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("bad [[1, -2, 3], [4, 5, 6], [7, 8, 9]] at 3", "bad [[...]] at 3"),
        (r'raw_data: "7\353 a\001=" name: "w"', 'raw_data: "... name: "w"'),
        ("cannot open /home/someone/secret/k.bin", "cannot open .../k.bin"),
        ("'/encoder/layer.0/Add' has [1,3,224,224]", "'/encoder/layer.0/Add' has [1,3,224,224]"),
    ],
)
def test_a_devices_words_lose_weights_and_folders(words, expected):
    assert cleaned(words, Path("/parts")) == expected


def test_a_random_reproducer_has_no_weight_and_no_note_of_a_function():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18, "own": 1]>
        g (float[2] x) => (float[2] y) { t = Tanh(x) y = own.F(t) }
        <domain: "own", opset_import: ["": 18]>
        F <w: tensor = float[2] {0.123, 0.456}> (a) => (b) { c = Constant<value: tensor = @w>() b = Mul(a, c) }""")
    model.functions[0].doc_string = model.functions[0].node[1].doc_string = "secret"
    onnx.save(model, "m.onnx")
    assert "with random values" in probe("--reproducers=r", runner="refuses_calls").stdout
    saved = next(Path("r").glob("*/model.onnx")).read_bytes()
    assert b"secret" not in saved and np.float32(0.123).tobytes() not in saved


def test_a_provider_stands_for_a_runner():
    chain(*PLAIN)
    assert "1 piece works" in probe("--provider=CPUExecutionProvider", runner=None).stdout
    assert "has no provider 'Absent'" in probe("--provider=Absent", runner=None, status=1).stderr
    assert findings() == []


def test_a_reproducer_is_the_smallest_model_with_random_values():
    weight = np.full((8, 8), 0.123456, np.float32)
    chain("Tanh", "MatMul,w", "Sin", leaky(FIRST_OF_PAIR), leaky(SECOND_OF_PAIR), "Neg", w=weight)
    assert probe("--reproducers=r", runner="refuses_large_weights").stdout.count("with random values") == 2
    product, pair = (onnx.load(path) for path in sorted(Path("r").glob("*/model.onnx")))
    assert [[node.op_type for node in each.graph.node] for each in (product, pair)] == [["MatMul"], ["LeakyRelu"] * 2]
    (random_weight,) = map(onnx.numpy_helper.to_array, product.graph.initializer)
    assert not (random_weight == weight).any()
    (inputs,), (expected,) = (np.load(f"r/0-MatMul/{name}.npz").values() for name in ("inputs", "expected"))
    assert np.allclose(inputs @ random_weight, expected, atol=1e-5)


def test_a_reproducer_says_when_it_holds_real_values():
    chain("Tanh", "MatMul,w", w=1.25 * np.eye(8, dtype=np.float32))
    assert "REAL weights" in probe("--reproducers=r", runner="wrong_for_one_weight").stdout
    assert "REAL weights" in Path("r/0-MatMul/README.txt").read_text()
