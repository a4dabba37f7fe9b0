-- The NPU's limits on the operators that move data.
local values = require("ethos_u.values")

---@type table<string, ethos_u.Rule>
local layout = {}

local MOST_SIZE = values.MOST_SIZE

function layout.constant_operands(node)
  for position, input in ipairs(node.inputs) do
    if position > 1 and input and not input.tensor then return ("its input %d is computed in a run"):format(position) end
  end
  return nil
end

function layout.strided_slice(node)
  local steps = assert(values.numbers(node.inputs[4]))
  for axis, step in ipairs(steps) do
    if step < 1 then return "it goes backwards" end
    if step > 1 and (axis == #steps or axis < #steps - 2) then
      return "it has a stride on another axis than height and width"
    end
  end
  return nil
end

---@param sizes integer[] of four axes
---@param order string
---@return string?
local function int32_transpose_fault(sizes, order)
  local batch, height, width, channels = table.unpack(sizes)
  local fits = order == "0123" and channels <= MOST_SIZE
    or order == "0213" and batch == 1 and math.max(height, width, 4 * channels) <= MOST_SIZE
    or order == "0132" and math.max(batch * height, width, channels) <= MOST_SIZE
  return not fits and "only the U85 has this transpose in int32" or nil
end

function layout.transpose(node, is_u85)
  local order, sizes = assert(node.meaning).order or {}, values.sizes(node.inputs[1], 4)
  if #order > 8 then return "it has over 8 axes" end
  if is_u85 then return nil end
  local padded, moves = {}, false
  for axis = 1, #sizes do
    local own = order[axis - #sizes + #order]
    padded[axis] = own and own + #sizes - #order or axis - 1
    moves = moves or padded[axis] ~= axis - 1
  end
  if node.inputs[1].dtype == "int32" then return int32_transpose_fault(sizes, table.concat(padded)) end
  local is_image, product = #sizes == 4 and sizes[1] == 1 and padded[1] == 0, 1
  table.sort(sizes)
  for axis = is_image and 4 or 3, #sizes do
    product = product * sizes[axis]
  end
  return moves and product > MOST_SIZE and "only the U85 transposes so large a value" or nil
end

---@param node sg.Node
---@return number[] factors for the height and the width, but for an axis that is 1 before and after
local function factors_of(node)
  local given, result, factors = values.sizes(node.inputs[1], 4), values.sizes(node.outputs[1], 4), {}
  local corner = node.attrs.align_corners and 1 or 0
  for axis = 2, 3 do
    if given[axis] > 1 or result[axis] > 1 then factors[#factors + 1] = (result[axis] - corner) / (given[axis] - corner) end
  end
  return factors
end

---@param factor number
---@param least integer
---@param most integer
---@return boolean
local function is_power_of_two(factor, least, most)
  local whole = math.tointeger(factor)
  return whole ~= nil and whole >= least and whole <= most and whole & (whole - 1) == 0
end

function layout.resize(node, is_u85)
  local given, attrs, factors = values.sizes(node.inputs[1], 4), node.attrs, factors_of(node)
  local is_bilinear, is_same = node.op == "RESIZE_BILINEAR", (factors[1] or 1) == 1 and (factors[2] or 1) == 1
  if is_same or given[2] == 1 and given[3] == 1 then return nil end
  if is_u85 and attrs.align_corners and attrs.half_pixel_centers then return "it aligns both corners and centres" end
  local most = is_u85 and (attrs.align_corners and 2048 or 1024) or is_bilinear and attrs.half_pixel_centers and 2 or 8
  for _, factor in ipairs(factors) do
    if not is_u85 and factor ~= factors[1] then return "only the U85 scales the height and the width differently" end
    if (is_bilinear or not is_u85) and not is_power_of_two(factor, 1, most) or factor > most then
      return ("it does not scale by a power of two up to %d"):format(most)
    end
  end
  return nil
end

function layout.gather(node)
  local attrs, rank = node.attrs, math.max(1, #values.sizes(node.inputs[1]))
  return (attrs.axis or 0) % rank ~= (attrs.batch_dims or 0) and
    "it picks along a later axis than the first after the batch" or nil
end

function layout.scatter(node)
  local indices, sizes, is_met = values.numbers(node.inputs[1]), values.sizes(node.inputs[1], 1), {}
  if not (indices and node.inputs[3].tensor) then return "its indices or its shape are computed in a run" end
  if sizes[#sizes] ~= 1 then return "its indices go into several axes" end
  for _, index in ipairs(indices) do
    if is_met[index] then return "it writes one place twice" end
    is_met[index] = true
  end
  return nil
end

return layout
