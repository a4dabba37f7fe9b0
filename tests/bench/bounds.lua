-- Every bound that needs no weights, with trimming.
return {
  supported_ops = { "relu", "elemwise_add", "add_n" },
  cost_of = function(node) return node.op == "relu" and 1 or 2 end,
  min_cost = 2,
  max_cost = 50,
  max_count = 100000,
  trim = { "add_n" },
}
