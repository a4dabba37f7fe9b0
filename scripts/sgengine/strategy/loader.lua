-- Runs strategy files, and the modules beside them, once for each path.
local core = require("sgengine.core")
local sandbox = require("sgengine.util.sandbox")

local loader = {}

local BINARY_CHUNK = select(2, load("\27", "", "t"))

---@class sg.LoadedFile
---@field value any what the file returned
---@field partitioners table<string, sg.Partitioner> those that it made

---@type table<string, sg.LoadedFile|false> by real path; false while the file runs
local loaded = {}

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

---Globals are shared as usual. Only `require` differs, so that two strategies can each have a
---"helpers.lua", and callbacks can require it too.
---@param folder string
---@return table
local function environment(folder)
  local function require_beside(name)
    local path = may_be_beside(name) and find_beside(name, folder)
    if not path then return sandbox.require(name) end
    local value = loader.load(path, folder, name).value
    return value == nil or value
  end
  local globals = sandbox.globals or _G
  return setmetatable({ require = require_beside }, { __index = globals, __newindex = globals })
end

---@param path string
---@param folder string
---@param module string?
---@return sg.LoadedFile
local function run(path, folder, module)
  local chunk, fault = loadfile(path, "t", environment(folder))
  -- Lua's refusal of a binary chunk is the one that does not name the file.
  if not chunk then error(fault == BINARY_CHUNK and path .. ": expected Lua source, got a binary file" or fault, 0) end
  local before = core.partitioners()
  local value = chunk(table.unpack(module and { module, path } or {}))
  local made = core.partitioners()
  for name, old in pairs(before) do
    if made[name] == old then made[name] = nil end
  end
  return { value = value, partitioners = made }
end

---@param path string
---@param folder? string where its modules are; by default, beside it
---@param module? string the name by which it is required
---@return sg.LoadedFile
function loader.load(path, folder, module)
  local key = core.real_path(path) or path
  if loaded[key] == false then error(path .. ": the file requires itself", 0) end
  if not loaded[key] then
    loaded[key] = false
    local ok, outcome = pcall(run, path, folder or key:match("^(.*)/") or ".", module)
    loaded[key] = ok and outcome or nil
    if not ok then error(outcome, 0) end
  end
  return loaded[key] --[[@as sg.LoadedFile]]
end

---@param path string
---@return boolean
function loader.has_run(path) return loaded[core.real_path(path) or path] ~= nil end

function loader.reset() loaded = {} end

return loader
