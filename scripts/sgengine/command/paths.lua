-- On the command line, "-" stands for standard input or standard output.
local core = require("sgengine.core")

local paths = {}

---@param path string
---@return sg.Graph graph
---@return string name for messages
function paths.read_graph(path)
  if path == "-" then return core.read_graph(nil), "standard input" end
  return core.read_graph(path), path
end

---@param path string?
---@return string|false target for core.save
function paths.target(path) return path ~= "-" and path or false end

return paths
