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
---@param position integer
---@return sg.OpenRule
local function if_float(position)
  return function(_, inputs) return { inputs[position] == "float32" and "float32" or nil } end
end

---@param ... string
---@return sg.OpenRule
local function fixed(...)
  local types = { ... }
  return function(node) return { table.unpack(types, 1, #node.outputs) } end
end

local INDEX_TYPES = { INT32 = "int32", INT64 = "int64" }
local PARTS = { complex64 = "float32", complex128 = "float64" }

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
  STABLEHLO_COMPARE
]]

return {
  [KEEPING] = like(1),
  ["FILL SCATTER_ND SELECT SELECT_V2 SPLIT STABLEHLO_SELECT"] = like(2),
  ["ONE_HOT SPARSE_TO_DENSE"] = like(3),
  ["BATCH_MATMUL CONV_2D CONV_3D DEPTHWISE_CONV_2D FULLY_CONNECTED MUL SOFTMAX SVDF UNIDIRECTIONAL_SEQUENCE_LSTM"] =
    if_float(1),
  EMBEDDING_LOOKUP = if_float(2),
  ["CONV_3D_TRANSPOSE TRANSPOSE_CONV"] = if_float(3),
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
  TOPK_V2 = function(_, inputs) return { inputs[1] } end,
  UNIQUE = function(node, inputs) return { inputs[1], INDEX_TYPES[node:param("idx_out_type")] } end,
}
