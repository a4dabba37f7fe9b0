-- Guesses which operators are worth supporting together. A *gap* is a connected part of what a strategy
-- has left out. It closes only if all its operators are supported, and two subgraphs become one only
-- if all the gaps between them close.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

local gaps = {}

-- Layers repeat, so the start of a large model has all its kinds of gap.
local MOST_NODES = 30000

---@class sg.Gap
---@field ops table<string, true>
---@field into sg.Gap? the one that it has been merged into

---@param gap sg.Gap
---@return sg.Gap
local function resolve(gap)
  while gap.into do
    local parent = gap.into --[[@as sg.Gap]]
    gap, gap.into = parent, parent.into or parent
  end
  return gap
end

---@param gap sg.Gap
---@param other sg.Gap?
local function absorb(gap, other)
  other = other and resolve(other)
  if other and other ~= gap then
    tables.merge(gap.ops, other.ops)
    other.into = gap
  end
end

---@param graph sg.Graph
---@param is_candidate table<string, any>
---@param sets table<string, true>[] gets the operators of each gap, and of all the gaps before each subgraph
local function collect(graph, is_candidate, sets)
  local gap_of, all, subgraph_nodes = {}, {}, {}
  for position = 1, math.min(graph:size(), MOST_NODES) do
    local node = graph:get_node(position) --[[@as sg.Node]]
    if is_candidate[node.op] then
      gap_of[node] = { ops = { [node.op] = true } }
      all[#all + 1] = gap_of[node]
      for _, input in ipairs(node.inputs) do
        absorb(gap_of[node], input and gap_of[input.node] or nil)
      end
    elseif core.fits_body(node) then
      subgraph_nodes[#subgraph_nodes + 1] = node
    end
    for _, body in ipairs(bodies.of(node)) do
      if core.node_is(node, "@control_flow") then collect(body, is_candidate, sets) end
    end
  end
  for _, gap in ipairs(all) do
    if not gap.into then sets[#sets + 1] = gap.ops end
  end
  for _, node in ipairs(subgraph_nodes) do
    sets[#sets + 1] = {}
    for _, input in ipairs(node.inputs) do
      if input and gap_of[input.node] then tables.merge(sets[#sets], resolve(gap_of[input.node]).ops) end
    end
  end
end

---@param graph sg.Graph as the strategy left it
---@param is_candidate table<string, any>
---@param most_ops integer
---@return string[][] sets of two operators or more, each sorted, from the commonest
function gaps.sets(graph, is_candidate, most_ops)
  local sets, counts, by_key = {}, {}, {}
  collect(graph, is_candidate, sets)
  for _, set in ipairs(sets) do
    local ops = tables.sorted_keys(set)
    local key = #ops > 1 and #ops <= most_ops and table.concat(ops, "\0")
    if key then
      counts[key], by_key[key] = (counts[key] or 0) + 1, ops
    end
  end
  local keys = tables.sorted_keys(counts)
  table.sort(keys, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
  return tables.map(keys, function(key) return by_key[key] end)
end

return gaps
