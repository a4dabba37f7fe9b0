-- The type rules. An operator that converts, such as QUANTIZE, has none: only its output's declaration says to what.

---@param position integer
---@return sg.OpenRule
local function like(position)
  return function(node, inputs)
    local types = {}
    for index in ipairs(node.outputs) do
      types[index] = inputs[position]
    end
    return types
  end
end

---These may widen their integers, which again only the declaration says.
---@type sg.OpenRule
local function if_float(_, inputs) return { inputs[1] == "float32" and "float32" or nil } end

local KEEPING = [[
  ABS ADD ADD_N AVERAGE_POOL_2D BATCH_TO_SPACE_ND BROADCAST_TO CEIL CONCATENATION COS CUMSUM DENSIFY DEPTH_TO_SPACE DIV
  ELU EXP EXPAND_DIMS FLOOR FLOOR_DIV FLOOR_MOD GATHER GATHER_ND GELU HARD_SWISH L2_NORMALIZATION L2_POOL_2D LEAKY_RELU
  LOG LOGISTIC LOG_SOFTMAX MAXIMUM MAX_POOL_2D MEAN MINIMUM MIRROR_PAD NEG PACK PAD PADV2 POW PRELU REDUCE_MAX
  REDUCE_MIN REDUCE_PROD RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2
  ROUND RSQRT SIGN SIN SLICE SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE
  STRIDED_SLICE SUB SUM TANH TILE TRANSPOSE UNPACK ZEROS_LIKE
]]

local TRUTHS = [[
  EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_NOT LOGICAL_OR NOT_EQUAL REDUCE_ALL REDUCE_ANY
]]

return {
  [KEEPING] = like(1),
  ["SELECT SELECT_V2 SPLIT"] = like(2),
  ONE_HOT = like(3),
  ["BATCH_MATMUL CONV_2D CONV_3D DEPTHWISE_CONV_2D FULLY_CONNECTED MUL SOFTMAX SVDF UNIDIRECTIONAL_SEQUENCE_LSTM"] =
    if_float,
  [TRUTHS] = function() return { "bool" } end,
  DEQUANTIZE = function() return { "float32" } end,
}
