-- Element types as a kind of fact. Each is a name, such as "float32".
local core = require("sgengine.core")
local shapes = require("sgengine.inference.shapes")

local dtypes = { noun = "type", show = tostring }

local KNOWN, BY_CODE = core.dtypes(), {}
for name, dtype in pairs(KNOWN) do
  BY_CODE[tostring(dtype.code)] = name
end

---@param dtype string
---@return string
function dtypes.whole(dtype) return dtype end

---@param given any
---@return string?
function dtypes.accept(given)
  if not given or KNOWN[given] then return given or nil end
  error(("expected its rule to give types such as 'float32', got '%s'"):format(given), 0)
end

---@param old string
---@param new string
---@return string?
function dtypes.merge(old, new) return old == new and old or nil end

---An input with a shape is float32, unless something says otherwise.
---@param variable sg.Value
---@param solver sg.Solver
---@return string? dtype
---@return string? default
function dtypes.seed(variable, solver)
  local stated, stated_shape = core.stated_type(variable)
  local weight, code = core.weight(variable), core.setting(variable.node, "__dtype__")
  if stated and weight and stated ~= weight.dtype then
    error(
      ("input '%s': expected its weight to have type %s, but it has %s"):format(variable.name, stated, weight.dtype),
      0
    )
  end
  local dtype = stated or weight and weight.dtype or BY_CODE[code] or KNOWN[code] and code
  if dtype or stated_shape then return dtype or "float32" end
  return nil, shapes.declared(variable, solver) and "float32"
end

---@param node sg.Node
---@param solver sg.Solver
---@return function?
function dtypes.rule(node, solver) return solver:rule_of(node, "infer_type") end

return dtypes
