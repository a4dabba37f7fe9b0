-- Groups the nodes that a run has left on the host into as few pieces as the order allows. A further strategy
-- does that, in a run of its own, so that no report sees it.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local piece_constants = require("sgengine.handover.piece_constants")
local pieces = require("sgengine.handover.pieces")
local run_strategy = require("sgengine.strategy.run_strategy")

---A constant that comes along with its readers needs no piece of its own.
---@param run sg.core.Run
---@param shares_weights boolean?
---@return table<integer, true> is_copied by the positions of the nodes in the run's last graph
local function find_copied(run, shares_weights)
  local graph = run:graph()
  local flat, expansions = run:expand(graph)
  local constants = piece_constants.with_shapeless(flat, shares_weights)
  local flat_nodes, is_copied, flat_position = flat.nodes, {}, 1
  for position, node in ipairs(graph.nodes) do
    is_copied[position] = not expansions[node] and constants:comes_along(flat_nodes[flat_position]) or nil
    flat_position = flat_position + (expansions[node] and #expansions[node].nodes or 1)
  end
  return is_copied
end

---An output that is a weight or a constant that comes along has no piece yet.
---@param places sg.Place[]
---@param flat sg.Graph
local function add_constant_outputs(places, flat)
  local is_made, last = {}, nil
  for _, place in ipairs(places) do
    for _, value in ipairs(place.outputs) do
      is_made[value] = true
    end
    if place.is_host then last = place end
  end
  for _, output in ipairs(flat.outputs) do
    if not is_made[output] and (core.has_weight(output) or not output.node.is_variable) then
      if not last then
        last = { name = "host_0", flat = flat, nodes = {}, inputs = {}, outputs = {}, is_host = true }
        places[#places + 1] = last
      end
      table.insert(last.nodes, output.node)
      table.insert(last.outputs, output)
      is_made[output] = true
    end
  end
end

---Each piece has states of its own, so one that is left over could not be shared. One that no output needs is dropped,
---unless a custom operator uses it, which may have any effect.
---@param graph sg.Graph with all its pieces as subgraphs
local function check_states(graph)
  for _, node in ipairs(core.has_states(graph) and graph.nodes or {}) do
    local state = core.state_of(node)
    local cause = state == "shared" and "its state is also used outside its graph"
      or state == "own" and not core.is_known(node) and not core.fits_body(node) and "it is there only for its effect"
    if cause then error(("--host: no piece can hold %s, as %s; leave --host out"):format(node, cause), 0) end
  end
end

---@param run sg.core.Run that has ended
---@param shares_weights boolean?
---@return sg.WholeSplit
return function(run, shares_weights)
  local is_copied, whole, is_host = find_copied(run, shares_weights), core.new_run(run:graph(), "host"), {}
  local function is_needed(node) return not is_copied[select(2, core.node_place(node))] end
  whole:continue_from(run)
  -- An operator of its own escapes the limits of the format's subgraph operator, which a piece does not have.
  local op = not formats.of(run:graph()).has_only_labels and "host" or nil
  run_strategy(whole, { name = "host", op = op, supported_ops = is_needed, grouping = "fewest", recurse = false }, {})
  check_states(whole:graph())
  for _, subgraph in ipairs(whole:subgraphs()) do
    is_host[subgraph.name] = true
  end
  local places, flat = pieces.find_places(whole)
  for _, place in ipairs(places) do
    place.is_host = is_host[place.name]
  end
  piece_constants.with_shapeless(flat, shares_weights)
  add_constant_outputs(places, flat)
  return { places = places, flat = flat, result = whole:graph() }
end
