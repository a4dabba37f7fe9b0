-- Simplifies the bodies of loops and branches, and puts a live branch in the place of its node.
local Sweep = require("simplify.sweep")
local facts = require("simplify.facts")
local guards = require("simplify.guards")

local bodies = {}

---@param sweep simplify.Sweep
---@param body sg.Graph
---@return sg.Graph copy
---@return boolean has_changed
local function simplified(sweep, body)
  local copy, originals, old_nodes = body:copy(), {}, body.nodes
  for position, node in ipairs(copy.nodes) do
    originals[node] = old_nodes[position]
    for index, output in ipairs(node.outputs) do
      if output then originals[output] = old_nodes[position].outputs[index] end
    end
  end
  return copy, sweep.shared.simplify(copy, sweep.shared, originals)
end

---@param sweep simplify.Sweep
---@param branch sg.Graph
---@param moved table<sg.Value, sg.Value> has what the branch reads from outside, and gets its own values
local function move_in(sweep, branch, moved)
  for _, node in ipairs(branch:topological_sort()) do
    local outputs, inputs = node.outputs, node.inputs
    local tensor = outputs[1] and not moved[outputs[1]] and outputs[1].tensor
    for position, input in ipairs(inputs) do
      inputs[position] = input and moved[input]
    end
    if tensor and (node.is_variable or not sweep.originals and #tensor <= facts.MOST_MOVED) then
      moved[outputs[1]] = sweep:constant(tensor, outputs[1].name)
    elseif not node.is_variable then
      for index, output in ipairs(sweep.graph:copy_node(node, inputs).outputs) do
        moved[outputs[index]] = output
      end
    end
  end
end

---@param sweep simplify.Sweep
---@param node sg.Node
---@param original sg.Node
---@param body sg.Graph? of the original
---@param keeps_apart boolean? whether quantizing nodes on the two sides of its border must not become neighbours
---@return boolean
local function replace_with_body(sweep, node, original, body, keeps_apart)
  if not body or #body.outputs ~= #node.outputs then return false end
  local branch, current, moved, inputs = simplified(sweep, body), {}, {}, node.inputs
  for position, input in ipairs(original.inputs) do
    current[input] = inputs[position]
  end
  local old_inputs = body.inputs
  for position, input in ipairs(branch.inputs) do
    moved[input] = current[old_inputs[position].outer]
    if not (moved[input] or input.tensor and sweep:may_make_constants()) then return false end
  end
  local is_near = keeps_apart and guards.prepare(Sweep.new(body, sweep.shared)).is_near
  local function is_at_risk(outer, inner)
    return is_near and outer and (sweep.is_near[outer] or is_near[inner]) and sweep:is_float(outer)
  end
  local crosses = {}
  for position, input in ipairs(branch.inputs) do
    crosses[input] = is_at_risk(moved[input], old_inputs[position])
    if crosses[input] then guards.keep_readers_apart(sweep, input) end
  end
  move_in(sweep, branch, moved)
  local results, old_results = branch.outputs, body.outputs
  for index, output in ipairs(node.outputs) do
    local is_crossing = crosses[results[index]] or is_at_risk(output, old_results[index])
    if output and is_crossing then guards.keep_readers_apart(sweep, output) end
    if output then sweep:replace(output, moved[results[index]]) end
  end
  sweep.graph:remove_node(node)
  return true
end

---The dead branch must go, since it may be invalid for the shapes that are fixed now.
---@param sweep simplify.Sweep
---@param node sg.Node
---@param original sg.Node
---@return boolean
local function keep_live_branch(sweep, node, original)
  local meaning = assert(node.meaning)
  local condition = sweep:fact(meaning.condition, "elements")
  if not (condition and facts.are_numbers(condition) and #condition == 1) then return false end
  local body = original.bodies[condition[1] ~= 0 and meaning.then_body or meaning.else_body]
  -- The runtime does the same if the condition was a constant all along.
  return replace_with_body(sweep, node, original, body, sweep.has_computed_operand[node])
end

---A node keeps its number of inputs. So one that no body reads any more is given a value that is needed anyway.
---@param node sg.Node
---@param original sg.Node
---@param is_read table<sg.Value, true> the original's inputs that a body still reads
---@param own_count integer of inputs before those that the bodies read
local function release_unread(node, original, is_read, own_count)
  local inputs, needed = node.inputs, nil
  for position = own_count, 1, -1 do
    needed = inputs[position] or needed
  end
  for position, input in ipairs(original.inputs) do
    if needed and position > own_count and not is_read[input] then node:set_input(position, needed) end
  end
end

---@param sweep simplify.Sweep
---@param node sg.Node
---@param original sg.Node
local function enter_bodies(sweep, node, original)
  local copies, is_read, own_count = {}, {}, #node.inputs
  for position, body in ipairs(original.bodies) do
    local copy, has_changed = simplified(sweep, body)
    copies[position] = has_changed and copy or nil
    local new_inputs = copy.inputs
    for index, input in ipairs(body.inputs) do
      local outer, new = input.outer, new_inputs[index]
      if outer then own_count = own_count - 1 end
      if outer and (new.consumer_count > 0 or new.is_output) then is_read[outer] = true end
    end
  end
  for position in ipairs(node.bodies) do
    if copies[position] then node:set_body(position, copies[position]) end
  end
  if not next(copies) then return end
  release_unread(node, original, is_read, own_count)
  sweep.has_changed = true
end

---@param sweep simplify.Sweep
---@param node sg.Node that has a body
function bodies.visit(sweep, node)
  local original, name = sweep:original(node), node.meaning_name
  if name ~= "branch" and name ~= "loop" then return end
  if not keep_live_branch(sweep, node, original) then enter_bodies(sweep, node, original) end
end

return bodies
