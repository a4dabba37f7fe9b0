-- The same through a function.
return { op = "Fused", supported_ops = function(node) return node.op ~= "sin" end }
