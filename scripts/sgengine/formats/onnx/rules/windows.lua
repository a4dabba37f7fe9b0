-- Convolution and pooling, for ONNX's operators and ONNX Runtime's.
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")

local expect = rule.expect

local windows = {}

---@class sg.onnx.Window
---@field reach integer the kernel's size with its dilation
---@field is_dilated boolean
---@field stride integer
---@field before integer padding
---@field after integer
---@field is_same boolean the padding is whatever keeps the size

---@alias sg.onnx.WindowSize fun(size: sg.Size, window: sg.onnx.Window, axis: integer): sg.Size

---@param node sg.Node
---@param data table
---@param kernel sg.Size[]
---@param size_of sg.onnx.WindowSize
---@return sg.Size[] sizes of the spatial axes
local function slide(node, data, kernel, size_of)
  local rank, spatial, mode = #data - 2, {}, node:param("auto_pad") or "NOTSET"
  expect(rank > 0 and #kernel == rank, "a kernel for each spatial axis of %s, got %s", data, kernel)
  local strides, dilations, pads = node:param("strides") or {}, node:param("dilations") or {}, node:param("pads") or {}
  for axis = 1, rank do
    local window = { stride = strides[axis] or 1, is_same = mode:find("^SAME") ~= nil }
    expect(window.stride > 0, "strides above 0")
    window.before, window.after = pads[axis] or 0, pads[axis + rank] or 0
    window.reach = math.type(kernel[axis]) and (kernel[axis] - 1) * (dilations[axis] or 1) + 1
    window.is_dilated = window.reach ~= kernel[axis]
    spatial[axis] = window.reach and size_of(data[axis + 2], window, axis) or "?"
  end
  return spatial
end

---@param size sg.Size
---@param window sg.onnx.Window
---@param rounds_up boolean
---@return sg.Size
local function count_windows(size, window, rounds_up)
  if window.is_same then return sizes.divide_up(size, window.stride) end
  local room = sizes.add(size, window.before + window.after - window.reach)
  -- Runtimes differ on a window that is larger than the input.
  if sizes.is_at_least(-1, room) then return "?" end
  if not rounds_up then return sizes.add(sizes.divide(room, window.stride), 1) end
  -- No window may start in the padding at the end.
  if window.after + window.stride > window.reach then
    return sizes.divide_up(sizes.add(size, window.before), window.stride)
  end
  return sizes.add(sizes.divide_up(room, window.stride), 1)
end

---@param position integer of the weight
---@return sg.OpenRule
function windows.convolution(position)
  return function(node, inputs)
    local data, weight = inputs[1], inputs[position] or rule.of_rank(#inputs[1])
    local channels = { sizes.multiply(weight[2] or "?", node:param("group") or 1) }
    expect(rule.may_be_equal({ data[2] }, channels), "a weight for the channels of %s, got %s", data, weight)
    local kernel = node:param("kernel_shape") or rule.part(weight, 3)
    local spatial = slide(node, data, kernel, function(size, window) return count_windows(size, window, false) end)
    return { rule.join({ data[1], weight[1] }, spatial) }
  end
end

---@param size sg.Size
---@param window sg.onnx.Window
---@param extra integer
---@return sg.Size
local function spread(size, window, extra)
  local whole = sizes.add(sizes.multiply(size, window.stride), extra + window.reach - window.stride)
  if window.is_same then return sizes.min(whole, sizes.multiply(size, window.stride)) end
  return sizes.subtract(whole, window.before + window.after)
end

---@type sg.OpenRule
function windows.transposed_convolution(node, inputs)
  local data, weight, extra = inputs[1], inputs[2] or rule.of_rank(#inputs[1]), node:param("output_padding") or {}
  local kernel, given = node:param("kernel_shape") or rule.part(weight, 3), node:param("output_shape")
  local spatial = slide(
    node,
    data,
    kernel,
    function(size, window, axis) return spread(size, window, extra[axis] or 0) end
  )
  if given then spatial = rule.part(given, #given - #spatial + 1) end
  return { rule.join({ data[1], sizes.multiply(weight[2], node:param("group")) }, spatial) }
end

---@type sg.OpenRule
function windows.unpooling(node, inputs)
  local data, given, count = inputs[1], rule.operand(node, inputs, 3, "output_shape")
  if count ~= 0 then return { rule.or_unknown(given, count) } end
  local spatial = slide(
    node,
    data,
    rule.required(node, "kernel_shape"),
    function(size, window) return spread(size, window, 0) end
  )
  return { rule.join(rule.part(data, 1, 2), spatial) }
end

---@type sg.OpenRule
function windows.pooling(node, inputs)
  local data, rounds_up = inputs[1], node:param("ceil_mode") == 1
  local spatial = slide(node, data, rule.required(node, "kernel_shape"), function(size, window)
    -- ONNX Runtime pads for the kernel without its dilation, and so gives fewer windows than the standard.
    if window.is_same and window.is_dilated then return "?" end
    local count = count_windows(size, window, rounds_up)
    -- Runtimes round differently where the input turns out smaller than the window.
    local always_fits = sizes.is_at_least(size, window.reach - window.before - window.after)
    if inputs.is_certain and not (always_fits or window.is_same or window.stride == 1) then return "?" end
    -- It rounds towards zero, so an input that is a little smaller than the window still gives one.
    local may_be_smaller = window.reach - window.before - window.after > 1 and window.stride > 1
    return may_be_smaller and not (rounds_up or window.is_same) and sizes.max(1, count) or count
  end)
  return rule.repeated(rule.join(rule.part(data, 1, 2), spatial), 2)
end

windows.global_pooling = rule.forward(
  1,
  function(_, data) return rule.join(rule.part(data, 1, 2), rule.repeated(1, #data - 2)) end
)

return windows
