-- Faults that MXNet and other partitioners have had, each on its smallest graph.
local graphs = require("support.graphs")
local notation = require("sgengine.busted").graph
local sg = require("sgengine")

local sketch, groups, partition = graphs.sketch, graphs.groups, graphs.partition

-- Partitions, and checks that the saved result loads, so has no cycle, and is the original.
local function valid_groups(graph, result)
  result = result or partition(graph)
  assert.equal(graph:to_string(), sg.Graph.from_string(result.graph:to_string()):inline():to_string())
  return groups(result)
end

local function path_names(symbol, path)
  local nodes = {}
  for position, id in ipairs(path) do
    nodes[position] = symbol.nodes[id + 1]
  end
  return graphs.names(nodes)
end

local function chain(length, op_at)
  local nodes = { '{"op":"null","name":"x","inputs":[]}' }
  for id = 1, length do
    nodes[id + 1] = ('{"op":"%s","name":"n%d","inputs":[[%d,0]]}'):format(op_at(id), id, id - 1)
  end
  return ('{"nodes":[%s],"heads":[[%d,0]]}'):format(table.concat(nodes, ","), length)
end

describe("a fault of MXNet's:", function()
  it("two regions do not wait for each other", function()
    local graph = sketch("x->a, y->c, a->b, c->d, a->U, U->d, c->V, V->b; heads: b, d")
    assert.equal("{a b} {c} {d}", valid_groups(graph))
  end)

  it("three regions do not wait in a ring", function()
    local graph = sketch("x->a, x->c, x->e, a->b, c->d, e->f, a->U, U->d, c->V, V->f, e->W, W->b; heads: b, d, f")
    assert.equal("{a b} {e f} {c} {d}", valid_groups(graph))
  end)

  it("the search for ancestors does not give up at doubled edges", function()
    local graph = sketch("x->a, a->b, a->U, U->V, V->b, x->D, x->D, D->E, D->E, E->V; heads: b")
    assert.equal("{a} {b}", valid_groups(graph))
  end)

  it("a neighbour in another region is not ignored", function()
    local graph = sketch("x->p, x->a, p->q, a->q, q->b, a->b; heads: b")
    local result =
      partition(graph, { supported_ops = function(node) return true, node.name:find("[pq]") and 1 or 2 end })
    assert.equal("{p q} {a} {b}", valid_groups(graph, result))
  end)

  it("a filter that drops a middle node splits the region", function()
    local graph = sketch("x->a, a->b, b->c, a->c; heads: c")
    local function filter(nodes) return #nodes == 3 and { nodes[1], nodes[3] } or {}, "not b" end
    local result = graphs.select(graph, graphs.greedy_selector({ filter = filter }))
    assert.equal("{a} {c}", valid_groups(graph, result))
    assert.same({ { strategy = "default", reason = "filtered", detail = "not b" } }, graphs.refusals(result, "b"))
  end)

  it("an unsupported node is not taken with its namesake", function()
    local result = partition(sketch("x->a, a->U; heads: U", { U = { op = "sin", name = "a" } }))
    assert.equal(1, #result.subgraphs[1].nodes)
    assert.equal("sin", result.graph.outputs[1].node.op)
  end)

  it("two inputs of one name are not merged", function()
    local graph = sketch("x->U, y->V, U->a, V->a; heads: a", { V = { op = "sin", name = "U" } })
    local result = partition(graph)
    assert.equal("{a}", valid_groups(graph, result))
    assert.equal("U_output U_output_1", graphs.names(result.subgraphs[1]:to_graph().inputs))
  end)

  it("a list matches aliases, in the list and in the file", function()
    local graph = sketch("x->a, y->a, a->U; heads: U", { a = { op = "_Plus" } })
    assert.equal("{a U}", groups(partition(graph, { supported_ops = { "_add", "concat" } })))
  end)

  it(
    "nodes are listed with their inputs first",
    function() assert.equal("x a y b", graphs.names(sketch("a->b, y->b, x->a; heads: b").nodes)) end
  )

  it("a graph with control dependencies partitions, and they count as edges", function()
    assert.equal("{a} {b}", valid_groups(sketch("x->a, a->b, x->U, a~>U, U->b; heads: b")))
    assert.equal("{a b}", valid_groups(sketch("x->a, y->b, a~>b; heads: b")))
    assert.equal("{a}", valid_groups(sketch("x->a, y->U, a~>U; heads: U")))
  end)

  describe("a convolution that is fused with its activation", function()
    local changes = { a = { op = "Convolution" }, b = { op = "Activation" } }
    local fields = { supported_ops = { "Convolution", "Activation" } }

    it("still gives its own value to the model's outputs", function()
      local graph = sketch("x->a, w->a, a->b; heads: b, a", changes)
      local result = partition(graph, fields)
      assert.equal("{a b}", valid_groups(graph, result))
      assert.equal("a_output b_output", graphs.names(result.subgraphs[1].outputs))
      assert.same({ 2, 1 }, { result.graph.outputs[1].index, result.graph.outputs[2].index })
    end)

    it("still feeds a second consumer, in either order", function()
      for _, heads in ipairs({ "b, U", "U, b" }) do
        local graph = sketch("x->a, w->a, a->b, a->U; heads: " .. heads, changes)
        local result = partition(graph, fields)
        assert.equal("{a b}", valid_groups(graph, result))
        assert.equal("a_output b_output", graphs.names(result.subgraphs[1].outputs))
      end
    end)
  end)

  it("a cycle does not restart the region, so each rung of a ladder costs the same", function()
    local edges, calls = { "x->a0" }, 0
    for rung = 0, 499 do
      edges[#edges + 1] = ("a#->b#, a#->U#, U#->b#, b#->a" .. rung + 1):gsub("#", rung)
    end
    local function count(_, node)
      calls = calls + 1
      return node.op ~= "Concat"
    end
    local graph = sketch(table.concat(edges, ", ") .. "; heads: a500")
    local result = graphs.select(graph, graphs.greedy_selector({ select_input = count, select_output = count }))
    assert.equal(501, #result.subgraphs)
    assert.equal(3 * 500, calls)
    assert.equal(valid_groups(graph), groups(result))
  end)
end)

describe("a fault of other partitioners:", function()
  it("a neighbour that would close a cycle is skipped, and the path is reported", function()
    local symbol = graphs.sketch_symbol("x->a, a->b, a->U, U->b; heads: b")
    local function select(node) return node.name == "b" end
    local result =
      graphs.select(graphs.load(symbol), graphs.greedy_selector({ select = select, select_output = false }))
    local refusal = graphs.refusals(result, "a")[1]
    assert.equal("{b}", groups(result))
    assert.equal("cycle", refusal.reason)
    assert.equal("a U b", path_names(symbol, refusal.path))
    assert.equal("not_selected", graphs.refusals(result, "U")[1].reason)
  end)

  it("a selector's own list never holds a node that a cycle rules out", function()
    local accepted = {}
    local function accept(node)
      if node.op == "Concat" then return false end
      accepted[#accepted + 1] = node
      return true
    end
    local result = graphs.select(sketch("x->a, a->b, a->U, U->b, a->c; heads: b, c"), {
      select = accept,
      select_output = function(_, consumer) return accept(consumer) end,
      filter = function() return accepted end,
      reset = function() accepted = {} end,
    })
    assert.equal("{a c} {b}", groups(result))
  end)

  it("a value has one place on the boundary, however many read it", function()
    local result = partition(sketch("x->a, x->b, a->b, b->U, b->V; heads: U, V"))
    assert.equal("x", graphs.names(result.subgraphs[1].inputs))
    assert.equal("b_output", graphs.names(result.subgraphs[1].outputs))
    assert.equal(result.graph:get_node("U").inputs[1], result.graph:get_node("V").inputs[1])
  end)

  it("inputs are merged unless the strategy says otherwise", function()
    local graph = sketch("x->a, w->a, a->b, x->b; heads: b")
    local function inputs(dedup)
      local result = partition(graph, { dedup_inputs = dedup }, "functions")
      local saved = sg.Graph.from_string(result.graph:to_string()):get_node("subgraph_0")
      assert.equal(graphs.names(result.subgraphs[1].inputs), graphs.names(saved.inputs))
      return graphs.names(saved.inputs)
    end
    assert.same({ "x w x", "x w", "x w" }, { inputs(false), inputs(true), inputs(nil) })
  end)

  it("the caller's inputs keep their order, though a walk of the new graph would not", function()
    local graph = sketch("x->a, a->U, y->U, a->b, z->b; heads: U, b")
    local result = partition(graph, {}, "functions")
    assert.equal("x y z", graphs.names(result.graph.inputs))
    assert.equal("x z y", graphs.names(sg.Graph.from_string(result.graph:to_string()).inputs))
    assert.equal("x y z", graphs.names(sg.Graph.from_string(partition(graph).graph:to_string()).inputs))
  end)

  it("a review's attribute with quotes and backslashes survives saving", function()
    local text = 'say "a\\b"\n\té/'
    local function review(subgraph) return true, { note = text, weight = subgraph.inputs[2].name } end
    local graph = sketch("x->a, w->a; heads: a")
    local once = partition(graph, { review_subgraph = review }).graph
    local twice = partition(once, { supported_ops = { "_CachedOp" } }).graph
    local inner = sg.Graph.from_string(twice:to_string()).outputs[1].node.bodies[1].outputs[1].node
    assert.same({ __note__ = text, __weight__ = "w" }, inner.attrs)
  end)

  it("a batch norm keeps its attributes and its states", function()
    local changes = { a = { op = "BatchNorm" } }
    local symbol = graphs.sketch_symbol("x->a, w1->a, w2->a, s1->a, s2->a, a->b; heads: b", changes)
    symbol.nodes[2].attrs = { eps = "0.5" }
    local result = partition(graphs.load(symbol), { supported_ops = { "BatchNorm", "relu" } })
    local saved = sg.Graph.from_string(result.graph:to_string())
    assert.equal(0.5, saved.outputs[1].node.bodies[1]:get_node("a"):param("eps"))
    for _, input in ipairs(saved.inputs) do
      assert.equal(input.name:find("s") ~= nil, input.is_aux)
    end
  end)

  it("a two-node selector finds every pair, and the filter's drops are reported", function()
    local copy, taken = { op = "_copy" }, 0
    local graph = sketch("x->a, a->b, b->c, c->d, x->e; heads: d, e", { b = copy, d = copy, e = copy })
    local result = graphs.select(graph, {
      select = function(node) return node:is("_copy") end,
      select_input = function()
        taken = taken + 1
        return taken == 1
      end,
      filter = function(nodes) return #nodes == 2 and nodes or {} end,
      reset = function() taken = 0 end,
    })
    assert.equal("{a b} {c d}", groups(result))
    assert.equal("filtered", graphs.refusals(result, "e")[1].reason)
  end)

  it("a subgraph without inputs can be refused, suits a custom op, and stays out of _CachedOp", function()
    local graph = sketch("a->b, b->U, x->U; heads: U")
    local refused =
      partition(graph, { review_subgraph = function(subgraph) return #subgraph.inputs > 0, "no input" end })
    assert.same({ { strategy = "default", reason = "rejected", detail = "no input" } }, graphs.refusals(refused, "a"))
    assert.equal("{a b}", valid_groups(graph, partition(graph, { op = "_device_op" })))
    assert.equal("{a b}", valid_groups(graph))
    assert.equal("", valid_groups(graph, partition(graph, {}, "functions")))
    assert.equal("not_runnable", graphs.refusals(partition(graph, {}, "functions"), "b")[1].reason)
  end)

  it("a value that a branch only returns is an output of its subgraph, and the branch keeps it", function()
    local identity = graphs.symbol({ graphs.variable("p") }, nil, false)
    local attrs = { num_outputs = "1", cond_input_locs = "[1]", then_input_locs = "[0]", else_input_locs = "[1]" }
    local symbol = graphs.sketch_symbol("x->a, a->C, y->C; heads: C")
    symbol.nodes[3].op, symbol.nodes[3].attrs, symbol.nodes[3].subgraphs =
      "_cond", attrs, { identity, identity, identity }
    local graph = graphs.load(symbol)
    local result = partition(graph)
    assert.equal("{a}", valid_groups(graph, result))
    assert.equal("subgraph_0_output y", graphs.names(result.graph:get_node("C").inputs))
    assert.same(attrs, sg.Graph.from_string(result.graph:to_string()):get_node("C").attrs)
  end)

  it("a file loads alike whichever key holds its attributes", function()
    local function load_with(key, edge)
      local node = { op = "LeakyReLU", name = "a", inputs = { edge }, [key] = { slope = "0.5" } }
      return graphs.load(graphs.symbol({ graphs.variable("x"), node })):to_string()
    end
    assert.matches('"attrs":{"slope":"0.5"}', load_with("attrs", { 0, 0, 0 }), 1, true)
    assert.equal(load_with("attrs", { 0, 0, 0 }), load_with("attr", { 0, 0, 0 }))
    assert.equal(load_with("attrs", { 0, 0, 0 }), load_with("param", { 0, 0 }))
  end)

  it("a node between two others in the file does not part them, and on request neither does a missing edge", function()
    local graph = sketch("x->a, y->U, a->b, U->b, z->c; heads: b, c")
    assert.equal("{a b} {c}", valid_groups(graph))
    assert.equal("{a b c}", valid_groups(graph, partition(graph, { grouping = "fewest" })))
  end)

  it("a cap on subgraphs keeps the costliest, not the largest", function()
    local function cost_of(node) return node.name == "c" and 100 or 1 end
    local result = partition(sketch("x->a, a->b, b->U, U->c; heads: c"), { cost_of = cost_of, max_count = 1 })
    assert.partitioned({ { "c" } }, result)
  end)

  it("nodes that can only be compiled together stay together", function()
    local function keep(graph) return { { graph:get_node("a"), graph:get_node("c") } } end
    local result = partition(sketch("k->a, x->b, b->U, a->c, U->c; heads: c"), { keep_together = keep })
    assert.partitioned({ { "b" }, { "a", "c" } }, result)
  end)

  it("a node whose value may not cross the boundary can be left, and no subgraph lacks an output", function()
    local function review(subgraph) return subgraph.outputs[1].node.name ~= "a", "a list cannot cross" end
    local result = partition(sketch("x->a, a->U; heads: U"), { review_subgraph = review })
    assert.refused({ node = "a", detail = "a list cannot cross" }, result)
    assert.refused({ node = "a", detail = "no output needs it" }, partition(notation("a=relu(x); U=sin(x); return U")))
  end)

  it("the report names the operator that cuts a model into pieces", function()
    local result = partition(sketch("x->a, a->U, U->b, b->V, V->c; heads: c"))
    local left_out = {}
    for _, node in ipairs(result:report().nodes) do
      if node.refusals[1] then left_out[#left_out + 1] = node.op .. " " .. node.refusals[1].reason end
    end
    assert.equal("{a} {b} {c}", groups(result))
    assert.same({ "Concat unsupported", "Concat unsupported" }, left_out)
  end)

  it("a long chain with an unsupported node in every hundred gives 400 groups", function()
    local graph = sg.Graph.from_string(chain(40000, function(id) return id % 100 == 0 and "sin" or "relu" end))
    assert.equal(400, #partition(graph).subgraphs)
  end)

  it("a chain of a million nodes loads, partitions, saves and inlines on a small stack", function()
    local folder = require("support.files").folder()
    finally(function() folder:remove() end)
    folder:write("chain.json", chain(1000000, function() return "relu" end))
    folder:write("all.lua", "return { supported_ops = { 'relu' }, op = '_device_op' }")
    local run = folder:shell("ulimit -s 256; sgengine run all.lua chain.json | sgengine inline - | grep -c relu")
    assert.equal(
      "1 subgraph, holding 1000000 of 1000000 operator nodes (100%)\n" ..
      "Work: it is not known; give the inputs' shapes with --shape\n", run.err)
    assert.equal("1000000\n", run.out)
  end)

  it("an unsupported node and a group that is too small have different reasons", function()
    local result = partition(sketch("x->a, a->U, U->b, b->c; heads: c"), { min_cost = 2 })
    assert.partitioned({ { "b", "c" } }, result)
    assert.refused({ node = "U", reason = "unsupported" }, result)
    assert.refused({ node = "a", reason = "too_small" }, result)
  end)

  it("a review reads a weight", function()
    local function review(subgraph) return true, { first = subgraph.inputs[2].tensor[1] } end
    local graph = sketch("x->a, w->a; heads: a"):set_params({ w = sg.Tensor.new({ 1 }, "int8", 7) })
    assert.same({ __first__ = "7" }, partition(graph, { review_subgraph = review }).graph.outputs[1].node.attrs)
  end)

  it("a strategy sees the type of a layer, or that it is unknown", function()
    local function supports(node) return node.outputs[1].dtype == "float32", node.outputs[1].dtype or "unknown" end
    local graph = notation("a=elemwise_add(x:float64, w); b=exp(y); c=exp(z:float32)")
    local result = sg.partition(graph, { supported_ops = supports })
    assert.partitioned({ { "c" } }, result)
    assert.refused({ node = "a", detail = "float64" }, result)
    assert.refused({ node = "b", detail = "unknown" }, result)
  end)

  it("a strategy can tell that a subgraph reads only constants, and refuse it", function()
    local function review(subgraph) return not subgraph.inputs[1].is_constant, "only constants" end
    local graph = sketch("k->a, a->b, b->U, x->U, U->c; heads: c"):set_params({ k = sg.Tensor.new({ 1 }) })
    local result = partition(graph, { review_subgraph = review })
    assert.partitioned({ { "c" } }, result)
    assert.refused({ node = "b", reason = "rejected", detail = "only constants" }, result)
  end)

  describe("a state", function()
    local WRITER = "IdentityAttachKLSparseReg"
    local fields = { supported_ops = { WRITER, "elemwise_add", "relu" }, dedup_inputs = false }

    it("is written before it is read inside a group, through one input", function()
      local graph = sketch("y->a, s->a, s->b, x->b; heads: a, b", { a = { op = WRITER } })
      local result = partition(graph, fields)
      assert.equal("{a b}", valid_groups(graph, result))
      assert.equal(
        "y s a x b",
        graphs.names(sg.Graph.from_string(result.graph:to_string()):get_node(4).bodies[1].nodes)
      )
    end)

    it("that is written after it is read stays a written input of the group", function()
      local result = partition(sketch("s->a, x->a, a->b, s->b; heads: b", { b = { op = WRITER } }), fields, "functions")
      assert.equal("s x", graphs.names(result.subgraphs[1].inputs))
      assert.is_true(result.subgraphs[1].inputs[1].is_aux)
      assert.same({ { 0, 0, 1 }, { 1, 0, 0 } }, graphs.saved(result.graph).nodes[3].inputs)
    end)

    it("is never offered as a constant, even with a weight", function()
      local graph =
        sketch("s->a, x->a, a->b, s->b; heads: b", { b = { op = "_Writer", inputs = { { 1, 0, 0 }, { 0, 0, 1 } } } })
      assert.is_false(graph:set_params({}, { s = sg.Tensor.new({ 1 }) }).inputs[1].is_constant)
    end)

    it("is not read too early when a group moves its reader forwards", function()
      local graph = sketch(
        "x->a, y->U, s->U, a->b, s->b; heads: a, U, b",
        { U = { op = "_Writer", inputs = { { 2, 0, 0 }, { 4, 0, 1 } } } }
      )
      local result = partition(graph, {}, "functions")
      assert.equal("{a b}", valid_groups(graph, result))
      assert.equal("x s y U subgraph_0", graphs.names(graphs.saved(result.graph).nodes))
    end)
  end)
end)
