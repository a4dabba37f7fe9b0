-- The partitioner of that name in MXNet's example extension: myProp's choice, made by a selector.
local sg = require("sgengine")

local my_prop = assert(sg.find_partitioner("myProp"))
local supports = my_prop:get_supported_ops("strategy1") --[[@as sg.SupportsFunction]]

---@param options table
---@return sg.Selector
local function create_selector(_, options)
  local function choose(node) return supports(node, options) end
  local function choose_neighbour(_, neighbour) return choose(neighbour) end
  return { select = choose, select_input = choose_neighbour, select_output = choose_neighbour }
end

return sg.partitioner("mySelect", { options = { reqFloat = false, reject = false } })
  :add_strategy("strategy1", "_custom_subgraph_op")
  :set_create_selector("strategy1", create_selector)
  :set_review_subgraph("strategy1", my_prop:get_review_subgraph("strategy1"))
