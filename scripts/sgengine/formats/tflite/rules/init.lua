-- The shape and type rules of TFLite's operators, which are all defaults.
-- A file declares every value, so the rules matter where an input is resized, and for the nodes that a pass adds.
local rule = require("sgengine.inference.open_rules")

---@type sg.BuiltIn[]
local all = {}

---@param rules table<string, function> each key lists operators
---@param name string
---@param wrap fun(own: function): function
local function add(rules, name, wrap)
  for owners, own in pairs(rules) do
    for owner in owners:gmatch("%S+") do
      all[#all + 1] = { owner = "tflite:" .. owner, name = name, value = wrap(own) }
    end
  end
end

---@param shape_rule sg.OpenRule
---@return sg.Rule
local function for_registry(shape_rule)
  return function(node, given, _, solver)
    return shape_rule(node, rule.full_shapes(node, given, solver and solver.aspect or "shape"))
  end
end

for _, family in ipairs({ "layers", "layout", "slicing" }) do
  add(require("sgengine.formats.tflite.rules." .. family), "infer_shape", for_registry)
end
add(require("sgengine.formats.tflite.rules.types"), "infer_type", function(own) return own end)

return all
