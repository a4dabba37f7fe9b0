-- Makes a model of its own, a *piece*, of a subgraph. A run's pieces are taken from its last graph, so they have
-- whatever a later pass has done.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local extract = require("sgengine.handover.extract")
local tables = require("sgengine.util.tables")

local pieces = {}

---Where a piece is to be taken from.
---@class sg.Place: sg.core.Expansion
---@field name string
---@field node sg.Node? that stands for the subgraph in the result
---@field loop sg.Node? the control flow that it is in
---@field flat sg.Graph the node's graph, with the members of its subgraphs back in their places
---@field is_host boolean?
---@field piece sg.Extracted? if that has been made already, with the next
---@field in_result table<sg.Value, sg.Value>?
---@field saved_names table<sg.Value, string>? if its ends must have the names that they have in the saved model

---The places of the subgraphs that are being compiled.
---@type table<sg.Subgraph, sg.Place>
pieces.final_places = setmetatable({}, { __mode = "k" })

---@param run sg.core.Run
---@param graph sg.Graph
---@param loop sg.Node?
---@param places sg.Place[]
---@return sg.Graph flat
local function add_places(run, graph, loop, places)
  local flat, expansions = run:expand(graph)
  for _, node in ipairs(graph.nodes) do
    local inner_loop = node ---@type sg.Node?
    if expansions[node] then
      places[#places + 1] = tables.merge(expansions[node], { name = node.name, node = node, loop = loop, flat = flat })
      inner_loop = loop
    end
    for _, body in ipairs(bodies.of(node)) do
      -- What sets states up is no piece, but comes along with each that uses them.
      if core.has_bodies(body) and core.state_of(node) ~= "sets_up" then add_places(run, body, inner_loop, places) end
    end
  end
  return flat
end

---@param run sg.core.Run
---@return sg.Place[] places of its subgraphs, in an order in which they can run
---@return sg.Graph flat that of the top level
function pieces.find_places(run)
  local places = {}
  return places, add_places(run, run:graph(), nil, places)
end

---An output keeps the name that it has in the user's file, whichever value a pass has put there.
---@param run sg.core.Run
---@param flat sg.Graph of its top level
---@return string[]
function pieces.output_names(run, flat)
  local named = core.has_new_outputs(run:graph()) and flat or run:graph(1)
  return tables.map(named.outputs, function(output) return output.name end)
end

---The result has been inferred already, or will be for the next piece, so the facts come from there.
---@param place sg.Place
---@return table<sg.Value, sg.Value> values of the result, by those of the flat graph
local function ends_in_result(place)
  local in_result = {}
  if not place.node then return in_result end
  for _, side in ipairs({ "inputs", "outputs" }) do
    for position, value in ipairs(place.node[side]) do
      in_result[place[side][position]] = value
    end
  end
  return in_result
end

---@param place sg.Place
---@return sg.Extracted piece
---@return table<sg.Value, sg.Value> in_result for its ends, but for a weight that is only behind a constant
function pieces.extract(place)
  if place.piece then return place.piece, assert(place.in_result) end
  local in_result, settings = ends_in_result(place), { inputs = place.inputs, outputs = place.outputs }
  settings.typed_as = in_result
  if place.saved_names then
    settings.names = tables.map(place.inputs, function(input) return place.saved_names[input] or input.name end)
  elseif place.node then
    settings.names = tables.map(bodies.of(place.node)[1].inputs, function(input) return input.name end)
  end
  local piece = extract.nodes(place.flat, place.nodes, settings)
  for position, output in ipairs(piece.graph.outputs) do
    local name = place.saved_names and place.saved_names[piece.outputs[position]]
    if name then core.rename_value(output, name) end
  end
  return piece, in_result
end

---subgraph:to_graph(). Its inputs know what the values that they stand for know.
---@param subgraph sg.Subgraph
---@return sg.Graph
function pieces.body_of(subgraph)
  local body, ends = core.body_of(subgraph), subgraph ---@type sg.Graph, sg.Subgraph|sg.Node
  local node = (pieces.final_places[subgraph] or {}).node
  if node then
    body, ends = bodies.of(node)[1]:copy(), node
  end
  extract.type_ends(body, ends.inputs, ends.outputs)
  return body
end

---subgraph:to_model()
---@param subgraph sg.Subgraph
---@return sg.Graph model
---@return sg.Value[] needed what its inputs without a weight stand for
function pieces.model_of(subgraph)
  local place, in_result = pieces.final_places[subgraph], {}
  local piece
  if place then
    piece, in_result = pieces.extract(place)
  else
    local nodes = subgraph.nodes
    piece = extract.nodes(assert(core.node_place(nodes[1])), nodes,
      { inputs = subgraph.inputs, outputs = subgraph.outputs })
  end
  local needed = {}
  for position, input in ipairs(piece.graph.inputs) do
    local value = piece.inputs[position]
    if not core.has_weight(input) then needed[#needed + 1] = in_result[value] or value end
  end
  return piece.graph, needed
end

return pieces
