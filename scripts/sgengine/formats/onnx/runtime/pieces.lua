-- A piece has other outputs than its model, and may have fixed sizes where that had none. So ONNX Runtime may go
-- wrong on it where it did not on the model.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local disputes_of = require("sgengine.formats.onnx.runtime.disputes")
local guards = require("sgengine.formats.onnx.runtime.guards")
local inference = require("sgengine.inference")
local misfits = require("sgengine.formats.onnx.misfits")
local runtime = require("sgengine.formats.onnx.runtime")
local true_sizes = require("sgengine.formats.onnx.runtime.true_sizes")

---@param piece sg.Graph
---@return boolean
local function has_misfit(piece)
  local filter = core.op_filter(piece, function(op) return disputes_of[op] end)
  if not (core.has_bodies(piece) or filter and bodies.holds_op(piece, filter)) then return false end
  return misfits.of_fixed_sizes(piece) ~= nil
end

---@param input sg.Value of a piece
---@param outer sg.Value that it stands for
local function open_assumed_sizes(input, outer)
  local dtype, shape = core.declared_type(input)
  if not (dtype and shape) or core.has_weight(input) or core.dtype_class(dtype) == "container" then return end
  local in_file, sizes = inference.if_known(outer, "file_shape") or {}, shape --[[@as sg.Size[] ]]
  for axis, size in ipairs(sizes) do
    if math.type(size) and size ~= in_file[axis] then sizes[axis] = "?" end
  end
  core.declare(input, sizes, dtype)
end

---@param piece sg.Graph
---@param original sg.Graph that it was cut out of
---@param inputs sg.Value[] what its inputs stand for
---@return sg.Graph amended with the same inputs and outputs
return function(piece, original, inputs)
  piece = piece:copy()
  if has_misfit(piece) then
    for position, input in ipairs(piece.inputs) do
      open_assumed_sizes(input, inputs[position])
    end
    piece = piece:copy()
  end
  piece = true_sizes.add(runtime.with_sorted_axes(guards.inlined_if_needed(piece, original)), true)
  return guards.add(piece, original) and piece:copy() or piece
end
