-- Tells the folders below this one where the runtimes are. Each is called after the format that it runs.
local runtimes = require("sgengine.interfaces.runtimes")

function runtimes.load(name) return (require("sgengine.runtimes." .. name)) end
