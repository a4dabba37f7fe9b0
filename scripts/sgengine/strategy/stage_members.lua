-- Finds which nodes the stages of a pipeline share out, and which of those must stay together.
local blocks = require("sgengine.graph.blocks")
local core = require("sgengine.core")
local screen = require("sgengine.strategy.screen")
local tables = require("sgengine.util.tables")

---The lists go by the positions of the nodes. Groups are nodes, with false after those of each.
---@class sg.StageMembers
---@field is_taken boolean[] by a stage's subgraphs
---@field is_staged boolean[] those, and the host's nodes that run in the midst of a stage
---@field groups (sg.Node|false)[] the kernels, and those of keep_together
---@field uncut (sg.Node|false)[]? the same with the blocks; nil if every node is taken, and may go anywhere
---@field leaves_some boolean? whether the host has staged nodes

---@param node sg.Node
---@return integer
local function position_of(node) return (select(2, core.node_place(node))) end

---@param flat (sg.Node|false)[]
---@param is_supported boolean[]
---@return sg.Node[][] groups that the strategy takes
local function taken_groups(flat, is_supported)
  local groups, group = {}, {}
  for _, node in ipairs(flat) do
    if not node then
      groups[#groups + 1], group = group[2] and group or nil, {}
    elseif is_supported[position_of(node)] then
      group[#group + 1] = node
    end
  end
  return groups
end

---A group that lies across the border of two blocks goes with the later one.
---@param pricer sg.Pricer
---@param groups sg.Node[][]
---@return table<integer, integer> blocks by position
local function blocks_with(pricer, groups)
  local graph, block_of = pricer.graph, {}
  if blocks.count(graph) == 0 then
    pricer:fail(
      'cut_at = "blocks" needs repeated blocks, and the model has none; in a merged decoder, use --value first')
  end
  for position = 1, graph:size() do
    block_of[position] = blocks.at(graph, position)
  end
  for _, group in ipairs(groups) do
    local positions, latest = tables.map(group, position_of), nil
    for _, position in ipairs(positions) do
      latest = block_of[position] and math.max(latest or 0, block_of[position]) or latest
    end
    for _, position in ipairs(positions) do
      block_of[position] = latest
    end
  end
  return block_of
end

---@param members sg.StageMembers
---@param pricer sg.Pricer
---@param groups sg.Node[][]
local function keep_to_blocks(members, pricer, groups)
  local block_of, by_block = blocks_with(pricer, groups), {}
  for block = 1, blocks.count(pricer.graph) do
    by_block[block] = {}
  end
  for position, is_staged in ipairs(members.is_staged) do
    if not block_of[position] then
      members.is_staged[position], members.is_taken[position] = false, false
    elseif is_staged then
      table.insert(by_block[block_of[position] + 1], pricer.graph:get_node(position))
    end
  end
  members.uncut = tables.append_groups(tables.append_groups({}, groups), by_block)
end

---Without supported_ops, the user expects every node in a stage.
---@param run sg.core.Run
---@param strategy sg.Strategy
---@param pricer sg.Pricer
---@param node sg.Node
---@param obstacle string?
local function check_left_out(run, strategy, pricer, node, obstacle)
  if run:has_made(node) then pricer:fail(("%s is an earlier strategy's, so no stage can take it"):format(node)) end
  if core.state_of(node) == "sets_up" then return end -- Each piece that needs it gets a copy.
  if not obstacle or strategy.probed and strategy.probed:left_out(pricer.graph, strategy)[node] then return end
  pricer:fail(("no stage can hold %s: %s; an op of your own can"):format(node, obstacle))
end

---@param run sg.core.Run
---@param strategy sg.Strategy
---@param pricer sg.Pricer
---@return sg.StageMembers
return function(run, strategy, pricer)
  local is_supported, obstacles, description = screen(run, strategy, pricer.options)
  local groups = taken_groups(tables.append(description.groups, description.kernels or {}), is_supported)
  local members, is_grouped = { is_taken = {}, is_staged = {}, groups = tables.append_groups({}, groups) }, {}
  for _, node in ipairs(members.groups) do
    is_grouped[node and position_of(node)] = true
  end
  for position, is_constant in ipairs(pricer.measures.makes_constant) do
    local is_taken = is_supported[position] and (not is_constant or is_grouped[position] == true)
    local is_needed = not (is_constant or obstacles[position] == "no output needs it")
    members.is_taken[position] = is_taken
    members.is_staged[position] = is_taken or is_needed and not assert(pricer.graph:get_node(position)).is_variable
  end
  if pricer:setting("cut_at") == "blocks" then keep_to_blocks(members, pricer, groups) end
  for position, is_staged in ipairs(members.is_staged) do
    if is_staged and not members.is_taken[position] then
      members.leaves_some = true
      if strategy.takes_all then
        check_left_out(run, strategy, pricer, assert(pricer.graph:get_node(position)), obstacles[position])
      end
    end
  end
  members.uncut = members.uncut or (groups[1] or members.leaves_some) and members.groups or nil
  return members
end
