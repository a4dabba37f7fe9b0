-- Finds the nodes that cannot work with a model's fixed sizes, where inference alone raises no error.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local runtimes = require("sgengine.interfaces.runtimes")
local tables = require("sgengine.util.tables")

local misfits = {}

local INDEXES_ONE_AXIS = tables.set({ "Gather", "GatherElements", "Scatter", "ScatterElements" })
local IS_CONTROL_FLOW = tables.set({ "If", "Loop", "Scan" })
local PASSES_SIZES = tables.set({ "Cast", "Concat", "Gather", "Slice", "Squeeze", "Unsqueeze" })
local INDEXES_BY_TUPLES = tables.set({ "GatherND", "ScatterND" })
local IS_INDEXING = tables.with(INDEXES_ONE_AXIS, INDEXES_BY_TUPLES)

---@param node sg.Node
---@return string? fault
local function index_fault(node)
  local data, operand = node.inputs[1], node.inputs[2]
  local shape = data and operand and operand.node.kind ~= "data" and inference.if_known(data, "certain_shape")
  local indices = shape and shape[1] and inference.unless_mismatched(operand.evaluate, operand)
  if not (shape and indices) then return nil end
  local first, count = (node:param("axis") or 0) % #shape, 1
  if INDEXES_BY_TUPLES[node.op] then
    first, count = node:param("batch_dims") or 0, indices.shape[#indices.shape] or 1
  end
  for position, index in ipairs(indices:to_table()) do
    local axis = first + (position - 1) % count
    local size = shape[axis + 1]
    if math.type(size or "") and (index >= size or index < -size) then
      return ("expected indices within axis %d of %s, but %s is out of range"):format(axis, rule.show(shape), index)
    end
  end
  return nil
end

---@param graph sg.Graph
---@param filter string? from core.op_filter, for the nodes to look at. Without one it is all.
---@param fault_of fun(node: sg.Node, graph: sg.Graph): string?
---@param enters fun(node: sg.Node): boolean whether to look into its bodies
---@return string? fault the first, with its place
local function find(graph, filter, fault_of, enters)
  for _, node in ipairs(filter and core.find_nodes(graph, filter) or graph.nodes) do
    local fault = not node.is_variable and fault_of(node, graph)
    if fault then return ("%s: %s"):format(node, fault) end
    for _, body in ipairs(core.bodies(node) and enters(node) and bodies.of(node) or {}) do
      fault = find(body, filter, fault_of, enters)
      if fault then return ("in %s: %s"):format(node, fault) end
    end
  end
  return nil
end

---One in a branch or a loop harms only the runs that come to it.
---@param graph sg.Graph
---@return string? fault a constant index that is out of range
function misfits.of_indices(graph)
  local function fault_of(node) return IS_INDEXING[node.op] and index_fault(node) or nil end
  local filter = core.op_filter(graph, IS_INDEXING)
  return filter and find(graph, filter, fault_of, core.fits_body)
end

---@param node sg.Node a Scan
---@return string? fault
local function scan_fault(node)
  for _, input in ipairs(core.bodies(node) and bodies.of(node)[1].inputs or {}) do
    local declared, certain = select(2, core.declared_type(input)), inference.if_known(input, "certain_shape")
    if declared and certain and not (input.outer or rule.may_be_equal(declared, certain)) then
      return ("its body declares '%s' as %s, but it is %s"):format(input.name, rule.show(declared), rule.show(certain))
    end
  end
  return nil
end

---ONNX Runtime runs such a pool, but its optimizer refuses one that it can see.
---@param node sg.Node
---@return string? fault
local function pool_fault(node)
  local shape = node.inputs[1] and inference.if_known(node.inputs[1], "certain_shape")
  return shape and shape[2] == 0 and ("expected an input with channels, got %s"):format(rule.show(shape)) or nil
end

---ONNX's inference passes sizes through a Cast as they are, even through one to bool.
---@param node sg.Node a Cast
---@return string? fault
local function cast_fault(node)
  local input, output, is_passed_on = node.inputs[1], node.outputs[1], false
  if not (input and output) or input.is_constant or inference.if_known(output, "dtype") ~= "bool" then return nil end
  for _, reader in ipairs(output.consumers) do
    is_passed_on = is_passed_on or PASSES_SIZES[reader.node.op]
  end
  for _, size in ipairs(is_passed_on and input.elements or {}) do
    if math.type(size) == "integer" and size > 1 then
      return ("ONNX would infer that it gives %d, and not true; in a function, `sgengine inline` helps"):format(size)
    end
  end
  return nil
end

---@param node sg.Node
---@param graph sg.Graph
---@return string? fault
local function load_fault(node, graph)
  local op = node.op
  local fault = core.body_owner(graph)
    and (inference.excused_fault(node, graph, "certain_shape") or inference.excused_fault(node, graph, "file_shape"))
  return fault
    or op == "Scan" and scan_fault(node)
    or op == "Cast" and cast_fault(node)
    or op:sub(-4) == "Pool" and pool_fault(node)
    or runtimes.of(graph).size_fault(node, graph)
end

---A runtime checks a branch or a loop as it loads the model, even one that no run will take. It may have let this
---one pass only because it could not infer the sizes.
---@param graph sg.Graph
---@return string? fault
function misfits.of_bodies(graph)
  local filter = core.op_filter(graph, IS_CONTROL_FLOW)
  if not filter or inference.fault(graph, "certain_shape") then return nil end
  local function fault_of(node, scope) return inference.excused_fault(node, scope, "certain_shape") end
  return find(graph, nil, fault_of, function(node) return IS_CONTROL_FLOW[node.op] end)
end

---@param graph sg.Graph whose inputs have just got fixed sizes
---@return string? fault
function misfits.of_fixed_sizes(graph)
  return inference.fault(graph, "certain_shape")
    or inference.fault(graph, "file_shape")
    or find(graph, nil, load_fault, function() return true end)
    or misfits.of_indices(graph)
end

return misfits
