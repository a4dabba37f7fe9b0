-- What the shape rules of ONNX's operators share, on top of inference/open_rules.lua. The rules read the `values` of
-- small tensors, and ../kernels computes them.
local core = require("sgengine.core")

---@class sg.onnx.Rules: sg.OpenRules
local rule = setmetatable({}, { __index = require("sgengine.inference.open_rules") })

---An operand that older opsets have as an attribute.
---@param node sg.Node
---@param inputs table[]
---@param position integer
---@param key string
---@return sg.Size[]? values
---@return sg.Size? count 0 if it is absent
function rule.operand(node, inputs, position, key)
  local attr, shape = node:param(key), inputs[position]
  if type(attr) == "table" then return attr, #attr end
  if not node.inputs[position] then return nil, 0 end
  return rule.whole_values(shape), shape and rule.count(shape)
end

---Notes on a shape what its rule has worked out, for the operator's kernel.
---@param shape sg.Size[]
---@param plan any
---@return table shape
function rule.with_plan(shape, plan)
  ---@cast shape table
  shape.plan = plan
  return shape
end

---@param node sg.Node
---@return integer
function rule.opset(node) return (core.versions((assert(core.node_place(node))))) end

return rule
