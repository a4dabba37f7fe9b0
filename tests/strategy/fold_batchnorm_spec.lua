-- fold_batchnorm, judged by working out the graph before and after it on one pixel of two channels.
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function pair(a, b) return sg.Tensor.new({ 2 }, "float32", { a, b }) end

local ARGS = {
  c_weight = sg.Tensor.new({ 2, 2, 1 }, "float32", { 1, 2, -3, 5 }),
  c_bias = pair(7, -2),
  n_gamma = pair(4, 9),
  n_beta = pair(1, -6),
}
local AUX = { n_moving_mean = pair(1, 2), n_moving_var = pair(3, 8) }

-- Each gives one channel of a node's first output.
local CHANNEL_OF = {
  Convolution = function(node, channel, data, weight, bias)
    local sum = data[1] * weight[2 * channel - 1] + data[2] * weight[2 * channel]
    return sum + (node:param("no_bias") and 0 or bias[channel])
  end,
  BatchNorm = function(node, channel, data, gamma, beta, mean, variance)
    local unit = (data[channel] - mean[channel]) / math.sqrt(variance[channel] + node:param("eps"))
    return unit * (node:param("fix_gamma") and 1 or gamma[channel]) + beta[channel]
  end,
  negative = function(_, channel, data) return -data[channel] end,
}

local function work_out(value)
  local node, inputs = value.node, {}
  if node.is_variable then return value.tensor and value.tensor:to_table() or { 0.5, -3 } end
  for position, input in ipairs(node.inputs) do
    inputs[position] = work_out(input)
  end
  local channel_of = CHANNEL_OF[node.op]
  return { channel_of(node, 1, table.unpack(inputs)), channel_of(node, 2, table.unpack(inputs)) }
end

local function with_weights(text)
  local g, args = graph(text), {}
  for name, tensor in pairs(ARGS) do
    args[name] = g:get_node(name) and tensor or nil
  end
  return g:set_params(args, AUX)
end

---Asserts that the numbers stay the same.
local function is_folded(before)
  local after = sg.partition(before, "fold_batchnorm").graph
  for position, output in ipairs(before.outputs) do
    local expected, found = work_out(output), work_out(after.outputs[position])
    assert.near(expected[1], found[1], 1e-4)
    assert.near(expected[2], found[2], 1e-4)
  end
  return after:get_node("n") == nil
end

local function layers(conv_attrs, norm_attrs)
  return ("x -> c=Convolution{kernel=(1,), num_filter=2%s} -> n=BatchNorm{eps=0.5%s}"):format(conv_attrs, norm_attrs)
end

describe("fold_batchnorm", function()
  for name, text in pairs({
    ["with a bias and a gamma"] = layers("", ", fix_gamma=False"),
    ["without a bias"] = layers(", no_bias=True", ", fix_gamma=False"),
    ["with a gamma that is ignored"] = layers("", ", fix_gamma=True"),
    ["with the channels last"] = layers(", layout=NWC", ", axis=-1"),
    ["whose weight has another reader"] = layers("", "") .. "; Convolution{kernel=(1,), num_filter=2}(x, c_weight, c_bias)",
  }) do
    it("folds a convolution " .. name, function() assert.is_true(is_folded(with_weights(text))) end)
  end

  for name, text in pairs({
    ["over another axis"] = layers("", ", axis=2"),
    ["over the first axis, with the channels last"] = layers(", layout=NWC", ""),
    ["whose input has another reader"] = layers("", "") .. "; negative(c)",
    ["after another operator"] = "x -> negative -> n=BatchNorm",
  }) do
    it("leaves a BatchNorm " .. name, function() assert.is_false(is_folded(with_weights(text))) end)
  end

  it("leaves a BatchNorm whose input is an output", function()
    local g = with_weights(layers("", ""))
    assert.is_false(is_folded(g:set_outputs({ g:get_node("n"), g:get_node("c") })))
  end)

  it("leaves a BatchNorm whose mean is an output", function()
    local g = with_weights(layers("", ", output_mean_var=True"))
    local outputs = g:get_node("n").outputs
    assert.is_false(is_folded(g:set_outputs({ outputs[1], outputs[2] })))
  end)

  it("leaves a convolution whose weight is computed", function()
    local g = with_weights(layers("", ""))
    local conv = g:get_node("c")
    conv:set_input("bias", g:add_node("m", "negative", { conv:input("bias") }))
    assert.is_false(is_folded(g))
  end)
end)
