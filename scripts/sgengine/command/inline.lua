-- sgengine inline
local input = require("sgengine.command.input")
local output = require("sgengine.command.output")

---@param request sg.command.Request
return function(request) output.save({ { input.read_graph(request):inline(), request.output } }) end
