-- The shapes that a piece declares. They must hold in every run, so no size comes from a recorded one. Each open size
-- has a name, which is the same in all pieces; two sizes share one only if they are certain to be equal.
local core = require("sgengine.core")
local formats = require("sgengine.formats")
local inference = require("sgengine.inference")
local symbols = require("sgengine.graph.symbols")

local piece_shapes = {}

---@class sg.SizeNames
---@field is_taken table<string, true> the model's own
---@field count integer
---@field shapes table<sg.Value, sg.Shape> with the names that they have got

---@type table<sg.Graph, sg.SizeNames>
local names_by_model = setmetatable({}, { __mode = "k" })

---@param graph sg.Graph
---@return sg.SizeNames
local function names_of(graph)
  local owner = core.body_owner(graph)
  if owner then return names_of((assert(core.node_place(owner)))) end
  names_by_model[graph] = names_by_model[graph] or { is_taken = symbols.of_inputs(graph), count = 0, shapes = {} }
  return names_by_model[graph]
end

---@param names sg.SizeNames
---@return string
local function new_name(names)
  local name = "size_" .. names.count
  names.count = names.count + 1
  return names.is_taken[name] and new_name(names) or name
end

---@param shape sg.Shape
---@return boolean
local function is_fixed(shape)
  for _, size in ipairs(shape) do
    if not math.type(size) then return false end
  end
  return true
end

---@param value sg.Value
---@param aspect sg.Aspect
---@param rank integer
---@return sg.Shape shape empty unless it has that rank
local function sizes_by(value, aspect, rank)
  local shape = inference.if_known(value, aspect)
  return shape and #shape == rank and shape or {}
end

---@param value sg.Value
---@param stated sg.Shape its fixed sizes count where the certain shape has none
---@param rank integer
---@return sg.Shape
local function name_sizes(value, stated, rank)
  local names = names_of(core.value_graph(value))
  if names.shapes[value] then return names.shapes[value] end
  local shape = sizes_by(value, "certain_shape", rank) ---@type (integer|string)[]
  for axis = 1, rank do
    if not math.type(shape[axis] or "?") and math.type(stated[axis] or "?") then shape[axis] = stated[axis] end
    if (shape[axis] or "?") == "?" then shape[axis] = new_name(names) end
  end
  names.shapes[value] = shape
  return shape
end

---A recorded rank counts, as a runtime may need one.
---@param value sg.Value
---@return sg.Shape? shape which the caller must not change
function piece_shapes.of(value)
  local shape, graph = value.shape, core.value_graph(value)
  if not shape or core.has_weight(value) then return shape end
  local is_recorded = core.has_recorded_shapes(graph)
  if not is_recorded and is_fixed(shape) then return shape end
  if not formats.of(graph).has_symbolic_sizes then return value.certain_shape end
  return name_sizes(value, is_recorded and sizes_by(value, "file_shape", #shape) or shape, #shape)
end

return piece_shapes
