-- The shape and type rules of MXNet's operators, as attributes by operator or group. A key may list
-- several. Each file here gives a family; rule.lua says how rules are written.
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local FAMILIES = { "arithmetic", "control_flow", "creation", "indexing", "layers", "layout", "quantized", "spatial" }

---@type table<string, { infer_shape: function?, infer_type: function? }>
local all = {}

for _, family in ipairs(FAMILIES) do
  for owners, rules in pairs(require("sgengine.formats.mxnet.rules." .. family)) do
    -- A rule by itself is for the shape of an operator whose inputs and outputs have one type.
    all[owners] = type(rules) == "function" and { infer_shape = rules, infer_type = rule.same_type } or rules
  end
end

return all
