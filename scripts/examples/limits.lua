-- A function sees each node, and says why it refuses one. Try it with -O max_kernel=7.
local sg = require("sgengine")

local npu = sg.partitioner("npu", { options = { max_kernel = 5 } })

npu:add_strategy("compute", {
  supported_ops = {
    "BatchNorm",
    "@elementwise",
    Convolution = function(node, options)
      for _, size in ipairs(node:param("kernel")) do
        if size > options.max_kernel then return false, "kernel too large" end
      end
      return true
    end,
  },
})

return npu
