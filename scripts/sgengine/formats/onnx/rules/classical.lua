-- Operators on text and on containers, and those of classical machine learning.
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

local forward = rule.forward

---@param data table
---@return sg.Size count of examples; a lone row is one
local function rows_of(data) return #data > 1 and data[1] or 1 end

---@param key string the attribute that counts the columns
---@return sg.OpenRule
local function regressor(key)
  return forward(1, function(node, data) return { rows_of(data), node:param(key) or "?" } end)
end

---With two classes, the number of scores depends on the weights.
---@type sg.OpenRule
local function classifier(node, inputs)
  local labels = node:param("classlabels_strings") or node:param("classlabels_ints") or node:param("classlabels_int64s")
  local is_plain = labels and #labels > 2 and node.op ~= "ai.onnx.ml:SVMClassifier"
  return { { rows_of(inputs[1]) }, { rows_of(inputs[1]), is_plain and #labels or "?" } }
end

local one_hot = forward(
  1,
  function(node, data) return rule.join(data, { #(node:param("cats_int64s") or node:param("cats_strings") or {}) }) end
)

local extractor = forward(
  2,
  function(_, data, indices)
    return rule.join(#data > 1 and rule.part(data, 1, #data - 1) or { 1 }, { rule.count(indices) })
  end
)

local vectorizer = forward(1, function(node, data)
  local width = 0
  for _, size in ipairs(rule.required(node, "inputdimensions")) do
    width = width + size
  end
  return { rows_of(data), width }
end)

local n_grams = forward(1, function(node, data)
  local last = -1
  for _, index in ipairs(rule.required(node, "ngram_indexes")) do
    last = math.max(last, index)
  end
  return rule.join(rule.part(data, 1, #data - 1), { last + 1 })
end)

---@type sg.OpenRule
local function normalize_strings(node, inputs)
  local data = inputs[1]
  return { node:param("stopwords") and rule.join(rule.part(data, 1, #data - 1), { "?" }) or rule.part(data) }
end

---@type sg.OpenRule
local function dictionary(node)
  return { { 1, #(node:param("string_vocabulary") or node:param("int64_vocabulary") or {}) } }
end

return {
  ["SequenceLength OptionalHasElement"] = function() return { {} } end,
  StringNormalizer = normalize_strings,
  StringSplit = function(_, inputs) return { rule.join(inputs[1], { "?" }), rule.part(inputs[1]) } end,
  TfIdfVectorizer = n_grams,
  ["ai.onnx.ml:Binarizer ai.onnx.ml:CategoryMapper ai.onnx.ml:Imputer ai.onnx.ml:LabelEncoder"] = rule.like_first,
  ["ai.onnx.ml:Normalizer ai.onnx.ml:Scaler"] = rule.like_first,
  ["ai.onnx.ml:LinearClassifier ai.onnx.ml:SVMClassifier ai.onnx.ml:TreeEnsembleClassifier"] = classifier,
  ["ai.onnx.ml:TreeEnsemble ai.onnx.ml:TreeEnsembleRegressor"] = regressor("n_targets"),
  ["ai.onnx.ml:LinearRegressor"] = regressor("targets"),
  ["ai.onnx.ml:SVMRegressor"] = forward(1, function(_, data) return { rows_of(data), 1 } end),
  ["ai.onnx.ml:OneHotEncoder"] = one_hot,
  ["ai.onnx.ml:ArrayFeatureExtractor"] = extractor,
  ["ai.onnx.ml:FeatureVectorizer"] = vectorizer,
  ["ai.onnx.ml:DictVectorizer"] = dictionary,
  ["ai.onnx.ml:CastMap"] = function() return { { 1, "?" } } end,
}
