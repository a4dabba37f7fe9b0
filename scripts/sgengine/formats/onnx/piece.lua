-- Makes a stand-alone ONNX model of a subgraph.
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

local piece = {}

local _, BITS = core.onnx_types()

---@param graph sg.Graph
---@return table<sg.Node, true> nodes that follow from the graph's own weights alone
local function find_stored(graph)
  local is_stored = {}
  for _, node in ipairs(graph.nodes) do
    -- An unknown operator may be random, so each piece must not run it for itself.
    local is_sure = core.is_known(node) or core.fits_body(node) or node.is_variable and core.has_weight(node.outputs[1])
    local holds = is_sure and node.kind == "constant"
    for _, input in ipairs(holds and node.inputs or {}) do
      holds = holds and (not input or is_stored[input.node])
    end
    is_stored[node] = holds or nil
  end
  return is_stored
end

---@param values sg.Value[]
---@return sg.Node[] nodes that compute the constants among them
function piece.constants_behind(values)
  if not values[1] then return {} end
  local graph = core.value_graph(values[1])
  local notes, nodes, is_listed = core.notes(graph), {}, {}
  notes.is_stored = notes.is_stored or find_stored(graph)
  local wanted = tables.append({}, values)
  for _, value in ipairs(wanted) do
    local node = value and value.node
    if notes.is_stored[node] and not is_listed[node] then
      is_listed[node], nodes[#nodes + 1] = true, node
      tables.append(wanted, node.inputs)
    end
  end
  return nodes
end

---@param inner sg.Value
---@param outer sg.Value
---@return "type"|"rank"|nil missing what the checker will miss
local function declare(inner, outer)
  local dtype, shape = outer.dtype, outer.shape
  if BITS[dtype] then
    core.declare(inner, shape, dtype)
    return not shape and "rank" or nil
  end
  core.copy_declaration(inner, outer)
  return not core.declared_type(inner) and "type" or nil
end

---Gives the inputs and outputs of a new graph the types and weights of the values that they stand for.
---@param graph sg.Graph
---@param inputs sg.Value[]
---@param outputs sg.Value[]
---@return string[] missing such as "the rank of 'x'"
function piece.describe(graph, inputs, outputs)
  local missing, outer = {}, tables.append(tables.append({}, inputs), outputs)
  for position, inner in ipairs(tables.append(graph.inputs, graph.outputs)) do
    local is_input = position <= #inputs
    local tensor = is_input and not core.has_weight(inner) and outer[position].tensor
    if tensor then core.set_weight(inner, tensor, false, false) end
    local lacks = not (is_input and core.has_weight(inner)) and declare(inner, outer[position])
    if lacks then missing[#missing + 1] = ("the %s of '%s'"):format(lacks, inner.name) end
  end
  return missing
end

return piece
