-- sgengine inline
local core = require("sgengine.core")
local input = require("sgengine.command.input")

---@param request sg.command.Request
return function(request) core.save(input.read_graph(request):inline(), request.output ~= "-" and request.output) end
