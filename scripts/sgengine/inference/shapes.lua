-- Shapes as a kind of fact. In one that is not whole, `false` stands for a size that is not known.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")

---In ONNX, a size that is not fixed is a string.
---@alias sg.Shape integer[]

local shapes = { noun = "shape" }

---@param shape table
---@return string
function shapes.show(shape)
  local sizes = {}
  for axis, size in ipairs(shape) do
    sizes[axis] = size or "?"
  end
  return "(" .. table.concat(sizes, ", ") .. ")"
end

---@param shape table
---@return sg.Shape?
function shapes.whole(shape)
  local copy = {}
  for axis, size in ipairs(shape) do
    if not size then return nil end
    copy[axis] = size
  end
  return copy
end

---@param given any
---@return table?
function shapes.accept(given)
  if not given then return nil end
  if type(given) ~= "table" then error("expected its rule to give a list of shapes, each a list of sizes", 0) end
  local shape = {}
  for axis = 1, #given do
    local size = given[axis] and math.type(given[axis]) and math.tointeger(given[axis])
    if given[axis] and not (size and size >= 0) then
      error(("expected sizes to be whole numbers of 0 or more, got %s"):format(given[axis]), 0)
    end
    shape[axis] = size or false
  end
  return shape
end

---@param old table
---@param new table
---@return table?
function shapes.merge(old, new)
  if #old ~= #new then return nil end
  local merged = old
  for axis, size in ipairs(new) do
    if size and old[axis] and size ~= old[axis] then return nil end
    if size and not old[axis] then
      if merged == old then merged = table.move(old, 1, #old, 1, {}) end
      merged[axis] = size
    end
  end
  return merged
end

---MXNet writes an unknown size as -1, and outside its numpy mode an unknown size or shape as 0 or ().
---@param sizes any[]?
---@param solver sg.Solver
---@return table?
function shapes.from_attr(sizes, solver)
  local notes = core.notes(solver.graph)
  if notes.is_numpy == nil then notes.is_numpy = core.graph_attrs(solver.graph).is_np_shape == '["int",1]' end
  if not sizes or #sizes == 0 and not notes.is_numpy then return nil end
  local shape = {}
  for axis, size in ipairs(sizes) do
    shape[axis] = math.type(size) == "integer" and size >= (notes.is_numpy and 0 or 1) and size
  end
  return shape
end

---@param variable sg.Value
---@param solver sg.Solver
---@return table? shape that its file gives
function shapes.declared(variable, solver)
  local text = core.setting(variable.node, "__shape__")
  return text and text ~= "None" and shapes.from_attr(attr_text.read(text, "Shape"), solver) or nil
end

---A shape that the caller gave wins over the file's, but a weight must agree with either.
---@param variable sg.Value
---@param solver sg.Solver
---@return table?
function shapes.seed(variable, solver)
  local shape, weight =
    select(2, core.stated_type(variable)) or shapes.declared(variable, solver), core.weight(variable)
  if not weight then return shape end
  if not shape or shapes.merge(shape, weight.shape) then return weight.shape end
  local message = "input '%s': expected its weight to have shape %s, but it has %s"
  error(message:format(variable.name, shapes.show(shape), shapes.show(weight.shape)), 0)
end

---@param node sg.Node
---@param solver sg.Solver
---@return function?
function shapes.rule(node, solver) return solver:rule_of(node, "infer_shape") end

return shapes
