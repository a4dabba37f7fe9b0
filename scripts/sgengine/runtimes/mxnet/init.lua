-- MXNet, as an sg.Runtime.
local core = require("sgengine.core")

local runtime = {}

---@param cached_ops integer
---@return string?
function runtime.calls_warning(_, cached_ops)
  if cached_ops == 0 then return nil end
  return "run the result with MXNET_ENGINE_TYPE=NaiveEngine; in its default engine, MXNet gets a _CachedOp wrong at random"
end

---@param graph sg.Graph
---@return string[]
function runtime.notes_on(graph)
  local inputs_moved, needs_state_order = core.order_facts(graph)
  local notes = { inputs_moved and "The order of the model's inputs has changed: bind them by name." or nil }
  if needs_state_order then
    notes[#notes + 1] = "Control dependencies keep a shared state in order: bind with MXNET_SUBGRAPH_BACKEND=NONE."
  end
  return notes
end

return runtime
