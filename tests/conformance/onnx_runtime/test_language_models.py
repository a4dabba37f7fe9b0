"""Decoders, cut at their blocks and for several variants. ONNX Runtime's run of the original is the judge."""

import itertools
import json
import os
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from judge import infer, is_close, sgengine
from probing import in_own_folder, save  # noqa: F401

import sgengine as package

ROOT = Path(__file__).parents[3]
DECODERS = ROOT / "tests/models/decoders"
EXPORTED = ["llama", "llama-half", "llama-int4", "gpt-oss", "cohere", "qwen3-moe"]
AT_BLOCKS = "-O", "cut_at=blocks", "-O", "stages=2"
GUIDES_LOOP = (ROOT / "docs/language-models.md").read_text().split("```python")[1].split("```")[0]


def sizes_for(name):
    if name != "genai":
        return "--dim=batch=1", "--variant=prefill:seq=8,past=0,total=8", "--variant=decode:seq=1,past=15,total=16"
    lengths = "--variant={}:sequence_length={},past_sequence_length={},total_sequence_length={}".format
    return "--dim=batch_size=1", "--dim=kv_cache_dim=16", lengths("prefill", 8, 0, 8), lengths("decode", 1, 15, 16)


def split(model, *flags, status=0):
    return sgengine(
        "run", "-q", "pipeline", model, *AT_BLOCKS, "--split=p", "--host", "-o", "out.onnx", *flags, status=status
    )


def without_inner_names(path):
    model = onnx.load(path)
    graph, numbers = model.graph, {"": ""}
    numbers |= {each.name: each.name for each in (*graph.input, *graph.output)}
    for part in (*graph.initializer, *graph.value_info):
        part.name = numbers.setdefault(part.name, f"v{len(numbers)}")
    for node in graph.node:
        node.ClearField("name"), node.ClearField("metadata_props")
        for names in (node.input, node.output):
            names[:] = [numbers.setdefault(each, f"v{len(numbers)}") for each in names]
    onnx.save(model, "m.onnx")
    return "m.onnx"


def caches_in(ends):
    return sorted(end.value.split(".", 1)[1] for end in ends if end.value.startswith(("past_key_values", "present")))


@pytest.mark.parametrize("name", EXPORTED)
def test_each_stage_has_its_caches_and_passes_on_only_the_hidden_state(name):
    model = without_inner_names(DECODERS / f"{name}.onnx")
    split(model, *sizes_for(name))
    for variant in ("prefill", "decode"):
        _, first, second, _ = package.Pieces("p", variant=variant).pieces
        for stage, layers in ((first, (0, 1)), (second, (2, 3))):
            own = [f"{layer}.{part}" for layer in layers for part in ("key", "value")]
            assert (caches_in(stage.inputs), caches_in(stage.outputs)) == (own * (variant == "decode"), own)
            assert all(isinstance(size, int) for end in (*stage.inputs, *stage.outputs) for size in end.shape)
            assert "Shape" not in {node.op_type for node in onnx.load(stage.path).graph.node}
        (passed,) = {end.key for end in first.outputs} & {end.key for end in second.inputs}
        assert len(first.outputs) == len(second.outputs) == 5
    assert "in 2 variants" in sgengine("verify", model, "p").stdout


