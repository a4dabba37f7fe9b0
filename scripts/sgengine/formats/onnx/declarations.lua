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

---Nothing can infer the outputs of an operator that is not known, so a node of one that stands in for
---another inherits what was known. A node that is put behind `old` may do anything to it.
---@param old sg.Value
---@param new sg.Value
function declarations.pass_on(old, new)
  local node = new.node
  if node.is_variable or core.file_id(node) or core.is_call(node) or tables.set(node.inputs)[old] then return end
  if core.value_graph(old) ~= core.value_graph(new) or core.declared_type(new) then return end
  if not old.node.is_variable then core.rename_value(new, old.name) end
  local dtype, is_call = core.declared_type(old), core.is_call(old.node)
  -- Which mismatch a single read meets depends on the reads before it, and the file must not.
  if not inference.fault(core.value_graph(old), "dtype") then
    if new.dtype and not is_call then return end
    dtype = old.dtype
  end
  if core.dtype_class(dtype) == "container" then return core.copy_declaration(new, old) end
  if dtype then core.declare(new, is_call and inference.if_known(old, "file_shape") or nil, dtype) end
end

return declarations
