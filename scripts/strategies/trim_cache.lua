-- Makes a decoder give only its new keys and values, and not its whole cache. Each such output gains the ending ".new".
local sg = require("sgengine")

local SEQUENCE_AXIS = 2

---@param node sg.Node
---@return boolean
local function passes_on(node) return node:is("@identity", "@cast") or node:is("@concat") and not node.inputs[2] end

---A layer's new entries never depend on its old ones, so those have only the one reader, but for their sizes.
---@param value sg.Value|false|nil
---@return boolean
local function is_past(value)
  if not value then return false end
  local count = 0
  for _, reader in ipairs(value.consumers) do
    count = count + (reader.node:is("@shape") and 0 or 1)
  end
  if passes_on(value.node) then return count == 1 and is_past(value.node.inputs[1]) end
  return count == 1 and value.node.is_variable and not value.is_constant
end

---Adds nodes whose names start alike.
---@param graph sg.Graph
---@param stem string
---@return fun(op: string, inputs: any[], attrs: table?): sg.Value add where a list is a constant
local function adder(graph, stem)
  return function(op, inputs, attrs)
    for position, input in ipairs(inputs) do
      if type(input) == "table" then
        local tensor = sg.Tensor.new(input.is_scalar and {} or { #input }, "int64", { table.unpack(input) })
        inputs[position] = graph:add_param(graph:unused_name(stem .. "_constant"), tensor)
      end
    end
    return graph:add_node(graph:unused_name(stem .. "_" .. op), op, inputs, attrs).outputs[1]
  end
end

---With `last_positions`, each row of the batch has its new entries right after its own old ones.
---@param add function
---@param present sg.Value
---@param last_positions sg.Value
---@return sg.Value
local function entries_before(add, present, last_positions)
  local count = add("Gather", { add("Shape", { present.node.inputs[1] }), { 1 } })
  local ends = add("Add", { add("Cast", { last_positions }, { to = 7 }), { 1 } })
  local starts = add("Reshape", { add("Max", { add("Sub", { ends, count }), { 0 } }), { -1, 1, 1, 1 } })
  local steps = add("Range", { { 0, is_scalar = true }, add("Reshape", { count, {} }), { 1, is_scalar = true } })
  local positions, sizes = add("Add", { starts, add("Reshape", { steps, { 1, 1, -1, 1 } }) }), add("Shape", { present })
  local shape = add("Concat", { add("Gather", { sizes, { 0, 1 } }), count, add("Gather", { sizes, { 3 } }) },
    { axis = 0 })
  return add("GatherElements", { present, add("Expand", { positions, shape }) }, { axis = SEQUENCE_AXIS })
end

---@param graph sg.Graph
---@param add function
---@param present sg.Value
---@return sg.Value? new
local function new_entries(graph, add, present)
  local node = present.node
  if passes_on(node) then
    local new = new_entries(graph, add, node.inputs[1])
    return new and node:is("@cast") and add(node.op, { new, node.inputs[2] }, node.attrs) or new
  end
  if node:is("@concat") then return is_past(node.inputs[1]) and not node.inputs[3] and node.inputs[2] or nil end
  local meaning = node.meaning_name == "attention" and node.meaning or {}
  local past = present == meaning.present_key and meaning.past_key or
    present == meaning.present_value and meaning.past_value
  if not is_past(past) then return nil end
  if meaning.last_positions then return entries_before(add, present, meaning.last_positions) end
  local start = add("Gather", { add("Shape", { past }), { SEQUENCE_AXIS } })
  return add("Slice", { present, start, { math.maxinteger }, { SEQUENCE_AXIS } })
end

---@param graph sg.Graph
local function trim(graph)
  if not graph.traits.keeps_output_names then return false, "expected a format whose outputs have names" end
  -- After that, each output's value has the name that the file gives the output.
  local outputs, count = graph:set_outputs(graph.outputs).outputs, 0
  for position, output in ipairs(outputs) do
    local add = adder(graph, output.name)
    local new = new_entries(graph, add, output)
    if new then outputs[position], count = add("Identity", { new }):rename(output.name .. ".new"), count + 1 end
  end
  if count == 0 then
    return false, "found no output that is a cache with new entries after it; in a merged decoder, use --value first"
  end
  graph:set_outputs(outputs)
end

return sg.partitioner("trim_cache"):add_pass("trim_cache", trim)
