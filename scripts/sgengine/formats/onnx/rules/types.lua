-- The type rules of ONNX's operators. Most follow from their schemas, by way of the registry.
local attrs = require("sgengine.formats.onnx.attrs")
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local schema_types = require("sgengine.formats.onnx.rules.schema_types")

local NAMES = core.format_traits("onnx").dtypes_by_code

---@param key string an attribute that may name the type
---@param position integer? the input whose type it is otherwise
---@return sg.OpenRule
local function named_by(key, position)
  return function(node, inputs) return { NAMES[node:param(key) or 0] or inputs[position or 0] } end
end

---@type sg.OpenRule
local function quantized(node, inputs)
  if node.inputs[3] then return { inputs[3] } end
  return { NAMES[node:param("output_dtype") or 0] or "uint8" }
end

---@type sg.OpenRule
local function constant(node)
  local dtype = core.tensor_attr_type(node, "value")
  local tensor = not dtype and attrs.constant(node)
  return { dtype or tensor and tensor.dtype or nil }
end

---@type sg.OpenRule
local function encoded_label(node, inputs)
  local attributes = node.attrs
  if attributes.classes_strings or attributes.cats_strings then
    return { inputs[1] and (inputs[1] == "string" and "int64" or "string") }
  end
  local listed = attributes.values_floats and "float32" or attributes.values_int64s and "int64"
  return { listed or attributes.values_strings and "string" or core.tensor_attr_type(node, "values_tensor") }
end

---@type sg.OpenRule
local function class_and_scores(node) return { node.attrs.classlabels_strings and "string" or "int64", "float32" } end

---Users' rules see only that a value is a container.
---@param node sg.Node
---@param inputs string[]
---@return string? type of the first input, with that of any items
local function full_type(node, inputs)
  if core.dtype_class(inputs[1]) ~= "container" then return inputs[1] end
  return core.standing_facts(node.inputs, "dtype")[1]
end

---@param container string
---@return sg.OpenRule
local function container_of(container)
  return function(node, inputs)
    local item = inputs[1] ---@type any
    if node.op == "SequenceEmpty" then item = NAMES[node:param("dtype") or 0] or "float32" end
    return { item and container .. " of " .. item or container }
  end
end

---An optional may stand for what it holds, so a plain value is its own item.
---@type sg.OpenRule
local function item_of(node, inputs)
  local is_plain = node.op == "OptionalGetElement" and inputs[1] ~= "optional"
  local full = full_type(node, inputs)
  return { is_plain and full or full and full:match(" of (.*)") }
end

---@type sg.OpenRule
local function layer_normalization(node, inputs)
  local statistic = NAMES[node:param("stash_type") or 1]
  -- Before opset 17 the operator is ONNX Runtime's own, and gives the type of its scale.
  return { inputs[rule.opset(node) < 17 and 2 or 1], statistic, statistic }
end

---For an operator that a user has put in a group.
---@type sg.OpenRule
local function like_any_input(node, inputs)
  for position = 1, core.input_count(node) do
    if inputs[position] then return rule.repeated(inputs[position], #node.outputs) end
  end
  return nil
end

---@type table<sg.Owner, function>
local rules = {}
for names, type_rule in pairs({
  ["Cast BitCast"] = named_by("to"),
  ["Bernoulli EyeLike RandomNormalLike RandomUniformLike"] = named_by("dtype", 1),
  ["Multinomial RandomNormal RandomUniform"] = named_by("dtype"),
  ["BlackmanWindow HammingWindow HannWindow MelWeightMatrix"] = named_by("output_datatype"),
  DequantizeLinear = named_by("output_dtype", 2),
  QuantizeLinear = quantized,
  Constant = constant,
  ConstantOfShape = function(node) return { core.tensor_attr_type(node, "value") or "float32" } end,
  Dropout = function(node, inputs) return { inputs[1], rule.opset(node) >= 10 and "bool" or inputs[1] } end,
  ["SequenceConstruct SequenceEmpty SplitToSequence"] = container_of("sequence"),
  ["Identity SequenceInsert SequenceErase"] = function(node, inputs) return { full_type(node, inputs) } end,
  ["SequenceAt ConcatFromSequence OptionalGetElement"] = item_of,
  LayerNormalization = layer_normalization,
  DequantizePacked = named_by("output_dtype"),
  Pack = named_by("output_type"),
  ["@elementwise @broadcast @reduction @normalization"] = like_any_input,
  ["ai.onnx.ml:LabelEncoder ai.onnx.ml:CategoryMapper"] = encoded_label,
  ["ai.onnx.ml:LinearClassifier ai.onnx.ml:SVMClassifier ai.onnx.ml:TreeEnsembleClassifier"] = class_and_scores,
  ["ai.onnx.ml:ZipMap"] = function() return { "sequence" } end,
  Optional = container_of("optional"),
}) do
  for name in names:gmatch("%S+") do
    rules[name:find("[@:]") and name or "onnx:" .. name] = type_rule
  end
end

for op, words in pairs(core.output_types()) do
  rules[op] = rules[op] or schema_types.rule(words)
end

return rules
