-- Makes a model of each subgraph, and a manifest that says how they fit together.
local bodies = require("sgengine.bodies")
local core = require("sgengine.core")
local editing = require("sgengine.editing")
local json = require("sgengine.json")
local tables = require("sgengine.tables")
local weights = require("sgengine.weights")

local split = {}

local MOST_NAME_BYTES = 80

---@param graph sg.Graph
---@param by_name table<string, sg.Subgraph>
---@param found [sg.Subgraph, sg.Node?][] gets the subgraphs in an order in which they can run, each with its loop
---@param owner sg.Node?
local function put_in_order(graph, by_name, found, owner)
  for _, node in ipairs(graph.nodes) do
    local subgraph = core.fits_body(node) and by_name[node.name]
    if subgraph then found[#found + 1] = { subgraph, owner } end
    for _, body in ipairs(bodies.of(node)) do
      put_in_order(body, by_name, found, not subgraph and node or owner)
    end
  end
  return found
end

---A later strategy sees the values of an earlier one's subgraph under that node's name.
---@param value sg.Value
---@return sg.Value original
local function origin_of(value)
  while core.fits_body(value.node) and not core.file_id(value.node) do
    value = bodies.of(value.node)[1].outputs[value.index]
  end
  return value
end

---@param inner sg.Value as the piece has it
---@param outer sg.Value
---@return table
local function describe(inner, outer)
  local original = origin_of(outer)
  return {
    name = inner.name,
    value = original.name,
    source = { core.file_id(original.node) or json.NULL, original.index - 1 },
    shape = outer.shape or json.NULL,
    dtype = outer.dtype or json.NULL,
  }
end

---@param subgraph sg.Subgraph
---@param stem string
---@param entry table gets what the manifest says of it
---@return [any, string][] files
local function mxnet_piece(subgraph, stem, entry)
  local piece = subgraph:to_graph()
  local inner, outer = piece.inputs, subgraph.inputs
  for position, input in ipairs(inner) do
    -- Without them, MXNet could not infer a piece's shapes and types.
    for key, text in pairs(editing.declaration(outer[position].shape, outer[position].dtype)) do
      input.node:set_attr(key, text)
    end
    table.insert(input.tensor and entry.weights or entry.inputs, describe(input, outer[position]))
  end
  inner, outer = piece.outputs, subgraph.outputs
  for position, output in ipairs(inner) do
    entry.outputs[position] = describe(output, outer[position])
  end
  entry.graph, entry.params = stem .. "-symbol.json", entry.weights[1] and stem .. "-0000.params" or json.NULL
  return { { piece:copy(), entry.graph }, entry.weights[1] and { weights.to_params(piece), entry.params } }
end

---@param result sg.Result
---@param folder string
---@return sg.Output[] files
---@return string[] warnings
function split.files(result, folder)
  local by_name, files, entries = {}, {}, {}
  for _, subgraph in ipairs(result.subgraphs) do
    by_name[subgraph.name] = subgraph
  end
  local order = put_in_order(result.graph, by_name, {})
  for position, found in ipairs(order) do
    local subgraph = found[1]
    -- The number keeps names apart, and no character is left that could lead elsewhere.
    local number = ("%0" .. #tostring(#order) .. "d"):format(position - 1)
    local stem = number .. "-" .. subgraph.name:sub(1, MOST_NAME_BYTES):gsub("[^0-9A-Za-z_-]", "_")
    local entry = { name = subgraph.name, strategy = subgraph.strategy, inputs = {}, weights = {}, outputs = {} }
    entry.in_body_of = found[2] and found[2].name
    for _, file in ipairs(mxnet_piece(subgraph, stem, entry)) do
      files[#files + 1] = { file[1], folder .. "/" .. file[2] }
    end
    entries[position] = "\n" .. json.encode(entry)
  end
  local manifest = ('{"format": 1, "pieces": [%s\n]}\n'):format(table.concat(entries, ","))
  return tables.append(files, { { manifest, folder .. "/manifest.json" } }), {}
end

return split
