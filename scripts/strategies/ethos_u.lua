-- Arm's Ethos-U, an NPU for microcontrollers. It takes the operators that Arm's compiler, Vela, gives it.
-- Try: sgengine explain ethos_u MODEL -O accelerator=u85
-- Each rule gives the reason for which it refuses a node, or nothing.
local layers = require("ethos_u.layers")
local layout = require("ethos_u.layout")
local sg = require("sgengine")
local values = require("ethos_u.values")

-- The U65 is a faster U55, with the same operators.
local IS_U85 = { u55 = false, u65 = false, u85 = true }

local TAKES_SIZES = { RESHAPE = true, RESIZE_BILINEAR = true, RESIZE_NEAREST_NEIGHBOR = true }

---Each line has operators, and then their rules. Those of values.lua hold for all.
---@type any[][]
local ON_ALL = {
  { "CONV_2D", layers.weights, layers.long_strides },
  { "DEPTHWISE_CONV_2D", layers.weights, layers.short_strides },
  { "FULLY_CONNECTED", layers.weights, layers.matrix, layers.product },
  { "TRANSPOSE_CONV", layers.weights, layers.upsampling },
  { "BATCH_MATMUL", layers.product },
  { "AVERAGE_POOL_2D", layers.average_window, layers.long_strides },
  { "MAX_POOL_2D", layers.window, layers.long_strides },
  { "UNIDIRECTIONAL_SEQUENCE_LSTM", layers.plain_lstm },
  { "MEAN", layers.mean },
  { "ARG_MAX", layers.arg_max },
  { "SOFTMAX", layers.softmax },
  { "ELU", values.stays_in("int8") },
  { "GELU", values.stays_in("int8", "uint8") },
  { "LOG RSQRT", values.stays_in("int8", "int16") },
  { "MAXIMUM MINIMUM", values.one_scale },
  { "MIRROR_PAD PAD PADV2 SLICE", layout.constant_operands },
  { "STRIDED_SLICE", layout.constant_operands, layout.strided_slice },
  { "TRANSPOSE", layout.constant_operands, layout.transpose },
  { "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", layout.resize },
  { "ABS ADD EXP HARD_SWISH LEAKY_RELU LOGISTIC MUL NEG PRELU QUANTIZE SQUARED_DIFFERENCE SUB TANH" },
  { "REDUCE_MAX REDUCE_MIN RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 SUM" },
  { "CONCATENATION EXPAND_DIMS PACK RESHAPE SPLIT SPLIT_V SQUEEZE TILE UNPACK" },
}

---@type any[][]
local ON_U85 = {
  { "GATHER", layout.gather },
  { "REVERSE_V2", layout.constant_operands },
  { "SCATTER_ND", layout.scatter },
  { "ASSIGN_VARIABLE READ_VARIABLE VAR_HANDLE" },
  { "CAST DIV EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL SELECT SELECT_V2" },
  { "LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL REDUCE_ANY" },
}

---@type table<string, { rules: ethos_u.Rule[], needs_u85: boolean }>
local operators = {}
for _, lines in ipairs({ ON_ALL, ON_U85 }) do
  for _, line in ipairs(lines) do
    for op in line[1]:gmatch("%S+") do
      operators[op] = { rules = { values.fit, table.unpack(line, 2) }, needs_u85 = lines == ON_U85 }
    end
  end
end

---@param node sg.Node
---@param options table
---@return string? reason why the NPU does not run it
local function refusal(node, options)
  local operator, is_u85 = operators[node.op], IS_U85[options.accelerator]
  if is_u85 == nil then error(("expected the accelerator u55, u65 or u85, got '%s'"):format(options.accelerator), 0) end
  if not operator then return "the NPU lacks this operator" end
  if operator.needs_u85 and not is_u85 then return "only the U85 has this operator" end
  for _, rule in ipairs(operator.rules) do
    local reason = rule(node, is_u85)
    if reason then return reason end
  end
  return nil
end

---Vela knows the sizes that a reshape or a resize gives, so it drops the nodes that only compute those.
---@param node sg.Node
---@param options table
---@return boolean
local function only_computes_sizes(node, options)
  if node.kind ~= "shape" then return false end
  local nodes, is_met = { node }, {}
  for _, each in ipairs(nodes) do
    for _, output in ipairs(each.outputs) do
      if output.is_output then return false end
      for _, use in ipairs(output.consumers) do
        local reader = use.node
        local ends_here = use.position == 2 and TAKES_SIZES[reader.op] and not refusal(reader, options)
        if not ends_here and reader.kind ~= "shape" then return false end
        if not (ends_here or is_met[reader]) then is_met[reader], nodes[#nodes + 1] = true, reader end
      end
    end
  end
  return true
end

---TensorFlow writes a dilated convolution as three nodes, and Vela joins them again.
---@type sg.Pattern
local dilated_convolution = function(op, x)
  local function is_taken(node, options) return not refusal(node, options) end
  return op.BATCH_TO_SPACE_ND(op["@convolution"](op.SPACE_TO_BATCH_ND(x), { where = is_taken }))
end

return sg.partitioner("ethos_u", { options = { accelerator = "u55" } }):add_strategy("ethos_u", {
  supported_ops = function(node, options)
    local reason = refusal(node, options)
    return not reason or only_computes_sizes(node, options), reason
  end,
  kernels = { dilated_convolution = dilated_convolution },
  grouping = "fewest",
})