def greedy(path, prompt, count):
    """Without a cache or any padding."""
    empty = {each.name: each.type.tensor_type for each in onnx.load(path).graph.input if "past" in each.name}
    feed = {name: np.zeros((1, 2, 0, each.shape.dim[3].dim_value or 16), np.float32) for name, each in empty.items()}
    tokens = list(prompt)
    for _ in range(count):
        ids = np.array([tokens])
        feed |= {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": np.arange(len(tokens))[None]}
        tokens.append(int(infer(path, feed, optimized=True)["logits"][0, -1].argmax()))
    return tokens[len(prompt) :]


@pytest.mark.parametrize("name", ["llama", "qwen3-moe", "genai"])
def test_the_guides_loop_gives_the_originals_tokens(name):
    path, prompt = DECODERS / f"{name}.onnx", [5, 17, 40, 9, 33]
    split(path, "--pass=trim_cache", *sizes_for(name))
    Path("generate.py").write_text(GUIDES_LOOP)
    generate = runpy.run_path("generate.py")["generate"]
    assert list(itertools.islice(generate("p", prompt), 10)) == greedy(path, prompt, 10)
    assert sgengine("verify", "out.onnx", "p").stdout.startswith("Equal")


@pytest.mark.parametrize(
    "path", [DECODERS / "llama-half.onnx", ROOT / "tests/models/llama-opset23.onnx"], ids=["concat", "fused"]
)
def test_trim_cache_gives_the_end_of_each_cache(path):
    sgengine("run", "-q", "trim_cache", path, "-o", "out.onnx")
    rng, sizes, feed = np.random.default_rng(0), {"batch": 2, "seq": 3, "past": 4, "total": 7}, {}
    for each in onnx.load(path).graph.input:
        tensor = each.type.tensor_type
        shape = [size.dim_value or sizes[size.dim_param] for size in tensor.shape.dim]
        feed[each.name] = (1 + rng.random(shape)).astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    (logits, *caches), after = infer(path, feed).items(), infer("out.onnx", feed)
    assert is_close(dict([logits]) | {f"{name}.new": whole[:, :, 4:] for name, whole in caches}, after)


def test_trim_cache_refuses_a_model_without_a_cache():
    save("(float[2] x) => (float[4] y) { a = Neg(x) y = Concat<axis = 0>(x, a) }")
    assert (
        "found no output that is a cache" in sgengine("run", "trim_cache", "m.onnx", "-o", os.devnull, status=1).stderr
    )


@pytest.mark.parametrize("passes", [["trim_cache", "simplify"], ["simplify", "trim_cache"]])
def test_the_outputs_keep_their_names_through_both_passes(passes):
    save("""(float16[n] past, float[1] x) => (float[1] logits, float[1] same, float16[m] present, int64[1] size) {
        wide = Cast<to = 1>(past) k = Neg(x) all = Concat<axis = 0>(wide, k) narrow = Cast<to = 10>(all)
        present = Identity(narrow) t = Tanh(k) logits = Identity(t) same = Identity(t) size = Shape(x) }""")
    sgengine("run", "-q", passes[1], "m.onnx", "--pass", passes[0], "-o", "out.onnx")
    outputs = infer("out.onnx", {"past": np.ones(3, np.float16), "x": np.float32([2])})
    assert list(outputs) == ["logits", "same", "present.new", "size"]
    assert is_close(outputs["present.new"], np.float16([-2]))


def stored_places(folder):
    tensors = (
        each
        for path in Path(folder).glob("*.onnx")
        for each in onnx.load(path, load_external_data=False).graph.initializer
    )
    settings = ({entry.key: entry.value for entry in each.external_data} for each in tensors if each.external_data)
    return [(each["location"], int(each["offset"]), int(each["length"])) for each in settings]


@pytest.mark.parametrize("storage", ["raw", "external", "floats"])
def test_a_weight_is_stored_once_at_the_start_of_a_page(storage):
    weight = np.random.default_rng(0).standard_normal((30, 30)).astype(np.float32)
    model = onnx.load(
        save(
            "(float[n,30] x) => (float[n,30] y) { a = MatMul(x, w) b = Erf(a) c = MatMul(b, v) y = MatMul(c, w) }",
            w=weight,
            v=-weight,
        )
    )
    if storage == "floats":
        model.graph.initializer[0].CopyFrom(onnx.helper.make_tensor("w", 1, weight.shape, weight.ravel()))
    onnx.save(model, "m.onnx", save_as_external_data=storage == "external", location="m.data")
    Path("s.lua").write_text('return { supported_ops = { "MatMul" } }')
    for flags, count in ((["--shared-weights"], 3), (["--variant=one:n=1", "--variant=two:n=2"], 6)):
        sgengine("run", "-q", "s.lua", "m.onnx", f"--split={count}", "--host", "-o", os.devnull, *flags)
        places = stored_places(str(count))
        assert len(places) == count and set(places) == {("pieces.weights", 0, 3600), ("pieces.weights", 4096, 3600)}
        assert sgengine("verify", "m.onnx", count).stdout.startswith("Equal")


@pytest.mark.parametrize(
    "flags", [["--shared-weights"], ["--variant=a:n=60", "--variant=b:n=50"]], ids=["alone", "variants"]
)
def test_no_weight_is_stored_again_as_its_transpose_or_its_slice(flags):
    table = np.random.default_rng(0).standard_normal((64, 64)).astype(np.float16)
    text = """(int64[n] ids) => (float16[n,64] y) <int64[1] zero = {0}> { e = Gather(table, ids) n = Shape(ids)
        p = Slice(places, zero, n) a = Add(e, p) t = Transpose(table) y = MatMul(a, t) }"""
    model = onnx.load(save(text, places=-table))
    model.graph.initializer.append(onnx.helper.make_tensor("table", 10, table.shape, table.ravel()))
    onnx.save(model, "m.onnx")
    Path("s.lua").write_text('return { supported_ops = { "Add" } }')
    sgengine("run", "-q", "s.lua", "m.onnx", "--split=p", "--host", "-o", os.devnull, *flags)
    assert Path("p/pieces.weights").stat().st_size == 2 * table.nbytes
    assert all(each.stat().st_size < 1024 for each in Path("p").glob("*.onnx"))
    sgengine("verify", "m.onnx", "p")


def test_the_saved_model_keeps_its_open_sizes_and_so_may_a_variant():
    flags = "--pass=simplify", "--dim=batch=1", "--variant=prefill:seq=8,past=0,total=8", "--variant=decode:seq=1"
    split(DECODERS / "llama.onnx", *flags)
    assert "input_ids int64[1,seq]" in sgengine("info", "out.onnx").stdout
    assert {end.shape for end in package.Pieces("p", variant="decode").needed_ends} >= {(1, 1), (1, 2, "past", 16)}
    assert sgengine("verify", DECODERS / "llama.onnx", "p").stdout.startswith("Equal")


def test_verify_finds_a_fault_in_the_last_variant():
    split(DECODERS / "llama.onnx", *sizes_for("llama"))
    path = package.Pieces("p", variant="decode").pieces[2].path
    piece = onnx.load(path, load_external_data=False)
    next(node for node in piece.graph.node if node.op_type == "Sigmoid").op_type = "Tanh"
    onnx.save(piece, path)
    assert "in the variant 'decode'" in sgengine("verify", DECODERS / "llama.onnx", "p", status=3).stdout
    sgengine("verify", DECODERS / "llama.onnx", "p", "--variant=prefill")
    assert "made for batch = 1" in sgengine("verify", DECODERS / "llama.onnx", "p", "--dim=batch=2", status=1).stderr


def test_a_variant_of_an_earlier_run_does_not_open():
    split(DECODERS / "llama.onnx", *sizes_for("llama"))
    variant = {"other": {"seq": 2, "past": 0, "total": 2}}
    package.run("pipeline", DECODERS / "llama.onnx", split="p", dim={"batch": 1}, variant=variant)
    with pytest.raises(package.Error, match="has no variant 'decode'; it has 'other'"):
        package.Pieces("p", variant="decode")


@pytest.mark.parametrize(
    ("flag", "status", "words"),
    [
        ("--variant=b:sq=1", 1, "--variant b: a size is given for 'sq'"),
        ("--variant=../b:seq=1", 2, "expected a name and sizes"),
        ("--variant=Decode:seq=1", 2, "got two"),
        ("--variant=b:batch=2", 2, "'batch' in --dim or in --variant"),
    ],
)
def test_a_wrong_variant_writes_nothing(flag, status, words):
    assert words in split(DECODERS / "llama.onnx", *sizes_for("llama"), flag, status=status).stderr
    assert not Path("p").exists()


def test_a_variant_passes_on_a_weight_that_the_feed_overrides():
    model = save(
        """(float[n] x, float[2] w) => (float[n] y, float[2] z, float[2] w) <float[2] w = {1, 2}> {
          y = Sin(x) a = Identity(w) b = Abs(a) z = Neg(b) }"""
    )
    package.run("default", model, options={"op_names": "Abs"}, split="p", host=True, variant={"a": {"n": 2}})
    outputs = package.Pieces("p").run({"x": np.float32([0, 0]), "w": np.float32([5, -6])})
    assert (outputs["w"].tolist(), outputs["z"].tolist()) == ([5, -6], [-5, -6])


def test_variants_do_not_go_with_compile():
    Path("s.lua").write_text('return { supported_ops = { "Add" }, compile = function() return "acme:Blob" end }')
    flags = "--split=p", "--variant=a:seq=1", "-o", os.devnull
    assert "--variant: compile" in sgengine("run", "s.lua", DECODERS / "llama.onnx", *flags, status=1).stderr


MERGED = """(bool[1] use_cache, float[2] x, float[2] past, float[2] unread) => (float[2] y) {
  y = If(use_cache) <then_branch = t () => (float[2] a) { s = Add(x, past) a = Tanh(s) },
                     else_branch = e () => (float[2] b) { n = Neg(x) b = Tanh(n) }> }"""


@pytest.mark.parametrize(("value", "inputs"), [("true", ["x", "past", "unread"]), ("False", ["x", "unread"])])
def test_a_value_chooses_a_branch_and_drops_the_inputs_of_the_other(value, inputs):
    flags = "run", "-q", "all.lua", save(MERGED), "--split=p", "--host", "-o", "out.onnx"
    assert not sgengine(*flags, f"--value=use_cache={value}", "--pass=simplify").stderr
    graph = onnx.load("out.onnx").graph
    assert [each.name for each in graph.input] == inputs and "If" not in [node.op_type for node in graph.node]
    sgengine("verify", "m.onnx", "p")
    sgengine("verify", "m.onnx", "out.onnx", f"--value=use_cache={value}")
    sgengine("verify", "m.onnx", "out.onnx", status=3)


def test_subgraphs_that_only_the_host_would_run_draw_a_warning():
    Path("s.lua").write_text('return { supported_ops = { "Add", "Neg", "Tanh" } }')
    assert "--value" in sgengine("run", "-q", "s.lua", save(MERGED), "--split=p", "--host", "-o", os.devnull).stderr


@pytest.mark.parametrize(
    ("setting", "words"),
    [("use_cache=2", "bool, which cannot hold 2"), ("x=1", "1 element cannot fill"), ("z=1", "'z' is no input")],
)
def test_a_value_that_does_not_fit_is_refused(setting, words):
    assert words in sgengine("run", "simplify", save(MERGED), f"--value={setting}", "-o", os.devnull, status=1).stderr


def test_a_list_fills_an_open_size():
    save("(float[6] x, int64[n] sizes) => (float[a,b] y) { y = Reshape(x, sizes) }")
    sgengine("run", "-q", "all.lua", "m.onnx", "--value=sizes=[2, 3]", "--split=p", "-o", "out.onnx")
    assert infer("out.onnx", {"x": np.zeros(6, np.float32)})["y"].shape == (2, 3)
    assert json.loads(Path("p/manifest.json").read_text())["values"] == {"sizes": [2, 3]}
    sgengine("verify", "m.onnx", "p")
