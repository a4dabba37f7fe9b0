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
  trim_cache = true,
  pipeline = true,
  coreml = true,
  cut = true,
  ethos_u = true,
}

---The command has them inside. They are installed in this folder, and in a checkout lie beside it.
---@param name string
---@return function chunk
local function chunk_of(name)
  local folder = fields.OWN_FOLDER:sub(2)
  local places = folder .. "strategies/?.lua;" .. folder .. "../strategies/?.lua"
  return package.preload["strategies." .. name] or assert(loadfile((assert(package.searchpath(name, places)))))
end

---Like a user's strategy, it may require the modules in a folder of its own name.
---@param name string
---@return sg.Partitioner
function shipped.load(name)
  local function find_module(module) return module:sub(1, #name + 1) == name .. "." and chunk_of(module) or nil end
  table.insert(package.searchers, 1, find_module)
  local _ <close> = setmetatable({}, { __close = function() table.remove(package.searchers, 1) end })
  failure.note_shipped(name)
  return chunk_of(name)()
end

return shipped
