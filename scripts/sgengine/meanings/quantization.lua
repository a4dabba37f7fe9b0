-- value.quantization: how the whole numbers of a value stand for real ones.
local axes = require("sgengine.meanings.axes")
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

---A real number is `(whole - zero_point) * scale`.
---@class sg.Quantization
---@field scales number[]
---@field zero_points integer[]
---@field axis integer? from 0, along which there are several
---@field block_size integer? how many places along it share one

---@param value sg.Value
---@return sg.Meaning[] meanings of the quantizer that gives it, and of the dequantizers that read it
local function sources_of(value)
  local meanings = { value.index == 1 and value.node.meaning_name == "quantize" and value.node.meaning or nil }
  for _, reader in ipairs(value.consumers) do
    if reader.position == 1 and reader.node.meaning_name == "dequantize" then
      meanings[#meanings + 1] = reader.node.meaning
    end
  end
  return meanings
end

---@param value sg.Value?
---@return sg.Tensor?
local function tensor_of(value)
  return value and value.is_constant and (value.tensor or inference.unless_mismatched(value.evaluate, value)) or nil
end

---@param value sg.Value
---@param meaning sg.Meaning
---@return sg.Quantization? quantization nil if its numbers are known only in a run
local function stated_by(value, meaning)
  local scale, zero_point = tensor_of(meaning.scale), tensor_of(meaning.zero_point)
  if not scale or meaning.zero_point and not zero_point then return nil end
  local found = { scales = scale:to_table(), block_size = meaning.block_size }
  found.zero_points = zero_point and zero_point:to_table() or tables.map(found.scales, function() return 0 end)
  if meaning.axis and (#scale > 1 or meaning.block_size) then
    found.axis = meaning.axis + (meaning.axis < 0 and axes.rank_of(value) or 0)
  end
  return found
end

---@param a sg.Quantization
---@param b sg.Quantization
---@return boolean
local function are_equal(a, b)
  if a.axis ~= b.axis or a.block_size ~= b.block_size or #a.scales ~= #b.scales then return false end
  for position, scale in ipairs(a.scales) do
    if scale ~= b.scales[position] or a.zero_points[position] ~= b.zero_points[position] then return false end
  end
  return true
end

---@param scales sg.Tensor?
---@param zero_points sg.Tensor?
---@param axis integer
---@param block_size integer
---@return sg.Quantization?
local function declared(scales, zero_points, axis, block_size)
  if not scales then return nil end
  local found = { scales = scales:to_table(), zero_points = zero_points and zero_points:to_table() or {} }
  if #found.zero_points ~= #found.scales then
    local shared = found.zero_points[1] or 0
    found.zero_points = tables.map(found.scales, function() return shared end)
  end
  found.block_size = block_size > 0 and block_size or nil
  found.axis = (found.scales[2] or found.block_size) and axis or nil
  return found
end

---@param value sg.Value
---@return sg.Value value the same, on that side of a subgraph's border where it is declared
local function where_declared(value)
  while not core.declared_type(value) do
    local node = value.node
    local other = core.fits_body(node) and node.bodies[1].outputs[value.index] or node.is_variable and value.outer
    if not other then break end
    value = other
  end
  return value
end

---@param value sg.Value
---@return sg.Quantization? quantization nil too if its nodes disagree, for then it has no one meaning
return function(value)
  if core.value_graph(value).traits.declares_quantization then
    return declared(core.declared_quantization(where_declared(value)))
  end
  local found
  for _, meaning in ipairs(sources_of(value)) do
    local stated = stated_by(value, meaning)
    if not stated or found and not are_equal(found, stated) then return nil end
    found = stated
  end
  return found
end
