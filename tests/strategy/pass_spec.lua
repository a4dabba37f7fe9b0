local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local CHAIN = "x -> a=exp -> b=_copy -> c=log"

local function run(pass, g) return sg.partition(g or graph(CHAIN), sg.partitioner("p"):add_pass("edit", pass)) end

local function bypass(g) g:replace(g:get_node("b"), g:get_node("a")):remove_node(g:get_node("b")) end

describe("a pass", function()
  it("edits a private copy", function()
    local g = graph(CHAIN)
    assert.same_graph(graph("x -> a=exp -> c=log"), run(bypass, g).graph)
    assert.same_graph(graph(CHAIN), g)
  end)

  it("cannot add a node whose operator has only a domain", function()
    for op, g in pairs({ ["mxnet:"] = graph("x"), ["acme:"] = graph("x", { opset = 17 }) }) do
      assert.matches("expected an operator's name after '" .. op, message_of(g.add_node, g, "n", op, g.inputs))
    end
  end)

  it("can put a node after a value, outputs too", function()
    local result = run(function(g) g:replace(g.outputs[1], g:add_node("d", "sin", { g.outputs[1] })) end)
    assert.same_graph(graph(CHAIN .. " -> d=sin"), result.graph)
  end)

  it("can put a chain after a value, and remove a last input", function()
    local result = run(function(g)
      local a = g:get_node("a")
      g:replace(a, g:add_node("e", "cos", { g:add_node("d", "add_n", { a, a, a }):set_input(3, nil) }))
    end)
    assert.same_graph(graph("x -> a=exp -> d=add_n(a) -> e=cos -> b=_copy -> c=log"), result.graph)
  end)

  it("may add a Custom node with attributes of its own, and is warned of a misspelt operator", function()
    local result = run(
      function(g)
        g:set_outputs({
          g:add_node("e", "Rleu", { g:add_node("d", "Custom", g.outputs, { op_type = "my", depth = 3 }) }),
        })
      end
    )
    assert.same({ "pass 'edit': unknown operator 'Rleu' in add_node; did you mean 'relu'?" }, result.warnings)
  end)

  it("loses no weight to a wrong name, and keeps a variable's type in step with its weight", function()
    local half = sg.Tensor.new({ 1 }, "float16")
    local g = sg.Graph.from_string(graph("w:float32 -> exp"):to_string())
    assert.matches("set_params replaces", message_of(run, function(copy) copy:add_param("w", half) end, g))
    assert.matches("no input 'v'", message_of(run, function(copy) copy:set_params({ v = half }) end, g))
    assert.equal("2", run(function(copy) copy:set_params({ w = half }) end, g).graph:get_node("w").attrs.__dtype__)
  end)

  it("runs in its turn among strategies, and the report follows each node", function()
    local p = sg.partitioner("p"):add_strategy("first", { supported_ops = { "exp" } })
    p:add_pass("edit", function(g) g:replace(g:get_node("b"), g:add_node("d", "sin", { g:get_node("p_0") })) end)
    local result =
      sg.partition(graph(CHAIN), p:add_strategy("second", { supported_ops = { "sin", "log", "_CachedOp" } }))
    assert.partitioned({ first = { { "a" } }, second = { { "d", "c" } } }, result)
    assert.refused({ node = "b", strategy = "edit", reason = "removed" }, result)
    assert.same({ "d", require("cjson").null }, { result:report().nodes[4].name, result:report().nodes[4].id })
  end)

  for fault, pass in pairs({
    ["node 'c': input 1 comes from node 'b', which was removed"] = function(g) g:remove_node(g:get_node("b")) end,
    ["depends on itself"] = function(g) g:get_node("a"):set_input(1, g:get_node("c")) end,
    ["node 'a' (exp): expected 1 input, got 2"] = function(g) g:get_node("a"):set_input(2, g.inputs[1]) end,
    ["expected the attribute 'a_min'"] = function(g) g:set_outputs({ g:add_node("d", "clip", g.outputs) }) end,
    ["a name that no other input has"] = function(g) g:set_outputs({ g.outputs[1], g:add_input("x") }) end,
    ["to have an output"] = function(g) g:set_outputs({}) end,
  }) do
    it("is refused if it leaves: " .. fault, function()
      local message = message_of(run, pass)
      assert.matches("^pass 'edit' left an invalid graph: ", message)
      assert.matches(fault, message, 1, true)
    end)
  end

  it("is refused if it adds a weight without data to a model with weights", function()
    local g = graph("x -> f=FullyConnected{num_hidden=1, no_bias=True}(w)"):set_params({ w = sg.Tensor.new({ 1, 1 }) })
    local function swap(copy) copy:replace(copy.inputs[2], copy:add_input("w2")) end
    assert.matches("the new weight 'w2' has no data", message_of(run, swap, g))
  end)

  it("that fails is named, with its line", function()
    local message = message_of(run, function(g)
      local b = g:get_node("b")
      bypass(g)
      return b.name
    end)
    assert.matches("pass_spec.lua:%d+: node 'b' has been removed\n  in pass 'edit'", message)
    assert.matches("no good\n  in pass 'edit'", message_of(run, function() return false, "no good" end))
  end)

  it("cannot use another graph's values, nor its own graph afterwards", function()
    local kept
    assert.matches("a value of this graph", message_of(run, function(g) g:set_outputs(graph(CHAIN).outputs) end))
    run(function(g) kept = g end)
    assert.matches("read%-only once the pass has ended", message_of(bypass, kept))
  end)
end)

