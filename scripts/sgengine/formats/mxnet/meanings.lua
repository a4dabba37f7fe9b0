-- What MXNet's operators mean. The build reads this file too, to put them into the meanings' groups.

---@param node sg.Node
---@param key string
---@return any[]? items nil for an empty tuple, which stands for the default
local function tuple(node, key)
  local items = node:param(key)
  if type(items) == "number" then return { items } end
  return items and items[1] ~= nil and items or nil
end

---@type sg.MeaningReader
local function layout(node) return { channels_last = (node.attrs.layout or ""):find("C$") ~= nil } end

---It pads both ends alike.
---@type sg.MeaningReader
local function window(node)
  local fields, pad = layout(node), tuple(node, "pad")
  fields.kernel, fields.strides = tuple(node, "kernel"), tuple(node, "stride")
  fields.pads = pad and table.move(pad, 1, #pad, #pad + 1)
  return fields
end

---@type sg.MeaningReader
local function convolution(node)
  local fields = window(node)
  fields.dilations, fields.groups = tuple(node, "dilate"), node:param("num_group")
  return fields
end

---A target takes the place of both `pad` and `adj`.
---@type sg.MeaningReader
local function deconvolution(node)
  local fields, target = convolution(node), tuple(node, "target_shape")
  if target and math.max(table.unpack(target)) > 0 then return fields, { output_sizes = target } end
  fields.output_padding = tuple(node, "adj")
  return fields
end

---@type sg.MeaningReader
local function pool(node)
  local fields, convention = window(node), node:param("pooling_convention")
  fields.rounds_up, fields.auto_pad = convention == "full", convention == "same" and "same_at_end" or nil
  if node:param("pool_type") == "avg" then fields.counts_padding = node:param("count_include_pad") ~= false end
  return fields
end

---@type sg.MeaningReader
local function batch_norm(node)
  local scale = not node:param("fix_gamma") and node.inputs[2]
  return { epsilon = node:param("eps"), axis = node:param("axis"), scale = scale }
end

---@type sg.MeaningReader
local function softmax(node)
  return { axis = node:param("axis"), temperature = node:param("temperature"), dtype = node:param("dtype") }
end

---@type sg.MeaningReader
local function reduction(node)
  local fields = { axes = tuple(node, "axis"), keeps_axes = node:param("keepdims") }
  return fields, { are_excluded = fields.axes and node:param("exclude") }
end

---To NumPy, an empty tuple means no axis, and only None means all.
---@type sg.MeaningReader
local function numpy_reduction(node)
  local fields = { axes = tuple(node, "axis"), keeps_axes = node:param("keepdims") }
  return fields, { none_means_none = node:param("axis") ~= nil }
end

---An item that is None reads as false.
---@type sg.MeaningReader
local function slice(node)
  local fields = { starts = {}, ends = {}, axes = {}, steps = {} }
  local stops, steps = node:param("end") or {}, node:param("step") or {}
  for position, start in ipairs(node:param("begin") or {}) do
    local step, count = steps[position] or 1, #fields.axes + 1
    if step ~= 1 or (start or 0) ~= 0 or stops[position] then
      fields.axes[count], fields.steps[count] = position - 1, step
      fields.starts[count] = start or step > 0 and 0 or -1
      fields.ends[count] = stops[position] or step > 0 and math.maxinteger or math.mininteger
    end
  end
  return fields
end

---@type sg.MeaningReader
local function slice_axis(node)
  return { axes = { node:param("axis") }, starts = { node:param("begin") }, ends = { node:param("end") or math.maxinteger } }
end

---It has the two ends of each axis side by side.
---@type sg.MeaningReader
local function pad(node)
  local widths, pads = node:param("pad_width") or {}, {}
  for axis = 1, math.floor(#widths / 2) do
    pads[axis], pads[axis + math.floor(#widths / 2)] = widths[2 * axis - 1], widths[2 * axis]
  end
  return { pads = pads, mode = node:param("mode") }
end

---@type sg.MeaningReader
local function on_the_right(node) return { number = node:param("scalar") } end

---@type sg.MeaningReader
local function on_the_left(node) return { number = node:param("scalar"), is_reversed = true } end

local PLAIN_SUM = { dtype = "None", initial = "None" }

-- A replacement gets the first operator of a meaning that serves, so those that broadcast come first.
---@type sg.MeaningRow[]
return {
  { "convolution", "Convolution Convolution_v1", convolution },
  { "transposed_convolution", "Deconvolution", deconvolution },
  { "max_pool", "Pooling Pooling_v1", pool, when = { pool_type = "max", global_pool = "False" } },
  { "average_pool", "Pooling Pooling_v1", pool, when = { pool_type = "avg", global_pool = "False" } },
  { "sum_pool", "Pooling Pooling_v1", pool, when = { pool_type = "sum", global_pool = "False" } },
  { "lp_pool", "Pooling", pool, when = { pool_type = "lp", global_pool = "False" } },
  { "global_max_pool", "Pooling Pooling_v1", layout, when = { pool_type = "max", global_pool = "True" } },
  { "global_average_pool", "Pooling Pooling_v1", layout, when = { pool_type = "avg", global_pool = "True" } },

  {
    "matmul",
    "batch_dot",
    function(node) return { transpose_a = node:param("transpose_a"), transpose_b = node:param("transpose_b") } end,
  },
  { "matmul", "_npi_matmul" },
  { "fully_connected", "FullyConnected", function(node) return { transpose_b = true, flattens = node:param("flatten") } end },

  { "batch_norm", "BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm", batch_norm },
  { "instance_norm", "InstanceNorm", function(node) return { epsilon = node:param("eps") } end },
  { "group_norm", "GroupNorm", function(node) return { epsilon = node:param("eps"), groups = node:param("num_groups") } end },
  { "layer_norm", "LayerNorm", function(node) return { epsilon = node:param("eps"), axes = { node:param("axis") } } end },
  { "softmax", "softmax", softmax },
  { "log_softmax", "log_softmax", softmax },

  { "reduce_sum", "sum", reduction },
  { "reduce_mean", "mean", reduction },
  { "reduce_max", "max", reduction },
  { "reduce_min", "min", reduction },
  { "reduce_product", "prod", reduction },
  { "reduce_sum", "_np_sum", numpy_reduction, when = PLAIN_SUM },
  { "reduce_mean", "_npi_mean", numpy_reduction, when = PLAIN_SUM },
  { "reduce_max", "_np_max", numpy_reduction, when = { initial = "None" } },
  { "reduce_min", "_np_min", numpy_reduction, when = { initial = "None" } },
  { "reduce_product", "_np_prod", numpy_reduction, when = PLAIN_SUM },
  { "cumulative_sum", "_np_cumsum" },

  { "identity", "_copy _np_copy" },
  { "reshape", "Reshape Flatten squeeze reshape_like _np_reshape _np_squeeze _npx_reshape" },
  { "reshape", "expand_dims", function(node) return { new_axes = { node:param("axis") } } end },
  { "transpose", "transpose _np_transpose", function(node) return { order = tuple(node, "axes") } end },
  { "transpose", "SwapAxis", function(node) return {}, { swaps = { node:param("dim1"), node:param("dim2") } } end },
  { "concat", "Concat", function(node) return { axis = node:param("dim") } end },
  {
    "split",
    "SliceChannel _split_v2",
    function(node) return { axis = node:param("axis"), drops_axis = node:param("squeeze_axis") } end,
  },
  { "gather", "take", function(node) return { axis = node:param("axis") } end },
  { "slice", "slice", slice },
  { "slice", "slice_axis", slice_axis },
  { "pad", "Pad", pad },
  { "tile", "tile" },
  { "one_hot", "one_hot" },
  { "expand", "broadcast_to broadcast_axis" },
  { "cast", "Cast amp_cast" },
  { "dropout", "Dropout", function(node) return { drops = node:param("mode") == "always" and "maybe" or "in_training" } end },

  { "add", "broadcast_add elemwise_add _npi_add add_n" },
  { "add", "_plus_scalar _npi_add_scalar", on_the_right, held = 2 },
  { "subtract", "broadcast_sub elemwise_sub _npi_subtract" },
  { "subtract", "_minus_scalar _npi_subtract_scalar", on_the_right, held = 2 },
  { "subtract", "_rminus_scalar _npi_rsubtract_scalar", on_the_left, held = 1 },
  { "multiply", "broadcast_mul elemwise_mul _npi_multiply" },
  { "multiply", "_mul_scalar _npi_multiply_scalar", on_the_right, held = 2 },
  { "divide", "broadcast_div elemwise_div _npi_true_divide" },
  { "divide", "_div_scalar _npi_true_divide_scalar", on_the_right, held = 2 },
  { "divide", "_rdiv_scalar _npi_rtrue_divide_scalar", on_the_left, held = 1 },
  { "power", "broadcast_power _power _npi_power" },
  { "power", "_power_scalar _npi_power_scalar", on_the_right, held = 2 },
  { "power", "_rpower_scalar _npi_rpower_scalar", on_the_left, held = 1 },
  { "remainder", "broadcast_mod _mod _npi_mod" },
  { "negate", "negative _npi_negative" },
  { "maximum", "broadcast_maximum _maximum" },
  { "maximum", "_maximum_scalar", on_the_right },
  { "minimum", "broadcast_minimum _minimum" },
  { "minimum", "_minimum_scalar", on_the_right },
  { "logical_and", "broadcast_logical_and _logical_and" },
  { "logical_or", "broadcast_logical_or _logical_or" },
  -- The older `where` takes a vector for a choice of rows.
  { "where", "_npi_where" },
  { "clip", "clip" },
  { "abs", "abs _npi_absolute" },
  { "square", "square _npi_square" },
  { "sqrt", "sqrt _npi_sqrt" },
  { "rsqrt", "rsqrt" },
  { "reciprocal", "reciprocal _npi_reciprocal" },
  { "exp", "exp _npi_exp" },
  { "log", "log _npi_log" },
  { "erf", "erf" },
  { "sin", "sin _npi_sin" },
  { "cos", "cos _npi_cos" },
  { "tanh", "tanh _npi_tanh" },
  { "tanh", "Activation", when = { act_type = "tanh" } },
  { "sigmoid", "sigmoid _npx_sigmoid" },
  { "sigmoid", "Activation", when = { act_type = "sigmoid" } },
  { "relu", "relu _npx_relu" },
  { "relu", "Activation", when = { act_type = "relu" } },
}
