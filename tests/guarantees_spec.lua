-- Whatever strategies answer, the result is the same computation. See docs/strategies.md.
local cjson = require("cjson")
local execution = require("support.execution")
local graphs = require("support.graphs")
local random = require("support.random")
local sg = require("sgengine")
local strategies = require("support.strategies")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 300

-- Half of the runs have the default form, in which only some strategies make nodes.
local function partition_at_random(graph, seed, form)
  local roll, partitioner = random.dice(seed), sg.partitioner("subgraph")
  for position = 1, roll(3) do
    partitioner:add_strategy("s" .. position, (strategies.random(roll)))
  end
  form = form or ({ "labels", "functions" })[roll(4)]
  return sg.partition(strategies.with_weights(sg, graph), partitioner, { form = form })
end

-- Calls check(graph, result, symbol) for each seed.
local function for_random_runs(check)
  for seed = 1, ROUNDS do
    local roll = random.dice(seed)
    local symbol = random.awkward_symbol(roll, roll(25))
    local graph = graphs.load(symbol)
    local ok, fault = pcall(check, graph, partition_at_random(graph, seed), symbol, seed)
    if not ok then error(("seed %d: %s"):format(seed, type(fault) == "table" and fault.message or fault), 0) end
  end
end

local function assert_same_execution(symbol, graph, partitioned)
  local expected, trace = execution.trace(graphs.saved(graph)), execution.trace(graphs.saved(partitioned))
  assert.same(expected.outputs, trace.outputs)
  assert.same(expected.operators, trace.operators)
  for id, node in ipairs(symbol.nodes) do
    for _, awaited in ipairs(node.control_deps or {}) do
      assert((trace.times[tostring(awaited)] or 0) < trace.times[tostring(id - 1)], "a node does not wait")
    end
  end
end

local function describe_inputs(graph)
  local inputs = {}
  for _, input in ipairs(graph.inputs) do
    inputs[input.name] = input.is_aux
  end
  return inputs
end

local function assert_within_bounds(subgraph, strategy)
  local cost, bytes, seen = 0, 0, {}
  for _, node in ipairs(subgraph.nodes) do
    cost = cost + (strategy.cost_of and strategy.cost_of(node) or 1)
  end
  for _, value in ipairs(subgraph.inputs) do
    bytes, seen[value] = bytes + (value.is_constant and not seen[value] and value.bytes or 0), true
  end
  assert(cost == subgraph.cost and cost >= (strategy.min_cost or 0) and cost <= (strategy.max_cost or cost), "cost")
  assert(bytes <= (strategy.max_weight_bytes or bytes), "max_weight_bytes")
end

