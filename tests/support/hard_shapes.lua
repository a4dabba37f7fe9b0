-- The graphs that are hard for partitioners, node for node as tests/tools/make_graph.py and
-- tests/bench/graphs.py build and describe them. `scatter` has other random numbers, and `masks`
-- is only here.
local graphs = require("support.graphs")
local random = require("support.random")
local sg = require("sgengine")
local tables = require("sgengine.util.tables")

local hard_shapes = {}

-- Each adds about `size` nodes to a graph that has one variable, whose id is 0.
local shapes = {}

local Builder = {}
Builder.__index = Builder

function Builder:add(op, inputs)
  self.nodes[self.size] = { op = op, inputs = inputs }
  self.size = self.size + 1
  return self.size - 1
end

function Builder:sum(inputs) return self:add(graphs.SUPPORTED[math.min(#inputs, 3)], inputs) end

function Builder:supported(...) return self:sum({ ... }) end

function Builder:unsupported(source) return self:add("sin", { source }) end

-- Adds `count` nodes that each read the one before, and gives their ids. The first reads `last`.
function Builder:chain(op, last, count)
  local ids = {}
  for position = 1, count do
    ids[position] = self:add(op, { ids[position - 1] or last })
  end
  return ids
end

-- Whatever nothing reads becomes an output.
function Builder:to_json()
  local nodes, is_read, heads = { '{"op":"null","name":"data","inputs":[]}' }, {}, {}
  for id, node in ipairs(self.nodes) do
    for _, source in ipairs(node.inputs) do
      is_read[source] = true
    end
    local attrs = node.op == "add_n" and ('"attrs":{"num_args":"%d"},'):format(#node.inputs) or ""
    local edges = table.concat(node.inputs, ",0,0],[")
    nodes[id + 1] = ('{"op":"%s","name":"n%d",%s"inputs":[[%s,0,0]]}'):format(node.op, id, attrs, edges)
  end
  for id = 1, #self.nodes do
    if not is_read[id] then heads[#heads + 1] = id end
  end
  local form = '{"nodes":[%s],"arg_nodes":[0],"heads":[[%s,0,0]],"attrs":{"mxnet_version":["int",10901]}}'
  return form:format(table.concat(nodes, ","), table.concat(heads, ",0,0],["))
end

-- Gives { make(1), ..., make(count) }.
local function times(count, make)
  local list = {}
  for position = 1, count do
    list[position] = make(position)
  end
  return list
end

local function joined(first, second) return tables.append(tables.append({}, first), second) end

local function square_side(size) return math.floor(math.sqrt(size / 3)) end

-- Adds a forward chain and a backward pass over it, and gives the gradient of each layer.
local function training_step(g, layers)
  local forward = g:chain("relu", 0, layers)
  local last = g:unsupported(forward[layers])
  return times(layers, function(position)
    local layer = forward[layers + 1 - position]
    last = g:supported(last, layer)
    return g:supported(last, layer)
  end)
end

function shapes.chain(g, size)
  for last = 0, size - 2 do
    g:add(last % 100 == 99 and "sin" or "relu", { last })
  end
end

function shapes.ladder(g, size)
  while g.size < size do
    local start = g:supported(g.size - 1)
    g:supported(start, g:unsupported(start))
  end
end

function shapes.residual(g, size)
  local last = g:supported(0)
  while g.size < size do
    local branch = g:supported(g:unsupported(g:supported(g:supported(last))))
    last = g:supported(g:supported(last, branch))
  end
end

function shapes.mirror(g, size)
  local forward = g:chain("relu", 0, math.floor(size / 2))
  local last = g:unsupported(forward[#forward])
  for position = #forward, 1, -1 do
    last = g:supported(last, forward[position])
  end
end

function shapes.hub(g, size)
  local mask = g:supported(0)
  while g.size < size do
    g:unsupported(g:supported(g:supported(g.size - 1, mask)))
  end
end

function shapes.fan(g, size)
  local root = g:supported(0)
  local branches = times(size - 4, function() return g:supported(root) end)
  g:sum(joined(branches, { g:unsupported(root) }))
end

function shapes.grid(g, size)
  local side, below = square_side(size), {}
  for _ = 1, side do
    for step = 1, side do
      local total = g:supported(below[step] or 0, below[step - 1] or 0)
      below[step] = g:supported(total, g:unsupported(total))
    end
  end
end

function shapes.scatter(g, size)
  local roll = random.dice(size)
  local function recent() return g.size - roll(math.min(g.size, 50)) end
  while g.size < size do
    if roll(10) == 1 then
      g:unsupported(recent())
    else
      g:sum(times(roll(3), recent))
    end
  end
end

function shapes.weights(g, size)
  local prepared = times(math.floor(size / 3), function() return g:supported(g:unsupported(0)) end)
  local last = g:supported(0)
  for _, weight in ipairs(prepared) do
    last = g:supported(last, weight)
  end
end

function shapes.stack(g, size) g:sum(g:chain("relu", 0, size - 2)) end

function shapes.gradients(g, size) g:sum(training_step(g, math.floor(size / 3))) end

function shapes.leaves(g, size)
  local root = g:supported(0)
  while g.size < size do
    g:supported(root)
  end
end

function shapes.attention(g, size)
  local states = g:chain("relu", 0, math.floor(size / 2))
  g:sum(times(#states, function(position) return g:supported(states[#states], states[position]) end))
end

function shapes.cache(g, size)
  local last, caches = 0, {}
  while g.size < size do
    for layer = 1, square_side(size) do
      caches[layer] = g:supported(caches[layer] or 0, last)
      last = g:supported(last, g:unsupported(caches[layer]))
    end
  end
end

function shapes.skips(g, size)
  local first = times(math.floor(size / 4), function() return g:supported(g:unsupported(g.size - 1)) end)
  for _, node in ipairs(first) do
    g:supported(g:unsupported(g.size - 1), node)
  end
end

function shapes.mask(g, size)
  local shared = g:unsupported(0)
  while g.size < size do
    g:supported(g.size - 1, shared)
  end
end

-- One mask stays next to the region in the order, and needs no search. Two push each other away.
function shapes.masks(g, size)
  local first = g:unsupported(0)
  local second = g:unsupported(0)
  while g.size < size do
    g:supported(g.size - 1, first, second)
  end
end

function shapes.replicas(g, size)
  local copies = times(8, function() return g:chain("sin", 0, math.floor(size / 9)) end)
  for layer = 1, math.floor(size / 9) do
    g:sum(times(8, function(copy) return copies[copy][layer] end))
  end
end

function shapes.detour(g, size)
  local root = g:supported(0)
  local branches = times(size - 8, function() return g:supported(root) end)
  g:sum(joined(branches, { g:chain("sin", root, 5)[5] }))
end

function shapes.towers(g, size)
  local left = g:chain("sin", 0, math.floor(size / 3))
  local right = g:chain("sin", 0, math.floor(size / 3))
  for position, node in ipairs(left) do
    g:supported(node, right[#right + 1 - position])
  end
end

function shapes.pairs(g, size)
  local root = g:supported(0)
  local first = times(math.floor(size / 3), function() return g:supported(root) end)
  local second = times(#first, function(position) return g:supported(first[position]) end)
  g:sum(joined(second, first))
  for _, node in ipairs(second) do
    g:unsupported(node)
  end
end

function shapes.dense(g, size)
  local features = { 0 }
  while g.size < size do
    local layer = g:supported(g:unsupported(g:sum(features)))
    features = joined(#features < 12 and features or {}, { layer })
  end
end

function shapes.experts(g, size)
  local last = g:supported(0)
  while g.size < size do
    local router = g:unsupported(last)
    last = g:sum(joined({ last }, times(64, function() return g:supported(g:supported(last, router)) end)))
  end
end

function shapes.sizes(g, size)
  local last = g:supported(0)
  local batch = g:supported(g:unsupported(0))
  while g.size < size do
    local layer = g:supported(last)
    last = g:supported(layer, g:supported(batch, g:supported(g:unsupported(last))))
  end
end

function shapes.decoder(g, size)
  local memory = 0
  while g.size < math.floor(size / 2) do
    memory = g:supported(memory, g:unsupported(g:supported(memory)))
  end
  local last = g:supported(0)
  while g.size < size do
    local keys = g:supported(memory)
    g:supported(keys)
    last = g:supported(last, g:unsupported(g:supported(last, keys)))
  end
end

function shapes.optimizer(g, size)
  local gradients = training_step(g, math.floor(size / 4))
  local norm = g:unsupported(g:sum(gradients))
  for _, gradient in ipairs(gradients) do
    g:supported(gradient, norm)
  end
end

-- Every operator of the graph is one of graphs.SUPPORTED, or sin.
function hard_shapes.build(name, size)
  local builder = setmetatable({ nodes = {}, size = 1 }, Builder)
  shapes[name](builder, size)
  return sg.Graph.from_string(builder:to_json())
end

return hard_shapes
