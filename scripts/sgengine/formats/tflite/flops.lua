-- The FLOPs of TFLite's operators, where no meaning or group gives them.
local counting = require("sgengine.cost.counting")

local elements = counting.elements

---Each element of a value meets that part of the weight which is for its channel.
---@param shape integer[] of the value
---@param weight integer[]
---@param axis integer of the weight, which has the value's channels
---@return number
local function through_weight(shape, weight, axis)
  return 2 * elements(shape) * elements(weight) / math.max(1, weight[axis])
end

---Each step of each sequence meets all the matrices among the weights.
---@type sg.FlopsRule
local function recurrent(node, inputs)
  local weights = 0
  for position, input in ipairs(node.inputs) do
    if position > 1 and input and input.is_constant and #inputs[position] == 2 then
      weights = weights + elements(inputs[position])
    end
  end
  return 2 * elements(inputs[1]) / math.max(1, counting.last(inputs[1])) * weights
end

local LAYOUT = [[
  ASSIGN_VARIABLE BATCH_TO_SPACE_ND BITCAST BROADCAST_ARGS CALL_ONCE CONCATENATION DENSIFY DEPTH_TO_SPACE DILATE
  DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP FILL GATHER_ND HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_LOOKUP
  HASHTABLE_SIZE MATRIX_DIAG MATRIX_SET_DIAG PACK READ_VARIABLE REVERSE_SEQUENCE REVERSE_V2 SCATTER_ND
  SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPARSE_TO_DENSE VAR_HANDLE ZEROS_LIKE
]]

local RECURRENT = [[
  BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN LSTM RNN SVDF UNIDIRECTIONAL_SEQUENCE_LSTM
  UNIDIRECTIONAL_SEQUENCE_RNN
]]

return counting.by_name({
  [LAYOUT] = 0,
  [RECURRENT] = recurrent,
  ["BUCKETIZE FAKE_QUANT ONE_HOT RANGE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SELECT"] = counting.each_output,
  ["COMPLEX_ABS IMAG REAL SEGMENT_SUM TOPK_V2 UNIQUE WHERE"] = counting.each_input,
  DEPTHWISE_CONV_2D = function(_, inputs, outputs) return 2 * elements(outputs[1]) * inputs[2][2] * inputs[2][3] end,
  CONV_3D = function(_, inputs, outputs) return through_weight(outputs[1], inputs[2], 5) end,
  TRANSPOSE_CONV = function(_, inputs) return through_weight(inputs[3], inputs[2], 4) end,
  CONV_3D_TRANSPOSE = function(_, inputs) return through_weight(inputs[3], inputs[2], 5) end,
  L2_POOL_2D = function(node, _, outputs)
    return elements(outputs[1]) * node:param("filter_height") * node:param("filter_width")
  end,
}, function(name) return "tflite:" .. name end)
