-- tests/conformance/pytorch holds the format to PyTorch.
local cjson = require("cjson")
local files = require("support.files")
local graphs = require("support.graphs")
local message_of = require("support.errors").message_of
local random = require("support.random")
local sg = require("sgengine")
local strategies = require("support.strategies")
require("sgengine.busted")

-- It has every key of the format, and so must open in every later release.
local SAMPLE = "tests/released/plain.json"
local LLAMA = "tests/models/plain/llama.json"
local TEXT = assert(files.read(SAMPLE))

local function graph(text) return require("sgengine.busted").graph(text, { format = "plain" }) end

local function all() return true end

local function changed(old, new)
  local first, last = assert(TEXT:find(old, 1, true))
  return TEXT:sub(1, first - 1) .. new .. TEXT:sub(last + 1)
end

describe("in a plain graph,", function()
  after_each(sg.reset)

  it("attributes keep their types", function()
    local store = sg.load(SAMPLE):get_node("store")
    assert.same({
      whole = -9007199254740993,
      real = 0.1,
      on = true,
      word = "None",
      digits = "12",
      empty = "",
      mixed = { 1, "n", 2.5, false, false },
      nothing = {},
    }, store.attrs)
    assert.same({ "acme:Store", "None" }, { store.op, store:param("word"), store:param("none") })
  end)

  it("a string stays one, whatever it spells", function()
    for _, word in ipairs({ "true", "false", "null", "-1", "[1]", "{" }) do
      local model = sg.Graph.from_string(changed('"12"', '"' .. word .. '"'))
      assert.equal(word, model:get_node("store").attrs.digits)
    end
  end)

  it("values have their types, quantization and elements", function()
    local x, w, limit, flag, state = table.unpack(sg.load(SAMPLE).inputs)
    assert.same({ { "n", 4 }, { scales = { 0.1 }, zero_points = { -3 } } }, { x.certain_shape, x.quantization })
    assert.same({ scales = { 0.5, 0.25 }, zero_points = { 0, 0 }, axis = 0, block_size = 1 }, w.quantization)
    assert.same({ true, 8, false, "scalar" },
      { w.is_constant, w.bytes, x.is_constant, flag.dtype, w.tensor, state.shape })
    assert.same({ -math.huge, true }, { limit.tensor[2], limit.tensor[3] ~= limit.tensor[3] })
  end)

  it("a node's own roles count before its operator's", function()
    assert.equal("w", sg.load(SAMPLE):get_node("layer"):input("weight").name)
    local layer = sg.Graph.from_string(changed('"input", "weight"', '"weight", "data"')):get_node("layer")
    assert.same({ "x", "w" }, { layer:input("weight").name, layer:input("data").name, layer:input("input") })
    assert.equal("w", graph("x -> l=aten.linear(w)"):get_node("l"):input("weight").name)
  end)

  it("a body's input is what its `outer` says", function()
    local function inner(text) return sg.Graph.from_string(text):get_node("if").bodies[1]:get_node("inner") end
    assert.same({ "constant", "data" }, { inner(TEXT).kind, inner(changed('"outer": 1', '"outer": 0')).kind })
  end)

  it("an expression gets its size once its symbols have theirs", function()
    local function size(text, settings)
      local folder = files.folder()
      local path = folder:write("g.json", changed('"2*n"', '"' .. text .. '"'))
      local found = sg.load(path, settings or { dims = { n = 7 } }):get_node("load").outputs[1].shape[1]
      folder:remove()
      return found
    end
    assert.equal(10, size("2*n", { shapes = { x = { 5, 4 } } }))
    assert.equal(0, size("n - 7"))
    for text, expected in pairs({ ["((3*n)//2) + 1"] = 11, ["-n + max(9, n*n)"] = 42, ["n - (1 - n)"] = 13 }) do
      assert.equal(expected, size(text))
    end
    for _, text in ipairs({ "3*n//2", "n + m", "max(m, 1)", "n//0", "n - 8", "os.exit()" }) do
      assert.equal(text, size(text))
    end
  end)

  it("an edge of order keeps nodes apart as data would", function()
    local strategy = { supported_ops = { "@elementwise", "@fully_connected" }, grouping = "fewest", recurse = false }
    assert.partitioned({ { "layer", "act" }, { "load" } }, sg.partition(sg.load(SAMPLE), strategy))
    assert.partitioned({ { "layer", "act", "load" } },
      sg.partition(sg.Graph.from_string(changed(', "after": ["store"]', "")), strategy))
  end)

  it("a node with an effect is needed, is not constant, and survives a pass", function()
    local function partition(effect)
      local model = sg.Graph.from_string(([[{"format": 1, "inputs": ["x"], "outputs": ["x"], "nodes": [
        {"name": "a", "op": "aten.ones"}, {"name": "b", "op": "aten.neg", "inputs": ["a"], "effect": %s}]}]]):format(
        effect))
      local passed = sg.partition(model, { supported_ops = {} }, { passes = { function() end } })
      return sg.partition(model, { supported_ops = all }), model:get_node("b").kind, passed.graph:size()
    end
    local result, kind, size = partition(true)
    assert.same({ "b", "data", 3 }, { graphs.names(result.subgraphs[1].outputs), kind, size })
    assert.partitioned({ { "a", "b" } }, result)
    result, kind, size = partition(false)
    assert.same({ 0, "constant", 1 }, { #result.subgraphs, kind, size })
  end)

  it("no strategy splits a unit, or takes what the file refuses", function()
    local model = sg.load(SAMPLE)
    assert.refused({ node = "act", reason = "kept_together" }, sg.partition(model, { supported_ops = { "@relu" } }))
    assert.refused({ node = "act", reason = "too_large" }, sg.partition(model, { supported_ops = all, max_cost = 1 }))
    assert.refused({ node = "store", reason = "device_refused", detail = "it is ours" },
      sg.partition(model, { supported_ops = all }))
    local stages = sg.partitioner("p"):add_pipeline("s", { stages = 2, time_of = function() return 1 end })
    local result = sg.partition(graph("x -> a=aten.sin -> b=aten.cos"), stages)
    assert.partitioned({ { "a" }, { "b" } }, result)
    local joined = result.graph:inline():to_string():gsub('"op": "aten', '"metadata": {"sgengine.unit": "u"}, %0')
    assert.partitioned({ { "a", "b" } }, sg.partition(sg.Graph.from_string(joined), stages))
  end)

  it("an operator of one's own can get a meaning", function()
    sg.op("plain:Dense"):set_meaning("fully_connected", function() return { transpose_b = true } end)
    local layer = sg.Graph.from_string(changed("aten.linear", "Dense"):gsub('%["n"', "[3")):get_node("layer")
    assert.same({ true, 2 * 3 * 2 * 4 }, { layer:is("@fully_connected"), layer.flops })
  end)

  it("an addition with alpha, and a view as another type, lack the usual meaning", function()
    local model = graph("a=aten.add{alpha=2}(x, x); b=aten.add(x, x); c=aten.view{dtype=int32}(x); d=aten.view(x)")
    local function meaning(name) return model:get_node(name).meaning_name or false end
    assert.same({ false, "add", false, "reshape" }, { meaning("a"), meaning("b"), meaning("c"), meaning("d") })
    assert.matched({ { "b" } }, model, function(_, x) return x + x end)
  end)

  it("an instance norm with running statistics is a batch norm", function()
    local function meaning(flag)
      return graph("x -> n=aten.instance_norm{use_input_stats=" .. flag .. "}(s, b, m, v)"):get_node("n").meaning
    end
    assert.same({ "instance_norm", "batch_norm" }, { meaning("true").name, meaning("false").name })
    assert.equal("m", meaning("false").mean.name)
  end)

  it("attention has the heads of its queries and of its keys", function()
    local text = "q:[1,8,5,16]; k:[1,2,7,16]; a=aten.scaled_dot_product_attention{enable_gqa=true}(q, k, k)"
    local meaning = graph(text):get_node("a").meaning
    assert.same({ 8, 2 }, { meaning.heads, meaning.key_heads })
  end)

  it("a whole number among the attributes means the same with a decimal point", function()
    local function meanings(point)
      local text = "x:[1,2,9,9] -> p=aten.max_pool2d{kernel_size=(3#,3#), stride=(2#,2#)} -> m=aten.mean{dim=(-1#,)}"
      local model = graph((text .. " -> c=aten.cat{dim=1#} -> a=aten.add{alpha=1#}(x)"):gsub("#", point))
      local function meaning(name) return model:get_node(name).meaning end
      return { meaning("p").strides, meaning("m").axes, meaning("c").axis, model:get_node("a").meaning_name }
    end
    assert.same({ 2, 2 }, meanings("")[1])
    assert.same(meanings(""), meanings(".0"))
  end)

  it("the gradient of a convolution's input or weight costs as much as the convolution", function()
    local function flops(wanted)
      return sg.Graph.from_string(([[{"format": 1, "outputs": ["y"], "inputs": [{"name": "g", "shape": [1, 5, 6, 6]},
        {"name": "x", "shape": [1, 2, 8, 8]}, {"name": "w", "shape": [5, 2, 3, 3]}], "nodes": [
        {"name": "n", "op": "aten.convolution_backward", "inputs": ["g", "x", "w"],
         "attrs": {"transposed": false, "output_mask": [%s]}, "outputs": [{"name": "y", "shape": [1]}]}]}]]):format(
          wanted))
        :get_node("n").flops
    end
    local forward = 2 * (5 * 6 * 6) * (2 * 3 * 3)
    assert.same({ 2 * forward, forward, 0 },
      { flops("true, true, false"), flops("false, true, false"), flops("false, false, true") })
  end)

  it("a pass may look, but not edit", function()
    local function run(pass) return sg.partition(sg.load(SAMPLE), { supported_ops = all }, { passes = { pass } }) end
    assert.equal(3, #run(function(model) assert(model:get_node("act")) end).subgraphs)
    for _, pass in ipairs({ function(model) model:get_node("linear"):set_attr("k", 1) end, "simplify" }) do
      assert.matches("a pass cannot edit a plain graph",
        message_of(sg.partition, sg.load(LLAMA), { supported_ops = all }, { passes = { pass } }))
    end
  end)

  it("compile makes an opaque node that keeps its place", function()
    local strategy = { supported_ops = { "@exp" }, compile = function() return "Blob", { size = 3, axes = { 1.0 } } end }
    local saved = cjson.decode(sg.partition(sg.load(SAMPLE), strategy).graph:to_string()).nodes
    local blob = saved[#saved - (saved[#saved].op == "Blob" and 0 or 1)]
    assert.same({ "Blob", { "store" }, { size = 3, axes = { 1 } } }, { blob.op, blob.after, blob.attrs })
    strategy.compile = function() return "Blob", { bytes = "\255" } end
    assert.matches("'bytes' to be UTF%-8", message_of(sg.partition, sg.load(SAMPLE), strategy))
    strategy.compile = function() return "onnx:Relu" end
    assert.matches("cannot have operators of the domain 'onnx'",
      message_of(function() return sg.partition(sg.load(SAMPLE), strategy).graph:to_string() end))
  end)

  it("an exported Llama has its blocks, its formulas and its lines", function()
    local model, counts = sg.load(LLAMA), {}
    for _, name in ipairs({ "rms_norm", "rotary", "silu", "attention" }) do
      counts[name] = #model:match(sg.patterns[name])
    end
    assert.same({ rms_norm = 5, rotary = 4, silu = 2, attention = 2 }, counts)
    assert.same({ 0, 1 }, { model:get_node("linear").block, model:get_node("linear_7").block })
    assert.matches("\n  it comes from modeling_llama.py:%d+: ", sg.partition(model, "npu"):explain("softmax"))
  end)
end)

describe("a plain file", function()
  it("is saved as it was", function() assert.equal(TEXT, sg.load(SAMPLE):to_string()) end)

  it("may be short", function()
    local model = sg.Graph.from_string([[{"format": 1, "inputs": ["x"], "outputs": ["b"], "nodes": [
      {"name": "a", "op": "f", "inputs": ["x"]}, {"name": "n", "op": "g", "inputs": ["a"], "outputs": ["b"]}]}]])
    assert.same({ "plain", "n", "a" }, { model.format, model.outputs[1].node.name, model:get_node("n").inputs[1].name })
  end)

  it("gets names that differ from a graph whose names do not", function()
    local model = graph("w:int8[2]=(1,-2){scale=0.5}; x -> a=f(w)")
    model:set_outputs({ model:add_node("a", "g", model.outputs, { real = 2.0, words = { "1", "b" } }) })
    local again = sg.Graph.from_string(model:to_string())
    local last = again.outputs[1].node
    assert.same({ "a_1", "f", "float" }, { last.name, last.inputs[1].node.op, math.type(last.attrs.real) })
    assert.same({ { "1", "b" }, { 1, -2 }, { 0.5 } },
      { last.attrs.words, again.inputs[1].tensor:to_table(), again.inputs[1].quantization.scales })
  end)

  it("reads the same as editors save it", function()
    local head, nodes, tail = TEXT:match('^{"format": 1,\n(.-),\n("nodes".*),\n("outputs".-)}\n$')
    for _, text in ipairs({
      "\xEF\xBB\xBF" .. TEXT,
      " \r\n" .. TEXT:gsub("\n", "\r\n"):gsub('": ', '"\t:'),
      ('{%s, %s, %s, "format": 1}'):format(nodes, tail, head),
      changed('"name": "act", "op": "aten.relu"', '"op": "aten\\u002erelu", "name": "act"'),
    }) do
      assert.equal(TEXT, sg.Graph.from_string(text):to_string())
    end
  end)

  it("is not what MXNet's file is taken for", function()
    for _, text in ipairs({
      '{"nodes": [{"op": "null", "name": "format", "inputs": []}], "heads": [[0, 0]], "format": 1}',
      '{"attrs": {"format": ["int", 1]}, "note": "format", "heads": [], "nodes": []}',
    }) do
      assert.equal("mxnet", sg.Graph.from_string(text).format)
    end
  end)

  for _, case in ipairs({
    { '"format": 1', '"format": 2', ":1:12: expected the format 1, got 2" },
    { '"format": 1,', "", ':1:1: expected a plain graph to have "format": 1' },
    { '"loaded", "b"]', '"loaded", "b",]', ":19:%d+: .* no comma may come before a closing bracket" },
    { '"state"}]', '"state",}]', ":7:%d+: .* no comma may come before a closing bracket" },
    { '"inputs": [\n', '"inputs": [ // ours\n', ":2:%d+: .*comment" },
    { '"after"', '"afterr"', ':12:%d+: expected a key of a node %(name, op, .*%), got "afterr"' },
    { '"op": "aten.relu"', '"name": "again"', ':10:%d+: expected each key once, got "name"' },
    { '"on": true', '"real": true', ':11:%d+: expected each key once, got "real"' },
    { '"op": "aten.relu", ', "", ':10:2: expected a node to have the key "op"' },
    { '"aten.relu"', '"null"', ":10:%d+: expected the name of an operator" },
    { '"aten.relu"', '"aten.relu\\u0000_"', ":10:%d+: expected the name of an operator" },
    { '"aten.relu"', '"onnx:Relu"', ":10:%d+: a plain graph cannot have operators of the domain 'onnx'" },
    { '"name": "act"', '"name": "layer"', ':10:%d+: expected a name that no other node has, got "layer"' },
    { '{"name": "z"', '{"name": "x"', ':10:%d+: expected a name that no other value has, got "x"' },
    { '["y"]', '["z"]', ":10:%d+: expected the name of an input, or of an earlier node's output, got \"z\"" },
    { '["store"]', '["load"]', ':12:%d+: expected the name of an earlier node, got "load"' },
    { '"inputs": ["x"]', '"inputs": ["w"]', ":17:%d+: expected the name of an input" },
    { '"int8"', '"float"', ':3:%d+: expected a type such as "float32", got "float"' },
    { '["n", 4]', "[-1, 4]", ':3:%d+: expected a size of 0 or more, a name or "%?", got %-1' },
    { '["n", 4]', "[" .. ("1,"):rep(32) .. "1]", ":3:%d+: expected at most 32 sizes" },
    { "[-3]", "[1, 2]", ":3:%d+: expected a list with a zero point for each scale" },
    { '"axis": 0, ', "", ':4:%d+: expected an "axis" beside several scales' },
    { "[-3]", '[-3], "block_size": 2', ':3:%d+: expected an "axis" beside several scales or a block size' },
    { '"block_size": 1', '"block_size": 0', ":4:%d+: expected a size of 1 or more, got 0" },
    { '"axis": 0', '"axis": 2', ":4:%d+: expected an axis of the value" },
    { ', "nan"', "", ":5:%d+: expected as many elements as the shape has" },
    { '"float32", "shape": [3]', '"int8", "shape": [3]', ":5:%d+: expected whole numbers, got 1e%-06" },
    { '"nan"], "constant": true', '"nan"]', ":5:%d+: expected elements only for a constant" },
    { '"effect": true', '"effect": "true"', ':11:%d+: expected true or false, got "true"' },
    { '"nothing": []', '"nested": [[1]]', ":11:%d+: expected a number, a string, true, false or null, got a list" },
    { '"on"', '"__control_waits__"', ":11:%d+: expected a key that is not sgengine's own" },
    { '"real": 0.1', '"real": ' .. ("1"):rep(401), ":11:%d+: expected a shorter number" },
    { '"it is ours"', "1", ":11:%d+: expected a string, got 1" },
    { '"bias"]', '"bias", "more"]', ":9:%d+: expected a list of no more roles than the node has inputs" },
    { '"outer": 1', '"outer": 2', ":15:%d+: expected the position of an input of the node around it" },
    { '["z", "loaded", "b"]', "[]", ":19:%d+: expected a list of one or more outputs" },
  }) do
    it(("is refused with its place if it has %s for %s"):format(case[2], case[1]), function()
      assert.matches(case[3], message_of(sg.Graph.from_string, changed(case[1], case[2])))
    end)
  end

  it("is refused in UTF-16, and with bodies too deep", function()
    assert.matches("UTF%-16 text; save it as UTF%-8",
      message_of(sg.Graph.from_string, "\xFF\xFE" .. TEXT:gsub(".", "%0\0")))
    local opening, closing = '"outputs": ["a"], "nodes": [{"name": "a", "op": "f", "bodies": [{', "}]}]"
    local function nested(depth)
      return '{"format": 1, ' .. opening:rep(depth) .. '"inputs": ["x"], "nodes": [], "outputs": ["x"]'
        .. closing:rep(depth) .. "}"
    end
    assert.equal(1, sg.Graph.from_string(nested(32)):size())
    assert.matches("nested at most 32 deep", message_of(sg.Graph.from_string, nested(33)))
  end)

  it("is read by the C library, which heeds its refusals", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    local run = folder:shell(('"${SGENGINE%%/*}/partition-example" "%s/%s" out.json'):format(files.root, SAMPLE))
    assert.same({ 0, "" }, { run.status, run.err })
    local saved = folder:read("out.json")
    assert.same({ true, false }, { saved:find('"act"[^\n]*layer_ann') ~= nil, saved:find("Store[^\n]*layer_ann") ~= nil })
  end)

  it("serves the verbs", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("g.json", files.read(LLAMA))
    local run = folder:shell([[set -e
      sgengine run pipeline g.json -O stages=2 -O cut_at=blocks -O flops=1e9 --shape x=2,7 -q \
        -o out.json --split p --host
      { sgengine check p/*-stage_1.json; sgengine survey npu g.json; } >/dev/null
      sgengine draw npu g.json -o g.dot
      sgengine inline out.json -o flat.json
      sgengine info out.json | grep Subgraphs
      sgengine info flat.json | grep Subgraphs]])
    assert.same({ status = 0, out = "Subgraphs: 2\nSubgraphs: 0\n", err = "" }, run)
    assert.same(cjson.decode(files.read(LLAMA)), cjson.decode(folder:read("flat.json")))
  end)
end)

local function random_file(roll)
  local nodes, values = {}, { "x" }
  for position = 1, 3 + roll(25) do
    local node = { name = "n" .. position, op = "f", effect = roll(5) == 1 or nil }
    node.inputs = { values[roll(#values)], values[math.max(1, #values + 1 - roll(3))] }
    node.after = position > 1 and roll(3) == 1 and { "n" .. roll(position - 1) } or nil
    node.outputs = { { name = node.name } }
    nodes[position], values[position + 1] = node, node.name
  end
  return { format = 1, inputs = { { name = "x" } }, nodes = nodes, outputs = { values[#values], values[roll(#values)] } }
end

-- Takes the labels off, and tells whether their subgraphs can run one after another.
local function can_run(file)
  local unit_of, waits = { x = "x" }, {}
  for _, node in ipairs(file.nodes) do
    local unit = (node.metadata or {})["sgengine.subgraph"] or node.name
    unit_of[node.name], waits[unit], node.metadata = unit, waits[unit] or {}, nil
    for _, name in ipairs({ node.inputs[1], node.inputs[2], node.after and node.after[1] }) do
      waits[unit][unit_of[name]] = unit_of[name] ~= unit or nil
    end
  end
  repeat
    local has_run = false
    for unit, awaited in pairs(waits) do
      local is_ready = true
      for other in pairs(awaited) do
        is_ready = is_ready and not waits[other]
      end
      if is_ready then waits[unit], has_run = nil, true end
    end
  until not has_run
  return next(waits) == nil
end

describe("under random strategies, a random plain graph", function()
  it("gains only labels, whose subgraphs lie on no cycle and are read back", function()
    local found = 0
    for seed = 1, tonumber(os.getenv("SGENGINE_ROUNDS")) or 200 do
      local roll = random.dice(seed)
      local file = random_file(roll)
      local board = sg.partitioner("p")
      for _, name in ipairs({ "a", "b" }) do
        local strategy = strategies.random(roll)
        strategy.op, strategy.keep_together, strategy.max_weight_bytes = nil, nil, nil
        board:add_strategy(name, strategy)
      end
      local result = sg.partition(sg.Graph.from_string(cjson.encode(file)), board)
      local text = result.graph:to_string()
      local saved, again = cjson.decode(text), sg.Graph.from_string(text)
      assert.is_true(can_run(saved), "seed " .. seed)
      assert.same({ file, file }, { saved, again:inline():to_json() }, "seed " .. seed)
      assert.same({ text, result.graph:size() }, { again:to_string(), again:size() }, "seed " .. seed)
      found = found + #result.subgraphs
    end
    assert.is_true(found > 200)
  end)
end)
