-- The FLOPs and the sizes of a whole graph, as lists by the positions of its nodes and values.
local core = require("sgengine.core")
local flops = require("sgengine.cost.flops")
local formats = require("sgengine.interfaces.formats")
local terminal = require("sgengine.util.terminal")
local tables = require("sgengine.util.tables")

---Each list is made when it is first read. An entry is false where it is not known.
---@class sg.core.Measures
---@field graph sg.Graph
---@field flops (number|false)[] by node
---@field shares (number|false)[] by node, its part of the FLOPs of one run of the model
---@field traffic (number|false)[] the bytes that each node reads and writes
---@field bytes (number|false)[] by value
---@field is_constant boolean[] by value
---@field makes_constant boolean[] by node
local Measures = {}

local measures = {}

---@param node sg.Node
---@return number|false
---@return boolean
local function flops_of(node)
  local count, is_reusable = flops.of(node)
  return count or false, is_reusable
end

---The nodes in the bodies of control flow share its FLOPs, in proportion to their own.
---@param graph sg.Graph
---@return number? scale from a node's FLOPs to its share; nil if those of the control flow are not known
local function scale_in(graph)
  local owner = core.body_owner(graph)
  if not owner then return 1 end
  local whole, parts, outer_scale = owner.flops, 0, scale_in((assert(core.node_place(owner))))
  for _, body in ipairs(owner.bodies) do
    parts = parts + (flops.of_graph(body) or math.huge)
  end
  if not (whole and outer_scale) or parts == math.huge then return nil end
  return parts > 0 and outer_scale * whole / parts or 0
end

---@param own (number|false)[]
---@param scale number?
---@return (number|false)[]
local function scaled(own, scale)
  if scale == 1 then return own end
  return tables.map(own, function(count)
    if count == 0 then return 0 end
    return count and scale and count * scale or false
  end)
end

---@param self sg.core.Measures
---@param key string
---@return any
function Measures.__index(self, key)
  if key == "flops" then
    self.flops = core.all_flops(self.graph, flops_of)
  elseif key == "shares" then
    self.shares = scaled(self.flops, scale_in(self.graph))
  elseif key == "bytes" or key == "traffic" then
    self.bytes, self.traffic = core.all_bytes(self.graph, core.op_filter(self.graph, formats.of(self.graph).lookup_ops))
  else
    self.is_constant, self.makes_constant = core.all_constants(self.graph)
  end
  return rawget(self, key)
end

---@param graph sg.Graph
---@return sg.core.Measures
function measures.new(graph) return setmetatable({ graph = graph }, Measures) end

---@param node sg.Node
---@return number bytes of the weights and constants that its bodies hold, as far as their sizes are known
function measures.held_in_bodies(node)
  local bytes = 0
  for _, body in ipairs(node.bodies) do
    for _, inner in ipairs(body.nodes) do
      local value = inner.outputs[1]
      local is_held = inner.is_variable and core.has_weight(value) or not inner.is_variable and not inner.inputs[1]
      bytes = bytes + (is_held and value.is_constant and value.bytes or 0) + measures.held_in_bodies(inner)
    end
  end
  return bytes
end

---Inference is the slowest part of a large graph's summary, and without these it would find nothing.
---@param graph sg.Graph
---@return boolean
function measures.may_have_shapes(graph)
  if core.weight_facts(graph).has_types then return true end
  for _, input in ipairs(graph.inputs) do
    if select(2, core.declared_type(input)) then return true end
  end
  return false
end

---@param graph sg.Graph
---@return string[] symbols of its inputs that have no size yet
---@return sg.Value[] inputs that have an open size without a symbol, or no shape
function measures.open_sizes(graph)
  local symbols, is_listed, inputs = {}, {}, {}
  for _, input in ipairs(graph.inputs) do
    local shape = not input.is_constant and (input.shape or { "?" })
    local is_open = false
    for _, size in ipairs(shape or {}) do
      is_open = is_open or size == "?"
      if type(size) == "string" and size ~= "?" then tables.append_new(symbols, { size }, is_listed) end
    end
    if is_open then inputs[#inputs + 1] = input end
  end
  return symbols, inputs
end

---@param graph sg.Graph in which some size is not known
---@return string words on the flag that cures that
function measures.remedy(graph)
  if not measures.may_have_shapes(graph) then return "give the inputs' shapes with --shape" end
  local symbols, inputs = measures.open_sizes(graph)
  if inputs[1] then return ("give the shape of '%s' with --shape"):format(inputs[1].name) end
  if symbols[1] then return ("give %s with --dim"):format(terminal.list(symbols, 4)) end
  return "record a run for --shapes"
end

return measures
