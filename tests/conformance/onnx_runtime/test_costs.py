"""Placement beside an integer program, pipelines beside known optima, and `coreml` beside ONNX Runtime's checker."""

import json
import os
import random
import re
import statistics
from pathlib import Path

import numpy as np
import onnx
import pytest
from exported import MODELS, SIZES, feed_of, shape_flags
from judge import Original, all_values, listing, sgengine
from onnxruntime.tools.mobile_helpers import usability_checker
from program import Problem, optimum
from public_models import MODELS as PUBLIC
from public_models import NPU_OPS, WANTED, download

BY_ATTRS = """
local function attr(key) return function(node) return tonumber(node.attrs[key]) end end
local function transfer(value) return tonumber(value.node.attrs.transfer) or 0 end
local function device(name, launch)
  return { name = name, op = name, supported_ops = function(node) return node.attrs[name] ~= nil end,
    time_of = attr(name), transfer_time = transfer, launch = launch }
end
"""


def report_of(folder, code, model, *flags):
    """`code` adds to `board`."""
    strategy = folder / "board.lua"
    strategy.write_text(f'{BY_ATTRS} local board = require("sgengine").partitioner("board")\n{code}\nreturn board')
    sgengine("run", "-q", strategy, model, "-o", folder / "cut", "--report", folder / "report.json", *flags)
    return json.loads((folder / "report.json").read_text())


def random_problem(rng, launches, path):
    """Writes it as a symbol file too. The input costs no transfer."""
    nodes, times, readers = [{"op": "null", "name": "x", "inputs": []}], [], {}
    for node in range(rng.randint(15, 40)):
        host = rng.expovariate(1 / 5)
        times.append([host, *(host * rng.uniform(0.05, 1) if rng.random() < 0.75 else None for _ in launches[1:])])
        attrs = {f"d{device}": str(time) for device, time in enumerate(times[-1]) if time is not None}
        inputs = {max(0, node + 1 - rng.randint(1, 5)) for _ in range(rng.randint(1, 2))}
        for source in inputs - {0}:
            readers.setdefault(source - 1, set()).add(node)
        attrs["transfer"] = str(rng.expovariate(1))
        nodes.append({"op": "work", "name": f"n{node}", "inputs": [[each, 0, 0] for each in inputs], "attrs": attrs})
    heads = [[node + 1, 0, 0] for node in range(len(times)) if node not in readers]
    path.write_text(json.dumps({"nodes": nodes, "arg_nodes": [0], "heads": heads}))
    values = [
        ({node, *readers.get(node, ())}, node not in readers, [float(each["attrs"]["transfer"])] * len(launches))
        for node, each in enumerate(nodes[1:])
    ]
    return Problem(times, {(node, reader) for node in readers for reader in readers[node]}, values, launches)


@pytest.mark.parametrize("launches", [(0, 3), (0, 10), (0, 0, 0), (0, 3, 1.5)], ids=str)
def test_placement_is_near_the_optimum_on_random_graphs(launches, tmp_path):
    devices = ", ".join(f"device('d{device}', {launch})" for device, launch in enumerate(launches) if device)
    code = f"board:add_placement('p', {{ host = {{ time_of = attr('d0') }}, devices = {{ {devices} }} }})"
    gaps = []
    for seed in range(40):
        best = optimum(random_problem(random.Random(seed), launches, tmp_path / "graph.json"))
        gaps.append(report_of(tmp_path, code, tmp_path / "graph.json")["estimates"][0]["seconds"] / best - 1)
    print(f"mean gap {statistics.mean(gaps):.2%}, worst {max(gaps):.2%}")
    assert min(gaps) > -2e-4 and statistics.mean(gaps) < 0.01


def record_shapes(path, feed, folder):
    values = {name: array for name, array in all_values(path, feed).items() if isinstance(array, np.ndarray)}
    entries = {name: {"shape": array.shape, "dtype": array.dtype.name} for name, array in values.items()}
    (folder / "shapes.json").write_text(json.dumps(entries))
    return folder / "shapes.json"


