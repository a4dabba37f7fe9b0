-- Brute force as the judge of `fewest` and of bounded growth.
local graphs = require("support.graphs")
local random = require("support.random")
local reference = require("support.reference")
local sg = require("sgengine")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 200

local function random_case(seed, size)
  local roll, supported = random.dice(seed), {}
  local graph = graphs.load(random.plain_symbol(roll, roll(size)))
  for _, node in ipairs(graph.nodes) do
    supported[node] = not node.is_variable and roll(5) <= 3
  end
  return graph, supported, roll
end

local function has_cycle(nodes, consumers, group_of)
  local state = {}
  local function visit(unit)
    if state[unit] then return state[unit] == "open" end
    state[unit] = "open"
    for _, node in ipairs(nodes) do
      for _, consumer in ipairs((group_of[node] or node) == unit and consumers[node] or {}) do
        local other = group_of[consumer] or consumer
        if other ~= unit and visit(other) then return true end
      end
    end
    state[unit] = "done"
    return false
  end
  for _, node in ipairs(nodes) do
    if visit(group_of[node] or node) then return true end
  end
  return false
end

-- Whether the supported nodes fit in so many groups without a cycle, by trying every way.
local function fits_in(count, graph, supported)
  local nodes, group_of, consumers = graph.nodes, {}, select(2, reference.neighbours(graph))
  local function try(position)
    local node = nodes[position]
    if not node then return not has_cycle(nodes, consumers, group_of) end
    if not supported[node] then return try(position + 1) end
    for group = 1, count do
      group_of[node] = group
      if try(position + 1) then return true end
    end
    return false
  end
  return try(1)
end

describe("on small random graphs,", function()
  it("fewest finds the least number of subgraphs", function()
    for seed = 1, ROUNDS do
      local graph, supported = random_case(seed, 11)
      local result =
        sg.partition(graph, { supported_ops = function(node) return supported[node] end, grouping = "fewest" })
      local count = #result.subgraphs
      assert.equal(graph:to_string(), result.graph:inline():to_string())
      assert(fits_in(count, graph, supported) and (count == 0 or not fits_in(count - 1, graph, supported)), seed)
    end
  end)

  it("no two neighbours could merge within max_cost", function()
    for seed = 1, ROUNDS do
      local graph, supported, roll = random_case(seed, 30)
      local most, unit_of, consumers = roll(6), {}, select(2, reference.neighbours(graph))
      local result = sg.partition(graph, { supported_ops = function(node) return supported[node] end, max_cost = most })
      for _, subgraph in ipairs(result.subgraphs) do
        local unit = subgraph.nodes
        for _, node in ipairs(unit) do
          unit_of[node] = unit
        end
      end
      for _, node in ipairs(graph.nodes) do
        assert(supported[node] == (unit_of[node] ~= nil), seed)
        unit_of[node] = unit_of[node] or { node }
      end
      for node, readers in pairs(consumers) do
        for _, reader in ipairs(supported[node] and readers or {}) do
          local a, b = unit_of[node], unit_of[reader]
          local could_merge = supported[reader] and a ~= b and #a + #b <= most
          assert(not could_merge or reference.merging_makes_cycle(a, b, consumers, unit_of), seed)
        end
      end
    end
  end)
end)
