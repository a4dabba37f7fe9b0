-- The attributes `inputs`, `aux` and `outputs`. Readers and editors need what they say, so it is
-- copied into the operator's record in the engine whenever it may have changed.
local attr_text = require("sgengine.util.attr_text")
local attributes = require("sgengine.registry.attributes")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local tables = require("sgengine.util.tables")

---A name, or that of an input that exists only when a parameter has a value.
---@alias sg.InputName string|{ [1]: string, when: string, is: any }

local signature = { NAMES = { inputs = true, aux = true, outputs = true } }

local TENSOR_TYPES = { NDArray = true, Symbol = true, ["NDArray-or-Symbol"] = true }

---MXNet declares an operator's inputs as arguments of these types.
---@param type_name string
---@return boolean
function signature.is_tensor_type(type_name) return TENSOR_TYPES[type_name:gsub("%[%]$", "")] or false end

---@param entry any
---@return boolean
local function is_conditional(entry)
  return type(entry) == "table"
    and type(entry[1]) == "string"
    and type(entry.when) == "string"
    and (entry.is == nil or attr_text.write(entry.is) ~= nil)
end

---@param name string
---@param value any
---@return string? fault
function signature.fault(name, value)
  if not signature.NAMES[name] then return nil end
  if type(value) ~= "table" then return fields.type_fault(name, value, "table") end
  if name == "outputs" and type(value.counted_by) == "string" then return nil end
  for key, entry in pairs(value) do
    if math.type(key) ~= "integer" or not (type(entry) == "string" or name ~= "outputs" and is_conditional(entry)) then
      return ("expected %s to be a list of names"):format(name)
    end
  end
  return name == "outputs" and #value == 0 and "expected at least one name in outputs" or nil
end

---@param record sg.core.OpRecord
---@return table<string, table> attributes as the engine has them now
function signature.read(record)
  local given = { inputs = {}, aux = {}, outputs = {} }
  for _, input in ipairs(record.inputs) do
    local entry = input.only_if and { input.name, when = input.only_if, is = input.equals } or input.name
    if not input.last_opset then table.insert(input.is_state and given.aux or given.inputs, entry) end
  end
  for index = 1, record.output_count do
    given.outputs[index] = record.output_count == 1 and "output" or "output" .. index - 1
  end
  return given
end

---@param record sg.core.OpRecord
---@return string[]? names nil unless the arguments say how many inputs there are
local function tensor_arguments(record)
  local names = {}
  for _, param in ipairs(record.params) do
    if param.type:find("%[%]$") and not record.key_var_num_args then return nil end
    if signature.is_tensor_type(param.type) then names[#names + 1] = param.name end
  end
  return names[1] and names
end

---@param entries sg.InputName[]
---@param is_state boolean
---@return sg.core.OpInput[]
local function engine_inputs(entries, is_state)
  return tables.map(entries, function(entry)
    if type(entry) == "string" then return { name = entry, is_state = is_state } end
    local equals = attr_text.write(entry.is == nil or entry.is)
    return { name = entry[1], only_if = entry.when, equals = equals, is_state = is_state }
  end)
end

---@param op string
---@param is_built_in boolean if so, what it has stands at an operator's own level
function signature.update(op, is_built_in)
  local given, record = {}, assert(core.find_op(op))
  for name in pairs(signature.NAMES) do
    local value, level = attributes.of_op(op, name)
    if not is_built_in or level > attributes.OP_LEVEL then given[name] = value end
  end
  local present = is_built_in and (given.inputs or given.aux) and signature.read(record) or {}
  local inputs = given.inputs or present.inputs or not is_built_in and tensor_arguments(record)
  if inputs then
    local states = engine_inputs(given.aux or present.aux or {}, true)
    core.set_op_inputs(op, tables.append(engine_inputs(inputs, false), states))
  end
  if given.outputs then core.set_op_outputs(op, given.outputs.counted_by or #given.outputs) end
end

return signature
