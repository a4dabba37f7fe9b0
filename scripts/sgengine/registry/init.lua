-- sg.op and sg.op_group, whose objects stand for entries of the engine's registry.
local arguments = require("sgengine.registry.arguments")
local attributes = require("sgengine.registry.attributes")
local built_in = require("sgengine.registry.built_in")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local meanings = require("sgengine.meanings")
local signature = require("sgengine.registry.signature")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")
local undo = require("sgengine.util.undo")

local registry = {}

---@class sg.OpBody
---@field name? string
---@field inputs? sg.InputName[]
---@field aux? sg.InputName[] the inputs after those, which it writes
---@field outputs? string[]|{ counted_by: string }
---@field infer_shape? fun(node: sg.Node, shapes: sg.Shape[], outputs: sg.Shape[]): sg.Shape[]?, sg.Shape[]?
---@field infer_type? fun(node: sg.Node, dtypes: string[], outputs: string[]): string[]?, string[]?
---@field [string] any

---@class sg.Op
---@field name string
---@field description string?
---@field arguments sg.Argument[]
---@field body (fun(): sg.OpBody)?
---@field return_type string?
---@field key_var_num_args string?
---@field aliases string[]
---@field groups string[]
local Op = {}

---@class sg.OpGroup
---@field group_name string
---@field members string[]
local Group = {}

local BODY_FIELDS = { name = true, inputs = true, aux = true, outputs = true, infer_shape = true, infer_type = true }

---@class sg.OpEntry
---@field object sg.Op
---@field is_built_in boolean
---@field is_fixed boolean whether it is built in and not provisional, so that its inputs and arguments are taken
---@field body function?
---@field body_fields table?

---What is kept of each operator that has been looked up, by its canonical name.
---@type table<string, sg.OpEntry>
local entries = {}

---@type table<string, sg.OpGroup>
local groups = {}

---@param object table
---@param key any
local function refuse_assignment(object, key) core.fail(("cannot set '%s' on %s; use its methods"):format(key, object)) end

local OpMeta = { __newindex = refuse_assignment, __tostring = function(op) return "operator " .. op.name end }

---@param op any
---@return sg.OpEntry
local function entry_of(op)
  if getmetatable(op) ~= OpMeta then core.fail("expected an operator before the colon, as in op:describe(...)") end
  local entry = entries[op.name]
  if not entry or entry.object ~= op then core.fail(("%s is from before sg.reset()"):format(op)) end
  return entry
end

---@param op sg.Op
---@param key any
---@return any
function OpMeta.__index(op, key)
  if Op[key] then return Op[key] end
  local entry, record = entry_of(op), assert(core.find_op(op.name))
  if key == "body" then return entry.body end
  if key == "description" and entry.is_built_in then return built_in.description(record) end
  if key == "return_type" and entry.is_built_in then return record.return_type or "NDArray-or-Symbol" end
  if key == "arguments" then return arguments.list(record, entry.is_built_in) end
  local is_public = { description = true, return_type = true, key_var_num_args = true, aliases = true, groups = true }
  return is_public[key] and record[key] or nil
end

---@param name string canonical
---@param is_built_in boolean
---@return sg.Op
local function object_of(name, is_built_in)
  if not entries[name] then
    local body = is_built_in and built_in.body(name) or nil
    local object = setmetatable({ name = name }, OpMeta)
    local is_fixed = is_built_in and not core.find_op(name).is_provisional
    entries[name] = { object = object, is_built_in = is_built_in, is_fixed = is_fixed, body = body }
  end
  return entries[name].object
end

---@param subject sg.Op|sg.OpGroup
---@param fault string?
local function check(subject, fault)
  if fault then core.fail(("%s: %s"):format(subject, fault)) end
end

---@param op sg.Op
---@return sg.Op
local function changed(op)
  signature.update(op.name, entry_of(op).is_fixed)
  return op
end

---@param op sg.Op
---@param field string
---@param text any
---@return sg.Op
local function set_text(op, field, text)
  entry_of(op)
  check(op, fields.text_fault("the " .. field, text))
  core.set_op_text(op.name, field, text)
  return field == "key_var_num_args" and changed(op) or op
end

---@param description string
---@return sg.Op
function Op:describe(description) return set_text(self, "description", description) end

