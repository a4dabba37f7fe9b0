-- The shape and type rules of ONNX's operators, which are all defaults. Each file here gives a family, in
-- which a key may list several operators or a group. An operator's own rule wins over its group's.
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local through_bodies = require("sgengine.formats.onnx.rules.bodies")
local types = require("sgengine.formats.onnx.rules.types")

---@type sg.BuiltIn[]
local all = {}

---@param owners string
---@param name string
---@param value function
local function add(owners, name, value)
  for owner in owners:gmatch("%S+") do
    local is_bare = not owner:find("^@") and not owner:find(":")
    all[#all + 1] = { owner = is_bare and "onnx:" .. owner or owner, name = name, value = value }
  end
end

---Users' rules get plain shapes, and may hand them on to a built-in one, so that looks the values up itself.
---@param shape_rule sg.onnx.Rule
---@return sg.Rule
local function with_input_values(shape_rule)
  return function(node, plain, _, solver)
    local inputs = core.standing_facts(node.inputs, solver and solver.aspect or "shape")
    for position = 1, core.input_count(node) do
      local known, given = inputs[position], plain[position]
      if not (known and given and rule.are_equal(known, given)) then inputs[position] = given end
    end
    return shape_rule(node, inputs)
  end
end

for _, family in ipairs({ "arithmetic", "indexing", "layers", "layout" }) do
  for owners, shape_rule in pairs(require("sgengine.formats.onnx.rules." .. family)) do
    add(owners, "infer_shape", with_input_values(shape_rule))
  end
end
for owner, type_rule in pairs(types) do
  add(owner, "infer_type", type_rule)
end
add("@control_flow", "infer_shape", through_bodies)

return all
