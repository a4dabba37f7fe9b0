-- Whatever strategies answer, the result is the same computation. See docs/strategies.md.
local cjson = require("cjson")
local execution = require("support.execution")
local graphs = require("support.graphs")
local random = require("support.random")
local sg = require("sgengine")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 300

local function random_strategy(roll)
  local odds = 3 + roll(7)
  local function answer() return roll(10) <= odds, "no luck" end
  local function filter(nodes)
    for position = 1, #nodes do
      if roll(6) == 1 then nodes[position] = nil end
    end
    return nodes
  end
  local function review(subgraph)
    if roll(3) == 1 then subgraph.name = roll(2) == 1 and "n" or subgraph.nodes[1].name end
    return roll(4) > 1, { size = #subgraph.nodes }
  end
  local selector = { select = answer, select_input = answer, select_output = answer }
  if roll(2) == 1 then selector.filter = filter end
  local kinds = {
    { supported_ops = { "Op1", "Op2", "split", "_ones", "IdentityAttachKLSparseReg", "_CachedOp" } },
    { supported_ops = function() return answer(), roll(2) == 1 and roll(2) or nil end },
    { create_selector = function() return selector end },
  }
  local strategy = kinds[roll(#kinds)]
  strategy.op = roll(2) == 1 and "_device_op" or nil
  strategy.dedup_inputs = roll(2) == 1
  strategy.review_subgraph = roll(2) == 1 and review or nil
  return strategy
end

local function partition_at_random(graph, seed)
  local roll, partitioner = random.dice(seed), sg.partitioner("subgraph")
  for position = 1, roll(3) do
    partitioner:add_strategy("s" .. position, random_strategy(roll))
  end
  return sg.partition(graph, partitioner)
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
        local subgraph, strategies = subgraph_of[entry.id], sg.find_partitioner("subgraph").strategies
        assert.equal(symbol.nodes[entry.id + 1].name, entry.name)
        assert.equal(subgraph and subgraph.name or cjson.null, entry.subgraph)
        assert.equal(subgraph and subgraph.strategy, strategies[#entry.refusals + 1])
      end
    end)
  end)
end)
