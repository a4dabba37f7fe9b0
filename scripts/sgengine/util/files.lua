-- Tells whether two paths lead to one file.
local core = require("sgengine.core")

local files = {}

---One spelling for a file, even if it does not exist yet.
---@param path string
---@return string
function files.identity(path)
  local folder, name = path:match("^(.-)([^/]*)$")
  return core.real_path(path) or (core.real_path(folder .. ".") or folder) .. "/" .. name
end

---@param a string
---@param b string
---@return boolean same false for /dev/null, which any number of files may be
function files.are_same(a, b) return a ~= "/dev/null" and files.identity(a) == files.identity(b) end

return files
