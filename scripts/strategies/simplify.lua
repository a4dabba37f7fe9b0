-- Turns an exported graph into the one that a compiler would see. It goes once through the nodes, in order, and
-- does the first of these that applies: fold, keep only the live branch, shorten, skip, or merge.
-- It goes by `certain_shape` and `elements`, which hold in every run whose inputs obey their declarations.
local Sweep = require("simplify.sweep")
local bodies = require("simplify.bodies")
local duplicates = require("simplify.duplicates")
local facts = require("simplify.facts")
local folding = require("simplify.folding")
local guards = require("simplify.guards")
local idle = require("simplify.idle")
local sg = require("sgengine")
local shortening = require("simplify.shortening")

---Two reads of a state may see different contents.
---@param node sg.Node
---@return boolean
local function touches_state(node)
  for _, input in ipairs(node.inputs) do
    if input and input.is_aux then return true end
  end
  return false
end

---Where a value has scales of its own, equal numbers may stand for different ones, and any node may rescale.
---@param node sg.Node
---@return boolean
local function has_scales(node)
  for _, value in ipairs({ node.inputs[1] or false, node.inputs[2] or false, node.outputs[1] }) do
    if value and value.quantization then return true end
  end
  return false
end

---@param sweep simplify.Sweep
---@param node sg.Node
---@return boolean is_skipped
local function skip(sweep, node)
  local output, same = node.outputs[1], idle.same_input(sweep, node)
  if not (same and sweep:may_replace(output, same) and guards.let_go(sweep, node, same)) then return false end
  sweep:replace(output, same)
  return true
end

---@param sweep simplify.Sweep
---@param node sg.Node
local function visit(sweep, node)
  if node.is_variable or not sweep.traits.holds_weights and touches_state(node) then return end
  if sweep.traits.declares_quantization and not node.bodies[1] and has_scales(node) then return end
  local name = node.meaning_name
  if folding.fold(sweep, node, name == "constant") then return end
  if facts.bodies_of(node, name)[1] then return bodies.visit(sweep, node) end
  if sweep.is_kept_apart[node] then return end
  shortening.shorten(sweep, node)
  if not skip(sweep, node) then duplicates.merge(sweep, node) end
end

---@param graph sg.Graph
---@param shared simplify.Shared
---@param originals table?
---@return boolean has_changed
local function simplify(graph, shared, originals)
  local sweep = Sweep.new(graph, shared, originals)
  guards.prepare(sweep)
  local is_left = guards.nodes_to_leave(sweep)
  for _, node in ipairs(graph.nodes) do
    if not is_left[node] then visit(sweep, node) end
  end
  -- The engine drops those of the top level.
  if originals then sweep:remove_dead_nodes() end
  return sweep.has_changed
end

---@param graph sg.Graph
---@param options table
local function run(graph, options)
  ---@type simplify.Shared
  local shared = {
    simplify = simplify,
    bytes_left = folding.allowed_growth(graph),
    is_quantized = guards.is_quantized(graph),
    may_merge = {},
    shares_weights = rawget(options, "_shares_weights"),
  }
  -- A node that is skipped would take its control dependencies with it.
  if not graph.has_control_deps then simplify(graph, shared) end
  graph:declare_assumed()
end

-- Sizes that do not fit a node are the model's fault, and call for no traceback.
return sg.partitioner("simplify"):add_pass("simplify", function(...) return pcall(run, ...) end)
