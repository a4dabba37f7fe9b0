-- Runs a shape rule, and then its operator's kernel if the tensors are small.
local core = require("sgengine.core")
local kernels = require("sgengine.formats.onnx.kernels")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

local shapes = {}

-- As in engine/facts/shape.h.
local MOST_VALUES = 64

---@type table<string, sg.OpenRule> by operator or "@group". In each family, a key may list several.
shapes.RULES = {}
for _, family in ipairs({ "arithmetic", "classical", "indexing", "layers", "layout", "signals" }) do
  for owners, shape_rule in pairs(require("sgengine.formats.onnx.rules." .. family)) do
    for owner in owners:gmatch("%S+") do
      shapes.RULES[owner] = shape_rule
    end
  end
end

---@param node sg.Node
---@return sg.OpenRule? rule the built-in one, whatever a user has registered
function shapes.rule_of(node)
  if shapes.RULES[node.op] then return shapes.RULES[node.op] end
  for _, group in ipairs({ "@broadcast", "@reduction", "@elementwise" }) do
    if core.node_is(node, group) then return shapes.RULES[group] end
  end
  return nil
end

---@param shape_rule sg.OpenRule
---@return sg.Rule
function shapes.for_registry(shape_rule)
  return function(node, given, _, solver)
    local inputs = rule.full_shapes(node, given, solver and solver.aspect or "shape")
    local outputs = shape_rule(node, inputs)
    if solver and inputs.has_read_types then solver.is_particular = true end
    if outputs and kernels.has(node.op) then kernels.fill_in(node, inputs, outputs, MOST_VALUES) end
    return outputs
  end
end

return shapes
