-- Another partitioner for each seed. It takes nodes at random, so its subgraphs have every shape.
local sg = require("sgengine")

local function supports(node, options)
  math.randomseed(options.seed, #node.name * 131 + node.name:byte(-1) + 7 * node.name:byte(1))
  return math.random(10) <= 5 + options.seed % 4, options.seed % 5 == 0 and math.random(2) or nil
end

local function sometimes(period, bound)
  return function(options) return options.seed % period == 1 and bound or nil end
end

local function partitioner(name) return sg.partitioner(name, { options = { seed = 0 } }) end

partitioner("connected"):add_strategy("first", { supported_ops = supports, max_cost = sometimes(3, 4) })
partitioner("fewest"):add_strategy("first", { supported_ops = supports, grouping = "fewest", min_cost = sometimes(7, 3) })
partitioner("two")
  :add_strategy("first", { supported_ops = supports, grouping = "fewest", max_count = 2, trim = { "@view" } })
  :add_strategy("second", { supported_ops = { "@elementwise", "@view" }, grouping = "fewest" })
partitioner("reviewed"):add_strategy("first", {
  supported_ops = supports,
  grouping = "fewest",
  review_subgraph = function(subgraph) return #subgraph.nodes % 3 > 0, "no luck" end,
})
