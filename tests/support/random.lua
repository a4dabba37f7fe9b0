-- Seeded random numbers and graphs.
local graphs = require("support.graphs")

local random = {}

-- Gives roll(n), from 1 to n. Streams are independent, unlike those of math.random.
function random.dice(seed)
  local state = seed * 7919 + 1
  return function(sides)
    state = state * 6364136223846793005 + 1442695040888963407
    return math.floor(state / 2 ^ 33) % sides + 1
  end
end

local function pick_earlier(roll, count, reach) return count - roll(math.min(count, reach)) end

local function unread(nodes)
  local read, heads = {}, {}
  for _, node in ipairs(nodes) do
    for _, edge in ipairs(node.inputs) do
      read[edge[1]] = true
    end
    for _, id in ipairs(node.control_deps or {}) do
      read[id] = true
    end
  end
  for id = 0, #nodes - 1 do
    if not read[id] then heads[#heads + 1] = id end
  end
  return heads
end

local function shuffle(roll, list)
  for i = #list, 2, -1 do
    local j = roll(i)
    list[i], list[j] = list[j], list[i]
  end
  return list
end

-- Nothing but data edges and distinct names, for tests of the grouping itself.
function random.plain_symbol(roll, size)
  local nodes, reach = { graphs.variable("x") }, ({ 3, 8, 30, size })[roll(4)]
  for id = 1, size do
    local inputs = {}
    for position = 1, roll(12) == 1 and roll(12) or roll(3) do
      inputs[position] = roll(10) == 1 and 0 or pick_earlier(roll, id, reach)
    end
    nodes[id + 1] = graphs.node("Op", "n" .. id, inputs)
  end
  return graphs.symbol(nodes, shuffle(roll, unread(nodes)))
end

local AWKWARD_NAMES = { "", "n", "n_output", "subgraph_0", "subgraph_1", "x1", "x1_1", 'q"\\é' }
local VARIABLES = 4

local function awkward_node(roll, nodes, with_control_deps)
  local function edge()
    local id = pick_earlier(roll, #nodes, roll(2) == 1 and 4 or #nodes)
    return { id, nodes[id + 1].op == "SliceChannel" and roll(3) - 1 or 0, 0 }
  end
  local kind = roll(10)
  local node
  if kind == 1 then
    node = graphs.node("SliceChannel", nil, { edge() }, { num_outputs = "3" })
  elseif kind == 2 then -- It writes its second input.
    node = graphs.node("IdentityAttachKLSparseReg", nil, { edge(), { roll(2) - 1, 0, 1 } }, {})
  elseif kind == 3 then
    node = graphs.node("_ones", nil, {}, {})
  elseif kind == 4 then
    node = graphs.node("elemwise_add", nil, { edge(), edge() }, {})
  else
    node = graphs.node("Op" .. roll(3), nil, { edge(), roll(2) == 1 and edge() or nil }, {})
  end
  node.name = roll(3) == 1 and AWKWARD_NAMES[roll(#AWKWARD_NAMES)] or "n" .. #nodes
  node.attrs.__uid__ = tostring(#nodes)
  if with_control_deps and roll(5) == 1 then node.control_deps = { edge()[1], roll(3) == 1 and edge()[1] or nil } end
  return node
end

-- Clashing names, several outputs, states, control dependencies and odd heads. Each operator has
-- an attribute __uid__ by which it can be recognized.
function random.awkward_symbol(roll, size)
  local nodes, with_control_deps = {}, roll(3) == 1
  for id = 1, VARIABLES do
    nodes[id] = graphs.variable("x" .. id)
  end
  for _ = 1, size do
    nodes[#nodes + 1] = awkward_node(roll, nodes, with_control_deps)
  end
  local heads = unread(nodes)
  for _ = 2, roll(3) do
    heads[#heads + 1] = roll(#nodes) - 1
  end
  return graphs.symbol(nodes, shuffle(roll, heads))
end

return random
