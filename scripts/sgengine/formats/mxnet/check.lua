-- Checks an MXNet node against its operator.
local attr_text = require("sgengine.util.attr_text")
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local counted = terminal.count

---@param node sg.Node
---@return string? fault
local function arity_fault(node)
  local input_count = core.expected_inputs(node)
  if input_count and core.input_count(node) ~= input_count then
    return ("expected %s, got %d"):format(counted(input_count, "input"), core.input_count(node))
  end
  local all = bodies.of(node)
  if node.op ~= "_CachedOp" then return nil end
  if #all ~= 1 then return ("expected one subgraph, got %d"):format(#all) end
  if core.fits_body(node) then return nil end
  return ("its subgraph has %s and %s, but the node has %d and %d"):format(
    counted(#all[1].inputs, "input"),
    counted(#all[1].outputs, "output"),
    #node.inputs,
    #node.outputs
  )
end

---@param node sg.Node
---@param record sg.core.OpRecord
---@param faults string[]
local function add_attr_faults(node, record, faults)
  local attrs, types = node.attrs, {}
  for _, param in ipairs(record.params) do
    types[param.name] = param.type
    if param.required and not attrs[param.name] then
      faults[#faults + 1] = ("expected the attribute '%s'"):format(param.name)
    end
  end
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    if types[key] then
      faults[#faults + 1] = attr_text.fault(key, attrs[key], types[key])
    elseif record.hides_other_attrs and key ~= record.key_var_num_args and not key:find("^__.+__$") then
      faults[#faults + 1] = ("unknown attribute '%s'; %s"):format(key, spelling.advice(key, types))
    end
  end
end

---@param node sg.Node
---@param record sg.core.OpRecord?
---@return string[] faults
return function(node, record)
  local faults = { arity_fault(node) }
  if record then add_attr_faults(node, record, faults) end
  return faults
end
