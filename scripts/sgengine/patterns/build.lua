-- Adds the nodes that the terms of a replacement stand for.
local core = require("sgengine.core")
local formats = require("sgengine.formats")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

---The building of one match's replacement.
---@class sg.Builder
---@field graph sg.Graph
---@field notation sg.Notation
---@field match sg.Match
---@field last sg.Term? the one whose node takes over the name of the match's last
---@field output_counts table<sg.Term, integer> how many outputs of each call are needed
---@field values table<sg.Term, sg.Value|false>
local Builder = {}
Builder.__index = Builder

---@param term sg.Term
function Builder:count_outputs(term)
  if self.output_counts[term] then return end
  self.output_counts[term] = 1
  for _, operand in ipairs(term.operands) do
    self:count_outputs(operand)
    self.output_counts[operand] = math.max(self.output_counts[operand], term.output or 1)
  end
end

---@param suffix string
---@return string
function Builder:new_name(suffix)
  return self.graph:unused_name(("%s_%s"):format(self.match.output.node.name, suffix:match("[^:]*$")))
end

---@param term sg.Term
---@param op string
---@param inputs (sg.Value|false)[]
---@param attrs table?
---@return sg.Value
function Builder:add_node(term, op, inputs, attrs)
  local name = term == self.last and self.match.output.node.name or self:new_name(op)
  local count = self.output_counts[term]
  local node = self.graph:add_node(name, op, inputs, attrs)
  if #node.outputs >= count then return node.outputs[1] end
  -- The registry gives the least number, or does not know the operator.
  self.graph:remove_node(node)
  return self.graph:add_node(name, op, inputs, attrs, count).outputs[1]
end

---@param tensor sg.Tensor
---@return sg.Value
function Builder:add_constant(tensor) return self.graph:add_param(self:new_name("constant"), tensor) end

---A number gets the type of the last input that has one, as a condition comes first.
---@param operands sg.Term[]
---@return (sg.Value|false)[]
function Builder:inputs_of(operands)
  local inputs, numbers, dtype = {}, {}, nil
  for position, operand in ipairs(operands) do
    inputs[position] = operand.kind ~= "number" and self:value_of(operand)
    numbers[#numbers + 1] = operand.kind == "number" and position or nil
  end
  for _, input in ipairs(numbers[1] and inputs or {}) do
    local own = input and inference.if_known(input, "dtype")
    if own and own ~= "bool" then dtype = own end
  end
  for _, position in ipairs(numbers) do
    dtype = dtype or inference.if_known(self.match.output, "dtype")
    inputs[position] = self:add_constant(core.new_tensor({}, dtype or "float32", operands[position].number))
  end
  return inputs
end

---@param term sg.Term
---@return sg.Value
function Builder:add_arithmetic(term)
  local operands, plain = term.operands, nil
  if operands[1].number and (term.sign == "+" or term.sign == "*") then operands = { operands[2], operands[1] } end
  for _, how in ipairs(self.notation.arithmetic) do
    local held = how.sign == term.sign and how.held and operands[how.held]
    if held and held.number then
      return self:add_node(term, how.op, { self:value_of(operands[3 - how.held]) }, self.notation.holding(held.number))
    end
    if how.sign == term.sign and not how.held then plain = plain or how end
  end
  return self:add_node(term, assert(plain).op, self:inputs_of(operands))
end

---@param given sg.Operand|sg.Tensor
---@return sg.Value
function Builder:add_given(given)
  if getmetatable(given) == "sg.Tensor" then return self:add_constant(given --[[@as sg.Tensor]]) end
  return getmetatable(given) == "sg.Node" and given.outputs[1] or given --[[@as sg.Value]]
end

---@param term sg.Term
---@return sg.Value|false
function Builder:add(term)
  local kind, operands = term.kind, term.operands
  if kind == "call" then return self:add_node(term, assert(term.op), self:inputs_of(operands), term.attrs) end
  if kind == "arithmetic" then return self:add_arithmetic(term) end
  if kind == "negation" then return self:add_node(term, self.notation.negations[1], self:inputs_of(operands)) end
  if kind == "output" then return assert(self:value_of(operands[1])).node.outputs[term.output] end
  if kind == "given" then return self:add_given(assert(term.given)) end
  if kind == "number" then return self:inputs_of({ term })[1] end
  if kind == "absent" then return false end
  return core.fail("graph:rewrite: expected a replacement without | and without the variables of a pattern")
end

---@param term sg.Term
---@return sg.Value|false
function Builder:value_of(term)
  if self.values[term] == nil then self.values[term] = self:add(term) end
  return self.values[term]
end

---@param graph sg.Graph
---@param match sg.Match
---@param results sg.Term[]
---@return sg.Value[]
return function(graph, match, results)
  local first = results[1]
  local builder = setmetatable({
    graph = graph,
    notation = formats.of(graph).notation(),
    match = match,
    last = first.kind == "output" and first.operands[1] or first,
    output_counts = {},
    values = {},
  }, Builder)
  for _, result in ipairs(results) do
    builder:count_outputs(result)
  end
  return tables.map(results, function(result) return (assert(builder:value_of(result))) end)
end
