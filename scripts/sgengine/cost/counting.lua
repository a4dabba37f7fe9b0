-- What the formats' rules for FLOPs are made of. A rule gets a node and the shapes of its inputs and outputs.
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

---@type sg.FlopsRule
function counting.transposed_convolution(_, inputs) return 2 * elements(inputs[1]) * elements(inputs[2], 2) end

---@param key string the attribute that has the window; without it, the window is the whole input
---@return sg.FlopsRule
function counting.pooling(key)
  return function(node, inputs, outputs)
    local window = not node:param("global_pool") and node:param(key)
    if not (window and window[1]) then return elements(inputs[1]) end
    return elements(outputs[1]) * elements(window)
  end
end

---@param rules table<string, sg.FlopsRule|number> each key lists operators and groups
---@param full_name fun(name: string): string as the registry has it
---@return table<string, sg.FlopsRule|number> by operator or group
function counting.by_name(rules, full_name)
  local all = {}
  for names, rule in pairs(rules) do
    for name in names:gmatch("%S+") do
      all[name:find("^@") and name or full_name(name)] = rule
    end
  end
  return all
end

return counting
