-- The partitioners that come with sgengine. Each is a file in scripts/strategies, which is run when its
-- name is first asked for.
local failure = require("sgengine.util.failure")
local fields = require("sgengine.util.fields")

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
  simplify = true,
  pipeline = true,
  coreml = true,
  cut = true,
}

---A user's file of one of these names was there first, and so wins.
---@type table<string, true>
shipped.GIVE_WAY = { simplify = true, pipeline = true, coreml = true, cut = true }

---@param name string
---@return sg.Partitioner
function shipped.load(name)
  -- The command has them inside. They are installed in this folder, and in a checkout lie beside it.
  local places = ("FOLDERstrategies/?.lua;FOLDER../strategies/?.lua"):gsub(
    "FOLDER",
    function() return fields.OWN_FOLDER:sub(2) end
  )
  local chunk = package.preload["strategies." .. name] or assert(loadfile((assert(package.searchpath(name, places)))))
  failure.note_shipped(name)
  return chunk()
end

return shipped
