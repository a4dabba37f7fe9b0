-- Makes a typed graph of its own out of any set of nodes.
local core = require("sgengine.core")
local formats = require("sgengine.formats")
local tables = require("sgengine.util.tables")

local extract = {}

---Gives the inputs and outputs of a new graph the types and weights of the values that they stand for.
---@param graph sg.Graph
---@param inputs sg.Value[]
---@param outputs sg.Value[]
---@return string[] unknown such as "the rank of 'x'"
function extract.type_ends(graph, inputs, outputs)
  local type_end, unknown = formats.of(graph).type_end, {}
  local outer = tables.append(tables.append({}, inputs), outputs)
  for position, inner in ipairs(tables.append(graph.inputs, graph.outputs)) do
    local lacks = type_end(inner, outer[position], position <= #inputs)
    if lacks then unknown[#unknown + 1] = ("the %s of '%s'"):format(lacks, inner.name) end
  end
  return unknown
end

---@param node sg.Node
---@param is_stored table<sg.Node, true> has all the nodes before it
---@return boolean
local function follows_from_weights(node, is_stored)
  if node.kind ~= "constant" then return false end
  if node.is_variable then return core.has_weight(node.outputs[1]) end
  for _, input in ipairs(node.inputs) do
    if input and not is_stored[input.node] then return false end
  end
  -- An unknown operator may be random, so each piece must not run it for itself.
  return core.is_known(node) or core.fits_body(node)
end

---For each graph, the nodes that follow from its own weights alone.
---@type table<sg.Graph, table<sg.Node, true>>
local stored_nodes = setmetatable({}, { __mode = "k" })

---From now on, the constants that nodes read come along with them, whatever the format. Where weights have a file of
---their own, that is only those made from nothing, such as zeros. Such a node may get its shape from its readers.
---@param graph sg.Graph
---@return table<sg.Node, true> is_stored the nodes that come along
function extract.copy_constants(graph)
  if stored_nodes[graph] then return stored_nodes[graph] end
  local is_stored, holds_weights = {}, formats.of(graph).holds_weights
  for _, node in ipairs(graph.nodes) do
    is_stored[node] = (holds_weights or not node.is_variable) and follows_from_weights(node, is_stored) or nil
  end
  stored_nodes[graph] = is_stored
  return is_stored
end

---@param graph sg.Graph
---@param nodes sg.Node[]
---@return sg.Node[] nodes with those that compute the constants which they read
local function with_constants(graph, nodes)
  local is_stored, all, is_listed = extract.copy_constants(graph), tables.append({}, nodes), tables.set(nodes)
  for _, node in ipairs(all) do
    for _, input in ipairs(node.inputs) do
      local producer = input and input.node
      if is_stored[producer] and not is_listed[producer] then
        is_listed[producer], all[#all + 1] = true, producer
      end
    end
  end
  return all
end

---@param value sg.Value
---@param is_inside table<sg.Node, true>
---@return boolean
local function leaves(value, is_inside)
  for _, consumer in ipairs(value.consumers) do
    if not is_inside[consumer.node] then return true end
  end
  return value.is_output
end

---@param nodes sg.Node[]
---@return sg.Value[]
local function leaving_values(nodes)
  local is_inside, is_done, values = tables.set(nodes), {}, {}
  for _, node in ipairs(nodes) do
    for _, value in ipairs(node.outputs) do
      if value and not (node.is_variable or is_done[node]) and leaves(value, is_inside) then
        values[#values + 1] = value
      end
    end
    is_done[node] = true
  end
  return values
end

---@class sg.ExtractSettings
---@field inputs? sg.Value[] those of them that enter the nodes come first
---@field names? string[] for those inputs; by default, the values' own
---@field outputs? sg.Value[] by default, those that are read outside or are outputs of the graph
---@field typed_as? table<sg.Value, sg.Value> for some ends, a value of another graph that has their facts

---@class sg.Extracted
---@field graph sg.Graph
---@field inputs sg.Value[] what its inputs stand for, as the next has for its outputs
---@field outputs sg.Value[]
---@field unknown string[] what its ends lack

---In a format that holds its weights, the constants that the nodes read come along.
---@param graph sg.Graph without edits
---@param nodes sg.Node[]
---@param settings? sg.ExtractSettings
---@return sg.Extracted
function extract.nodes(graph, nodes, settings)
  settings = settings or {}
  local outputs = settings.outputs or leaving_values(nodes)
  if formats.of(graph).holds_weights or stored_nodes[graph] then nodes = with_constants(graph, nodes) end
  local made, inputs = core.extract(graph, nodes, settings.inputs or {}, settings.names or {}, outputs)
  local function typed(value) return settings.typed_as and settings.typed_as[value] or value end
  local unknown = extract.type_ends(made, tables.map(inputs, typed), tables.map(outputs, typed))
  return { graph = made, inputs = inputs, outputs = outputs, unknown = unknown }
end

return extract
