-- Tells where a strategy's callback or a pass failed: its line, its strategy and its node.
local fields = require("sgengine.util.fields")

local failure = {}

local MOST_FRAMES = 10

---An error as it was raised, with the frames of the user's code at that moment.
---@class sg.Caught
---@field value any
---@field frames debuginfo[]
local Caught = {}

---For an error value that is passed on whole, the message that it would have had.
---@type table<any, string>
local messages = setmetatable({}, { __mode = "k" })

---@type table<string, true>
local is_shipped = {}

---A user has no use for the line at which a shipped callback is defined.
---@param name string of a shipped strategy that has been loaded
function failure.note_shipped(name) is_shipped[name] = true end

---@param boundary string the source of the file that calls the callbacks
---@return fun(value: any): sg.Caught handler for xpcall
function failure.handler(boundary)
  return function(value)
    local frames = {}
    for level = 2, math.huge do
      local frame = debug.getinfo(level, "Sln")
      if not frame or frame.source == boundary or #frames == MOST_FRAMES then break end
      if frame.currentline > 0 and not fields.is_own_source(frame.source) then frames[#frames + 1] = frame end
    end
    return setmetatable({ value = value, frames = frames }, Caught)
  end
end

---@param value any an error
---@return string
local function text_of(value)
  local is_printable = type(value) ~= "table" or (getmetatable(value) or {}).__tostring
  return is_printable and tostring(value) or "the strategy raised a table"
end

---@param source string
---@return boolean
local function is_shipped_source(source) return is_shipped[source:match("strategies/([%w_]+)[%w_/]*%.lua$")] == true end

---@param caught sg.Caught
---@return boolean whether a shipped strategy has raised, or passed on, words that are meant for the user
local function is_shipped_message(caught)
  for _, frame in ipairs(caught.frames) do
    if not is_shipped_source(frame.source) then return false end
  end
  return caught.frames[1] ~= nil and type(caught.value) == "string" and not caught.value:find("^[^\n]-:%d+: ")
end

---@param caught sg.Caught
---@param callback function
---@return string text that starts with a file and a line, if those can help
local function first_line(caught, callback)
  local text, frame = text_of(caught.value), caught.frames[1]
  if text:find("^[^\n]-:%d+: ") then return text end
  if frame then return ("%s:%d: %s"):format(frame.short_src, frame.currentline, text) end
  local definition = debug.getinfo(callback, "S")
  if is_shipped_source(definition.source) then return text end
  if fields.is_own_source(definition.source) then return text end
  return ("%s:%d: %s"):format(definition.short_src, definition.linedefined, text)
end

local NEED_SHAPES = { shape = true, flops = true, bytes = true }

---@param message string Lua's own
---@return string? hint
local function hint_for(message)
  local name = message:match("a nil value %(%a+ '(%a+)'%)")
  if NEED_SHAPES[name] then
    return ("hint: '%s' is nil where shapes are not known; give --shape or --dim, or test for nil"):format(name)
  end
  local is_mixed = message:find("compare string with number") or message:find("compare number with string")
  return is_mixed and "hint: a size that is not fixed is a string, such as 'batch'; --dim fixes it" or nil
end

---@param caught any what the handler gave; Lua skips it when memory runs out
---@param callback function
---@param context string such as "filter of strategy 'fuse', at node 'conv0' (Convolution)"
function failure.raise(caught, callback, context)
  if getmetatable(caught) ~= Caught then caught = { value = caught, frames = {} } end
  if is_shipped_message(caught) then error(caught.value, 0) end
  local lines = { first_line(caught, callback), "  in " .. context }
  if caught.frames[1] then lines[3] = "stack traceback:" end
  for _, frame in ipairs(caught.frames) do
    local within = frame.name and ("'%s'"):format(frame.name) or ("<%s:%d>"):format(frame.short_src, frame.linedefined)
    lines[#lines + 1] = ("  %s:%d: in function %s"):format(frame.short_src, frame.currentline, within)
  end
  lines[#lines + 1] = hint_for(lines[1])
  local message = table.concat(lines, "\n")
  -- Busted tells a failed assertion from a crash by the table that it raises.
  if type(caught.value) ~= "table" then error(message, 0) end
  messages[caught.value] = message
  error(caught.value)
end

---@param value any an error
---@return string
function failure.message(value) return messages[value] or text_of(value) end

---@param value any an error
---@return string line the first of its message
function failure.brief(value) return failure.message(value):match("[^\n]*") end

return failure
