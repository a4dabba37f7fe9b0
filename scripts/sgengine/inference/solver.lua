-- Finds one kind of fact, such as shapes, for the values of a graph. Each node's rule says what follows
-- from the facts around it, for its inputs as well as its outputs, and is run again whenever one of
-- those grows. Facts only ever grow, so this ends. Start at Solver:solve.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")

---@class sg.FactKind
---@field noun string for messages
---@field seed fun(value: sg.Value, solver: sg.Solver): any, any what is said of a variable, and a default
---@field rule fun(node: sg.Node, solver: sg.Solver): function?
---@field accept fun(given: any): any a private copy of what a rule gave; raises if it is not a fact
---@field merge fun(old: any, new: any): any nil if they conflict; `old` itself if there is no news
---@field whole fun(fact: any): any a copy for users; nil if it is incomplete
---@field show fun(fact: any): string

---@class sg.Solver
---@field graph sg.Graph
---@field kind sg.FactKind
---@field facts table<sg.Value, any>
---@field attributes table the operators' attributes, from the graph's own load of the module
---@field may_not_run boolean? in ONNX: it is of a branch or a loop
---@field symbols table<string, sg.Size>? in ONNX: the sizes that the caller has given them
---@field package queue sg.Node[]
---@field package is_queued table<sg.Node, true>
---@field package inner table<sg.Graph, sg.Solver>
---@field package defaults [sg.Value, any][]
---@field package doubted table<sg.Node, true> the nodes that were edited
---@field package before table<sg.Value, any> what their outputs had
---@field package taught table<sg.Node, sg.Value[]> the inputs whose facts each node's rule has added to
local Solver = {}
Solver.__index = Solver

