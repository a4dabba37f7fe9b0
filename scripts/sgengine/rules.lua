-- Turns supported_ops into the row of rules that the engine matches operators against.
local core = require("sgengine.core")
local spelling = require("sgengine.spelling")
local tables = require("sgengine.tables")

local rules = {}

---@param supported_ops table
---@return string? fault
function rules.fault(supported_ops)
  for _, key in ipairs(tables.sorted_keys(supported_ops)) do
    local entry = supported_ops[key]
    if type(key) ~= "string" then
      if type(entry) ~= "string" then
        return ("expected entry %s of supported_ops to be an operator's name, got %s"):format(key, type(entry))
      end
    elseif type(entry) ~= "function" and type(entry) ~= "boolean" then
      return ("expected supported_ops.%s to be a function or a boolean, got %s"):format(key, type(entry))
    end
  end
  return nil
end

---The first rule that matches decides, so the more particular come first: an operator before a
---group, and an entry with a value before a bare name.
---@param supported_ops table|function
---@return sg.core.Rule[]
function rules.from(supported_ops)
  if type(supported_ops) == "function" then return { { false, supported_ops } } end
  local ranks = { {}, {}, {}, {} }
  for _, key in ipairs(tables.sorted_keys(supported_ops)) do
    local is_keyed = type(key) == "string"
    local rule = is_keyed and { key, supported_ops[key] } or { supported_ops[key], true }
    table.insert(ranks[(rule[1]:sub(1, 1) == "@" and 2 or 0) + (is_keyed and 1 or 2)], rule)
  end
  local row = {}
  for _, rank in ipairs(ranks) do
    tables.append(row, rank)
  end
  return row
end

---Warns of each name that neither the registry nor the graph knows.
---@param row sg.core.Rule[]
---@param asked table<string, true> the names that callbacks gave to node:is
---@param graph sg.Graph
---@return string[]
function rules.warnings(row, asked, graph)
  local warnings = {}
  local function check(name, place)
    if not name or core.knows_op(graph, name) then return end
    local kind = name:sub(1, 1) == "@" and "group" or "operator"
    local nearest = spelling.nearest(name, core.op_spellings(graph))
    local advice = nearest and ("; did you mean '%s'?"):format(nearest) or ""
    warnings[#warnings + 1] = ("unknown %s '%s' in %s%s"):format(kind, name, place, advice)
  end
  for _, rule in ipairs(row) do
    check(rule[1], "supported_ops")
  end
  for _, name in ipairs(tables.sorted_keys(asked)) do
    check(name, "node:is")
  end
  return warnings
end

return rules
