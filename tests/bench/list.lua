-- The supported operators of make_graph.py, matched in C.
return { op = "Fused", supported_ops = { "relu", "elemwise_add", "add_n" } }
