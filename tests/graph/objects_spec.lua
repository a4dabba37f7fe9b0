-- Graphs, nodes, values and subgraphs as a strategy reads them.
local errors = require("support.errors")
local graphs = require("support.graphs")
local sg = require("sgengine")

local function only_node(op, attrs, input_count)
  local nodes, inputs = {}, {}
  for id = 1, input_count or 1 do
    nodes[id], inputs[id] = graphs.variable("x" .. id), id - 1
  end
  nodes[#nodes + 1] = graphs.node(op, "a", inputs, attrs)
  return graphs.load(graphs.symbol(nodes)).outputs[1].node
end

describe("a graph", function()
  local graph = graphs.sketch("x->a, a->b, a->b, y->U; heads: b, a, U")

  it("lists its nodes, inputs and outputs", function()
    assert.same({ "mxnet", 5 }, { graph.format, graph:size() })
    assert.equal("x a b y U", graphs.names(graph.nodes))
    assert.equal("x y", graphs.names(graph.inputs))
    assert.equal("b_output a_output U_output", graphs.names(graph.outputs))
  end)

  it("finds a node by name or position", function()
    assert.equal(graph:get_node("a"), graph:get_node(2))
    assert.same({}, { graph:get_node("none"), graph:get_node(0), graph:get_node(6), graph:get_node(math.mininteger) })
  end)

  it("is not changed through its lists or fields", function()
    table.remove(graph.nodes)
    graph.nodes[2].attrs.key = "value"
    assert.same({ 5, {} }, { #graph.nodes, graph.nodes[2].attrs })
    assert.matches(
      "objects_spec.lua:%d+: cannot set 'name' on an sg.Node",
      errors.message_of(function() graph.nodes[2].name = "z" end)
    )
  end)

  it("tells who reads each value", function()
    local a, b = graph:get_node("a").outputs[1], graph:get_node("b")
    assert.same({ { node = b, position = 1 }, { node = b, position = 2 } }, a.consumers)
    assert.same({ "a", 1, true, false }, { a.node.name, a.index, a.is_output, a.is_aux })
    assert.same({ 2, 0 }, { a.consumer_count, b.outputs[1].consumer_count })
    assert.is_false(graph.inputs[1].is_output)
  end)

  it("gives one object for a node or value, which keeps the graph alive", function()
    local node = graphs.partition(graphs.sketch("x->a; heads: a")).graph.nodes[2]
    local marks = setmetatable({ [node.inputs[1]] = true }, { __mode = "k" })
    local member = node.bodies[1].nodes[2]
    collectgarbage()
    collectgarbage()
    assert.is_true(marks[node.inputs[1].node.outputs[1]])
    assert.equal(member, node.bodies[1].nodes[2])
    assert.equal("node 'a' (relu), value 'x'", ("%s, %s"):format(member, member.inputs[1]))
  end)

  it("refuses to be used by a finalizer after it is collected", function()
    local outcome
    do
      local holder = setmetatable({}, {
        __gc = function(self)
          outcome = select(2, pcall(function() return self.node.name end))
        end,
      })
      holder.node = graphs.sketch("x->a; heads: a").nodes[1]
    end
    collectgarbage()
    collectgarbage()
    assert.matches("the graph has been collected", outcome)
  end)
end)

describe("a node", function()
  it("answers to its name, its aliases and its groups", function()
    local node = only_node("_Plus", nil, 2)
    assert.equal("elemwise_add", node.op)
    for _, name in ipairs({ "elemwise_add", "_plus", "@elementwise", "mxnet:_Plus" }) do
      assert.is_true(node:is("relu", name))
    end
    assert.is_false(node:is("relu", "@broadcast", "onnx:elemwise_add", "elemwise"))
    assert.is_true(only_node("ForkOp"):is("ForkOp"))
    assert.same({ "null", true, false }, { node.inputs[1].node.op, node.inputs[1].node.is_variable, node.is_variable })
    assert.is_false(node.inputs[1].node:is("@elementwise"))
  end)

  it("finds an input by name, as its attributes have it", function()
    assert.equal("x3", only_node("Convolution", nil, 3):input("bias").name)
    assert.is_nil(only_node("Convolution", { no_bias = "True" }, 2):input("bias"))
    assert.equal("x4", only_node("RNN", { mode = "gru", use_sequence_length = "1" }, 4):input("sequence_length").name)
    assert.is_nil(only_node("ForkOp"):input("data"))
  end)

  it("gives parameters with their types and defaults", function()
    local conv =
      only_node("Convolution", { kernel = "(64L,)", pad = "[1, 2]", stride = "2", no_bias = "true", note = "7" })
    assert.same(
      { { 64 }, { 1, 2 }, { 2 }, {} },
      { conv:param("kernel"), conv:param("pad"), conv:param("stride"), conv:param("dilate") }
    )
    assert.same({ true, false, "7" }, { conv:param("no_bias"), conv:param("cudnn_off"), conv:param("note") })
    assert.same({}, { conv:param("layout"), conv:param("num_filter"), conv:param("absent") })
    assert.equal("integer", math.type(conv:param("num_group")))
    assert.equal("max", only_node("Pooling"):param("pool_type"))
    assert.same({ false, -1 }, only_node("slice", { begin = "(None, -1)" }):param("begin"))
    assert.same({ { 1, 2 }, { 3, 4 } }, only_node("_npi_pad", { pad_width = "((1, 2), (3, 4))" }):param("pad_width"))
    assert.same({ 0.5, 1 }, only_node("_contrib_MultiBoxPrior", { sizes = "(0.5, 1)" }):param("sizes"))
    local clip = only_node("clip", { a_min = "-inf", a_max = "6" })
    assert.same({ -math.huge, "float" }, { clip:param("a_min"), math.type(clip:param("a_max")) })
  end)

  it("says so when an attribute is not of its type", function()
    for key, text in pairs({ kernel = "(3, x)", pad = "(1", num_filter = "1.5", no_bias = "yes" }) do
      local node = only_node("Convolution", { [key] = text })
      assert.matches(
        "objects_spec.lua:%d+: node 'a' %(Convolution%): expected " .. key,
        errors.message_of(function() node:param(key) end)
      )
    end
  end)

  it("knows which of several weights' inputs it writes", function()
    local written = {}
    for position, input in ipairs(only_node("multi_sgd_mom_update", { num_weights = "2" }, 6).inputs) do
      written[position] = input.is_aux
    end
    assert.same({ false, false, true, false, false, true }, written)
  end)
end)

describe("a subgraph", function()
  local graph = graphs.sketch("x->a, a->U, U->b, y->b, b->c; heads: c")
  local subgraph = graphs.partition(graph).subgraphs[2]

  it("has nodes and values of the graph it was found in", function()
    assert.same({ 1, "subgraph_1", "default", 2 }, { subgraph.id, subgraph.name, subgraph.strategy, subgraph.cost })
    assert.same({ graph:get_node("b"), graph:get_node("c") }, subgraph.nodes)
    assert.same({ graph:get_node("U").outputs[1], graph.inputs[2] }, subgraph.inputs)
    assert.same(graph.outputs, subgraph.outputs)
  end)

  it("becomes a graph of the same version, in its review too", function()
    local texts = {}
    local function review(found)
      texts[#texts + 1] = found:to_graph():to_string()
      return true
    end
    local result = graphs.partition(graph, { review_subgraph = review })
    assert.equal("U_output y b c", graphs.names(subgraph:to_graph().nodes))
    assert.same(graph.attrs, subgraph:to_graph().attrs)
    assert.equal(subgraph:to_graph():to_string(), texts[2])
    assert.equal(graphs.partition(graph).graph:to_string(), result.graph:to_string())
  end)

  it("is the same object in its review and in the result", function()
    local reviewed = {}
    local function review(found)
      reviewed[found] = found.id
      return true
    end
    assert.equal(1, reviewed[graphs.partition(graph, { review_subgraph = review }).subgraphs[2]])
  end)

  it("cannot be renamed after its review", function()
    assert.error_matches(function() subgraph.name = "late" end, "only in its own review")
  end)
end)

describe("the module", function()
  it("can be loaded again, and then has a registry of its own", function()
    local graph = graphs.sketch("x->a; heads: a")
    sg.partitioner("first_load")
    for name in pairs(package.loaded) do
      if name:find("^sgengine") then package.loaded[name] = nil end
    end
    local again = require("sgengine")
    assert.is_nil(again.find_partitioner("first_load"))
    assert.equal("{a}", graphs.groups(again.partition(graph, { supported_ops = { "relu" } })))
  end)
end)
