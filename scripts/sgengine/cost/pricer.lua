-- Turns the rates and the callbacks of one device, host or pipeline into the seconds of each node and value.
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local measures = require("sgengine.cost.measures")
local schema = require("sgengine.cost.schema")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

---@class sg.Pricer
---@field title string such as "device 'npu'"
---@field rates table<string, any>
---@field options table
---@field measures sg.core.Measures
---@field graph sg.Graph
---@field without_flops table<string, true> the operators that only their bytes have counted for
---@field without_size integer how many nodes could not be counted at all
local Pricer = {}
Pricer.__index = Pricer

local on_error = failure.handler(debug.getinfo(1, "S").source)

---@param title string
---@param rates table
---@param graph_measures sg.core.Measures
---@param options table
---@return sg.Pricer
function Pricer.new(title, rates, graph_measures, options)
  local pricer = { title = title, rates = rates, options = options, without_flops = {}, without_size = 0 }
  pricer.measures, pricer.graph = graph_measures, graph_measures.graph
  return setmetatable(pricer, Pricer)
end

---@param fault string
function Pricer:fail(fault) error(("%s: %s"):format(self.title, fault), 0) end

---@param name string of a field, which may be a function of the options
---@return any
function Pricer:setting(name)
  local given = self.rates[name]
  if type(given) ~= "function" then return given end
  local ok, result = xpcall(given, on_error, self.options)
  if not ok then failure.raise(result, given, ("%s of %s"):format(name, self.title)) end
  return result
end

---@param name string
---@return number?
function Pricer:number(name)
  local number = self:setting(name)
  local fault = number ~= nil and schema.number_fault(name, number)
  if fault then self:fail(fault) end
  return number
end

---@param name string of a callback
---@param subject sg.Node|sg.Value
---@return number
function Pricer:ask(name, subject)
  local ok, result = xpcall(self.rates[name], on_error, subject, self.options)
  if ok and type(result) == "number" and result >= 0 and result < math.huge then return result end
  local caught = ok and ("expected a finite number of 0 or more, got %s"):format(result) or result
  return failure.raise(caught, self.rates[name], ("%s of %s, at %s"):format(name, self.title, subject)) --[[@as any]]
end

---@param subject sg.Node|sg.Value
function Pricer:fail_for_size(subject)
  self:fail(("the size of %s is not known; %s"):format(subject, measures.remedy(self.graph)))
end

---@param name string of a callback for nodes
---@param is_wanted boolean[] by node
---@return (number|false)[]
function Pricer:ask_nodes(name, is_wanted)
  local answers = {}
  for position, node in ipairs(self.graph.nodes) do
    answers[position] = is_wanted[position] and (node.is_variable and 0 or self:ask(name, node))
  end
  return answers
end

---A node takes the longer of its FLOPs and its bytes.
---@param position integer
---@param flops_rate number
---@param bandwidth number
---@return number? seconds nil if too little is known of it
function Pricer:modelled_time(position, flops_rate, bandwidth)
  local flops, bytes = self.measures.flops[position], self.measures.traffic[position]
  if bandwidth == math.huge then return flops and flops / flops_rate or nil end
  if not bytes then return nil end
  if not flops then self.without_flops[assert(self.graph:get_node(position)).op] = true end
  return math.max((flops or 0) / flops_rate, bytes / bandwidth)
end

---@param is_wanted boolean[] by node
---@param matters boolean[]? where the time can change a choice, if that is not everywhere
---@param recorded (number|false)[]? times that come before the rates
---@return (number|false)[] seconds false where they are not wanted
function Pricer:times(is_wanted, matters, recorded)
  if self.rates.time_of then return self:ask_nodes("time_of", is_wanted) end
  local flops_rate, bandwidth, times = self:number("flops"), self:number("bandwidth") or math.huge, {}
  for position, wanted in ipairs(is_wanted) do
    local time = recorded and recorded[position] or nil
    if wanted and flops_rate and not time then time = self:modelled_time(position, flops_rate, bandwidth) end
    if wanted and not time then
      if not matters or matters[position] then self:fail_for_time(position, flops_rate) end
      self.without_size = self.without_size + 1
    end
    times[position] = wanted and (time or 0)
  end
  return times
end

---@param position integer of a node
---@param flops_rate number?
function Pricer:fail_for_time(position, flops_rate)
  local node = assert(self.graph:get_node(position))
  if self.rates.flops and not flops_rate then self:fail("expected flops to give a number, got nil") end
  if not flops_rate then self:fail(("expected flops or time_of, as --shapes has no seconds for %s"):format(node)) end
  for _, value in ipairs(tables.append(node.inputs, node.outputs)) do
    if value and not value.bytes then self:fail_for_size(value) end
  end
  self:fail(("the FLOPs of %s are not known; give time_of, or a bandwidth so that its bytes count"):format(node))
end

---@param position integer of a value
---@return number
function Pricer:bytes(position)
  return self.measures.bytes[position] or self:fail_for_size(core.value_at(self.graph, position)) --[[@as any]]
end

---@param is_wanted boolean[] by node
---@return number[] seconds by value; 0 for a constant, and for one that none of those nodes touches
function Pricer:transfers(is_wanted)
  local link, is_constant, times = self:number("link"), self.measures.is_constant, {}
  for position, is_touched in ipairs(core.touched_values(self.graph, is_wanted)) do
    times[position] = 0
    if is_touched and not is_constant[position] and self.rates.transfer_time then
      times[position] = self:ask("transfer_time", core.value_at(self.graph, position))
    elseif is_touched and not is_constant[position] and link then
      times[position] = self:bytes(position) / link
    end
  end
  return times
end

---@return string[]
function Pricer:warnings()
  local warnings, ops = {}, tables.sorted_keys(self.without_flops)
  if ops[1] then
    warnings[1] = ("%s: the FLOPs of %s are not known, so only the bytes count"):format(self.title, terminal.list(ops, 4))
  end
  if self.without_size > 0 then
    local nodes = terminal.count(self.without_size, "node")
    warnings[#warnings + 1] = ("%s: the estimates leave out %s of unknown time, which no device supports"):format(
      self.title, nodes)
  end
  return warnings
end

return Pricer
