local cjson = require("cjson")
local errors = require("support.errors")
local files = require("support.files")
local graphs = require("support.graphs")
local sg = require("sgengine")

local groups, partition = graphs.groups, graphs.partition
local graph = graphs.sketch("x->a, a->U, U->b, y->b, b->c; heads: c")

local function accept() return true end

local function assert_fails(expected, ...) assert.matches(expected, errors.message_of(...), 1, true) end

describe("supported_ops", function()
  it("takes nothing when it is empty", function()
    local result = partition(graph, { supported_ops = {} })
    assert.same({}, result.subgraphs)
    assert.equal(graph:to_string(), result.graph:to_string())
  end)

  it("lets the most particular entry decide", function()
    local function only_c(node) return node.name == "c", "only c" end
    assert.equal("{a} {b c}", groups(partition(graph, { supported_ops = { "@elementwise" } })))
    assert.equal("{b c}", groups(partition(graph, { supported_ops = { "@elementwise", "relu", relu = only_c } })))
    assert.equal("{b c}", groups(partition(graph, { supported_ops = { "elemwise_add", ["@elementwise"] = only_c } })))
    assert.equal("{b}", groups(partition(graph, { supported_ops = { "@elementwise", relu = false } })))
  end)

  it("is asked once about each operator, and never about a variable", function()
    local asked = {}
    partition(graph, { supported_ops = function(node) asked[#asked + 1] = node end })
    assert.equal("a U b c", graphs.names(asked))
  end)

  it("ignores a string after true, and anything but a string after false", function()
    local result = partition(
      graph,
      { supported_ops = function(node) return node.op ~= "Concat", node.op == "Concat" and {} or node.name end }
    )
    assert.equal("{a} {b c}", groups(result))
    assert.same({ { strategy = "default", reason = "unsupported" } }, graphs.refusals(result, "U"))
  end)

  it("warns of a name that nothing knows, with the nearest", function()
    local fork = graphs.sketch("x->a; heads: a", { a = { op = "ForkOp" } })
    local names = { "ForkOp", "mxnet:relu", "Convoluton", "Conv", "Relu", "@elementwize", "Zzzzzz" }
    assert.same({
      "strategy 'default': unknown group '@elementwize' in supported_ops; did you mean '@elementwise'?",
      "strategy 'default': unknown operator 'Conv' in supported_ops; did you mean 'Convolution'?",
      "strategy 'default': unknown operator 'Convoluton' in supported_ops; did you mean 'Convolution'?",
      "strategy 'default': unknown operator 'Relu' in supported_ops; did you mean 'relu'?",
      "strategy 'default': unknown operator 'Zzzzzz' in supported_ops",
    }, partition(fork, { supported_ops = names }).warnings)
  end)

  it("warns of such a name in node:is too", function()
    assert.is_false(graph.nodes[2]:is("asked_before_the_run"))
    local result = partition(graph, { supported_ops = function(node) return node:is("null", "relu", "Concta") end })
    assert.same({ "strategy 'default': unknown operator 'Concta' in node:is; did you mean 'Concat'?" }, result.warnings)
  end)

  it("takes an id after anything that counts as true", function()
    local result = partition(graph, { supported_ops = function(node) return node.name:match("%l"), #node.inputs end })
    assert.equal("{a} {b} {c}", groups(result))
  end)

  it("leaves out of _CachedOp, and only of that, what it cannot hold", function()
    for op, words in pairs({
      argmax_channel = "without a gradient",
      _contrib_boolean_mask = "only by running",
      sort = "its axis",
    }) do
      local odd = graphs.sketch("x->a, a->b, b->c; heads: c", { b = { op = op } })
      for _, result in ipairs({
        partition(odd, { supported_ops = accept }, "functions"),
        graphs.select(odd, graphs.greedy_selector(), "functions"),
      }) do
        assert.equal("{a} {c}", groups(result))
        assert.equal("not_runnable", graphs.refusals(result, "b")[1].reason)
        assert.matches(words, graphs.refusals(result, "b")[1].detail)
      end
      assert.equal("{a b c}", groups(partition(odd, { supported_ops = accept, op = "_device_op" })))
      assert.equal("{a b c}", groups(partition(odd, { supported_ops = accept })))
    end
  end)
end)

describe("a selector", function()
  it("is made once, grows only where it has a function, and is reset after each attempt", function()
    local log = {}
    local function note(word) log[#log + 1] = word end
    local result = sg.partition(graph, {
      create_selector = function(seen, options)
        assert.same({ graph, { k = "v" } }, { seen, options })
        note("create")
        return { select = function(node) return node.op == "relu", "no seed" end, reset = function() note("reset") end }
      end,
    }, { options = { k = "v" } })
    assert.equal("{a} {c}", groups(result))
    assert.same({ "create", "reset", "reset" }, log)
    assert.same({ { strategy = "default", reason = "not_selected", detail = "no seed" } }, graphs.refusals(result, "b"))
  end)

  it("is quoted on the time a node got furthest", function()
    local result = graphs.select(graph, {
      select = function(node) return node.name == "a", "no seed" end,
      select_output = function() return false, "no neighbour" end,
    })
    assert.equal("no neighbour", graphs.refusals(result, "U")[1].detail)
  end)
end)

describe("a review", function()
  local function attrs_from(attrs, op)
    local result = partition(graph, { op = op, review_subgraph = function() return true, attrs end })
    return result.graph:get_node("subgraph_0").attrs, result.graph:to_string()
  end

  it("gives attributes as MXNet spells them, under sorted keys", function()
    local attrs, text =
      attrs_from({ on = true, n = 3, k = { 3, 3 }, one = { 1 }, none = {}, f = 0.1, w = 2.0, Z = { { false } } }, "_op")
    assert.same(
      { on = "True", n = "3", k = "(3, 3)", one = "(1,)", none = "()", f = "0.1", w = "2.0", Z = "((False,),)" },
      attrs
    )
    assert.matches('"Z".*"f".*"k".*"n".*"none".*"on".*"one".*"w"', text)
  end)

  it("has them hidden on _CachedOp, but for its own flags", function()
    local attrs = attrs_from({ device = "npu", __kept__ = "1", static_alloc = true, subgraph = "mine" })
    assert.same({ __device__ = "npu", __kept__ = "1", static_alloc = "True", __subgraph__ = "mine" }, attrs)
  end)

  it("has them hidden on MXNet's fused operators likewise", function()
    local attrs = attrs_from({ device = "npu", with_bn = true, min_calib_range = "None" }, "_sg_mkldnn_conv")
    assert.same({ __device__ = "npu", with_bn = "True", min_calib_range = "None" }, attrs)
  end)

  it("may name the subgraph, but not after another node", function()
    local function names(name)
      local function rename(subgraph)
        subgraph.name = name
        return true
      end
      return graphs.names(partition(graph, { review_subgraph = rename }).subgraphs)
    end
    assert.same({ "fused fused_1", "U_1 U_2" }, { names("fused"), names("U") })
  end)

  it("leaves no trace of a subgraph that it rejects", function()
    local function reject_first(subgraph)
      if subgraph.id == 0 then subgraph.name = "subgraph_0" end
      return subgraph.id > 0
    end
    local without = partition(graph, { supported_ops = function(node) return node.name:find("[bc]") ~= nil end })
    assert.equal(without.graph:to_string(), partition(graph, { review_subgraph = reject_first }).graph:to_string())
  end)
end)

describe("a partitioner", function()
  it("offers each strategy what the others left, rejected nodes too, and nothing they made", function()
    local offered = {}
    local board = sg.partitioner("board")
      :add_strategy(
        "first",
        { supported_ops = graphs.SUPPORTED, review_subgraph = function(found) return found.cost > 1, "small" end }
      )
      :add_strategy(
        "second",
        { op = "_dsp", supported_ops = function(node) return table.insert(offered, node) or node.name == "U" end }
      )
    local result = sg.partition(graph, board)
    assert.equal("a U", graphs.names(offered))
    assert.equal("x a board_1 y board_0", graphs.names(result.graph.nodes))
    assert.same({ 1, 0 }, { result.subgraphs[1].id, result.subgraphs[2].id })
    assert.same({
      format = 1,
      subgraphs = {
        {
          name = "board_0",
          strategy = "first",
          nodes = { 3, 5 },
          inputs = { { 2, 0 }, { 4, 0 } },
          outputs = { { 5, 0 } },
          cost = 2,
        },
        { name = "board_1", strategy = "second", nodes = { 2 }, inputs = { { 1, 0 } }, outputs = { { 2, 0 } }, cost = 1 },
      },
      nodes = {
        {
          id = 1,
          name = "a",
          op = "relu",
          subgraph = cjson.null,
          refusals = {
            { strategy = "first", reason = "rejected", detail = "small" },
            { strategy = "second", reason = "unsupported" },
          },
        },
        {
          id = 2,
          name = "U",
          op = "Concat",
          subgraph = "board_1",
          refusals = { { strategy = "first", reason = "unsupported", detail = "not in supported_ops" } },
        },
        { id = 3, name = "b", op = "elemwise_add", subgraph = "board_0", refusals = {} },
        { id = 5, name = "c", op = "relu", subgraph = "board_0", refusals = {} },
      },
    }, result:report())
  end)

  it("reports an input from an earlier strategy's subgraph by the member that makes it", function()
    local board = sg.partitioner("board"):add_strategy("first", { supported_ops = { "Concat" } })
    board:add_strategy("second", { supported_ops = { "elemwise_add" } })
    assert.same({ { 2, 0 }, { 4, 0 } }, sg.partition(graph, board):report().subgraphs[2].inputs)
  end)

  it("sets and gets callbacks by a strategy's name or position", function()
    local function selector() return graphs.greedy_selector() end
    local board = sg.partitioner("board"):add_strategy("one", "_op"):add_strategy("two")
    assert.equal(
      board,
      board:set_supported_ops("one", accept):set_create_selector(2, selector):set_review_subgraph(1, accept)
    )
    assert.same(
      { accept, selector, accept },
      { board:get_supported_ops(1), board:get_create_selector("two"), board:get_review_subgraph("one") }
    )
    assert.is_nil(board:get_review_subgraph(2))
    assert.same({ { "one", "two" }, { "_op", "_CachedOp" } }, { board.strategies, board.op_names })
    assert.same(
      { { one = accept }, { two = selector }, { one = accept } },
      { board.supported_map, board.selector_map, board.review_map }
    )
    assert.equal("_op", sg.partition(graph, "board").graph.outputs[1].node.op)
    assert.matches(
      "strategy_spec.lua:%d+: .* has no strategy 'onw'; did you mean 'one'",
      errors.message_of(function() board:get_supported_ops("onw") end)
    )
  end)

  it("replaces any of its name in the registry", function()
    sg.partitioner("twin")
    assert.equal(sg.partitioner("twin"), sg.find_partitioner("twin"))
    assert.is_nil(sg.find_partitioner("nobody"))
  end)

  describe("with options", function()
    local function seen(given)
      local found
      local npu =
        sg.partitioner("npu", { options = { count = 5, ratio = 0.5, fast = false, mode = "a", sizes = { 1 } } })
      npu:add_strategy("s", { supported_ops = function(_, options) found = options end })
      sg.partition(graph, npu, { options = given })
      return found
    end

    it("gives each value the type of its default", function()
      assert.same({ count = 5, ratio = 0.5, fast = false, mode = "a", sizes = { 1 } }, seen())
      local options = seen({ count = "3", ratio = "2", fast = "True", mode = "7", sizes = "(3, x, false)" })
      assert.same({ count = 3, ratio = 2, fast = true, mode = "7", sizes = { 3, "x", false } }, options)
      assert.same({ "integer", "float" }, { math.type(options.count), math.type(options.ratio) })
      assert.is_false(seen({ fast = "false" }).fast)
    end)

    it("refuses an unknown key or a value of another type", function()
      assert_fails("unknown option 'cuont'; did you mean 'count'?", seen, { cuont = 1 })
      assert_fails("option 'count': expected a whole number, got '2.5'", seen, { count = "2.5" })
      assert_fails("option 'fast': expected true or false, got 'maybe'", seen, { fast = "maybe" })
      assert_fails("option 'mode': expected a string, got '1'", seen, { mode = 1 })
    end)
  end)
end)

describe("a strategy is refused for", function()
  local function selecting(selector)
    return { create_selector = function() return selector end }
  end
  local function reviewing(review) return { supported_ops = accept, review_subgraph = review } end
  local function giving(attrs)
    return reviewing(function() return true, attrs end)
  end

  for _, case in ipairs({
    { { suported_ops = {} }, "unknown field 'suported_ops'; did you mean 'supported_ops'?" },
    { { "relu" }, "expected the list of operators inside { supported_ops" },
    { {}, "expected supported_ops, create_selector or patterns" },
    { { supported_ops = {}, create_selector = accept }, "got both" },
    { { supported_ops = "relu" }, "expected supported_ops to be a table or function, got string" },
    { { supported_ops = { {} } }, "expected entry 1 of supported_ops to be an operator's name" },
    { { supported_ops = { relu = 1 } }, "expected supported_ops.relu to be a function or a boolean" },
    { { supported_ops = {}, op = "relu" }, "'relu' cannot hold a subgraph" },
    { { supported_ops = {}, op = "null" }, "'null' cannot hold a subgraph" },
    { { supported_ops = {}, op = "" }, "expected op not to be empty" },
    { { supported_ops = function() return -2 end }, "got a number; an id goes after true" },
    { { supported_ops = function() return true, 1.5 end }, "expected an integer id after true, got 1.5" },
    { selecting(nil), "expected the selector to be a table, got nil" },
    { selecting({}), "expected the selector's select to be a function" },
    { selecting({ select = accept, select_ouput = accept }), "did you mean 'select_output'?" },
    { selecting({ select = accept, filter = accept }), "expected a list of the nodes to keep, got boolean" },
    {
      selecting({ select = accept, filter = function() return { graph:get_node("c") } end }),
      "was given, got node 'c'",
    },
    { reviewing(function() end), "expected the review to return true or false, got nothing" },
    { giving(3), "expected the attributes after true to be a table" },
    { giving({ "a" }), "expected an attribute's key to be a string" },
    { giving({ a = { b = 1 } }), "expected attribute 'a' to be a string, number, boolean or list" },
    { giving({ a = "\255" }), "expected attribute 'a' to be UTF-8 text" },
    { giving({ a = "\27" }), "control character 27" },
    { giving({ static_alloc = "banana" }), "expected attribute 'static_alloc' to be boolean, got 'banana'" },
    { giving({ inline_limit = -1 }), "expected attribute 'inline_limit' to be int (non-negative)" },
    { giving({ a = 1, __a__ = 2 }), "two attributes would both be saved as '__a__'" },
    { { supported_ops = coroutine.yield }, "attempt to yield" },
    { sg.partitioner("hollow"), "partitioner 'hollow' has no strategy" },
    { "holow", "no such file or partitioner; did you mean 'hollow'?" },
  }) do
    it(case[2], function() assert_fails(case[2], coroutine.wrap(sg.partition), graph, case[1]) end)
  end
end)

describe("a failing callback", function()
  local function fail() error("no kernel", 0) end
  local line = "strategy_spec.lua:" .. debug.getinfo(fail, "S").linedefined

  for expected, fields in pairs({
    ["supported_ops of strategy 'npu', at node 'U' (Concat)"] = { supported_ops = { Concat = fail } },
    ["create_selector of strategy 'npu'"] = { create_selector = fail },
    ["select of strategy 'npu', at node 'a' (relu)"] = { select = fail },
    ["select_input of strategy 'npu', at node 'b' (elemwise_add), offered node 'U' (Concat)"] = { select_input = fail },
    ["select_output of strategy 'npu', at node 'a' (relu), offered node 'U' (Concat)"] = { select_output = fail },
    ["filter of strategy 'npu', at node 'a' (relu)"] = { filter = fail },
    ["reset of strategy 'npu', at node 'a' (relu)"] = { reset = fail },
    ["review_subgraph of strategy 'npu', at subgraph 'p_0', which starts at node 'a' (relu)"] = {
      supported_ops = accept,
      review_subgraph = fail,
    },
  }) do
    it("gives its line and: " .. expected, function()
      local strategy = (fields.supported_ops or fields.create_selector) and fields
        or { create_selector = function() return graphs.greedy_selector(fields) end }
      local message = line .. ": no kernel\n  in " .. expected .. "\nstack traceback:\n"
      assert_fails(message, sg.partition, graph, sg.partitioner("p"):add_strategy("npu", strategy))
    end)
  end

  it("is placed at its definition when it returns the wrong thing", function()
    local function silent() end
    local place = ("strategy_spec.lua:%d: expected the review"):format(debug.getinfo(silent, "S").linedefined)
    assert_fails(place, partition, graph, { review_subgraph = silent })
  end)

  it("passes a table on whole", function()
    local raised = {}
    assert.equal(raised, select(2, pcall(partition, graph, { supported_ops = function() error(raised) end })))
  end)

  it("leaves the subgraphs that it saw readable", function()
    local kept
    local function review(subgraph)
      kept = subgraph
      fail()
    end
    assert_fails("no kernel", partition, graph, { review_subgraph = review })
    collectgarbage()
    assert.equal("x a", graphs.names(kept:to_graph().nodes))
  end)
end)

describe("a strategy file", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)

  it("is run once for each path", function()
    local path = folder:write("s.lua", "os.sgengine_runs = (os.sgengine_runs or 0) + 1 return { supported_ops = {} }")
    sg.partition(graph, path)
    sg.partition(graph, folder.path .. "/./s.lua")
    assert.equal(1, rawget(os, "sgengine_runs"))
    rawset(os, "sgengine_runs", nil)
  end)

  it("gives a module beside it its name, and prefers it to one that is loaded", function()
    folder:write("cjson.lua", "return ...")
    folder:write("math.lua", "error('hidden')")
    local path = folder:write(
      "named.lua",
      "return { supported_ops = function() return true end, op = require('cjson') .. require('math').abs(-1) }"
    )
    assert.equal("cjson1", sg.partition(graph, path).graph.outputs[1].node.op)
  end)

  it("finds its own modules beside it, from callbacks too", function()
    local text = "return { supported_ops = function(node) return node:is(require('lib.ops')) end }"
    folder:write("one/lib/ops.lua", "return require('name')")
    folder:write("one/name.lua", "return 'relu'")
    folder:write("two?;/lib/ops/init.lua", "return 'Concat'")
    assert.equal("{a} {c}", groups(sg.partition(graph, folder:write("one/s.lua", text))))
    assert.equal("{U}", groups(sg.partition(graph, folder:write("two?;/s.lua", text))))
  end)

  it("may make several partitioners, of which backend picks one", function()
    local path = folder:write(
      "s.lua",
      [[
      local sg = require("sgengine")
      sg.partitioner("left"):add_strategy("s", { supported_ops = { "relu" } })
      sg.partitioner("right"):add_strategy("s", { supported_ops = { "Concat" } })]]
    )
    assert.equal("{U}", groups(sg.partition(graph, path, { backend = "right" })))
    assert_fails("choose a backend from left, right", sg.partition, graph, path)
    assert_fails(
      "no partitioner is called 'rihgt'; did you mean 'right'?",
      sg.partition,
      graph,
      path,
      { backend = "rihgt" }
    )
  end)

  it("must give a strategy, and is tried afresh after a failure", function()
    local path = folder:write("s.lua", "error('not yet')")
    assert_fails("s.lua:1: not yet", sg.partition, graph, path)
    folder:write("s.lua", "local forgotten = {}")
    assert_fails("s.lua: expected the file to return a partitioner or a table of fields", sg.partition, graph, path)
  end)
end)
