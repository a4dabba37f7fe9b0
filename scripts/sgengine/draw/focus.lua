-- Narrows a scene to some of its boxes and their neighbours.
local bodies = require("sgengine.graph.bodies")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local focus = {}

---@param scene sg.draw.Scene
---@return table<sg.draw.Box, sg.draw.Box[]>
local function readers_in(scene)
  local readers = {}
  for _, box in ipairs(scene.boxes) do
    readers[box] = {}
    for _, arrow in ipairs(box.arrows) do
      table.insert(readers[arrow.from], box)
    end
  end
  return readers
end

---@param box sg.draw.Box
---@return string[] names of its node, its subgraph, and the nodes that are folded into it
local function names_of(box)
  local names = { box.node and box.node.name, box.cluster and box.cluster.name }
  for _, node in ipairs(box.role == "subgraph" and bodies.of(box.node)[1].nodes or box.nodes or {}) do
    if not node.is_variable then table.insert(names, node.name) end
  end
  return names
end

---@param chosen sg.draw.Box[]
---@param readers table<sg.draw.Box, sg.draw.Box[]>
---@return sg.draw.Box[] boxes those and their neighbours, in the scene's order
local function with_neighbours(chosen, readers)
  local boxes, is_listed = {}, {}
  for _, box in ipairs(chosen) do
    tables.append_new(boxes, { box }, is_listed)
    tables.append_new(boxes, readers[box], is_listed)
    tables.append_new(boxes, tables.map(box.arrows, function(arrow) return arrow.from end), is_listed)
  end
  table.sort(boxes, function(a, b) return a.number < b.number end)
  return boxes
end

---The boxes are copies, since laying a scene out writes to them.
---@param scene sg.draw.Scene
---@param chosen sg.draw.Box[]
---@return sg.draw.Scene
function focus.around(scene, chosen)
  local copies, boxes, is_chosen = {}, {}, tables.set(chosen)
  scene.readers = scene.readers or readers_in(scene)
  for position, box in ipairs(with_neighbours(chosen, scene.readers)) do
    local copy = tables.with(box, { arrows = {} })
    for _, arrow in ipairs(box.arrows) do
      if copies[arrow.from] and (is_chosen[box] or is_chosen[arrow.from]) then
        table.insert(copy.arrows, { from = copies[arrow.from], values = arrow.values })
      end
    end
    copies[box], boxes[position] = copy, copy
  end
  return tables.with(scene, { boxes = boxes })
end

---@param scene sg.draw.Scene
---@param names string[] of nodes and subgraphs
---@return sg.draw.Scene
function focus.on_names(scene, names)
  local named, chosen = {}, {}
  for _, box in ipairs(scene.boxes) do
    for _, name in ipairs(names_of(box)) do
      named[name] = named[name] or {}
      table.insert(named[name], box)
    end
  end
  for _, name in ipairs(names) do
    if not named[name] then
      local hint = spelling.hint(spelling.nearest(name, named))
      error(("--only: the picture has no node or subgraph called '%s'%s"):format(name, hint), 0)
    end
    tables.append(chosen, named[name])
  end
  return focus.around(scene, chosen)
end

return focus
