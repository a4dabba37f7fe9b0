-- Folds the host's boxes of an overview into regions. A box's level is the most subgraphs on a path to it, and a
-- region is what the host has of one graph at one level. No path leaves a level and comes back, so no cycle arises.
local tables = require("sgengine.util.tables")

local NONE = {}

---@param box sg.draw.Box
---@return boolean
local function can_fold(box) return box.role == "host" and not box.has_subgraphs end

---An arrow between the host's nodes of two graphs counts too, so that the regions of one level need no order.
---@param from sg.draw.Box
---@param to sg.draw.Box
---@return integer
local function step(from, to)
  if not can_fold(from) then return from.role == "input" and 0 or 1 end
  return can_fold(to) and from.graph ~= to.graph and 1 or 0
end

---What the host makes of constants alone goes with its first reader, so that it trails no long arrows.
---@param boxes sg.draw.Box[]
---@return integer[] levels by the boxes' numbers
local function find_levels(boxes)
  local levels, latest, is_fed = {}, {}, {}
  for number, box in ipairs(boxes) do
    local level, has_data = 0, not can_fold(box)
    for _, arrow in ipairs(box.arrows) do
      local from = arrow.from
      level, has_data = math.max(level, levels[from.number] + step(from, box)), has_data or is_fed[from.number]
    end
    levels[number], is_fed[number] = level, has_data
  end
  for number = #boxes, 1, -1 do
    local box = boxes[number]
    levels[number] = latest[box] or levels[number]
    for _, arrow in ipairs(box.arrows) do
      local from = arrow.from
      if not is_fed[from.number] then
        latest[from] = math.min(latest[from] or math.maxinteger, levels[number] - step(from, box))
      end
    end
  end
  return levels
end

---@param boxes sg.draw.Box[]
---@return sg.draw.Box[][] groups each is to be one box, and comes after those that feed it
local function group(boxes)
  local levels, top, inputs, regions, others, groups = find_levels(boxes), 0, {}, {}, {}, {}
  for number, box in ipairs(boxes) do
    local level = levels[number]
    local tiers = can_fold(box) and regions or box.role == "input" and inputs or others
    local tier = tiers[level] or {}
    tiers[level], top = tier, math.max(top, level)
    local region = tiers == regions and tier[box.graph]
    if region then
      region[#region + 1] = box
    else
      tier[#tier + 1] = { box }
      if tiers == regions then tier[box.graph] = tier[#tier] end
    end
  end
  for level = 0, top do
    tables.append(groups, inputs[level] or NONE)
    tables.append(groups, regions[level] or NONE)
    tables.append(groups, others[level] or NONE)
  end
  return groups
end

---@param scene sg.draw.Scene
---@param nodes sg.Node[]
---@return string? reason the commonest
local function reason_of(scene, nodes)
  local counts, commonest, kinds = {}, nil, 0
  for _, node in ipairs(nodes) do
    local reason = scene.reasons[node]
    if reason then
      counts[reason], kinds = (counts[reason] or 0) + 1, kinds + (counts[reason] and 0 or 1)
      if counts[reason] > (counts[commonest] or 0) then commonest = reason end
    end
  end
  return commonest and commonest .. (kinds > 1 and ", ..." or "")
end

---@param scene sg.draw.Scene
---@param parts sg.draw.Box[]
---@return sg.draw.Box
local function new_region(scene, parts)
  local nodes = {}
  for position, part in ipairs(parts) do
    nodes[position] = part.node
  end
  local lines = tables.append({ "host" }, scene.contents:of_nodes(nodes))
  local reason = reason_of(scene, nodes)
  for _, part in ipairs(parts) do
    if part.inner_nodes then tables.append(nodes, part.inner_nodes) end
  end
  return { lines = tables.append(lines, { reason }), role = "region", nodes = nodes, reason = reason }
end

---@param box sg.draw.Box
---@param folded table<sg.draw.Box, sg.draw.Box>
---@return boolean
local function has_no_folded_source(box, folded)
  for _, arrow in ipairs(box.arrows) do
    if folded[arrow.from] ~= arrow.from then return false end
  end
  return not box.has_subgraphs
end

---@param box sg.draw.Box
---@param parts sg.draw.Box[] that it stands for
---@param folded table<sg.draw.Box, sg.draw.Box> the box that stands for each
---@return sg.draw.Arrow[]
local function arrows_into(box, parts, folded)
  if box == parts[1] and has_no_folded_source(box, folded) then return box.arrows end
  local arrows, arrow_from, is_listed = {}, {}, {}
  for _, part in ipairs(parts) do
    for _, arrow in ipairs(part.arrows) do
      local from = folded[arrow.from]
      if from ~= box then
        if not arrow_from[from] then
          arrow_from[from] = { from = from, values = {} }
          table.insert(arrows, arrow_from[from])
        end
        tables.append_new(arrow_from[from].values, arrow.values, is_listed)
      end
    end
  end
  return arrows
end

---@param scene sg.draw.Scene
---@return sg.draw.Box[] boxes to take the place of its own
return function(scene)
  local boxes, folded = {}, {}
  for number, parts in ipairs(group(scene.boxes)) do
    local box = (parts[2] or parts[1].inner_nodes) and new_region(scene, parts) or parts[1]
    for _, part in ipairs(parts) do
      folded[part] = box
    end
    box.arrows, box.number, boxes[number] = arrows_into(box, parts, folded), number, box
  end
  return boxes
end
