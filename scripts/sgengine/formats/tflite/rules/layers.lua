-- The shape rules of the operators that compute.
local rule = require("sgengine.inference.open_rules")
local sizes = require("sgengine.inference.sizes")

local forward = rule.forward

---@param node sg.Node
---@param size sg.Size
---@param kernel sg.Size
---@param letter string of the axis
---@return sg.Size
local function window_count(node, size, kernel, letter)
  local stride, dilation = node:param("stride_" .. letter), node:param(("dilation_%s_factor"):format(letter)) or 1
  rule.expect(stride > 0 and dilation > 0, "strides and dilations of 1 or more")
  if node:param("padding") == "SAME" then return sizes.divide_up(size, stride) end
  local count = sizes.divide_up(sizes.subtract(size, sizes.multiply(sizes.subtract(kernel, 1), dilation)), stride)
  rule.expect(not math.type(count) or count >= 0, "an input that is no smaller than its window, got the size %s", size)
  return count
end

---@param node sg.Node
---@param data sg.Size[]
---@param height sg.Size of the kernel, as the next is
---@param width sg.Size
---@param channels sg.Size?
---@return sg.Size[]
local function slide(node, data, height, width, channels)
  data = rule.ranked(data, 4)
  local rows, columns = window_count(node, data[2], height, "h"), window_count(node, data[3], width, "w")
  return { data[1], rows, columns, channels or data[4] }
end

---@param channel_axis integer of the weight
---@return sg.OpenRule
local function convolution(channel_axis)
  return forward(2, function(node, data, weight)
    weight = rule.ranked(weight, 4)
    local channels, divisor, multiple = rule.ranked(data, 4)[4], weight[4], data[4]
    if channel_axis == 4 then divisor, multiple = channels, weight[4] end
    local fits = not (math.type(divisor) and math.type(multiple)) or divisor > 0 and multiple % divisor == 0
    rule.expect(fits, "channels that fit the weight %s, got %s", weight, data)
    return slide(node, data, weight[2], weight[3], weight[channel_axis])
  end)
end

local fully_connected = forward(2, function(node, data, weight)
  weight = rule.ranked(weight, 2)
  if node:param("keep_num_dims") and data[1] then return rule.with(data, #data, weight[1]) end
  local count, row = rule.count(data), weight[2]
  local fits = not (math.type(count) and math.type(row)) or row > 0 and count % row == 0
  rule.expect(fits, "an input with whole rows of %s, got %s", row, data)
  return { data[#data] == row and rule.count(rule.part(data, 1, #data - 1)) or sizes.divide(count, row), weight[1] }
end)

local matmul = forward(2, function(node, a, b)
  rule.expect(#a >= 2 and #b >= 2, "inputs of 2 or more dimensions, got %s and %s", a, b)
  local row_axis, column_axis = #a - (node:param("adj_x") and 0 or 1), #b - (node:param("adj_y") and 1 or 0)
  local inner_a, inner_b = a[2 * #a - 1 - row_axis], b[2 * #b - 1 - column_axis]
  rule.expect(rule.may_be_equal({ inner_a }, { inner_b }), "shapes that can be multiplied, got %s and %s", a, b)
  local batch = rule.broadcast(rule.part(a, 1, #a - 2), rule.part(b, 1, #b - 2))
  return rule.join(batch, { a[row_axis], b[column_axis] })
end)

---@param count integer
---@return sg.OpenRule
local function broadcast(count)
  return forward(count, function(_, ...)
    local shape = {}
    for _, each in ipairs({ ... }) do
      shape = rule.broadcast(shape, each)
    end
    return shape
  end)
end

local reduction = forward(2, function(node, data, operand)
  local axes, keeps = rule.integers(rule.whole_values(operand)), node:param("keep_dims")
  if not axes then return keeps and rule.of_rank(#data) or nil end
  local is_reduced, shape = {}, {}
  for _, axis in ipairs(data[1] and axes or {}) do
    is_reduced[rule.axis(axis, #data)] = true
  end
  for axis, size in ipairs(data) do
    shape[#shape + 1] = not is_reduced[axis] and size or keeps and 1 or nil
  end
  return shape
end)

local resize = forward(2, function(_, data, operand)
  local size = rule.whole_values(operand) or {}
  return { rule.ranked(data, 4)[1], size[1] or "?", size[2] or "?", data[4] }
end)

---Its state has a row for each sequence, and a column for each output.
---@type sg.OpenRule
local function sequence_lstm(_, inputs)
  local data, recurrent_weight = inputs[1], inputs[9]
  return data and data[1] and recurrent_weight and { rule.with(data, #data, recurrent_weight[2] or "?") }
end

local svdf = forward(2, function(node, data, weight)
  rule.expect(node:param("rank") > 0, "a rank of 1 or more")
  return { data[1] or "?", sizes.divide(weight[1] or "?", node:param("rank")) }
end)

local UNARY = [[
  ABS ADD_N CAST CEIL COS CUMSUM DENSIFY DEQUANTIZE ELU EXP FAKE_QUANT FLOOR GELU HARD_SWISH L2_NORMALIZATION LEAKY_RELU
  LOCAL_RESPONSE_NORMALIZATION LOG LOGICAL_NOT LOGISTIC LOG_SOFTMAX NEG QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1
  ROUND RSQRT SIGN SIN SOFTMAX SQRT SQUARE TANH ZEROS_LIKE
]]

local BINARY = [[
  ADD ATAN2 BITWISE_XOR DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_OR
  MAXIMUM MINIMUM MUL NOT_EQUAL POW PRELU RIGHT_SHIFT SQUARED_DIFFERENCE SUB
]]

---@type table<string, sg.OpenRule>
return {
  [UNARY] = rule.like_first,
  [BINARY] = broadcast(2),
  SELECT_V2 = broadcast(3),
  SELECT = rule.all_like(2),
  CONV_2D = convolution(1),
  DEPTHWISE_CONV_2D = convolution(4),
  TRANSPOSE_CONV = forward(1, function(_, wanted) return rule.or_unknown(rule.whole_values(wanted), 4) end),
  CONV_3D_TRANSPOSE = forward(1, function(_, wanted) return rule.or_unknown(rule.whole_values(wanted), 5) end),
  ["AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D"] = forward(1, function(node, data)
    return slide(node, data, node:param("filter_height"), node:param("filter_width"))
  end),
  FULLY_CONNECTED = fully_connected,
  BATCH_MATMUL = matmul,
  ["ARG_MAX ARG_MIN MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM"] = reduction,
  ["RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR"] = resize,
  UNIDIRECTIONAL_SEQUENCE_LSTM = sequence_lstm,
  SVDF = svdf,
}
