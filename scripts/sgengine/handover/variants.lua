-- A *variant* is the pieces of one cut, at sizes of its own. Each piece is simplified by itself, so no node changes
-- sides. What then turns out to be constant goes into its readers, and what nobody reads any more is dropped.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local host_pieces = require("sgengine.handover.host_pieces")
local inference = require("sgengine.inference")
local jobs = require("sgengine.strategy.job")
local pieces = require("sgengine.handover.pieces")
local symbols = require("sgengine.graph.symbols")
local tables = require("sgengine.util.tables")

local variants = {}

---@class sg.Variant
---@field name string
---@field sizes table<string, integer> by symbol

---The passes see the open sizes, since the saved model keeps those. The strategies see the variant's.
---@param steps sg.Step[]
---@param first sg.Variant
function variants.add_step(steps, first)
  local position = #steps + 1
  for place = #steps, 1, -1 do
    if not steps[place].pass then position = place end
  end
  for place = position, #steps do
    local step = steps[place]
    if step.compile then error(("--variant: compile of '%s' would get only one variant's sizes"):format(step.name), 0) end
    if step.pass then
      error(("--variant: the pass '%s' runs after a strategy, at one variant's sizes"):format(step.name), 0)
    end
  end
  local function assume(graph)
    local format = formats.of(graph)
    if not format.has_symbolic_sizes then error(("an %s file has no symbols"):format(format.title), 0) end
    symbols.assume(graph, first.sizes)
  end
  table.insert(steps, position, { name = "--variant", pass = function(graph) return pcall(assume, graph) end })
end

---@param graph sg.Graph
---@param steps sg.Step[]
---@return sg.Graph
local function after_passes(graph, steps)
  local run = core.new_run(graph, "variant")
  jobs.run_steps(run, steps, { _shares_weights = true })
  local result = run:graph():copy()
  run:close()
  return result
end

---@param value sg.Value
---@return sg.Tensor? tensor if it has no elements
local function empty_tensor(value)
  return value.bytes == 0 and tables.set(value.shape)[0] and core.new_tensor(value.shape, value.dtype) or nil
end

---@param piece sg.Extracted
---@return table<string, sg.Value> values of the whole model, by the names of the piece's inputs
local function inputs_by_name(piece)
  local values = {}
  for position, input in ipairs(piece.graph.inputs) do
    values[input.name] = piece.inputs[position]
  end
  return values
end

---@param piece sg.Extracted gets a new graph
---@param known table<sg.Value, sg.Tensor> gets those of its outputs that are constant
---@param simplify sg.Step[]
---@return table<string, sg.Value> by_name
local function simplify_piece(piece, known, simplify)
  local by_name, graph = inputs_by_name(piece), piece.graph
  for position, input in ipairs(graph.inputs) do
    local tensor = not core.has_weight(input) and (known[piece.inputs[position]] or empty_tensor(input))
    if tensor then core.set_weight(input, tensor, false, false) end
  end
  piece.graph = after_passes(graph, simplify)
  for position, output in ipairs(piece.graph.outputs) do
    known[piece.outputs[position]] = not core.is_overridable(output) and output.tensor or nil
  end
  return by_name
end

---@param piece sg.Extracted
---@param by_name table<string, sg.Value>
---@param is_needed table<sg.Value, true> gets what the piece then reads
---@return boolean is_left whether anything is left of it
local function trim_piece(piece, by_name, is_needed)
  local kept = {}
  for position, output in ipairs(piece.outputs) do
    kept[#kept + 1] = is_needed[output] and position or nil
  end
  if not kept[1] then return false end
  local function drop_outputs(graph)
    local outputs = graph.outputs
    graph:set_outputs(tables.map(kept, function(position) return outputs[position] end))
  end
  local function drop_inputs(graph)
    for _, input in ipairs(graph.inputs) do
      if input.consumer_count == 0 and not input.is_output then graph:remove_node(input.node) end
    end
  end
  piece.graph = after_passes(piece.graph,
    { { name = "--variant", pass = drop_outputs }, { name = "--variant", pass = drop_inputs } })
  piece.outputs = tables.map(kept, function(position) return piece.outputs[position] end)
  piece.inputs = tables.map(piece.graph.inputs, function(input) return by_name[input.name] or input end)
  for position, input in ipairs(piece.graph.inputs) do
    if not core.has_weight(input) then is_needed[piece.inputs[position]] = true end
  end
  return true
end

---@param run sg.core.Run
---@return sg.WholeSplit
local function split_at_assumed_sizes(run)
  local whole, known, names = host_pieces(run, true), {}, {}
  local simplify = jobs.prepare(nil, { passes = { "simplify" } }).steps
  local fault = inference.fault(whole.result)
  if fault then error(fault, 0) end
  local places = tables.filter(whole.places, function(place) return not place.loop end)
  for _, place in ipairs(places) do
    place.piece, place.in_result = pieces.extract(place)
    names[place] = simplify_piece(place.piece, known, simplify)
  end
  local is_needed, is_left = tables.set(whole.flat.outputs), {}
  for position = #places, 1, -1 do
    is_left[places[position]] = trim_piece(places[position].piece, names[places[position]], is_needed)
  end
  whole.places, whole.is_dropped = tables.filter(places, function(place) return is_left[place] end), {}
  local typed = whole.result.inputs
  for position, input in ipairs(whole.flat.inputs) do
    whole.is_dropped[input] = not (is_needed[input] or core.has_weight(input)) and empty_tensor(typed[position]) ~= nil
  end
  return whole
end

---All graphs of a model share their assumed sizes. So one variant must be described before the next is made.
---@param run sg.core.Run that has ended
---@param all sg.Variant[] the first of which is assumed now, and again afterwards
---@param use fun(variant: sg.Variant, whole: sg.WholeSplit)
function variants.each(run, all, use)
  local graph, assumed = run:graph(), all[1]
  local function assume(variant)
    for name in pairs(assumed.sizes) do
      core.forget_size(graph, name)
    end
    symbols.assume(graph, variant.sizes)
    assumed = variant
  end
  for _, variant in ipairs(all) do
    local ok, whole = pcall(function()
      assume(variant)
      return split_at_assumed_sizes(run)
    end)
    if not ok then error(type(whole) == "string" and ("--variant %s: %s"):format(variant.name, whole) or whole, 0) end
    use(variant, whole)
  end
  assume(all[1])
end

return variants
