-- Convolution, pooling and resizing, and the operators on images and boxes.
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local expect, forward, required = rule.expect, rule.forward, rule.required

---A window that slides over the spatial axes of an input.
---@class sg.Window
---@field channels integer
---@field sizes integer[] of the spatial axes
---@field arrange fun(first: integer, channels: integer, sizes: integer[]): sg.Shape in the node's layout

---@param node sg.Node
---@param data sg.Shape
---@return sg.Window
local function window_of(node, data)
  local is_last = (node:param("layout") or ""):find("C$")
  rule.expect_rank(data, 3, 4, 5)
  return {
    channels = data[is_last and #data or 2],
    sizes = is_last and rule.part(data, 2, #data - 1) or rule.part(data, 3),
    arrange = function(first, channels, sizes)
      return is_last and rule.join({ first }, sizes, { channels }) or rule.join({ first, channels }, sizes)
    end,
  }
end

---@param node sg.Node
---@param data sg.Shape
---@param sizes integer[]
---@param size_of fun(size: integer, span: integer, stride: integer, pad: integer, axis: integer): integer
---@return integer[]
local function slide(node, data, sizes, size_of)
  local kernel, result = rule.required_tuple(node, "kernel"), {}
  expect(#kernel == #sizes, "an input of %d dimensions for the kernel %s, got %s", #kernel + 2, kernel, data)
  local strides, pads, dilations = rule.tuple(node, "stride"), rule.tuple(node, "pad"), rule.tuple(node, "dilate")
  for axis, size in ipairs(sizes) do
    local span, stride = (kernel[axis] - 1) * (dilations[axis] or 1) + 1, strides[axis] or 1
    expect(stride > 0, "strides above 0, got %s", strides)
    result[axis] = size_of(size, span, stride, pads[axis] or 0, axis)
    expect(result[axis] > 0, "the kernel %s to fit the input %s", kernel, data)
  end
  return result
end

---@param size integer
---@param span integer
---@param stride integer
---@param pad integer
---@return integer
local function whole_windows(size, span, stride, pad) return math.floor((size + 2 * pad - span) / stride) + 1 end

---@type sg.Rule
local function convolution(node, inputs)
  local data, filters = inputs[1], required(node, "num_filter")
  if not data then return nil, { nil, nil, { filters } } end
  local window = window_of(node, data)
  local sizes = slide(node, data, window.sizes, whole_windows)
  rule.divide(filters, node:param("num_group"))
  local weight = window.arrange(filters, rule.divide(window.channels, node:param("num_group")), node:param("kernel"))
  return { window.arrange(data[1], filters, sizes) }, { data, weight, { filters } }
end

---@type sg.Rule
local function deformable_convolution(node, inputs, outputs, solver)
  local results, completed = convolution(node, { inputs[1] }, outputs, solver)
  ---@cast completed -?
  table.insert(completed, 2, false) -- The offsets.
  return results, completed
end

---@type sg.Rule
local function deconvolution(node, inputs)
  local data, filters = inputs[1], required(node, "num_filter")
  local window, target, adjust = window_of(node, data), rule.tuple(node, "target_shape"), rule.tuple(node, "adj")
  local has_target = target[1] and math.max(table.unpack(target)) > 0
  expect(not has_target or #target >= #window.sizes, "a target_shape for each spatial axis of %s, got %s", data, target)
  local sizes = slide(node, data, window.sizes, function(size, span, stride, pad, axis)
    local widest = (size - 1) * stride + span
    expect(not has_target or target[axis] <= widest, "a target_shape that the kernel can reach, got %s", target)
    return has_target and target[axis] or widest - 2 * pad + (adjust[axis] or 0)
  end)
  local weight = window.arrange(window.channels, rule.divide(filters, node:param("num_group")), node:param("kernel"))
  return { window.arrange(data[1], filters, sizes) }, { data, weight, { filters } }
end

---@type table<string, fun(size: integer, span: integer, stride: integer, pad: integer): integer>
local POOLED_SIZES = {
  valid = whole_windows,
  full = function(size, span, stride, pad)
    return size + 2 * pad >= span and math.ceil((size + 2 * pad - span) / stride) + 1 or 0
  end,
  same = function(size, _, stride, pad) return math.ceil((size + 2 * pad) / stride) end,
}

---@type sg.Rule
local function pooling(node, inputs)
  local data = inputs[1]
  local window = window_of(node, data)
  local is_same = node:param("pooling_convention") == "same" and not node:param("global_pool")
  expect(not is_same or #data == 3, "an input of 3 dimensions under the convention 'same', got %s", data)
  local sizes = node:param("global_pool") and rule.repeated(1, #window.sizes)
    or slide(node, data, window.sizes, POOLED_SIZES[node:param("pooling_convention")])
  return { window.arrange(data[1], window.channels, sizes) }
end

---@param data sg.Shape
---@param height integer
---@param width integer
---@return sg.Shape
local function resized(data, height, width)
  rule.expect_rank(data, 4)
  return { data[1], data[2], height, width }
end

local adaptive_pooling = forward(function(node, data)
  local size = rule.tuple(node, "output_size")
  return resized(data, size[1] or 1, size[2] or size[1] or 1)
end)

---@type sg.Rule
local function upsampling(node, inputs)
  local data, scale = inputs[1], required(node, "scale")
  if not data then return nil end
  rule.expect_rank(data, 4)
  local shape = resized(data, data[3] * scale, data[4] * scale)
  if node:param("sample_type") == "bilinear" then
    local kernel = 2 * scale - scale % 2
    return { shape }, { data, { data[2], 1, kernel, kernel } }
  end
  if node:param("multi_input_mode") ~= "concat" then return { shape } end
  for position = 2, #node.inputs do
    local other = inputs[position]
    if other then rule.expect_rank(other, 4) end
    shape = rule.with(shape, 2, shape[2] and other and shape[2] + other[2] or false)
  end
  return { shape }
end

---MXNet scales in float32.
---@param size integer
---@param scale number
---@return integer
local function scaled(size, scale)
  local function narrow(number) return (string.unpack("f", string.pack("f", number))) end
  return math.floor(narrow(size * narrow(scale)))
end

---@param mode string such as "odd_scale" or "to_even_down"
---@param size integer
---@param scale number
---@return integer
local function by_parity(mode, size, scale)
  if mode == "odd_scale" then return scaled(size - size % 2, scale) + size % 2 end
  if size % 2 == (mode:find("odd") and 1 or 0) then return size end
  return mode:find("up$") and size + 1 or size - 1
end

local bilinear_resize = forward(function(node, data, like)
  local mode = node:param("mode")
  if mode == "like" then
    expect(like, "a second input in the mode 'like'")
    rule.expect_rank(like, 4)
    return resized(data, like[3], like[4])
  end
  local down, across = node:param("scale_height"), node:param("scale_width")
  rule.expect_rank(data, 4)
  expect(mode ~= "odd_scale" or down and across, "scale_height and scale_width in the mode 'odd_scale'")
  if mode ~= "size" then return resized(data, by_parity(mode, data[3], down), by_parity(mode, data[4], across)) end
  return resized(
    data,
    down and scaled(data[3], down) or node:param("height"),
    down and scaled(data[4], across or down) or node:param("width")
  )
end)

local crop = forward(function(node, data, like)
  if like then rule.expect_rank(like, 4) end
  local size = like and rule.part(like, 3) or rule.pair(node, "h_w")
  local shape = resized(data, size[1], size[2])
  expect(
    size[1] > 0 and size[2] > 0 and size[1] <= data[3] and size[2] <= data[4],
    "the crop %s to fit within %s",
    shape,
    data
  )
  return shape
end)

local roi_pooling = forward(function(node, data, rois)
  local size = rule.pair(node, "pooled_size")
  rule.expect_rank(data, 4)
  rule.expect_rank(rois, 2)
  local channels = node:param("position_sensitive") and rule.divide(data[2], size[1] * size[2]) or data[2]
  return resized({ rois[1], channels, data[3], data[4] }, size[1], size[2])
end)

---@type sg.Rule
local function spatial_transformer(node, inputs)
  local data, size = inputs[1], rule.pair(node, "target_shape")
  return { resized(data, size[1], size[2]) }, { data, { data[1], 6 } }
end

local grid_generator = forward(function(node, data)
  if node:param("transform_type") ~= "affine" then return data end
  local size = rule.pair(node, "target_shape")
  rule.expect_rank(data, 2)
  return { data[1], 2, size[1], size[2] }
end)

local correlation = forward(function(node, data)
  local reach, stride = node:param("max_displacement"), node:param("stride1")
  expect(stride > 0 and node:param("stride2") > 0, "strides above 0, got %d and %d", stride, node:param("stride2"))
  local margin = 2 * (node:param("pad_size") - reach - math.floor((node:param("kernel_size") - 1) / 2))
  local side = 2 * math.floor(reach / node:param("stride2")) + 1
  rule.expect_rank(data, 4)
  return { data[1], side * side, math.ceil((data[3] + margin) / stride), math.ceil((data[4] + margin) / stride) }
end)

local priors = forward(function(node, data)
  rule.expect_rank(data, 4)
  return { 1, data[3] * data[4] * (#required(node, "sizes") + #required(node, "ratios") - 1), 4 }
end)

---@type sg.Rule
local function box_targets(_, inputs)
  if not inputs[2] then return nil end
  rule.expect_rank(inputs[1], 3)
  local batch, anchors = inputs[2][1], inputs[1][2]
  return { { batch, anchors * 4 }, { batch, anchors * 4 }, { batch, anchors } }
end

---@type sg.Rule
local function proposals(node, inputs)
  local scores = inputs[1]
  rule.expect_rank(scores, 4)
  local count = node:param("rpn_post_nms_top_n") * (node.op == "_contrib_MultiProposal" and scores[1] or 1)
  return { { count, 5 }, { count, 1 } }, { scores, rule.with(scores, 2, scores[2] * 2), { scores[1], 3 } }
end

---Images are (height, width, channels), perhaps after a batch.
---@param image sg.Shape
---@param size_of fun(height: integer, width: integer): integer, integer
---@return sg.Shape
local function resized_image(image, size_of)
  rule.expect_rank(image, 3, 4)
  local height, width = size_of(image[#image - 2], image[#image - 1])
  return rule.with(rule.with(image, #image - 2, height), #image - 1, width)
end

local resize_image = forward(function(node, image)
  local size = rule.tuple(node, "size")
  expect(size[1], "the attribute 'size'")
  return resized_image(image, function(height, width)
    if size[2] or not node:param("keep_ratio") then return size[2] or size[1], size[1] end
    local shorter = math.min(height, width)
    return math.floor(height * size[1] / shorter), math.floor(width * size[1] / shorter)
  end)
end)

local image_to_tensor = forward(function(_, image)
  rule.expect_rank(image, 3, 4)
  table.insert(image, #image - 2, table.remove(image))
  return image
end)

return {
  ["Convolution Convolution_v1"] = convolution,
  _contrib_DeformableConvolution = deformable_convolution,
  Deconvolution = deconvolution,
  ["Pooling Pooling_v1"] = pooling,
  _contrib_AdaptiveAvgPooling2D = adaptive_pooling,
  UpSampling = upsampling,
  _contrib_BilinearResize2D = bilinear_resize,
  Crop = crop,
  BilinearSampler = forward(function(_, data, grid) return resized(data, grid[3], grid[4]) end),
  SpatialTransformer = spatial_transformer,
  GridGenerator = grid_generator,
  Correlation = correlation,

  ["ROIPooling _contrib_ROIAlign"] = roi_pooling,
  _contrib_PSROIPooling = forward(function(node, _, rois)
    local size = required(node, "pooled_size")
    expect(rois, "2 inputs, got 1")
    rule.expect_rank(rois, 2)
    return { rois[1], required(node, "output_dim"), size, size }
  end),
  ["_contrib_Proposal _contrib_MultiProposal"] = proposals,
  _contrib_MultiBoxPrior = priors,
  _contrib_MultiBoxTarget = box_targets,
  _contrib_MultiBoxDetection = forward(function(_, scores, _, anchors) return { scores[1], anchors[2], 6 } end),
  ["_contrib_box_nms _contrib_box_decode"] = rule.like_first,
  _contrib_box_iou = forward(function(_, a, b) return rule.join(rule.part(a, 1, #a - 1), rule.part(b, 1, #b - 1)) end),

  _image_resize = resize_image,
  _image_crop = forward(function(node, image)
    return resized_image(image, function() return required(node, "height"), required(node, "width") end)
  end),
  _image_to_tensor = { infer_shape = image_to_tensor, infer_type = rule.fixed_type("float32") },
  ["_image_normalize _image_flip_left_right _image_flip_top_bottom"] = rule.same_shape,
}
