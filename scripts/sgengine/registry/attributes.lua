-- The attributes of operators and groups, with nnvm's priority levels. An operator's value is worked
-- out from its own settings and those of its groups, so it does not matter which came first.
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

local attributes = { OP_LEVEL = 10, GROUP_LEVEL = 1 }

---An operator's canonical name, or "@" and a group's.
---@alias sg.Owner string

---@type table<sg.Owner, table<string, table<integer, any>>>? by name and level; nil until it is needed
local settings

---@type table<string, string> the Lua type of each attribute
local types

---@type table<string, table<string, any>> by attribute and operator; false where there is none
local resolved = {}

---@type table<function, true>
local built_in_rules = {}

---It rises with every change to the registry, so that what was inferred before can be dropped.
attributes.version = 0

function attributes.note_change()
  resolved, attributes.version = {}, attributes.version + 1
end

function attributes.reset()
  settings = nil
  attributes.note_change()
end

---@param owner sg.Owner
---@param name string
---@return table<integer, any> levels
local function levels_of(owner, name)
  ---@cast settings -?
  settings[owner] = settings[owner] or {}
  settings[owner][name] = settings[owner][name] or {}
  return settings[owner][name]
end

---Most runs never ask for an attribute, and so never load the rules of MXNet's operators.
local function load_built_in()
  if settings then return end
  settings, types = {}, { infer_shape = "function", infer_type = "function" }
  for owners, given in pairs(require("sgengine.formats.mxnet.rules")) do
    for owner in owners:gmatch("%S+") do
      for name, value in pairs(given) do
        levels_of(owner, name)[owner:find("^@") and attributes.GROUP_LEVEL or attributes.OP_LEVEL] = value
        built_in_rules[value] = true
      end
    end
  end
end

---@param op string
---@param joining string? a group to count as well
---@return sg.Owner[]
local function owners_of(op, joining)
  local record = core.find_op(op)
  local owners = tables.map(record and record.groups or {}, function(group) return "@" .. group end)
  table.insert(owners, 1, record and record.name or op)
  owners[#owners + 1] = joining
  return owners
end

---@param owners sg.Owner[]
---@param name string
---@return any value
---@return integer level 0 if it is not set
---@return sg.Owner? winner
---@return sg.Owner? rival another that has set it at the same level
local function highest(owners, name)
  load_built_in()
  local value, top, winner, rival = nil, 0, nil, nil
  for _, owner in ipairs(owners) do
    for level, candidate in pairs(settings and settings[owner] and settings[owner][name] or {}) do
      -- ONNX's broadcasting operators are elementwise too, and the narrower group wins.
      local is_wider = winner == "@broadcast" and owner == "@elementwise" and owners[1]:find("^onnx:")
      if level == top and owner ~= winner and not is_wider then rival = owner end
      if level > top then
        value, top, winner, rival = candidate, level, owner, nil
      end
    end
  end
  return value, top, winner, rival
end

---@param op string
---@param name string
---@return any value
---@return integer level
function attributes.of_op(op, name)
  local value, level = highest(owners_of(op), name)
  return value, level
end

---@param group sg.Owner
---@param name string
---@return any
function attributes.of_group(group, name) return (highest({ group }, name)) end

---As `of_op`, but quick enough to ask for every node.
---@param op string
---@param name string
---@return any
function attributes.rule(op, name)
  resolved[name] = resolved[name] or {}
  if resolved[name][op] == nil then resolved[name][op] = attributes.of_op(op, name) or false end
  return resolved[name][op] or nil
end

---@param rule function
---@return boolean
function attributes.is_built_in(rule) return built_in_rules[rule] or false end

---@param op string
---@return string[] names of all that it has, from its groups too
function attributes.names(op)
  load_built_in()
  local names = {}
  for _, owner in ipairs(owners_of(op)) do
    for name, levels in pairs(settings and settings[owner] or {}) do
      if next(levels) then names[name] = true end
    end
  end
  return tables.sorted_keys(names)
end

---@param op string
---@param name string
---@param joining string?
---@return string? fault
local function tie(op, name, joining)
  local _, level, winner, rival = highest(owners_of(op, joining), name)
  if not rival then return nil end
  return ("%s would get '%s' at level %d from both %s and %s; set it at a higher level"):format(
    op,
    name,
    level,
    winner,
    rival
  )
end

---@param op string
---@param group sg.Owner
---@return string? fault why the operator cannot join the group
function attributes.joining_fault(op, group)
  load_built_in()
  for _, name in ipairs(tables.sorted_keys(settings and settings[group] or {})) do
    local fault = tie(op, name, group)
    if fault then return fault end
  end
  return nil
end

---@param owner sg.Owner
---@param name string
---@param level integer
function attributes.unset(owner, name, level)
  levels_of(owner, name)[level] = nil
  attributes.note_change()
end

---Changes nothing if there is a fault.
---@param owner sg.Owner
---@param name string
---@param value any
---@param level integer
---@return string? fault
function attributes.set(owner, name, value, level)
  load_built_in()
  if type(value) ~= (types[name] or type(value)) then
    return ("expected '%s' to be a %s, as it is on other operators, got %s"):format(name, types[name], type(value))
  end
  if levels_of(owner, name)[level] ~= nil then
    return ("%s has '%s' at level %d already; set it at a higher level"):format(owner, name, level)
  end
  levels_of(owner, name)[level] = value
  for _, op in ipairs(owner:find("^@") and core.op_names(owner) or { owner }) do
    local fault = tie(op, name)
    if fault then
      attributes.unset(owner, name, level)
      return fault
    end
  end
  types[name] = type(value)
  attributes.note_change()
  return nil
end

return attributes
