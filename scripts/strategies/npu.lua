-- A board with two devices. The NPU has a few kernels, a few types, and little memory for weights.
-- A DSP takes what is left. Try: sgengine run npu GRAPH --shape data=1,3,224,224 -O max_weight_bytes=4000000
local sg = require("sgengine")

local board = sg.partitioner("npu", {
  options = {
    max_weight_bytes = 0, -- In one subgraph. Any limit but 0 needs --shape or --params.
    max_kernel = 7,
    dtypes = { "float32", "float16", "int8", "uint8" },
    min_nodes = 2,
  },
})

---A type that is not known counts as supported.
---@param node sg.Node
---@param options table
---@return boolean, string?
local function has_supported_type(node, options)
  local is_supported = {}
  for _, dtype in ipairs(options.dtypes) do
    is_supported[dtype] = true
  end
  for _, value in ipairs({ node.outputs[1] or false, node.inputs[1] }) do
    if value and value.dtype and not is_supported[value.dtype] then
      return false, ("the type %s is not in dtypes"):format(value.dtype)
    end
  end
  return true
end

---@param node sg.Node
---@param options table
---@return boolean, string?
local function has_supported_kernel(node, options)
  for _, size in ipairs((node.meaning or {}).kernel or {}) do
    if size > options.max_kernel then return false, "kernel too large" end
  end
  return has_supported_type(node, options)
end

---A subgraph that would only compute shapes and constants stays on the host.
---@param device string
---@return sg.ReviewSubgraph
local function on_device(device)
  return function(subgraph)
    local has_data, reason = sg.require_data(subgraph)
    return has_data, reason or { device = device }
  end
end

board:add_strategy("npu", {
  supported_ops = {
    ["@convolution"] = has_supported_kernel,
    ["@pooling"] = has_supported_kernel,
    ["@activation"] = has_supported_type,
    ["@elementwise"] = has_supported_type,
    ["@reshape"] = has_supported_type,
    ["@concat"] = has_supported_type,
    ["@batch_norm"] = has_supported_type,
    ["@fully_connected"] = has_supported_type,
    ["@matmul"] = has_supported_type,
    "@constant",
  },
  -- A subgraph that would pass the budget is split; a node that passes it alone is left for the DSP.
  max_weight_bytes = function(options) return options.max_weight_bytes > 0 and options.max_weight_bytes or nil end,
  -- A transfer costs more than one node saves, and a reshape at an edge is free on the host.
  min_cost = function(options) return options.min_nodes end,
  trim = { "@reshape" },
  review_subgraph = on_device("npu"),
})

-- Loops stay on the host, so that both devices get their share of the bodies.
return board:add_strategy("dsp", {
  supported_ops = function(node) return not node:is("@control_flow"), "control flow runs on the host" end,
  review_subgraph = on_device("dsp"),
})
