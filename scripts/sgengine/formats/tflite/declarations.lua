-- A TFLite file has the type, the shape and the quantization of every value. This keeps them in step with the graph.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local data_input = require("sgengine.formats.tflite.data_input")
local declare_scales = require("sgengine.graph.declare_scales")
local inference = require("sgengine.inference")
local rule = require("sgengine.inference.rule_helpers")
local scales = require("sgengine.formats.tflite.scales")
local tables = require("sgengine.util.tables")

local declarations = {}

local USES_STATE = tables.set({ "ASSIGN_VARIABLE", "CALL_ONCE", "HASHTABLE", "READ_VARIABLE", "VAR_HANDLE" })
local CHANGES_TYPE = tables.set(tables.words([[
  BITCAST CAST DEQUANTIZE HASHTABLE_FIND HASHTABLE_LOOKUP HASHTABLE_SIZE MULTINOMIAL QUANTIZE STABLEHLO_CONVERT
]]))

---@param value sg.Value
---@param quantization sg.Quantization
---@param named_type string?
---@return sg.Value
function declarations.quantize(value, quantization, named_type)
  if quantization.block_size then error("expected no block_size; a new TFLite value cannot go by blocks", 0) end
  local data = not CHANGES_TYPE[value.node.op] and data_input.of(value.node)
  local dtype = value.dtype or named_type or data and data.dtype or ""
  if named_type and named_type ~= dtype then error(("'%s' is %s, not %s"):format(value.name, dtype, named_type), 0) end
  if not dtype:find("int") then
    error(("expected '%s' to have a type of integers; name one after its zero point"):format(value.name), 0)
  end
  core.declare(value, value.shape, dtype)
  return declare_scales(value, quantization, "float32")
end

---Most readers are checked once all edits are made, since their other inputs may yet follow.
---@param reader sg.Node
---@param old sg.Value|false|nil
---@param new sg.Value that it is to read instead
local function note_change(reader, old, new)
  local is_alike = old and core.declared_type(old) == core.declared_type(new) and not scales.differ(old, new)
  -- Scales that go by channels may not fit the new shape.
  if is_alike and not (new.quantization or {}).axis then return end
  local fault = old and scales.swapping_fault(reader, old, new)
  if fault then core.fail(fault) end
  core.mark_retyped(reader)
end

---A new value takes over the scales of the one that it replaces, since its readers count on those.
---@param old sg.Value
---@param new sg.Value
local function inherit(old, new)
  if core.file_id(new.node) or core.declared_quantization(new) then return end
  local dtype = core.declared_type(new) or inference.if_known(new, "dtype")
  local is_bare = new.node.is_variable and core.has_weight(new) or not core.declared_type(new)
  if (is_bare or core.declared_quantization(old)) and (dtype or old.dtype) == old.dtype then
    core.copy_declaration(new, old)
  end
end

---@param old sg.Value
---@param new sg.Value
function declarations.pass_on(old, new)
  if core.value_graph(old) ~= core.value_graph(new) then return end
  inherit(old, new)
  for _, use in ipairs(old.consumers) do
    if use.node ~= new.node then note_change(use.node, old, new) end
  end
end

---@param node sg.Node
---@param position integer
---@param new sg.Value|false
function declarations.note_input(node, position, new)
  if new and core.file_id(node) then note_change(node, node.inputs[position], new) end
end

---@param value sg.Value
---@return boolean
local function lacks_sizes(value)
  local declared, shape = select(2, core.declared_type(value)), inference.if_known(value, "shape")
  for axis, size in ipairs(shape or {}) do
    if math.type(size) and size ~= (declared or {})[axis] then return true end
  end
  return false
end

---@param value sg.Value
---@return sg.Value source the nearest value that has a declaration, going back by inputs that keep their type
local function declared_source(value)
  while not core.declared_type(value) do
    local node = value.node
    local before = node.is_variable and value.outer or not CHANGES_TYPE[node.op] and data_input.of(node)
    if not before then break end
    value = before
  end
  return value
end

---@param value sg.Value
---@param source sg.Value
local function copy_scale(value, source)
  local numbers, zero_points, axis = core.declared_quantization(source)
  if numbers and zero_points and #numbers == 1 and core.declared_type(value) == core.declared_type(source) then
    core.declare_quantization(value, numbers, zero_points, axis)
  end
end

