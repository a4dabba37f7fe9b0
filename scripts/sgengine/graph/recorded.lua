-- Reads a file of recorded shapes and types: { "name": { "shape": [1, 8], "dtype": "float32", "seconds": 0.1 } }.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local files = require("sgengine.util.files")
local formats = require("sgengine.formats")

---@param value sg.Value
---@param entry any
---@param with_type boolean
local function record(value, entry, with_type)
  local fault = fields.type_fault("it", entry, "table") or
    fields.fault(entry, { shape = "table", dtype = "string", seconds = "number" })
  if fault then error(fault, 0) end
  if entry.seconds and not (entry.seconds >= 0 and entry.seconds < math.huge) then
    error("expected seconds to be 0 or more, got " .. entry.seconds, 0)
  end
  if entry.seconds then core.record_seconds(value, entry.seconds) end
  if with_type then core.claim(value, "recorded", entry.shape, entry.dtype) end
end

---@param graph sg.Graph
---@param path string
return function(graph, path)
  local entries, is_used = files.read_json(path, "a JSON object of shapes and types"), false
  -- Where inference goes both ways, all other shapes follow from those of the inputs.
  local only_inputs = formats.of(graph).infers_backwards
  for _, node in ipairs(graph.nodes) do
    for _, value in ipairs(node.outputs) do
      local entry, with_type = value and entries[value.name], node.is_variable or not only_inputs
      if entry and (with_type or type(entry) == "table" and entry.seconds) then
        local ok, fault = pcall(record, value, entry, with_type)
        if not ok then error(("%s: '%s': %s"):format(path, value.name, fault), 0) end
        is_used = true
      end
    end
  end
  if next(entries) and not is_used then error(path .. ": it names no value of the graph", 0) end
end
