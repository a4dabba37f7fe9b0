-- The shape rules of ONNX's operators, by name. Each file here gives a family, in which a key may list
-- several operators or a group, and an operator's own rule wins over its group's.
local core = require("sgengine.core")

---@type table<string, sg.onnx.Rule>
local rules = {}

---@param group string
---@param rule sg.onnx.Rule
local function add_group(group, rule)
  for _, name in ipairs(core.op_names(group)) do
    local bare = name:match("^onnx:(.*)")
    if bare then rules[bare] = rules[bare] or rule end
  end
end

local by_group = {}
for _, family in ipairs({ "arithmetic", "indexing", "layers", "layout" }) do
  for owners, rule in pairs(require("sgengine.formats.onnx.rules." .. family)) do
    for owner in owners:gmatch("%S+") do
      (owner:find("^@") and by_group or rules)[owner] = rule
    end
  end
end
for _, group in ipairs({ "@broadcast", "@elementwise", "@reduction", "@normalization" }) do
  add_group(group, by_group[group])
end

return rules
