-- The rule of nodes with bodies, for shapes and types alike.
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

---A loop may change the shape of what it carries, but not the type.
---@param node sg.Node
---@param outer string[] the types of the node's inputs
---@param place integer of one of the body's own inputs
---@return string?
local function carried_type(node, outer, place)
  if node.op == "Loop" then return ({ "int64", "bool" })[place] or outer[place] end
  return node.op == "Scan" and rule.opset(node) > 8 and outer[place] or nil
end

---An input that is given nothing has what the body declares.
---@param node sg.Node
---@param solver sg.Solver
---@param index integer
---@return any[] facts of the outputs of that body
local function through(node, solver, index)
  local body, outer = core.bodies(node)[index], solver:partial(node.inputs)
  local sources, given = core.body_sources(node, index), {}
  for place, input in ipairs(body.inputs) do
    if sources[place] then
      given[place] = outer[sources[place].position]
    elseif solver.aspect == "dtype" and not core.declared_type(input) then
      given[place] = carried_type(node, outer, place)
    end
  end
  return (solver:through(body, given, {}))
end

---@param a sg.Size[]?
---@param b sg.Size[]?
---@return sg.Size[]? shape that holds for both
local function either_shape(a, b)
  if not (a and b and #a == #b) then return nil end
  local shape = {}
  for axis, size in ipairs(a) do
    shape[axis] = size == b[axis] and size or "?"
  end
  return shape
end

---@param node sg.Node
---@param results sg.Size[][][] for each body
---@param index integer of an output
---@return sg.Size[]?
local function output_shape(node, results, index)
  if node.op == "If" and results[2] then return either_shape(results[1][index], results[2][index]) end
  local last, carried_count = results[1][index + 1], core.input_count(node) - core.capture_count(node) - 2
  return node.op == "Loop" and last and index > carried_count and rule.join({ "?" }, last) or nil
end

---@param node sg.Node
---@param results string[][] for each body
---@param index integer of an output
---@return string?
local function output_type(node, results, index)
  if node.op == "If" and results[2] then return results[1][index] or results[2][index] end
  if node.op == "Loop" then return results[1][index + 1] end
  return node.op == "Scan" and results[1][index] or nil
end

---@type sg.Rule
return function(node, _, _, solver)
  local results, outputs = {}, {}
  if not core.bodies(node) then return nil end
  for index = 1, #core.bodies(node) do
    results[index] = through(node, solver, index)
  end
  if core.fits_body(node) then return results[1] end
  for index = 1, #node.outputs do
    outputs[index] = (solver.aspect == "dtype" and output_type or output_shape)(node, results, index)
  end
  return outputs
end
