-- value:evaluate(). This finds which nodes a value needs, and its format computes each.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")

---A tensor, or the reason why there is none.
---@alias sg.Evaluation sg.Tensor|string

---What is known for each graph, as of so many edits. The collector may take the tensors.
---@type table<sg.Graph, { edit_count: integer, of_value: table<sg.Value, sg.Evaluation> }>
local caches = setmetatable({}, { __mode = "k" })
local WEAK = { __mode = "kv" }

---@param graph sg.Graph
---@return table<sg.Value, sg.Evaluation>
local function cache_of(graph)
  local owner = core.body_owner(graph)
  if owner then return cache_of((assert(core.node_place(owner)))) end
  local edit_count = core.edit_count(graph)
  if not caches[graph] or caches[graph].edit_count ~= edit_count then
    caches[graph] = { edit_count = edit_count, of_value = setmetatable({}, WEAK) }
  end
  return caches[graph].of_value
end

---Inference has the elements of small tensors, and of shapes that are known.
---@param value sg.Value
---@return sg.Tensor?
local function from_facts(value)
  local shape = core.full_fact(value, "certain_shape")
  if not (shape and shape.values) then return nil end
  for _, element in ipairs(shape.values) do
    if not math.type(element) then return nil end
  end
  return core.new_tensor(shape, shape.dtype, shape.values)
end

---@param value sg.Value
---@return sg.Value? other the same value, on the far side of a body's border
local function alias_of(value)
  local node = value.node
  if core.fits_body(node) then return bodies.of(node)[1].outputs[value.index] end
  return node.is_variable and not core.has_weight(value) and bodies.outer_value(value) or nil
end

---@param value sg.Value of a variable
---@return sg.Evaluation
local function of_variable(value)
  if not core.has_weight(value) then return ("it depends on the input '%s'"):format(value.name) end
  if core.is_overridable(value) or not value.is_constant then
    return ("the weight '%s' may have another value in a run"):format(value.name)
  end
  return value.tensor or ("no tensor can hold the weight '%s'"):format(value.name)
end

---@param value sg.Value
---@return sg.Evaluation? result if it needs no other value
local function at_once(value)
  local node = value.node
  if node.is_variable then return of_variable(value) end
  local format = formats.of(core.value_graph(value))
  local tensor = format.own_tensor(node) or from_facts(value)
  if tensor then return tensor end
  if core.node_is(node, "@random") then return ("%s is random"):format(node) end
  if core.node_is(node, "@shape") and node.kind ~= "constant" then
    return ("%s reads a shape that is not fixed"):format(node)
  end
  local obstacle = format.evaluator().obstacle(node)
  return obstacle and ("%s %s"):format(node, obstacle)
end

---@param value sg.Value
---@param known table<sg.Value, sg.Evaluation>
---@param cache table<sg.Value, sg.Evaluation> it gets the node's other outputs, as does `known`
---@return sg.Evaluation? result
---@return sg.Value? needed what must be known first
local function step(value, known, cache)
  local alias = alias_of(value)
  if alias then return known[alias], alias end
  local result, node, tensors = at_once(value), value.node, {}
  if result then return result end
  for position, input in ipairs(node.inputs) do
    if input and getmetatable(known[input]) ~= "sg.Tensor" then return known[input], input end
    tensors[position] = input and known[input] or nil
  end
  local outputs = formats.of(core.value_graph(value)).evaluator().node(node, tensors)
  if type(outputs) == "string" then return ("%s %s"):format(node, outputs) end
  for index, output in ipairs(node.outputs) do
    if output then
      known[output], cache[output] = outputs[index], outputs[index]
    end
  end
  return outputs[value.index]
end

---It keeps its own stack, as a chain of nodes may be of any length.
---@param value sg.Value
---@param cache table<sg.Value, sg.Evaluation>
---@return sg.Evaluation
local function compute(value, cache)
  local known, stack, is_waiting = setmetatable({}, { __index = cache }), { value }, {}
  while stack[1] do
    local top = stack[#stack]
    local result, needed = known[top], nil ---@type sg.Evaluation?, sg.Value?
    if not result then
      result, needed = step(top, known, cache)
    end
    if not result and is_waiting[needed] then result = ("%s depends on itself"):format(top.node) end
    known[top], cache[top], is_waiting[top] = result, result, not result
    if result then
      table.remove(stack)
    else
      table.insert(stack, needed)
    end
  end
  return known[value]
end

---@param value sg.Value
---@return sg.Tensor? tensor
---@return string? reason
return function(value)
  local cache =
    cache_of(core.value_graph(value) or core.fail("value:evaluate: expected a value that has not been removed"))
  local result = cache[value] or compute(value, cache)
  if type(result) == "string" then return nil, result end
  return result
end
