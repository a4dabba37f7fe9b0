-- Decides how a piece gets a constant that none of its own nodes makes. Its strategy may have refused the operator, so
-- only weights, Constant nodes and the dequantizers of those are copied into it. Another constant is folded into a
-- weight where that changes no bit of it. The rest are inputs.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local piece_shapes = require("sgengine.handover.piece_shapes")
local tables = require("sgengine.util.tables")

local piece_constants = {}

-- IEEE 754 fixes their results. Those of Exp or of a long sum depend on the runtime.
local ROUNDED_ALIKE = tables.set({ "Add", "Sub", "Mul", "Div", "Neg", "Sqrt" })

-- Smaller tensors stay inside each piece anyway.
local LEAST_SHARED_BYTES = 1024

---@class sg.PieceConstants
---@field is_copied table<sg.Node, true>
---@field is_exact table<sg.Node, true> those that may be folded, if sgengine can compute them
---@field shares_weights boolean?
---@field openers table<string, true> operators
---@field set_ups sg.Node[] each piece with a state gets these
local Constants = {}
Constants.__index = Constants

---@param node sg.Node
---@return boolean
function Constants:is_folded(node)
  if not self.is_exact[node] then return false end
  for _, output in ipairs(node.outputs) do
    if output and not output:evaluate() then return false end
  end
  return true
end

---@param node sg.Node
---@return boolean whether each reader gets the node's outputs in its own piece
function Constants:comes_along(node) return self.is_copied[node] or self:is_folded(node) end

---@param node sg.Node
---@param holds fun(source: sg.Node): any
---@return boolean
local function all_sources(node, holds)
  for _, input in ipairs(node.inputs) do
    if input and not holds(input.node) then return false end
  end
  return true
end

---@param node sg.Node
---@return boolean
local function computes_exactly(node)
  if core.bodies(node) and node.flops ~= 0 then return false end
  local first = node.inputs[1]
  local dtype = first and first.dtype or ""
  if node.op == "Cast" or node.op == "Where" or dtype == "bool" or dtype:find("^u?int") then return true end
  return node.flops == 0 or ROUNDED_ALIKE[node.op] and (dtype == "float32" or dtype == "float64") or false
end

---To fold it would store a large weight a second time.
---@param node sg.Node
---@return boolean
local function reads_shared_weight(node)
  for _, input in ipairs(node.inputs) do
    if input and input.consumer_count > 1 and (input.bytes or 0) >= LEAST_SHARED_BYTES then return true end
  end
  return false
end

---@param node sg.Node that is constant or a variable, and whose sources have been added
function Constants:add(node)
  if node.is_variable then
    self.is_copied[node] = core.has_weight(node.outputs[1]) or nil
  elseif self.openers[node.op] then
    self.is_copied[node] = all_sources(node, function(source) return self:comes_along(source) end) or nil
  elseif node.op == "Constant" then
    self.is_copied[node] = true
  elseif all_sources(node, function(source) return self.is_copied[source] or self.is_exact[source] end) then
    self.is_exact[node] = computes_exactly(node) and not (self.shares_weights and reads_shared_weight(node)) or nil
  end
end

---@type table<sg.Graph, sg.PieceConstants>
local known = setmetatable({}, { __mode = "k" })

---Where weights have a file of their own, nothing comes along.
---@param graph sg.Graph without edits
---@param shares_weights boolean? whether its pieces have one copy of them. Only the first call for a graph counts.
---@return sg.PieceConstants
function piece_constants.of(graph, shares_weights)
  if known[graph] then return known[graph] end
  local constants = setmetatable({ is_copied = {}, is_exact = {}, shares_weights = shares_weights }, Constants)
  constants.openers, constants.set_ups = formats.of(graph).weight_openers or {}, {}
  for _, node in ipairs(formats.of(graph).holds_weights and graph.nodes or {}) do
    if node.kind == "constant" or node.is_variable then constants:add(node) end
  end
  for _, node in ipairs(core.has_states(graph) and graph.nodes or {}) do
    if core.state_of(node) == "sets_up" then
      constants.is_copied[node], constants.set_ups[#constants.set_ups + 1] = true, node
    end
  end
  known[graph] = constants
  return constants
end

---For pieces that must run the whole model. Where inference goes both ways, a node such as the zeros of a recurrent
---state may get its shape from its readers. Unless that shape is known, no piece without them could run it. So from
---now on it is copied, with the constants that are made of it alone.
---@param graph sg.Graph
---@param shares_weights boolean?
---@return sg.PieceConstants
function piece_constants.with_shapeless(graph, shares_weights)
  local constants = piece_constants.of(graph, shares_weights)
  local is_copied = constants.is_copied
  for _, node in ipairs(formats.of(graph).infers_backwards and graph.nodes or {}) do
    local is_made = not node.is_variable and node.kind == "constant" and core.is_known(node)
    if is_made and all_sources(node, function(source) return is_copied[source] end) then
      is_copied[node] = (node.inputs[1] or not piece_shapes.of(node.outputs[1])) and true or nil
    end
  end
  return constants
end

return piece_constants
