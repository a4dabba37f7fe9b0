-- The partitioners that come with sgengine. Each is a file in scripts/strategies, which is run when its
-- name is first asked for.
local shipped = {}

---@type table<string, true>
shipped.NAMES = {
  default = true,
  mkldnn = true,
  pointwise = true,
  npu = true,
  fold_batchnorm = true,
  copy_dequantize = true,
  myProp = true,
  mySelect = true,
  addInputPass = true,
}

---@param name string
---@return sg.Partitioner
function shipped.load(name)
  local module = "strategies." .. name
  local made = require(module)
  package.loaded[module] = nil -- After sg.reset(), it must run again.
  return made
end

return shipped
