-- The FLOPs of ATen's operators, where no meaning or group gives them.
local counting = require("sgengine.cost.counting")

local elements, last = counting.elements, counting.last

---@param products integer how many products of the size of the scores it takes with the keys
---@param query integer the position of that input, which the keys and the values follow
---@return sg.FlopsRule
local function attention(products, query)
  return function(_, inputs)
    local queries, keys, values = table.unpack(inputs, query, query + 2)
    local scores = elements(queries) / math.max(1, last(queries)) * keys[#keys - 1]
    return 2 * scores * (products * last(keys) + math.min(products, 2) * last(values))
  end
end

---@type sg.FlopsRule
local function added_product(_, inputs, outputs) return 2 * elements(outputs[1]) * last(inputs[2]) end

---The gradients of the input and of the weight each take as much as the convolution did.
---@type sg.FlopsRule
local function convolution_backward(node, inputs)
  local wanted = node:param("output_mask")
  local once = 2 * elements(inputs[node:param("transposed") and 2 or 1]) * elements(inputs[3], 2)
  return once * ((wanted[1] and 1 or 0) + (wanted[2] and 1 or 0))
end

---Each combination of the letters is one step of the sum.
---@type sg.FlopsRule
local function einsum(node, inputs)
  local terms, sizes, position, steps = node:param("equation"):gsub("%s", ""):match("^[%a,.]*"), {}, 0, 1.0
  if terms:find(".", 1, true) or #node.inputs > 2 then return nil end
  for term in (terms .. ","):gmatch("(%a*),") do
    position = position + 1
    for axis = 1, #term do
      sizes[term:sub(axis, axis)] = math.max(sizes[term:sub(axis, axis)] or 0, inputs[position][axis])
    end
  end
  for _, size in pairs(sizes) do
    steps = steps * size
  end
  return position * steps
end

local NO_ARITHMETIC = [[
  @view _assert_async _assert_scalar _assert_tensor_metadata _local_scalar_dense _print _unsafe_index alias_copy
  as_strided_copy as_strided_scatter copy copy_ diagonal_copy empty empty_like empty_strided fill fill_ flip full
  full_like gather index index_copy index_copy_ index_put index_put_ item meshgrid new_empty new_full new_ones new_zeros
  ones ones_like pixel_shuffle pixel_unshuffle reflection_pad1d reflection_pad2d repeat_interleave replication_pad1d
  replication_pad2d roll scalar_tensor scatter scatter_ select_backward select_copy select_scatter slice_backward
  slice_scatter stack sym_constrain_range sym_constrain_range_for_size tril triu zero_ zeros zeros_like
  operator.getitem torch.sym_float torch.sym_int torch.sym_ite torch.sym_max torch.sym_min
  torch.sym_not broadcast_tensors im2col
]]

local EACH_OUTPUT = [[
  _log_softmax_backward_data _softmax_backward_data arange diff embedding_dense_backward glu grid_sampler
  grid_sampler_2d hardsigmoid_backward hardswish_backward hardtanh_backward index_add linspace native_dropout_backward
  one_hot outer polar rsub scatter_add
  upsample_bicubic2d upsample_bilinear2d upsample_linear1d upsample_nearest1d upsample_nearest2d
  operator.add operator.and_ operator.eq operator.floordiv operator.ge operator.gt operator.le operator.lt operator.mod
  operator.mul operator.ne operator.neg operator.or_ operator.pow operator.sub operator.truediv
]]

local EACH_INPUT = [[
  _adaptive_avg_pool2d _adaptive_avg_pool2d_backward _adaptive_avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d
  adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d argsort avg_pool2d_backward
  max_pool2d_with_indices_backward native_batch_norm_backward native_group_norm_backward native_layer_norm_backward
  cross_entropy_loss mse_loss nonzero sort topk
]]

local ATTENTION_BACKWARD = [[
  _scaled_dot_product_efficient_attention_backward _scaled_dot_product_flash_attention_backward
  _scaled_dot_product_flash_attention_for_cpu_backward
]]

return counting.by_name({
  [NO_ARITHMETIC] = 0,
  [EACH_OUTPUT] = counting.each_output,
  [EACH_INPUT] = counting.each_input,
  [ATTENTION_BACKWARD] = attention(3, 2),
  ["@attention"] = attention(1, 1),
  ["_int_mm dot mv"] = counting.product,
  ["addmv baddbmm"] = added_product,
  convolution_backward = convolution_backward,
  einsum = einsum,
}, function(name) return name:find(".", 1, true) and "plain:" .. name or "plain:aten." .. name end)
