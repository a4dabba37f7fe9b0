-- Reads a file of recorded shapes and types: { "name": { "shape": [1, 8], "dtype": "float32", "seconds": 0.1 } }.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local files = require("sgengine.util.files")
local formats = require("sgengine.interfaces.formats")
local json = require("sgengine.util.json")

---@param entry any
---@return string? fault in JSON's words, as that is what the user has written
local function entry_fault(entry)
  if type(entry) ~= "table" then return "expected an object, got " .. json.encode(entry) end
  for _, field in ipairs({ { "shape", "list" }, { "dtype", "string" }, { "seconds", "number" } }) do
    local key, kind = field[1], field[2]
    local fits = kind == "list" and json.is_list(entry[key]) or type(entry[key]) == kind
    if entry[key] ~= nil and not fits then
      return ("expected %s to be a %s, got %s"):format(key, kind, json.encode(entry[key]))
    end
  end
  for _, size in ipairs(entry.shape or {}) do
    if type(size) ~= "number" then
      return "expected a shape's sizes to be whole numbers of 0 or more, got " .. json.encode(size)
    end
  end
  local fault = fields.fault(entry, { shape = "table", dtype = "string", seconds = "number" })
  if fault or not entry.seconds or entry.seconds >= 0 and entry.seconds < math.huge then return fault end
  return "expected seconds to be 0 or more, got " .. entry.seconds
end

---@param entry any
local function check(entry) fields.raise(entry_fault(entry)) end

---@param graph sg.Graph
---@param path string
return function(graph, path)
  local entries, is_used = files.read_json(path, "a JSON object of shapes and types"), false
  local function use(value, action, ...)
    local ok, fault = pcall(action, ...)
    if not ok then error(("%s: '%s': %s"):format(path, value.name, fault), 0) end
    is_used = true
  end

  -- A flat subgraph was timed member by member.
  local function seconds_of(node)
    local total
    for _, member in ipairs(core.flat_strategy(node) and bodies.of(node)[1].nodes or {}) do
      local seconds = not member.is_variable and seconds_of(member)
      if seconds then total = (total or 0) + seconds end
    end
    for _, value in ipairs(node.outputs) do
      local entry = value and entries[value.name]
      if type(entry) == "table" and entry.seconds then
        use(value, check, entry)
        total = total or entry.seconds
      end
    end
    return total
  end

  -- Where inference goes both ways, all other shapes follow from those of the inputs.
  local only_inputs = formats.of(graph).infers_backwards
  for _, node in ipairs(graph.nodes) do
    local seconds = seconds_of(node)
    for _, value in ipairs(node.outputs) do
      local entry = value and (node.is_variable or not only_inputs) and entries[value.name]
      if value and seconds then core.record_seconds(value, seconds) end
      if entry then
        use(value, check, entry)
        use(value, core.claim, value, "recorded", entry.shape, entry.dtype)
      end
    end
  end
  if next(entries) and not is_used then error(path .. ": it names no value of the graph", 0) end
end