---@param return_type string
---@return sg.Op
function Op:set_return_type(return_type) return set_text(self, "return_type", return_type) end

---@param key string the attribute that holds the number of a node's inputs
---@return sg.Op
function Op:set_key_var_num_args(key) return set_text(self, "key_var_num_args", key) end

---@param list sg.Argument[]
---@return sg.Op
function Op:add_arguments(list)
  local is_fixed = entry_of(self).is_fixed
  check(self, fields.list_fault("the arguments", list))
  local taken = arguments.taken_names(assert(core.find_op(self.name)), is_fixed)
  local checked = tables.map(list, function(given)
    local argument, fault = arguments.check(given)
    check(self, fault)
    ---@cast argument -?
    check(self, taken[argument.name] and ("it has an argument '%s' already"):format(argument.name) or nil)
    taken[argument.name] = true
    return argument
  end)
  for _, it in ipairs(checked) do
    local hides_others = not is_fixed and not signature.is_tensor_type(it.type)
    core.add_op_param(self.name, it.name, it.type, it.default, it.description, it.required, hides_others)
    undo.note(function() core.remove_op_param(self.name, it.name) end)
  end
  return changed(self)
end

---@param name string
---@param type_name string
---@param description? string
---@param settings? { default: any, required: boolean? }
---@return sg.Op
function Op:add_argument(name, type_name, description, settings)
  entry_of(self)
  check(self, settings ~= nil and fields.type_fault("the settings", settings, "table") or nil)
  return self:add_arguments({
    tables.merge({ name = name, type = type_name, description = description }, settings or {}),
  })
end

---@param alias string
---@return sg.Op
function Op:add_alias(alias)
  entry_of(self)
  check(self, fields.name_fault("the alias", alias))
  core.add_op_alias(self.name, alias)
  return changed(self)
end

---@param name any
---@param value any
---@param level any
---@return string? fault
local function setting_fault(name, value, level)
  local fault = fields.name_fault("an attribute's name", name)
  if fault then return fault end
  if value == nil then return ("expected a value for '%s'"):format(name) end
  if math.type(level) ~= "integer" or level < 1 then return ("expected a level of 1 or more, got %s"):format(level) end
  return signature.fault(name, value)
end

---@param op sg.Op
---@param name string
---@param value any
---@param level integer
---@return string? fault
local function set_on_op(op, name, value, level)
  local is_taken = entry_of(op).is_fixed and signature.NAMES[name] and level == attributes.OP_LEVEL
  return setting_fault(name, value, level)
    or is_taken and ("it has '%s' at level %d already; set it at a higher level"):format(name, level)
    or attributes.set(op.name, name, value, level)
end

---@param name string
---@param value any
---@param plevel? integer the highest level wins; 10 by default
---@return sg.Op
function Op:set_attr(name, value, plevel)
  entry_of(self)
  check(self, set_on_op(self, name, value, plevel or attributes.OP_LEVEL))
  return changed(self)
end

---@param name string
---@return any
function Op:get_attr(name)
  local entry = entry_of(self)
  check(self, fields.type_fault("an attribute's name", name, "string"))
  local value = attributes.of_op(self.name, name)
  local is_in_record = signature.NAMES[name] and (entry.is_fixed or entry.is_built_in and value == nil)
  return is_in_record and signature.read(assert(core.find_op(self.name)))[name] or value
end

---@param op sg.Op
---@param old table the fields that are set now
---@param new table
---@return string? fault after which the old fields are set again
local function swap_body_fields(op, old, new)
  for name in pairs(old) do
    if name ~= "name" then attributes.unset(op.name, name, attributes.OP_LEVEL) end
  end
  local done = {}
  for _, name in ipairs(tables.sorted_keys(new)) do
    local meant = not BODY_FIELDS[name] and spelling.nearest(tostring(name), BODY_FIELDS)
    -- Any other name is an attribute of the user's own.
    local fault = meant
      and meant:sub(1, 5) == name:sub(1, 5)
      and ("its body has '%s'; did you mean '%s'?"):format(name, meant)
      or name ~= "name" and set_on_op(op, name, new[name], attributes.OP_LEVEL)
    if fault then
      swap_body_fields(op, done, old)
      return fault
    end
    done[name] = true
  end
  return nil
end

