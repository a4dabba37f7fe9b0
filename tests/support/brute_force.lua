-- A matcher that shares nothing with the engine's: it writes out every form of a formula, with each order and
-- bracketing, and compares each form with the graph input for input.
-- A formula is { "x" }, { 2 }, { op, operands... }, where op may be "|"; it may have the flag `is_shared`.
local tables = require("sgengine.util.tables")

local brute_force = {}

local INVERSE = { Add = "Sub", Mul = "Div" }
local FAMILY = { Add = "Add", Sub = "Add", Mul = "Mul", Div = "Mul" }

local function without_choices(term)
  local forms = {}
  if term[1] == "|" then
    for _, form in ipairs(tables.append(without_choices(term[2]), without_choices(term[3]))) do
      forms[#forms + 1] = term.is_shared and { "shared", form } or form
    end
    return forms
  end
  for _, left in ipairs(term[2] and without_choices(term[2]) or { false }) do
    for _, right in ipairs(term[3] and without_choices(term[3]) or { false }) do
      local form = { term[1], left or nil, right or nil }
      forms[#forms + 1] = term.is_shared and { "shared", form } or form
    end
  end
  return forms
end

local function add_items(items, term, family, sign)
  if FAMILY[term[1]] ~= family then return tables.append(items, { { term = term, sign = sign } }) end
  add_items(items, term[2], family, sign)
  return add_items(items, term[3], family, term[1] == family and sign or -sign)
end

local rearrangements

local function trees(items, family, sign)
  if #items == 1 then return items[1].sign == sign and rearrangements(items[1].term) or {} end
  local found = {}
  for mask = 1, (1 << #items) - 2 do
    local sides = { {}, {} }
    for position, item in ipairs(items) do
      table.insert(sides[(mask >> (position - 1) & 1) + 1], item)
    end
    for op, right_sign in pairs({ [family] = sign, [INVERSE[family]] = -sign }) do
      for _, left in ipairs(trees(sides[1], family, sign)) do
        for _, right in ipairs(trees(sides[2], family, right_sign)) do
          found[#found + 1] = { op, left, right }
        end
      end
    end
  end
  return found
end

function rearrangements(term)
  local family = FAMILY[term[1]]
  if family then return trees(add_items({}, term, family, 1), family, 1) end
  if not term[2] then return { term } end
  return tables.map(rearrangements(term[2]), function(inner) return { term[1], inner } end)
end

local function fits(form, value, way)
  local head = form[1]
  if type(head) == "number" then
    local tensor = value:evaluate()
    return tensor ~= nil and math.abs(tensor[1] - head) < 1e-4
  end
  if head == "shared" or not form[2] then
    if way.bound[head] then return way.bound[head] == value end
    way.bound[head] = value
    return not form[2] or fits(form[2], value, way)
  end
  if value.node.op ~= head then return false end
  way.nodes[value.node] = true
  local inputs = value.node.inputs
  return fits(form[2], inputs[1], way) and (not form[3] or fits(form[3], inputs[2], way))
end

local function depends_on(value, nodes)
  for _, input in ipairs(value.node.inputs) do
    if depends_on(input, nodes) then return true end
  end
  return nodes[value.node]
end

local function is_closed(way, root, shared_is_result)
  for name, value in pairs(way.bound) do
    if name ~= "shared" and depends_on(value, way.nodes) then return false end
  end
  for node in pairs(way.nodes) do
    local value = node.outputs[1]
    local is_free = value == root or shared_is_result and value == way.bound.shared
    if value.is_output and not is_free then return false end
    for _, reader in ipairs(is_free and {} or value.consumers) do
      if not way.nodes[reader.node] then return false end
    end
  end
  return next(way.nodes) ~= nil
end

-- Gives every way to match: its root, its set of nodes, and the value of each variable.
function brute_force.ways(graph, formula, shared_is_result)
  local ways = {}
  for _, choice in ipairs(without_choices(formula)) do
    for _, form in ipairs(rearrangements(choice)) do
      for _, node in ipairs(graph.nodes) do
        local way = { root = node.outputs[1], nodes = {}, bound = {} }
        if fits(form, way.root, way) and is_closed(way, way.root, shared_is_result) then ways[#ways + 1] = way end
      end
    end
  end
  return ways
end

return brute_force
