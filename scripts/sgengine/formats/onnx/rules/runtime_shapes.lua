-- The shapes of the operators that ONNX Runtime's optimizer, quantizer and builder of decoders write. A name without
-- a domain is of com.microsoft. Most are not in the registry, and a user may describe the others anew, so no rule
-- counts on an attribute's default.
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local joining = require("sgengine.formats.onnx.rules.joining")
local layers = require("sgengine.formats.onnx.rules.layers")
local products = require("sgengine.formats.onnx.rules.products")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local signals = require("sgengine.formats.onnx.rules.signals")
local sizes = require("sgengine.inference.sizes")
local tables = require("sgengine.util.tables")
local windows = require("sgengine.formats.onnx.rules.windows")

local forward = rule.forward

---@param ... integer positions of the inputs
---@return sg.OpenRule
local function broadcast_of(...)
  local positions = { ... }
  return function(_, inputs)
    local shape = {}
    for _, position in ipairs(positions) do
      if not inputs[position] then return nil end
      shape = rule.broadcast(shape, inputs[position])
    end
    return { shape }
  end
end

---@param shape_rule sg.OpenRule for data with the channels first
---@param is_always boolean? by default, the attribute channels_last decides
---@return sg.OpenRule
local function channels_last(shape_rule, is_always)
  return function(node, inputs)
    if not (is_always or node:param("channels_last") == 1) then return shape_rule(node, inputs) end
    local data, moved = inputs[1], tables.merge({}, inputs)
    moved[1] = rule.join({ data[1], data[#data] }, rule.part(data, 2, #data - 1))
    local shape = assert(shape_rule(node, moved))[1]
    return { rule.join({ shape[1] }, rule.part(shape, 3), { shape[2] }) }
  end
end

---@param node sg.Node
---@param shape table
---@param side "A"|"B"
---@return table
local function arranged(node, shape, side)
  if node:param("transBatch" .. side) == 1 and #shape > 2 then
    shape = rule.join(rule.part(shape, 2, #shape - 1), { shape[1], shape[#shape] })
  end
  return products.transposed(shape, node:param("trans" .. side))
end

---@type sg.OpenRule
local function quantized_concat(node, inputs)
  local parts = { is_certain = inputs.is_certain }
  for position = 3, core.input_count(node), 3 do
    if not inputs[position] then return nil end
    parts[#parts + 1] = inputs[position]
  end
  return { joining.concat(parts, #parts, rule.required(node, "axis")) }
end

---@type sg.OpenRule
local function skip_normalization(_, inputs)
  local data = rule.part(inputs[1])
  local statistic = rule.with(data, #data, 1)
  return { data, statistic, statistic, data }
end

---@type sg.OpenRule
local function embedding(_, inputs)
  local tokens = rule.ranked(inputs[1], 2)
  local hidden = rule.join(tokens, { rule.ranked(inputs[3], 2)[2] })
  return { hidden, { tokens[1] }, hidden }
end

---@param past integer the position of the past keys and values
---@return sg.OpenRule
local function projecting_attention(past)
  return function(node, inputs)
    local data, heads = rule.ranked(inputs[1], 3), rule.required(node, "num_heads")
    local width = (node:param("qkv_hidden_sizes") or {})[3] or sizes.divide(rule.ranked(inputs[2], 2)[2], 3)
    local before = node.inputs[past] and rule.ranked(inputs[past], 5)[4] or 0
    local total = node:param("past_present_share_buffer") == 1 and before or sizes.add(before, data[2])
    return { rule.with(data, 3, width), { 2, data[1], heads, total, sizes.divide(width, heads) } }
  end
end

---@type sg.OpenRule
local function multi_head_attention(node, inputs)
  local query, key, value, heads = inputs[1], inputs[2], inputs[3], rule.required(node, "num_heads")
  if #query == 5 then return { { query[1], query[2], sizes.multiply(query[3], query[5]) } } end
  if #query ~= 3 then return nil end
  if not (key and value and #key == #value) then return { rule.with(query, 3, "?") } end
  if #value == 4 then return { rule.with(query, 3, sizes.multiply(value[2], value[4])) } end
  local before = node.inputs[7] and rule.ranked(inputs[7], 4)[3] or 0
  local total = node.inputs[9] and before or sizes.add(before, rule.ranked(key, 3)[2])
  local function present(new) return { query[1], heads, total, sizes.divide(new[3], heads) } end
  return { rule.with(query, 3, value[3]), present(key), present(value) }
end

---The length of its cache is an input's value, or that of a shared buffer.
---@type sg.OpenRule
local function group_query_attention(node, inputs)
  local query, heads, key_heads =
    rule.ranked(inputs[1], 3), rule.required(node, "num_heads"), rule.required(node, "kv_num_heads")
  local head_size = sizes.divide(query[3], node.inputs[2] and heads or heads + 2 * key_heads)
  local past = node.inputs[4] and rule.ranked(inputs[4], 4) or { query[1], key_heads, 0, "?" }
  local total = node:param("sliding_window_cache") == 1 and "?" or sizes.max(past[3], rule.scalar(inputs, 7))
  -- A quantized cache may hold two numbers in a byte.
  local width = node:param("kv_cache_bit_width") == 4 and past[4] or rule.better(past[4], head_size)
  local present = { rule.better(past[1], query[1]), key_heads, total, width }
  return { rule.with(query, 3, sizes.multiply(head_size, heads)), present, present }
end

---Data of the type uint8 holds several numbers in each element, and so has more blocks than its size would need.
---@param node sg.Node
---@param inputs sg.OpenInputs
---@return sg.Size count of the numbers in an element of the data
local function numbers_per_element(node, inputs)
  local data, scales = inputs[1], inputs[3] or {}
  local bits, block_size = node:param("bits") or 4, node:param("block_size") or 128
  rule.expect(bits > 0, "bits above 0, got %d", bits)
  local in_byte, size, blocks = math.max(1, 8 // bits), data[#data], scales[#data]
  if in_byte == 1 or rule.axis(node:param("quantize_axis") or 1, #data) < #data then return 1 end
  if math.type(size) and math.type(blocks or "") and block_size > 0 then
    local plain, packed = sizes.divide_up(size, block_size), sizes.divide_up(size * in_byte, block_size)
    if plain ~= packed then return blocks == packed and in_byte or 1 end
  end
  -- Only the type can tell. A rule that reads one makes edits slow, so this comes last.
  inputs.has_read_types = true
  local dtype = inference.if_known(node.inputs[1], "dtype")
  return dtype == "uint8" and in_byte or dtype and 1 or "?"
end

---@type sg.OpenRule
local function block_gather(node, inputs)
  if not rule.all_known(inputs, 2) then return nil end
  local data = inputs[1]
  local axis = rule.axis(node:param("gather_axis") or 0, #data)
  local shape = rule.join(rule.part(data, 1, axis - 1), inputs[2], rule.part(data, axis + 1))
  if not shape[1] then return { shape } end
  return { rule.with(shape, #shape, sizes.multiply(shape[#shape], numbers_per_element(node, inputs))) }
end

---@param node sg.Node
---@param keys string
---@return boolean whether any of those attributes is above 0
local function sets_any(node, keys)
  for key in keys:gmatch("%S+") do
    if (node:param(key) or 0) > 0 then return true end
  end
  return false
end

---@type sg.OpenRule
local function causal_convolution(node, inputs)
  local data, weight = inputs[1], inputs[2] or {}
  if not data or sets_any(node, "input_channels") then return nil end
  local is_plain = #data == 3 and #weight == 3
    and not sets_any(node, "channels_last state_channels_last state_length state_window")
  if not is_plain then return { rule.part(data) } end
  return layers.CausalConvWithState(node, inputs)
end

---@type sg.OpenRule
local function linear_attention(node, inputs)
  local query, value = inputs[1] or {}, inputs[3] or {}
  local heads, key_heads = node:param("q_num_heads"), node:param("kv_num_heads")
  if not (#query == 3 and #value == 3 and heads and key_heads) then return nil end
  local value_size = sizes.divide(value[3], key_heads)
  local state = { query[1], key_heads, sizes.divide(query[3], heads), value_size }
  if sets_any(node, "state_window") then state = rule.join({ node:param("state_window") }, state) end
  return { rule.with(query, 3, sizes.multiply(math.max(heads, key_heads), value_size)), state }
end

---Its channels are padded to a block whose size depends on the processor.
local to_blocks = forward(1, function(node, data)
  local spatial = node:param("channels_last") == 1 and rule.part(data, 2, #data - 1) or rule.part(data, 3)
  return rule.join({ data[1], "?" }, spatial)
end)

local from_blocks = forward(1, function(node, data)
  local channels = { rule.required(node, "channels") }
  if node:param("channels_last") == 1 then return rule.join({ data[1] }, rule.part(data, 3), channels) end
  return rule.with(data, 2, channels[1])
end)

---@type table<string, sg.OpenRule>
local by_op = {}
for names, shape_rule in pairs({
  ["Gelu FastGelu BiasGelu QuickGelu BiasAdd BiasSoftmax RotaryEmbedding GroupNorm MoE QMoE Inverse Trilu"] = rule.like_first,
  ["GatedAdd GatedRMSNorm MRotaryEmbedding"] = rule.like_first,
  ["QuantizeLinear DequantizeLinear QLinearSigmoid QLinearLeakyRelu QLinearSoftmax"] = rule.like_first,
  ["onnx:MemcpyFromHost onnx:MemcpyToHost"] = rule.like_first,
  ["BiasDropout LinearAttentionGate SkipGroupNorm"] = rule.all_like(1),
  BiasSplitGelu = forward(1, function(_, data) return rule.with(data, #data, sizes.divide(data[#data], 2)) end),
  ["QLinearAdd QLinearMul"] = broadcast_of(1, 4),
  QLinearWhere = broadcast_of(1, 2, 5),
  QLinearConcat = quantized_concat,
  ["FusedMatMul FusedMatMulActivation TransposeMatMul"] = forward(
    2,
    function(node, a, b) return products.matmul(arranged(node, a, "A"), arranged(node, b, "B")) end
  ),
  ["DynamicQuantizeMatMul MatMulIntegerToFloat GemmFastGelu"] = products.matmul_with(2),
  ["MatMulNBits MatMulBnb4"] = forward(
    1,
    function(node, data) return rule.with(data, math.max(1, #data), rule.required(node, "N")) end
  ),
  FusedGemm = products.gemm_with(2),
  QGemm = products.gemm_with(4),
  ["FusedConv com.microsoft.nchwc:Conv"] = windows.convolution(2),
  NhwcFusedConv = channels_last(windows.convolution(2), true),
  QLinearConv = channels_last(windows.convolution(4)),
  NhwcMaxPool = channels_last(windows.pooling, true),
  ["QLinearAveragePool com.microsoft.nchwc:AveragePool com.microsoft.nchwc:MaxPool"] = channels_last(windows.pooling),
  QLinearGlobalAveragePool = channels_last(windows.global_pooling),
  ["com.microsoft.nchwc:GlobalAveragePool com.microsoft.nchwc:GlobalMaxPool"] = windows.global_pooling,
  ["com.microsoft.nchwc:ReorderInput"] = to_blocks,
  ["com.microsoft.nchwc:ReorderOutput"] = from_blocks,
  ["com.microsoft.nchwc:Upsample"] = signals["Resize Upsample"],
  ["onnx:SimplifiedLayerNormalization"] = layers.LayerNormalization,
  ["SkipLayerNormalization SkipSimplifiedLayerNormalization"] = skip_normalization,
  ["EmbedLayerNormalization QEmbedLayerNormalization"] = embedding,
  Attention = projecting_attention(5),
  QAttention = projecting_attention(9),
  MultiHeadAttention = multi_head_attention,
  GroupQueryAttention = group_query_attention,
  LinearAttention = linear_attention,
  CausalConvWithState = causal_convolution,
  DynamicQuantizeLSTM = layers["RNN GRU LSTM"],
  GatherBlockQuantized = block_gather,
}) do
  for name in names:gmatch("%S+") do
    by_op[name:find(":") and name or "com.microsoft:" .. name] = shape_rule
  end
end

return by_op
