-- Loops and branches. Their bodies learn from the node's inputs, and complete those in turn.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

---@param node sg.Node
---@param solver sg.Solver
---@param slice fun(fact: any): any what one round sees of an input that is looped over
---@return any[][] results of each body
---@return any[] inputs
local function through_bodies(node, solver, slice)
  local outer, results, completed = solver:partial(node.inputs), {}, {}
  for index, body in ipairs(bodies.of(node)) do
    local sources, given = core.body_sources(node, index), {}
    for place, source in pairs(sources) do
      local fact = outer[source.position]
      if fact and source.role == "slice" then fact = slice(fact) end
      given[place] = fact
    end
    local inner
    results[index], inner = solver:through(body, given, {})
    for place, source in pairs(sources) do
      if source.role ~= "slice" then completed[source.position] = inner[place] or completed[source.position] end
    end
  end
  return results, completed
end

---@type sg.Rule
local function foreach_shape(node, inputs, _, solver)
  local results, completed = through_bodies(
    node,
    solver,
    function(shape) return rule.no_scalar(rule.part(shape, 2)) end
  )
  local outputs = results[1] or {}
  for index = 1, math.min(rule.required(node, "num_out_data"), #node.outputs) do
    outputs[index] = outputs[index] and rule.join({ inputs[1] and inputs[1][1] or false }, outputs[index])
  end
  return outputs, completed
end

---The shapes of its outputs are known only by running.
---@type sg.Rule
local function dynamic_shape(node, _, _, solver) return nil, select(2, through_bodies(node, solver, rule.part)) end

---The last body has the outputs: it is the only one, that of the loop, or one of two branches.
---@type sg.Rule
local function types(node, _, _, solver)
  local results, completed = through_bodies(node, solver, function(dtype) return dtype end)
  return results[#results], completed
end

return {
  _foreach = { infer_shape = foreach_shape, infer_type = types },
  ["_while_loop _cond"] = { infer_shape = dynamic_shape, infer_type = types },
}
