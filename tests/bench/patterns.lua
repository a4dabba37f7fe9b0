-- Chains of up to three of the operators of make_graph.py.
local OPS = { "relu", "elemwise_add", "add_n" }

return { op = "Fused", patterns = { { OPS, { optional = true, table.unpack(OPS) }, { "relu", optional = true } } } }
