-- ONNX Runtime, as an sg.Runtime. What few runs need is required on first use.
local core = require("sgengine.core")

local runtime = {}

-- ONNX's checker refuses more.
local MOST_FUNCTIONS = 10000

---@param graph sg.Graph
---@return sg.Graph
function runtime.for_file(graph)
  if not (core.has_new_calls(graph) or core.has_new_shapes(graph)) then return graph end
  return require("sgengine.runtimes.onnx.amending").amend(graph:copy())
end

---@param graph sg.Graph
---@return sg.Graph
function runtime.after_inline(graph) return require("sgengine.runtimes.onnx.true_sizes").remove(graph) end

---@param graph sg.Graph
---@param original sg.Graph?
---@return boolean
function runtime.add_guards(graph, original) return require("sgengine.runtimes.onnx.guards").add(graph, original) end

---@param piece sg.Graph
---@param original sg.Graph
---@param inputs sg.Value[]
---@return sg.Graph
function runtime.amend_piece(piece, original, inputs)
  return require("sgengine.runtimes.onnx.pieces")(piece, original, inputs)
end

---@param node sg.Node
---@param graph sg.Graph
---@return string?
function runtime.size_fault(node, graph) return require("sgengine.runtimes.onnx.true_sizes").incurable_fault(node, graph) end

---@param run sg.core.Run
---@return sg.ObstacleFinder
function runtime.obstacle_finder(run) return require("sgengine.runtimes.onnx.obstacles")(run) end

---@param count integer
---@return string?
function runtime.calls_warning(count)
  if count <= MOST_FUNCTIONS then return nil end
  local warning = "ONNX's checker refuses over %d functions, and ONNX Runtime is slow to load these %d; "
    .. "--form labels keeps the model flat"
  return warning:format(MOST_FUNCTIONS, count)
end

return runtime
