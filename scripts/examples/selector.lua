-- A selector grows each subgraph from a seed, an edge at a time. This one fuses a convolution, the
-- batch norm after it and perhaps an activation.
local FOLLOWS = { Convolution = "BatchNorm", BatchNorm = "Activation" }

return {
  create_selector = function()
    return {
      select = function(node) return node:is("Convolution") end,
      select_output = function(node, consumer)
        if consumer.op ~= FOLLOWS[node.op] then return false end
        local value = node.outputs[1]
        return value.consumer_count == 1 and not value.is_output, "its input is needed elsewhere too"
      end,
      filter = function(nodes) return #nodes > 1 and nodes or {}, "nothing to fuse with" end,
    }
  end,
}
