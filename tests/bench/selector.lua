-- The same through a selector, which is asked about unsupported neighbours too.
local function is_supported(node) return node.op ~= "sin" end

local function offer(_, neighbour) return is_supported(neighbour) end

return {
  create_selector = function() return { select = is_supported, select_input = offer, select_output = offer } end,
}
