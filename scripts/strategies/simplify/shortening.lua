-- Shortens rows of layout operators.
local facts = require("simplify.facts")
local sg = require("sgengine")

local shortening = {}

---@param sweep simplify.Sweep
---@param node sg.Node
local function join_transposes(sweep, node)
  local before = node.inputs[1].node
  local first = before.meaning_name == "transpose" and not sweep.is_near[node.inputs[1]] and sweep:order_of(before)
  local second, order = first and sweep:order_of(node), {}
  if not (first and second and #first == #second) then return end
  for axis, source in ipairs(second) do
    order[axis] = first[source + 1]
  end
  if not node:restate({ order = order }) then return end
  node:set_input(1, before.inputs[1])
  sweep.has_changed = true
end

---The sizes of a reshape can say "as in the input" with 0, and "the rest" with -1.
---The second fails beside a size that is 0 in a run.
---@param wanted sg.Shape the sizes that the result has
---@param given any[] the elements of the operand
---@param source sg.Shape?
---@return integer[]? operand that is a constant
local function constant_operand(wanted, given, source)
  local operand, free, has_zero = {}, nil, false
  for axis, size in ipairs(wanted) do
    if math.type(size) and size > 0 then
      operand[axis] = size
    elseif size ~= "?" and source and source[axis] == size then
      operand[axis], has_zero = 0, true
    elseif free or size == 0 then
      return nil
    else
      operand[axis], free = -1, axis
    end
  end
  return not (free and has_zero and given[free] ~= -1) and operand or nil
end

---@param sweep simplify.Sweep
---@param node sg.Node
local function settle_reshape(sweep, node)
  local data, operand = node.inputs[1], node.meaning.sizes
  if not operand then return end
  local wanted, given = sweep:fact(node.outputs[1], "certain_shape"), sweep:fact(operand, "elements")
  if not (data and wanted and given and sweep:may_make_constants()) then return end
  -- The data's own reshaping is needless, if the operand can do without its sizes.
  local earlier = data.node:is("@reshape") and not sweep.is_near[data] and data.node.inputs[1]
  for _, source in ipairs({ earlier or data, data }) do
    if source == data and facts.are_numbers(given) then return end
    local sizes = constant_operand(wanted, given, sweep:fact(source, "certain_shape"))
    if sizes then
      local constant = sweep:constant(sg.Tensor.new({ #sizes }, "int64", sizes), node.name .. "_shape")
      if not node:restate({ sizes = constant }) then return end
      node:set_input(1, source)
      sweep.has_changed = true
      return
    end
  end
end

---@param sweep simplify.Sweep
---@param node sg.Node
function shortening.shorten(sweep, node)
  local name = node.meaning_name
  if name == "transpose" and node.inputs[1] then join_transposes(sweep, node) end
  if name == "reshape" then settle_reshape(sweep, node) end
end

return shortening
