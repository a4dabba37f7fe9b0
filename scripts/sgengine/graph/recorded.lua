-- Reads a file of recorded shapes and types: { "name": { "shape": [1, 8], "dtype": "float32" } }.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local json = require("sgengine.util.json")

---@param path string
---@return table
local function read(path)
  local file, fault = io.open(path, "rb")
  if not file then error(fault, 0) end
  local text, read_fault = file:read("a")
  file:close()
  if not text then error(("%s: cannot read: %s"):format(path, read_fault), 0) end
  local ok, entries = pcall(json.decode, (text:gsub("^\239\187\191", "")))
  if ok and type(entries) == "table" then return entries end
  error(
    ("%s: expected a JSON object of shapes and types%s"):format(
      path,
      ok and "" or ": " .. entries:gsub("^.-:%d+: ", "")
    ),
    0
  )
end

---@param value sg.Value
---@param entry any
local function state(value, entry)
  local fault = fields.type_fault("it", entry, "table") or fields.fault(entry, { shape = "table", dtype = "string" })
  if fault then error(fault, 0) end
  core.state_type(value, entry.shape, entry.dtype)
end

---@param graph sg.Graph
---@param path string
return function(graph, path)
  local entries, is_used = read(path), false
  for _, node in ipairs(graph.nodes) do
    -- In MXNet, all the rest follows from the inputs.
    for _, value in ipairs((node.is_variable or graph.format == "onnx") and node.outputs or {}) do
      if value and entries[value.name] then
        local ok, fault = pcall(state, value, entries[value.name])
        if not ok then error(("%s: '%s': %s"):format(path, value.name, fault), 0) end
        is_used = true
      end
    end
  end
  if next(entries) and not is_used then error(path .. ": it names no value of the graph", 0) end
end
