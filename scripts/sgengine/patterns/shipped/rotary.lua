-- sg.patterns.rotary. It turns pairs of numbers, which are in the two halves of a row or side by side.
local casts = require("sgengine.patterns.shipped.casts")
local parts = require("sgengine.patterns.shipped.parts")

local last_size = parts.last_size
local on_last_axis = parts.on_last_axis
local perhaps_cast = casts.perhaps_widened

---@param op sg.Operators
---@param x sg.Term
---@param second 0|1
---@param step 1|2
---@return sg.Term
local function half(op, x, second, step)
  local function takes_half(node)
    local whole, part = last_size(node.inputs[1]), last_size(node.outputs[1])
    if not (math.type(whole or "") and math.type(part or "")) then return false, "the size of its rows is not known" end
    local meaning, wanted = assert(node.meaning), second * (step == 1 and part or 1)
    local start = meaning.starts and #meaning.starts == 1 and meaning.starts[1]
    local is_half = whole > 0 and whole == 2 * part and (start == wanted or start == wanted - whole)
    return is_half and (meaning.steps or {})[1] == step, "it does not take the right half of the last axis"
  end
  return op["@slice"](x, { where = takes_half })
end

---@param node sg.Node
---@return boolean, string
local function splits_in_halves(node)
  local whole, halves = last_size(node.inputs[1]), node.outputs
  local is_even = #halves == 2 and math.type(whole or "") and last_size(halves[1]) == whole / 2
  return is_even and not node.meaning.drops_axis, "it does not split the last axis in halves"
end

---@param node sg.Node
---@return boolean, string
local function adds_last_axis(node)
  local added = node.meaning.new_axes or {}
  return #added == 1 and added[1] == -1, "it does not add a last axis"
end

---@param node sg.Node
---@return boolean, string
local function joins_last_axes(node)
  local from, to = node.inputs[1], node.outputs[1]
  local rank = parts.rank(to)
  local joins = rank ~= nil and parts.rank(from) == rank + 1 and parts.start_alike(from, to, rank - 1)
  return joins, "it is not known just to join the last two axes"
end

return {
  match = function(op, x, cos, sin)
    local function join(a, b) return op["@concat"](a, b, { where = on_last_axis }) end
    local function column(y) return op["@reshape"](y, { where = adds_last_axis }) end
    local function weave(a, b) return op["@reshape"](join(column(a), column(b)), { where = joins_last_axes }) end
    local function by_parts(combine, a, b) return combine(a * cos - b * sin, b * cos + a * sin) end
    local halves = op["@split"](x, { where = splits_in_halves })
    local left, right = half(op, x, 0, 1) | halves[1], half(op, x, 1, 1) | halves[2]
    local even, odd = half(op, x, 0, 2), half(op, x, 1, 2)
    local turned = perhaps_cast(op, x) * cos + perhaps_cast(op, join(-right, left) | weave(-odd, even)) * sin
    return turned | by_parts(join, left, right) | by_parts(weave, even, odd)
  end,
  where = parts.all_of(casts.restore_the_type, parts.fits_the_data("cos"), parts.fits_the_data("sin")),
}
