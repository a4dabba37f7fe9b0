-- Completes the fields of a window that slides over its input, as that of a convolution or a pool does.
local inference = require("sgengine.inference")

local windows = {}

---@param value sg.Value|false|nil an input, or a convolution's weight
---@param channels_last boolean
---@return sg.Size[]? sizes without those of the batch and the channels
local function spatial_sizes(value, channels_last)
  local shape = value and inference.if_known(value, "shape")
  if not shape then return nil end
  return channels_last and table.move(shape, 2, #shape - 1, 1, {}) or table.move(shape, 3, #shape, 1, {})
end

---@param list any[]?
---@param count integer
---@param default integer
---@return integer[]
local function filled(list, count, default)
  local items = {}
  for position = 1, count do
    items[position] = list and list[position] or default
  end
  return items
end

---@param fields table
---@return integer[]? kernel nil unless all its sizes are known
local function kernel_of(fields)
  local kernel = fields.kernel or spatial_sizes(fields.weight, fields.channels_last)
  for _, size in ipairs(kernel or {}) do
    if not math.type(size) then return nil end
  end
  return kernel
end

---@param fields table
---@param axis integer
---@return integer reach the size of the kernel with its dilation
local function reach_of(fields, axis) return (fields.kernel[axis] - 1) * fields.dilations[axis] + 1 end

---@param mode string?
---@param total integer
---@return integer before how much of it goes at the beginning
local function share_before(mode, total)
  if mode == "same_at_end" then return 0 end
  return assert(math.tointeger((math.modf((mode == "same_upper" and total or total + 1) / 2))))
end

---@param fields table
---@param node sg.Node
---@param total_for fun(axis: integer, size: integer?): integer? of the padding at both ends
---@param hints table see windows.sliding
---@return integer[]? pads nil if they depend on a size that is not fixed
local function automatic_pads(fields, node, total_for, hints)
  local pads, count, sizes = {}, #fields.kernel, spatial_sizes(node.inputs[1], fields.channels_last) or {}
  for axis = 1, count do
    local size = math.type(sizes[axis] or "") and sizes[axis] --[[@as integer?]]
    local total = fields.strides[axis] > 0 and total_for(axis, size)
    if not total then return nil end
    local before = share_before(fields.auto_pad, total)
    if total < 0 and hints.slack then
      -- No window reaches the places that are left over at the end, unless its dilation was not counted.
      local after = hints.pads_undilated and fields.dilations[axis] > 1 and total - before or 0
      pads[axis], pads[axis + count] = math.min(0, share_before(fields.auto_pad, total + hints.slack)), after
    else
      pads[axis], pads[axis + count] = before, total - before
    end
  end
  return pads
end

---@param fields table
---@return boolean is_known whether the kernel is, without which the lists have no length
local function fill_lists(fields)
  fields.kernel = kernel_of(fields)
  if not fields.kernel then return false end
  local count = #fields.kernel
  fields.strides, fields.dilations = filled(fields.strides, count, 1), filled(fields.dilations, count, 1)
  fields.pads = filled(fields.pads, 2 * count, 0)
  return true
end

---Automatic padding gives one window for each stride that starts in the input. If the windows then leave places over,
---a runtime may skip some at the beginning, but for the `slack` of its hints.
---@type sg.Completer
function windows.sliding(fields, node, hints)
  if not (fill_lists(fields) and fields.auto_pad) then return end
  fields.pads = automatic_pads(fields, node, function(axis, size)
    local stride, reach = fields.strides[axis], hints.pads_undilated and fields.kernel[axis] or reach_of(fields, axis)
    if stride == 1 then return reach - 1 end
    return size and math.max(hints.slack and math.mininteger or 0, reach - 1 - (size - 1) % stride)
  end, hints)
end

---Its pads are what is cut off the result. Automatic ones leave a stride for each place of the input.
---@type sg.Completer
function windows.transposed(fields, node, hints)
  if not fill_lists(fields) then return end
  local count, wanted = #fields.kernel, hints.output_sizes
  fields.output_padding = filled(fields.output_padding, count, 0)
  if not (fields.auto_pad or wanted) then return end
  wanted = wanted and { table.unpack(wanted, #wanted - count + 1) }
  fields.pads = automatic_pads(fields, node, function(axis, size)
    local stride = fields.strides[axis]
    local overhang = reach_of(fields, axis) + fields.output_padding[axis] - stride
    if not wanted then return math.max(0, overhang) end
    return size and wanted[axis] and size * stride + overhang - wanted[axis]
  end, {})
end

return windows
