-- LiteRT, as an sg.Runtime. It and the compilers for TFLite need each value declared.
local core = require("sgengine.core")

local runtime = {}

local function declarations() return require("sgengine.formats.tflite.declarations") end

---@param graph sg.Graph
---@return sg.Graph
function runtime.for_file(graph)
  if core.is_as_read(graph) then return graph end
  if core.edit_count(graph) > 0 then
    graph = graph:copy()
    declarations().refresh(graph)
  end
  graph = declarations().complete(graph)
  declarations().check_edits(graph, true)
  return graph
end

---Its inputs have the sizes that were assumed, which its inner values lack so far.
---@param piece sg.Graph
---@return sg.Graph
function runtime.amend_piece(piece)
  if core.has_resized_inputs(piece) then declarations().declare_assumed(piece) end
  return piece
end

return runtime