describe("editing", function()
  it("is refused inside a strategy", function()
    local function edit(node) return node:set_attr("a", 1) end
    assert.matches("read%-only inside a strategy", message_of(sg.partition, graph(CHAIN), { supported_ops = edit }))
  end)

  it("keeps each value's consumers equal to the edges that read it", function()
    local roll = require("support.random").dice(2)
    local g = graph("x -> exp -> exp -> exp")
    for _ = 1, 300 do
      local nodes = g:topological_sort()
      local at = roll(#nodes - 1) + 1
      local node, earlier, kind = nodes[at], nodes[roll(at - 1)], roll(4)
      if kind == 1 and #nodes > 3 then
        g:replace(node, earlier):remove_node(node)
      elseif kind == 2 then
        node:set_input(roll(#node.inputs + 1), earlier)
      else
        g:replace(earlier, g:add_node("n", "add_n", { earlier }))
      end
      local edges = 0
      for _, each in ipairs(g.nodes) do
        edges = edges + #each.inputs - each.outputs[1].consumer_count
        for _, consumer in ipairs(each.outputs[1].consumers) do
          assert(consumer.node.inputs[consumer.position] == each.outputs[1])
        end
      end
      assert.equal(0, edges)
    end
  end)
end)

describe("an attribute that counts outputs", function()
  local SPLIT = "x:[1,12] -> s=SliceChannel{num_outputs=2}; r=relu(s.2)"

  it("adds outputs, and keeps the readers of the old ones", function()
    local result = run(function(g)
      local split = g:get_node("s"):set_attr("num_outputs", 4)
      g:set_outputs({ g:get_node("r").outputs[1], split.outputs[4] })
    end, graph(SPLIT))
    assert.same_graph(graph("x:[1,12] -> s=SliceChannel{num_outputs=4}; r=relu(s.2); return r, s.4"), result.graph)
    assert.same({ 1, 3 }, result.graph.outputs[1].shape)
  end)

  it("cannot take away one that is read", function()
    local g = graph(SPLIT)
    local split = g:get_node("s")
    assert.matches("output 2 is in use", message_of(split.set_attr, split, "num_outputs", 1))
    assert.same_graph(graph(SPLIT), g)
  end)
end)
