-- Finds the nodes at which shapes are first lost: those of their inputs are known, and those of their outputs are not.
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local json = require("sgengine.util.json")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local lost_shapes = {}

-- Counting for each node apart is quadratic, so the counts share this many steps.
local MOST_STEPS, LEAST_STEPS_EACH = 2000000, 20

local MOST_WARNINGS = 10

local WORDS = {
  no_rule = "its operator has no rule",
  data = "it depends on data",
  bodies = "its bodies do not settle it",
  operand = "the elements of an operand are not known",
  unsettled = "its rule cannot settle it",
}

---A container has no shape to lose, but what is taken out of one has.
---@param value sg.Value|false
---@param aspect sg.Aspect
---@return boolean
local function is_lost(value, aspect)
  if not value then return false end
  local shape = inference.if_known(value, aspect)
  if not shape then return core.dtype_class(inference.if_known(value, "dtype")) ~= "container" end
  for _, size in ipairs(shape) do
    if size == "?" then return true end
  end
  return false
end

---@param values (sg.Value|false)[]
---@param aspect sg.Aspect
---@return boolean
local function any_is_lost(values, aspect)
  for _, value in ipairs(values) do
    if is_lost(value, aspect) then return true end
  end
  return false
end

---An operand is a scalar or a list that a shape follows from, as in Reshape or Range.
---@param value sg.Value|false
---@return boolean
local function is_unknown_operand(value)
  local shape = value and core.full_fact(value, "shape")
  if not (value and shape) or #shape > 1 or value.tensor then return false end
  return not shape.values or tables.set(shape.values)["?"] == true
end

---@param node sg.Node
---@return string key of WORDS
local function cause_of(node)
  if core.bodies(node) then return "bodies" end
  if core.node_is(node, "@dynamic_shape") then return "data" end
  if not inference.has_rule(node) then return "no_rule" end
  local cause = "unsettled"
  for _, input in ipairs(node.inputs) do
    if is_unknown_operand(input) then
      if input.node.kind == "data" then return "data" end
      cause = "operand"
    end
  end
  return cause
end

---@param graph sg.Graph
---@return sg.Node[]
local function find(graph)
  local found = {}
  for _, node in ipairs(graph.nodes) do
    if not node.is_variable and any_is_lost(node.outputs, "shape") and not any_is_lost(node.inputs, "shape") then
      found[#found + 1] = node
    end
  end
  return found
end

---@param node sg.Node
---@param most number
---@param is_waiting table<sg.Value, boolean> keeps what is_lost has said
---@return integer count of its outputs without a shape, and of the values without one that follow from them
local function count_waiting(node, most, is_waiting)
  local nodes, is_met, count = { node }, {}, 0
  for _, each in ipairs(nodes) do
    for _, value in ipairs(each.outputs) do
      if is_waiting[value] == nil then is_waiting[value] = is_lost(value, "shape") end
      if is_waiting[value] then
        count = count + 1
        tables.append_new(nodes, tables.map(value.consumers, function(consumer) return consumer.node end), is_met)
      end
    end
    if count >= most then break end
  end
  return count
end

---@param graph sg.Graph
---@return table[] entries which docs/explain.md describes, from the one that most values wait for
function lost_shapes.facts(graph)
  if inference.fault(graph) then return {} end
  local nodes, entries, places, is_waiting = find(graph), {}, {}, {}
  local most = math.max(LEAST_STEPS_EACH, MOST_STEPS / math.max(1, #nodes))
  for position, node in ipairs(nodes) do
    local entry = { id = core.file_id(node) or json.NULL, name = node.name, op = node.op, cause = cause_of(node) }
    entry.values, entries[position], places[entry] = count_waiting(node, most, is_waiting), entry, position
  end
  table.sort(entries, function(a, b) return a.values > b.values or a.values == b.values and places[a] < places[b] end)
  return entries
end

---@param entries table[]
---@param most integer
---@return sg.Line[]
function lost_shapes.lines(entries, most)
  ---@type sg.Line[]
  local lines = { entries[1] and { "Shapes are first lost at:", style = "heading" } }
  for position = 1, math.min(#entries, most) do
    local entry = entries[position]
    local waiting = terminal.count(entry.values, "value") .. (entry.values == 1 and " waits" or " wait")
    lines[#lines + 1] = ("  %s (%s): %s; %s"):format(entry.name, entry.op, WORDS[entry.cause], waiting)
  end
  if #entries > most then
    lines[#lines + 1] = ("  and %s; --json lists them"):format(terminal.count(#entries - most, "more node"))
  end
  return lines
end

---@param node sg.Node
---@return boolean
local function has_recorded_output(node)
  for _, output in ipairs(node.outputs) do
    if output and core.claimed(output, "recorded") and is_lost(output, "certain_shape") then return true end
  end
  return false
end

---A recorded size looks as fixed as any, though other data would give another.
---@param graph sg.Graph
---@return string[] warnings
function lost_shapes.warnings(graph)
  local warnings, count = {}, 0
  if inference.fault(graph) or inference.fault(graph, "certain_shape") then return warnings end
  for _, node in ipairs(graph.nodes) do
    local is_first = not node.is_variable and not any_is_lost(node.inputs, "certain_shape")
    if
      (core.node_is(node, "@dynamic_shape") or is_first and cause_of(node) == "data") and has_recorded_output(node)
    then
      count = count + 1
      local warning = "%s: its shape depends on data, so the recorded one may not hold in other runs, "
        .. "nor for its pieces"
      warnings[#warnings + 1] = count <= MOST_WARNINGS and warning:format(node) or nil
    end
  end
  if count > MOST_WARNINGS then
    warnings[#warnings + 1] = ("so do those of %d more nodes"):format(count - MOST_WARNINGS)
  end
  return warnings
end

return lost_shapes
