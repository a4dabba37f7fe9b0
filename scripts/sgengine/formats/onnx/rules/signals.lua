-- Operators that sample images and sound.
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")

---@param number number
---@return number
local function as_float32(number) return (string.unpack("f", string.pack("f", number))) end

---@param size sg.Size
---@param scale number|string|nil
---@param is_certain boolean?
---@return sg.Size
local function scaled(size, scale, is_certain)
  if not math.type(scale or "") or scale <= 0 then return "?" end
  -- Runtimes multiply in float32.
  if type(size) == "number" then return math.tointeger(math.floor(as_float32(as_float32(size) * scale))) or "?" end
  -- That is exact for a scale of few bits, such as 2, 1.5 or 0.25, unless the size is in the millions.
  local sixteenths = not is_certain and scale <= 64 and math.tointeger(scale * 16)
  return sixteenths and sizes.divide(sizes.multiply(size, sixteenths), 16) or "?"
end

---@param old sg.Size[]
---@param wanted sg.Size[]
---@param policy string
---@return sg.Size[]
local function keep_aspect_ratio(old, wanted, policy)
  if not (rule.integers(old) and rule.integers(wanted)) or #old ~= #wanted then return {} end
  local ratios, new = {}, {}
  for index, size in ipairs(old) do
    ratios[index] = as_float32(wanted[index] / size)
  end
  for index, size in ipairs(old) do
    local scale = (policy == "not_larger" and math.min or math.max)(table.unpack(ratios))
    new[index] = math.tointeger(math.floor(as_float32(scale * size) + 0.5)) or "?"
  end
  return new
end

---@param node sg.Node
---@param inputs sg.OpenInputs
---@param old sg.Size[] the sizes of the axes that change
---@return sg.Size[] new some may be missing
local function resized(node, inputs, old)
  local wanted, count = rule.operand(node, inputs, 4, "sizes")
  local policy = node:param("keep_aspect_ratio_policy") or "stretch"
  -- ONNX Runtime keeps no ratio on an axis that is counted from the end.
  if policy ~= "stretch" and math.min(0, table.unpack(node:param("axes") or {})) < 0 then return {} end
  if count ~= 0 then return policy == "stretch" and (wanted or {}) or keep_aspect_ratio(old, wanted or {}, policy) end
  -- The standard applies the region of interest to the scales, and ONNX Runtime does not.
  if node:param("coordinate_transformation_mode") == "tf_crop_and_resize" then return {} end
  local operand = inputs[node.inputs[3] == nil and 2 or 3]
  local scales, new = node:param("scales") or operand and operand.values or {}, {}
  for index, size in ipairs(old) do
    new[index] = scaled(size, scales[index], inputs.is_certain)
  end
  return new
end

---@type sg.OpenRule
local function resize(node, inputs)
  local shape, axes, positions, old = rule.part(inputs[1]), node:param("axes"), {}, {}
  for index = 1, axes and #axes or #shape do
    positions[index] = axes and rule.axis(axes[index], #shape) or index
    old[index] = shape[positions[index]]
  end
  local new = resized(node, inputs, old)
  for index, position in ipairs(positions) do
    shape[position] = new[index] or "?"
  end
  return { shape }
end

---@param length sg.Size
---@return sg.Size
local function one_side(length) return sizes.add(sizes.divide(length, 2), 1) end

---@type sg.OpenRule
local function stft(node, inputs)
  local signal, length = inputs[1] or { "?", "?" }, rule.scalar(inputs, 4)
  if not node.inputs[4] then length = node.inputs[3] and rule.ranked(inputs[3], 1)[1] or signal[2] or "?" end
  local frames = sizes.add(sizes.divide(sizes.subtract(signal[2] or "?", length), rule.scalar(inputs, 2)), 1)
  return {
    {
      signal[1] or "?",
      sizes.is_at_least(0, frames) and "?" or frames,
      node:param("onesided") ~= 0 and one_side(length) or length,
      2,
    },
  }
end

---@type sg.OpenRule
local function dft(node, inputs)
  local data, axis = inputs[1], node:param("axis") or node.inputs[3] and rule.scalar(inputs, 3) or -2
  local is_half, is_inverse = node:param("onesided") == 1, node:param("inverse") == 1
  local parts = is_half and is_inverse and 1 or 2
  if not math.type(axis) then return { rule.with(rule.repeated("?", #data), #data, parts) } end
  axis = rule.axis(axis, #data)
  local length = parts == 1 and sizes.multiply(sizes.subtract(data[axis], 1), 2) or data[axis]
  if node.inputs[2] then length = rule.scalar(inputs, 2) end
  return { rule.with(rule.with(data, axis, is_half and not is_inverse and one_side(length) or length), #data, parts) }
end

---@type sg.OpenRule
local function affine_grid(node, inputs)
  local size = rule.or_unknown(rule.operand(node, inputs, 2, "size"))
  return { size and size[3] and rule.join({ size[1] }, rule.part(size, 3), { #size - 2 }) }
end

---@type sg.OpenRule
local function columns_to_image(node, inputs)
  local data, image = rule.ranked(inputs[1], 3), rule.or_unknown(rule.operand(node, inputs, 2, "image_shape"))
  local block = rule.operand(node, inputs, 3, "block_shape")
  return { image and rule.join({ data[1], sizes.divide(data[2], block and rule.count(block) or "?") }, image) }
end

---@type sg.OpenRule
local function regions(node, inputs)
  local pooled = node:param("pooled_shape") or { node:param("output_height"), node:param("output_width") }
  return { rule.join({ rule.ranked(inputs[2], 2)[1], rule.ranked(inputs[1], 4)[2] }, pooled) }
end

return {
  ["Resize Upsample"] = resize,
  GridSample = rule.forward(
    2,
    function(_, data, grid) return rule.join(rule.part(data, 1, 2), rule.part(grid, 2, #grid - 1)) end
  ),
  AffineGrid = affine_grid,
  Col2Im = columns_to_image,
  ["RoiAlign MaxRoiPool"] = regions,
  ImageDecoder = function(node) return { { "?", "?", node:param("pixel_format") == "Grayscale" and 1 or 3 } } end,
  STFT = stft,
  DFT = dft,
  ["BlackmanWindow HammingWindow HannWindow"] = function(_, inputs) return { { rule.scalar(inputs, 1) } } end,
  MelWeightMatrix = function(_, inputs) return { { one_side(rule.scalar(inputs, 2)), rule.scalar(inputs, 1) } } end,
}
