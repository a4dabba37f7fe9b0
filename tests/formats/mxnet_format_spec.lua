local cjson = require("cjson")
local errors = require("support.errors")
local graphs = require("support.graphs")
local sg = require("sgengine")

local load, node, symbol, variable = graphs.load, graphs.node, graphs.symbol, graphs.variable

local function with(record, fields)
  for key, value in pairs(fields) do
    record[key] = value
  end
  return record
end

local function subtraction()
  return symbol({ variable("q"), variable("p"), node("elemwise_sub", "a", { 1, 0 }) }, nil, false)
end

describe("reading a symbol file", function()
  it("follows edges that point forwards, and drops what no head reaches", function()
    local graph =
      load(symbol({ node("relu", "b", { 2 }), variable("unused"), node("sin", "a", { 3 }), variable("x") }, { 0 }))
    assert.equal("x a b", graphs.names(graph.nodes))
    assert.same({ 2, 0 }, graphs.partition(graph, { supported_ops = { "relu", "sin" } }):report().subgraphs[1].nodes)
  end)

  it("lets the later of attr and attrs replace the earlier, and param fill in", function()
    local graph = sg.Graph.from_string([[{"nodes": [{"op": "null", "name": "x", "inputs": [],
      "attrs": {"a": "lost"}, "param": {"b": "lost", "c": "3"}, "attr": {"b": "lost", "b": "2"},
      "backward_source_id": -1}], "heads": [ [0, 0] ], "node_row_ptr": [7, 7, 7]}]])
    assert.same({ b = "2", c = "3" }, graph.nodes[1].attrs)
    assert.same({ 0, 1 }, graphs.saved(graph).node_row_ptr)
  end)

  it("keeps repeated heads, empty names, and different variables of one name", function()
    local graph = load(symbol({ variable("x"), variable("x"), node("elemwise_sub", "", { 1, 0 }) }, { 2, 2, 0 }))
    assert.equal("x x", graphs.names(graph.inputs))
    assert.same({ { 2, 0, 0 }, { 2, 0, 0 }, { 1, 0, 0 } }, graphs.saved(graph).heads)
  end)

  it("keeps what it does not understand", function()
    local odd = with(node("ForkOp", "a", { 0 }, { size = { 1, { 2.5 } }, on = true }), { colour = "red" })
    local original = with(symbol({ variable("x"), odd }, { { 1, 4, 0 } }, 20000), { producer = { by = { "me" } } })
    original.attrs.shape = { "list_shape", { { 1, 2 }, {} } }
    local graph = load(original)
    local saved = graphs.saved(graph)
    assert.same(odd, saved.nodes[2])
    assert.same({ original.producer, original.attrs }, { saved.producer, saved.attrs })
    assert.same(original.attrs, graph.attrs)
    assert.equal("integer", math.type(graph.attrs.mxnet_version[2]))
    assert.same({ size = "[1,[2.5]]", on = "true" }, graph:get_node("a").attrs)
    assert.equal(5, #graph:get_node("a").outputs)
  end)

  it("takes a byte order mark, CRLF, and any of JSON's escapes", function()
    local text = '\239\187\191{"nodes":\r\n[{"op":"null","name":"\\u00e9\\/\\ud83d\\ude00\\u0000",'
      .. '"inputs":[]}],\r\n"heads":[[0,0]]}'
    assert.equal("é/😀\0", sg.Graph.from_string(text).nodes[1].name)
  end)

  it("takes a string of any length", function()
    local name = ('a long "name" \\'):rep(20000)
    assert.equal(name, load(symbol({ variable(name) })).nodes[1].name)
  end)

  it("counts outputs as the attributes say", function()
    local function outputs(op, attrs, head)
      local graph = load(symbol({ variable("x"), node(op, "a", { 0 }, attrs) }, { { 1, head or 0 } }))
      return { #graph.nodes[2].outputs, graphs.saved(graph).node_row_ptr[3] - 1 }
    end
    assert.same({ 1, 3 }, outputs("BatchNorm"))
    assert.same({ 2, 3 }, outputs("BatchNorm", nil, 1))
    assert.same({ 3, 3 }, outputs("BatchNorm", { output_mean_var = "true" }))
    assert.same({ 4, 4 }, outputs("split", { num_outputs = "4" }))
    assert.same({ 3, 3 }, outputs("_split_v2", { indices = "(0L, 2L, 5L)" }))
    assert.same({ 3, 3 }, outputs("RNN", { mode = "lstm", state_outputs = "1" }))
    assert.same({ 1, 2 }, outputs("topk", { ret_typ = "value" }))
    assert.same({ 1, 1 }, outputs("Pooling", { layout = "NHWC" }))
  end)

  it("binds a _CachedOp by the walk of its text, which wins over its subgraphs", function()
    local region = node("_CachedOp", "r", { 0, 1 }, { subgraph = graphs.encode(subtraction()) })
    region.subgraphs = { symbol({ variable("stale") }) }
    local inlined = load(symbol({ variable("x"), variable("y"), region })):inline()
    assert.equal("x y", graphs.names(inlined:get_node("a").inputs))
  end)
end)

describe("an old file", function()
  local function old_batch_norm(name, version)
    local nodes = { variable("x"), variable("g"), variable("b"), node("BatchNorm", name, { 0, 1, 2 }, { eps = "0.5" }) }
    return load(symbol(nodes, nil, version))
  end

  it("gains the states that it left out, below version 900", function()
    local graph = old_batch_norm("bn", false)
    assert.equal("x g b bn_moving_mean bn_moving_var", graphs.names(graph.inputs))
    assert.same({ eps = "0.5", __init__ = '["one", {}]' }, graph:get_node("bn_moving_var").attrs)
    assert.is_true(graph.inputs[4].is_aux)
    assert.same({ "int", 10901 }, graph.attrs.mxnet_version)
    assert.equal("x g b moving_mean moving_var", graphs.names(old_batch_norm("", 899).inputs))
    assert.equal("x g b", graphs.names(old_batch_norm("bn", 900).inputs))
  end)

  it("has its hints hidden and moved to their inputs, below version 10901", function()
    local attrs = { num_hidden = "2", no_bias = "True", lr_mult = "1", weight_wd_mult = "2", other_ctx_group = "3" }
    local nodes = { variable("x"), variable("w", { wd_mult = "9" }), node("FullyConnected", "fc", { 0, 1 }, attrs) }
    local graph = load(symbol(nodes, nil, 10900))
    assert.same({ num_hidden = "2", no_bias = "True", __lr_mult__ = "1", other_ctx_group = "3" }, graph.nodes[3].attrs)
    assert.same({ __wd_mult__ = "2" }, graph.nodes[2].attrs)
    assert.same(attrs, load(symbol(nodes)).nodes[3].attrs)
  end)

  it("loses the axis -1 of argmax and argmin, below version 905", function()
    local function axis(op, value, version)
      return load(symbol({ variable("x"), node(op, "a", { 0 }, { axis = value }) }, nil, version)).nodes[2]:param(
        "axis"
      )
    end
    assert.same(
      { nil, nil, 1, -1 },
      { axis("argmax", "-1", 904), axis("argmin", "-1", 904), axis("argmax", "1", 904), axis("argmax", "-1", 905) }
    )
  end)

  it("gets no upgrade inside a body", function()
    local body = symbol({ variable("p"), node("argmax", "a", { 0 }, { axis = "-1" }) }, nil, false)
    local graph =
      load(symbol({ variable("x"), node("_CachedOp", "r", { 0 }, { subgraph = graphs.encode(body) }) }, nil, false))
    assert.equal(-1, graph:inline():get_node("a"):param("axis"))
  end)
end)

describe("writing a symbol file", function()
  local graph = graphs.sketch("x->a, a->b; heads: b")

  it("gives a _CachedOp its body both as text and as subgraphs", function()
    local region = graphs.saved(graphs.partition(graph, {}, "functions").graph).nodes[2]
    assert.equal("x a b", graphs.names(region.subgraphs[1].nodes))
    assert.same(region.subgraphs[1], cjson.decode(region.attrs.subgraph))
  end)

  it("gives any other operator subgraphs alone", function()
    local region = graphs.saved(graphs.partition(graph, { op = "_device_op" }).graph).nodes[2]
    assert.same({ "_device_op", nil, 1 }, { region.op, region.attrs, #region.subgraphs })
  end)

  it("uses only the escapes that MXNet knows, and canonical operators", function()
    local text = load(symbol({ variable('é/"\\\n\r\t\127'), node("flatten", "a", { 0 }) })):to_string()
    assert.matches('"é/\\"\\\\\\n\\r\\t\127"', text, 1, true)
    assert.matches('"op":"Flatten"', text, 1, true)
  end)

  it("refuses to nest deeper than can be read", function()
    local nested = graph
    for _ = 1, 8 do
      nested = graphs.partition(nested, { supported_ops = { "relu", "_CachedOp" } }, "functions").graph
    end
    assert.equal(graph:to_string(), sg.Graph.from_string(nested:to_string()):inline():to_string())
    nested = graphs.partition(nested, { supported_ops = { "_CachedOp" } }, "functions").graph
    assert.error_matches(function() nested:to_string() end, "_CachedOp at most 8 deep; inline the graph first")
  end)
end)

describe("inline", function()
  -- Its variables are p, q in the walk, and become q, p once the subgraph node is expanded.
  local function swapping_body()
    local inner = symbol(
      { variable("u"), variable("v"), node("relu", "c", { 0 }), node("sin", "d", { 1 }) },
      { 2, 3 },
      false
    )
    local region = with(node("_device_op", "r", { 0, 1 }), { subgraphs = { inner } })
    return symbol({ variable("p"), variable("q"), region }, { { 2, 1 }, { 2, 0 } }, false)
  end

  local function inlined_attrs(op, attrs, bodies)
    local loop = with(node(op, "loop", { 0, 1 }, with(attrs, { num_outputs = "2" })), { subgraphs = bodies })
    local saved = graphs.saved(load(symbol({ variable("x"), variable("y"), loop })):inline()).nodes[3]
    assert.equal("q d p c", graphs.names(saved.subgraphs[#bodies].nodes))
    saved.attrs.num_outputs = nil
    return saved.attrs
  end

  it("makes the lists of control flow follow the new order of a body's variables", function()
    assert.same(
      { in_data_locs = "[1]", in_state_locs = "[0]", remain_locs = "[]" },
      inlined_attrs(
        "_foreach",
        { in_data_locs = "[0]", in_state_locs = "[1]", remain_locs = "[]" },
        { swapping_body() }
      )
    )
    assert.same(
      { cond_input_locs = "[0, 1]", func_input_locs = "[1, 0]", func_var_locs = "[1]" },
      inlined_attrs(
        "_while_loop",
        { cond_input_locs = "[0, 1]", func_input_locs = "[0, 1]", func_var_locs = "[0]" },
        { subtraction(), swapping_body() }
      )
    )
    local locs = { cond_input_locs = "[0, 1]", then_input_locs = "[1, 0]", else_input_locs = "[0, 1]" }
    assert.same(
      { cond_input_locs = "[0, 1]", then_input_locs = "[0, 1]", else_input_locs = "[1, 0]" },
      inlined_attrs("_cond", locs, { subtraction(), swapping_body(), swapping_body() })
    )
  end)

  it("leaves a node whose arity differs from its body's", function()
    local quantized =
      with(node("_sg_mkldnn_conv", "r", { 0, 1 }, { quantized = "true" }), { subgraphs = { subtraction() } })
    local graph = load(symbol({ variable("x"), variable("y"), quantized }))
    assert.equal("x y r", graphs.names(graph:inline().nodes))
    quantized.attrs = nil
    assert.equal("x y a", graphs.names(load(symbol({ variable("x"), variable("y"), quantized })):inline().nodes))
  end)

  it("hands a foreign subgraph node's control dependencies to its members", function()
    local region = with(node("_device_op", "r", { 0, 0 }), { subgraphs = { subtraction() }, control_deps = { 1 } })
    local last = with(node("cos", "last", { 0 }), { control_deps = { 2 } })
    local saved = graphs.saved(load(symbol({ variable("x"), node("sin", "first", { 0 }), region, last })):inline())
    assert.equal("x first a last", graphs.names(saved.nodes))
    assert.same({ { 1 }, { 2 } }, { saved.nodes[3].control_deps, saved.nodes[4].control_deps })
  end)
end)

describe("a bad symbol file is refused with its place and what was expected:", function()
  local X = '{"op":"null","name":"x","inputs":[]}'
  local function file(nodes, rest) return ('{"nodes":[%s],\n%s}'):format(nodes, rest or '"heads":[[1,0]]') end
  local function after_x(text) return file(X .. ",\n" .. text) end

  local function nested(depth, wrap)
    local body = symbol({ variable("p") })
    for _ = 1, depth do
      body = symbol({ variable("p"), wrap(body) })
    end
    return graphs.encode(body)
  end
  local function as_body(body) return with(node("_device_op", "r", { 0 }), { subgraphs = { body } }) end
  local function as_text(body) return node("_CachedOp", "r", { 0 }, { subgraph = graphs.encode(body) }) end

  local function wide_nodes(count)
    local nodes = { variable("x") }
    for id = 1, count do
      nodes[id + 1] = node("split", "a", { id - 1 }, { num_outputs = "1000000" })
    end
    return graphs.encode(symbol(nodes))
  end

  for _, case in ipairs({
    { "#html", "1:1: expected valid JSON: invalid char" },
    { '{"nodes": [\n{"op"', "2:5: expected more JSON, but the text ends here" },
    { file(X, '"heads":[[0,0]]} {'), "2:18: expected valid JSON: trailing garbage" },
    { '{"nodes":[{"name":"\255"}]}', "expected valid JSON: invalid bytes in UTF8 string" },
    { "[1]", "1:1: expected an MXNet symbol, which is an object, got a list" },
    { '{"name":"npm"}', 'the key "nodes" is missing' },
    { '{"nodes":[]}', 'the key "heads" is missing' },
    { '{"nodes":[],"nodes":[]}', "expected each key once" },
    { file(X, '"heads":[]'), '2:7: expected an output in "heads"' },
    { file(X), '2:7: expected a node id below 1 in "heads", got 1' },
    { file(X, '"heads":[[0,1]]'), "node 'x': expected edges from it to use an output below 1, but one uses output 1" },
    { file(X, '"heads":[[0,0]],"attrs":{"mxnet_version":"1.9"}'), 'expected "mxnet_version" to be like' },
    { after_x("7"), "2:1: expected a node, which is an object, got 7" },
    { after_x('{"name":"a","inputs":[]}'), "2:1: node 'a': expected the key \"op\"" },
    { after_x('{"op":3}'), "2:7: expected an operator's name, got 3" },
    { after_x('{"op":"relu","name":"a","inputs":[0]}'), "expected an edge" },
    { after_x('{"op":"relu","name":"a","inputs":[[-1,0]]}'), "expected a node id of 0 or more, got -1" },
    { after_x('{"op":"relu","name":"a","inputs":[[4294967296,0]]}'), "got 4294967296" },
    { after_x('{"op":"relu","name":"a","inputs":[[0,0.5]]}'), "expected an output index of 0 or more, got 0.5" },
    {
      after_x('{"op":"relu","name":"a","inputs":[[2,0]]}'),
      "2:1: node 'a': expected a node id below 2 in \"inputs\", got 2",
    },
    { after_x('{"op":"relu","name":"a","inputs":[],"control_deps":[9]}'), 'below 2 in "control_deps", got 9' },
    { after_x('{"op":"relu","name":"a","inputs":[[1,0]]}'), "node 'a': expected a graph without cycles" },
    { after_x('{"op":"null","name":"y","inputs":[],"control_deps":[0]}'), "to have no inputs, control_deps or" },
    { after_x('{"op":"null","name":"y","inputs":[[0,0]]}'), "node 'y': expected a variable to have no inputs" },
    { file(X .. ',{"op":"_ones","name":"a","inputs":[]}', '"heads":[[1,0]],"arg_nodes":[1]'), "node 1 is an operator" },
    {
      after_x('{"op":"_CachedOp","name":"r","inputs":[],"attrs":{"subgraph":"{"}}'),
      "2:1: node 'r': subgraph text:1:1: expected more",
    },
    { file('{"op":"Fork","name":"a","inputs":[]}', '"heads":[[0,1000000]]'), "expected at most 1000000 outputs" },
    { wide_nodes(3), "claim far more outputs than the file could use" },
    { '{"a":' .. ("["):rep(256), "expected JSON nested at most 256 deep" },
    { nested(33, as_body), "expected bodies nested at most 32 deep" },
    { nested(9, as_text), "expected subgraph texts nested at most 8 deep" },
  }) do
    it(case[2], function()
      local message = errors.message_of(sg.Graph.from_string, case[1])
      assert.matches("^graph text:%d+:%d+: ", message)
      assert.matches(case[2], message, 1, true)
    end)
  end

  it("but not one at the limits", function()
    assert.equal(1, sg.Graph.from_string(nested(32, as_body)):inline():size())
    assert.equal(2, sg.Graph.from_string(wide_nodes(1)):size())
  end)

  it("wherever it is cut", function()
    local text = graphs.partition(graphs.sketch("x->a, a->U, U~>b, a->b; heads: b")).graph:to_string()
    for length = 1, #text - 2 do
      assert.matches(
        "^graph text:%d+:%d+: expected",
        errors.message_of(function() sg.Graph.from_string(text:sub(1, length)) end)
      )
    end
  end)
end)

describe("a text in a saved file", function()
  it("is escaped wherever the character stands", function()
    for _, character in ipairs({ '"', "\\", "\n", "\t", "é", " " }) do
      for before = 0, 20 do
        local text = ("a"):rep(before) .. character .. ("b"):rep(20 - before)
        local g = sg.Graph.new()
        g:set_outputs({ g:add_input(text) })
        assert.equal(text, sg.Graph.from_string(g:to_string()).inputs[1].name)
      end
    end
  end)
end)
