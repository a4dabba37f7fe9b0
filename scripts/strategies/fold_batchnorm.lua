-- Folds each BatchNorm into the convolution before it, for inference:
--   weight' = weight * scale,  bias' = (bias - mean) * scale + beta,  scale = gamma / sqrt(variance + eps)
local sg = require("sgengine")

---@param norm sg.Node
---@return sg.Node? convolution that it can be folded into
local function convolution_before(norm)
  local data = norm.inputs[1]
  local conv = data.node
  if not conv:is("Convolution", "Convolution_v1") or data.consumer_count > 1 or data.is_output then return nil end
  for index, output in ipairs(norm.outputs) do
    if index > 1 and (output.consumer_count > 0 or output.is_output) then return nil end
  end
  local rank = #conv:param("kernel") + 2
  local channel_axis = (conv:param("layout") or ""):find("C$") and rank - 1 or 1
  return (norm:param("axis") or 1) % rank == channel_axis and conv or nil
end

---@param node sg.Node
---@param input string
---@return sg.Tensor? weight in float64; nil if the graph computes that input
local function weight_of(node, input)
  local value = node:input(input) or error(("%s has no input '%s'"):format(node, input), 0)
  if value.tensor or not value.node.is_variable then return value.tensor and value.tensor:to("float64") end
  error(("%s: '%s' has no data; give the weights with --params"):format(node, value.name), 0)
end

---@param conv sg.Node
---@param norm sg.Node
---@return sg.Tensor? weight
---@return sg.Tensor? bias
local function folded_weights(conv, norm)
  local weight, bias = weight_of(conv, "weight"), conv:param("no_bias") and 0 or weight_of(conv, "bias")
  local gamma, beta = norm:param("fix_gamma") and 1 or weight_of(norm, "gamma"), weight_of(norm, "beta")
  local mean, variance = weight_of(norm, "moving_mean"), weight_of(norm, "moving_var")
  if not (weight and bias and gamma and beta and mean and variance) then return nil end
  local scale = gamma / (variance + norm:param("eps")):sqrt()
  local filters = weight:reshape({ #scale, #weight / #scale }) * scale:reshape({ #scale, 1 })
  return filters:reshape(weight.shape), (bias - mean) * scale + beta
end

---The old weights may have other readers, so the new ones get new names.
---@param graph sg.Graph
---@param conv sg.Node
---@param norm sg.Node
local function fold(graph, conv, norm)
  local weight, bias = folded_weights(conv, norm)
  if not (weight and bias) then return end
  local dtype = conv:input("weight").tensor.dtype
  conv:set_attr("no_bias", false)
  conv:set_input("weight", graph:add_param(graph:unused_name(conv.name .. "_folded_weight"), weight:to(dtype)))
  conv:set_input("bias", graph:add_param(graph:unused_name(conv.name .. "_folded_bias"), bias:to(dtype)))
  graph:replace(norm.outputs[1], conv.outputs[1])
  graph:remove_node(norm)
end

return sg.partitioner("fold_batchnorm"):add_pass("fold_batchnorm", function(graph)
  if graph.traits.holds_weights then return false, "it folds only MXNet's BatchNorm" end
  for _, node in ipairs(graph.nodes) do
    local conv = node:is("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm") and convolution_before(node)
    if conv then fold(graph, conv, node) end
  end
end)
