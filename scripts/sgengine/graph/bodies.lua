-- The graphs inside a node, and where each of their inputs gets its value.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

local bodies = {}

local NONE = {}

---`role` is nil if the body sees the node's input as it is.
---@class sg.Source
---@field position integer among the node's inputs
---@field role? "slice"|"state" one slice of the input in each round, or only its starting value

---Each body has one object for as long as its node has that body. The caller must not change the list.
---@param node sg.Node
---@return sg.Graph[]
function bodies.of(node)
  local graph = core.node_place(node)
  local notes = graph and core.notes(graph)
  if notes and notes.bodies and notes.bodies[node] then return notes.bodies[node] end
  local made = core.new_bodies(node)
  if not (made and notes) then return NONE end
  for index, body in ipairs(made) do
    core.notes(body).owner = { node = node, index = index }
  end
  notes.bodies = notes.bodies or {}
  notes.bodies[node] = made
  return made
end

---@param node sg.Node one of whose bodies has been replaced
function bodies.forget(node)
  local notes = core.notes((assert(core.node_place(node))))
  if notes.bodies then notes.bodies[node] = nil end
end

---@param body sg.Graph
---@return sg.Node? node nil unless it is still the body of one
---@return integer? index
function bodies.owner(body)
  local owner = core.notes(body).owner
  if not (owner and core.node_place(owner.node) and bodies.of(owner.node)[owner.index] == body) then return nil end
  return owner.node, owner.index
end

---@param node sg.Node
---@param key string
---@return integer[] positions from 1
local function locs(node, key)
  local list = attr_text.read(node.attrs[key] or "()", "Shape") or {}
  return tables.map(list, function(position) return math.type(position) and position + 1 or 0 end)
end

---@param node sg.Node
---@param key string
---@return sg.Source[]
local function listed_sources(node, key)
  return tables.map(locs(node, key), function(position) return { position = position } end)
end

---@type table<string, fun(node: sg.Node, index: integer): sg.Source[]>
local CONTROL_FLOW = {
  _foreach = function(node)
    local sources, count = {}, 0
    for _, group in ipairs({ { "in_data_locs", "slice" }, { "in_state_locs", "state" }, { "remain_locs" } }) do
      for _, place in ipairs(locs(node, group[1])) do
        count = count + 1
        sources[place] = { position = count, role = group[2] }
      end
    end
    return sources
  end,
  _while_loop = function(node, index)
    local is_state, func = {}, listed_sources(node, "func_input_locs")
    for _, place in ipairs(locs(node, "func_var_locs")) do
      is_state[func[place] and func[place].position or 0] = true
    end
    local sources = index == 1 and listed_sources(node, "cond_input_locs") or func
    for _, source in ipairs(sources) do
      source.role = is_state[source.position] and "state" or nil
    end
    return sources
  end,
  _cond = function(node, index)
    return listed_sources(node, ({ "cond_input_locs", "then_input_locs", "else_input_locs" })[index] or "")
  end,
}

---Whether the node computes what its one body does. An extension's operator may have further inputs
---at the end, which its body does not see.
---@param node sg.Node
---@return boolean
function bodies.stands_for_body(node)
  local all = bodies.of(node)
  if #all ~= 1 then return false end
  if core.fits_body(node) then return true end
  local extra = tonumber(node.attrs.__ext_extra_inputs__ or "")
  return extra ~= nil and #all[1].inputs + extra == #node.inputs and #all[1].outputs == #node.outputs
end

---@param node sg.Node
---@param index integer
---@return table<integer, sg.Source>
local function captured_sources(node, index)
  local sources, position = {}, core.input_count(node) - core.capture_count(node)
  for at = 1, index do
    for place, input in ipairs(bodies.of(node)[at].inputs) do
      if core.is_captured(input) then
        position = position + 1
        if at == index then sources[place] = { position = position } end
      end
    end
  end
  return sources
end

---@param node sg.Node
---@param index integer
---@return table<integer, sg.Source> sources by the body's inputs; empty if it is not known
function bodies.sources(node, index)
  if core.capture_count(node) > 0 then return captured_sources(node, index) end
  if CONTROL_FLOW[node.op] then return CONTROL_FLOW[node.op](node, index) end
  local sources = {}
  -- A quantized fusion has the ranges of its inputs after those.
  if bodies.stands_for_body(node) or node.op:find("^_sg_mkldnn_") then
    for position = 1, math.min(#bodies.of(node)[index].inputs, #node.inputs) do
      sources[position] = { position = position }
    end
  end
  return sources
end

---@param value sg.Value
---@return sg.Value? outer what an input of a body stands for, if it sees that as it is
function bodies.outer_value(value)
  local body = core.value_graph(value)
  local node, index = bodies.owner(body)
  if not (node and index) then return nil end
  local notes = core.notes(body)
  if not notes.places then
    notes.places = {}
    for place, input in ipairs(body.inputs) do
      notes.places[input] = place
    end
  end
  -- Edits of the outer graph drop this, by way of `bodies.note_edit`.
  notes.outer = notes.outer or { sources = bodies.sources(node, index), inputs = node.inputs }
  local source = notes.outer.sources[notes.places[value]]
  local outer = source and not source.role and notes.outer.inputs[source.position]
  return outer and core.value_graph(outer) and outer or nil
end

---@param notes table of the node's graph
---@param node sg.Node whose inputs or attributes have changed
function bodies.note_edit(notes, node)
  for _, body in ipairs(notes.bodies and notes.bodies[node] or NONE) do
    core.notes(body).outer = nil
  end
end

---A call of an ONNX function counts too, since its body says what it does.
---@param node sg.Node
---@param graph sg.Graph
---@return boolean
function bodies.is_known_op(node, graph) return core.is_known(node) or graph.format == "onnx" and core.fits_body(node) end

return bodies
