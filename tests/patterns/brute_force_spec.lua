-- The matcher beside brute force, on random formulas in random graphs.
local brute_force = require("support.brute_force")
local dice = require("support.random").dice
local sg = require("sgengine")
local tables = require("sgengine.util.tables")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 300

local BINARY, UNARY, SIGNS = { "Add", "Mul", "Add", "Mul", "Sub", "Div" }, { "Exp", "Relu" }, {}
SIGNS.Add, SIGNS.Mul, SIGNS.Sub, SIGNS.Div, SIGNS["|"] = "+", "*", "-", "/", "|"

local function random_term(roll, size)
  if size == 0 then return roll(5) == 1 and { roll(2) + 1 } or { ({ "a", "b", "c" })[roll(3)] } end
  if roll(4) == 1 then return { UNARY[roll(2)], random_term(roll, size - 1) } end
  local left_size = roll(size) - 1
  local left, right = random_term(roll, left_size), random_term(roll, size - 1 - left_size)
  if type(left[1]) == "number" and type(right[1]) == "number" then left = { "a" } end
  return { roll(6) == 1 and (left[2] or right[2]) and "|" or BINARY[roll(#BINARY)], left, right }
end

-- A third of them use a local twice, and some of those give it back.
local function random_formula(roll)
  if roll(3) > 1 then return random_term(roll, roll(4)) end
  local shared = tables.merge(random_term(roll, roll(2)), { is_shared = true })
  local other = { BINARY[roll(#BINARY)], shared, random_term(roll, roll(2) - 1) }
  return { BINARY[roll(#BINARY)], { UNARY[roll(2)], shared }, other }, shared, roll(2) == 1
end

local function text_of(term, is_definition)
  if term.is_shared and not is_definition then return "shared" end
  if not term[2] then return tostring(term[1]) end
  if not term[3] then return ("op.%s(%s)"):format(term[1], text_of(term[2])) end
  return ("(%s %s %s)"):format(text_of(term[2]), SIGNS[term[1]], text_of(term[3]))
end

local function source_of(formula, shared, is_result)
  local code = "return function(op, a, b, c) local shared = %s return %s%s end"
  return code:format(shared and text_of(shared, true) or "nil", text_of(formula), is_result and ", shared" or "")
end

-- Pure chance would seldom give a match, so most of the graph is copies of the formula, with mistakes.
local function random_graph(roll, formula)
  local graph, values = sg.Graph.new({ opset = 17 }), {}
  local function keep(value) return tables.append(values, { value })[#values] end
  local function add(op, ...) return keep(graph:add_node("n" .. #values, op, { ... }).outputs[1]) end
  local function any() return values[#values + 1 - roll(math.min(#values, 6))] end
  for number = 1, 3 do
    keep(graph:add_param("w" .. number, sg.Tensor.new({}, "float32", number)))
  end
  keep(graph:add_input("x", { 2 }))
  local function plant(term, bound)
    local head, key = term[1], term.is_shared and term or term[1]
    if roll(25) == 1 then return any() end
    if type(head) == "number" then return values[head] end
    if bound[key] then return bound[key] end
    local value = not term[2] and any() or head == "|" and plant(term[roll(2) + 1], bound)
    if not value then
      local first, second = plant(term[2], bound), term[3] and plant(term[3], bound)
      value = second and roll(3) == 1 and add(head, second, first) or add(head, first, second)
    end
    if term.is_shared or not term[2] then bound[key] = value end
    return value
  end
  for _ = 1, 4 do
    plant(formula, {})
    add(BINARY[roll(#BINARY)], any(), any())
  end
  return graph:set_outputs({ values[#values], any() })
end

local function size_of(way) return #tables.sorted_keys(way.nodes) end

local function is_way(match, way)
  for _, node in ipairs(match.nodes) do
    if not way.nodes[node] then return false end
  end
  local bound = way.bound
  return way.root == match.output and size_of(way) == #match.nodes and match.a == bound.a and match.b == bound.b
    and match.c == bound.c
end

local function check(matches, ways, place)
  local owners = {}
  for _, match in ipairs(matches) do
    local is_found = false
    for _, way in ipairs(ways) do
      is_found = is_found or is_way(match, way)
    end
    assert.is_true(is_found, "a false match, at " .. place)
    for _, node in ipairs(match.nodes) do
      assert.is_nil(owners[node], "an overlap, at " .. place)
      owners[node] = match
    end
  end
  for _, way in ipairs(ways) do
    local largest_rival = 0
    for node in pairs(way.nodes) do
      largest_rival = math.max(largest_rival, owners[node] and #owners[node].nodes or 0)
    end
    assert.is_true(largest_rival >= size_of(way), "a missed match, at " .. place)
  end
end

describe("graph:match", function()
  it("finds what brute force does, and leaves a match only for one that is as large", function()
    local count = 0
    for seed = 1, ROUNDS do
      local roll = dice(seed)
      local formula, shared, is_result = random_formula(roll)
      local graph, source = random_graph(roll, formula), source_of(formula, shared, is_result)
      local matches = graph:match(assert(load(source))())
      check(matches, brute_force.ways(graph, formula, is_result), ("seed %d: %s"):format(seed, source))
      count = count + #matches
    end
    assert.is_true(count > ROUNDS / 2)
  end)
end)
