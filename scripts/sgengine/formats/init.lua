-- Tells the folders below this one where the formats are. Each is loaded when a graph of it is first met.
local formats = require("sgengine.interfaces.formats")

function formats.load(name) return (require("sgengine.formats." .. name)) end