# It lists what the cost model starts from, for the integer program.
FACTS = """
board:add_pass("facts", function(graph)
  local file = assert(io.open("%s", "w"))
  for _, node in ipairs(graph.nodes) do
    local function list(values)
      local texts = {}
      for _, value in ipairs(values) do
        local is_at_host = value and (value.is_output or value.node.is_variable)
        local facts = value and { value.name, value.bytes or 0, value.is_constant, is_at_host }
        texts[#texts + 1] = facts and ('["%%s", %%d, %%s, %%s]'):format(table.unpack(facts)) or nil
      end
      return table.concat(texts, ",")
    end
    if not node.is_variable then
      local inputs, outputs = list(node.inputs), list(node.outputs)
      file:write(('["%%s", %%d, [%%s], [%%s]]\\n'):format(node.op, node.flops or 0, inputs, outputs))
    end
  end
  file:close()
end)
"""


def problem_at_rates(lines, launch, link):
    times, values, makers, edges = [], {}, {}, set()
    for node, (op, flops, inputs, outputs) in enumerate(map(json.loads, lines)):
        written = sum(size for _, size, _, _ in outputs)
        most_read = {"Shape": 0, "Size": 0} | dict.fromkeys(["Gather", "GatherElements", "GatherND", "Slice"], written)
        traffic = written + sum(min(size, most_read.get(op, size)) for _, size, _, _ in inputs)
        times.append([max(flops / 50e9, traffic / 10e9), max(flops / 2e12, traffic / 100e9) if op in NPU_OPS else None])
        makers |= {name: node for name, *_ in outputs}
        edges |= {(makers[name], node) for name, *_ in inputs if name in makers}
        for name, size, is_constant, is_at_host in inputs + outputs:
            values.setdefault(name, (set(), is_at_host, [0, 0 if is_constant else size / link]))[0].add(node)
    return Problem(times, edges, list(values.values()), [0, launch])


@pytest.mark.parametrize("name", ["minilm", "piper", "kokoro"])
def test_placement_is_near_the_optimum_on_a_public_model(name, tmp_path):
    if name not in WANTED:
        pytest.skip("ONNX_MODELS=all adds it")
    path, gaps = download(name), []
    shapes = record_shapes(path, PUBLIC[name][2], tmp_path)
    for launch, link in [(50e-6, 4e9), (500e-6, 1e9)]:
        npu = f"name = 'npu', {listing(NPU_OPS)}, flops = 2e12, bandwidth = 100e9, link = {link}, launch = {launch}"
        code = (
            f"board:add_placement('p', {{ host = {{ flops = 50e9, bandwidth = 10e9 }}, devices = {{ {{ {npu} }} }} }})"
        )
        estimate = report_of(tmp_path, FACTS % (tmp_path / "facts") + code, path, "--shapes", shapes)["estimates"][0]
        best = optimum(problem_at_rates((tmp_path / "facts").read_text().splitlines(), launch, link))
        gaps.append(estimate["seconds"] / best - 1)
        print(f"{name}: {estimate}, optimum {best:.6f}, gap {gaps[-1]:.2%}")
    assert min(gaps) > -2e-4 and statistics.mean(gaps) < 0.03


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_stages_and_placed_nodes_compute_the_same(path, tmp_path):
    feed = feed_of(path, SIZES[0])
    devices = (
        f"{{ name = 'npu', {listing(NPU_OPS)}, flops = 2e12, link = 4e9, launch = 1e-7 }}, "
        "{ name = 'dsp', supported_ops = { '@elementwise' }, kernels = require('sgengine').patterns, flops = 2e11 }"
    )
    for code in (
        "board:add_pipeline('stage', { stages = 3, flops = 1e9, link = 1e9 })",
        f"board:add_placement('p', {{ host = {{ flops = 1e9 }}, devices = {{ {devices} }} }})",
    ):
        assert len(report_of(tmp_path, code, path, *shape_flags(feed))["subgraphs"]) >= 3
        Original(path, feed).assert_kept_by(tmp_path / "cut")


