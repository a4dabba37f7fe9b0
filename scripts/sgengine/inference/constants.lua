-- Whether a value is constant, as a kind of fact.
local bodies = require("sgengine.bodies")
local core = require("sgengine.core")

local constants = { noun = "constancy", show = tostring }

local WEIGHT_NAMES = {
  weight = true,
  bias = true,
  gamma = true,
  beta = true,
  moving_mean = true,
  moving_var = true,
  moving_avg = true,
  parameters = true,
}

---@param fact boolean?
---@return boolean?
function constants.whole(fact) return fact end

constants.accept = constants.whole

---@param old boolean
---@param new boolean
---@return boolean?
function constants.merge(old, new)
  if old == new then return old end
  return nil
end

---For each input of a node with bodies, the variables that it feeds there.
---@type table<sg.Graph[], table<integer, [sg.Value, sg.Source][]>>
local fed_by_bodies = setmetatable({}, { __mode = "k" })

---@param node sg.Node
---@param position integer
---@return [sg.Value, sg.Source][]
local function fed_variables(node, position)
  local all = bodies.of(node)
  if not all[1] then return {} end
  if not fed_by_bodies[all] then
    local fed = {}
    for index, body in ipairs(all) do
      local inputs = body.inputs
      for place, source in pairs(bodies.sources(node, index)) do
        fed[source.position] = fed[source.position] or {}
        if inputs[place] then table.insert(fed[source.position], { inputs[place], source }) end
      end
    end
    fed_by_bodies[all] = fed
  end
  return fed_by_bodies[all][position] or {}
end

---Whether every read of the value passes the test, which sees through bodies to the operators there.
---@param value sg.Value
---@param test fun(name: string?, writes: boolean): boolean
---@return boolean
local function all_reads(value, test)
  for _, consumer in ipairs(value.consumers) do
    local fed = fed_variables(consumer.node, consumer.position)
    if not fed[1] and not test(core.input_role(consumer.node, consumer.position)) then return false end
    for _, variable in ipairs(fed) do
      local passes = variable[2].role and test(nil, false) or not variable[2].role and all_reads(variable[1], test)
      if not passes then return false end
    end
  end
  return true
end

---BatchNorm and its like write their statistics only in training.
---@param name string?
---@param writes boolean
---@return boolean
local function leaves_unchanged(name, writes) return not writes or (name or ""):find("^moving_") ~= nil end

---@param name string?
---@param writes boolean
---@return boolean
local function reads_as_weight(name, writes) return WEIGHT_NAMES[name] ~= nil and leaves_unchanged(name, writes) end

---@param variable sg.Value
---@return boolean
function constants.is_read_as_weight(variable)
  return variable.consumer_count > 0 and all_reads(variable, reads_as_weight)
end

---@type table<sg.Solver, boolean>
local has_weights = setmetatable({}, { __mode = "k" })

---@param variable sg.Value
---@param solver sg.Solver
---@return boolean
function constants.seed(variable, solver)
  if core.weight(variable) then return not variable.is_aux or all_reads(variable, leaves_unchanged) end
  if has_weights[solver] == nil then has_weights[solver] = core.weight_facts(solver.graph).has_weights end
  return not has_weights[solver] and constants.is_read_as_weight(variable)
end

---@param node sg.Node
---@param inputs boolean[]
---@param solver sg.Solver
---@return boolean[]? outputs
local function rule(node, inputs, _, solver)
  -- An unknown operator without inputs may be a source of data.
  local values = node.inputs
  local is_constant = not core.node_is(node, "@random") and (values[1] ~= nil or core.is_known(node))
  for position = 1, #values do
    if inputs[position] == nil then return nil end
    is_constant = is_constant and inputs[position]
  end
  local outputs = {}
  for index, body in ipairs(bodies.of(node)) do
    local inner = {}
    for place, source in pairs(bodies.sources(node, index)) do
      inner[place] = not source.role and inputs[source.position] or false
    end
    local given = solver:through(body, inner, {})
    if bodies.stands_for_body(node) and #body.inputs == #values then return given end
  end
  for index = 1, #node.outputs do
    outputs[index] = is_constant
  end
  return outputs
end

---@return function
function constants.rule() return rule end

return constants
