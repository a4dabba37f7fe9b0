-- Walks over arrays. A *walk* has a list for each axis of a result: how far each index of that axis
-- lies into the source.
local arrays = {}

---@param shape integer[]
---@return integer[]
function arrays.strides(shape)
  local strides, stride = {}, 1
  for axis = #shape, 1, -1 do
    strides[axis], stride = stride, stride * shape[axis]
  end
  return strides
end

---@param count integer
---@param first integer
---@param step integer
---@return integer[]
function arrays.steps(count, first, step)
  local offsets = {}
  for index = 1, count do
    offsets[index] = first + (index - 1) * step
  end
  return offsets
end

---@param walk number[][]
---@return integer[] positions in the source, from 1, for each element of the result
function arrays.positions(walk)
  local positions = { 1 }
  for _, offsets in ipairs(walk) do
    local longer, count = {}, 0
    for _, position in ipairs(positions) do
      for index = 1, #offsets do
        longer[count + index] = position + offsets[index]
      end
      count = count + #offsets
    end
    positions = longer
  end
  return positions
end

---@param source sg.onnx.Array
---@param positions integer[]
---@param fill any for a position outside the source
---@return any[]? values nil if one lies outside, and there is no fill
---@return string? dtype
function arrays.pick(source, positions, fill)
  local values, all = {}, source.values
  for index, position in ipairs(positions) do
    values[index] = all[position] or fill
    if not values[index] then return nil end
  end
  return values, source.dtype
end

---@param source integer[] a shape
---@param shape integer[] that it broadcasts to
---@return integer[] positions
function arrays.broadcast_positions(source, shape)
  local walk, strides, missing = {}, arrays.strides(source), #shape - #source
  for axis, size in ipairs(shape) do
    walk[axis] = arrays.steps(size, 0, source[axis - missing] == size and strides[axis - missing] or 0)
  end
  return arrays.positions(walk)
end

---@param index any from the end if it is negative
---@param size integer
---@return integer? index from 0; nil if it is not known, or outside
function arrays.index(index, size)
  return math.type(index) == "integer" and index >= -size and index < size and index % size or nil
end

return arrays
