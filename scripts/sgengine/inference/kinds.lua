-- Whether a value is "constant", depends only on the "shape" of the data, or is "data", as a kind of fact.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")

local kinds = { noun = "kind", show = tostring }

local RANKS = { constant = 1, shape = 2, data = 3 }

---@param fact string?
---@return string?
function kinds.whole(fact) return fact end

kinds.accept = kinds.whole

---@param old string
---@param new string
---@return string?
function kinds.merge(old, new) return old == new and old or nil end

---@param a string
---@param b string
---@return string kind of what is computed from both
function kinds.join(a, b) return RANKS[a] > RANKS[b] and a or b end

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
---@param test fun(name: string?, writes: boolean, is_weight: boolean?): boolean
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
---@param is_weight boolean?
---@return boolean
local function reads_as_weight(name, writes, is_weight) return is_weight == true and leaves_unchanged(name, writes) end

---@param variable sg.Value
---@return boolean
function kinds.is_read_as_weight(variable) return variable.consumer_count > 0 and all_reads(variable, reads_as_weight) end

---@type table<sg.Solver, boolean>
local has_weights = setmetatable({}, { __mode = "k" })

---@param variable sg.Value
---@param solver sg.Solver
---@return string
function kinds.seed(variable, solver)
  if core.has_weight(variable) then
    return (not variable.is_aux or all_reads(variable, leaves_unchanged)) and "constant" or "data"
  end
  if has_weights[solver] == nil then has_weights[solver] = core.weight_facts(solver.graph).has_weights end
  return not has_weights[solver] and kinds.is_read_as_weight(variable) and "constant" or "data"
end

---@param node sg.Node
---@return boolean
local function is_random(node)
  if core.node_is(node, "@random") or core.node_is(node, "onnx:Dropout") and node.inputs[3] then return true end
  for _, body in ipairs(bodies.of(node)) do
    for _, inner in ipairs(body.nodes) do
      if is_random(inner) then return true end
    end
  end
  return false
end

---@param node sg.Node
---@param inputs string[]
---@param solver sg.Solver
---@return string[]? outputs
local function rule(node, inputs, _, solver)
  local values = node.inputs
  -- An unknown operator without inputs may be a source of data.
  local kind = (not core.fits_body(node) and is_random(node) or values[1] == nil and not core.is_known(node)) and "data"
    or "constant"
  for position, value in ipairs(values) do
    if value and not inputs[position] then return nil end
    kind = value and kinds.join(kind, inputs[position]) or kind
  end
  if kind == "data" and core.node_is(node, "@shape") then kind = "shape" end
  for index, body in ipairs(bodies.of(node)) do
    local inner = {}
    local sources = bodies.sources(node, index)
    for place, input in ipairs(body.inputs) do
      local source = sources[place]
      inner[place] = source and not source.role and inputs[source.position]
        or core.has_weight(input) and "constant"
        or "data"
    end
    local given = solver:through(body, inner, {})
    if bodies.stands_for_body(node) and #body.inputs == #values then return given end
  end
  local outputs = {}
  for index = 1, #node.outputs do
    outputs[index] = kind
  end
  return outputs
end

---@return function
function kinds.rule() return rule end

return kinds
