-- A pass for ONNX that replaces spelled-out GELU, SiLU and LayerNorm with one node each, which ONNX Runtime runs:
--   sgengine run scripts/examples/fuse.lua model.onnx --pass simplify -o fused.onnx
local sg = require("sgengine")

---ONNX Runtime's CPU provider has the fused operators for these types.
local IS_FUSED = { float32 = true, float16 = true }

---@param m sg.Match
---@param op string
---@return sg.Node? node the first of the match with that operator
local function find(m, op)
  for _, node in ipairs(m.nodes) do
    if node.op == op then return node end
  end
  return nil
end

---A shipped pattern keeps the type and the shape of `x`, so only the limits of the fused operators are left to test.
---`shape` may be only what the file declares, so a pass that changes the model goes by `certain_shape`.
---@param m sg.Match
---@return integer|string|nil size nil if `x` may be a scalar
local function row_size(m)
  local shape = m.x.certain_shape or {}
  return shape[#shape]
end

---@type sg.Replacement
local function gelu(op, m)
  if not IS_FUSED[m.x.dtype] then return nil end
  if not find(m, "Tanh") then return op["com.microsoft:Gelu"](m.x) end
  return row_size(m) and op["com.microsoft:FastGelu"](m.x) -- It takes no scalar.
end

---@type sg.Replacement
local function silu(op, m) return IS_FUSED[m.x.dtype] and op["com.microsoft:QuickGelu"](m.x, { alpha = 1.0 }) end

---The operator takes its statistics in float32. It needs a weight, and refuses empty rows.
---@type sg.Replacement
local function layer_norm(op, m)
  local epsilon, size = m.epsilon:evaluate(), row_size(m)
  if not (epsilon and IS_FUSED[m.x.dtype]) or type(size) ~= "number" or size == 0 then return nil end
  if assert(find(m, "ReduceMean")).outputs[1].dtype ~= "float32" then return nil end
  local weight, attrs = m.weight or sg.Tensor.new({ size }, m.x.dtype, 1), { axis = -1, epsilon = epsilon[1] }
  if m.bias then return op.LayerNormalization(m.x, weight, m.bias, attrs) end
  return op.LayerNormalization(m.x, weight, attrs)
end

return sg.partitioner("fuse"):add_pass("fuse", function(graph)
  if graph.format ~= "onnx" then return false, "expected an ONNX model" end
  graph:rewrite(sg.patterns.gelu, gelu)
  graph:rewrite(sg.patterns.silu, silu)
  if graph.attrs.opset >= 17 then graph:rewrite(sg.patterns.layer_norm, layer_norm) end
end)
