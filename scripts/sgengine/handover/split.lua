-- Lists the files of --split: a model for each piece, and a manifest that says how they fit together.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local json = require("sgengine.util.json")
local piece_constants = require("sgengine.handover.piece_constants")
local piece_shapes = require("sgengine.handover.piece_shapes")
local pieces = require("sgengine.handover.pieces")
local tables = require("sgengine.util.tables")

local split = {}

local MOST_NAME_BYTES = 80

---All the pieces of a model, with the host's.
---@class sg.WholeSplit
---@field places sg.Place[]
---@field flat sg.Graph
---@field result sg.Graph the same with its subgraph nodes
---@field is_dropped table<sg.Value, boolean>? for the inputs of the flat graph

---@class sg.SplitSettings
---@field split string the folder
---@field host boolean?
---@field shared_weights boolean?
---@field variants sg.Variant[]?
---@field dims table<string, integer>
---@field values sg.Values

---Names may repeat, and a value that a pass has made has no source. So each value also gets a number.
---@return table<sg.Value, integer>
local function new_numbering()
  local count = 0
  return setmetatable({}, {
    __index = function(numbers, value)
      numbers[value], count = count, count + 1
      return numbers[value]
    end,
  })
end

---@param name string
---@param value sg.Value of the flat graph
---@param in_result sg.Value? nil for a weight that is only behind a constant
---@param numbers table<sg.Value, integer>
---@return table
local function describe_end(name, value, in_result, numbers)
  local dtype, shape
  if in_result then
    dtype, shape = in_result.dtype, piece_shapes.of(in_result)
  else
    dtype, shape = core.declared_type(value)
  end
  return {
    name = name,
    value = value.name,
    value_id = numbers[value],
    source = { core.file_id(value.node) or json.NULL, value.index - 1 },
    shape = shape or json.NULL,
    dtype = dtype or json.NULL,
    overridable = core.is_overridable(value) or nil,
  }
end

