-- What ATen's operators mean. The build reads this file too, to put them into the meanings' groups.
-- A file may say anything, and a size among the attributes may be a name, so the readers take only what fits.

---@param names string
---@return string names with "aten." in front of each that has no namespace
local function aten(names) return (names:gsub("%S+", function(name) return not name:find("%.") and "aten." .. name end)) end

---Some programs write 2.0 for 2.
---@param value any
---@return integer?
local function as_whole(value) return type(value) == "number" and math.tointeger(value) or nil end

---@param node sg.Node
---@param key string
---@return integer?
local function whole(node, key) return as_whole(node:param(key)) end

---@param node sg.Node
---@param key string
---@param count integer? how many a single number stands for
---@return integer[]? numbers nil for an empty list too
local function wholes(node, key, count)
  local given, list = node:param(key), {}
  for position, number in ipairs(type(given) == "table" and given or { given }) do
    list[position] = as_whole(number)
    if not list[position] then return nil end
  end
  for position = 2, #list == 1 and count or 0 do
    list[position] = list[1]
  end
  return list[1] and list or nil
end

---@param value sg.Value|false|nil
---@return sg.Size[] shape empty if it is not known
local function shape_of(value) return value and value.shape or {} end

---@param node sg.Node
---@return integer count of its spatial axes
local function spatial_rank(node) return tonumber(node.op:match("(%d)d")) or math.max(0, #shape_of(node.inputs[2]) - 2) end

---@type sg.MeaningReader
local function window(node)
  local count = spatial_rank(node)
  local pads, kernel = wholes(node, "padding", count), wholes(node, "kernel_size", count)
  return {
    kernel = kernel,
    strides = wholes(node, "stride", count) or kernel,
    dilations = wholes(node, "dilation", count),
    pads = pads and table.move(pads, 1, #pads, #pads + 1),
    auto_pad = node:param("padding") == "same" and "same_upper" or nil,
    groups = whole(node, "groups"),
    rounds_up = node:param("ceil_mode"),
    counts_padding = node:param("count_include_pad"),
  }
end

---@type sg.MeaningReader
local function transposed(node)
  local fields = window(node)
  fields.output_padding = wholes(node, "output_padding", spatial_rank(node))
  return fields
end

---Its windows are all alike only if each size of the result divides that of the input.
---@type sg.MeaningReader
local function adaptive_pool(node)
  local from, to, kernel, count = shape_of(node.inputs[1]), shape_of(node.outputs[1]), {}, spatial_rank(node)
  for axis = 1, count do
    local before, after = from[#from - count + axis], to[#to - count + axis]
    if not (math.type(before or "") and math.type(after or "")) or after == 0 or before % after ~= 0 then return {} end
    kernel[axis] = before // after
  end
  return { kernel = kernel, strides = kernel }
end

---@type sg.MeaningReader
local function added_product(node)
  local inputs = node.inputs
  return { weight = inputs[3], bias = inputs[1], alpha = node:param("alpha"), beta = node:param("beta") }
end

---@type sg.MeaningReader
local function norm(node)
  local groups = whole(node, "num_groups") or whole(node, "group")
  return { epsilon = node:param("eps"), groups = groups }
end

---In training it uses the statistics of the batch.
---@type sg.MeaningReader
local function batch_norm(node)
  local fields = norm(node)
  if node:param("training") then fields.mean, fields.variance = false, false end
  return fields
end

---@type sg.MeaningReader
local function layer_norm(node)
  local sizes = node:param("normalized_shape")
  local hints = { first_axis = type(sizes) == "table" and - #sizes or nil }
  return { epsilon = node:param("eps"), bias = node:input("bias") or false }, hints
end

---@type sg.MeaningReader
local function softmax(node)
  local dtype, input = node:param("half_to_float") and "float32" or node:param("dtype"), node.inputs[1]
  return { axis = whole(node, "dim"), dtype = dtype ~= (input and input.dtype) and dtype or nil }
end

---@type sg.MeaningReader
local function reduction(node) return { axes = wholes(node, "dim"), keeps_axes = node:param("keepdim") } end

---@type sg.MeaningReader
local function attention(node)
  local queries, keys = shape_of(node.inputs[1]), shape_of(node.inputs[2])
  local function heads(shape) return #shape == 4 and math.type(shape[2]) and shape[2] or nil end
  return { heads = heads(queries), key_heads = heads(keys) }
end

---@type sg.MeaningReader
local function swap(node) return {}, { swaps = { whole(node, "dim0") or 0, whole(node, "dim1") or -1 } } end

---@type sg.MeaningReader
local function along_axis(node) return { axis = whole(node, "dim") or 0 } end

---It skips an empty input of one axis, whatever the rank of the others.
---@type sg.MeaningReader
local function concat(node)
  return { axis = require("sgengine.meanings.axes").from_end(whole(node, "dim") or 0, node.outputs[1]) }
end

---@type sg.MeaningReader
local function slice(node)
  local function bound(key, otherwise) return node:param(key) == nil and { otherwise } or wholes(node, key) end
  local starts, ends = bound("start", 0), bound("end", math.maxinteger)
  return { axes = bound("dim", 0), starts = starts, ends = ends, steps = bound("step", 1) }
end

local PAD_MODES = { replicate = "edge", circular = "wrap" }

---ATen lists a pair for each of the last axes, from the very last.
---@type sg.MeaningReader
local function pad(node)
  local given, pads, axes, mode = wholes(node, "pad") or {}, {}, {}, node:param("mode")
  local count = #given // 2
  for pair = 1, count do
    axes[pair], pads[pair], pads[count + pair] = -pair, given[2 * pair - 1], given[2 * pair]
  end
  return { pads = count > 0 and pads or nil, mode = PAD_MODES[mode] or mode }, { axes = axes }
end

---@type sg.MeaningReader
local function dropout(node)
  local is_off = node:param("train") == false or node:param("p") == 0
  return { drops = is_off and "never" or "maybe" }
end

---@type sg.MeaningReader
local function quantizer(node) return { axis = whole(node, "axis"), block_size = whole(node, "group_size") } end

---@type sg.MeaningReader
local function branch(node) return { condition = node.inputs[1] or nil, then_body = 1, else_body = 2 } end

---@param verb string
---@return string operators
local function quantizers(verb)
  local kinds = ("tensor channel channel_group token"):gsub("%S+", "quantized_decomposed." .. verb .. "_per_%0")
  return ("%s torchao.%s_affine"):format(kinds, verb)
end

---@type sg.MeaningRow[]
local rows = {
  { "transposed_convolution", "conv_transpose1d conv_transpose2d conv_transpose3d", transposed },
  { "transposed_convolution", "convolution", transposed, when = { transposed = "True" } },
  -- It is in this group either way, but its nodes differ in their meaning.
  { "convolution", "convolution", window, when = {} },
  { "convolution", "conv1d conv2d conv3d", window },
  { "max_pool", "max_pool1d max_pool2d max_pool3d", window },
  { "max_pool", "max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices", window },
  { "average_pool", "avg_pool1d", window },
  { "average_pool", "avg_pool2d avg_pool3d", window, when = { divisor_override = "None" } },
  { "average_pool", "_adaptive_avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d", adaptive_pool },
  { "max_pool", "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", adaptive_pool },

  { "matmul", "bmm matmul mm" },
  { "fully_connected", "linear", function() return { transpose_b = true } end },
  { "fully_connected", "addmm", added_product },
  { "batch_norm", "batch_norm native_batch_norm _native_batch_norm_legit", batch_norm },
  { "batch_norm", "_native_batch_norm_legit_functional", batch_norm },
  { "batch_norm", "_native_batch_norm_legit_no_training", norm },
  { "batch_norm", "instance_norm", norm, when = { use_input_stats = "False" } },
  { "instance_norm", "instance_norm", norm, when = { use_input_stats = "True" } },
  { "group_norm", "group_norm native_group_norm", norm },
  { "layer_norm", "layer_norm native_layer_norm", layer_norm },
  { "rms_norm", "rms_norm", layer_norm },
  { "softmax", "softmax _softmax _safe_softmax", softmax },
  { "log_softmax", "log_softmax _log_softmax", softmax },
  { "reduce_sum", "sum", reduction, when = { dtype = "None" } },
  { "reduce_mean", "mean", reduction, when = { dtype = "None" } },
  { "reduce_max", "amax", reduction },
  { "reduce_min", "amin", reduction },
  { "reduce_product", "prod", reduction, when = { dtype = "None" } },
  { "dropout", "dropout dropout_ native_dropout", dropout },
  { "attention", "scaled_dot_product_attention _scaled_dot_product_efficient_attention", attention },
  { "attention", "_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu", attention },
  { "gelu", "gelu gelu_", function(node) return { uses_tanh = node:param("approximate") == "tanh" } end },
  { "swish", "silu silu_" },

  -- With a type, a view reads the same bytes as other numbers.
  { "reshape", "view view_copy", when = { dtype = "None" } },
  { "reshape", "flatten reshape reshape_as squeeze squeeze_copy unflatten _unsafe_view view_as" },
  { "reshape", "unsqueeze unsqueeze_copy", function(node) return { new_axes = wholes(node, "dim") } end },
  { "transpose", "permute permute_copy", function(node) return { order = wholes(node, "dims") }, { is_stated = true } end },
  { "transpose", "t t_copy transpose transpose_copy", swap },
  { "concat", "cat concat concatenate", concat },
  { "gather", "embedding index_select", along_axis },
  { "split", "chunk split split_copy split_with_sizes split_with_sizes_copy", along_axis },
  { "split", "unbind unbind_copy", function(node) return { axis = whole(node, "dim"), drops_axis = true } end },
  { "slice", "slice slice_copy", slice },
  { "pad", "constant_pad_nd pad", pad },
  { "expand", "expand expand_as expand_copy" },
  { "identity", "alias clone contiguous detach detach_ detach_copy lift_fresh_copy dim_order_ops._clone_dim_order" },
  { "tile", "repeat tile" },
  { "one_hot", "one_hot" },
  { "cast", "_to_copy to type_as dim_order_ops._to_dim_order_copy" },

  -- With these settings they are what a formula means by their signs.
  { "add", "add add_", when = { alpha = "1" } },
  { "subtract", "sub sub_", when = { alpha = "1" } },
  { "divide", "div div_", when = { rounding_mode = "None" } },
  { "multiply", "mul mul_" },
  { "power", "pow pow_" },
  { "remainder", "remainder" },
  { "remainder", "fmod", function() return { follows_dividend = true } end },
  { "negate", "neg" },
  { "clip", "clamp clamp_ clamp_max clamp_min clip hardtanh hardtanh_ relu6 relu6_" },
  { "is_nan", "isnan" },
  { "cumulative_sum", "cumsum" },

  { "quantize", quantizers("quantize"), quantizer },
  { "dequantize", quantizers("dequantize"), quantizer },
  { "branch", "higher_order.cond", branch },
  { "loop", "higher_order.map_impl higher_order.scan higher_order.while_loop" },
}

for name in ("maximum minimum where"):gmatch("%S+") do
  rows[#rows + 1] = { name, name }
end
local NAMESAKES = "abs cos erf exp log logical_and logical_or reciprocal relu rsqrt sigmoid sin sqrt square tanh"
for name in NAMESAKES:gmatch("%S+") do
  rows[#rows + 1] = { name, ("%s %s_"):format(name, name) }
end
for _, row in ipairs(rows) do
  row[2] = aten(row[2])
end

return rows
