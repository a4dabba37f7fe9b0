-- What TFLite's operators mean. The build reads this file too, to put them into the meanings' groups.

local PLAIN = { fused_activation_function = "NONE" }
local IS_3D = { CONV_3D = true, CONV_3D_TRANSPOSE = true }

---@param value sg.Value|false|nil
---@return integer[]? numbers nil unless all are known
local function numbers_in(value) return require("sgengine.meanings.axes").numbers_in(value or nil) end

---@param value sg.Value|false|nil
---@param axis integer from 1, or from the end
---@return integer? size if it is fixed
local function size_of(value, axis)
  local shape = value and require("sgengine.inference").if_known(value, "shape") or {}
  local size = shape[axis < 0 and #shape + axis + 1 or axis]
  return math.type(size or "") and size or nil
end

---@param node sg.Node
---@return string?
local function activation_of(node)
  local name = node:param("fused_activation_function")
  return name ~= "NONE" and tostring(name):lower() or nil
end

---@param node sg.Node
---@param pattern string with %s for the letter of an axis
---@return integer[]
local function by_axis(node, pattern)
  local height, width = node:param(pattern:format("h")), node:param(pattern:format("w"))
  return IS_3D[node.op] and { node:param(pattern:format("d")), height, width } or { height, width }
end

---Other weights have their output's channels first.
---@param weight sg.Value|false|nil
---@return sg.Size[]
local function kernel_3d(weight)
  return { size_of(weight, 1) or "?", size_of(weight, 2) or "?", size_of(weight, 3) or "?" }
end

---@type sg.MeaningReader
local function window(node)
  return {
    kernel = IS_3D[node.op] and kernel_3d(node.inputs[2]) or nil,
    strides = by_axis(node, "stride_%s"),
    auto_pad = node:param("padding") == "SAME" and "same_upper" or nil,
    channels_last = true,
    activation = activation_of(node),
  }
end

---@type sg.MeaningReader
local function convolution(node)
  local fields, inputs = window(node), node.inputs
  fields.dilations = by_axis(node, "dilation_%s_factor")
  local channels, per_group = size_of(inputs[1], -1), size_of(inputs[2], -1)
  if node.op == "DEPTHWISE_CONV_2D" then
    fields.groups = channels or per_group and per_group // math.max(1, node:param("depth_multiplier"))
  elseif node.op == "CONV_2D" and channels and (per_group or 0) > 0 then
    fields.groups = channels // per_group
  end
  return fields
end

---It pads as the convolution would that leads from its output back to its input.
---@type sg.MeaningReader
local function transposed_convolution(node)
  local fields, inputs, pads, extra = window(node), node.inputs, {}, {}
  fields.weight, fields.bias = inputs[2], inputs[4] or false
  fields.dilations = IS_3D[node.op] and by_axis(node, "dilation_%s_factor") or { 1, 1 }
  for axis, stride in ipairs(fields.strides) do
    local kernel, given = size_of(inputs[2], IS_3D[node.op] and axis or axis + 1), size_of(inputs[3], axis + 1)
    local wanted = size_of(node.outputs[1], axis + 1)
    if not (kernel and given and wanted and stride > 0) then return fields end
    local reach = (kernel - 1) * fields.dilations[axis] + 1
    local before = fields.auto_pad and math.max(0, reach - 1 - (wanted - 1) % stride) // 2 or 0
    local after = (given - 1) * stride + reach - wanted - before
    pads[axis], pads[axis + #fields.strides], extra[axis] = before, math.max(0, after), math.max(0, -after)
  end
  fields.pads, fields.output_padding, fields.auto_pad = pads, extra, nil
  return fields
end

---@type sg.MeaningReader
local function pool(node)
  local fields = window(node)
  fields.kernel = { node:param("filter_height"), node:param("filter_width") }
  return fields
end

---Unless it keeps the axes, it cuts its input into rows as long as the weight's.
---@type sg.MeaningReader
local function fully_connected(node)
  local data, fields = node.inputs[1], { transpose_b = true, activation = activation_of(node) }
  local rank = #(data and require("sgengine.inference").if_known(data, "shape") or {})
  local is_as_it_is = node:param("keep_num_dims") or rank == 2 and size_of(data, 2) == size_of(node.inputs[2], -1)
  if is_as_it_is then return fields end
  local row = rank > 1 and 1 or nil
  for axis = 2, rank do
    row = row and size_of(data, axis) and row * size_of(data, axis)
  end
  fields.flattens = row ~= nil and row == size_of(node.inputs[2], -1)
  fields.joins_rows = not fields.flattens
  return fields
end

---@type sg.MeaningReader
local function matmul(node) return { transpose_a = node:param("adj_x"), transpose_b = node:param("adj_y") } end

---@type sg.MeaningReader
local function reduction(node)
  return { axes = node.inputs[2], keeps_axes = node:param("keep_dims") }, { none_means_none = true }
end

---@type sg.MeaningReader
local function along_axis(node) return { axis = node:param("axis") } end

---@type sg.MeaningReader
local function gather(node)
  local count = node:param("batch_dims")
  if count < 0 then count = count + (require("sgengine.meanings.axes").rank_of(node.inputs[2]) or 0) end
  return { axis = node:param("axis"), batch_axes = count > 0 and count or nil }
end

---@param data integer the position of that input
---@param axis integer likewise
---@return sg.MeaningReader
local function split(data, axis)
  return function(node)
    local given = (numbers_in(node.inputs[axis]) or {})[1]
    local counted = require("sgengine.meanings.axes").from_end(given, node.inputs[data])
    return { axis = counted and counted < 0 and counted or nil }
  end
end

---@type sg.MeaningReader
local function slice(node)
  local starts, counts, ends = numbers_in(node.inputs[2]) or {}, numbers_in(node.inputs[3]) or {}, {}
  for axis, count in ipairs(#starts == #counts and counts or {}) do
    ends[axis] = count < 0 and math.maxinteger or starts[axis] + count
  end
  return { starts = node.inputs[2], ends = ends[1] and ends }
end

---@param list integer[]?
---@param mask integer
---@param forward integer for a place that the mask leaves open, if its step is positive
---@param backward integer
---@param steps integer[]?
---@return integer[]?
local function unmasked(list, mask, forward, backward, steps)
  for axis in ipairs(steps and list or {}) do
    if list and steps and mask >> (axis - 1) & 1 == 1 then list[axis] = (steps[axis] or 1) > 0 and forward or backward end
  end
  return steps and list
end

---One that adds or drops axes is more than a slice, and has no fields.
---@type sg.MeaningReader
local function strided_slice(node)
  local inputs = node.inputs
  local is_plain = node:param("ellipsis_mask") | node:param("new_axis_mask") | node:param("shrink_axis_mask") == 0
  local steps = is_plain and not node:param("offset") and numbers_in(inputs[4]) or nil
  local starts = unmasked(numbers_in(inputs[2]), node:param("begin_mask"), 0, -1, steps)
  local ends = unmasked(numbers_in(inputs[3]), node:param("end_mask"), math.maxinteger, math.mininteger, steps)
  return { starts = starts, ends = ends, steps = steps }
end

---@type sg.MeaningReader
local function pad(node)
  local pairs_by_axis, pads = numbers_in(node.inputs[2]), {}
  for position, size in ipairs(pairs_by_axis or {}) do
    pads[(position + 1) // 2 + (position % 2 == 0 and #pairs_by_axis // 2 or 0)] = size
  end
  local mode = node:param("mode")
  return { pads = pairs_by_axis and pads, mode = mode and tostring(mode):lower() }
end

---@type sg.MeaningReader
local function branch(node)
  local attrs = node.attrs
  return { condition = node.inputs[1], then_body = attrs.then_subgraph_index, else_body = attrs.else_subgraph_index }
end

---@type sg.MeaningRow[]
return {
  { "convolution", "CONV_2D CONV_3D DEPTHWISE_CONV_2D", convolution },
  { "transposed_convolution", "CONV_3D_TRANSPOSE TRANSPOSE_CONV", transposed_convolution },
  { "max_pool", "MAX_POOL_2D", pool },
  { "average_pool", "AVERAGE_POOL_2D", pool },
  { "fully_connected", "FULLY_CONNECTED", fully_connected },
  { "matmul", "BATCH_MATMUL", matmul },
  { "softmax", "SOFTMAX", function(node) return { temperature = 1 / node:param("beta") } end },
  { "log_softmax", "LOG_SOFTMAX" },
  { "gelu", "GELU", function(node) return { uses_tanh = node:param("approximate") } end },

  { "reduce_sum", "SUM", reduction },
  { "reduce_mean", "MEAN", reduction },
  { "reduce_max", "REDUCE_MAX", reduction },
  { "reduce_min", "REDUCE_MIN", reduction },
  { "reduce_product", "REDUCE_PROD", reduction },
  { "cumulative_sum", "CUMSUM" },

  { "reshape", "RESHAPE", function(node) return { sizes = node.inputs[2] or nil, allows_zero = true } end },
  { "reshape", "EXPAND_DIMS", function(node) return { new_axes = node.inputs[2] } end },
  { "reshape", "SQUEEZE" },
  { "transpose", "TRANSPOSE", function(node) return { order = numbers_in(node.inputs[2]) }, { is_stated = true } end },
  { "concat", "CONCATENATION", along_axis, when = PLAIN },
  { "split", "SPLIT", split(2, 1) },
  { "split", "SPLIT_V", split(1, 3) },
  { "split", "UNPACK", function(node) return { axis = node:param("axis"), drops_axis = true } end },
  { "gather", "GATHER", gather },
  { "slice", "SLICE", slice },
  { "slice", "STRIDED_SLICE", strided_slice },
  { "pad", "MIRROR_PAD PAD PADV2", pad },
  { "tile", "TILE" },
  { "one_hot", "ONE_HOT" },
  { "expand", "BROADCAST_TO", function(node) return { sizes = node.inputs[2] } end },
  { "cast", "CAST" },

  -- With an activation they are no longer what a formula means by their signs.
  { "add", "ADD", when = PLAIN },
  { "add", "ADD_N" },
  { "subtract", "SUB", when = PLAIN },
  { "multiply", "MUL", when = PLAIN },
  { "divide", "DIV", when = PLAIN },
  { "power", "POW" },
  { "remainder", "FLOOR_MOD" },
  { "negate", "NEG" },
  { "maximum", "MAXIMUM" },
  { "minimum", "MINIMUM" },
  { "logical_and", "LOGICAL_AND" },
  { "logical_or", "LOGICAL_OR" },
  { "where", "SELECT_V2" },
  { "clip", "RELU6 RELU_0_TO_1 RELU_N1_TO_1" },
  { "abs", "ABS" },
  { "square", "SQUARE" },
  { "sqrt", "SQRT" },
  { "rsqrt", "RSQRT" },
  { "exp", "EXP" },
  { "log", "LOG" },
  { "sin", "SIN" },
  { "cos", "COS" },
  { "tanh", "TANH" },
  { "sigmoid", "LOGISTIC" },
  { "relu", "RELU" },

  { "quantize", "QUANTIZE" },
  { "dequantize", "DEQUANTIZE" },
  { "branch", "IF", branch },
  { "loop", "WHILE" },
}
