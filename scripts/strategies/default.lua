-- MXNet's `default` back end. It takes the operators that -O op_names=... or a test hook names.
local sg = require("sgengine")

return sg.partitioner("default", { options = { op_names = {} } }):add_strategy("default", {
  supported_ops = function(node, options)
    return options.op_names[1] ~= nil and node:is(table.unpack(options.op_names)), "not in op_names"
  end,
})
