-- Fuses elementwise operators, as a compiler would to keep their values out of memory. It names groups,
-- not operators, so it serves any format, and any operator of your own that joins them.
local sg = require("sgengine")

return sg.partitioner("pointwise", { options = { min_nodes = 2, max_nodes = 0, broadcast = false } })
  :add_strategy("fuse", {
    supported_ops = {
      "@elementwise",
      ["@broadcast"] = function(node, options)
        return options.broadcast or node:is("@elementwise"), "it broadcasts; -O broadcast=true takes it"
      end,
    },
    -- One node alone saves nothing.
    min_cost = function(options) return options.min_nodes end,
    max_cost = function(options) return options.max_nodes > 0 and options.max_nodes or nil end,
  })
