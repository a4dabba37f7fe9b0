-- value.quantization: how the whole numbers of a value stand for real ones.
local axes = require("sgengine.meanings.axes")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

---A real number is `(whole - zero_point) * scale`.
---@class sg.Quantization
---@field scales number[]
---@field zero_points integer[]
---@field axis integer? from 0, along which there are several
---@field block_size integer? how many places along it share one

---@param value sg.Value
---@return sg.Meaning? meaning of the quantizer that gives it, or else of the first dequantizer that reads it
local function source_of(value)
  if value.index == 1 and value.node.meaning_name == "quantize" then return value.node.meaning end
  for _, reader in ipairs(value.consumers) do
    if reader.position == 1 and reader.node.meaning_name == "dequantize" then return reader.node.meaning end
  end
  return nil
end

---@param value sg.Value?
---@return sg.Tensor?
local function tensor_of(value)
  return value and value.is_constant and (value.tensor or inference.unless_mismatched(value.evaluate, value)) or nil
end

---@param value sg.Value
---@return sg.Quantization? quantization nil too if its numbers are known only in a run
return function(value)
  local meaning = source_of(value)
  if not meaning then return nil end
  local scale, zero_point = tensor_of(meaning.scale), tensor_of(meaning.zero_point)
  if not scale or meaning.zero_point and not zero_point then return nil end
  local found = { scales = scale:to_table(), block_size = meaning.block_size }
  found.zero_points = zero_point and zero_point:to_table() or tables.map(found.scales, function() return 0 end)
  if meaning.axis and (#scale > 1 or meaning.block_size) then
    found.axis = meaning.axis + (meaning.axis < 0 and axes.rank_of(value) or 0)
  end
  return found
end
