-- The type rules of ONNX's operators. Most follow from their schemas, by way of the registry.
local attrs = require("sgengine.formats.onnx.attrs")
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

local types = {}

local NAMES, BITS = core.onnx_types()
local CONTAINERS = { sequence = true, map = true, optional = true }

---@param name any
---@return boolean
function types.is_known(name) return BITS[name] ~= nil or CONTAINERS[name] ~= nil end

---@param key string an attribute that may name the type
---@param position integer? the input whose type it is otherwise
---@return sg.onnx.Rule
local function named_by(key, position)
  return function(node, inputs) return { NAMES[node:param(key) or 0] or inputs[position or 0] } end
end

---@type sg.onnx.Rule
local function quantized(node, inputs)
  if node.inputs[3] then return { inputs[3] } end
  return { NAMES[node:param("output_dtype") or 0] or "uint8" }
end

---@type sg.onnx.Rule
local function constant(node)
  local dtype = core.constant_type(node)
  local tensor = not dtype and attrs.constant(node)
  return { dtype or tensor and tensor.dtype or nil }
end

---@type table<string, function>
local rules = {}
for names, type_rule in pairs({
  ["Cast BitCast"] = named_by("to"),
  ["Bernoulli EyeLike RandomNormalLike RandomUniformLike"] = named_by("dtype", 1),
  ["Multinomial RandomNormal RandomUniform"] = named_by("dtype"),
  ["BlackmanWindow HammingWindow HannWindow MelWeightMatrix"] = named_by("output_datatype"),
  DequantizeLinear = named_by("output_dtype", 2),
  QuantizeLinear = quantized,
  Constant = constant,
  ConstantOfShape = function(node) return { core.constant_type(node) or "float32" } end,
  Dropout = function(node, inputs) return { inputs[1], rule.opset(node) >= 10 and "bool" or inputs[1] } end,
  ["SequenceConstruct SequenceEmpty SplitToSequence"] = function() return { "sequence" } end,
  Optional = function() return { "optional" } end,
}) do
  for name in names:gmatch("%S+") do
    rules[name] = type_rule
  end
end

local HAS_ONE_TYPE = { Concat = true, Conv = true, ConvTranspose = true, Gemm = true, MatMul = true, Clip = true }

---@param node sg.Node
---@param inputs string[]
local function expect_one_type(node, inputs)
  for position = 2, inputs[1] and core.input_count(node) or 0 do
    rule.expect(
      (inputs[position] or inputs[1]) == inputs[1],
      "inputs of one type, got %s and %s",
      inputs[1],
      inputs[position]
    )
  end
end

---@param words string as the registry has them
---@param has_one_type boolean for all its inputs
---@return function
local function from_schema(words, has_one_type)
  local sources = {}
  for word in words:gmatch("%S+") do
    sources[#sources + 1] = tonumber(word) or word ~= "?" and word
  end
  return function(node, inputs)
    local outputs = {}
    if has_one_type then expect_one_type(node, inputs) end
    for index = 1, #node.outputs do
      local source = sources[math.min(index, #sources)]
      outputs[index] = type(source) == "string" and source or inputs[source]
    end
    return outputs
  end
end

---@param node sg.Node
---@return function?
function types.rule(node)
  local op = node.op
  if rules[op] == nil then
    local record = core.find_op(core.op_key(node))
    local has_one_type = HAS_ONE_TYPE[op] or core.node_is(node, "@broadcast") and op ~= "Pow" and op ~= "Where"
    rules[op] = record and record.output_types and from_schema(record.output_types, has_one_type) or false --[[@as function]]
  end
  return rules[op] or nil
end

return types
