-- ONNX Runtime's optimizer moves quantizing nodes past layout nodes. This finds those at which it then goes wrong.
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

local quantizing = {}

quantizing.QUANTIZES = tables.set({ "QuantizeLinear", "com.microsoft:QuantizeLinear" })
quantizing.DEQUANTIZES = tables.set({ "DequantizeLinear", "com.microsoft:DequantizeLinear" })

local QUANTIZES, DEQUANTIZES = quantizing.QUANTIZES, quantizing.DEQUANTIZES
local MOVED_PAST = tables.set({ "MaxPool", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze" })
-- It may merge these into a QuantizeLinear that follows.
local ABSORBED = tables.set({ "Clip", "Relu" })

---@class sg.onnx.Readers
---@field moved_past sg.Node[]
---@field has_quantizer boolean?
---@field has_body boolean?
---@field has_other boolean?

---@param value sg.Value|false
---@return sg.onnx.Readers
function quantizing.readers_of(value)
  local readers = { moved_past = {} }
  for _, reader in ipairs(value and value.consumers or {}) do
    local node = reader.node
    if MOVED_PAST[node.op] and reader.position == 1 then
      table.insert(readers.moved_past, node)
    elseif QUANTIZES[node.op] then
      readers.has_quantizer = true
    elseif node:is("@control_flow") then
      readers.has_body = true
    else
      readers.has_other = true
    end
  end
  return readers
end

---The runtime crashes if it comes to a value that a body reads.
---@param node sg.Node a reader of a DequantizeLinear
---@param must_be_quantized boolean whether it also refuses a result that stays float
---@return boolean
local function leads_to_failure(node, must_be_quantized)
  local values = { node.outputs[1] }
  for _, value in ipairs(values) do
    local readers = quantizing.readers_of(value)
    if not readers.has_quantizer then
      if readers.has_body or must_be_quantized and (readers.has_other or value.is_output) then return true end
      for _, reader in ipairs(readers.moved_past) do
        values[#values + 1] = reader.outputs[1] or nil
      end
    end
  end
  return false
end

---@param node sg.Node a DequantizeLinear
---@param opset integer
---@return sg.Node[] readers past which the runtime must not move it
---@return boolean is_refused whether the runtime refuses a model that has them
function quantizing.failing_readers(node, opset)
  local data, scale, zero_point = table.unpack(node.inputs)
  local shape, readers = scale and inference.if_known(scale, "certain_shape") or {}, {}
  -- The runtime moves neither that of a weight nor one with several scales.
  if not (data and scale) or data.is_constant or shape[2] or (shape[1] or 1) ~= 1 then return readers, false end
  local dtype = inference.if_known(data, "dtype")
  local must_be_quantized = opset >= 21 and (dtype == "int32" or dtype == "int8" and zero_point and true) or false
  for _, reader in ipairs(quantizing.readers_of(node.outputs[1]).moved_past) do
    if leads_to_failure(reader, must_be_quantized) then readers[#readers + 1] = reader end
  end
  return readers, must_be_quantized and scale.is_constant
end

---The runtime rounds the input of such a Transpose, and forgets that an output or a body needs it unrounded.
---@param quantizer sg.Node
---@param is_seen table<sg.Node, true> the nodes that other quantizers have led to
---@return sg.Node? transpose
function quantizing.rounding_transpose(quantizer, is_seen)
  local value = quantizer.inputs[1]
  if value and inference.if_known(value, "dtype") == "int32" then return nil end
  while value and not is_seen[value.node] and (MOVED_PAST[value.node.op] or ABSORBED[value.node.op]) do
    local node, input = value.node, value.node.inputs[1]
    is_seen[node] = true
    if node.op == "Transpose" and input and (input.is_output or quantizing.readers_of(input).has_body) then
      return not (DEQUANTIZES[input.node.op] or input.node.is_variable) and node or nil
    end
    value = input
  end
end

return quantizing
