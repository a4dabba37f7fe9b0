-- Dense, recurrent and normalizing layers, activations with parameters, and losses.
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local axis_of, expect, required = rule.axis, rule.expect, rule.required

---@type sg.Rule
local function fully_connected(node, inputs, outputs, solver)
  local data, units, flatten = inputs[1], required(node, "num_hidden"), node:param("flatten") ~= false
  if not data then
    -- The first state of a recurrent cell learns its batch size from further on.
    local partial, output = solver:partial(node.inputs)[1], outputs[1]
    local completed = partial and output and rule.with(partial, 1, output[1])
    return nil, { completed, { units, false }, { units } }
  end
  local rows = flatten and { data[1] } or rule.part(data, 1, #data - 1)
  local width = rule.count(rule.part(data, #rows + 1))
  local bias = inputs[3] and #inputs[3] == 2 and { units, 1 } or { units }
  return { rule.join(rows, { units }) }, { data, { units, width }, bias }
end

---@type sg.Rule
local function embedding(node, inputs)
  local width = required(node, "output_dim")
  return { inputs[1] and rule.join(inputs[1], { width }) }, { nil, { required(node, "input_dim"), width } }
end

---@type sg.Rule
local function embedding_type(node, inputs, outputs)
  local dtype = inputs[2] or outputs[1] or node:param("dtype")
  return { dtype }, { nil, dtype }
end

local GATES = { lstm = 4, gru = 3 }

---@type sg.Rule
local function recurrent(node, inputs)
  local data, mode = inputs[1], required(node, "mode")
  rule.expect_rank(data, 3)
  local layers, hidden = required(node, "num_layers"), required(node, "state_size")
  local directions, projected = node:param("bidirectional") and 2 or 1, node:param("projection_size")
  local width = projected or hidden
  -- Each gate has weights for the layer's input and for the state, and two biases.
  local gate_rows = (GATES[mode] or 1) * hidden * directions
  local count = gate_rows * (data[3] + (layers - 1) * width * directions + layers * (width + 2))
  if projected then count = count + projected * hidden * layers * directions end
  local state, cell = { layers * directions, data[2], width }, { layers * directions, data[2], hidden }
  local completed = { data, { count }, state, mode == "lstm" and cell or nil }
  completed[#completed + 1] = { data[2] }
  return { { data[1], data[2], width * directions }, state, cell }, completed
end

---@type sg.Rule
local function recurrent_type(node, inputs)
  return rule.repeated(inputs[1], 3), rule.repeated(inputs[1], node:param("mode") == "lstm" and 4 or 3)
end

---@type sg.Rule
local function batch_norm(node, inputs)
  local data = inputs[1]
  local channels = { data[axis_of(node:param("axis") or 1, #data)] }
  return { data, channels, channels }, { data, channels, channels, channels, channels }
end

---The statistics of narrow floats are float32.
---@type sg.Rule
local function batch_norm_type(_, inputs, outputs)
  local dtype = inputs[1] or outputs[1]
  local wide = dtype and (dtype == "float64" and dtype or "float32")
  return { dtype, wide, wide }, { dtype, wide, wide, wide, wide }
end

---@type sg.Rule
local function layer_norm(node, inputs)
  local data = inputs[1]
  local position = axis_of(node:param("axis"), #data)
  local moments = rule.with(data, position, 1)
  return { data, moments, moments }, { data, { data[position] }, { data[position] } }
end

---@type sg.Rule
local function group_norm(node, inputs)
  local data, groups = inputs[1], node:param("num_groups")
  expect(#data >= 2, "an input with channels, got %s", data)
  rule.divide(data[2], groups)
  return { data, { data[1], groups }, { data[1], groups } }, { data, { groups }, { groups } }
end

---@type sg.Rule
local function leaky_relu(_, inputs)
  local data = inputs[1]
  local slopes = inputs[2]
  -- PReLU has one slope for each channel, unless it is given some that broadcast.
  if not slopes then slopes = { data[2] or data[1] } end
  return { data, data }, { data, slopes }
end

---@type sg.Rule
local function softmax_output(node, inputs)
  local data, label = inputs[1], inputs[2]
  local is_spatial = node:param("multi_output")
  local usual = is_spatial and { data[1], rule.count(rule.part(data, 3)) } or rule.part(data, 1, #data - 1)
  local is_allowed = label
    and (rule.show(label) == rule.show(data) or is_spatial and rule.count(label) == rule.count(usual))
  return { data }, { data, is_allowed and label or usual }
end

---@type sg.Rule
local function regression_output(_, inputs)
  local data, label = inputs[1], inputs[2]
  local usual = #data == 2 and data[2] == 1 and { data[1] } or data
  local is_allowed = label and label[1] == data[1] and rule.count(label) == rule.count(data)
  return { data }, { data, is_allowed and label or usual }
end

---@param shape_of fun(data: sg.Shape, time_position: integer): sg.Shape
---@return table rules
local function sequence(shape_of)
  return {
    infer_shape = function(node, inputs)
      local data, axis = inputs[1], node:param("axis")
      expect(#data > 1 and (axis == 0 or axis == 1), "time and batch as the first two axes of %s", data)
      return { shape_of(data, axis + 1) }, { data, { data[2 - axis] } }
    end,
    infer_type = function(_, inputs) return { inputs[1] }, { inputs[1], inputs[2] or inputs[1] } end,
  }
end

---@type sg.Rule
local function softmax(node, inputs, outputs, solver)
  local data = inputs[1]
  if not data then return rule.like_first(node, inputs, outputs, solver) end
  return { data }, { data, rule.no_scalar(rule.without(data, axis_of(node:param("axis"), #data))) }
end

return {
  FullyConnected = fully_connected,
  ["Embedding _contrib_SparseEmbedding"] = { infer_shape = embedding, infer_type = embedding_type },
  RNN = { infer_shape = recurrent, infer_type = recurrent_type },

  ["BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm _contrib_BatchNormWithReLU"] = {
    infer_shape = batch_norm,
    infer_type = batch_norm_type,
  },
  InstanceNorm = function(node, inputs, outputs, solver)
    return { inputs[1] }, select(2, batch_norm(node, inputs, outputs, solver))
  end,
  LayerNorm = layer_norm,
  GroupNorm = group_norm,
  ["L2Normalization LRN Dropout SoftmaxActivation"] = rule.like_first,

  LeakyReLU = leaky_relu,
  ["softmax softmin log_softmax"] = { infer_shape = softmax, infer_type = rule.type_from("dtype", rule.like_first) },
  IdentityAttachKLSparseReg = function(_, inputs) return { inputs[1] }, { inputs[1], { inputs[1][2] } } end,

  SoftmaxOutput = softmax_output,
  SVMOutput = function(_, inputs) return { inputs[1] }, { inputs[1], rule.part(inputs[1], 1, #inputs[1] - 1) } end,
  ["LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput"] = regression_output,
  softmax_cross_entropy = function(_, inputs) return { { 1 } }, { inputs[1], { inputs[1][1] } } end,
  CTCLoss = { infer_shape = function(_, inputs) return { { inputs[1][2] } } end, infer_type = rule.like_first },

  ["SequenceMask SequenceReverse"] = sequence(function(data) return data end),
  SequenceLast = sequence(rule.without),
}
