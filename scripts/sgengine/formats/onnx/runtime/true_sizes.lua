-- On a few nodes, ONNX's shape inference gives other sizes than ONNX Runtime computes. A flat model gets by
-- if it declares the true ones. But after inlining any function the runtime infers again, drops the
-- declaration, and folds the false sizes into the model. So such a node is saved with a Reshape to its true
-- sizes, which changes no data, and which `inline` takes out again.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

local true_sizes = {}

local NAME = "sgengine/true_sizes"

---The sizes of one axis.
---@alias sg.onnx.Dispute { computed: integer, inferred: integer }

---@param size integer
---@param window { kernel: integer, stride: integer, dilation: integer, before: integer, after: integer }
---@param node sg.Node
---@return sg.onnx.Dispute
local function window_counts(size, window, node)
  local rounds_up, stride = node:param("ceil_mode") == 1, window.stride
  local round, reach = rounds_up and math.ceil or math.floor, (window.kernel - 1) * window.dilation + 1
  local padding, inferred_padding, before = window.before + window.after, window.before + window.after, window.before
  local mode = node:param("auto_pad") or "NOTSET"
  if mode:find("^SAME") then
    -- The runtime pads for the kernel without its dilation.
    local last_start = (math.ceil(size / stride) - 1) * stride
    padding, inferred_padding = last_start + window.kernel - size, math.max(0, last_start + reach - size)
    before = math.modf((mode == "SAME_LOWER" and padding + 1 or padding) / 2)
  end
  local function count(padded, skips_padding)
    local steps = round((size + padded - reach) / stride)
    return rounds_up and skips_padding and steps * stride >= size + before and steps or steps + 1
  end
  -- Before opset 22, ONNX counts a last window that starts in the padding.
  local opset = core.versions((assert(core.node_place(node))))
  return { computed = count(padding, true), inferred = count(inferred_padding, opset >= 22) }
end

