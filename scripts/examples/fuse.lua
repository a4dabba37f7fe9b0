-- A pass for ONNX that replaces spelled-out GELU, SiLU and LayerNorm with one node each, which ONNX Runtime runs:
--   sgengine run scripts/examples/fuse.lua model.onnx --pass simplify -o fused.onnx
local sg = require("sgengine")

---ONNX Runtime's CPU provider has the fused operators for these types.
local IS_FUSED = { float32 = true, float16 = true }

---@param m sg.Match
---@param op string
---@return boolean
local function has_op(m, op)
  for _, node in ipairs(m.nodes) do
    if node.op == op then return true end
  end
  return false
end

---A constant of a higher rank, such as a weight of the shape (1, 1, 8), may add axes to the input.
---@param m sg.Match
---@return boolean
local function keeps_type_and_rank(m)
  local from, to = m.x.shape, m.output.shape
  return IS_FUSED[m.x.dtype] and m.x.dtype == m.output.dtype and (not (from and to) or #from == #to)
end

---@type sg.Replacement
local function gelu(op, m)
  return keeps_type_and_rank(m) and op[has_op(m, "Tanh") and "com.microsoft:FastGelu" or "com.microsoft:Gelu"](m.x)
end

---@type sg.Replacement
local function silu(op, m) return keeps_type_and_rank(m) and op["com.microsoft:QuickGelu"](m.x, { alpha = 1.0 }) end

---@param m sg.Match
---@return sg.Value|sg.Tensor|nil weight as the operator needs one, a formula without it gets ones
local function weight_of(m)
  local shape = m.x.shape or {}
  return m.weight or math.type(shape[#shape] or "") and sg.Tensor.new({ shape[#shape] }, m.x.dtype, 1) or nil
end

---@type sg.Replacement
local function layer_norm(op, m)
  local epsilon, weight = m.epsilon:evaluate(), weight_of(m)
  if not (epsilon and weight and keeps_type_and_rank(m)) then return nil end
  local attrs = { axis = -1, epsilon = epsilon[1] }
  if m.bias then return op.LayerNormalization(m.x, weight, m.bias, attrs) end
  return op.LayerNormalization(m.x, weight, attrs)
end

return sg.partitioner("fuse"):add_pass("fuse", function(graph)
  if graph.format ~= "onnx" then return false, "expected an ONNX model" end
  graph:rewrite(sg.patterns.gelu, gelu)
  graph:rewrite(sg.patterns.silu, silu)
  if graph.attrs.opset >= 17 then graph:rewrite(sg.patterns.layer_norm, layer_norm) end
end)
