-- Gives each reader of a DequantizeLinear its own copy, so that sg.qdq_groups can hold the two together.
local sg = require("sgengine")

return sg.partitioner("copy_dequantize"):add_pass("copy_dequantize", sg.copy_dequantize)