---@param node sg.Node
---@return table<integer, sg.onnx.Dispute>
local function pool_sizes(node)
  local sizes, is_same = {}, (node:param("auto_pad") or ""):find("^SAME")
  if node:param("ceil_mode") ~= 1 and not (is_same and node:param("dilations")) then return sizes end
  local kernel, shape = node:param("kernel_shape") or {}, inference.if_known(node.inputs[1], "file_shape") or {}
  local strides, dilations, pads = node:param("strides") or {}, node:param("dilations") or {}, node:param("pads") or {}
  for axis = 1, #kernel do
    local window = { kernel = kernel[axis], stride = strides[axis] or 1, dilation = dilations[axis] or 1 }
    window.before, window.after = pads[axis] or 0, pads[axis + #kernel] or 0
    if math.type(shape[axis + 2] or "") and window.stride > 0 then
      sizes[axis + 2] = window_counts(shape[axis + 2], window, node)
    end
  end
  return sizes
end

---@param value sg.Value|false|nil
---@return integer[] numbers none unless it is a constant list
local function numbers_of(value)
  local tensor = value and bodies.tensor_behind(value)
  return tensor and #tensor.shape == 1 and tensor:to_table() or {}
end

---Going backwards, the runtime takes the largest integer for "to the start", and ONNX for "to the end".
---@param node sg.Node
---@return table<integer, sg.onnx.Dispute>
local function slice_sizes(node)
  local sizes, inputs = {}, node.inputs
  for index, step in ipairs(numbers_of(inputs[5])) do
    local stop = step < 0 and numbers_of(inputs[3])[index]
    local shape = (stop == math.maxinteger or stop == 2 ^ 31 - 1) and inference.if_known(inputs[1], "file_shape")
    local start, axis = shape and numbers_of(inputs[2])[index], index - 1 ---@type integer|false|nil, integer?
    if shape and inputs[4] then axis = numbers_of(inputs[4])[index] end
    local size = start and axis and shape[1] and shape[axis % #shape + 1]
    if math.type(size or "") then
      start = math.max(0, math.min(size - 1, start < 0 and start + size or start))
      sizes[axis % #shape + 1] = { computed = math.ceil((start + 1) / -step), inferred = 0 }
    end
  end
  return sizes
end

local SIZES_OF = { AveragePool = pool_sizes, LpPool = pool_sizes, MaxPool = pool_sizes, Slice = slice_sizes }

---@param node sg.Node
---@return boolean
local function is_added(node) return node.op == "Reshape" and node.name:sub(1, #NAME) == NAME end

---@param value sg.Value
---@return sg.Value[] values that its readers make of it, on either side of a call
local function next_values(value)
  local values, graph = {}, core.value_graph(value)
  for _, consumer in ipairs(value.consumers) do
    local reader = consumer.node
    if core.fits_body(reader) then
      values[#values + 1] = bodies.of(reader)[1].inputs[consumer.position]
    elseif not is_added(reader) then
      values[#values + 1] = reader.outputs[1] or nil
    end
  end
  local owner = value.is_output and core.body_owner(graph)
  for position, output in ipairs(graph.outputs) do
    if owner and core.fits_body(owner) and output == value then values[#values + 1] = owner.outputs[position] or nil end
  end
  return values
end

---Outside a function, the runtime overlooks it if such operands seem not to fit.
---@param value sg.Value
---@param from_end integer an axis, where the last is 0
---@param size integer
---@return boolean
local function is_compared_with(value, from_end, size)
  for _, consumer in ipairs(value.consumers) do
    local reader = consumer.node
    local other = reader:is("GreaterOrEqual", "LessOrEqual") and reader.inputs[3 - consumer.position]
    local shape = other and other ~= value and inference.if_known(other, "file_shape")
    if shape and size > 1 and shape[#shape - from_end] == size then return true end
  end
  return false
end

---A file that declares ONNX's size, or none, behaves with functions as it did without.
---@param output sg.Value
---@param axis integer
---@param size integer
---@param rank integer
---@return boolean whether the nearest declarations of that axis have this size, or a comparison needs it
local function is_relied_on(output, axis, size, rank)
  local met, is_met = { output }, {}
  for _, value in ipairs(met) do
    local declared = (select(2, core.declared_type(value)) or {})[axis]
    if declared == size or not math.type(declared or "") and is_compared_with(value, rank - axis, size) then
      return true
    end
    if not math.type(declared or "") then tables.append_new(met, next_values(value), is_met) end
  end
  return false
end

---@param node sg.Node
---@return integer[]? target for a Reshape, in which 0 keeps a size; nil if none is needed
local function target_of(node)
  local output = node.outputs[1]
  if not (SIZES_OF[node.op] and output and node.inputs[1]) then return nil end
  local disputes, is_needed = SIZES_OF[node.op](node), false
  local rank = next(disputes) and #inference.if_known(node.inputs[1], "file_shape") or 0
  for axis, size in pairs(disputes) do
    is_needed = is_needed or size.computed ~= size.inferred and is_relied_on(output, axis, size.computed, rank)
  end
  if not is_needed then return nil end
  local target = {}
  for axis = 1, rank do
    target[axis] = disputes[axis] and math.max(0, disputes[axis].computed) or 0
  end
  return target
end

---The new value takes the place, the name and the declaration of the old.
---@param graph sg.Graph
---@param old sg.Value
---@param new sg.Value
local function hand_over(graph, old, new)
  core.rename_value(new, old.name)
  core.copy_declaration(new, old)
  core.replace(graph, old, new)
end

---@param graph sg.Graph
---@param value sg.Value
---@param target integer[]
local function reshape(graph, value, target)
  local tensor, dtype = core.new_tensor({ #target }, "int64", target), core.declared_type(value)
  local sizes = graph:add_node(graph:unused_name(NAME), "Constant", {}, { value = tensor })
  hand_over(graph, value, graph:add_node(graph:unused_name(NAME), "Reshape", { value, sizes }).outputs[1])
  core.rename_value(value, value.name .. "_as_inferred")
  if dtype then core.declare(value, nil, dtype) end
end

---@type sg.EditPlanner
local function plan_reshape(node)
  local target = target_of(node)
  return target
    and function(twin, copy)
      for _, output in ipairs(twin.outputs) do
        if output then reshape(copy, output, target) end
      end
    end
end

---@param graph sg.Graph
---@return sg.Graph amended or the graph itself
function true_sizes.add(graph)
  local filter = core.op_filter(graph, function(op) return SIZES_OF[op] end)
  return filter and bodies.edited(graph, filter, plan_reshape) or graph
end

---@param node sg.Node
---@param graph sg.Graph
local function remove_reshape(node, graph)
  local value, sizes = table.unpack(node.inputs)
  hand_over(graph, node.outputs[1], value)
  core.remove_node(node)
  if sizes.consumer_count == 0 then core.remove_node(sizes.node) end
end

---@param graph sg.Graph that has been inlined
---@return sg.Graph
function true_sizes.remove(graph)
  local filter = core.op_filter(graph, function(op) return op == "Reshape" end)
  if not filter then return graph end
  return bodies.edited(graph, filter, function(node)
    local inputs = is_added(node) and node.inputs
    return inputs and inputs[1] and inputs[2] and SIZES_OF[inputs[1].node.op] and remove_reshape or nil
  end)
end

return true_sizes
