-- Makes a typed graph of its own out of any set of nodes.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local piece_constants = require("sgengine.handover.piece_constants")
local piece_shapes = require("sgengine.handover.piece_shapes")
local runtimes = require("sgengine.interfaces.runtimes")
local tables = require("sgengine.util.tables")

local extract = {}

---@param inner sg.Value that has got its type
---@param outer sg.Value
local function declare_sizes(inner, outer)
  local dtype, shape = core.declared_type(inner)
  if not (dtype and shape) or core.has_weight(inner) or core.dtype_class(outer.dtype) == "container" then return end
  local has_rank = not piece_shapes.has_varying_rank(outer)
  core.declare(inner, has_rank and (piece_shapes.of(outer) or shape) or nil, dtype)
end

---Gives the inputs and outputs of a new graph the types and weights of the values that they stand for.
---@param graph sg.Graph
---@param inputs sg.Value[]
---@param outputs sg.Value[]
---@return string[] unknown such as "the rank of 'x'"
function extract.type_ends(graph, inputs, outputs)
  local format, unknown = formats.of(graph), {}
  local outer = tables.append(tables.append({}, inputs), outputs)
  for position, inner in ipairs(tables.append(graph.inputs, graph.outputs)) do
    local lacks = format.type_end(inner, outer[position], position <= #inputs)
    if format.has_symbolic_sizes then declare_sizes(inner, outer[position]) end
    if lacks then unknown[#unknown + 1] = ("the %s of '%s'"):format(lacks, inner.name) end
  end
  return unknown
end

---@param nodes sg.Node[]
---@param is_copied table<sg.Node, true>
---@return sg.Node[] nodes with the copied ones that they read
local function with_copies(nodes, is_copied)
  local all, is_listed = tables.append({}, nodes), tables.set(nodes)
  for _, node in ipairs(all) do
    for _, input in ipairs(node.inputs) do
      local producer = input and input.node
      if is_copied[producer] and not is_listed[producer] then
        is_listed[producer], all[#all + 1] = true, producer
      end
    end
  end
  return all
end

---@param nodes sg.Node[]
---@return boolean
local function uses_state(nodes)
  for _, node in ipairs(nodes) do
    if core.state_of(node) or core.fits_body(node) and uses_state(node.bodies[1].nodes) then return true end
  end
  return false
end

---@param nodes sg.Node[]
---@return sg.Node[] those that read nothing and have a shape as an attribute, in the order of their graph
local function sized_sources(nodes)
  local found, is_listed = {}, {}
  for _, node in ipairs(nodes) do
    if core.input_count(node) == 0 and not node.is_variable and node.attrs.shape then
      tables.append_new(found, { node }, is_listed)
    end
  end
  table.sort(found, function(a, b) return select(2, core.node_place(a)) < select(2, core.node_place(b)) end)
  return found
end

---A node that got a size from its readers may have none of them in the piece.
---@param piece sg.Graph
---@param nodes sg.Node[] of which it was made
local function fix_sources(piece, nodes)
  local sources = sized_sources(nodes)
  local copies = sources[1] and sized_sources(piece.nodes) or {}
  for position, node in ipairs(sources) do
    local shape = piece_shapes.of(node.outputs[1])
    if shape and shape[1] then copies[position]:set_attr("shape", shape) end
  end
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

---piece_constants.lua says which of the constants that the nodes read come along.
---@param graph sg.Graph without edits
---@param nodes sg.Node[]
---@param settings? sg.ExtractSettings
---@return sg.Extracted
function extract.nodes(graph, nodes, settings)
  settings = settings or {}
  local outputs = settings.outputs or leaving_values(nodes)
  local constants = piece_constants.of(graph)
  if next(constants.is_copied) then nodes = with_copies(nodes, constants.is_copied) end
  if constants.set_ups[1] and uses_state(nodes) then tables.append(nodes, constants.set_ups) end
  local made, inputs = core.extract(graph, nodes, settings.inputs or {}, settings.names or {}, outputs)
  for position, inner in ipairs(made.inputs) do
    local value = inputs[position]
    if constants:is_folded(value.node) then core.set_weight(inner, assert(value:evaluate()), false, false) end
  end
  if formats.of(graph).infers_backwards then fix_sources(made, nodes) end
  local function typed(value) return settings.typed_as and settings.typed_as[value] or value end
  local typed_inputs = tables.map(inputs, typed)
  local unknown = extract.type_ends(made, typed_inputs, tables.map(outputs, typed))
  made = runtimes.of(graph).amend_piece(made, graph, typed_inputs)
  return { graph = made, inputs = inputs, outputs = outputs, unknown = unknown }
end

return extract
