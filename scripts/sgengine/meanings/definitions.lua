-- Each meaning's fields, with their defaults. docs/meanings.md says what they hold.
local axes = require("sgengine.meanings.axes")
local windows = require("sgengine.meanings.windows")

---Works out the fields that a node does not state.
---@alias sg.Completer fun(fields: table, node: sg.Node, hints: table)

---@class sg.MeaningDefinition
---@field fields table<string, true>
---@field complete sg.Completer?

---@type table<string, sg.MeaningDefinition>
local definitions = {}

---A reader gives false for an input that the node does not have.
---@param fields table
---@param node sg.Node
---@param positions table<string, integer> where each is by default
local function fill_inputs(fields, node, positions)
  local inputs = node.inputs
  for field, position in pairs(positions) do
    if fields[field] == nil then fields[field] = inputs[position] end
    fields[field] = fields[field] or nil
  end
end

---@param names string
---@param spec { fields: string?, defaults: table?, inputs: table<string, integer>?, complete: sg.Completer? }
local function define(names, spec)
  local definition, defaults = { fields = {} }, spec.defaults or {}
  for field in (spec.fields or ""):gmatch("%S+") do
    definition.fields[field] = true
  end
  for _, listed in ipairs({ defaults, spec.inputs or {} }) do
    for field in pairs(listed) do
      definition.fields[field] = true
    end
  end
  function definition.complete(fields, node, hints)
    for field, default in pairs(defaults) do
      if fields[field] == nil then fields[field] = default end
    end
    if spec.inputs then fill_inputs(fields, node, spec.inputs) end
    if spec.complete then spec.complete(fields, node, hints) end
  end

  for name in names:gmatch("%S+") do
    definitions[name] = definition
  end
end

local WINDOW = "kernel strides dilations pads auto_pad activation"
local LAYER, NORM = { weight = 2, bias = 3 }, { scale = 2, bias = 3 }
local CONVOLUTION = { channels_last = false, groups = 1 }

define("convolution", { fields = WINDOW, defaults = CONVOLUTION, inputs = LAYER, complete = windows.sliding })
define("transposed_convolution",
  { fields = WINDOW .. " output_padding", defaults = CONVOLUTION, inputs = LAYER, complete = windows.transposed })
define("max_pool sum_pool lp_pool",
  { fields = WINDOW, defaults = { channels_last = false, rounds_up = false }, complete = windows.sliding })
define("average_pool", {
  fields = WINDOW,
  defaults = { channels_last = false, rounds_up = false, counts_padding = false },
  complete = windows.sliding,
})
define("global_max_pool global_average_pool", { defaults = { channels_last = false } })

define("matmul", { defaults = { transpose_a = false, transpose_b = false } })
define("quantized_matmul", { fields = "bits block_size bias", defaults = { transpose_a = false, transpose_b = false } })
define("fully_connected", {
  fields = "activation joins_rows",
  defaults = { transpose_a = false, transpose_b = false, flattens = false, alpha = 1, beta = 1 },
  inputs = LAYER,
})

define("batch_norm", {
  fields = "epsilon",
  defaults = { axis = 1 },
  inputs = { scale = 2, bias = 3, mean = 4, variance = 5 },
  complete = axes.one,
})
define("instance_norm", { fields = "epsilon", inputs = NORM })
define("group_norm", { fields = "epsilon groups", inputs = NORM })
define("layer_norm rms_norm", { fields = "epsilon axes", inputs = NORM, complete = axes.layer_norm })
define("skip_layer_norm skip_rms_norm",
  { fields = "epsilon axes bias skip_bias sum", inputs = { skip = 2, scale = 3 }, complete = axes.layer_norm })
define("softmax log_softmax", { fields = "axis dtype", defaults = { temperature = 1 }, complete = axes.softmax })
define("reduce_sum reduce_mean reduce_max reduce_min reduce_product",
  { fields = "axes", defaults = { keeps_axes = false }, complete = axes.reduction })

define("attention", {
  fields = "heads key_heads last_positions",
  defaults = { past_key = false, past_value = false, present_key = false, present_value = false },
})
define("rotary", { fields = "cos sin positions", defaults = { is_interleaved = false } })
define("mixture_of_experts", { fields = "chosen", inputs = { router = 2 } })
define("gelu", { fields = "bias", defaults = { uses_tanh = false } })
define("swish", { defaults = { alpha = 1 } })

define("reshape", { fields = "sizes new_axes", defaults = { allows_zero = false }, complete = axes.reshape })
define("transpose", { fields = "order", complete = axes.transpose })
define("concat", { fields = "axis", complete = axes.one })
define("gather", { fields = "axis batch_axes", complete = axes.one })
define("quantized_gather", { fields = "axis bits block_size", complete = axes.one })
define("split", { fields = "axis", defaults = { drops_axis = false }, complete = axes.one })
define("slice", { fields = "starts ends axes steps", complete = axes.slice })
define("pad", { fields = "pads", defaults = { mode = "constant" }, complete = axes.pad })
define("expand", { fields = "sizes" })
define("dropout", {
  defaults = { drops = "in_training" },
  complete = function(fields, _, hints)
    if hints.unless_false and (axes.numbers_in(hints.unless_false) or {})[1] ~= 0 then fields.drops = "maybe" end
  end,
})

define("add subtract multiply divide power maximum minimum", { fields = "number", defaults = { is_reversed = false } })
define("remainder", { defaults = { follows_dividend = false } })
define([[
  cumulative_sum identity constant tile one_hot cast loop negate logical_and logical_or where is_nan clip abs square
  sqrt rsqrt reciprocal exp log erf sin cos tanh sigmoid relu
]], {})

define("quantize dequantize", { fields = "axis block_size", inputs = { scale = 2, zero_point = 3 }, complete = axes.one })
define("branch", { fields = "condition then_body else_body" })

return definitions
