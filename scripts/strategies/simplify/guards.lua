-- Keeps a runtime's optimizer from making of the simpler graph something else than it made of the original.
local facts = require("simplify.facts")
local idle = require("simplify.idle")

local guards = {}

local QUANTIZING = facts.set_of("quantize dequantize")
-- A runtime looks through these as it rewrites the nodes around a quantizing one.
local SEEN_THROUGH = facts.set_of("clip max_pool relu reshape slice transpose")
-- It drops these too where they do nothing, but only once their operands are constants.
local FIXED_BY_SIZES = facts.set_of("add branch divide expand multiply slice subtract")

---@param graph sg.Graph
---@return boolean
function guards.is_quantized(graph)
  local function quantizes(_, name) return QUANTIZING[name] end
  return facts.holds_node(graph, quantizes)
end

---@param sweep simplify.Sweep
---@param node sg.Node
---@return sg.Value|false|nil input that it only lays out anew, or clips
local function passed_input(sweep, node)
  return idle.same_input(sweep, node) or SEEN_THROUGH[node.meaning_name] and node.inputs[1]
end

---A quantizing node must get no new neighbour. So no node goes that lies between it and the next one that computes.
---@param sweep simplify.Sweep
---@return table<sg.Value, true> values on those ways
local function find_near_values(sweep)
  local before, behind, is_near = {}, {}, {}
  for _, node in ipairs(sweep.shared.is_quantized and sweep.graph.nodes or {}) do
    if QUANTIZING[node.meaning_name] then
      before[#before + 1], behind[#behind + 1] = node.inputs[1] or nil, node.outputs[1] or nil
    end
  end
  for _, value in ipairs(behind) do
    is_near[value] = true
    for _, reader in ipairs(value.consumers) do
      local output = reader.node.outputs[1]
      if output and not is_near[output] and passed_input(sweep, reader.node) == value then
        behind[#behind + 1], is_near[output] = output, true
      end
    end
  end
  local is_met = {}
  for _, value in ipairs(before) do
    if not is_met[value] then before[#before + 1] = passed_input(sweep, value.node) or nil end
    is_met[value], is_near[value] = true, true
  end
  return is_near
end

---@param sweep simplify.Sweep
---@return table<sg.Node, true> nodes of FIXED_BY_SIZES whose operands may become constants
local function find_computed_operands(sweep)
  local found = {}
  for _, node in ipairs(sweep.shared.is_quantized and sweep.graph.nodes or {}) do
    for _, input in ipairs(FIXED_BY_SIZES[node.meaning_name] and node.inputs or {}) do
      if input and sweep:fact(input.node, "kind") == "shape" then found[node] = true end
    end
  end
  return found
end

---@param sweep simplify.Sweep
---@return simplify.Sweep sweep
function guards.prepare(sweep)
  sweep.is_near, sweep.has_computed_operand = find_near_values(sweep), find_computed_operands(sweep)
  return sweep
end

---@param sweep simplify.Sweep
---@param value sg.Value whose readers are about to get a new neighbour
function guards.keep_readers_apart(sweep, value)
  for _, reader in ipairs(value.consumers) do
    sweep.is_kept_apart[reader.node:keep_apart(reader.position)] = true
  end
end

---@param sweep simplify.Sweep
---@param node sg.Node that does nothing
---@param same sg.Value its input
---@return boolean whether it may go; if so, the runtime has been told what it must know
function guards.let_go(sweep, node, same)
  if not sweep.is_near[node.outputs[1]] or node.meaning_name == "identity" then return true end
  if not (sweep.has_computed_operand[node] and sweep:is_float(same)) then return false end
  guards.keep_readers_apart(sweep, node.outputs[1])
  return true
end

---A runtime may take a negative index that it learns in a run, but refuse the model once that index is a constant.
---@param sweep simplify.Sweep
---@return table<sg.Node, true> nodes that compute such indices
function guards.nodes_to_leave(sweep)
  local values, is_left = {}, {}
  for _, node in ipairs(sweep.traits.checks_constant_indices and sweep.graph.nodes or {}) do
    if node.meaning_name == "one_hot" then values[#values + 1] = node.inputs[1] or nil end
  end
  for _, value in ipairs(values) do
    local node = value.node
    if not is_left[node] and node.meaning_name ~= "constant" then
      is_left[node] = true
      for _, input in ipairs(node.inputs) do
        if input and sweep:fact(input.node, "kind") ~= "data" then values[#values + 1] = input end
      end
    end
  end
  return is_left
end

return guards
