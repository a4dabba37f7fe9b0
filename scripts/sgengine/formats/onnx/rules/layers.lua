-- Convolution, pooling, recurrent, attention and normalizing layers, and quantization.
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")
local windows = require("sgengine.formats.onnx.rules.windows")

---@type sg.OpenRule
local function recurrent(node, inputs)
  local data, hidden = rule.ranked(inputs[1], 3), node:param("hidden_size") or "?"
  local directions, is_batch_first = node:param("direction") == "bidirectional" and 2 or 1, node:param("layout") == 1
  local state = is_batch_first and { data[1], directions, hidden } or { directions, data[2], hidden }
  return {
    is_batch_first and { data[1], data[2], directions, hidden } or { data[1], directions, data[2], hidden },
    state,
    state,
  }
end

---@param shape table of 4 dimensions, or of 3 with the heads packed into the last
---@param heads integer?
---@return table shape (batch, heads, length, head size)
local function by_heads(shape, heads)
  if #shape ~= 3 then return rule.ranked(shape, 4) end
  return { shape[1], heads or "?", shape[2], sizes.divide(shape[3], heads or "?") }
end

---@type sg.OpenRule
local function attention(node, inputs)
  if not rule.all_known(inputs, 3) then return nil end
  local query, key_heads = by_heads(inputs[1], node:param("q_num_heads")), node:param("kv_num_heads")
  local key, value = by_heads(inputs[2], key_heads), by_heads(inputs[3], key_heads)
  local total = sizes.add(key[3], node.inputs[5] and rule.ranked(inputs[5], 4)[3] or 0)
  local packed = { query[1], query[3], sizes.multiply(query[2], value[4]) }
  return {
    #inputs[1] == 3 and packed or rule.with(query, 4, value[4]),
    rule.with(key, 3, total),
    rule.with(value, 3, total),
    rule.with(query, 4, total),
  }
end

---@type sg.OpenRule
local function linear_attention(node, inputs)
  local query, own_heads = rule.ranked(inputs[1], 3), node:param("v_num_heads") or 0
  local value_heads = own_heads > 0 and own_heads or rule.required(node, "kv_num_heads")
  local query_heads = rule.required(node, "q_num_heads")
  local key_size, value_size =
    sizes.divide(query[3], query_heads), sizes.divide(rule.ranked(inputs[3], 3)[3], value_heads)
  return {
    rule.with(query, 3, sizes.multiply(own_heads > 0 and own_heads or query_heads, value_size)),
    { query[1], value_heads, key_size, value_size },
    { query[1], query[2], value_heads, key_size, value_size },
  }
end

---@type sg.OpenRule
local function causal_convolution(node, inputs)
  local data, history = rule.ranked(inputs[1], 3), sizes.subtract(rule.ranked(inputs[2], 3)[3], 1)
  return { rule.part(data), rule.with(data, 3, sizes.multiply(history, node:param("dilation") or 1)) }
end

---@type sg.OpenRule
local function layer_normalization(node, inputs)
  local data = inputs[1]
  if not data then return nil end
  if not node.outputs[2] and not node.outputs[3] then return { rule.part(data) } end
  local kept = rule.part(data, 1, rule.axis(node:param("axis") or -1, #data) - 1)
  local statistic = rule.join(kept, rule.repeated(1, #data - #kept))
  return { rule.part(data), statistic, statistic }
end

---@type sg.OpenRule
local function batch_normalization(_, inputs)
  return { inputs[1] and rule.part(inputs[1]), table.unpack(rule.repeated(inputs[4] and rule.part(inputs[4]), 4)) }
end

return {
  ["Conv ConvInteger DeformConv"] = windows.convolution(2),
  QLinearConv = windows.convolution(4),
  ConvTranspose = windows.transposed_convolution,
  CausalConvWithState = causal_convolution,
  ["AveragePool LpPool MaxPool"] = windows.pooling,
  MaxUnpool = windows.unpooling,
  ["GlobalAveragePool GlobalLpPool GlobalMaxPool"] = windows.global_pooling,
  ["RNN GRU LSTM"] = recurrent,
  Attention = attention,
  LinearAttention = linear_attention,
  LayerNormalization = layer_normalization,
  BatchNormalization = batch_normalization,
  ["@normalization Softmax LogSoftmax Hardmax QuantizeLinear DequantizeLinear RotaryEmbedding"] = rule.like_first,
  Dropout = rule.all_like(1),
  DynamicQuantizeLinear = function(_, inputs) return { inputs[1] and rule.part(inputs[1]), {}, {} } end,
}
