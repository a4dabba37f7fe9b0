-- What is inferred of values. Each graph keeps a solver for each kind of fact, from the first time that
-- it is asked for one. A body's facts are part of those of the graph around it.
local Solver = require("sgengine.inference.solver")
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")

---@type table<string, sg.FactKind>
local KINDS = {
  shape = require("sgengine.inference.shapes"),
  dtype = require("sgengine.inference.dtypes"),
  kind = require("sgengine.inference.kinds"),
}

---@param graph sg.Graph
---@param field string
---@return sg.FactKind
local function kind_of(graph, field)
  local own = graph.format == "onnx" and require("sgengine.formats.onnx.facts") --[[@as table]] or {}
  return own[field] or KINDS[field]
end

---@class sg.Inferred
---@field solver sg.Solver?
---@field fault any what it raised, which stands until the graph or the registry changes
---@field version integer that of the registry
---@field edited sg.Node[] since it was last brought up to date; editing.lua adds to it
---@field is_busy boolean? a rule is running, and may be the one that asks

local inference = {}

---@param graph sg.Graph
---@param kind sg.FactKind
---@param state sg.Inferred
local function update(graph, kind, state)
  local edited = state.edited
  state.edited = {}
  if state.solver and not state.fault then
    local ok, succeeded = pcall(state.solver.revise, state.solver, edited)
    if ok and succeeded then return end
  end
  state.solver, state.fault = nil, nil
  state.solver = Solver.new(graph, kind)
  state.solver:solve()
end

---@param graph sg.Graph
---@param field string
---@return sg.Solver
local function solver_of(graph, field)
  local node = bodies.owner(graph)
  if node then
    return solver_of(core.node_place(node) --[[@as sg.Graph]], field):of_body(graph)
  end
  local notes, shared = core.notes(graph)
  notes.inferred = notes.inferred or {}
  local state = notes.inferred[field]
  if not state or state.version ~= shared.attributes.version and not state.is_busy then
    state = { version = shared.attributes.version, edited = {} }
    notes.inferred[field] = state
  end
  if not state.is_busy and (state.edited[1] or not (state.solver or state.fault)) then
    state.is_busy = true
    local ok, fault = pcall(update, graph, kind_of(graph, field), state)
    state.is_busy, state.fault = false, not ok and fault or nil
  end
  if state.fault then error(state.fault, 0) end
  return state.solver
end

---@param value sg.Value
---@param field "shape"|"dtype"|"kind"
---@return any fact nil if it cannot be known
function inference.get(value, field)
  local solver = solver_of(assert(core.node_place(value.node)), field)
  local fact = solver.facts[value]
  if fact == nil then return nil end
  return solver.kind.whole(fact)
end

---@param graph sg.Graph
---@return string? fault the first mismatch of shapes, or else of types
function inference.fault(graph)
  for _, field in ipairs({ "shape", "dtype" }) do
    local ok, fault = pcall(solver_of, graph, field)
    if not ok then return tostring(fault) end
  end
  return nil
end

return inference
