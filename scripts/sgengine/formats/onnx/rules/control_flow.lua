-- The rule of nodes with bodies, for shapes and types alike.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

---A loop may change the shape of what it carries, but not the type.
---@param node sg.Node
---@param solver sg.Solver
---@param outer any[] the facts of the node's inputs
---@param place integer of one of the body's own inputs
---@return any
local function carried(node, solver, outer, place)
  local is_type = solver.kind.noun == "type"
  if node.op == "Loop" and place <= 2 then return is_type and ({ "int64", "bool" })[place] or nil end
  return is_type and (node.op == "Loop" or node.op == "Scan" and rule.opset(node) > 8) and outer[place] or nil
end

---@param node sg.Node
---@param solver sg.Solver
---@param index integer
---@return any[] facts of the outputs of that body
local function through(node, solver, index)
  local body, outer, sources, given =
    bodies.of(node)[index], solver:partial(node.inputs), bodies.sources(node, index), {}
  local inner = solver:of_body(body)
  inner.may_not_run = solver.may_not_run or not core.fits_body(node)
  for place, input in ipairs(body.inputs) do
    given[place] = sources[place] and outer[sources[place].position]
      or solver.kind.seed(input, inner)
      or not sources[place] and carried(node, solver, outer, place)
      or nil
  end
  return (solver:through(body, given, {}))
end

---@param a any
---@param b any
---@return any fact that holds for both
local function either(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then return type(a or b) == "string" and (a or b) or nil end
  local shape = rule.of_rank(#a == #b and #a or nil)
  for axis, size in ipairs(shape and a or {}) do
    if size == b[axis] then shape[axis] = size end
  end
  return shape
end

---@param node sg.Node
---@param solver sg.Solver
---@return any[] outputs
return function(node, solver)
  local results, outputs, is_type = {}, {}, solver.kind.noun == "type"
  for index = 1, #bodies.of(node) do
    results[index] = through(node, solver, index)
  end
  if core.fits_body(node) or node.op == "Scan" and is_type then return results[1] end
  local carried_count = core.input_count(node) - core.capture_count(node) - 2
  for index = 1, #node.outputs do
    local last = results[1][index + 1]
    if node.op == "If" and results[2] then
      outputs[index] = either(results[1][index], results[2][index])
    elseif node.op == "Loop" and last then
      outputs[index] = is_type and last or index > carried_count and rule.join({ "?" }, last) or nil
    end
  end
  return outputs
end
