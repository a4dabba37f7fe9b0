-- Sets of nodes by their names, as the assertions take them and show them.
local fields = require("sgengine.util.fields")
local tables = require("sgengine.util.tables")

local groups = {}

local MOST_LINES = 30

---@class sg.NamedGroup
---@field names string[]
---@field text string
---@field key string the same for groups that match

---@param strategy string?
---@param names string[]
---@return sg.NamedGroup
local function group_of(strategy, names)
  local sorted, label = tables.append({}, names), strategy and strategy .. ": " or ""
  table.sort(sorted)
  local text = ("%s{ %s }"):format(label, table.concat(names, ", "))
  return { names = names, text = text, key = label .. table.concat(sorted, "\0") }
end

---@param strategy string?
---@param nodes sg.Node[]
---@return sg.NamedGroup
function groups.of_nodes(strategy, nodes)
  return group_of(strategy, tables.map(nodes, function(node) return node.name end))
end

---@param caller string
---@param noun "subgraph"|"match"
---@param lists any
---@param strategy string?
---@return sg.NamedGroup[]
function groups.read(caller, noun, lists, strategy)
  fields.check(caller, fields.list_fault(noun == "match" and "the matches" or "the subgraphs", lists))
  return tables.map(lists, function(names)
    fields.check(caller, fields.names_fault("each " .. noun, names))
    return group_of(strategy, names)
  end)
end

---@param some sg.NamedGroup[]
---@param others sg.NamedGroup[]
---@return sg.NamedGroup[] groups that the others lack
function groups.unmatched(some, others)
  local counts, unmatched = {}, {}
  for _, group in ipairs(others) do
    counts[group.key] = (counts[group.key] or 0) + 1
  end
  for _, group in ipairs(some) do
    counts[group.key] = (counts[group.key] or 0) - 1
    if counts[group.key] < 0 then unmatched[#unmatched + 1] = group end
  end
  return unmatched
end

---@param some sg.NamedGroup[]
---@return string[]
function groups.texts(some) return tables.map(some, function(group) return group.text end) end

---@param lines string[]
---@param heading string
---@param items string[]
---@return string[] lines
function groups.add_list(lines, heading, items)
  lines[#lines + 1] = heading .. (items[1] and "" or " none")
  for position = 1, math.min(#items, MOST_LINES) do
    lines[#lines + 1] = "  " .. items[position]
  end
  if #items > MOST_LINES then lines[#lines + 1] = ("  and %d more"):format(#items - MOST_LINES) end
  return lines
end

return groups
