-- Runs strategy files, and the modules beside them, once for each path, and again after an edit.
local core = require("sgengine.core")
local sandbox = require("sgengine.util.sandbox")
local undo = require("sgengine.util.undo")

local loader = {}

local BINARY_CHUNK = select(2, load("\27", "", "t"))

---@class sg.LoadedFile
---@field value any what the file returned
---@field partitioners table<string, sg.Partitioner> those that it made
---@field text string? what it held then
---@field modules table<string, sg.LoadedFile> those that it has required, by path
---@field take_back fun() undoes what it has registered

---@type table<string, sg.LoadedFile|false> by real path; false while the file runs
local loaded = {}

---@param path string
---@return string
local function key_of(path) return core.real_path(path) or path end

---@param name any
---@return boolean is_free false for sgengine's modules and Lua's libraries, which no file may hide
local function may_be_beside(name)
  if type(name) ~= "string" or (name .. "."):find("^sgengine%.") then return false end
  return not (package.loaded[name] and package.loaded[name] == rawget(_G, name))
end

---@param name string
---@param folder string
---@return string? path
local function find_beside(name, folder)
  local stem = folder .. "/" .. name:gsub("%.", "/")
  for _, path in ipairs({ stem .. ".lua", stem .. "/init.lua" }) do
    local real = core.real_path(path)
    if real and sandbox.allows_module(real, folder) then return path end
  end
  return nil
end

---A pipe cannot be read twice, so it counts as unchanged.
---@param path string
---@return string? text
local function read(path)
  local file <close> = core.is_file(path) and io.open(path, "rb")
  return file and file:read("a") or nil
end

---Forgets the file if it has been edited, or if any that it has required has been.
---@param key string
---@param seen table<string, true>
local function forget_if_edited(key, seen)
  local file = loaded[key]
  if seen[key] or not file then return end
  seen[key] = true
  local is_edited = file.text ~= nil and file.text ~= read(key)
  for path, module in pairs(file.modules) do
    local module_key = key_of(path)
    forget_if_edited(module_key, seen)
    is_edited = is_edited or loaded[module_key] ~= module
  end
  if not is_edited then return end
  loaded[key] = nil
  file.take_back()
end

---Lua runs such a module only once, so what it registers must stay.
---@param name any
---@return any module
local function require_from_lua(name)
  local _, ok, outcome = undo.record(sandbox.require, name)
  if not ok then error(outcome, 0) end
  return outcome
end

---Globals are shared as usual. Only `require` differs, so that two strategies can each have a
---"helpers.lua", and callbacks can require it too.
---@param folder string
---@param modules table<string, sg.LoadedFile> gets those that are required
---@return table
local function environment(folder, modules)
  local function require_beside(name)
    local path = may_be_beside(name) and find_beside(name, folder)
    if not path then return require_from_lua(name) end
    modules[path] = modules[path] or loader.load(path, folder, name)
    return modules[path].value == nil or modules[path].value
  end
  local globals = sandbox.globals or _G
  return setmetatable({ require = require_beside }, { __index = globals, __newindex = globals })
end

---@param path string
---@param folder string
---@param module string?
---@return table
local function run(path, folder, module)
  local text, modules = read(path), {}
  local chunk, fault = loadfile(path, "t", environment(folder, modules))
  -- Lua's refusal of a binary chunk is the one that does not name the file.
  if not chunk then error(fault == BINARY_CHUNK and path .. ": expected Lua source, got a binary file" or fault, 0) end
  local before = core.partitioners()
  local value = chunk(table.unpack(module and { module, path } or {}))
  local made = core.partitioners()
  for name, old in pairs(before) do
    if made[name] == old then made[name] = nil end
  end
  return { value = value, partitioners = made, text = text, modules = modules }
end

---@param path string
---@param folder? string where its modules are; by default, beside it
---@param module? string the name by which it is required
---@return sg.LoadedFile
function loader.load(path, folder, module)
  local key = key_of(path)
  if loaded[key] == false then error(path .. ": the file requires itself", 0) end
  forget_if_edited(key, {})
  if loaded[key] then return loaded[key] --[[@as sg.LoadedFile]] end
  loaded[key] = false
  local take_back, ok, outcome = undo.record(run, path, folder or key:match("^(.*)/") or ".", module)
  loaded[key] = ok and outcome or nil
  if not ok then
    take_back()
    error(outcome, 0)
  end
  outcome.take_back = take_back
  return outcome
end

---@param path string
---@return boolean
function loader.has_run(path) return loaded[key_of(path)] ~= nil end

function loader.reset() loaded = {} end

return loader
