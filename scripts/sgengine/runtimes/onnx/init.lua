-- ONNX Runtime, as an sg.Runtime. What few runs need is required on first use.
local core = require("sgengine.core")

local runtime = {}

-- ONNX's checker refuses more.
local MOST_FUNCTIONS = 10000

---@param graph sg.Graph without edits
---@param occasion sg.onnx.Occasion
---@return sg.Graph amended or the graph itself
local function amend(graph, occasion)
  for _, amendment in ipairs(require("sgengine.runtimes.onnx.amendments")) do
    local applies = false
    for _, field in ipairs(amendment.occasions) do
      applies = applies or occasion[field]
    end
    if applies then graph = amendment.amend(graph, occasion) end
  end
  return graph
end

---@param graph sg.Graph
---@return sg.Graph
function runtime.for_file(graph)
  local occasion = { functions = core.has_new_calls(graph), simplified = core.has_new_shapes(graph) }
  if not (occasion.functions or occasion.simplified) then return graph end
  return amend(core.edit_count(graph) > 0 and graph:copy() or graph, occasion)
end

---@param graph sg.Graph
---@return sg.Graph
function runtime.after_inline(graph) return require("sgengine.runtimes.onnx.true_sizes").remove(graph) end

---@param node sg.Node
---@param position integer
function runtime.keep_apart(node, position) require("sgengine.runtimes.onnx.quantizing_guards").ask_apart(node, position) end

---@param piece sg.Graph
---@param original sg.Graph
---@param inputs sg.Value[]
---@return sg.Graph
function runtime.amend_piece(piece, original, inputs)
  piece = require("sgengine.runtimes.onnx.loadable_sizes")(piece:copy(), inputs)
  return amend(piece, { piece = true, original = original })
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