---@param node sg.Node
function Solver:enqueue(node)
  if self.is_queued[node] or node.is_variable then return end
  self.is_queued[node] = true
  self.queue[#self.queue + 1] = node
end

---@param graph sg.Graph
---@param kind sg.FactKind
---@param is_body boolean? if so, its variables get their facts from its node
---@return sg.Solver
function Solver.new(graph, kind, is_body)
  local _, shared = core.notes(graph)
  local self = setmetatable({ graph = graph, kind = kind, attributes = shared.attributes }, Solver)
  self.facts, self.queue, self.is_queued, self.inner = {}, {}, {}, {}
  self.defaults, self.doubted, self.before, self.taught = {}, {}, {}, {}
  for _, node in ipairs(graph.nodes) do
    self:enqueue(node)
  end
  for _, input in ipairs(is_body and {} or graph.inputs) do
    self:seed(input)
  end
  return self
end

---@param a any
---@param b any
---@return boolean
function Solver:is_same(a, b) return a ~= nil and b ~= nil and self.kind.merge(a, b) == a and self.kind.merge(b, a) == b end

---@param value sg.Value
---@param fact any
---@param by sg.Node? the node that it is an output of, if that node's rule gave it
---@return boolean agrees
function Solver:learn(value, fact, by)
  local old = self.facts[value]
  if old ~= nil then fact = self.kind.merge(old, fact) end
  if fact == nil or fact == old then return fact ~= nil end
  self.facts[value] = fact
  if not by then self:enqueue(value.node) end
  -- An edit that leaves a fact as it was goes no further.
  local is_news = not self:is_same(self.before[value], fact)
  for _, consumer in ipairs(value.consumers) do
    if is_news or self.doubted[consumer.node] then self:enqueue(consumer.node) end
  end
  return true
end

---@param value sg.Value
---@param fact any
---@param place string
---@return string
function Solver:mismatch(value, fact, place)
  local kind = self.kind
  return ("expected %s, '%s', to have %s %s, but it has %s"):format(
    place,
    value.name,
    kind.noun,
    kind.show(fact),
    kind.show(self.facts[value])
  )
end

---@param variable sg.Value
function Solver:seed(variable)
  local fact, default = self.kind.seed(variable, self)
  if fact ~= nil and not self:learn(variable, fact) then error(self:mismatch(variable, fact, "the input"), 0) end
  if default ~= nil then self.defaults[#self.defaults + 1] = { variable, default } end
end

---@param values sg.Value[]
---@return any[] facts with nil for those that are not whole
function Solver:whole(values)
  local facts = {}
  for position, value in ipairs(values) do
    if self.facts[value] ~= nil then facts[position] = self.kind.whole(self.facts[value]) end
  end
  return facts
end

---@param values sg.Value[]
---@param facts any
---@param side "input"|"output"
---@param by sg.Node?
function Solver:learn_all(values, facts, side, by)
  if not facts then return end
  if type(facts) ~= "table" then
    error(("expected its rule to give a list of %ss, got %s"):format(self.kind.noun, type(facts)), 0)
  end
  for position, value in ipairs(values) do
    local fact = self.kind.accept(facts[position])
    if fact ~= nil and value and core.value_graph(value) and not self:learn(value, fact, by) then
      error(self:mismatch(value, fact, side .. " " .. position), 0)
    end
  end
end

---@param node sg.Node
function Solver:apply(node)
  local rule = self.kind.rule(node, self)
  if not rule then return end
  local inputs, outputs = node.inputs, node.outputs
  local known = self:whole(inputs)
  local is_early = inputs[1] ~= nil and known[1] == nil and not bodies.of(node)[1]
  local ok, given, completed = pcall(rule, node, known, self:whole(outputs), self)
  -- So that a rule need not check for its first input, which nearly all of them need.
  if not ok and is_early then return end
  if not ok then error(given, 0) end
  if given == false and type(completed) == "string" then error(completed, 0) end
  local before = completed and self:partial(inputs)
  self:learn_all(inputs, completed, "input")
  for position, input in ipairs(before and inputs or {}) do
    if self.facts[input] ~= before[position] then
      self.taught[node] = self.taught[node] or {}
      table.insert(self.taught[node], input)
    end
  end
  self:learn_all(outputs, given, "output", node)
end

---The built-in rules count on a node that its runtime would accept, and trip over others.
---@param fault string
---@return string
local function plain(fault)
  local is_own = fault:find("^[^\n]-sgengine/[%w_/]+%.lua:%d+: ")
  return is_own and "expected inputs and attributes that fit its operator" or fault
end

function Solver:drain()
  while self.queue[1] do
    local round = self.queue
    self.queue = {}
    for _, node in ipairs(round) do
      self.is_queued[node] = nil
      local ok, fault = pcall(self.apply, self, node)
      if not ok then error(type(fault) == "string" and ("%s: %s"):format(node, plain(fault)) or fault, 0) end
    end
  end
end

---Raises at a mismatch, after which the solver is of no further use.
function Solver:solve()
  self:drain()
  for _, default in ipairs(self.defaults) do
    if self.facts[default[1]] == nil then
      self:learn(default[1], default[2])
      self:drain()
    end
  end
  self.defaults = {}
end

---Forgets what an edited node has taught, if that has gone no further than to nodes that are doubted.
---@param node sg.Node
---@return boolean succeeded
function Solver:retract(node)
  for _, value in ipairs(self.taught[node] or {}) do
    if core.value_graph(value) then
      for _, consumer in ipairs(value.consumers) do
        if not self.doubted[consumer.node] then return false end
      end
      if not value.node.is_variable then return false end
      self.facts[value] = nil
      self:seed(value)
    end
  end
  self.taught[node] = nil
  return true
end

---Brings the facts up to date after edits, at a cost that depends on the edits alone.
---@param nodes sg.Node[] those that were added or changed
---@return boolean succeeded false, or an error, if a fact has changed, which takes a new solver
function Solver:revise(nodes)
  for _, node in ipairs(nodes) do
    if core.node_place(node) and not node.is_variable and not self.doubted[node] then
      self.doubted[node] = true
      self:enqueue(node)
      for _, body in ipairs(bodies.of(node)) do
        self.inner[body] = nil
      end
      for _, output in ipairs(node.outputs) do
        self.before[output], self.facts[output] = self.facts[output], nil
      end
    end
  end
  for _, node in ipairs(nodes) do
    if not self:retract(node) then return false end
    if core.node_place(node) and node.is_variable then self:seed(node.outputs[1]) end
  end
  self:solve()
  for value, fact in pairs(self.before) do
    if not self:is_same(fact, self.facts[value]) then return false end
  end
  self.doubted, self.before = {}, {}
  return true
end

---@param body sg.Graph of one of this graph's nodes
---@return sg.Solver
function Solver:of_body(body)
  self.inner[body] = self.inner[body] or Solver.new(body, self.kind, true)
  return self.inner[body]
end

---@param values sg.Value[]
---@return any[] facts whole or not, which the caller must not change
function Solver:partial(values)
  local facts = {}
  for position, value in ipairs(values) do
    facts[position] = self.facts[value]
  end
  return facts
end

---For rules: tells a body what is known at its ends, and gives what follows there.
---@param body sg.Graph
---@param inputs any[]
---@param outputs any[]
---@return any[] outputs
---@return any[] inputs
function Solver:through(body, inputs, outputs)
  local inner = self:of_body(body)
  local body_inputs, body_outputs = body.inputs, body.outputs
  inner:learn_all(body_inputs, inputs, "input")
  inner:solve()
  inner:learn_all(body_outputs, outputs, "output")
  inner:solve()
  return inner:partial(body_outputs), inner:partial(body_inputs)
end

---The rule of a node that stands for its body.
---@param node sg.Node
---@param solver sg.Solver
---@return any[] outputs
---@return any[] inputs
function Solver.body_rule(node, _, _, solver)
  return solver:through(bodies.of(node)[1], solver:partial(node.inputs), solver:partial(node.outputs))
end

---An operator's own rule wins over its body.
---@param node sg.Node
---@param attribute string
---@return function?
function Solver:rule_of(node, attribute)
  return self.attributes.rule(node.op, attribute) or bodies.stands_for_body(node) and Solver.body_rule or nil
end

return Solver
