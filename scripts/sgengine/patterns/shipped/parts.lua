-- What several of the shipped patterns ask of nodes and values. A declared or a recorded shape may be false in
-- another run, so only certain shapes count here.
local parts = {}

---@param value sg.Value
---@return integer? rank nil if it is not known
function parts.rank(value)
  local shape = value.certain_shape
  return shape and #shape
end

---@param value sg.Value
---@return integer|string|nil size nil if it is not known
function parts.last_size(value)
  local shape = value.certain_shape or {}
  return shape[#shape] ~= "?" and shape[#shape] or nil
end

---@param one sg.Value
---@param other sg.Value
---@param count integer
---@return boolean whether their first so many sizes are known to be equal
function parts.start_alike(one, other, count)
  local first, second = one.certain_shape or {}, other.certain_shape or {}
  for axis = 1, count do
    if (first[axis] or "?") == "?" or first[axis] ~= second[axis] then return false end
  end
  return true
end

---@param node sg.Node
---@return boolean, string
function parts.on_last_axis(node)
  local meaning = assert(node.meaning)
  local is_last = meaning.axis == -1 or meaning.axes ~= nil and #meaning.axes == 1 and meaning.axes[1] == -1
  return is_last, "it is not known to work along the last axis alone"
end

---@param value sg.Value?
---@return boolean
function parts.is_absent_or_scalar(value)
  if not value then return true end
  for _, size in ipairs(value.certain_shape or { "?" }) do
    if size ~= 1 then return false end
  end
  return value.is_constant or value.node.kind == "shape"
end

---@param m sg.Match
---@param operand sg.Value
---@return sg.Value[] values that the match computes with it; each is the last other input of its node
function parts.partners(m, operand)
  local found = {}
  for _, node in ipairs(m.nodes) do
    local reads_it, partner = false, nil
    for _, input in ipairs(node.inputs) do
      reads_it = reads_it or input == operand
      if input ~= operand and input ~= m.fill then partner = input end
    end
    if reads_it and partner then found[#found + 1] = partner end
  end
  return found
end

---@param shape sg.Shape
---@param data sg.Shape
---@return boolean
local function widens(shape, data)
  if #shape > #data then return true end
  for from_end = 0, #shape - 1 do
    local size = shape[#shape - from_end]
    if data[#data - from_end] == 1 and size ~= 1 then return true end
  end
  return false
end

---@param name string of a variable that is broadcast to the data
---@return sg.Guard guard that refuses it if it has more axes than the data, or stretches an axis of size 1
function parts.fits_the_data(name)
  return function(m)
    local shape = m[name] and m[name].certain_shape
    if not shape then return true end
    for _, data in ipairs(parts.partners(m, m[name])) do
      if widens(shape, data.certain_shape or shape) then return false, name .. " would change the shape" end
    end
    return true
  end
end

---@param ... sg.Guard
---@return sg.Guard guard that asks each of them in turn
function parts.all_of(...)
  local guards = { ... }
  return function(m, options)
    for _, guard in ipairs(guards) do
      local holds, reason = guard(m, options)
      if not holds then return false, reason end
    end
    return true
  end
end

---A guard would pass anything if a formula of the user's had renamed the variables that it looks at.
---@param m sg.Match
---@param name string of a variable that every match has
function parts.expect_variable(m, name)
  if not m[name] then error(("this guard needs the variables to keep their names, such as '%s'"):format(name), 0) end
end

return parts
