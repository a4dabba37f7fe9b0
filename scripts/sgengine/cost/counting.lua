-- The FLOPs of each meaning, and what the formats' further rules are made of.
-- A rule gets a node and the shapes of its inputs and outputs.
local tables = require("sgengine.util.tables")

local counting = {}

---@alias sg.FlopsRule fun(node: sg.Node, inputs: integer[][], outputs: integer[][]): number?

---It is a float, as the count of a large model may pass any integer.
---@param shape integer[]
---@param first integer? of the axes that count
---@return number
function counting.elements(shape, first)
  local count = 1.0
  for axis = first or 1, #shape do
    count = count * shape[axis]
  end
  return count
end

local elements = counting.elements

---@param shape integer[]
---@return integer
function counting.last(shape) return shape[#shape] end

---@type sg.FlopsRule
function counting.each_output(_, _, outputs) return elements(outputs[1]) end

---@type sg.FlopsRule
function counting.each_input(_, inputs) return elements(inputs[1]) end

---Each element of the result is a sum over the last axis of the first input.
---@type sg.FlopsRule
function counting.product(_, inputs, outputs) return 2 * elements(outputs[1]) * counting.last(inputs[1]) end

---@param position integer of the weight, whose first axis is that of the output's channels
---@return sg.FlopsRule
function counting.convolution(position)
  return function(_, inputs, outputs) return 2 * elements(outputs[1]) * elements(inputs[position], 2) end
end

---@param key string? the attribute that has the window where no meaning has; without one, it is the whole input
---@return sg.FlopsRule
function counting.pooling(key)
  return function(node, inputs, outputs)
    local meaning, window = node.meaning, nil
    if meaning then
      window = meaning.kernel
    elseif key and not node:param("global_pool") then
      window = node:param(key)
    end
    if not (window and window[1]) then return elements(inputs[1]) end
    return elements(outputs[1]) * elements(window)
  end
end

---A member of a meaning's group may lack the meaning, and then its work is not known.
---@param count fun(meaning: sg.Meaning, data: integer[], weight: integer[], result: integer[]): number
---@return sg.FlopsRule
local function by_meaning(count)
  return function(node, inputs, outputs)
    local meaning, weight = node.meaning, nil ---@type sg.Meaning?, any
    if not meaning then return nil end
    for position, input in ipairs(node.inputs) do
      if input == meaning.weight then weight = inputs[position] end
    end
    return count(meaning, inputs[1], weight, outputs[1])
  end
end

local ELEMENTWISE = [[
  @elementwise @broadcast @activation @normalization @random @batch_norm @instance_norm @group_norm @layer_norm
  @rms_norm @softmax @log_softmax @cast @quantize @dequantize @add @subtract @multiply @divide @power @negate @maximum
  @minimum @logical_and @logical_or @where @is_nan @clip @abs @square @sqrt @rsqrt @reciprocal @exp @log @erf @sin
  @cos @tanh @sigmoid @relu @remainder @cumulative_sum @gelu @swish @rotary @skip_layer_norm @skip_rms_norm
  @quantized_gather
]]

local OF_MEANINGS = {
  ["@convolution @transposed_convolution"] = by_meaning(function(meaning, data, weight, result)
    if meaning.name == "convolution" then return 2 * elements(result) * elements(weight, 2) end
    return 2 * elements(data) * elements(weight, 2)
  end),
  ["@matmul @quantized_matmul"] = by_meaning(function(meaning, data, _, result)
    return 2 * elements(result) * data[meaning.transpose_a and #data - 1 or #data]
  end),
  ["@fully_connected"] = by_meaning(function(meaning, _, weight, result)
    return 2 * elements(result) * weight[meaning.transpose_b and #weight or 1]
  end),
  ["@max_pool @average_pool @sum_pool @lp_pool @global_max_pool @global_average_pool"] = counting.pooling(),
  ["@reduction @reduce_sum @reduce_mean @reduce_max @reduce_min @reduce_product"] = counting.each_input,
  ["@identity @constant @reshape @shape @transpose @concat @split @gather @slice @pad @tile @expand @dropout"] = 0,
  [ELEMENTWISE] = counting.each_output,
}

---@param rules table<string, sg.FlopsRule|number> a format's own; each key lists operators and groups
---@param full_name fun(name: string): string as the registry has it
---@return table<string, sg.FlopsRule|number> by operator or group
function counting.by_name(rules, full_name)
  local all = {}
  for names, rule in pairs(tables.merge(rules, OF_MEANINGS)) do
    for name in names:gmatch("%S+") do
      all[name:find("^@") and name or full_name(name)] = rule
    end
  end
  return all
end

return counting
