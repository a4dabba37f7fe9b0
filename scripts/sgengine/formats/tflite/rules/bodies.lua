-- The rule of nodes with bodies, for shapes and types alike.
local core = require("sgengine.core")

---A loop may change the sizes that its body declares as open.
---@param input sg.Value of a body
---@param shape sg.Size[]? of what the node hands in
---@return sg.Size[]?
local function entering_shape(input, shape)
  local declared = select(2, core.declared_type(input)) or {}
  for axis in ipairs(shape or {}) do
    if shape and not math.type(declared[axis] or 0) then shape[axis] = "?" end
  end
  return shape
end

---A body declares all its values, as a graph does. Only an assumed size makes those shapes untrue.
---@param node sg.Node
---@param solver sg.Solver
---@return any[]? outputs
return function(node, _, _, solver)
  local bodies = assert(core.bodies(node))
  if core.fits_body(node) then return (solver:through(bodies[1], solver:partial(node.inputs), {})) end
  local is_resized = solver.aspect ~= "dtype" and core.has_resized_inputs((assert(core.node_place(node))))
  for _, body in ipairs(bodies) do
    local outer, given = solver:partial(node.inputs), {}
    for place, input in ipairs(is_resized and body.inputs or {}) do
      given[place] = entering_shape(input, outer[node.op == "IF" and place + 1 or place])
    end
    solver:through(body, given, {})
  end
  return nil
end
