-- Builds symbol files for the specs, and reads results back.
local cjson = require("cjson")
local sg = require("sgengine")

local graphs = {}

graphs.SUPPORTED = { "relu", "elemwise_add", "add_n", "_ones" }

-- cjson would write an empty list as {}, and keys in any order.
function graphs.encode(value)
  if type(value) ~= "table" then return cjson.encode(value) end
  local parts = {}
  if value[1] ~= nil or next(value) == nil then
    for position, item in ipairs(value) do
      parts[position] = graphs.encode(item)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in pairs(value) do
    parts[#parts + 1] = cjson.encode(key) .. ":" .. graphs.encode(item)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

function graphs.node(op, name, inputs, attrs)
  local edges = {}
  for position, input in ipairs(inputs or {}) do
    edges[position] = type(input) == "table" and input or { input, 0, 0 }
  end
  return { op = op, name = name, inputs = edges, attrs = attrs }
end

function graphs.variable(name, attrs) return graphs.node("null", name, {}, attrs) end

-- The heads are ids or edges; by default, the last node. A version of false leaves it out.
function graphs.symbol(nodes, heads, version)
  local attrs = version ~= false and { mxnet_version = { "int", version or 10901 } } or nil
  return { nodes = nodes, arg_nodes = {}, heads = graphs.node("", "", heads or { #nodes - 1 }).inputs, attrs = attrs }
end

function graphs.load(symbol) return sg.Graph.from_string(graphs.encode(symbol)) end

function graphs.saved(graph) return cjson.decode(graph:to_string()) end

local function complete(node)
  local count = #node.inputs
  if node.name:find("^[xyzwks]") then
    node.op = "null"
  elseif node.name:find("^%u") then
    node.op, node.attrs = "Concat", { num_args = tostring(count) }
  else
    node.op = count == 0 and "_ones" or graphs.SUPPORTED[math.min(count, 3)]
    node.attrs = count > 2 and { num_args = tostring(count) } or nil
  end
end

-- "x->a, a->U, U~>b; heads: b". Names that start with x, y, z, w, k or s are variables, capitals are
-- unsupported, and "~>" is a control dependency. `changes` overrides fields of nodes, by name.
function graphs.sketch_symbol(text, changes)
  local nodes, ids = {}, {}
  local function id_of(name)
    if not ids[name] then
      ids[name] = #nodes
      nodes[#nodes + 1] = graphs.node(nil, name)
    end
    return ids[name]
  end
  local edges, head_names = text:match("^(.*); heads: (.*)$")
  for from, arrow, to in edges:gmatch("(%w+)([-~])>(%w+)") do
    local source, target = id_of(from), id_of(to)
    local node = nodes[target + 1]
    if arrow == "~" then node.control_deps = node.control_deps or {} end
    table.insert(arrow == "~" and node.control_deps or node.inputs, arrow == "~" and source or { source, 0, 0 })
  end
  local heads = {}
  for name in head_names:gmatch("%w+") do
    heads[#heads + 1] = id_of(name)
  end
  for _, node in ipairs(nodes) do
    complete(node)
    local change = (changes or {})[node.name] or {}
    if change.op then node.attrs = nil end
    for key, value in pairs(change) do
      node[key] = value
    end
  end
  return graphs.symbol(nodes, heads)
end

function graphs.sketch(text, changes) return graphs.load(graphs.sketch_symbol(text, changes)) end

-- "a b c", from nodes or values.
function graphs.names(items)
  local names = {}
  for position, item in ipairs(items) do
    names[position] = item.name
  end
  return table.concat(names, " ")
end

-- "{a b} {c}"
function graphs.groups(result)
  local groups = {}
  for position, subgraph in ipairs(result.subgraphs) do
    groups[position] = "{" .. graphs.names(subgraph.nodes) .. "}"
  end
  return table.concat(groups, " ")
end

function graphs.refusals(result, name)
  for _, node in ipairs(result:report().nodes) do
    if node.name == name then return node.refusals end
  end
  error("the report has no node " .. name)
end

-- Partitions with the usual operators, and any further fields.
function graphs.partition(graph, fields, form)
  fields = fields or {}
  if not fields.create_selector then fields.supported_ops = fields.supported_ops or graphs.SUPPORTED end
  return sg.partition(graph, fields, { form = form })
end

function graphs.select(graph, selector, form)
  return sg.partition(graph, { create_selector = function() return selector end }, { form = form })
end

-- A selector that takes every node whose name is in lower case.
function graphs.greedy_selector(fields)
  local function is_lower(node) return node.name:find("^%l") ~= nil end
  local function offer(_, neighbour) return is_lower(neighbour) end
  local selector = { select = is_lower, select_input = offer, select_output = offer }
  for key, value in pairs(fields or {}) do
    selector[key] = value or nil
  end
  return selector
end

return graphs
