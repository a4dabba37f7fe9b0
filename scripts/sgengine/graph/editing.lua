-- The methods that change a graph's nodes and edges. They check what users pass, and the engine does the rest.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local tables = require("sgengine.util.tables")

local editing = { graph = {}, node = {} }

---@param node sg.Node
---@return sg.Graph
local function graph_of(node) return core.node_place(node) or core.fail("expected a node that has not been removed") end

---A node with one output may stand for that.
---@param caller string
---@param given any
---@return sg.Value
local function as_value(caller, given)
  local type_name = getmetatable(given)
  if type_name == "sg.Value" then return given end
  if type_name ~= "sg.Node" then core.fail(("%s: expected a value, got %s"):format(caller, type(given))) end
  local outputs = given.outputs
  if #outputs > 1 then core.fail(("%s: expected a value, but %s has %d outputs"):format(caller, given, #outputs)) end
  return outputs[1]
end

local STATES_STAY = "an edit cannot give a state another user, as their order would be unknown"

---@param caller string
---@param format sg.Format one that has states
---@param value sg.Value
local function refuse_state(caller, format, value)
  if format.is_state(value) then core.fail(("%s: '%s' is a state; %s"):format(caller, value.name, STATES_STAY)) end
end

---@param caller string
---@param format sg.Format
---@param given any
---@return sg.Value|false input false if it is absent
local function as_input(caller, format, given)
  if given == false and format.inputs_may_be_absent then return false end
  local value = as_value(caller, given)
  if format.is_state then refuse_state(caller, format, value) end
  return value
end

---@param caller string
---@param graph sg.Graph
---@param op string
---@param key any
---@param value any
---@return string
local function as_attr(caller, graph, op, key, value)
  fields.check(caller, fields.text_fault("an attribute's key", key))
  local text, fault = formats.of(graph).encode_attr(graph, op, key, value)
  fields.check(caller, fault)
  return text --[[@as string]]
end

