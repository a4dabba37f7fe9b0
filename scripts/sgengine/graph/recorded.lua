-- Reads a file of recorded shapes and types: { "name": { "shape": [1, 8], "dtype": "float32" } }.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.formats")
local json = require("sgengine.util.json")
local tables = require("sgengine.util.tables")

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
local function record(value, entry)
  local fault = fields.type_fault("it", entry, "table") or fields.fault(entry, { shape = "table", dtype = "string" })
  if fault then error(fault, 0) end
  core.claim(value, "recorded", entry.shape, entry.dtype)
end

---Where inference goes both ways, all the rest follows from the inputs.
---@param graph sg.Graph
---@return (sg.Value|false)[]
local function values_to_record(graph)
  if formats.of(graph).infers_backwards then return graph.inputs end
  local values = {}
  for _, node in ipairs(graph.nodes) do
    tables.append(values, node.outputs)
  end
  return values
end

---@param graph sg.Graph
---@param path string
return function(graph, path)
  local entries, is_used = read(path), false
  for _, value in ipairs(values_to_record(graph)) do
    if value and entries[value.name] then
      local ok, fault = pcall(record, value, entries[value.name])
      if not ok then error(("%s: '%s': %s"):format(path, value.name, fault), 0) end
      is_used = true
    end
  end
  if next(entries) and not is_used then error(path .. ": it names no value of the graph", 0) end
end
