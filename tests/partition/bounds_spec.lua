-- The fields that shape subgraphs: bounds, fewest, keep_together and trim.
local graph = require("sgengine.busted").graph
local graphs = require("support.graphs")
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local sketch, partition = graphs.sketch, graphs.partition
local CHAIN = "x->a, a->b, b->c, c->d, d->e; heads: e"

local function costs(by_name)
  return function(node) return by_name[node.name] or 1 end
end

local function together(...)
  local groups = { ... }
  return function(g)
    local lists = {}
    for position, group in ipairs(groups) do
      lists[position] = {}
      for name in group:gmatch("%w+") do
        table.insert(lists[position], g:get_node(name))
      end
    end
    return lists
  end
end

describe("max_cost", function()
  it("splits a subgraph, and leaves a node that passes it alone", function()
    local result = partition(sketch(CHAIN), { max_cost = 2.5, cost_of = costs({ a = 1.5, d = 3 }) })
    assert.partitioned({ { "a", "b" }, { "c" }, { "e" } }, result)
    assert.refused({ node = "d", reason = "too_large", detail = "max_cost" }, result)
    assert.same({ 2.5, "integer" }, { result.subgraphs[1].cost, math.type(result.subgraphs[2].cost) })
  end)

  it("adds costs without rounding each step", function()
    local large = 2.0 ^ 53
    local result = partition(sketch(CHAIN), { max_cost = large + 2, cost_of = costs({ a = large }) })
    assert.partitioned({ { "a", "b", "c" }, { "d", "e" } }, result)
    assert.equal(large + 2, result.subgraphs[1].cost)
  end)

  it("keeps a small cost that comes before a large one", function()
    local large = 2.0 ^ 53
    assert.equal(large + 4, partition(sketch(CHAIN), { cost_of = costs({ b = large }) }).subgraphs[1].cost)
  end)

  it("holds for costs whose sum is too large for a number", function()
    local result = partition(sketch(CHAIN), { max_cost = 1.5e308, cost_of = costs({ a = 1e308, b = 1e308 }) })
    assert.partitioned({ { "a" }, { "b", "c", "d", "e" } }, result)
  end)

  it("may be a function of the options, which may give nil", function()
    local fields = { supported_ops = { "relu" }, max_cost = function(options) return options.most end }
    assert.equal(2, #sg.partition(sketch(CHAIN), fields, { options = { most = 3 } }).subgraphs)
    assert.equal(1, #sg.partition(sketch(CHAIN), fields).subgraphs)
  end)
end)

describe("a wrong field is named:", function()
  for expected, fields in pairs({
    ["expected max_cost to be a number of 0 or more, got -1"] = { max_cost = -1 },
    ["expected max_count to be a whole number"] = { max_count = function() return 1.5 end },
    ["expected min_cost not to be above max_cost"] = { min_cost = 3, max_cost = 2 },
    ["got nil\n  in cost_of of strategy 'default', at node 'a'"] = { cost_of = function() end },
    ["'connected' or 'fewest', got 'least'"] = { grouping = "least" },
    ["expected each member of a group to be an sg.Node"] = { keep_together = function() return { { "a" } } end },
    ["expected nodes of the graph that it is given"] = { keep_together = function() return { sketch(CHAIN).nodes } end },
    ["expected entry 1 of trim to be a string"] = { trim = { 1 } },
  }) do
    it(expected, function() assert.matches(expected, message_of(partition, sketch(CHAIN), fields), 1, true) end)
  end
end)

describe("max_weight_bytes", function()
  local LAYER = "=FullyConnected{num_hidden=4, no_bias=True}"
  local TEXT = (" -> a#(w) -> b#(w) -> c#(v)"):gsub("#", LAYER)
  local function bounded(g, bytes)
    return partition(g, { supported_ops = { "FullyConnected", "Cast" }, max_weight_bytes = bytes })
  end

  it("counts a shared weight once", function()
    assert.partitioned({ { "a", "b" }, { "c" } }, bounded(graph("x:[1,4]" .. TEXT), 64))
    assert.refused(
      { node = "a", reason = "too_large", detail = "max_weight_bytes" },
      bounded(graph("x:[1,4]" .. TEXT), 63)
    )
  end)

  it("counts what enters the subgraph, not what it makes of that", function()
    local g = graph("k -> w=Cast{dtype=float32}; x:[1,4] -> a" .. LAYER .. "(w)")
    assert.partitioned({ { "w", "a" } }, bounded(g:set_params({ k = sg.Tensor.new({ 4, 4 }, "int8") }), 16))
  end)

  it(
    "says which flags give a size that nobody knows",
    function()
      assert.matches(
        "^strategy 'default': max_weight_bytes needs the size of 'w'; .*%-%-params, .*%-%-shape$",
        message_of(bounded, graph("x" .. TEXT), 64)
      )
    end
  )
end)

describe("max_count", function()
  it("gives the place of a rejected subgraph to the next, and reviews no more than it needs", function()
    local seen = {}
    local result = partition(sketch("x->a, x->b, x->c, x->d; heads: a, b, c, d"), {
      max_count = 2,
      cost_of = costs({ b = 2, c = 3, d = 4 }),
      review_subgraph = function(subgraph)
        seen[#seen + 1] = subgraph.nodes[1]
        return subgraph.cost ~= 3
      end,
    })
    assert.partitioned({ { "b" }, { "d" } }, result)
    assert.refused({ node = "a", reason = "over_count" }, result)
    assert.equal("c d b", graphs.names(seen))
  end)
end)

describe("fewest", function()
  it("keeps ids apart", function()
    local function ids(node) return true, ({ a = 1, b = 2, c = 1 })[node.name] end
    local result = partition(sketch("x->a, x->b, x->c; heads: a, b, c"), { supported_ops = ids, grouping = "fewest" })
    assert.partitioned({ { "a", "c" }, { "b" } }, result)
  end)

  it("joins only those of a selector's subgraphs that share no edge", function()
    local g = sketch("x->a, a->b, y->c; heads: b, c")
    assert.partitioned(
      { { "a", "c" }, { "b" } },
      sg.partition(g, { patterns = { { { "relu" } } }, grouping = "fewest" })
    )
  end)
end)

describe("keep_together", function()
  it("merges groups that overlap, and weighs them as one", function()
    local result = partition(sketch(CHAIN), { keep_together = together("x b c", "c d"), max_cost = 3 })
    assert.partitioned({ { "a" }, { "b", "c", "d" }, { "e" } }, result)
  end)

  it("leaves a group of which one node is unsupported", function()
    local result = partition(sketch("x->a, a->b, b->U; heads: U"), { keep_together = together("b U") })
    assert.partitioned({ { "a" } }, result)
    assert.refused({ node = "b", reason = "kept_together", detail = "Concat" }, result)
  end)

  it("goes wherever a selector takes one of its nodes, and the filter keeps them all", function()
    local function select(filter)
      local selector = { select = function(node) return node.name == "c" end, filter = filter }
      return partition(
        sketch(CHAIN),
        { create_selector = function() return selector end, keep_together = together("b c") }
      )
    end
    assert.partitioned({ { "b", "c" } }, select())
    assert.refused({ node = "c", reason = "kept_together" }, select(function(nodes) return { nodes[2] } end))
  end)

  it("names the groups that would lie on a cycle", function()
    local g = sketch("x->a, y->c, a->U, U->d, c->b; heads: b, d")
    local message = message_of(partition, g, { keep_together = together("a b", "c d") })
    assert.matches("would lie on a cycle: {b, a} -> U -> {c, d} -> {b, a}", message, 1, true)
  end)
end)

describe("trim", function()
  local function trimmed(text, grouping)
    return partition(graph(text), { supported_ops = { "exp", "@reshape" }, trim = { "@reshape" }, grouping = grouping })
  end

  it("takes operators off both edges, one after another, but not out of the middle", function()
    local result = trimmed("x -> f=Flatten -> Flatten -> a=exp -> m=Flatten -> b=exp -> Flatten -> sin -> Flatten")
    assert.partitioned({ { "a", "m", "b" } }, result)
    assert.refused({ node = "f", reason = "trimmed" }, result)
  end)

  it("splits what it severs, unless the grouping is fewest", function()
    assert.partitioned({ { "a" }, { "b" } }, trimmed("x -> f=Flatten -> a=exp; b=exp(f)"))
    assert.partitioned({ { "a", "b" } }, trimmed("x -> f=Flatten -> a=exp; b=exp(f)", "fewest"))
  end)
end)
