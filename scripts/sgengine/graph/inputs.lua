-- The methods that give a graph a new input, with or without a weight.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")

local inputs = {}

---@param graph sg.Graph
---@param name string
---@param shape? sg.Shape
---@param dtype? string
---@return sg.Value
function inputs.add_input(graph, name, shape, dtype) return formats.of(graph).add_input(graph, name, shape, dtype) end

---@param graph sg.Graph
---@param name any
---@return sg.Node? variable that was added without a weight, as a port from C++ does it
local function find_waiting(graph, name)
  local node = type(name) == "string" and graph:get_node(name)
  if not node or not node.is_variable or core.file_id(node) or core.has_weight(node.outputs[1]) then return nil end
  return node
end

---@param graph sg.Graph
---@param name string
---@param tensor sg.Tensor
---@param is_aux boolean
---@return sg.Value
local function add_weight(graph, name, tensor, is_aux)
  local value = formats.of(graph).add_weight_input(graph, name, tensor, find_waiting(graph, name)).outputs[1]
  core.set_weight(value, tensor, is_aux, true)
  return value
end

---@param graph sg.Graph
---@param name string
---@param tensor sg.Tensor
---@return sg.Value
function inputs.add_param(graph, name, tensor)
  fields.check("graph:add_param", fields.object_fault("the weight", tensor, "sg.Tensor"))
  return add_weight(graph, name, tensor, false)
end

---@param graph sg.Graph
---@param name string
---@param shape sg.Shape
---@param dtype? string float32 by default
---@return sg.Value
function inputs.alloc_arg(graph, name, shape, dtype)
  return add_weight(graph, name, core.new_tensor(shape, dtype or "float32"), false)
end

---@param graph sg.Graph
---@param name string
---@param shape sg.Shape
---@param dtype? string
---@return sg.Value
function inputs.alloc_aux(graph, name, shape, dtype)
  return add_weight(graph, name, core.new_tensor(shape, dtype or "float32"), true)
end

return inputs