---The body is called at once. Each of its fields but `name` becomes an attribute.
---@param body fun(): sg.OpBody
---@return sg.Op
function Op:set_body(body)
  local entry = entry_of(self)
  check(self, fields.type_fault("the body", body, "function"))
  local given = body()
  check(self, fields.type_fault("what its body gives", given, "table"))
  check(self, swap_body_fields(self, entry.body_fields or {}, given))
  entry.body, entry.body_fields = body, tables.merge({}, given)
  return changed(self)
end

---Raises unless the body gives the operator's own name.
---@return sg.Op
function Op:check_name()
  local entry = entry_of(self)
  local given = entry.body_fields or entry.body and entry.body()
  check(self, not given and "expected set_body before check_name" or nil)
  ---@cast given -?
  local is_own = given.name == self.name or given.name == self.name:match(":(.*)")
  check(self, not is_own and ("expected its body to have that name, got '%s'"):format(given.name) or nil)
  return self
end

local GroupMeta = { __newindex = refuse_assignment, __tostring = function(it) return "group @" .. it.group_name end }

---@param group sg.OpGroup
---@param key any
---@return any
function GroupMeta.__index(group, key)
  if key ~= "members" then return Group[key] end
  local members = core.op_names("@" .. group.group_name)
  table.sort(members)
  return members
end

---@param group any
---@return sg.Owner
local function owner_of(group)
  if getmetatable(group) ~= GroupMeta then core.fail("expected a group before the colon, as in group:set_attr(...)") end
  return "@" .. group.group_name
end

---@param group string|sg.OpGroup
---@return sg.Op
function Op:include(group)
  entry_of(self)
  local owner = owner_of(getmetatable(group) == GroupMeta and group or registry.group(group --[[@as string]]))
  if tables.set(self.groups)[owner:sub(2)] then return self end
  check(self, attributes.joining_fault(self.name, owner))
  core.add_op_group(self.name, owner:sub(2))
  undo.note(function() core.remove_op_group(self.name, owner:sub(2)) end)
  return changed(self)
end

---@param op string
---@param group string
local function leave_group(op, group)
  core.remove_op_group(op, group)
  undo.note(function() core.add_op_group(op, group) end)
end

---@param name string
---@param read? fun(node: sg.Node): table gives the fields that differ from their defaults
---@return sg.Op
function Op:set_meaning(name, read)
  entry_of(self)
  check(self, meanings.giving_fault(self.name, name, read))
  local former = meanings.built_in_name(self.name)
  self:include(name)
  if former and former ~= name then leave_group(self.name, former) end
  meanings.give(self.name, name, read)
  return self
end

---Sets it for every member, those that join later too.
---@param name string
---@param value any
---@param plevel? integer 1 by default, so that an operator's own value wins
---@return sg.OpGroup
function Group:set_attr(name, value, plevel)
  local owner, level = owner_of(self), plevel or attributes.GROUP_LEVEL
  check(self, setting_fault(name, value, level) or attributes.set(owner, name, value, level))
  if not signature.NAMES[name] then return self end
  for _, member in ipairs(self.members) do
    changed(object_of(member, true))
  end
  return self
end

---@param name string
---@return any
function Group:get_attr(name) return attributes.of_group(owner_of(self), name) end

---Looks an operator up by its name or an alias.
---@param name string
---@return sg.Op?
function registry.find(name)
  fields.check_argument("sg.find_op", "name", name, "string")
  local record = core.find_op(name)
  return record and object_of(record.name, true)
end

---Gives the operator of that name, which is registered if there is none.
---@param name string
---@return sg.Op
function registry.op(name)
  fields.check("sg.op", fields.name_fault("the name", name))
  local found = registry.find(name)
  if found then return found end
  core.define_op(name)
  return object_of(assert(core.find_op(name)).name, false)
end

---@param name string with or without its "@"
---@return sg.OpGroup
function registry.group(name)
  local bare = type(name) == "string" and name:gsub("^@", "") or name
  fields.check("sg.op_group", fields.name_fault("the group's name", bare))
  groups[bare] = groups[bare] or setmetatable({ group_name = bare }, GroupMeta)
  return groups[bare]
end

function registry.reset()
  entries = {}
  core.reset_registry()
  attributes.reset()
  meanings.reset()
end

return registry
