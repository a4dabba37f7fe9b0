-- For the amendments that put a node behind a value, or take one away.
local core = require("sgengine.core")

---The new value takes the place, the name and the declaration of the old.
---@param graph sg.Graph
---@param old sg.Value
---@param new sg.Value
return function(graph, old, new)
  core.rename_value(new, old.name)
  core.copy_declaration(new, old)
  core.replace(graph, old, new)
end