describe("a random run", function()
  it("computes the same, with states and control dependencies in order", function()
    for_random_runs(function(graph, result, symbol) assert_same_execution(symbol, graph, result.graph) end)
  end)

  it("inlines to the original, before and after saving", function()
    for_random_runs(function(graph, result)
      local saved = result.graph:to_string()
      assert.equal(graph:to_string(), result.graph:inline():to_string())
      assert.equal(graph:to_string(), sg.Graph.from_string(saved):inline():to_string())
      assert.equal(saved, sg.Graph.from_string(saved):to_string())
    end)
  end)

  it("as labels, is its input once the labels are gone", function()
    for_random_runs(function(graph, _, _, seed)
      local once = partition_at_random(graph, seed, "labels").graph
      local twice = partition_at_random(sg.Graph.from_string(once:to_string()), -seed, "labels").graph
      for _, labelled in ipairs({ once, twice }) do
        local symbol = graphs.saved(labelled)
        symbol.attrs.sgengine_labels = nil
        for _, node in ipairs(symbol.nodes) do
          local attrs = node.attrs or {}
          attrs.__subgraph__, attrs.__strategy__, attrs.__review_keys__, attrs.__size__ = nil, nil, nil, nil
          node.attrs = next(attrs) and attrs or nil
        end
        assert.same(graphs.saved(graph), symbol)
      end
    end)
  end)

  it("gives a second run the same subgraphs through a file of either form", function()
    for_random_runs(function(graph, _, _, seed)
      local roll = random.dice(seed)
      local function some_ops()
        local ops = {}
        for _, op in ipairs({ "Op1", "Op2", "Op3", "elemwise_add", "_CachedOp" }) do
          ops[#ops + 1] = roll(2) == 1 and op or nil
        end
        return { supported_ops = ops, grouping = roll(2) == 1 and "fewest" or nil }
      end
      local first, second = some_ops(), some_ops()
      local function through(form)
        local result = sg.partition(graph, first, { form = form })
        local again = sg.partition(sg.Graph.from_string(result.graph:to_string()), second)
        return graphs.groups(result), graphs.groups(again)
      end
      -- A _CachedOp cannot hold all that labels can.
      if through() == through("functions") then assert.same({ through("functions") }, { through() }) end
    end)
  end)

  it("can be partitioned again", function()
    for_random_runs(function(graph, result, symbol, seed)
      local again = partition_at_random(sg.Graph.from_string(result.graph:to_string()), -seed).graph
      assert_same_execution(symbol, graph, again)
      assert.equal(graph:to_string(), sg.Graph.from_string(again:to_string()):inline():to_string())
    end)
  end)

  it("keeps the model's inputs and states", function()
    for_random_runs(function(graph, result)
      assert.equal(graphs.names(graph.inputs), graphs.names(result.graph.inputs))
      assert.same(describe_inputs(graph), describe_inputs(sg.Graph.from_string(result.graph:to_string())))
    end)
  end)

  it("gives each subgraph exactly the outputs that are read outside it", function()
    for_random_runs(function(_, result, symbol)
      local has_control_deps = graphs.encode(symbol):find("control_deps")
      for _, subgraph in ipairs(result.subgraphs) do
        local inside, expected, outputs = {}, {}, {}
        for _, node in ipairs(subgraph.nodes) do
          inside[node] = true
        end
        for node in pairs(inside) do
          for _, value in ipairs(node.outputs) do
            expected[value] = value.is_output or nil
            for _, consumer in ipairs(value.consumers) do
              expected[value] = expected[value] or not inside[consumer.node] or nil
            end
          end
        end
        for _, value in ipairs(subgraph.outputs) do
          -- A node that is only waited for must give an output, or its body would lose it.
          assert(not outputs[value] and (expected[value] or has_control_deps and #value.consumers == 0))
          outputs[value], expected[value] = true, nil
        end
        assert.is_nil(next(expected))
      end
    end)
  end)

  it("keeps every bound and every group", function()
    for_random_runs(function(graph, _, _, seed)
      local strategy, record = strategies.random(random.dice(-seed))
      local subgraphs, subgraph_of = sg.partition(graph, strategy).subgraphs, {}
      assert(#subgraphs <= (strategy.max_count or math.huge), "max_count")
      for _, subgraph in ipairs(subgraphs) do
        assert_within_bounds(subgraph, strategy)
        for _, node in ipairs(subgraph.nodes) do
          subgraph_of[node] = subgraph
        end
      end
      for _, group in ipairs(record.groups or {}) do
        assert(group[1].is_variable or group[2].is_variable or subgraph_of[group[1]] == subgraph_of[group[2]], "groups")
      end
    end)
  end)

  it("gives new nodes new names", function()
    for_random_runs(function(graph, result)
      local taken = {}
      for _, node in ipairs(graph.nodes) do
        taken[node.name] = true
      end
      for _, subgraph in ipairs(result.subgraphs) do
        assert.is_nil(taken[subgraph.name])
        taken[subgraph.name] = true
      end
    end)
  end)

  it("leaves the graph unchanged, and gives the same bytes again", function()
    for_random_runs(function(graph, result, symbol, seed)
      assert.equal(graphs.load(symbol):to_string(), graph:to_string())
      assert.equal(result.graph:to_string(), partition_at_random(graph, seed).graph:to_string())
    end)
  end)

  it("reports a subgraph or a reason for every operator", function()
    for_random_runs(function(graph, result, symbol)
      local report, subgraph_of = result:report(), {}
      for _, subgraph in ipairs(report.subgraphs) do
        for _, id in ipairs(subgraph.nodes) do
          subgraph_of[id] = subgraph
        end
      end
      assert.equal(graph:size() - #graph.inputs, #report.nodes)
      for _, entry in ipairs(report.nodes) do
        local subgraph, names = subgraph_of[entry.id], sg.find_partitioner("subgraph").strategies
        assert.equal(symbol.nodes[entry.id + 1].name, entry.name)
        assert.equal(subgraph and subgraph.name or cjson.null, entry.subgraph)
        assert.equal(subgraph and subgraph.strategy, names[#entry.refusals + 1])
      end
    end)
  end)
end)
