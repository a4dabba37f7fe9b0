-- The FLOPs and the sizes of a whole graph, as lists by the positions of its nodes and values.
local core = require("sgengine.core")
local flops = require("sgengine.cost.flops")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

---Each list is made when it is first read. An entry is false where it is not known.
---@class sg.core.Measures
---@field graph sg.Graph
---@field flops (number|false)[] by node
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

---@param self sg.core.Measures
---@param key string
---@return any
function Measures.__index(self, key)
  if key == "flops" then
    self.flops = core.all_flops(self.graph, flops_of)
  elseif key == "bytes" or key == "traffic" then
    self.bytes, self.traffic = core.all_bytes(self.graph)
  else
    self.is_constant, self.makes_constant = core.all_constants(self.graph)
  end
  return rawget(self, key)
end

---@param graph sg.Graph
---@return sg.core.Measures
function measures.new(graph) return setmetatable({ graph = graph }, Measures) end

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
