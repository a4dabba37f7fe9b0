-- Keeps the types that an ONNX file declares in step with its graph, and finds those that are not.
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local misfits = require("sgengine.formats.onnx.misfits")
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
function declarations.faults(graph)
  local faults = tables.map(core.misdeclared(graph, "shape"), describe_conflict)
  return tables.append(faults, { misfits.of_indices(graph) })
end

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

---Of a sequence or the like, it may be known only that it is one.
---@param graph sg.Graph
---@param value sg.Value
local function declare_as_inferred(graph, value)
  local dtype = core.full_fact(value, "dtype")
  if core.dtype_class(dtype) ~= "container" then core.declare(value, shape_for_file(graph, value), dtype) end
end

---@param value sg.Value
---@param original sg.Value
function declarations.keep_type(value, original)
  local graph, dtype = core.value_graph(original), inference.unless_mismatched(core.full_fact, original, "dtype")
  if core.declared_type(value) or not dtype or dtype == original.dtype and core.dtype_class(dtype) == "container" then
    return
  end
  core.declare(value, inference.unless_mismatched(shape_for_file, graph, original), dtype)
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

---A size that rests on another declaration may be false too, or be one on which runtimes differ.
---@param graph sg.Graph
---@param value sg.Value
local function declare_again(graph, value)
  local dtype, shape = core.full_fact(value, "dtype"), shape_for_file(graph, value)
  local certain = inference.if_known(value, "certain_shape") or {}
  local sizes = shape or {} ---@type sg.Size[]
  for axis, size in ipairs(sizes) do
    if math.type(size) and size ~= certain[axis] then sizes[axis] = "?" end
  end
  if core.dtype_class(dtype) ~= "container" then core.declare(value, shape, dtype) end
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
    declare_again(graph, value)
  end
end

---@param value sg.Value
---@return boolean whether its declaration has gained a fixed size
local function declare_fixed_sizes(value)
  local dtype, declared = core.declared_type(value)
  local certain = value.certain_shape
  if not certain or core.has_weight(value) or declared and #declared ~= #certain then return false end
  local shape, has_gained = declared or certain, not declared
  for axis, size in ipairs(certain) do
    if math.type(size) and not math.type(shape[axis]) then
      shape[axis], has_gained = size, true
    end
  end
  if has_gained then core.declare(value, shape, dtype or value.dtype) end
  return has_gained
end

---It raises if a runtime could not load or run the model with those sizes.
---@param graph sg.Graph
function declarations.declare_assumed(graph)
  local has_changed, is_edited = false, core.edit_count(graph) > 0
  core.note_new_shapes(graph)
  for _, input in ipairs(graph.inputs) do
    has_changed = not core.has_weight(input) and declare_fixed_sizes(input) or has_changed
  end
  local fault = has_changed and misfits.of_fixed_sizes(graph) or is_edited and misfits.of_bodies(graph)
  if fault then error("the model's sizes do not fit: " .. fault, 0) end
  if not has_changed then return end
  for _, output in ipairs(graph.outputs) do
    if output.dtype then declare_fixed_sizes(output) end
  end
end

---Only added nodes can lie between the two, and none of them is older than a reader of `old`.
---@param new sg.Value
---@param old sg.Value
---@return boolean
local function is_made_from(new, old)
  local oldest, met, is_met = math.huge, { new }, {}
  for _, consumer in ipairs(old.consumers) do
    if not core.file_id(consumer.node) then oldest = math.min(oldest, (select(2, core.node_place(consumer.node)))) end
  end
  for _, value in ipairs(met) do
    if value == old then return true end
    local place = core.value_graph(value) and select(2, core.node_place(value.node))
    if place and place >= oldest then
      for _, input in ipairs(value.node.inputs) do
        tables.append_new(met, { input or nil }, is_met)
      end
    end
  end
  return false
end

---Nothing can infer the outputs of an operator that is not known. A node of one that stands in for a subgraph
---inherits what was known, and so does the runtime's own stand-in. Any other may give another type.
---@param old sg.Value
---@param new sg.Value
function declarations.pass_on(old, new)
  local node, graph = new.node, core.value_graph(old)
  if node.is_variable or core.file_id(node) or core.is_call(node) or graph ~= core.value_graph(new) then return end
  if core.declared_type(new) or is_made_from(new, old) then return end
  if not old.node.is_variable then core.rename_value(new, old.name) end
  if not (core.is_call(old.node) or node.op == "com.microsoft:EPContext") then return end
  -- Which mismatch a single read meets depends on the reads before it, and the file must not.
  if inference.fault(graph, "file_shape") or core.dtype_class(core.declared_type(old)) == "container" then
    return core.copy_declaration(new, old)
  end
  local dtype = core.full_fact(old, "dtype")
  if dtype and core.dtype_class(dtype) ~= "container" then core.declare(new, core.fact(old, "file_shape"), dtype) end
end

return declarations
