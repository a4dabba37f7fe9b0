-- The nodes that ONNX Runtime runs by themselves but not in a function, where it takes their facts to see
-- that. scripts/generate/onnx/catalog.lua has those where the operator is enough, and distant_obstacles.lua those where
-- the cause is another node.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local distant = require("sgengine.runtimes.onnx.distant_obstacles")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")
local types = require("sgengine.runtimes.onnx.types")

---What one search for obstacles shares.
---@class sg.onnx.ObstacleSearch
---@field filter string? for the operators that may meet one
---@field foreign string? a filter for those that ONNX Runtime has and ONNX does not
---@field known_types table

---@alias sg.onnx.Obstacle fun(node: sg.Node, search: sg.onnx.ObstacleSearch): string?

-- The custom operators of onnxruntime-extensions.
local EXTENSIONS = "^ai%.onnx%.contrib:"

-- What the runtime lets through a call that is itself in a function.
local PASSES_NESTED_CALL = tables.set(tables.words([[
  bool string float16 bfloat16 float32 float64 complex64 complex128
  int8 int16 int32 int64 uint8 uint16 uint32 uint64 sequence
]]))

---@param value sg.Value|false|nil
---@return string?
local function dtype_of(value) return value and inference.if_known(value, "dtype") or nil end

---@param position integer
---@return sg.onnx.Obstacle
local function needs_float32(position)
  return function(node)
    if (dtype_of(node.inputs[position]) or "float32") == "float32" then return nil end
    return "ONNX Runtime fails on it in a function unless it is float32"
  end
end

---@param position integer of an output that holds a state
---@return sg.onnx.Obstacle
local function needs_state_like_input(position)
  return function(node)
    local data, state = dtype_of(node.inputs[1]), dtype_of(node.outputs[position])
    if not (data and state) or data == state then return nil end
    return "ONNX Runtime fails on it in a function if its state has another type than its input"
  end
end

---@param value sg.Value|false|nil
---@param axis integer
---@return boolean whether the file leaves that size open
local function is_open(value, axis)
  local size = value and (inference.if_known(value, "file_shape") or {})[axis]
  return value and type(size) == "string" and (size ~= "?" or value.node.is_variable) or false
end

---@param past integer the position of the past keys
---@return sg.onnx.Obstacle
local function needs_open_length(past)
  return function(node)
    local inputs = node.inputs
    if not (inputs[past] and #node.outputs > 1) or is_open(inputs[past], 3) or is_open(inputs[1], 2) then return nil end
    return "ONNX Runtime fails on it in a function if its past and its input have fixed lengths"
  end
end

---@type sg.onnx.Obstacle
local function needs_sorted_axes(node)
  local axes = core.versions((assert(core.node_place(node)))) < 11 and node:param("axes") or {}
  for index = 2, #axes do
    if axes[index] < axes[index - 1] then
      return "before opset 11, ONNX infers a false rank unless its axes are sorted"
    end
  end
  return nil
end

---@type sg.onnx.Obstacle
local function needs_no_sum(node)
  return node.outputs[3] and "ONNX Runtime gets the type of its third output wrong in a function" or nil
end

---A state may grow, though the body declares its first shape. That is checked only in a function.
---@type sg.onnx.Obstacle
local function needs_steady_states(node)
  local body = bodies.of(node)[1]
  for _, value in ipairs(body and inference.unless_mismatched(core.misdeclared, body, "file_shape") or {}) do
    -- A declaration that is false in every run is dropped on saving.
    local certain = inference.if_known(value, "certain_shape") or { "?" }
    for _, size in ipairs(certain) do
      if not math.type(size) then return "in a function, ONNX Runtime refuses the shapes that its body declares" end
    end
  end
  return nil
end

---@type table<string, sg.onnx.Obstacle>
local BY_OP = {
  Loop = needs_steady_states,
  Squeeze = needs_sorted_axes,
  ["com.microsoft:EmbedLayerNormalization"] = needs_no_sum,
  MeanVarianceNormalization = needs_float32(1),
  ["com.microsoft:DequantizeLinear"] = needs_float32(2),
  ["com.microsoft:MultiHeadAttention"] = needs_open_length(7),
  ["com.microsoft:DecoderMaskedMultiHeadAttention"] = needs_open_length(6),
  ["com.microsoft:LinearAttention"] = needs_state_like_input(2),
}

---@type sg.onnx.Obstacle
local function untyped_output(node, search)
  for _, output in ipairs(node.outputs) do
    if output and not types.settled(output, search.known_types) then
      return "a function needs the types of its outputs; --shapes or a rule can give them"
    end
  end
  return nil
end

---@type sg.onnx.Obstacle
local function nested_call(node, search)
  if core.has_field(node, "overload") then return "ONNX Runtime does not find an overload from inside a function" end
  if not core.is_call(node) then return nil end
  if search.foreign and (not core.fits_body(node) or bodies.holds_op(bodies.of(node)[1], search.foreign)) then
    return "its function may have an operator that ONNX lacks, so inside another function its outputs have no types"
  end
  for _, value in ipairs(tables.append(node.inputs, node.outputs)) do
    local dtype = dtype_of(value)
    if dtype and not PASSES_NESTED_CALL[dtype] then
      return ("ONNX Runtime passes no %s to or from a call inside a function"):format(dtype)
    end
  end
  return nil
end

---@param op string
---@return sg.onnx.Obstacle?
local function obstacle_of(op)
  if BY_OP[op] then return BY_OP[op] end
  if op:find(EXTENSIONS) then return untyped_output end
  return op:find(":") and not (op:find("^com%.microsoft:") or op:find("^ai%.onnx%.ml:")) and nested_call or nil
end

---What is in a call's own function was in a function before.
---@param node sg.Node
---@param search sg.onnx.ObstacleSearch
---@return string? reason
local function reason_for(node, search)
  local is_flat = core.flat_strategy(node) -- Then only its members are in a file.
  local obstacle = not is_flat and obstacle_of(node.op)
  local reason = obstacle and obstacle(node, search) or nil
  if reason or core.fits_body(node) and not is_flat then return reason end
  for _, body in ipairs(bodies.of(node)) do
    for _, inner in ipairs(core.find_nodes(body, assert(search.filter))) do
      reason = reason or reason_for(inner, search)
    end
  end
  return reason
end

---@param op string
---@return boolean
local function is_foreign(op) return (op:find(EXTENSIONS) or op:find("^com%.microsoft:")) ~= nil end

---@param run sg.core.Run
---@return sg.ObstacleFinder find for each graph of the run's latest model
return function(run)
  local filter = core.op_filter(run:graph(), obstacle_of)
  local search = { filter = filter, foreign = filter and core.op_filter(run:graph(), is_foreign), known_types = {} }
  local resizes = core.op_filter(run:graph(), { Resize = true })
  local reason_for_all = distant.for_whole_graphs(run:graph())
  return function(graph)
    local found, for_all = {}, reason_for_all(graph)
    local reasons = resizes and distant.constants_before_resize(graph, resizes) or {}
    for _, node in ipairs(filter and core.find_nodes(graph, filter) or {}) do
      reasons[node] = not run:has_made(node) and reason_for(node, search) or nil
    end
    for _, node in ipairs((for_all or next(reasons)) and graph.nodes or {}) do
      local reason = for_all or reasons[node]
      if reason then tables.append(found, { node, reason }) end
    end
    return found
  end
end
