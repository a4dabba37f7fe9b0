-- The partitioner of that name in MXNet's example extension, lib_subgraph.
local sg = require("sgengine")

---@param node sg.Node
---@param options table
---@return boolean, string?
local function supported_ops(node, options)
  if not node:is("exp", "log") then return false, "only exp and log are supported" end
  if not options.reqFloat then return true end
  local dtype = node.outputs[1].dtype
  return dtype == "float32", "reqFloat asks for float32, but the type is " .. (dtype or "unknown")
end

---@param options table
---@return boolean, table|string
local function review_subgraph(_, options)
  if options.reject then return false, "the option reject is set" end
  return true, { myKey = "myVal" }
end

return sg.partitioner("myProp", { options = { reqFloat = false, reject = false } })
  :add_strategy("strategy1", "_custom_subgraph_op")
  :set_supported_ops("strategy1", supported_ops)
  :set_review_subgraph("strategy1", review_subgraph)
