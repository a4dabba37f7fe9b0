-- Finds the partitioner that a user means: by a table, a name or a file.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local loader = require("sgengine.strategy.loader")
local partitioner = require("sgengine.strategy.partitioner")
local sandbox = require("sgengine.util.sandbox")
local shipped = require("sgengine.strategy.shipped")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

---@param offered table<string, sg.Partitioner>
---@param backend string
---@return sg.Partitioner?, string? fault
local function pick(offered, backend)
  if offered[backend] then return offered[backend] end
  return nil, partitioner.unknown(backend, offered)
end

---@param value table
---@param backend string?
---@param others table<string, sg.Partitioner>
---@return sg.Partitioner?, string? fault
local function from_table(value, backend, others)
  local found, fault = partitioner.from(value)
  if not (found and backend) then return found, fault end
  return pick(tables.merge({ [found.name] = found }, others), backend)
end

---@param path string
---@param backend string?
---@param as_pass boolean? whether it may return a function
---@return sg.Partitioner?, string? fault
local function from_file(path, backend, as_pass)
  local file = loader.load(path)
  if type(file.value) == "function" and as_pass then
    return partitioner.of_pass(path:gsub("%.lua$", ""):match("[^/]*$"), file.value)
  end
  if type(file.value) == "table" then return from_table(file.value, backend, file.partitioners) end
  local names = tables.sorted_keys(file.partitioners)
  if file.value ~= nil or #names == 0 then
    return nil, "expected the file to return a partitioner or a table of fields, got " .. type(file.value)
  end
  if backend or #names == 1 then return pick(file.partitioners, backend or names[1]) end
  return nil, "the file makes several partitioners; choose a backend from " .. table.concat(names, ", ")
end

---A user's file wins over a shipped partitioner of the same name, but not over one that the user has registered.
---@param name string
---@return boolean
local function is_hidden_by_file(name)
  if not shipped.NAMES[name] or core.partitioner(name) then return false end
  return core.real_path(name) ~= nil and core.real_path(name .. "/.") == nil
end

---@param strategy string|table
---@param backend string?
---@param is_from_command boolean?
---@param as_pass boolean?
---@return sg.Partitioner?, string? fault
local function find(strategy, backend, is_from_command, as_pass)
  if type(strategy) == "table" then return from_table(strategy, backend, {}) end
  local registered = not is_hidden_by_file(strategy) and partitioner.find(strategy)
  if registered then return from_table(registered, backend, {}) end
  if formats.is_model_path(strategy) then
    return nil, "expected a strategy in Lua, not a graph; the strategy comes first"
  end
  if strategy:find("[./]") or core.real_path(strategy) then
    if not is_from_command then sandbox.check_files("sg.partition") end
    return from_file(strategy, backend, as_pass)
  end
  local listed = "the shipped ones are " .. table.concat(tables.sorted_keys(shipped.NAMES), ", ")
  return nil, "no such file or partitioner; " .. spelling.advice(strategy, partitioner.names(), listed)
end

return find
