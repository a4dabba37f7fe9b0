-- Tells whether two paths lead to one file, and reads the JSON files that flags name.
local core = require("sgengine.core")

local files = {}

---One spelling for a file, even if it does not exist yet.
---@param path string
---@return string
function files.identity(path)
  local folder, name = path:match("^(.-)([^/]*)$")
  return core.real_path(path) or (core.real_path(folder .. ".") or folder) .. "/" .. name
end

---@param path string
---@return boolean whether what is written there goes nowhere, so that any number of files may
function files.is_discarded(path) return path == "/dev/null" end

---@param a string
---@param b string
---@return boolean
function files.are_same(a, b) return not files.is_discarded(a) and files.identity(a) == files.identity(b) end

---@param path string
---@return boolean whether it is a file without content, as mktemp leaves one
function files.is_empty(path)
  local file <close> = core.is_file(path) and io.open(path, "rb") or nil
  return file ~= nil and not file:read(0)
end

---@param path string
---@param expected string what it should hold, for a message
---@return table
function files.read_json(path, expected)
  local file, fault = io.open(path, "rb")
  if not file then error(fault, 0) end
  local text, read_fault = file:read("a")
  file:close()
  if not text then error(("%s: cannot read: %s"):format(path, read_fault), 0) end
  local ok, content = pcall(require("sgengine.util.json").read, text, path)
  if ok and type(content) == "table" then return content end
  local description = not ok and core.describe_wrong_file(text)
  if description then error(("%s: expected %s, got %s"):format(path, expected, description), 0) end
  error(ok and ("%s: expected %s"):format(path, expected) or content, 0)
end

return files
