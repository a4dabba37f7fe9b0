-- ONNX Runtime and the checker treat a model with functions more strictly than a flat one. The files here
-- make up for that. This one amends a graph as it is saved; obstacles.lua finds what no amendment can cure.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local true_sizes = require("sgengine.formats.onnx.runtime.true_sizes")
local types = require("sgengine.formats.onnx.runtime.types")

local runtime = {}

local IS_CONTROL_FLOW = { If = true, Loop = true, Scan = true, SequenceMap = true }

---@param graph sg.Graph
---@return boolean
local function is_in_new_function(graph)
  local owner = core.body_owner(graph)
  return owner ~= nil and (core.is_new_call(owner) or is_in_new_function((assert(core.node_place(owner)))))
end

---@param body sg.Graph
---@return sg.Graph copy or the body itself, if it declares nothing that is false
local function without_false_shapes(body)
  local false_ones = core.misdeclared(body, "file_shape")
  if not false_ones[1] then return body end
  local copy = body:copy()
  for _, value in ipairs(false_ones) do
    local twin = assert(copy:get_node(select(2, core.node_place(value.node)))).outputs[value.index]
    if core.dtype_class(value.dtype) ~= "container" then core.declare(twin, nil, value.dtype) end
  end
  return copy
end

---A branch or a loop may declare any shape at the top level, but in a function that is checked.
---@type sg.EditPlanner
local function plan_true_bodies(node)
  if not (IS_CONTROL_FLOW[node.op] and is_in_new_function((assert(core.node_place(node))))) then return nil end
  local mended = {}
  for position, body in ipairs(bodies.of(node)) do
    local copy = without_false_shapes(body)
    if copy ~= body then mended[position] = copy end
  end
  return next(mended)
    and function(twin)
      for position, body in pairs(mended) do
        core.set_body(twin, position, body)
      end
    end
end

---Mending a body discards any edit of the bodies in it, so each round gets one level further.
---@param graph sg.Graph
---@return sg.Graph
local function with_true_bodies(graph)
  local filter = core.op_filter(graph, function(op) return IS_CONTROL_FLOW[op] end)
  if not filter or inference.fault(graph, "file_shape") then return graph end
  local mended = bodies.edited(graph, filter, plan_true_bodies)
  return mended == graph and graph or with_true_bodies(mended)
end

---@param graph sg.Graph without edits
---@return sg.Graph amended or the graph itself
function runtime.amend(graph) return true_sizes.add(with_true_bodies(types.declare_at_calls(graph))) end

return runtime
