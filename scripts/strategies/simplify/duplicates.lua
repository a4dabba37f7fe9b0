-- Merges nodes with the same operator, attributes and inputs.
local facts = require("simplify.facts")
local sg = require("sgengine")

local duplicates = {}

---@param sweep simplify.Sweep
---@param value sg.Value|false
---@return integer
local function id_of(sweep, value)
  if not value then return 0 end
  if not sweep.ids[value] then
    local maker = sweep.traits.holds_weights and value.node
    local is_constant = maker and (maker.is_variable or maker.meaning_name == "constant")
    local source = is_constant and sweep:original(value)
    local tensor = source and source.is_constant and sweep:bytes(value) <= facts.SMALL_BYTES and source:evaluate()
    local key = tensor and facts.content_of(tensor) or value
    sweep.id_count = sweep.id_count + 1
    sweep.ids[key] = sweep.ids[key] or sweep.id_count
    sweep.ids[value] = sweep.ids[key]
  end
  return sweep.ids[value]
end

---@param value any
---@return string? text nil if the attribute cannot be compared
local function spell(value)
  if value == true then return nil end
  if type(value) == "userdata" then
    value = facts.content_of(value --[[@as sg.Tensor]])
    if not value then return nil end
  end
  if type(value) ~= "table" then return ("%q"):format(value) end
  local items = {}
  for position, item in ipairs(value) do
    items[position] = spell(item)
    if not items[position] then return nil end
  end
  return "[" .. table.concat(items, ",") .. "]"
end

---An operator that the registry lacks may be random. Each reader has its own copy of a quantizing node on purpose.
---@param sweep simplify.Sweep
---@param node sg.Node
---@return boolean
local function may_merge(sweep, node)
  local op, known = node.op, sweep.shared.may_merge
  if known[op] == nil then
    local is_registered = sg.find_op(op:find(":") and op or sweep.graph.format .. ":" .. op) ~= nil
    known[op] = is_registered and not node:is("@quantizing", "@quantize", "@dequantize", "@may_vary", "@random")
  end
  return known[op]
end

---@param sweep simplify.Sweep
---@param node sg.Node
---@return string?
local function signature_of(sweep, node)
  local inputs, attrs, words = node.inputs, {}, { node.op .. ("%q"):format(node.entry or "") }
  for position, input in ipairs(inputs) do
    words[position + 1] = tostring(id_of(sweep, input))
  end
  for _, output in ipairs(node.outputs) do
    -- Only its declaration may say to which type a node converts.
    words[#words + 1] = output and (sweep.traits.declares_quantization and output.dtype or "+") or "-"
  end
  for key, value in pairs(node.attrs) do
    local text = spell(value)
    if not text then return nil end
    attrs[#attrs + 1] = ("%q%s"):format(key, text)
  end
  table.sort(attrs)
  return table.concat(words, " ") .. table.concat(attrs)
end

---Few nodes have the operator and the first input of another, and the rest are spared their signatures.
---@param sweep simplify.Sweep
---@param node sg.Node
---@return boolean
local function has_rival(sweep, node)
  local op, first = node.op, id_of(sweep, node.inputs[1])
  local lone = sweep.lone[op] or {}
  local rival = lone[first]
  sweep.lone[op], lone[first] = lone, rival == nil and node
  local signature = rival and signature_of(sweep, rival)
  if rival and signature then sweep.met[signature] = rival end
  return rival ~= nil
end

---@param sweep simplify.Sweep
---@param node sg.Node
function duplicates.merge(sweep, node)
  local signature = may_merge(sweep, node) and has_rival(sweep, node) and signature_of(sweep, node)
  if not signature then return end
  sweep.met[signature] = sweep.met[signature] or node
  if sweep.met[signature] == node then return end
  local kept = sweep.met[signature].outputs
  for index, output in ipairs(node.outputs) do
    if output and sweep:may_replace(output, kept[index]) then sweep:replace(output, kept[index]) end
  end
end

return duplicates
