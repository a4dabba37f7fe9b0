-- The nodes on which ONNX's shape inference gives other sizes than ONNX Runtime computes. For each such
-- operator, a function gives both sizes for the axes where they may differ.
local core = require("sgengine.core")
local inference = require("sgengine.inference")

---The sizes of one axis.
---A pool has `is_floor` if both would give the computed size without its ceil_mode.
---@alias sg.onnx.Dispute { computed: integer, inferred: integer, is_floor: boolean? }

---@param size integer
---@param window { kernel: integer, stride: integer, dilation: integer, before: integer, after: integer }
---@param node sg.Node
---@return sg.onnx.Dispute
local function window_counts(size, window, node)
  local rounds_up, stride = node:param("ceil_mode") == 1, window.stride
  local round, reach = rounds_up and math.ceil or math.floor, (window.kernel - 1) * window.dilation + 1
  local padding, inferred_padding, before = window.before + window.after, window.before + window.after, window.before
  local mode = node:param("auto_pad") or "NOTSET"
  if mode:find("^SAME") then
    -- The runtime pads for the kernel without its dilation.
    local last_start = (math.ceil(size / stride) - 1) * stride
    padding, inferred_padding = last_start + window.kernel - size, math.max(0, last_start + reach - size)
    before = math.modf((mode == "SAME_LOWER" and padding + 1 or padding) / 2)
  end
  local function count(padded, skips_padding)
    local steps = round((size + padded - reach) / stride)
    return rounds_up and skips_padding and steps * stride >= size + before and steps or steps + 1
  end
  -- Before opset 22, ONNX counts a last window that starts in the padding.
  local opset = core.versions((assert(core.node_place(node))))
  local computed, whole_steps = count(padding, true), math.floor((size + padding - reach) / stride)
  local is_floor = rounds_up and not mode:find("^SAME") and computed == whole_steps + 1
  return { computed = computed, inferred = count(inferred_padding, opset >= 22), is_floor = is_floor }
end

---@param node sg.Node
---@return table<integer, sg.onnx.Dispute>
local function pool_sizes(node)
  local sizes, is_same = {}, (node:param("auto_pad") or ""):find("^SAME")
  if node:param("ceil_mode") ~= 1 and not (is_same and node:param("dilations")) then return sizes end
  local kernel, shape = node:param("kernel_shape") or {}, inference.if_known(node.inputs[1], "file_shape") or {}
  local strides, dilations, pads = node:param("strides") or {}, node:param("dilations") or {}, node:param("pads") or {}
  for axis = 1, #kernel do
    local window = { kernel = kernel[axis], stride = strides[axis] or 1, dilation = dilations[axis] or 1 }
    window.before, window.after = pads[axis] or 0, pads[axis + #kernel] or 0
    if math.type(shape[axis + 2] or "") and window.stride > 0 then
      sizes[axis + 2] = window_counts(shape[axis + 2], window, node)
    end
  end
  return sizes
end

---Nearly every operand is a plain constant, and then nothing need be inferred.
---@param value sg.Value|false|nil
---@return number[] numbers none unless it is a constant list
local function numbers_of(value)
  if not value then return {} end
  local tensor = inference.unless_mismatched(value.evaluate, value)
  return tensor and #tensor.shape == 1 and tensor:to_table() or {}
end

---Going backwards, the runtime takes the largest integer for "to the start", and ONNX for "to the end".
---@param node sg.Node
---@return table<integer, sg.onnx.Dispute>
local function slice_sizes(node)
  local sizes, inputs = {}, node.inputs
  for index, step in ipairs(numbers_of(inputs[5])) do
    local stop = step < 0 and numbers_of(inputs[3])[index]
    local shape = (stop == math.maxinteger or stop == 2 ^ 31 - 1) and inference.if_known(inputs[1], "file_shape")
    local start, axis = numbers_of(inputs[2])[index], inputs[4] and numbers_of(inputs[4])[index]
    if not inputs[4] then axis = index - 1 end
    local size = shape and start and axis and shape[1] and shape[axis % #shape + 1]
    if math.type(size or "") and size > 0 then
      local first = math.max(0, math.min(size - 1, start < 0 and start + size or start))
      sizes[axis % #shape + 1] = { computed = math.ceil((first + 1) / -step), inferred = 0 }
    end
  end
  return sizes
end

---ONNX multiplies a size by its scale in float64, and the runtime in float32.
---@param node sg.Node
---@return table<integer, sg.onnx.Dispute>
local function resize_sizes(node)
  local sizes, inputs, axes = {}, node.inputs, node:param("axes") or {}
  for index, scale in ipairs(node:param("scales") or numbers_of(inputs[inputs[3] == nil and 2 or 3])) do
    -- A product with a scale of few bits is exact in both.
    local shape = scale * 16 % 1 ~= 0 and inference.if_known(inputs[1], "file_shape")
    local axis = shape and shape[1] and (axes[index] or index - 1) % #shape + 1
    local computed = axis and math.type(shape[axis]) and (inference.if_known(node.outputs[1], "file_shape") or {})[axis]
    if math.type(computed or "") then
      sizes[axis] = { computed = computed, inferred = math.floor(shape[axis] * scale) }
    end
  end
  return sizes
end

---With SAME padding, ONNX adds the output's padding on top, and the runtime takes it out of the input's.
---@param node sg.Node
---@return table<integer, sg.onnx.Dispute>
local function transposed_sizes(node)
  local sizes = {}
  if not (node:param("auto_pad") or ""):find("^SAME") or node:param("output_shape") then return sizes end
  local computed = inference.if_known(node.inputs[1], "file_shape")
    and inference.if_known(node.outputs[1], "file_shape")
  for axis, extra in ipairs(node:param("output_padding") or {}) do
    local size = computed and computed[axis + 2]
    if math.type(size or "") then sizes[axis + 2] = { computed = size, inferred = size + extra } end
  end
  return sizes
end

---@type table<string, fun(node: sg.Node): table<integer, sg.onnx.Dispute>>
return {
  AveragePool = pool_sizes,
  LpPool = pool_sizes,
  MaxPool = pool_sizes,
  Slice = slice_sizes,
  Resize = resize_sizes,
  Upsample = resize_sizes,
  ConvTranspose = transposed_sizes,
}
