-- Notices slips: code that runs without an error, but cannot mean what its author meant, such as a misspelt
-- attribute. Each draws one warning. A correct strategy must draw none, so a doubtful case is let pass.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local slips = {}

-- Code that takes a node or a value asks for these to tell which it has.
local TELLING_FIELDS = { node = true, outputs = true }

-- Shorter names, such as ONNX's X and W, are all near each other.
local SHORTEST_NAME = 3

-- A name that so many operators have, such as "axis", may well be asked of every node.
local COMMON_NAME = 20

---What is noticed during one run.
---@class sg.Slips
---@field found { text: string, option: string? }[]
---@field is_found table<string, true> by place and name
---@field is_own_option table<any, true>
---@field meant table<string, string|false> near spellings, by kind, operator and name
---@field outer function? that watches the run around this one
local Slips = {}
Slips.__index = Slips

---A slip recurs at every node, so its words are made only the first time.
---@param place string?
---@param name string
---@param words fun(): string
---@param option string? that it is about
function Slips:add(place, name, words, option)
  if not place or self.is_found[place .. " " .. name] then return end
  self.is_found[place .. " " .. name] = true
  table.insert(self.found, { text = place .. ": " .. words(), option = option })
end

---@param level integer of the code that asked, as the caller counts
---@return string? place nil for sgengine's own code
local function place_at(level)
  local frame = debug.getinfo(level + 1, "Sl")
  local is_users = frame and frame.currentline > 0 and not fields.is_own_source(frame.source)
  return is_users and ("%s:%d"):format(frame.short_src, frame.currentline) or nil
end

---@param callback function
---@return string?
local function place_of(callback)
  local info = debug.getinfo(callback, "S")
  return not fields.is_own_source(info.source) and ("%s:%d"):format(info.short_src, info.linedefined) or nil
end

---@param op string
---@param kind "params"|"inputs"
---@return table<string, true>
local function names_of(op, kind)
  return tables.set(tables.map(core.find_op(op)[kind], function(entry) return entry.name end))
end

---One function may serve a whole group, or both formats, and ask each operator for the names of all.
---@param record sg.core.OpRecord
---@return string[] operators that share a group or a name with it
local function kin_of(record)
  local kin, name = {}, record.name:match("[^:]*$"):lower()
  for _, group in ipairs(record.groups) do
    tables.append(kin, core.op_names("@" .. group))
  end
  for _, op in ipairs(core.op_names()) do
    if op:match("[^:]*$"):lower() == name then table.insert(kin, op) end
  end
  return kin
end

---@param op string
---@param kind "params"|"inputs"
---@param name string
---@return string|false meant
local function find_meant(op, kind, name)
  local record = #name >= SHORTEST_NAME and core.find_op(op)
  local nearest = record and spelling.nearest(name, names_of(op, kind))
  if not (record and nearest) or nearest == name then return false end
  for _, other in ipairs(kin_of(record)) do
    if names_of(other, kind)[name] then return false end
  end
  local owners = 0
  for _, other in ipairs(core.op_names()) do
    if names_of(other, kind)[name] then owners = owners + 1 end
  end
  return owners < COMMON_NAME and nearest
end

-- The methods below are reached through core.note_slip. Above each lie the watcher, a function in C, and then the
-- code that asked, unless more of sgengine's functions come between.
local ASKER = 4

---@param kind "params"|"inputs"
---@param noun string
---@param level integer of the code that asked
---@return fun(self: sg.Slips, node: sg.Node, name: string)
local function name_checker(kind, noun, level)
  return function(self, node, name)
    local op = core.op_key(node)
    local key = kind .. " " .. op .. " " .. name
    if self.meant[key] == nil then self.meant[key] = find_meant(op, kind, name) end
    if not self.meant[key] then return end
    self:add(place_at(level), noun .. " " .. name, function()
      return ("%s has no %s '%s'; did you mean '%s'?"):format(node.op, noun, name, self.meant[key])
    end)
  end
end

Slips.param, Slips.input = name_checker("params", "attribute", ASKER + 2), name_checker("inputs", "input", ASKER)

---@param type_name string
---@param name string
---@return string
local function field_advice(type_name, name)
  if type_name == "sg.Node" and core.types["sg.Value"].getters[name] then
    return ("its values have one, as in node.outputs[1].%s"):format(name)
  end
  local known = tables.merge(tables.merge({}, core.types[type_name].getters), core.types[type_name].methods)
  local first_word = name:match("^[^_]*")
  return spelling.advice(known[first_word] and first_word or name, known)
end

---@param object userdata
---@param name any
function Slips:field(object, name)
  local type_name = getmetatable(object) --[[@as string]]
  if type(name) ~= "string" or TELLING_FIELDS[name] or name:find("^_") or not core.types[type_name] then return end
  self:add(place_at(ASKER), "field " .. name, function()
    return ("a %s has no field '%s'; %s"):format(type_name:match("%w*$"):lower(), name, field_advice(type_name, name))
  end)
end

---A name or an attribute is a fair way to say yes. Words are a reason that has lost its `false`.
---@param callback function
---@param text string
function Slips:answer(callback, text)
  if not (text:find("%a %a") or text:find("^unsupported") or text == "false" or text == "no") then return end
  self:add(place_of(callback), "answer", function()
    return ("a string counts as true; to refuse, write return false, %q"):format(text)
  end)
end

---@param callback any
function Slips:method(callback)
  if type(callback) ~= "function" or debug.getlocal(callback, 1) ~= "self" then return end
  self:add(place_of(callback), "self", function() return "a callback gets no self; define it with a dot, not a colon" end)
end

---@param options table
---@param name any
function Slips:option(options, name)
  if type(name) ~= "string" then return end
  local function words() return ("the option '%s' is not declared; %s"):format(name, spelling.advice(name, options)) end
  self:add(place_at(ASKER + 1), "option " .. name, words, name)
end

---A strategy that writes to its options keeps something of its own there.
---@param name any
function Slips:own_option(_, name) self.is_own_option[name] = true end

---The metatable of options that are all declared, so that no other can be given.
slips.DECLARED_OPTIONS = {
  __index = function(options, name) core.note_slip("option", options, name) end,
  __newindex = function(options, name, value)
    rawset(options, name, value)
    core.note_slip("own_option", options, name)
  end,
}

---@return string[]
function Slips:warnings()
  local warnings = {}
  for _, slip in ipairs(self.found) do
    if not self.is_own_option[slip.option] then table.insert(warnings, slip.text) end
  end
  return warnings
end

function Slips:__close() core.watch_slips(self.outer) end

---Starts to notice slips, until the result is closed.
---@return sg.Slips
function slips.watch()
  local noticed = setmetatable({ found = {}, is_found = {}, is_own_option = {}, meant = {} }, Slips)
  -- This is no tail call, as the levels are counted.
  noticed.outer = core.watch_slips(function(kind, ...) noticed[kind](noticed, ...) end)
  return noticed
end

return slips