---A new value gets the type of its node's data, where nothing else says it. It gets a scale only from a node
---that must keep that.
---@param value sg.Value
---@param twin sg.Value itself, or the same in a copy of its graph
local function declare_new(value, twin)
  local dtype = inference.if_known(value, "dtype") or core.declared_type(declared_source(value))
  if not dtype or core.dtype_class(dtype) == "container" then return end
  core.declare(twin, inference.if_known(value, "file_shape"), dtype)
  local source = scales.source_of(value.node)
  while source and not core.declared_type(source) do
    source = scales.source_of(source.node)
  end
  if source then copy_scale(twin, source) end
end

---@param node sg.Node
---@return fun(twin: sg.Node)? edit that declares its new outputs
local function plan_declaring(node)
  local new = tables.filter(node.outputs, function(value) return value and not core.declared_type(value) end)
  return new[1] and function(twin)
    for _, value in ipairs(new) do
      declare_new(value, twin.outputs[value.index])
    end
  end
end

---@param graph sg.Graph
---@return sg.Graph graph or a copy, in which the values at any depth are declared
function declarations.complete(graph)
  local filter = core.op_filter(graph, true)
  graph = core.edit_count(graph) > 0 and graph:copy() or graph
  return filter and bodies.edited(graph, filter, plan_declaring) or graph
end

---@param graph sg.Graph
---@param visit fun(value: sg.Value)
local function for_each_made(graph, visit)
  for _, node in ipairs(graph:topological_sort()) do
    for _, value in ipairs(not node.is_variable and node.outputs or {}) do
      if value then visit(value) end
    end
  end
end

---@param graph sg.Graph that has been edited
function declarations.refresh(graph)
  for_each_made(graph, function(value)
    if not core.declared_type(value) then declare_new(value, value) end
  end)
  if inference.fault(graph, "file_shape") then return end
  for _, value in ipairs(core.misdeclared(graph, "file_shape")) do
    local dtype = core.full_fact(value, "dtype")
    for _, use in ipairs(dtype ~= core.declared_type(value) and value.consumers or {}) do
      core.mark_retyped(use.node)
    end
    if core.dtype_class(dtype) ~= "container" then core.declare(value, core.fact(value, "file_shape"), dtype) end
  end
end

---In a spec's graph the numbers do not count, so each value gets the scale of its node's data.
---@param graph sg.Graph
function declarations.guess_scales(graph)
  for_each_made(graph, function(value)
    local source = data_input.of(value.node)
    if source and not core.declared_quantization(value) then copy_scale(value, source) end
  end)
end

---Raises if a node that edits have added or retyped, at any depth, would compute wrong numbers without a word.
---@param graph sg.Graph
---@param may_use_states boolean?
function declarations.check_edits(graph, may_use_states)
  for _, node in ipairs(graph.nodes) do
    local is_new = not (node.is_variable or core.file_id(node))
    if is_new and USES_STATE[node.op] and not may_use_states then
      error(("%s: a pass cannot give a state another user, as their order would be unknown"):format(node), 0)
    end
    local fault = (is_new or core.is_retyped(node)) and scales.fault(node)
    if fault then error(fault, 0) end
    for _, body in ipairs(bodies.of(node)) do
      declarations.check_edits(body, true)
    end
  end
end

---@param graph sg.Graph
function declarations.declare_assumed(graph)
  local has_changed = core.has_resized_inputs(graph) and not core.has_recorded_shapes(graph)
  for _, input in ipairs(graph.inputs) do
    local assumed = core.claimed(input, "assumed")
    if assumed and not core.has_weight(input) then
      has_changed = has_changed or lacks_sizes(input)
      core.declare(input, assumed, input.dtype)
    end
  end
  if not has_changed then return end
  local aspect = core.has_recorded_shapes(graph) and "certain_shape" or "shape"
  for_each_made(graph, function(value)
    local shape = value[aspect]
    if shape and core.dtype_class(value.dtype) ~= "container" then core.declare(value, shape, value.dtype) end
  end)
end

---@param graph sg.Graph
---@return string[]
function declarations.faults(graph)
  return tables.map(core.misdeclared(graph, "file_shape"), function(value)
    local dtype, shape = core.declared_type(value)
    local message = "%s: the file declares '%s' as %s %s, but it is %s %s"
    return message:format(value.node, value.name, dtype, rule.show(shape or {}), value.dtype,
      rule.show(value.shape or {}))
  end)
end

return declarations
