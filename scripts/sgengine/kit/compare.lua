-- What the assertions of sgengine.busted check. Each gives nil, or else says what differs.
local attr_text = require("sgengine.util.attr_text")
local fields = require("sgengine.util.fields")
local groups = require("sgengine.kit.groups")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local compare = {}

local add_list = groups.add_list

---@param caller string
---@param result any
local function check_result(caller, result)
  local is_result = type(result) == "table" and result.report
  fields.check(caller, not is_result and "expected what sg.partition gives as the second argument" or nil)
end

---@param expected table
---@return sg.NamedGroup[]
---@return boolean by_strategy
local function expected_groups(expected)
  if next(expected) == nil or expected[1] ~= nil then
    return groups.read("assert.partitioned", "subgraph", expected), false
  end
  local all = {}
  for _, strategy in ipairs(tables.sorted_keys(expected)) do
    tables.append(all, groups.read("assert.partitioned", "subgraph", expected[strategy], strategy))
  end
  return all, true
end

---@param some sg.NamedGroup[]
---@param others sg.NamedGroup[]
---@return string[] names in the groups that the others lack
local function unmatched_names(some, others)
  local names = {}
  for _, group in ipairs(groups.unmatched(some, others)) do
    tables.append(names, group.names)
  end
  return names
end

---@param refusal table
---@return string
local function describe_refusal(refusal)
  return ("%s: %s%s"):format(refusal.strategy, refusal.reason, refusal.detail and " (" .. refusal.detail .. ")" or "")
end

---@param entry table a node of the report
---@return string
local function describe_node(entry)
  local place = type(entry.subgraph) == "string" and "in " .. entry.subgraph or "left out"
  local reasons = table.concat(tables.map(entry.refusals, describe_refusal), "; ")
  return ("%s (%s): %s%s"):format(entry.name, entry.op, place, reasons == "" and "" or "; " .. reasons)
end

---@param result sg.Result
---@param names string[]
---@return string[] lines
local function describe_nodes(result, names)
  local by_name, lines, is_done = {}, {}, {}
  for _, entry in ipairs(result:report().nodes) do
    by_name[entry.name] = by_name[entry.name] or {}
    table.insert(by_name[entry.name], describe_node(entry))
  end
  for _, name in ipairs(names) do
    local nearest = not by_name[name] and spelling.nearest(name, by_name)
    local missing = name .. ": no operator node has this name" .. spelling.hint(nearest)
    if not is_done[name] then tables.append(lines, by_name[name] or { missing }) end
    is_done[name] = true
  end
  return lines
end

---@param result sg.Result
---@param by_strategy boolean
---@return sg.NamedGroup[]
local function found_groups(result, by_strategy)
  return tables.map(result.subgraphs, function(subgraph)
    local group = groups.of_nodes(by_strategy and subgraph.strategy or nil, subgraph.nodes)
    group.text = ("%s, called %s"):format(group.text, subgraph.name)
    return group
  end)
end

---@param expected string[][]|table<string, string[][]>
---@param result sg.Result
---@return string? fault
function compare.subgraphs(expected, result)
  fields.check_argument("assert.partitioned", "the subgraphs", expected, "table")
  check_result("assert.partitioned", result)
  local wanted, by_strategy = expected_groups(expected)
  local found = found_groups(result, by_strategy)
  local names = tables.append(unmatched_names(wanted, found), unmatched_names(found, wanted))
  if not names[1] and #wanted == #found then return nil end
  local lines = add_list({}, "Expected the subgraphs:", groups.texts(wanted))
  add_list(lines, "Found:", groups.texts(found))
  return table.concat(add_list(lines, "The nodes that differ:", describe_nodes(result, names)), "\n")
end

---@param expected { node: string, reason: string?, detail: string?, strategy: string? }
---@param refusal table
---@return boolean
local function is_refusal(expected, refusal)
  return (expected.reason or refusal.reason) == refusal.reason
    and (expected.strategy or refusal.strategy) == refusal.strategy
    and (not expected.detail or (refusal.detail or ""):find(expected.detail, 1, true) ~= nil)
end

---@param expected { node: string, reason: string?, detail: string?, strategy: string? }
---@param result sg.Result
---@return string? fault
function compare.refusal(expected, result)
  local types = { node = "string", reason = "string", detail = "string", strategy = "string" }
  fields.check_settings("assert.refused", expected or false, types)
  fields.check_argument("assert.refused", "node", expected.node, "string")
  check_result("assert.refused", result)
  for _, entry in ipairs(result:report().nodes) do
    -- One strategy may refuse what a later one takes.
    if entry.name == expected.node and (expected.strategy or type(entry.subgraph) ~= "string") then
      for _, refusal in ipairs(entry.refusals) do
        if is_refusal(expected, refusal) then return nil end
      end
    end
  end
  local wanted = tables.merge({ strategy = "any strategy", reason = "any reason" }, expected)
  local lines = { ("Expected %s to be refused by %s"):format(expected.node, describe_refusal(wanted)) }
  add_list(lines, "It is:", describe_nodes(result, { expected.node }))
  return table.concat(add_list(lines, "The subgraphs:", groups.texts(found_groups(result, true))), "\n")
end

---One line for each node, in an order that follows from the wiring alone.
---@param graph sg.Graph
---@param margin string
---@param lines string[]
---@return string[] lines
local function spell(graph, margin, lines)
  local numbers = {}
  local function refer(value)
    return value and ("%s#%d.%d"):format(value.node.name, numbers[value.node], value.index) or "-"
  end
  for number, node in ipairs(graph:topological_sort()) do
    numbers[node] = number
    local attrs = node.attrs
    local settings = tables.map(
      tables.sorted_keys(attrs),
      function(key)
        return ("%s=%q"):format(
          key,
          attr_text.write(attrs[key]) or ("%s: %s"):format(attrs[key], attrs[key]:to_bytes())
        )
      end
    )
    local inputs = table.concat(tables.map(node.inputs, refer), ", ")
    lines[#lines + 1] = ("%s%s = %s{%s}(%s)"):format(margin, node.name, node.op, table.concat(settings, ", "), inputs)
    for _, body in ipairs(node.bodies) do
      spell(body, ("%sin %s: "):format(margin, node.name), lines)
    end
  end
  lines[#lines + 1] = margin .. "return " .. table.concat(tables.map(graph.outputs, refer), ", ")
  return lines
end

---@param expected sg.Graph
---@param actual sg.Graph
---@return string? fault
function compare.graphs(expected, actual)
  fields.check("assert.same_graph", fields.object_fault("the first argument", expected, "sg.Graph"))
  fields.check("assert.same_graph", fields.object_fault("the second argument", actual, "sg.Graph"))
  local wanted, found = spell(expected, "", {}), spell(actual, "", {})
  for position = 1, math.max(#wanted, #found) do
    if wanted[position] ~= found[position] then
      return ("Expected the same graph. The first difference:\n  expected %s\n  found    %s"):format(
        wanted[position] or "nothing more",
        found[position] or "nothing more"
      )
    end
  end
  return nil
end

return compare
