-- Runs strategy files, and the modules beside them, once for each path.
local core = require("sgengine.core")
local partitioner = require("sgengine.partitioner")
local sandbox = require("sgengine.sandbox")

local loader = {}

---@class sg.LoadedFile
---@field value any what the file returned
---@field partitioners table<string, sg.Partitioner> those that it made

---@type table<string, sg.LoadedFile|false> by real path; false while the file runs
local loaded = {}

---Globals are shared as usual. Only `require` differs, so that two strategies can each have a
---"helpers.lua", and callbacks can require it too.
---@param folder string
---@return table
local function environment(folder)
  local globals, fall_back = sandbox.globals or _G, sandbox.globals and sandbox.require or require
  local function require_beside(name)
    if type(name) ~= "string" or package.loaded[name] or package.preload[name] then return fall_back(name) end
    local stem = folder .. "/" .. name:gsub("%.", "/")
    for _, path in ipairs({ stem .. ".lua", stem .. "/init.lua" }) do
      local real = core.real_path(path)
      -- A link may lead out of the folder.
      if real and (not sandbox.globals or real:sub(1, #folder + 1) == folder .. "/") then
        local value = loader.load(path, folder).value
        return value == nil or value
      end
    end
    return fall_back(name)
  end
  return setmetatable({ require = require_beside }, { __index = globals, __newindex = globals })
end

---@param path string
---@param folder string
---@return sg.LoadedFile
local function run(path, folder)
  local chunk, fault = loadfile(path, "t", environment(folder))
  if not chunk then error(fault, 0) end
  local before = partitioner.all()
  local value = chunk()
  local made = partitioner.all()
  for name, old in pairs(before) do
    if made[name] == old then made[name] = nil end
  end
  return { value = value, partitioners = made }
end

---@param path string
---@param folder? string where its modules are; by default, beside it
---@return sg.LoadedFile
function loader.load(path, folder)
  local key = core.real_path(path) or path
  if loaded[key] == false then error(path .. ": the file requires itself", 0) end
  if not loaded[key] then
    loaded[key] = false
    local ok, outcome = pcall(run, path, folder or key:match("^(.*)/") or ".")
    loaded[key] = ok and outcome or nil
    if not ok then error(outcome, 0) end
  end
  return loaded[key] --[[@as sg.LoadedFile]]
end

function loader.reset() loaded = {} end

return loader
