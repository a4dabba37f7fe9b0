-- Notices code that runs without an error, but cannot mean what its author meant, such as a misspelt
-- attribute. Each draws one warning. A correct strategy must draw none, so a doubtful case is let pass.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local mistakes = {}

local function names() return require("sgengine.strategy.meant_names") end

-- Code that takes a node or a value asks for these to tell which it has.
local TELLING_FIELDS = { node = true, outputs = true }

-- A question passes through these files on its way here.
local ON_THE_WAY = tables.set({ fields.OWN_FOLDER .. "strategy/mistakes.lua", fields.OWN_FOLDER .. "api/objects.lua" })

---What is noticed during one run.
---@class sg.Mistakes
---@field found { text: string, option: string? }[]
---@field is_found table<string, true> by place and name
---@field is_own_option table<any, true>
---@field meant table<string, sg.MeantName|false> by kind, operator and name
---@field is_judged table<string, true> by place, and the key in `meant`
---@field outer function? that watches the run around this one
local Mistakes = {}
Mistakes.__index = Mistakes

---A mistake recurs at every node, so its words are made only the first time.
---@param place string?
---@param name string
---@param words fun(): string
---@param option string? that it is about
function Mistakes:add(place, name, words, option)
  if not place or self.is_found[place .. " " .. name] then return end
  self.is_found[place .. " " .. name] = true
  table.insert(self.found, { text = place .. ": " .. words(), option = option })
end

---@return string? place of the code that asked; nil for sgengine's own
local function place_of_asker()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.currentline > 0 and not ON_THE_WAY[frame.source] then
      return not fields.is_own_source(frame.source) and ("%s:%d"):format(frame.short_src, frame.currentline) or nil
    end
  end
  return nil
end

---@param callback function
---@return string?
local function place_of(callback)
  local info = debug.getinfo(callback, "S")
  return not fields.is_own_source(info.source) and ("%s:%d"):format(info.short_src, info.linedefined) or nil
end

---@param op string as the registry names it
---@param kind "params"|"inputs"
---@param name string that a node of that operator was asked for, and lacks
function Mistakes:missing(op, kind, name)
  local key = kind .. " " .. op .. " " .. name
  -- The search for a name is slow, and sgengine's own rules need none.
  local place = self.meant[key] ~= false and place_of_asker()
  if not place then return end
  if self.meant[key] == nil then self.meant[key] = not name:find("^__") and names().meant(op, kind, name) end
  local meant = self.meant[key]
  if not meant or self.is_judged[place .. key] then return end
  self.is_judged[place .. key] = true
  if meant.is_foreign and names().is_asked_too(meant.name) then return end
  local noun = kind == "params" and "attribute" or "input"
  self:add(place, noun .. " " .. name, function()
    return ("%s has no %s '%s'; did you mean '%s'?"):format(op:match("[^:]*$"), noun, name, meant.name)
  end)
end

---@param node sg.Node
---@param name string
function Mistakes:param(node, name) self:missing(core.op_key(node), "params", name) end

---@param node sg.Node
---@param name string
function Mistakes:input(node, name) self:missing(core.op_key(node), "inputs", name) end

---@param op string
---@param name string
function Mistakes:attr(op, name) self:missing(op, "params", name) end

---@param type_name string
---@param name string
---@return string
local function field_advice(type_name, name)
  if type_name == "sg.Node" and core.types["sg.Value"].getters[name] then
    return ("its values have one, as in node.outputs[1].%s"):format(name)
  end
  local known = tables.with(core.types[type_name].getters, core.types[type_name].methods)
  local joined, first_word = name:gsub("_", ""), name:match("^[^_]*")
  return spelling.advice(known[joined] and joined or known[first_word] and first_word or name, known)
end

---@param object userdata
---@param name any
function Mistakes:field(object, name)
  local type_name = getmetatable(object) --[[@as string]]
  if type(name) ~= "string" or TELLING_FIELDS[name] or name:find("^_") or not core.types[type_name] then return end
  self:add(place_of_asker(), "field " .. name, function()
    return ("a %s has no field '%s'; %s"):format(type_name:match("%w*$"):lower(), name, field_advice(type_name, name))
  end)
end

---A name or an attribute is a fair way to say yes. Words are a reason that has lost its `false`.
---@param callback function
---@param text string
function Mistakes:answer(callback, text)
  if not (text:find("%a %a") or text:find("^unsupported") or text == "false" or text == "no") then return end
  self:add(place_of(callback), "answer", function()
    return ("a string counts as true; to refuse, write return false, %q"):format(text)
  end)
end

---@param callback any
function Mistakes:method(callback)
  if type(callback) ~= "function" or debug.getlocal(callback, 1) ~= "self" then return end
  self:add(place_of(callback), "self", function() return "a callback gets no self; define it with a dot, not a colon" end)
end

---@param options table
---@param name any
function Mistakes:option(options, name)
  if type(name) ~= "string" then return end
  local function words() return ("the option '%s' is not declared; %s"):format(name, spelling.advice(name, options)) end
  self:add(place_of_asker(), "option " .. name, words, name)
end

---A strategy that writes to its options keeps something of its own there.
---@param name any
function Mistakes:own_option(_, name) self.is_own_option[name] = true end

---The metatable of options that are all declared, so that no other can be given.
mistakes.DECLARED_OPTIONS = {
  __index = function(options, name) core.note_mistake("option", options, name) end,
  __newindex = function(options, name, value)
    rawset(options, name, value)
    core.note_mistake("own_option", options, name)
  end,
}

---@return string[]
function Mistakes:warnings()
  local warnings = {}
  for _, mistake in ipairs(self.found) do
    if not self.is_own_option[mistake.option] then table.insert(warnings, mistake.text) end
  end
  return warnings
end

function Mistakes:__close() core.watch_mistakes(self.outer) end

---Starts to notice mistakes, until the result is closed.
---@return sg.Mistakes
function mistakes.watch()
  local noticed = setmetatable({ found = {}, is_found = {}, is_own_option = {}, meant = {}, is_judged = {} }, Mistakes)
  noticed.outer = core.watch_mistakes(function(kind, ...) noticed[kind](noticed, ...) end)
  return noticed
end

return mistakes
