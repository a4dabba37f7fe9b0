-- Adds an input in a format whose values declare their types. If the declaration is refused, the graph is as it was.
local core = require("sgengine.core")

---@param graph sg.Graph
---@param name string
---@param shape sg.Shape?
---@param dtype string? float32 by default, if there is a shape
---@return sg.Value
return function(graph, name, shape, dtype)
  local node = graph:add_node(name, "null")
  local ok, fault = pcall(core.declare, node.outputs[1], shape, dtype or shape and "float32")
  if ok then return node.outputs[1] end
  graph:remove_node(node)
  error(fault, 0)
end
