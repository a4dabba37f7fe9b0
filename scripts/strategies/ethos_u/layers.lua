-- The NPU's limits on the operators that compute.
local values = require("ethos_u.values")

---@type table<string, ethos_u.Rule>
local layers = {}

local MOST_SIZE = values.MOST_SIZE

-- The accumulator must hold the products of one output channel.
local MOST_WEIGHT_SUM, MOST_WEIGHT_SUM_FOR_INT16_ON_U85 = 127 << 16, 127 << 24

---@param weight sg.Value
---@param channel_axis integer
---@param most integer
---@return boolean
local function overflows(weight, channel_axis, most)
  local tensor = assert(weight.tensor)
  local channels = tensor.shape[channel_axis] or 1
  local count = #tensor // math.max(1, channels)
  if count * 255 <= most then return false end
  local zero_points = assert(weight.quantization).zero_points
  for channel = 1, channels do
    local sum, zero_point = 0, zero_points[channel] or zero_points[1]
    for place = 1, count do
      local index = channel_axis == 1 and (channel - 1) * count + place or (place - 1) * channels + channel
      sum = sum + math.abs(tensor[index] - zero_point)
    end
    if sum > most then return true end
  end
  return false
end

---@param bias sg.Value
---@param is_u85 boolean
---@return string?
local function bias_fault(bias, is_u85)
  if not bias.tensor then return "its bias is computed in a run" end
  if bias.dtype ~= "int32" and bias.dtype ~= "int64" then return "its bias is neither int32 nor int64" end
  local bits = is_u85 and 48 or 40
  for _, number in ipairs(bias.dtype == "int64" and values.numbers(bias) or {}) do
    if math.abs(number) >= 1 << bits then return ("its bias needs over %d bits"):format(bits) end
  end
  return nil
end

function layers.weights(node, is_u85)
  local meaning = assert(node.meaning)
  local weight, data = meaning.weight, node.inputs[node.op == "TRANSPOSE_CONV" and 3 or 1]
  if not weight then return "it has no weight" end
  if weight.dtype ~= "int8" and weight.dtype ~= "uint8" then return "its weight does not have 8 bits" end
  if not weight.quantization then return "its weight has no scale" end
  if not (weight.tensor or is_u85 or node.op == "FULLY_CONNECTED") then
    return "only the U85 takes a weight that is computed in a run"
  end
  local most = is_u85 and data.dtype == "int16" and MOST_WEIGHT_SUM_FOR_INT16_ON_U85 or MOST_WEIGHT_SUM
  if weight.tensor and overflows(weight, node.op == "DEPTHWISE_CONV_2D" and 4 or 1, most) then
    return "the weights of one channel could overflow the accumulator"
  end
  return meaning.bias and bias_fault(meaning.bias, is_u85)
end

---@param list integer[]?
---@return integer
local function largest(list) return math.max(1, table.unpack(list or {})) end

function layers.short_strides(node, is_u85)
  return not is_u85 and math.max(node:param("stride_h"), node:param("stride_w")) > 3 and "a stride is above 3" or nil
end

---@param meaning sg.Meaning
---@return boolean
local function is_padded(meaning) return not meaning.pads or math.max(0, table.unpack(meaning.pads)) > 0 end

function layers.long_strides(node, is_u85)
  if not layers.short_strides(node, is_u85) then return nil end
  local meaning = assert(node.meaning)
  if not (is_padded(meaning) or largest(meaning.dilations) > 1) then return nil end
  return "a stride above 3 must go without padding and dilation"
end

function layers.matrix(node)
  local sizes = values.sizes(node.inputs[2])
  return largest({ table.unpack(sizes, 2, #sizes - 1) }) > 1 and "its weight is no matrix" or nil
end

---The U55 has no unit for a product of two values, and makes it of smaller steps.
function layers.product(node, is_u85)
  if is_u85 or node.op == "FULLY_CONNECTED" and node.inputs[2].tensor then return nil end
  if node.inputs[1].dtype ~= "int8" then return "only the U85 multiplies two values that are not int8" end
  local left, result = values.sizes(node.inputs[1], 2), values.sizes(node.outputs[1], 1)
  local inner = left[node.meaning.transpose_a and #left - 1 or #left]
  return math.max(inner, result[#result]) > MOST_SIZE and "an axis of the product is above 65,536" or nil
end

function layers.upsampling(node, is_u85)
  local strides, kernel = assert(node.meaning).strides, values.sizes(node.inputs[2], 4)
  local given, result = values.sizes(node.inputs[3], 4), values.sizes(node.outputs[1], 4)
  for axis, stride in ipairs(strides) do
    local overhang = node.attrs.padding == "VALID" and math.max(0, kernel[axis + 1] - stride) or 0
    if result[axis + 1] ~= given[axis + 1] * stride + overhang then return "its output is not its input times its stride" end
    local is_flat = given[axis + 1] == 1 and kernel[axis + 1] == 1
    if not is_u85 and (stride > 2 or stride < largest(strides) and not is_flat) then
      return "only the U85 has other strides than 1x1 and 2x2"
    end
  end
  return nil
end

function layers.window(node)
  local height, width = table.unpack(node.meaning.kernel)
  return (height > 256 or height * width > MOST_SIZE) and "its window is higher than 256, or larger than 65,536" or nil
end

function layers.average_window(node, is_u85)
  local meaning = assert(node.meaning)
  if not is_padded(meaning) then return layers.window(node, is_u85) end
  return largest(meaning.kernel) > 8 and "with padding, its window is at most 8x8" or nil
end

-- By the position of an input that tells of it.
local LSTM_VARIANTS = { { 10, "peepholes" }, { 17, "a projection" }, { 21, "normalized gates" } }

function layers.plain_lstm(node)
  local inputs = node.inputs
  if not inputs[2] then return "it has no input gate of its own" end
  for _, variant in ipairs(LSTM_VARIANTS) do
    if inputs[variant[1]] or inputs[variant[1] + 1] then return "it has " .. variant[2] end
  end
  return nil
end

local MOST_AVERAGED = { int8 = 1 << 24, uint8 = 1 << 23, int16 = 1 << 16 }

function layers.mean(node)
  local data, axes = node.inputs[1], node.meaning.axes
  if not axes then return "its axes are computed in a run" end
  if not MOST_AVERAGED[data.dtype] then return "it averages other types than int8, uint8 and int16" end
  local sizes, count = values.sizes(data, 4), 1
  if sizes[#sizes - 3] > 1 then return "its batch is above 1" end
  for _, axis in ipairs(axes) do
    local size = sizes[#sizes + axis + 1] or 1
    if size > 4096 then return "an axis that it averages is above 4,096" end
    if axis == -1 and math.min(table.unpack(sizes, #sizes - 2)) > 1 then
      return "it averages the channels, though neither they nor the height nor the width is 1"
    end
    count = count * size
  end
  return count > MOST_AVERAGED[data.dtype] and "it averages too many elements for their type" or nil
end

function layers.arg_max(node, is_u85)
  if is_u85 then return nil end
  local sizes, axis = values.sizes(node.inputs[1]), (values.numbers(node.inputs[2]) or {})[1]
  if axis ~= -1 and axis ~= #sizes - 1 then return "only the U85 searches another axis than the last" end
  return (sizes[#sizes] or 1) > 127 and "only the U85 searches over 127 channels" or nil
end

function layers.softmax(node)
  local sizes = values.sizes(node.inputs[1], 3)
  return sizes[#sizes - 2] * sizes[#sizes - 1] > MOST_SIZE and "it has over 65,536 rows" or nil
end

return layers
