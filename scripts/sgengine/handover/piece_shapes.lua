-- The shapes that a piece declares. They must hold in every run, so no size comes from a recorded one, or from the
-- declaration of a value that is no input. Each open size has a name, which is the same in all pieces; two sizes share
-- one only if they are certain to be equal.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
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

---A runtime that plans by the declared sizes has shown that they hold.
---@param graph sg.Graph
---@return sg.Aspect
local function aspect_for(graph)
  return formats.of(graph).plans_by_declarations and not core.has_recorded_shapes(graph) and "shape" or "certain_shape"
end

---@param value sg.Value
---@param rank integer for a value that has no certain one
---@return sg.Shape
local function name_sizes(value, rank)
  local names = names_of(core.value_graph(value))
  if names.shapes[value] then return names.shapes[value] end
  local certain = inference.if_known(value, aspect_for(core.value_graph(value)))
  local shape = certain or {} ---@type (integer|string)[]
  for axis = 1, certain and #certain or rank do
    if (shape[axis] or "?") == "?" then shape[axis] = new_name(names) end
  end
  names.shapes[value] = shape
  return shape
end

---@type table<sg.Value, boolean>
local varies_by_value = setmetatable({}, { __mode = "k" })

---@param values (sg.Value|false)[]
---@return boolean
local function any_varies(values)
  for _, value in ipairs(values) do
    if value and piece_shapes.has_varying_rank(value) then return true end
  end
  return false
end

---Whether a size of 1 could give it another rank, whatever has been declared or recorded.
---@param value sg.Value
---@return boolean
function piece_shapes.has_varying_rank(value)
  if varies_by_value[value] == nil then
    local node, varies = value.node, false
    if not (node.is_variable or inference.if_known(value, "certain_shape")) then
      varies = formats.of(core.value_graph(value)).ranks_by_sizes(node) or any_varies(node.inputs)
      for _, body in ipairs(node.bodies) do
        varies = varies or any_varies(body.outputs)
      end
    end
    varies_by_value[value] = varies
  end
  return varies_by_value[value]
end

---Any other recorded or declared rank counts, as a runtime may need one.
---@param value sg.Value
---@return sg.Shape? shape which the caller must not change
function piece_shapes.of(value)
  local shape, graph = value.shape, core.value_graph(value)
  if not shape or core.has_weight(value) then return shape end
  if piece_shapes.has_varying_rank(value) then return nil end
  if formats.of(graph).has_symbolic_sizes then return name_sizes(value, #shape) end
  if core.has_recorded_shapes(graph) then return value.certain_shape end
  return shape
end

return piece_shapes
