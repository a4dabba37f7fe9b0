-- Growth as it is specified, with plain reachability in place of the engine's search. It works on
-- nodes that have only data edges. `region_of` maps a node to a table that stands for its region.
local reference = {}

function reference.neighbours(graph)
  local producers, consumers = {}, {}
  for _, node in ipairs(graph.nodes) do
    producers[node], consumers[node] = {}, {}
    for _, input in ipairs(node.inputs) do
      if not input.node.is_variable then
        table.insert(producers[node], input.node)
        table.insert(consumers[input.node], node)
      end
    end
  end
  return producers, consumers
end

-- Whether a path leads from one unit to another through a third. A unit is a list of nodes.
local function has_detour(from, to, consumers, unit_of)
  local seen, queue = { [from] = true }, { from }
  for _, unit in ipairs(queue) do
    for _, member in ipairs(unit) do
      for _, consumer in ipairs(consumers[member]) do
        local next_unit = unit_of[consumer]
        if next_unit == to and unit ~= from then return true end
        if next_unit ~= to and not seen[next_unit] then
          seen[next_unit], queue[#queue + 1] = true, next_unit
        end
      end
    end
  end
  return false
end

function reference.merging_makes_cycle(a, b, consumers, unit_of)
  return has_detour(a, b, consumers, unit_of) or has_detour(b, a, consumers, unit_of)
end

local function apply_filter(state, region, filter)
  table.sort(region, function(a, b) return state.position[a] < state.position[b] end)
  local kept, level, by_level = {}, {}, {}
  for _, node in ipairs(filter({ table.unpack(region) })) do
    kept[node] = true
  end
  for _, node in ipairs(region) do
    level[node] = 0
    for _, producer in ipairs(state.producers[node]) do
      local step = kept[producer] and not kept[node] and 1 or 0
      if level[producer] then level[node] = math.max(level[node], level[producer] + step) end
    end
    local unit = {}
    if kept[node] then
      unit = by_level[level[node]] or { is_region = true }
      by_level[level[node]] = unit
    end
    table.insert(unit, node)
    state.unit_of[node] = unit
  end
end

local function grow_from(state, region, selector)
  local waiting = {}
  local function follow(member, neighbour, offer)
    local unit = state.unit_of[neighbour]
    if unit.is_region then return end
    waiting[neighbour] = waiting[neighbour] or {}
    table.insert(waiting[neighbour], member)
    if reference.merging_makes_cycle(region, unit, state.consumers, state.unit_of) then return end
    local members = waiting[neighbour]
    waiting[neighbour] = nil
    for _, waiter in ipairs(members) do
      if offer(waiter, neighbour) then
        state.unit_of[neighbour] = region
        return table.insert(region, neighbour)
      end
    end
  end
  for _, member in ipairs(region) do
    for _, producer in ipairs(state.producers[member]) do
      follow(member, producer, selector.select_input)
    end
    for _, consumer in ipairs(state.consumers[member]) do
      follow(member, consumer, selector.select_output)
    end
  end
end

-- Gives the regions as a result would, in the order of their first nodes.
function reference.grow(graph, selector)
  local state, nodes = { unit_of = {}, position = {} }, graph.nodes
  state.producers, state.consumers = reference.neighbours(graph)
  for position, node in ipairs(nodes) do
    state.unit_of[node], state.position[node] = { node }, position
  end
  for _, node in ipairs(nodes) do
    local unit = state.unit_of[node]
    if not node.is_variable and not unit.is_region and selector.select(node) then
      unit.is_region = true
      grow_from(state, unit, selector)
      apply_filter(state, unit, selector.filter)
    end
  end
  local subgraphs = {}
  for _, node in ipairs(nodes) do
    local unit = state.unit_of[node]
    if unit.is_region and unit[1] == node then subgraphs[#subgraphs + 1] = { nodes = unit } end
  end
  return { subgraphs = subgraphs }
end

return reference
