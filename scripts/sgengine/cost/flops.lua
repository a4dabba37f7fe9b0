-- node.flops.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

local flops = {}

---@param values (sg.Value|false)[]
---@return integer[][] shapes with gaps where one is not fixed
---@return boolean is_whole
local function fixed_shapes(values)
  local shapes, is_whole = {}, true
  for position, value in ipairs(values) do
    local shape = value and value.shape or nil
    for _, size in ipairs(shape or {}) do
      if not math.type(size) then shape = nil end
    end
    shapes[position], is_whole = shape, is_whole and (shape ~= nil or not value)
  end
  return shapes, is_whole
end

---@param graph sg.Graph
---@return number?
function flops.of_graph(graph)
  local total = 0
  for _, node in ipairs(graph.nodes) do
    local own = flops.of(node)
    if not own then return nil end
    total = total + own
  end
  return total
end

---A branch counts as its slower side. How often a loop runs is not known.
---@param node sg.Node
---@param bodies sg.Graph[]
---@return number?
local function of_bodies(node, bodies)
  if core.state_of(node) == "sets_up" then return 0 end
  if not core.node_is(node, "@control_flow") then return flops.of_graph(bodies[1]) end
  if node.op ~= formats.of(bodies[1]).branch_op then return nil end
  local most = 0
  for _, body in ipairs(bodies) do
    local own = flops.of_graph(body)
    if not own then return nil end
    most = math.max(most, own)
  end
  return most
end

---A file may declare any shapes for an operator that has no rule for them, and `check` cannot refuse those.
---@param node sg.Node that a built-in rule has tripped over
---@return string
local function misfit_of(node)
  local fault = formats.node_checker((assert(core.node_place(node))))(node)[1]
  if fault then return fault end
  local function shown(values)
    local function show(value) return value and "(" .. table.concat(value.shape, ", ") .. ")" or "nothing" end
    return values[1] ~= nil and table.concat(tables.map(values, show), ", ") or "nothing"
  end
  local message = "expected shapes that fit its operator, to count its FLOPs; it reads %s and gives %s"
  return message:format(shown(node.inputs), shown(node.outputs))
end

---@param node sg.Node
---@param rule function
---@return number?
local function apply(node, rule)
  local inputs, has_inputs = fixed_shapes(node.inputs)
  local outputs, has_outputs = fixed_shapes(node.outputs)
  local ok, outcome = xpcall(rule, inference.catch, node, inputs, outputs)
  if ok then
    if outcome == nil or type(outcome) == "number" and outcome >= 0 and outcome < math.huge then return outcome end
    error(("%s: expected its flops to be a number of 0 or more, got %s"):format(node, outcome), 0)
  end
  -- Lua skips the handler when memory runs out.
  if type(outcome) ~= "table" then error(outcome, 0) end
  local fault = outcome.fault
  if fault == "not enough memory" then error(fault, 0) end
  -- So a rule need not check which shapes it has got.
  if not (has_inputs and has_outputs) then return nil end
  if outcome.is_bug then error(("%s: %s"):format(node, misfit_of(node)), 0) end
  error(type(fault) == "string" and ("%s: its flops: %s"):format(node, fault) or fault, 0)
end

---The registry has no default for an operator that it lacks.
---@param node sg.Node
---@param graph sg.Graph
---@return any rule
---@return boolean is_default
local function find_rule(node, graph)
  local key = core.op_key(node)
  local rule, level = core.shared_of(graph).attributes.of_op(key, "flops")
  if rule ~= nil then return rule, level == 0 end
  return formats.flops_rule(formats.of(graph), key, {}), true
end

---@param node sg.Node
---@return number? flops
---@return boolean is_reusable whether all nodes with this operator, these attributes and these shapes have as many
function flops.of(node)
  if node.is_variable then return 0, true end
  local rule, is_default = find_rule(node, (assert(core.node_place(node))))
  local bodies, count = is_default and core.bodies(node), nil
  if bodies then
    count = of_bodies(node, bodies)
  elseif type(rule) == "function" then
    count = apply(node, rule)
  elseif type(rule) == "number" and rule >= 0 and rule < math.huge then
    count = rule
  end
  return count and (math.tointeger(count) or count), is_default and not bodies
end

return flops
