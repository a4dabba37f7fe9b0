-- Makes empty graphs of either format.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")

local formats = {}

local DEFAULT_OPSET, NEWEST_OPSET = 17, 127

-- IR version 8, a graph called "graph", and an import that lacks only its version's one byte.
local EMPTY_ONNX = "\8\8" .. "\58\7\18\5graph" .. "\66\4\10\0\16"

---@class sg.GraphSettings
---@field format? "mxnet"|"onnx"
---@field opset? integer for ONNX; 17 by default

---@param caller string
---@param settings? sg.GraphSettings
---@return sg.Graph
function formats.new_graph(caller, settings)
  fields.check_settings(caller, settings, { format = "string", opset = "number" })
  local opset = settings and settings.opset
  local format = settings and settings.format or opset and "onnx" or "mxnet"
  if format == "mxnet" and not opset then return core.parse_graph('{"nodes":[],"heads":[]}', true) end
  fields.check(caller, format ~= "onnx" and "expected the format 'onnx', or 'mxnet' without an opset")
  local version = math.tointeger(opset or DEFAULT_OPSET) or 0
  fields.check(caller, (version < 1 or version > NEWEST_OPSET) and "expected an opset from 1 to " .. NEWEST_OPSET)
  return core.parse_graph(EMPTY_ONNX .. string.char(version), true)
end

---@param format "mxnet"|"onnx"
---@return table<string, true> names of the registry's operators and groups
function formats.op_spellings(format) return core.op_spellings(formats.new_graph("", { format = format })) end

return formats