---@param graph sg.Graph
---@param op string
---@param attrs table<string, any>
---@param input_count integer
---@return string[] keys_and_texts in turn
local function encode_attrs(graph, op, attrs, input_count)
  local count_key, encoded = core.count_key(graph, op), {}
  if count_key and attrs[count_key] == nil then attrs = tables.merge({ [count_key] = input_count }, attrs) end
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    encoded[#encoded + 1] = key
    encoded[#encoded + 1] = as_attr("graph:add_node", graph, op, key, attrs[key])
  end
  return encoded
end

---@param graph sg.Graph
---@param name string
---@param op string "null" makes an input of the graph
---@param inputs? (sg.Value|sg.Node)[]
---@param attrs? table<string, any>
---@param output_count? integer where the registry cannot tell
---@return sg.Node
function editing.graph.add_node(graph, name, op, inputs, attrs, output_count)
  local caller, format, values = "graph:add_node", formats.of(graph), {}
  fields.check(caller, fields.text_fault("the name", name) or fields.name_fault("the operator", op))
  if attrs ~= nil then fields.check_argument(caller, "the attributes", attrs, "table") end
  if output_count and (math.type(output_count) ~= "integer" or output_count < 1) then
    core.fail(caller .. ": expected 1 or more outputs")
  end
  inputs = inputs or {}
  fields.check(caller, fields.list_fault("the inputs", inputs))
  for position, given in ipairs(inputs) do
    values[position] = as_input(caller, format, given)
  end
  return core.add_node(graph, name, op, values, encode_attrs(graph, op, attrs or {}, #values), output_count)
end

---@param graph sg.Graph
---@param node sg.Node of any graph of the same model
---@param inputs (sg.Value|sg.Node|false)[]
---@return sg.Node
function editing.graph.copy_node(graph, node, inputs)
  local caller, format = "graph:copy_node", formats.of(graph)
  fields.check(caller, fields.object_fault("the node", node, "sg.Node") or fields.list_fault("the inputs", inputs))
  fields.check(caller, core.state_of(node) and ("%s uses a state; %s"):format(node, STATES_STAY))
  return core.copy_node(graph, node, tables.map(inputs, function(given) return as_input(caller, format, given) end))
end

---@param graph sg.Graph
---@param name string
---@param tensor sg.Tensor
---@return sg.Value
function editing.graph.add_constant(graph, name, tensor)
  local format = formats.of(graph)
  fields.check("graph:add_constant", fields.object_fault("the tensor", tensor, "sg.Tensor"))
  fields.check("graph:add_constant",
    not format.add_constant and ("%s has no constant nodes; use add_param"):format(format.title))
  return format.add_constant(graph, name, tensor)
end

---@param graph sg.Graph
---@param given sg.Value|sg.Node
---@param scale number
---@param zero_point? integer
---@param dtype? string
---@return sg.Value
function editing.graph.set_scale(graph, given, scale, zero_point, dtype)
  local caller, format = "graph:set_scale", formats.of(graph)
  local value = as_value(caller, given)
  fields.check(caller, not graph.traits.declares_quantization and ("%s has no scales on values"):format(format.title))
  fields.check(caller, core.value_graph(value) ~= graph and "expected a value of this graph")
  local is_settled = value.quantization or core.file_id(value.node)
  fields.check(caller, is_settled and ("expected a new value without a scale, got '%s'"):format(value.name))
  fields.check(caller, not (math.type(scale) and scale > 0 and scale < math.huge) and "expected a finite scale above 0")
  fields.check(caller, not math.tointeger(zero_point or 0) and "expected a whole number as the zero point")
  if dtype ~= nil then fields.check_argument(caller, "the type", dtype, "string") end
  return assert(format.quantize)(value, { scales = { scale }, zero_points = { zero_point or 0 } }, dtype)
end

---For each graph and name, the last number that was tried. It keeps unused_name quick where many nodes have one name.
---@type table<sg.Graph, table<string, integer>>
local last_numbers = setmetatable({}, { __mode = "k" })

---@param graph sg.Graph
---@param name string
---@return string name itself if no node has it, and else with a number, as in "name_1"
function editing.graph.unused_name(graph, name)
  fields.check_argument("graph:unused_name", "the name", name, "string")
  if not core.has_node_named(graph, name) then return name end
  last_numbers[graph] = last_numbers[graph] or {}
  local number = last_numbers[graph][name] or 1
  while core.has_node_named(graph, name .. "_" .. number) do
    number = number + 1
  end
  last_numbers[graph][name] = number
  return name .. "_" .. number
end

---@param graph sg.Graph
---@param old_value sg.Value|sg.Node
---@param new_value sg.Value|sg.Node
---@return sg.Graph
function editing.graph.replace(graph, old_value, new_value)
  local caller, format = "graph:replace", formats.of(graph)
  local old, new = as_value(caller, old_value), as_value(caller, new_value)
  if format.is_state then
    refuse_state(caller, format, old)
    refuse_state(caller, format, new)
  end
  local finish = format.before_replace(old, new)
  core.replace(graph, old, new)
  if finish then finish() end
  return graph
end

---@param graph sg.Graph
---@param node sg.Node
---@return sg.Graph
function editing.graph.remove_node(graph, node)
  fields.check("graph:remove_node", fields.object_fault("the node", node, "sg.Node"))
  if graph_of(node) ~= graph then core.fail("graph:remove_node: expected a node of this graph") end
  core.remove_node(node)
  return graph
end

---@param graph sg.Graph
---@param values (sg.Value|sg.Node)[]
---@return sg.Graph
function editing.graph.set_outputs(graph, values)
  fields.check("graph:set_outputs", fields.list_fault("the outputs", values))
  local outputs = tables.map(values, function(given) return as_value("graph:set_outputs", given) end)
  formats.of(graph).before_set_outputs(graph, outputs)
  core.set_outputs(graph, outputs)
  formats.of(graph).after_set_outputs(graph, outputs)
  return graph
end

---@param graph sg.Graph
---@param key string
---@param value any nil removes the attribute
---@return sg.Graph
function editing.graph.set_attr(graph, key, value)
  fields.check("graph:set_attr",
    fields.object_fault("its object", graph, "sg.Graph") or fields.name_fault("the key", key))
  fields.check("graph:set_attr", formats.of(graph).set_graph_attr(graph, key, value))
  return graph
end

---@param node sg.Node
---@param key string
---@param value any nil removes the attribute
---@return sg.Node
function editing.node.set_attr(node, key, value)
  local graph = graph_of(node)
  local format = formats.of(graph)
  fields.check("node:set_attr", fields.text_fault("an attribute's key", key) or format.attr_fault(node, key))
  core.set_attr(node, key, value ~= nil and as_attr("node:set_attr", graph, node.op, key, value) or nil)
  format.after_set_attr(node, key)
  return node
end

---@param node sg.Node
---@param name string
---@param count integer of its inputs
---@return integer
local function position_of(node, name, count)
  local names = {}
  for position = 1, count + 1 do
    local declared = core.input_role(node, position)
    if declared == name then return position end
    names[#names + 1] = declared
  end
  local advice = names[1] and "expected " .. table.concat(names, ", ") .. " or a position" or "expected a position"
  return core.fail(("node:set_input: %s has no input '%s' as its attributes stand; %s"):format(node, name, advice))
end

---An attribute that counted the node's inputs rightly goes on doing so.
---@param node sg.Node
---@param old_count integer
local function recount_inputs(node, old_count)
  local key = core.count_key(graph_of(node), node.op)
  if key and tonumber((core.setting(node, key))) == old_count then node:set_attr(key, core.input_count(node)) end
end

---@param node sg.Node
---@param position_or_name integer|string one past the last appends
---@param value sg.Value|sg.Node|false|nil nil removes the last input; false makes it absent, if the format has that
---@return sg.Node
function editing.node.set_input(node, position_or_name, value)
  local caller, format = "node:set_input", formats.of(graph_of(node))
  local count, position = core.input_count(node), position_or_name
  if type(position) == "string" then position = position_of(node, position, count) end
  local changes_count = value == nil or position == count + 1
  if changes_count then fields.check(caller, format.input_count_fault(node)) end
  if value ~= nil then
    local input = as_input(caller, format, value)
    format.before_set_input(node, position, input)
    core.set_input(node, position, input)
  else
    fields.check(caller, position ~= count and "expected a value; nil can remove only the last input")
    core.remove_last_input(node)
  end
  if changes_count then recount_inputs(node, count) end
  return node
end

---@param node sg.Node
---@param position integer
---@param body sg.Graph an edited copy of a body of the same model
---@return sg.Node
function editing.node.set_body(node, position, body)
  fields.check("node:set_body", fields.object_fault("the body", body, "sg.Graph"))
  core.set_body(node, position, body)
  return node
end

return editing
