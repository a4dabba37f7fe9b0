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

---A type that nobody has stated is given the benefit of the doubt.
---@param node sg.Node
---@param options table
---@return boolean, string?
local function has_supported_type(node, options)
  local is_supported = {}
  for _, dtype in ipairs(options.dtypes) do
    is_supported[dtype] = true
  end
  for _, value in ipairs({ node.outputs[1], node.inputs[1] or nil }) do
    if value.dtype and not is_supported[value.dtype] then
      return false, ("the type %s is not in dtypes"):format(value.dtype)
    end
  end
  return true
end

---@param node sg.Node
---@param options table
---@return boolean, string?
local function has_supported_kernel(node, options)
  local kernel = not node:param("global_pool") and node:param("kernel") or {}
  for _, size in ipairs(kernel) do
    if size > options.max_kernel then return false, "kernel too large" end
  end
  return has_supported_type(node, options)
end

board:add_strategy("npu", {
  supported_ops = {
    ["@convolution"] = has_supported_kernel,
    ["@pooling"] = has_supported_kernel,
    ["@activation"] = has_supported_type,
    ["@elementwise"] = has_supported_type,
    ["@reshape"] = has_supported_type,
    BatchNorm = has_supported_type,
    Concat = has_supported_type,
    FullyConnected = has_supported_type,
  },
  -- A subgraph that would pass the budget is split; a node that passes it alone is left for the DSP.
  max_weight_bytes = function(options) return options.max_weight_bytes > 0 and options.max_weight_bytes or nil end,
  -- A transfer costs more than one node saves, and a reshape at an edge is free on the host.
  min_cost = function(options) return options.min_nodes end,
  trim = { "@reshape" },
  review_subgraph = function() return true, { device = "npu" } end,
})

-- Loops stay on the host, so that both devices get their share of the bodies.
return board:add_strategy("dsp", {
  supported_ops = function(node) return not node:is("@control_flow"), "control flow runs on the host" end,
  review_subgraph = function() return true, { device = "dsp" } end,
})
