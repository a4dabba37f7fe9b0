-- The type rules. An operator that converts, such as QUANTIZE, has none: only its output's declaration says to what.
local core = require("sgengine.core")
local data_input = require("sgengine.formats.tflite.data_input")

---@type sg.OpenRule
local function like_data(node, inputs)
  local types = {}
  for index in ipairs(node.outputs) do
    types[index] = inputs[data_input.position(node)]
  end
  return types
end

---These may widen their integers, which again only the declaration says.
---@type sg.OpenRule
local function if_float(node, inputs) return { inputs[data_input.position(node)] == "float32" and "float32" or nil } end

---@param ... string
---@return sg.OpenRule
local function fixed(...)
  local types = { ... }
  return function(node) return { table.unpack(types, 1, #node.outputs) } end
end

local INDEX_TYPES = { INT32 = "int32", INT64 = "int64" }
local PARTS = { complex64 = "float32", complex128 = "float64" }

local KEEPING = [[
  ABS ADD ADD_N AVERAGE_POOL_2D BATCH_TO_SPACE_ND BROADCAST_TO CEIL CONCATENATION COS CUMSUM DENSIFY DEPTH_TO_SPACE
  DILATE DIV DYNAMIC_UPDATE_SLICE ELU EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD GATHER GATHER_ND GELU HARD_SWISH
  L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LOG LOGISTIC LOG_SOFTMAX MAXIMUM MAX_POOL_2D MEAN MINIMUM MIRROR_PAD NEG
  ONE_HOT PACK PAD PADV2 POW PRELU REDUCE_MAX REDUCE_MIN REDUCE_PROD RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 RESHAPE
  RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 ROUND RSQRT SCATTER_ND SELECT SELECT_V2 SIGN SIN SLICE
  SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPARSE_TO_DENSE SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STABLEHLO_SELECT
  STRIDED_SLICE SUB SUM TANH TILE TRANSPOSE UNPACK ZEROS_LIKE
]]

local WIDENING = [[
  BATCH_MATMUL CONV_2D CONV_3D CONV_3D_TRANSPOSE DEPTHWISE_CONV_2D EMBEDDING_LOOKUP FULLY_CONNECTED MUL SOFTMAX SVDF
  TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM
]]

local TRUTHS = [[
  EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_NOT LOGICAL_OR NOT_EQUAL REDUCE_ALL REDUCE_ANY
  STABLEHLO_COMPARE
]]

return {
  [KEEPING] = like_data,
  [WIDENING] = if_float,
  [TRUTHS] = fixed("bool"),
  ["DEQUANTIZE EMBEDDING_LOOKUP_SPARSE RANDOM_STANDARD_NORMAL RANDOM_UNIFORM"] = fixed("float32"),
  ["BUCKETIZE LSH_PROJECTION RANK"] = fixed("int32"),
  WHERE = fixed("int64"),
  RFFT2D = fixed("complex64"),
  NON_MAX_SUPPRESSION_V4 = fixed("int32", "int32"),
  NON_MAX_SUPPRESSION_V5 = fixed("int32", "float32", "int32"),
  ["COMPLEX_ABS IMAG REAL"] = function(_, inputs) return { PARTS[inputs[1]] } end,
  ["ARG_MAX ARG_MIN"] = function(node) return { INDEX_TYPES[node:param("output_type")] } end,
  SHAPE = function(node) return { INDEX_TYPES[node:param("out_type")] } end,
  TOPK_V2 = function(node, inputs) return { inputs[1], core.declared_type(node.outputs[2]) or "int32" } end,
  UNIQUE = function(node, inputs) return { inputs[1], INDEX_TYPES[node:param("idx_out_type")] } end,
}
