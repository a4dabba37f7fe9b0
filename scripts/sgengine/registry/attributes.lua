-- The attributes of operators and groups. The engine's registry holds them, and decides which of several
-- settings wins. This file checks what users set, and gives the registry the formats' built-in rules.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local tables = require("sgengine.util.tables")
local undo = require("sgengine.util.undo")

local attributes = { OP_LEVEL = 10, GROUP_LEVEL = 1, DEFAULT_LEVEL = 0 }

---An operator's canonical name, or "@" and a group's.
---@alias sg.Owner string

local BUILT_IN_TYPES = { infer_shape = "function", infer_type = "function" }

---@type table<string, string> the Lua type of each attribute that a user has set
local types = {}

---@type table<string, true> the formats whose built-in attributes the registry has
local is_loaded = {}

---@type table<string, true> the operators that have been given their default for `flops`
local has_flops = {}

function attributes.reset()
  types, is_loaded, has_flops = {}, {}, {}
end

---@param name string? of a format
local function load_format(name)
  if not name or is_loaded[name] then return end
  for _, it in ipairs(formats.named(name).built_ins()) do
    core.set_attribute(it.owner, it.name, it.level or attributes.DEFAULT_LEVEL, it.value, name)
  end
  is_loaded[name] = true
end

---The default is the operator's own even if it follows from a group, so that two groups can never tie.
---@param op string
local function load_flops(op)
  local record, format = core.find_op(op), core.format_of_op(op)
  if not (record and format) or has_flops[record.name] then return end
  local rule = formats.flops_rule(formats.named(format), record.name, record.groups)
  if rule then core.set_attribute(record.name, "flops", attributes.DEFAULT_LEVEL, rule, format) end
  has_flops[record.name] = rule and true
end

---Most runs never ask for a rule, and so never load any. A group has members of every format.
---@param owner sg.Owner
---@param name string? of the one attribute that is wanted
local function load_built_ins(owner, name)
  if (name or "flops") == "flops" and not owner:find("^@") then load_flops(owner) end
  if name and not BUILT_IN_TYPES[name] then return end
  if not owner:find("^@") then return load_format(core.format_of_op(owner)) end
  for _, format in ipairs(core.format_names()) do
    load_format(format)
  end
end

---@param op string
---@param name string
---@return any value
---@return integer level 0 for a default, and if it is not set
---@return boolean is_built_in
function attributes.of_op(op, name)
  load_built_ins(op, name)
  local value, level, is_built_in = core.attribute(op, name)
  return value, level or 0, is_built_in or false
end

---@param group sg.Owner
---@param name string
---@return any
function attributes.of_group(group, name)
  load_built_ins(group, name)
  return (core.attribute(group, name))
end

---@param op string
---@return string[] names of all that it has, from its groups too
function attributes.names(op)
  load_built_ins(op)
  local names = core.attribute_levels(op)
  for _, group in ipairs(assert(core.find_op(op)).groups) do
    for name in pairs(core.attribute_levels("@" .. group)) do
      if core.attribute(op, name) ~= nil then names[name] = {} end
    end
  end
  return tables.sorted_keys(names)
end

---@param op string
---@param name string
---@param joining sg.Owner?
---@return string? fault
local function tie(op, name, joining)
  local _, level, _, winner, rival = core.attribute(op, name, joining)
  local message = "%s would get '%s' at level %d from both %s and %s; set it at a higher level"
  return rival and message:format(op, name, level, winner, rival)
end

---@param op string
---@param group sg.Owner
---@return string? fault why the operator cannot join the group
function attributes.joining_fault(op, group)
  load_built_ins(op)
  for _, name in ipairs(tables.sorted_keys(core.attribute_levels(group))) do
    local fault = tie(op, name, group)
    if fault then return fault end
  end
  return nil
end

attributes.unset = core.unset_attribute

---Changes nothing if there is a fault.
---@param owner sg.Owner
---@param name string
---@param value any
---@param level integer
---@return string? fault
function attributes.set(owner, name, value, level)
  load_built_ins(owner, name)
  local expected = BUILT_IN_TYPES[name] or types[name] or type(value)
  if type(value) ~= expected then
    return ("expected '%s' to be a %s, as it is on other operators, got %s"):format(name, expected, type(value))
  end
  if (core.attribute_levels(owner)[name] or {})[level] then
    return ("%s has '%s' at level %d already; set it at a higher level"):format(owner, name, level)
  end
  core.set_attribute(owner, name, level, value)
  for _, op in ipairs(owner:find("^@") and core.op_names(owner) or { owner }) do
    local fault = tie(op, name)
    if fault then
      attributes.unset(owner, name, level)
      return fault
    end
  end
  local type_before = types[name]
  types[name] = expected
  undo.note(function()
    attributes.unset(owner, name, level)
    types[name] = type_before
  end)
  return nil
end

return attributes