def test_a_branch_counts_as_its_slower_side_and_holds_the_weights_of_both(tmp_path):
    side = "() => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> { y = %s(x, w) }"
    text = f"""<ir_version: 8, opset_import: ["": 17]> g (bool c, float[2,2] x) => (float[2,2] z) {{
        z = If(c) <then_branch = a {side % "MatMul"}, else_branch = b {side % "Add"}> }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "if.onnx")
    report = report_of(
        tmp_path, "board:add_pipeline('s', { stages = 1, flops = 1, max_memory = 99 })", tmp_path / "if.onnx"
    )
    assert (report["flops"], report["estimates"][0]["memories"]) == (16, [32])


def known_optima():
    """The rows of the README in the folder that PIPELINES names: a file, 4 and 8 stages, a cap, and 4 within it."""
    folder = Path(os.environ.get("PIPELINES") or os.devnull)
    text = (folder / "README.md").read_text() if folder.is_dir() else ""
    for name, four, eight, cap, capped in re.findall(r"\| `(\S+)` \| (\S+) \| (\S+) \| (\S+) \| (\S+) \|", text):
        yield from ((folder / name, *case) for case in [(4, "nil", four), (8, "nil", eight), (4, cap, capped)])


@pytest.mark.parametrize(("path", "stages", "cap", "best"), list(known_optima()))
def test_stages_are_near_a_known_optimum(path, stages, cap, best, tmp_path):
    fields = "time_of = attr('time'), transfer_time = transfer, memory_of = attr('memory')"
    code = f"board:add_pipeline('stage', {{ stages = {stages}, max_memory = {cap}, {fields} }})"
    estimate = report_of(tmp_path, code, path)["estimates"][0]
    print(f"{path.name}: {estimate['seconds']:.4f} for {best}, with the bound {estimate['lower_bound']:.4f}")
    assert estimate["lower_bound"] - 1e-4 <= float(best) <= estimate["seconds"] + 1e-4 <= 1.01 * float(best)


@pytest.mark.parametrize("format", ["MLProgram", "NeuralNetwork"])
@pytest.mark.parametrize("name", WANTED)
def test_coreml_counts_as_the_runtime_does(name, format, tmp_path):
    text = Path(usability_checker.__file__).with_name(f"coreml_supported_{format.lower()}_ops.md").read_text()
    # The runtime's tables misspell two operators that its provider takes.
    table = tmp_path / "ops.md"
    table.write_text(text.replace("ai.onnx.ReduceSum", "ai.onnx:ReduceSum").replace("Argmax", "ArgMax"))
    theirs = usability_checker.check_partitioning(
        onnx.load(download(name)).graph, usability_checker._SupportedOpsChecker(table), False
    )
    options = "-O", "caveats=false", "-O", f"format={format}"
    sgengine("run", "-q", "coreml", download(name), *options, "-o", os.devnull, "--report", tmp_path / "report.json")
    ours = json.loads((tmp_path / "report.json").read_text())["subgraphs"]
    assert (len(ours), sum(len(each["nodes"]) for each in ours)) == (theirs.num_partitions, theirs.num_supported_nodes)


def test_the_summary_shows_how_little_work_the_nodes_of_a_quantized_model_have(tmp_path):
    (tmp_path / "float.lua").write_text(f"return {{ {listing([*NPU_OPS, 'Cast', 'Erf', 'Shape'])} }}")
    sizes = "--dim", "batch_size=1", "--dim", "sequence_length=11"
    words = sgengine("explain", tmp_path / "float.lua", download("minilm-quantized"), *sizes).stdout
    assert re.search(
        r"operator nodes \(9\d%\).*\nWork: .* \(1\.\d%\); the MatMulInteger nodes outside have 9\d%", words
    )
