-- Convolution, pooling, resizing, recurrent and normalizing layers, and quantization.
local bodies = require("sgengine.graph.bodies")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

local expect, forward = rule.expect, rule.forward

---@class sg.onnx.Window
---@field reach integer the kernel's size with its dilation
---@field is_dilated boolean
---@field stride integer
---@field before integer padding
---@field after integer
---@field is_same boolean the padding is whatever keeps the size

---@param node sg.Node
---@param data table
---@param kernel sg.Size[]
---@param size_of fun(size: integer, window: sg.onnx.Window, axis: integer): sg.Size
---@return sg.Size[] sizes of the spatial axes
local function slide(node, data, kernel, size_of)
  local rank, sizes, mode = #data - 2, {}, node:param("auto_pad") or "NOTSET"
  expect(rank > 0 and #kernel == rank, "a kernel for each spatial axis of %s, got %s", data, kernel)
  local strides, dilations, pads = node:param("strides") or {}, node:param("dilations") or {}, node:param("pads") or {}
  for axis = 1, rank do
    local size, window = data[axis + 2], { stride = strides[axis] or 1, is_same = mode:find("^SAME") ~= nil }
    expect(window.stride > 0, "strides above 0")
    window.before, window.after = pads[axis] or 0, pads[axis + rank] or 0
    window.reach = math.type(kernel[axis]) and (kernel[axis] - 1) * (dilations[axis] or 1) + 1
    window.is_dilated = window.reach ~= kernel[axis]
    local is_kept = window.reach and window.stride == 1 and size_of(1000, window, axis) == 1000
    if window.reach and math.type(size) then
      sizes[axis] = size_of(size, window, axis)
    else
      sizes[axis] = is_kept and size or "?"
    end
  end
  return sizes
end

---@param rounds_up boolean
---@return fun(size: integer, window: sg.onnx.Window): sg.Size
local function window_count(rounds_up)
  return function(size, window)
    if window.is_same then return math.ceil(size / window.stride) end
    -- Runtimes differ on a window that is larger than the input.
    if size + window.before + window.after < window.reach then return "?" end
    local steps = (rounds_up and math.ceil or math.floor)(
      (size + window.before + window.after - window.reach) / window.stride
    )
    -- No window may start in the padding at the end.
    return rounds_up and steps * window.stride >= size + window.before and steps or steps + 1
  end
end

---@param position integer of the weight
---@return sg.onnx.Rule
local function convolution(position)
  return function(node, inputs)
    local data, weight = inputs[1], inputs[position] or rule.of_rank(#inputs[1])
    local channels = { rule.multiply(weight[2] or "?", node:param("group")) }
    expect(rule.may_be_equal({ data[2] }, channels), "a weight for the channels of %s, got %s", data, weight)
    local kernel = node:param("kernel_shape") or rule.part(weight, 3)
    return { rule.join({ data[1], weight[1] }, slide(node, data, kernel, window_count(false))) }
  end
end

---@type sg.onnx.Rule
local function transposed_convolution(node, inputs)
  local data, weight, extra = inputs[1], inputs[2] or rule.of_rank(#inputs[1]), node:param("output_padding") or {}
  local sizes = slide(node, data, node:param("kernel_shape") or rule.part(weight, 3), function(size, window, axis)
    local whole = window.stride * (size - 1) + (extra[axis] or 0) + window.reach
    return window.is_same and math.min(whole, size * window.stride) or whole - window.before - window.after
  end)
  local given = node:param("output_shape")
  if given then sizes = rule.part(given, #given - #sizes + 1) end
  return { rule.join({ data[1], rule.multiply(weight[2], node:param("group")) }, sizes) }
end

---@type sg.onnx.Rule
local function pooling(node, inputs)
  local data, standard_count = inputs[1], window_count(node:param("ceil_mode") == 1)
  -- ONNX Runtime pads for the kernel without its dilation, and so gives fewer windows than the standard.
  local function count(size, window) return window.is_same and window.is_dilated and "?" or standard_count(size, window) end
  local shape = rule.join(rule.part(data, 1, 2), slide(node, data, rule.required(node, "kernel_shape"), count))
  return { shape, shape }
end

---@param node sg.Node
---@return number[]?
local function scales_of(node)
  local value = node:input("scales")
  local tensor = value and bodies.tensor_behind(value)
  return node:param("scales") or tensor and tensor:to_table()
end

---@param size sg.Size
---@param scale number?
---@return sg.Size
local function scaled(size, scale)
  if scale == 1 then return size end
  if not (math.type(size) and math.type(scale or "")) then return "?" end
  -- Runtimes multiply in float32.
  return math.tointeger(math.floor((string.unpack("f", string.pack("f", size * scale))))) or "?"
end

---@type sg.onnx.Rule
local function resize(node, inputs)
  local data, sizes, count = inputs[1], rule.operand(node, inputs, 4, "sizes")
  local shape, axes, scales = rule.part(data), node:param("axes"), count == 0 and scales_of(node) or {}
  local is_plain = (node:param("keep_aspect_ratio_policy") or "stretch") == "stretch"
    and node:param("coordinate_transformation_mode") ~= "tf_crop_and_resize"
  for index = 1, axes and #axes or #data do
    local axis = axes and rule.axis(axes[index], #data) or index
    local size = sizes and sizes[index] or scaled(data[axis], scales[index])
    shape[axis] = is_plain and size or "?"
  end
  return { shape }
end

---@type sg.onnx.Rule
local function recurrent(node, inputs)
  local data, hidden = inputs[1] or rule.of_rank(3), node:param("hidden_size") or "?"
  expect(#data == 3, "an input of 3 dimensions, got %s", data)
  local directions, is_batch_first = node:param("direction") == "bidirectional" and 2 or 1, node:param("layout") == 1
  local state = is_batch_first and { data[1], directions, hidden } or { directions, data[2], hidden }
  return {
    is_batch_first and { data[1], data[2], directions, hidden } or { data[1], directions, data[2], hidden },
    state,
    state,
  }
end

---@type sg.onnx.Rule
local function stft(_, inputs) return { { inputs[1] and inputs[1][1] or "?", "?", "?", 2 } } end

return {
  ["Conv ConvInteger"] = convolution(2),
  QLinearConv = convolution(4),
  ConvTranspose = transposed_convolution,
  ["AveragePool LpPool MaxPool"] = pooling,
  ["GlobalAveragePool GlobalLpPool GlobalMaxPool"] = forward(
    1,
    function(_, data) return rule.join(rule.part(data, 1, 2), rule.repeated(1, #data - 2)) end
  ),
  ["Resize Upsample"] = resize,
  ["RNN GRU LSTM"] = recurrent,
  STFT = stft,
  ["@normalization Softmax LogSoftmax Hardmax QuantizeLinear DequantizeLinear RotaryEmbedding"] = rule.like_first,
  Dropout = function(_, inputs) return rule.repeated(rule.part(inputs[1]), 2) end,
  DynamicQuantizeLinear = function(_, inputs) return { inputs[1] and rule.part(inputs[1]), {}, {} } end,
}
