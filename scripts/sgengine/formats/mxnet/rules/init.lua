-- The shape and type rules of MXNet's operators. Each file here gives a family, in which a key may list
-- several operators or a group. mxnet_helpers.lua says how rules are written.
local attributes = require("sgengine.registry.attributes")
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local FAMILIES = { "arithmetic", "control_flow", "creation", "indexing", "layers", "layout", "quantized", "spatial" }

---@type sg.BuiltIn[]
local all = {}

---They stand at the levels that they have in MXNet itself.
---@param owners string
---@param rules table<string, function> by attribute
local function add(owners, rules)
  for owner in owners:gmatch("%S+") do
    local level = owner:find("^@") and attributes.GROUP_LEVEL or attributes.OP_LEVEL
    for name, value in pairs(rules) do
      all[#all + 1] = { owner = owner, name = name, value = value, level = level }
    end
  end
end

for _, family in ipairs(FAMILIES) do
  for owners, rules in pairs(require("sgengine.formats.mxnet.rules." .. family)) do
    -- A rule by itself is for the shape of an operator whose inputs and outputs have one type.
    add(owners, type(rules) == "function" and { infer_shape = rules, infer_type = rule.same_type } or rules)
  end
end

return all