---@param piece sg.Extracted
---@param in_result table<sg.Value, sg.Value>
---@param numbers table<sg.Value, integer>
---@return table entry for the manifest
local function describe_ends(piece, in_result, numbers)
  local entry = { inputs = {}, weights = {}, outputs = {} }
  for position, input in ipairs(piece.graph.inputs) do
    local value, list = piece.inputs[position], core.has_weight(input) and entry.weights or entry.inputs
    list[#list + 1] = describe_end(input.name, value, in_result[value], numbers)
  end
  for position, output in ipairs(piece.graph.outputs) do
    local value = piece.outputs[position]
    entry.outputs[position] = describe_end(output.name, value, in_result[value], numbers)
  end
  return entry
end

---@param whole sg.WholeSplit
---@param names string[] of its outputs
---@param numbers table<sg.Value, integer>
---@return string members for the manifest
local function describe_model(whole, names, numbers)
  local inputs, outputs, typed = {}, {}, whole.result.inputs
  for position, input in ipairs(whole.flat.inputs) do
    local is_listed = not (core.has_weight(input) or whole.is_dropped and whole.is_dropped[input])
    inputs[#inputs + 1] = is_listed and describe_end(input.name, input, typed[position], numbers) or nil
  end
  typed = whole.result.outputs
  for position, output in ipairs(whole.flat.outputs) do
    outputs[position] = describe_end(names[position], output, typed[position], numbers)
  end
  return ('\n"inputs": %s,\n"outputs": %s,\n'):format(json.encode(inputs), json.encode(outputs))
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

---@param place sg.Place
---@param stem string
---@param numbers table<sg.Value, integer>
---@return sg.Extracted piece
---@return table entry for the manifest
local function make_piece(place, stem, numbers)
  local piece, in_result = pieces.extract(place)
  local entry = describe_ends(piece, in_result, numbers)
  local inputs = tables.map(piece.inputs, function(value)
    local typed = in_result[value] or value
    return { shape = piece_shapes.of(typed), dtype = typed.dtype }
  end)
  entry.graph, entry.params = formats.of(piece.graph).finish_piece(piece.graph, inputs, stem)
  entry.name, entry.in_body_of, entry.host = place.name, place.loop and place.loop.name, place.is_host
  return piece, entry
end

---The files of a folder, as they are listed.
---@class sg.Listing
---@field folder string
---@field strategies table<string, string> by the names of subgraphs
---@field files sg.Output[]
---@field warnings string[]

---@param listing sg.Listing gets their files
---@param places sg.Place[]
---@param prefix string for their names
---@param members string that the manifest has before its pieces
---@param numbers table<sg.Value, integer>
---@return string manifest
local function add_pieces(listing, places, prefix, members, numbers)
  local files, folder, entries = listing.files, listing.folder, {}
  for position, place in ipairs(places) do
    local piece, entry = make_piece(place, prefix .. stem_of(place.name, position, #places), numbers)
    local graph = piece.graph:copy()
    files[#files + 1] = { graph, folder .. "/" .. entry.graph }
    if entry.params then
      files[#files + 1] = { formats.of(graph).to_params(piece.graph), folder .. "/" .. entry.params }
    end
    if piece.unknown[1] then
      table.insert(listing.warnings, ("%s lacks %s"):format(entry.graph, table.concat(piece.unknown, ", ")))
    end
    entry.strategy = place.is_host and "host" or listing.strategies[entry.name]
    entry.params = entry.params or json.NULL
    entries[position] = "\n" .. json.encode(entry)
  end
  return ('{"format": 1,%s"pieces": [%s\n]}\n'):format(members, table.concat(entries, ","))
end

---@param listing sg.Listing
---@param run sg.core.Run
---@param whole sg.WholeSplit? nil if only the subgraphs are to be pieces
---@param settings sg.SplitSettings
---@param variant sg.Variant?
---@return string manifest
local function add_model(listing, run, whole, settings, variant)
  local numbers, members = new_numbering(), " "
  local places = whole and whole.places or pieces.find_places(run)
  for _, place in ipairs(settings.shared_weights and places or {}) do
    piece_constants.of(place.flat, true)
  end
  if whole and settings.host then
    members = describe_model(whole, pieces.output_names(run, whole.flat), numbers)
  elseif whole then
    places = tables.filter(places, function(place) return not place.is_host end)
  end
  if next(settings.values) then members = ('%s"values": %s,\n'):format(members, json.encode(settings.values)) end
  if variant then
    local names = tables.map(assert(settings.variants), function(each) return each.name end)
    local sizes = json.object(tables.with(settings.dims, variant.sizes))
    local more = '%s"variant": "%s", "variants": %s, "sizes": %s,\n'
    members = more:format(members, variant.name, json.encode(names), json.encode(sizes))
  end
  return add_pieces(listing, places, variant and variant.name .. "-" or "", members, numbers)
end

---@param listing sg.Listing
---@param run sg.core.Run
---@param settings sg.SplitSettings
---@return string manifest of the first
local function add_variants(listing, run, settings)
  local first
  require("sgengine.handover.variants").each(run, assert(settings.variants), function(variant, whole)
    local manifest = add_model(listing, run, whole, settings, variant)
    table.insert(listing.files, { manifest, ("%s/%s.manifest.json"):format(listing.folder, variant.name) })
    first = first or manifest
  end)
  return first
end

---The summary counts them, but the host runs a loop or a branch whole.
---@param whole sg.WholeSplit
---@return string?
local function inner_warning(whole)
  local inner, outer, branch = 0, 0, nil
  for _, place in ipairs(whole.places) do
    if place.loop then
      inner = inner + #place.nodes
    elseif not place.is_host then
      outer = outer + #place.nodes
    end
    branch = branch or place.loop and place.loop.meaning_name == "branch" and place.loop
  end
  if inner <= outer or not branch then return nil end
  local warning = "most nodes of the subgraphs lie in the branches of '%s', which the host runs whole; "
    .. "choose one with --value NAME=VALUE --pass simplify"
  return warning:format(branch.name)
end

---@param run sg.core.Run
---@param settings sg.SplitSettings
---@return sg.Output[] files
---@return string[] warnings
function split.files(run, settings)
  local listing = { folder = settings.split, strategies = {}, files = {}, warnings = {} }
  for _, subgraph in ipairs(run:subgraphs()) do
    listing.strategies[subgraph.name] = subgraph.strategy
  end
  local whole = settings.host and not settings.variants and
    require("sgengine.handover.host_pieces")(run, settings.shared_weights) or nil
  local manifest = settings.variants and add_variants(listing, run, settings) or add_model(listing, run, whole, settings)
  if listing.warnings[1] then table.insert(listing.warnings, "--shapes FILE supplies what the pieces lack") end
  tables.append(listing.warnings, { whole and inner_warning(whole) })
  return tables.append(listing.files, { { manifest, listing.folder .. "/manifest.json" } }), listing.warnings
end

---A folder with one piece.
---@param place sg.Place
---@param strategy string
---@param folder string
---@return sg.Output[] files
function split.files_of_one(place, strategy, folder)
  local listing = { folder = folder, strategies = { [place.name] = strategy }, files = {}, warnings = {} }
  local manifest = add_pieces(listing, { place }, "", " ", new_numbering())
  return tables.append(listing.files, { { manifest, folder .. "/manifest.json" } })
end

return split
