-- Makes a model of each subgraph, and a manifest that says how they fit together.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local editing = require("sgengine.graph.editing")
local json = require("sgengine.util.json")
local saving = require("sgengine.graph.saving")
local tables = require("sgengine.util.tables")

local split = {}

local MOST_NAME_BYTES = 80

---@param graph sg.Graph
---@param by_name table<string, sg.Subgraph>
---@param found [sg.Subgraph, sg.Node, sg.Node?][] gets them in an order in which they can run, with node and loop
---@param owner sg.Node?
local function put_in_order(graph, by_name, found, owner)
  for _, node in ipairs(graph.nodes) do
    local subgraph = core.fits_body(node) and by_name[node.name]
    if subgraph then found[#found + 1] = { subgraph, node, owner } end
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
    local body = bodies.of(value.node)[1]
    local notes = core.notes(body)
    notes.outputs = notes.outputs or body.outputs -- The list is made anew each time that it is read.
    value = notes.outputs[value.index]
  end
  return value
end

---@param inner sg.Value as the piece has it
---@param outer sg.Value
---@param source sg.Value? what has taken its place
---@return table
local function describe(inner, outer, source)
  local original = origin_of(source or outer)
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
---@param entry table gets the names of the files
---@return sg.Graph piece
---@return sg.Value[] entering what its inputs stand for
local function mxnet_piece(subgraph, stem, entry, _)
  local piece, entering, has_weights = subgraph:to_graph(), subgraph.inputs, false
  for position, input in ipairs(piece.inputs) do
    -- Without them, MXNet could not infer a piece's shapes and types.
    for key, text in pairs(editing.declaration(entering[position].shape, entering[position].dtype)) do
      input.node:set_attr(key, text)
    end
    has_weights = has_weights or core.has_weight(input)
  end
  entry.graph, entry.params = stem .. "-symbol.json", has_weights and stem .. "-0000.params" or json.NULL
  return piece, entering
end

---@param subgraph sg.Subgraph
---@param stem string
---@param entry table
---@param warnings string[]
---@return sg.Graph piece
---@return sg.Value[] entering
local function onnx_piece(subgraph, stem, entry, warnings)
  local maker = require("sgengine.formats.onnx.piece")
  local piece, entering = core.piece(subgraph, maker.constants_behind(subgraph.inputs))
  local missing = maker.describe(piece, entering, subgraph.outputs)
  entry.graph, entry.params = stem .. ".onnx", json.NULL
  warnings[#warnings + 1] = missing[1] and ("%s lacks %s"):format(entry.graph, table.concat(missing, ", "))
  return piece, entering
end

---A later pass may have given the subgraph's node other inputs.
---@param entry table gets the ends of the piece
---@param piece sg.Graph
---@param entering sg.Value[]
---@param subgraph sg.Subgraph
---@param node sg.Node that stands for it in the result
local function describe_ends(entry, piece, entering, subgraph, node)
  local now, inputs, outputs = {}, node.inputs, subgraph.outputs
  for position, value in ipairs(subgraph.inputs) do
    now[value] = inputs[position]
  end
  for position, input in ipairs(piece.inputs) do
    local outer = entering[position]
    table.insert(core.has_weight(input) and entry.weights or entry.inputs, describe(input, outer, now[outer]))
  end
  for position, output in ipairs(piece.outputs) do
    entry.outputs[position] = describe(output, outputs[position])
  end
end

---@param result sg.Result
---@param folder string
---@return sg.Output[] files
---@return string[] warnings
function split.files(result, folder)
  local by_name, files, entries, warnings = {}, {}, {}, {}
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
    entry.in_body_of = found[3] and found[3].name
    local piece, entering = (result.graph.format == "onnx" and onnx_piece or mxnet_piece)(
      subgraph,
      stem,
      entry,
      warnings
    )
    describe_ends(entry, piece, entering, subgraph, found[2])
    files[#files + 1] = { piece:copy(), folder .. "/" .. entry.graph }
    if entry.params ~= json.NULL then files[#files + 1] = { saving.to_params(piece), folder .. "/" .. entry.params } end
    entries[position] = "\n" .. json.encode(entry)
  end
  local manifest = ('{"format": 1, "pieces": [%s\n]}\n'):format(table.concat(entries, ","))
  warnings[#warnings + 1] = warnings[1] and "--shapes FILE supplies what the pieces lack"
  return tables.append(files, { { manifest, folder .. "/manifest.json" } }), warnings
end

return split
