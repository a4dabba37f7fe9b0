-- Adds the nodes that the terms of a replacement stand for.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local inference = require("sgengine.inference")
local notation_of = require("sgengine.patterns.notation")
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

---A float may be rounded, but not to infinity or to 0. An integer that is out of range raises an error.
---@param dtype string
---@param number number
---@return boolean
local function holds(dtype, number)
  local tensor = core.new_tensor({}, dtype, number)
  if not dtype:find("float") then return tensor[1] == number end
  return (tensor[1] == 0) == (number == 0) and (math.abs(tensor[1]) == math.huge) == (math.abs(number) == math.huge)
end

---@param number number
---@param beside (sg.Value|false)[] the last that has a type gives it, as a condition comes first
---@return string dtype that holds the number
function Builder:type_of_number(number, beside)
  local dtype
  for _, input in ipairs(beside) do
    local own = input and inference.if_known(input, "dtype")
    if own and own ~= "bool" then dtype = own end
  end
  dtype = dtype or inference.if_known(self.match.output, "dtype") or "float32"
  if not (dtype:find("float") or math.tointeger(number)) then
    core.fail(("graph:rewrite: expected a whole number beside a value of %s, got %s"):format(dtype, number))
  end
  if not holds(dtype, number) then
    core.fail(("graph:rewrite: expected a number that %s can hold, got %s"):format(dtype, number))
  end
  return dtype
end

---@param number number
---@param beside (sg.Value|false)[]
---@return sg.Value
function Builder:add_number(number, beside)
  local shape = formats.of(self.graph).number_shape
  return self:add_constant(core.new_tensor(shape, self:type_of_number(number, beside), number))
end

---@param operands sg.Term[]
---@return (sg.Value|false)[]
function Builder:inputs_of(operands)
  local values = tables.map(operands, function(operand) return not operand.number and self:value_of(operand) end)
  local inputs = {}
  for position, operand in ipairs(operands) do
    inputs[position] = operand.number and self:add_number(operand.number, values) or values[position]
  end
  return inputs
end

---Only where all inputs are of one kind can the others tell a number's type.
---@param term sg.Term
---@return sg.Value
function Builder:add_call(term)
  local op = assert(term.op)
  if op:find("^@") then core.fail(("graph:rewrite: expected an operator in the replacement, got the group %s"):format(op)) end
  local record = core.find_op(self.graph.format .. ":" .. op)
  local groups = tables.set(record and record.groups or {}) --[[@as table<string, true>]]
  for position, operand in ipairs(term.operands) do
    if operand.number and not (groups.elementwise or groups.broadcast) then
      local fault = "graph:rewrite: input %d of %s needs a type and a shape; give it as sg.Tensor.new(...)"
      core.fail(fault:format(position, op))
    end
  end
  return self:add_node(term, op, self:inputs_of(term.operands), term.attrs)
end

---@param term sg.Term
---@return sg.Value
function Builder:add_arithmetic(term)
  local operands, plain = term.operands, nil
  if operands[1].number and (term.sign == "+" or term.sign == "*") then operands = { operands[2], operands[1] } end
  for _, how in ipairs(self.notation.arithmetic) do
    local held = how.sign == term.sign and how.held and operands[how.held]
    if held and held.number then
      local inputs = { self:value_of(operands[3 - how.held]) }
      self:type_of_number(held.number, inputs) -- The runtime converts it, so it must fit all the same.
      return self:add_node(term, how.op, inputs, formats.of(self.graph).holding(held.number))
    end
    if how.sign == term.sign and not how.held then plain = plain or how end
  end
  return self:add_node(term, assert(plain).op, self:inputs_of(operands))
end

---@param given sg.Operand|sg.Tensor
---@return sg.Value
function Builder:add_given(given)
  if getmetatable(given) == "sg.Tensor" then return self:add_constant(given --[[@as sg.Tensor]]) end
  local value = getmetatable(given) == "sg.Node" and given.outputs[1] or given --[[@as sg.Value]]
  if core.value_graph(value) ~= self.graph then core.fail("graph:rewrite: expected a value of this graph") end
  return value
end

---@param term sg.Term
---@return sg.Value|false
function Builder:add(term)
  local kind, operands = term.kind, term.operands
  if kind == "call" then return self:add_call(term) end
  if kind == "arithmetic" then return self:add_arithmetic(term) end
  if kind == "negation" then return self:add_node(term, self.notation.negations[1], self:inputs_of(operands)) end
  if kind == "output" then return assert(self:value_of(operands[1])).node.outputs[term.output] end
  if kind == "given" then return self:add_given(assert(term.given)) end
  if kind == "number" then return self:add_number(term.number, {}) end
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
    notation = notation_of(formats.of(graph)),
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
