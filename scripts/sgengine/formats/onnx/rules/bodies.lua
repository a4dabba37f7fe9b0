-- The rule of nodes with bodies, for shapes and types alike.
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

-- A loop's body is inferred a few times, which multiplies at each level.
local MOST_NESTED_LOOPS = 3

---The work on one node.
---@class sg.onnx.BodyRun
---@field node sg.Node
---@field solver sg.Solver
---@field outer any[] the facts of its inputs
---@field is_type boolean

---An input that is given nothing has what the body declares, unless only what is certain counts.
---@param run sg.onnx.BodyRun
---@param index integer of the body
---@param own any[] facts for the body's own inputs, which are not captured
---@return any[] facts of its outputs
local function through(run, index, own)
  local body, sources, given = core.bodies(run.node)[index], core.body_sources(run.node, index), {}
  for place, input in ipairs(body.inputs) do
    if sources[place] then
      given[place] = run.outer[sources[place].position]
    elseif run.solver.aspect == "certain_shape" or not select(run.is_type and 1 or 2, core.declared_type(input)) then
      given[place] = own[place]
    end
  end
  return (run.solver:through(body, given, {}))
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

---@param run sg.onnx.BodyRun
---@return any[]
local function branches(run)
  local results, outputs = { through(run, 1, {}), core.bodies(run.node)[2] and through(run, 2, {}) }, {}
  local condition = not run.is_type and rule.scalar(run.outer, 1)
  if math.type(condition or "") then
    return results[run.node:param(condition ~= 0 and "then_branch" or "else_branch")]
  end
  for index = 1, results[2] and #run.node.outputs or 0 do
    local first, second = results[1][index], results[2][index]
    outputs[index] = run.is_type and (first or second) or either_shape(first, second)
  end
  return outputs
end

---@param node sg.Node
---@return integer
local function own_input_count(node) return core.input_count(node) - core.capture_count(node) end

---@param node sg.Node
---@return integer
local function loops_around(node)
  local owner = core.body_owner((assert(core.node_place(node))))
  return owner and loops_around(owner) + (owner.op == "Loop" and 1 or 0) or 0
end

---A loop may change the shape of what it carries. Each round gives up the sizes that the body changes.
---@param run sg.onnx.BodyRun
---@param count integer of carried values
---@return table[] carried the shapes that they have in every iteration
---@return table[] results of the body
local function carry(run, count)
  local own, rounds = { {}, run.node.inputs[2] and either_shape(run.outer[2], {}) }, 2
  for place = 3, count + 2 do
    own[place] = run.outer[place] and rule.part(run.outer[place])
  end
  for _ = 1, loops_around(run.node) < MOST_NESTED_LOOPS and rounds or 0 do
    local results, is_steady = through(run, 1, own), true
    for place = 3, count + 2 do
      local shape = either_shape(own[place], results[place - 1])
      is_steady = is_steady and (not own[place] or shape ~= nil and rule.are_equal(shape, own[place]))
      own[place] = shape
    end
    if is_steady then return table.move(own, 3, count + 2, 1, {}), results end
  end
  return {}, through(run, 1, { {} })
end

---Without an iteration, ONNX Runtime takes the shape of a gathered output from the body's declaration.
---@param run sg.onnx.BodyRun
---@param place integer among the body's outputs
---@param each sg.Size[]? its shape in an iteration
---@return sg.Size[]? shape that also holds if there may be none
local function gathered_item(run, place, each)
  if not each or run.solver.aspect ~= "certain_shape" then return each end
  local _, declared = core.declared_type(core.bodies(run.node)[1].outputs[place])
  return declared and #declared == #each and rule.repeated("?", #each) or nil
end

---@param run sg.onnx.BodyRun
---@return any[]
local function loop(run)
  local count, output_count = math.max(0, own_input_count(run.node) - 2), #run.node.outputs
  if run.is_type then
    local own = table.move(run.outer, 3, count + 2, 3, { "int64", "bool" })
    return table.move(through(run, 1, own), 2, output_count + 1, 1, {})
  end
  local outputs, results = carry(run, count)
  for index = count + 1, output_count do
    local each = gathered_item(run, index + 1, results[index + 1])
    outputs[index] = each and rule.join({ "?" }, each)
  end
  return outputs
end

---@param run sg.onnx.BodyRun
---@return any[]?
local function scan(run)
  local node, count = run.node, own_input_count(run.node)
  if rule.opset(node) < 9 then return run.is_type and through(run, 1, {}) or nil end
  if run.is_type then return through(run, 1, table.move(run.outer, 1, count, 1, {})) end
  local states, own = count - rule.required(node, "num_scan_inputs"), {}
  local length = "?" ---@type sg.Size
  for place = 1, count do
    local shape = run.outer[place]
    local axis = shape
      and place > states
      and rule.axis((node:param("scan_input_axes") or {})[place - states] or 0, #shape)
    own[place] = shape and (axis and rule.without(shape, axis) or rule.part(shape))
    if axis then length = rule.better(length, shape[axis]) end
  end
  local results, outputs = through(run, 1, own), {}
  for index = 1, #node.outputs do
    outputs[index] = index <= states and either_shape(own[index], results[index]) or nil
    if index > states and results[index] then
      outputs[index] = rule.part(results[index])
      local axis = (node:param("scan_output_axes") or {})[index - states] or 0
      table.insert(outputs[index], rule.axis(axis, #results[index] + 1), length)
    end
  end
  return outputs
end

---@param run sg.onnx.BodyRun
---@return any[]?
local function sequence_map(run)
  local items, outputs = {}, {}
  for place = 1, run.is_type and own_input_count(run.node) or 0 do
    items[place] = run.outer[place] and run.outer[place]:gsub("^sequence of ", "")
    if items[place] == "sequence" then items[place] = nil end
  end
  local results = through(run, 1, items)
  for index = 1, run.is_type and #run.node.outputs or 0 do
    outputs[index] = results[index] and "sequence of " .. results[index] or "sequence"
  end
  return outputs
end

---@param run sg.onnx.BodyRun
local function other(run)
  for index = 1, #core.bodies(run.node) do
    through(run, index, {})
  end
end

local BY_OP = { If = branches, Loop = loop, Scan = scan, SequenceMap = sequence_map }

---@type sg.Rule
return function(node, _, _, solver)
  if not core.bodies(node) then return nil end
  local run = { node = node, solver = solver, outer = solver:partial(node.inputs), is_type = solver.aspect == "dtype" }
  if core.fits_body(node) then return through(run, 1, {}) end
  return (BY_OP[node.op] or other)(run)
end
