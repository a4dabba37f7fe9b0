-- What several of the shipped patterns ask of nodes and values.
local parts = {}

---`node:is` would warn of the operator that the graph's format lacks.
---@param node sg.Node
---@param one string
---@param other string
---@return boolean
function parts.is(node, one, other) return node.op == one or node.op == other end

---An operator's setting, which is an attribute or an input, by either of its names.
---@param node sg.Node
---@param ... string
---@return any setting the item itself, for a list of one
function parts.setting(node, ...)
  for _, name in ipairs({ ... }) do
    local input = node:input(name)
    local found = input and (input.elements or "?") or node:param(name)
    if found then return type(found) == "table" and #found == 1 and found[1] or found end
  end
  return nil
end

---@param value sg.Value
---@param from_end integer? 1 by default
---@return integer|string|nil size nil if it is not known
function parts.last_size(value, from_end)
  local shape = value.shape or {}
  local size = shape[#shape + 1 - (from_end or 1)]
  return size ~= "?" and size or nil
end

---@param node sg.Node
---@return boolean, string
function parts.on_last_axis(node)
  local axis = parts.setting(node, "axes", "axis", "dim")
  local shape = axis ~= -1 and node.inputs[1].shape
  return axis == -1 or axis == #(shape or {}) - 1, "it is not known to work along the last axis alone"
end

---@param value sg.Value?
---@return boolean
function parts.is_absent_or_scalar(value)
  if not value then return true end
  for _, size in ipairs(value.shape or { "?" }) do
    if size ~= 1 then return false end
  end
  return value.is_constant or value.node.kind == "shape"
end

---@param node sg.Node
---@return boolean, string
local function gives_floats(node) return (node.outputs[1].dtype or ""):find("float") ~= nil, "it gives no floats" end

---Models of 16 bits take their statistics in 32.
---@param op sg.Operators
---@param x sg.Term
---@return sg.Term
function parts.cast(op, x) return (op.Cast | op.amp_cast)(x, { where = gives_floats }) end

---@param op sg.Operators
---@param x sg.Term
---@return sg.Term
function parts.perhaps_cast(op, x) return parts.cast(op, x) | x end

---A guard would pass anything if a formula of the user's had renamed the variables that it looks at.
---@param m sg.Match
---@param name string of a variable that every match has
function parts.expect_variable(m, name)
  if not m[name] then error(("this guard needs the variables to keep their names, such as '%s'"):format(name), 0) end
end

return parts
