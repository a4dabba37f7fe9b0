-- Reads and writes the file of `probe`. docs/devices.md describes it.
local fields = require("sgengine.util.fields")
local files = require("sgengine.util.files")
local json = require("sgengine.util.json")
local tables = require("sgengine.util.tables")

local file = {}

---@class sg.FoundNode: sg.Signature
---@field name string in the model where it was found
---@field reads integer? an earlier one of the finding's nodes, from 0 and counting on through `with`
---@field feeds integer? likewise

---@alias sg.Fault "refused"|"crashed"|"hung"|"wrong"

---@class sg.Finding
---@field fault sg.Fault
---@field words string
---@field file string the name of the model's file, for readers
---@field model string
---@field strategy string? if the partitioner had several
---@field only_there boolean? it counts only for the nodes of those names in that model
---@field host_too boolean?
---@field nodes sg.FoundNode[] to leave out
---@field with sg.FoundNode[]? the others that it takes to fail

---@class sg.DeviceTimes
---@field file string
---@field model string
---@field strategy string?
---@field inputs table<string, string> the shapes of the model's inputs
---@field host_seconds number? of the whole model on the host, while the device was timed
---@field launch number
---@field link number
---@field seconds table<string, number> by the names of nodes

---@class sg.ProbeFile
---@field format integer
---@field findings sg.Finding[]
---@field times sg.DeviceTimes[]

---A list's one entry says what its items are, and a key's "?" that it may be absent. "*" stands for any key.
local NODE = {
  name = "text",
  op = "text",
  attrs = { ["*"] = "text" },
  inputs = { "text" },
  outputs = { "text" },
  ["reads?"] = "count",
  ["feeds?"] = "count",
}
local FORM = {
  findings = { {
    fault = "text",
    words = "text",
    model = "text",
    nodes = { NODE },
    ["with?"] = { NODE },
    ["strategy?"] = "text",
    ["only_there?"] = "truth",
  } },
  ["times?"] = { {
    model = "text",
    inputs = { ["*"] = "text" },
    ["host_seconds?"] = "time",
    launch = "time",
    link = "rate",
    seconds = { ["*"] = "time" },
    ["strategy?"] = "text",
  } },
}

---@type table<string, [string, fun(value: any): any]>
local KINDS = {
  text = { "a string", function(value) return type(value) == "string" end },
  truth = { "true or false", function(value) return type(value) == "boolean" end },
  count = { "a whole number", function(value) return math.type(value) == "integer" and value >= 0 end },
  time = { "a number of 0 or more", function(value) return type(value) == "number" and value >= 0 and value < math.huge end },
  rate = { "a number of 1 or more", function(value) return type(value) == "number" and value >= 1 and value < math.huge end },
}

---@param place string
---@param expected string
local function fail(place, expected) error(("expected %s to be %s"):format(place:gsub("^%.", ""), expected), 0) end

---Keys that the form lacks are the users' own, and are kept.
---@param value any
---@param form string|table
---@param place string
local function check(value, form, place)
  if type(form) == "string" then return KINDS[form][2](value) or fail(place, KINDS[form][1]) end
  if form[1] then
    if fields.list_fault("", value) then fail(place, "a list") end
    for position, item in ipairs(value) do
      check(item, form[1], ("%s[%d]"):format(place, position - 1))
    end
    return
  end
  if type(value) ~= "table" or value[1] ~= nil then fail(place, "an object") end
  json.object(value)
  for _, key in ipairs(tables.sorted_keys(form["*"] and value or form)) do
    local name = form["*"] and key or key:match("[^?]*")
    if name == key or value[name] ~= nil then check(value[name], form["*"] or form[key], place .. "." .. name) end
  end
end

---@param finding sg.Finding
---@return sg.FoundNode[]
function file.all_nodes(finding) return tables.append(tables.append({}, finding.nodes), finding.with or {}) end

---@param content table
local function check_all(content)
  if content.format ~= 1 then fail("format", "1, as in a file of sgengine probe") end
  check(content, FORM, "")
  for number, finding in ipairs(content.findings) do
    local place = ("findings[%d]"):format(number - 1)
    if not finding.nodes[1] then fail(place .. ".nodes", "a list of one node or more") end
    for position, node in ipairs(file.all_nodes(finding)) do
      if (node.reads or node.feeds or -1) >= position - 1 then fail("each link in " .. place, "to an earlier node") end
    end
  end
end

---@param path string
---@return sg.ProbeFile
function file.read(path)
  local content = files.read_json(path, "a file of sgengine probe")
  local ok, fault = pcall(check_all, content)
  if not ok then error(("%s: %s"):format(path, fault), 0) end
  content.times = content.times or {}
  return content
end

---@return sg.ProbeFile
function file.empty() return { format = 1, findings = {}, times = {} } end

local FIRST_KEYS = { "format", "fault", "words", "file", "model", "op", "name" }
local LONG = tables.set({ "findings", "times", "nodes", "with", "seconds" })

---@param object table
---@return string[]
local function keys_in_order(object)
  local keys, is_listed = {}, {}
  for _, key in ipairs(FIRST_KEYS) do
    tables.append_new(keys, { object[key] ~= nil and key or nil }, is_listed)
  end
  tables.append_new(keys, tables.sorted_keys(object), is_listed)
  return keys
end

---One node has one line, so that a change reads well in a review.
---@param value any
---@param indent string
---@param is_long boolean?
---@return string
local function encode(value, indent, is_long)
  if type(value) ~= "table" or not next(value) then return json.encode(value) end
  local is_list = value[1] ~= nil
  if is_list and not is_long then return json.encode(value) end
  local inner, parts = indent .. "  ", {}
  for position, item in ipairs(value) do
    parts[position] = encode(item, inner, type(item) == "table" and item.model ~= nil)
  end
  for position, key in ipairs(is_list and {} or keys_in_order(value)) do
    parts[position] = json.encode(key) .. ": " .. encode(value[key], inner, is_long and LONG[key])
  end
  local open, close = table.unpack(is_list and { "[", "]" } or { "{", "}" })
  if not is_long then return open .. table.concat(parts, ", ") .. close end
  return ("%s\n%s%s\n%s%s"):format(open, inner, table.concat(parts, ",\n" .. inner), indent, close)
end

---@param content sg.ProbeFile
---@return string
function file.to_text(content) return encode(content, "", true) .. "\n" end

return file
