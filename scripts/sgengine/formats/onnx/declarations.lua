-- Keeps the types that an ONNX file declares in step with its graph, and finds those that are not.
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local rule = require("sgengine.inference.rule_helpers")
local tables = require("sgengine.util.tables")

local declarations = {}

---@param dtype string?
---@param shape sg.Shape?
---@return string
local function show(dtype, shape) return (dtype or "?") .. (shape and " " .. rule.show(shape) or "") end

---@param value sg.Value
---@return string
local function describe_conflict(value)
  local message = "%s: the file declares '%s' as %s, but it is %s"
  return message:format(value.node, value.name, show(core.declared_type(value)), show(value.dtype, value.shape))
end

---@param graph sg.Graph
---@return string[] faults
function declarations.faults(graph) return tables.map(core.misdeclared(graph, "shape"), describe_conflict) end

---@param graph sg.Graph
---@return boolean
local function declares_all_ranks(graph)
  for _, input in ipairs(graph.inputs) do
    if not select(2, core.declared_type(input)) then return false end
  end
  return true
end

---The file must hold for all inputs, so it gets no size that was assumed or recorded. But the checker wants
---a rank, and one that a run has shown is as good as any if the inputs can have no other.
---@param graph sg.Graph
---@param value sg.Value
---@return sg.Shape?
local function shape_for_file(graph, value)
  local shape = core.fact(value, "file_shape")
  if shape or inference.fault(graph) or not (value.shape and declares_all_ranks(graph)) then return shape end
  return rule.repeated("?", #value.shape)
end

---Of a sequence or the like, nothing is known but that it is one.
---@param graph sg.Graph
---@param value sg.Value
local function declare_as_inferred(graph, value)
  local dtype = value.dtype
  if core.dtype_class(dtype) ~= "container" then core.declare(value, shape_for_file(graph, value), dtype) end
end

---ONNX's checker wants a type on every output. A graph with a mismatch has none to give.
---@param graph sg.Graph
---@param outputs sg.Value[]
function declarations.declare_outputs(graph, outputs)
  for _, output in ipairs(outputs) do
    if not core.declared_type(output) then
      if inference.fault(graph, "file_shape") then return end
      declare_as_inferred(graph, output)
    end
  end
end

---A runtime would refuse a file that went on declaring what a pass has changed. A mismatch is left
---for the checks at the end of the pass.
---@param graph sg.Graph
---@param before sg.Graph
function declarations.refresh(graph, before)
  if inference.fault(graph, "file_shape") then return end
  local stale, old = core.misdeclared(graph, "file_shape"), before.outputs
  for position, output in ipairs(graph.outputs) do
    local is_live = old[position] and core.value_graph(output)
    if is_live and core.contradicts(output, old[position], "file_shape") then stale[#stale + 1] = output end
  end
  for _, value in ipairs(stale) do
    declare_as_inferred(graph, value)
  end
end

return declarations
