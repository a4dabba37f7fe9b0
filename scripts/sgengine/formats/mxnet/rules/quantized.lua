-- Quantization, and MKLDNN's fusions. A quantized array travels with its minimum and its maximum, which
-- are float32 of shape (1) and follow the other inputs and outputs.
local bodies = require("sgengine.graph.bodies")
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local layers = require("sgengine.formats.mxnet.rules.layers")
local spatial = require("sgengine.formats.mxnet.rules.spatial")

---@param node sg.Node
---@param range any the fact of a minimum or maximum
---@param output any
---@param inputs any[]?
---@param count integer of the inputs that are not ranges
---@return any[] outputs
---@return any[] inputs
local function with_ranges(node, range, output, inputs, count)
  return { output, range, range }, table.move(inputs or {}, 1, count, 1, rule.repeated(range, #node.inputs))
end

---@param node sg.Node
---@return integer count of the inputs of a layer with weights that are not ranges
local function layer_inputs(node) return node:param("no_bias") and 2 or 3 end

---@param shape_rule sg.Rule that of the operator on floats
---@param type_of fun(node: sg.Node, dtype: string?): string?
---@param count_inputs? fun(node: sg.Node): integer
---@return table rules
local function quantized(shape_rule, type_of, count_inputs)
  return {
    infer_shape = function(node, inputs, _, solver)
      local outputs, completed = shape_rule(node, inputs, {}, solver)
      return with_ranges(node, { 1 }, outputs and outputs[1], completed, count_inputs and count_inputs(node) or 1)
    end,
    infer_type = function(node, inputs)
      local count = count_inputs and count_inputs(node) or 1
      return with_ranges(node, "float32", type_of(node, inputs[1]), { nil, "int8", "int8" }, count)
    end,
  }
end

---@param node sg.Node
---@return boolean
local function is_calibrated(node) return node:param("min_calib_range") and node:param("max_calib_range") and true end

---@param node sg.Node
---@return string
local function stated_type(node)
  local dtype = node:param("out_type")
  if dtype ~= "auto" then return dtype end
  return is_calibrated(node) and node:param("min_calib_range") >= 0 and "uint8" or "int8"
end

local NEVER_NEGATIVE = { relu = true, sigmoid = true, softrelu = true, clip = true }
local NEVER_NEGATIVE_AFTER_DENSE = { square = true, sqrt = true, exp = true, abs = true }

---@param node sg.Node
---@return string
local function fused_type(node)
  if node:param("enable_float_output") then return "float32" end
  if not is_calibrated(node) then return "int32" end
  local last = bodies.of(node)[1].outputs[1].node
  local kind = last.op == "Activation" and last:param("act_type") or last.op
  local is_unsigned = NEVER_NEGATIVE[kind] or node.op ~= "_sg_mkldnn_conv" and NEVER_NEGATIVE_AFTER_DENSE[kind]
  return is_unsigned and "uint8" or "int8"
end

---@type sg.Rule
local function fused_shape(node, _, _, solver)
  local body = bodies.of(node)[1]
  if not body then return nil end
  local outputs, inputs = solver:through(body, solver:partial(node.inputs), solver:partial(node.outputs))
  return with_ranges(node, { 1 }, outputs[1], inputs, #body.inputs)
end

---@type sg.Rule
local function fused_types(node, inputs, outputs, solver)
  local body = bodies.of(node)[1]
  if not body then return nil end
  if not node:param("quantized") then return solver:through(body, inputs, outputs) end
  -- The body is the one from before quantization.
  local _, inner = solver:through(body, { "float32" }, {})
  local count = #body.inputs
  inner[1] = nil
  if node:param("with_sum") then inner[count] = nil end
  if node.op ~= "_sg_mkldnn_conv" and not node:param("channel_wise_quantize") then inner = { nil, "int8", "int8" } end
  return with_ranges(node, "float32", fused_type(node), inner, count)
end

local function same_type(_, dtype) return dtype end

local function sum_type() return "int32" end

return {
  ["_contrib_quantize _contrib_quantize_v2 _contrib_requantize _contrib_dequantize"] = quantized(
    rule.like_first,
    stated_type
  ),
  _contrib_quantized_act = quantized(rule.like_first, same_type),
  _contrib_quantized_pooling = quantized(spatial["Pooling Pooling_v1"], same_type),
  _contrib_quantized_flatten = quantized(
    function(_, inputs) return { { inputs[1][1], rule.count(rule.part(inputs[1], 2)) } } end,
    same_type
  ),
  _contrib_quantized_conv = quantized(spatial["Convolution Convolution_v1"], sum_type, layer_inputs),
  _contrib_quantized_fully_connected = quantized(layers.FullyConnected, sum_type, layer_inputs),
  ["_sg_mkldnn_conv _sg_mkldnn_fully_connected"] = { infer_shape = fused_shape, infer_type = fused_types },
}
