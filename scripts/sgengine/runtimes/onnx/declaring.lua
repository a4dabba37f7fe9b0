-- Amendments for what a model declares or implies of its shapes, which a function gets checked more strictly.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local inference = require("sgengine.inference")

local declaring = {}

local IS_CONTROL_FLOW = { If = true, Loop = true, Scan = true, SequenceMap = true }

---@param graph sg.Graph
---@return boolean
local function is_in_new_function(graph)
  local owner = core.body_owner(graph)
  return owner ~= nil and (core.is_new_call(owner) or is_in_new_function((assert(core.node_place(owner)))))
end

---@param value sg.Value
---@param is_branch boolean
---@return boolean whether its declaration is false; or, in a branch, whether it may be
local function may_be_misdeclared(value, is_branch)
  local dtype, declared = core.declared_type(value)
  if core.dtype_class(dtype) == "container" then return true end
  if core.has_weight(value) then return value.is_output end
  local certain = inference.if_known(value, "certain_shape")
  if not (declared and certain) then return is_branch and declared ~= nil and not value.node.is_variable end
  for axis, size in ipairs(declared) do
    local may_differ = is_branch and not value.node.is_variable or math.type(certain[axis] or "")
    if math.type(size) and size ~= certain[axis] and may_differ then return true end
  end
  return #declared ~= #certain
end

---A loop keeps a declaration that may be true, since the runtime needs it when there is no iteration.
---@param body sg.Graph
---@param is_branch boolean
---@return fun(copy: sg.Graph)? edit nil if the body has no declaration to drop
local function plan_declarations(body, is_branch)
  local changes = {}
  for position, node in ipairs(body.nodes) do
    for _, value in ipairs(node.outputs) do
      local is_checked = value and (not node.is_variable or core.has_weight(value))
      local dtype = is_checked
        and may_be_misdeclared(value, is_branch)
        and inference.unless_mismatched(core.full_fact, value, "dtype")
      if dtype and core.dtype_class(dtype) ~= "container" then
        changes[#changes + 1] = { position = position, index = value.index, dtype = dtype }
      end
    end
  end
  return changes[1]
    and function(copy)
      for _, change in ipairs(changes) do
        core.declare(assert(copy:get_node(change.position)).outputs[change.index], nil, change.dtype)
      end
    end
end

---A branch or a loop may declare any shape at the top level, but in a function that is checked.
---@param graph sg.Graph
---@param filter string
---@param copy sg.Graph? of the graph, with its nodes in the same places
---@return sg.Graph? copy nil if there is none, and nothing is to change
local function with_true_bodies(graph, filter, copy)
  for _, node in ipairs(core.find_nodes(graph, filter)) do
    for position, body in ipairs(bodies.of(node)) do
      local edit = IS_CONTROL_FLOW[node.op] and is_in_new_function(graph) and plan_declarations(body, node.op == "If")
      local mended = edit and body:copy() or nil
      if edit and mended then edit(mended) end
      mended = with_true_bodies(body, filter, mended)
      if mended then
        copy = copy or graph:copy()
        core.set_body(assert(copy:get_node(select(2, core.node_place(node)))), position, mended)
      end
    end
  end
  return copy
end

---@param value sg.Value
---@return boolean
local function has_false_rank(value)
  local declared, certain = select(2, core.declared_type(value)), inference.if_known(value, "certain_shape")
  return declared and certain and #declared ~= #certain or false
end

---@param node sg.Node
---@return boolean whether it, or a node whose body holds it, has an output of false rank
local function leads_to_false_rank(node)
  for _, output in ipairs(node.outputs) do
    if output and has_false_rank(output) then return true end
  end
  local owner = node.outputs[1] and core.body_owner(core.value_graph(node.outputs[1]))
  return owner and leads_to_false_rank(owner) or false
end

---Before opset 11, ONNX infers a false rank for a Squeeze whose axes are not sorted. The runtime sorts them.
---A file that declares the false rank has built on it, and is left so.
---@param graph sg.Graph
---@return sg.Graph amended or the graph itself
function declaring.sort_axes(graph)
  local filter = core.versions(graph) < 11 and core.op_filter(graph, { Squeeze = true })
  if not filter then return graph end
  return bodies.edited(graph, filter, function(node)
    local axes = node.op == "Squeeze" and node:param("axes")
    if type(axes) ~= "table" or not axes[1] then return nil end
    local given = table.concat(axes, " ")
    table.sort(axes)
    if axes[1] < 0 or table.concat(axes, " ") == given or leads_to_false_rank(node) then return nil end
    return function(twin) twin:set_attr("axes", axes) end
  end)
end

---@param graph sg.Graph without edits
---@return sg.Graph amended or the graph itself
function declaring.drop_false_shapes(graph)
  local filter = core.op_filter(graph, IS_CONTROL_FLOW)
  local mended = filter and with_true_bodies(graph, filter)
  return mended and mended:copy() or graph
end

return declaring
