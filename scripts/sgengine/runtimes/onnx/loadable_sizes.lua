-- A piece may have fixed sizes where its model had none. So ONNX Runtime may refuse it, though it loads the model.
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local misfits = require("sgengine.formats.onnx.misfits")

---@param input sg.Value of a piece
---@param outer sg.Value that it stands for
---@return sg.Size[]? shape without the sizes that only --shape and --dim fix; nil if it has none of those
local function without_assumed_sizes(input, outer)
  local dtype, declared = core.declared_type(input)
  if not (dtype and declared) or core.has_weight(input) or core.dtype_class(dtype) == "container" then return nil end
  local in_file, shape, has_changed = inference.if_known(outer, "file_shape") or {}, {}, false
  for axis, size in ipairs(declared) do
    local is_assumed = math.type(size) and size ~= in_file[axis]
    shape[axis], has_changed = is_assumed and "?" or size, has_changed or is_assumed
  end
  return has_changed and shape or nil
end

---@param piece sg.Graph which it may edit
---@param inputs sg.Value[] what its inputs stand for
---@return sg.Graph piece with open sizes, if the runtime could not load it with the assumed ones
return function(piece, inputs)
  local opened = {}
  for position, input in ipairs(piece.inputs) do
    opened[input] = without_assumed_sizes(input, inputs[position])
  end
  if not (next(opened) and misfits.of_fixed_sizes(piece)) then return piece end
  for _, input in ipairs(piece.inputs) do
    if opened[input] then core.declare(input, opened[input], (core.declared_type(input))) end
  end
  return piece:copy()
end
