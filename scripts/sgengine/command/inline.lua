-- sgengine inline
local core = require("sgengine.core")
local paths = require("sgengine.command.paths")

---@param request sg.command.Request
return function(request) core.save(paths.read_graph(request.graph):inline(), paths.target(request.output)) end
