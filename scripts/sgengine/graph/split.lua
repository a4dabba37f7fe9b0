-- Makes a model of each subgraph, and a manifest that says how they fit together. The pieces are taken from
-- the result as it is saved, so they have whatever a later pass has done.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local extract = require("sgengine.graph.extract")
local formats = require("sgengine.formats")
local json = require("sgengine.util.json")
local tables = require("sgengine.util.tables")

local split = {}

local MOST_NAME_BYTES = 80

---@class sg.SplitPlace
---@field node sg.Node that stands for the subgraph in the result
---@field loop sg.Node? the control flow that it is in
---@field flat sg.Graph the node's graph, with the members of its subgraphs back in their places
---@field expansion sg.core.Expansion

---@param run sg.core.Run
---@param graph sg.Graph
---@param loop sg.Node?
---@param places sg.SplitPlace[] gets them in an order in which they can run
---@return sg.SplitPlace[] places
local function find_places(run, graph, loop, places)
  local flat, expansions = run:expand(graph)
  for _, node in ipairs(graph.nodes) do
    local inner_loop = node ---@type sg.Node?
    if expansions[node] then
      places[#places + 1] = { node = node, loop = loop, flat = flat, expansion = expansions[node] }
      inner_loop = loop
    end
    for _, body in ipairs(bodies.of(node)) do
      if core.has_bodies(body) then find_places(run, body, inner_loop, places) end
    end
  end
  return places
end

---The result has been inferred already, or will be for the next piece, so the facts come from there.
---@param place sg.SplitPlace
---@return table<sg.Value, sg.Value> values of the result, by those of the flat graph
local function ends_in_result(place)
  local in_result = {}
  for _, side in ipairs({ "inputs", "outputs" }) do
    for position, value in ipairs(place.node[side]) do
      in_result[place.expansion[side][position]] = value
    end
  end
  return in_result
end

---@param inner sg.Value as the piece has it
---@param value sg.Value of the flat graph
---@param in_result sg.Value? nil for a weight that is only behind a constant
---@return table
local function describe_end(inner, value, in_result)
  local dtype, shape
  if in_result then
    dtype, shape = in_result.dtype, in_result.shape
  else
    dtype, shape = core.declared_type(value)
  end
  return {
    name = inner.name,
    value = value.name,
    source = { core.file_id(value.node) or json.NULL, value.index - 1 },
    shape = shape or json.NULL,
    dtype = dtype or json.NULL,
  }
end

---@param piece sg.Extracted
---@param in_result table<sg.Value, sg.Value>
---@return table entry for the manifest
local function describe_ends(piece, in_result)
  local entry = { inputs = {}, weights = {}, outputs = {} }
  for position, input in ipairs(piece.graph.inputs) do
    local value = piece.inputs[position]
    table.insert(core.has_weight(input) and entry.weights or entry.inputs, describe_end(input, value, in_result[value]))
  end
  for position, output in ipairs(piece.graph.outputs) do
    local value = piece.outputs[position]
    entry.outputs[position] = describe_end(output, value, in_result[value])
  end
  return entry
end

---@param place sg.SplitPlace
---@param stem string
---@return sg.Extracted piece
---@return table entry for the manifest
local function make_piece(place, stem)
  local in_result, expansion = ends_in_result(place), place.expansion
  local piece = extract.nodes(place.flat, expansion.nodes, {
    inputs = expansion.inputs,
    names = tables.map(bodies.of(place.node)[1].inputs, function(input) return input.name end),
    outputs = expansion.outputs,
    typed_as = in_result,
  })
  local entry = describe_ends(piece, in_result)
  local inputs = tables.map(piece.inputs, function(value) return in_result[value] or value end)
  entry.graph, entry.params = formats.of(piece.graph).finish_piece(piece.graph, inputs, stem)
  entry.name, entry.in_body_of = place.node.name, place.loop and place.loop.name
  return piece, entry
end

---The number keeps names apart, and no character is left that could lead elsewhere.
---@param name string
---@param position integer
---@param count integer
---@return string
local function stem_of(name, position, count)
  local number = ("%0" .. #tostring(count) .. "d"):format(position - 1)
  return number .. "-" .. name:sub(1, MOST_NAME_BYTES):gsub("[^0-9A-Za-z_-]", "_")
end

---@param run sg.core.Run
---@param folder string
---@return sg.Output[] files
---@return string[] warnings
function split.files(run, folder)
  local strategies, files, entries, warnings = {}, {}, {}, {}
  for _, subgraph in ipairs(run:subgraphs()) do
    strategies[subgraph.name] = subgraph.strategy
  end
  local places = find_places(run, run:graph(), nil, {})
  for position, place in ipairs(places) do
    local piece, entry = make_piece(place, stem_of(place.node.name, position, #places))
    local graph = piece.graph:copy()
    files[#files + 1] = { graph, folder .. "/" .. entry.graph }
    if entry.params then
      files[#files + 1] = { formats.of(graph).to_params(piece.graph), folder .. "/" .. entry.params }
    end
    if piece.unknown[1] then
      warnings[#warnings + 1] = ("%s lacks %s"):format(entry.graph, table.concat(piece.unknown, ", "))
    end
    entry.strategy, entry.params = strategies[entry.name], entry.params or json.NULL
    entries[position] = "\n" .. json.encode(entry)
  end
  local manifest = ('{"format": 1, "pieces": [%s\n]}\n'):format(table.concat(entries, ","))
  if warnings[1] then warnings[#warnings + 1] = "--shapes FILE supplies what the pieces lack" end
  return tables.append(files, { { manifest, folder .. "/manifest.json" } }), warnings
end

return split
