-- Tells the lower floors where the runtimes are. Each folder here is called after the format that its runtime runs.
local runtimes = require("sgengine.interfaces.runtimes")

function runtimes.load(name) return (require("sgengine.runtimes." .. name)) end
