-- Finds what a strategy meant when it asked a node for an attribute or an input that its operator lacks.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local meant_names = {}

---@class sg.MeantName
---@field name string that the operator has
---@field is_foreign boolean whether the name that was asked for is right in another format

-- Shorter names, such as ONNX's X and W, are all near each other.
local SHORTEST_NAME = 3

-- A name that so many operators have, such as "axis", may well be asked of every node.
local COMMON_NAME = 20

-- Two formats' names for one thing often start with so many equal letters, as "dilate" and "dilations" do.
local STEM = 5

-- How far into tables and helper functions a second spelling is looked for.
local DEPTH = 3

---@param record sg.core.OpRecord
---@param kind "params"|"inputs"
---@return table<string, true>
local function names_of(record, kind) return tables.set(tables.map(record[kind], function(entry) return entry.name end)) end

---@param record sg.core.OpRecord
---@param other sg.core.OpRecord
---@return boolean whether they share a group or a name, so that one function may serve both
local function are_related(record, other)
  local groups = tables.set(record.groups)
  for _, group in ipairs(other.groups) do
    if groups[group] then return true end
  end
  return record.name:match("[^:]*$"):lower() == other.name:match("[^:]*$"):lower()
end

---@param name string of another format
---@param known table<string, true>
---@return string? counterpart such as "group" for "num_group", or "kernel" for "kernel_shape"
local function counterpart_of(name, known)
  local stem = name:gsub("^num_", ""):sub(1, STEM)
  for _, own in ipairs(tables.sorted_keys(known)) do
    local own_stem = own:gsub("^num_", ""):sub(1, STEM)
    if #own >= SHORTEST_NAME and stem:sub(1, #own_stem) == own_stem then return own end
  end
  return nil
end

---@param record sg.core.OpRecord
---@param kind "params"|"inputs"
---@param name string
---@return { count: integer, is_related: boolean?, is_foreign: boolean?, is_related_foreign: boolean? } owners
local function owners_of(record, kind, name)
  local owners, domain = { count = 0 }, record.name:match("^.*:")
  for _, op in ipairs(core.op_names()) do
    local other = assert(core.find_op(op))
    if names_of(other, kind)[name] then
      local is_foreign, is_related = op:match("^.*:") ~= domain, are_related(record, other)
      owners.count, owners.is_foreign = owners.count + 1, owners.is_foreign or is_foreign
      if is_related and is_foreign then owners.is_related_foreign = true end
      if is_related and not is_foreign then owners.is_related = true end
    end
  end
  return owners
end

---@param op string
---@param kind "params"|"inputs"
---@param name string
---@return sg.MeantName|false meant false if the question may be a fair one
function meant_names.meant(op, kind, name)
  local record = #name >= SHORTEST_NAME and core.find_op(op)
  local known = record and names_of(record, kind)
  if not (record and known) or known[name] then return false end
  local nearest, counterpart = spelling.nearest(name, known), counterpart_of(name, known)
  if not (nearest or counterpart) then return false end
  local owners = owners_of(record, kind, name)
  if owners.is_related then return false end
  if owners.is_related_foreign then return { name = counterpart or nearest, is_foreign = true } end
  return owners.count < COMMON_NAME and nearest and { name = nearest, is_foreign = owners.is_foreign } or false
end

---@param callback function
---@return boolean
local function is_users(callback)
  local info = debug.getinfo(callback, "S")
  return info.what ~= "C" and not fields.is_own_source(info.source)
end

---@param holder any
---@param name string
---@param depth integer
---@return boolean whether it is that string, or a table or a user's function that has it
local function mentions(holder, name, depth)
  if holder == name or depth == 0 then return holder == name end
  if type(holder) == "table" and not getmetatable(holder) then -- `node.attrs` has one.
    for key, item in next, holder do
      if key == name or mentions(item, name, depth - 1) then return true end
    end
  elseif type(holder) == "function" and is_users(holder) then
    -- Bytecode has each short string after its length. Without its debugging part, it has no names of variables.
    if string.dump(holder, true):find(string.char(0x81 + #name) .. name, 1, true) then return true end
    for position = 1, debug.getinfo(holder, "u").nups do
      local upvalue, value = debug.getupvalue(holder, position)
      if upvalue ~= "_ENV" and mentions(value, name, depth - 1) then return true end
    end
  end
  return false
end

---A tail call leaves nothing of its caller but the arguments.
---@param level integer as the caller counts
---@param name string
---@return boolean whether a variable or an extra argument of that frame has the string
local function has_local(level, name)
  for _, step in ipairs({ 1, -1 }) do
    for position = step, step * math.huge, step do
      local variable, value = debug.getlocal(level + 1, position)
      if not variable then break end
      if variable ~= "(temporary)" and mentions(value, name, DEPTH) then return true end
    end
  end
  return false
end

---A strategy for two formats asks for both spellings. The right one may never be reached, as in `a or b`, and
---noting each question would slow all strategies. So this looks at the functions that are running now.
---@param name string
---@return boolean
function meant_names.is_asked_too(name)
  local has_met_strategy = false
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "fS")
    -- Beyond sgengine's call of the strategy lies the program that started the run.
    if not frame or has_met_strategy and fields.is_own_source(frame.source) then break end
    if is_users(frame.func) then
      if mentions(frame.func, name, DEPTH) or has_local(level, name) then return true end
      has_met_strategy = true
    end
  end
  return false
end

return meant_names
