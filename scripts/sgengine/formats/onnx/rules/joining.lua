-- Concatenation, for ONNX's operator and ONNX Runtime's.
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")

local joining = {}

---ONNX Runtime ignores the other sizes of an empty part. So a size is certain only if all parts have it, or one
---that is never empty.
---@param parts table[]
---@param count integer
---@return table? shape
local function certain_sizes(parts, count)
  local shape, has_all = nil, true ---@type table?, boolean
  for position = 1, count do
    local part = parts[position]
    if part and rule.is_never_empty(part) then return rule.part(part) end
    shape, has_all = shape or part and rule.part(part), has_all and part ~= nil
    for axis, size in ipairs(part or {}) do
      if shape and shape[axis] ~= size then shape[axis] = "?" end
    end
  end
  return has_all and shape or nil
end

---@param parts sg.OpenInputs of which some may be missing
---@param count integer
---@param axis integer as files count
---@return table? shape
function joining.concat(parts, count, axis)
  local shape, length = nil, 0 ---@type table?, sg.Size
  for position = 1, count do
    local part = parts[position]
    local joined = part and rule.axis(axis, #part)
    if part then
      shape = shape or rule.with(part, joined, "?")
      rule.expect(rule.may_be_equal(shape, part), "shapes that differ in one axis at most, got %s and %s", shape, part)
      for other, size in ipairs(part) do
        shape[other] = other == joined and "?" or rule.better(shape[other], size)
      end
    end
    length = sizes.add(length, part and part[joined] or "?")
  end
  if parts.is_certain then shape = certain_sizes(parts, count) end
  return shape and rule.with(shape, rule.axis(axis, #shape), length)
end

return joining
