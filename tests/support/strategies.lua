-- Seeded random strategies, with random combinations of all the fields.
local strategies = {}

local function random_selection(roll)
  local odds = 3 + roll(7)
  local function answer() return roll(10) <= odds, "no luck" end
  local function filter(nodes)
    for position = 1, #nodes do
      if roll(6) == 1 then nodes[position] = nil end
    end
    return nodes
  end
  local selector = { select = answer, select_input = answer, select_output = answer }
  if roll(2) == 1 then selector.filter = filter end
  local pattern = {
    { "Op1", "Op2", "split", "elemwise_add", where = answer },
    { "Op2", "Op3", "elemwise_add", optional = true, chain_first = roll(2) == 1 },
    { "Op1", "Op3", "elemwise_add", optional = roll(2) == 1 },
  }
  return ({
    { supported_ops = { "Op1", "Op2", "split", "_ones", "IdentityAttachKLSparseReg", "_CachedOp" } },
    { supported_ops = function() return answer(), roll(2) == 1 and roll(2) or nil end },
    { create_selector = function() return selector end },
    { patterns = { pattern, { { "Op3" }, { "Op3" } } } },
  })[roll(4)]
end

-- Neighbours in a topological order, so that no group lies on a cycle.
local function random_groups(roll, graph, record)
  local nodes, groups = graph.nodes, {}
  for position = 1, #nodes - 1 do
    if roll(6) == 1 then groups[#groups + 1] = { nodes[position], nodes[position + 1] } end
  end
  record.groups = groups
  return groups
end

function strategies.cost_of(node) return #node.name / 2 end

-- The second result gets the `groups` that keep_together gave.
function strategies.random(roll)
  local strategy, record = random_selection(roll), {}
  local function review(subgraph)
    if roll(3) == 1 then subgraph.name = roll(2) == 1 and "n" or subgraph.nodes[1].name end
    return roll(4) > 1, { size = #subgraph.nodes }
  end
  local function maybe(value) return roll(3) == 1 and value or nil end
  strategy.op = roll(2) == 1 and "_device_op" or nil
  strategy.dedup_inputs = roll(2) == 1
  strategy.review_subgraph = maybe(review)
  strategy.grouping = maybe("fewest")
  strategy.cost_of = maybe(strategies.cost_of)
  strategy.min_cost, strategy.max_cost, strategy.max_count = maybe(roll(2)), maybe(roll(5) + 1), maybe(roll(4) - 1)
  strategy.max_weight_bytes = maybe(roll(12) * 4)
  strategy.keep_together = maybe(function(graph) return random_groups(roll, graph, record) end)
  strategy.trim = maybe({ "Op2", "split" })
  return strategy, record
end

-- Gives each operator of random.awkward_symbol a size, and two of its variables a weight.
function strategies.with_weights(sg, graph)
  for _, op in ipairs({ "Op1", "Op2", "Op3", "split", "_ones", "elemwise_add", "IdentityAttachKLSparseReg" }) do
    if not sg.op(op):get_attr("is_sized") then
      local shape = { #op % 3 + 1 }
      sg.op(op):set_attr("is_sized", true):set_attr("infer_shape", function() return { shape, shape, shape } end, 11)
      sg.op(op):set_attr("infer_type", function() return { "float32", "float32", "float32" } end, 11)
    end
  end
  return graph:set_params({ x3 = sg.Tensor.new({ 3 }), x4 = sg.Tensor.new({ 4 }) })
end

return strategies
