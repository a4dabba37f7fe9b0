-- Compares the types that an ONNX file declares for values with those that are inferred.
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

local declarations = {}

---@param dtype string?
---@param shape sg.Shape?
---@return string
local function show(dtype, shape) return (dtype or "?") .. (shape and " " .. rule.show(shape) or "") end

---@param value sg.Value
---@param declared sg.Value that has the declaration
---@return string? conflict
local function conflict(value, declared)
  local dtype, shape = core.declared_type(declared)
  local own_dtype, own_shape = dtype and value.dtype, shape and value.shape
  local fits = (own_dtype or dtype) == dtype and (not (shape and own_shape) or rule.may_be_equal(shape, own_shape))
  if fits or dtype == "optional" then return nil end
  return ("the file declares '%s' as %s, but it is %s"):format(
    value.name,
    show(dtype, shape),
    show(own_dtype, own_shape)
  )
end

---@param graph sg.Graph
---@param visit fun(value: sg.Value, conflict: string)
local function each_conflict(graph, visit)
  for _, node in ipairs(graph.nodes) do
    for _, value in ipairs(node.is_variable and {} or node.outputs) do
      local found = value and conflict(value, value)
      if found then visit(value, found) end
    end
  end
end

---@param graph sg.Graph
---@return string[] faults
function declarations.faults(graph)
  local faults = {}
  each_conflict(graph, function(value, found) faults[#faults + 1] = ("%s: %s"):format(value.node, found) end)
  return faults
end

---@param value sg.Value
local function declare_as_inferred(value) core.declare(value, value.shape, value.dtype) end

---A runtime would refuse a file that went on declaring what a pass has changed.
---@param graph sg.Graph
---@param before sg.Graph
function declarations.refresh(graph, before)
  each_conflict(graph, declare_as_inferred)
  local old = before.outputs
  for position, output in ipairs(graph.outputs) do
    if old[position] and conflict(output, old[position]) then declare_as_inferred(output) end
  end
end

return declarations
