-- The methods that change a graph. They check what users pass, and note which nodes have changed, for
-- inference and for the checks at the end of a pass.
local attr_text = require("sgengine.util.attr_text")
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local tables = require("sgengine.util.tables")

local editing = { graph = {}, node = {} }

---@param graph sg.Graph
---@param node sg.Node
local function note_edit(graph, node)
  local notes = core.notes(graph)
  if notes.changed then notes.changed[node] = true end
  bodies.note_edit(notes, node)
  for _, state in pairs(notes.inferred or {}) do
    state.edited[#state.edited + 1] = node
  end
end

---Whether a variable is constant may depend on who reads it.
---@param graph sg.Graph
---@param values sg.Value[]
local function note_reads(graph, values)
  local state = (core.notes(graph).inferred or {}).kind
  for _, value in ipairs(state and values or {}) do
    if value and core.value_graph(value) and value.node.is_variable then table.insert(state.edited, value.node) end
  end
end

---@param node sg.Node
---@return sg.Graph
local function graph_of(node) return core.node_place(node) or core.fail("expected a node that has not been removed") end

---A node with one output may stand for that.
---@param caller string
---@param given any
---@return sg.Value
local function as_value(caller, given)
  if getmetatable(given) == "sg.Value" then return given end
  if getmetatable(given) ~= "sg.Node" then core.fail(("%s: expected a value, got %s"):format(caller, type(given))) end
  local outputs = given.outputs
  fields.check(caller, #outputs > 1 and ("expected a value, but %s has %d outputs"):format(given, #outputs) or nil)
  return outputs[1]
end

---@param caller string
---@param name string
---@param list any
---@param may_be_absent boolean? if so, `false` stays
---@return sg.Value[]
local function as_values(caller, name, list, may_be_absent)
  fields.check(caller, fields.list_fault(name, list))
  return tables.map(list, function(given) return not (may_be_absent and given == false) and as_value(caller, given) end)
end

---@param caller string
---@param graph sg.Graph
---@param op string
---@param key any
---@param value any
---@return string
local function as_attr(caller, graph, op, key, value)
  fields.check(caller, fields.text_fault("an attribute's key", key))
  local text, fault
  if graph.format == "onnx" then
    text, fault = require("sgengine.formats.onnx.attrs").encode(graph, op, key, value)
  else
    text, fault = fields.attr_text(("attribute '%s'"):format(key), value)
  end
  fields.check(caller, fault)
  return text --[[@as string]]
end

---@param graph sg.Graph
---@param op string
---@return string? key of the attribute that counts its inputs
local function count_key(graph, op)
  local record = graph.format == "mxnet" and select(2, core.notes(graph)).find_op(op)
  return record and not record.is_control_flow and record.key_var_num_args or nil
end

---@param graph sg.Graph
---@param name string
---@param op string "null" makes an input of the graph
---@param inputs? (sg.Value|sg.Node)[]
---@param attrs? table<string, any>
---@param output_count? integer where the registry cannot tell
---@return sg.Node
function editing.graph.add_node(graph, name, op, inputs, attrs, output_count)
  local caller = "graph:add_node"
  fields.check(caller, fields.text_fault("the name", name) or fields.name_fault("the operator", op))
  fields.check(caller, attrs ~= nil and fields.type_fault("the attributes", attrs, "table") or nil)
  fields.check(
    caller,
    (math.type(output_count or 1) ~= "integer" or (output_count or 1) < 1) and "expected 1 or more outputs"
  )
  local values = as_values(caller, "the inputs", inputs or {}, graph.format == "onnx")
  local all, texts = tables.merge({}, attrs or {}), {}
  local key = count_key(graph, op)
  if key and all[key] == nil then all[key] = #values end
  for _, attr in ipairs(tables.sorted_keys(all)) do
    tables.append(texts, { attr, as_attr(caller, graph, op, attr, all[attr]) })
  end
  local node = core.add_node(graph, name, op, values, texts, output_count)
  note_edit(graph, node)
  note_reads(graph, values)
  return node
end

---@param graph sg.Graph
---@param name string
---@return string name itself if no node has it, and else with a number, as in "name_1"
function editing.graph.unused_name(graph, name)
  fields.check_argument("graph:unused_name", "the name", name, "string")
  local notes, candidate = core.notes(graph), name
  notes.suffixes = notes.suffixes or {}
  -- Counting on from the last one keeps it quick where many nodes have one name.
  local number = notes.suffixes[name] or 0
  while core.has_node_named(graph, candidate) do
    notes.suffixes[name], number = number, number + 1
    candidate = name .. "_" .. number
  end
  return candidate
end

---@param shape sg.Shape?
---@param dtype string?
---@return table<string, string> attrs from which MXNet, too, learns them
function editing.declaration(shape, dtype)
  core.check_type(shape, dtype)
  return {
    __shape__ = shape and attr_text.write(tables.map(shape, math.tointeger)),
    __dtype__ = dtype and tostring(core.dtypes()[dtype].code),
  }
end

---@param graph sg.Graph
---@param name string
---@param shape sg.Shape?
---@param dtype string?
---@return sg.Value
local function add_onnx_input(graph, name, shape, dtype)
  local node = graph:add_node(name, "null")
  local ok, fault = pcall(core.declare, node.outputs[1], shape, dtype)
  if ok then return node.outputs[1] end
  graph:remove_node(node)
  error(fault, 0)
end

---@param graph sg.Graph
---@param name string
---@param shape? sg.Shape
---@param dtype? string
---@return sg.Value
function editing.graph.add_input(graph, name, shape, dtype)
  if graph.format == "onnx" then return add_onnx_input(graph, name, shape, dtype or shape and "float32") end
  local value = graph:add_node(name, "null", {}, editing.declaration(shape, dtype)).outputs[1]
  -- Outside MXNet's numpy mode, the attribute cannot say that a shape is a scalar's or is empty.
  if shape and (dtype or not shape[1] or math.min(table.unpack(shape)) == 0) then
    core.state_type(value, shape, dtype)
  end
  return value
end

---A variable that was added without a weight, as a port from C++ does it, gets this one.
---@param graph sg.Graph
---@param name string
---@param tensor sg.Tensor
---@param is_aux boolean
---@return sg.Value
local function add_weight(graph, name, tensor, is_aux)
  local attrs, node = editing.declaration(tensor.shape, tensor.dtype), type(name) == "string" and graph:get_node(name)
  local is_waiting = node and node.is_variable and not core.file_id(node) and not core.has_weight(node.outputs[1])
  if graph.format == "onnx" then
    node = is_waiting and node or graph:add_node(name, "null")
    core.declare(node.outputs[1], tensor.shape, tensor.dtype)
  elseif node and is_waiting then
    node:set_attr("__shape__", attrs.__shape__):set_attr("__dtype__", attrs.__dtype__)
  else
    node = graph:add_node(name, "null", {}, attrs)
  end
  core.set_weight(node.outputs[1], tensor, is_aux, true)
  return node.outputs[1]
end

---@param graph sg.Graph
---@param name string
---@param tensor sg.Tensor
---@return sg.Value
function editing.graph.add_param(graph, name, tensor)
  fields.check("graph:add_param", fields.object_fault("the weight", tensor, "sg.Tensor"))
  return add_weight(graph, name, tensor, false)
end

---@param graph sg.Graph
---@param name string
---@param shape sg.Shape
---@param dtype? string float32 by default
---@return sg.Value
function editing.graph.alloc_arg(graph, name, shape, dtype)
  return add_weight(graph, name, core.new_tensor(shape, dtype or "float32"), false)
end

---@param graph sg.Graph
---@param name string
---@param shape sg.Shape
---@param dtype? string
---@return sg.Value
function editing.graph.alloc_aux(graph, name, shape, dtype)
  return add_weight(graph, name, core.new_tensor(shape, dtype or "float32"), true)
end

---@param graph sg.Graph
---@param variable sg.Value
---@param tensor sg.Tensor
---@param is_aux boolean
function editing.set_weight(graph, variable, tensor, is_aux)
  local notes, old, node = core.notes(graph), core.weight(variable), variable.node
  local is_new = notes.changed ~= nil or old ~= nil and old ~= tensor
  -- MXNet would refuse the weight if the file went on saying another type.
  if is_new and core.setting(node, "__dtype__") and not (old and old.dtype == tensor.dtype) then
    node:set_attr("__dtype__", editing.declaration(nil, tensor.dtype).__dtype__)
  end
  if graph.format == "onnx" then core.declare(variable, tensor.shape, tensor.dtype) end
  -- A first weight changes what counts as constant everywhere.
  if notes.inferred and not old then notes.inferred.kind = nil end
  core.set_weight(variable, tensor, is_aux, is_new or select(2, core.weight(variable)))
  note_edit(graph, node)
end

---Those among the consumers that were added on the way to a new value.
---@param consumers { node: sg.Node }[]
---@param new sg.Value
---@return table<sg.Node, true>
local function added_ancestors(consumers, new)
  local oldest, found, queue = math.huge, { [new.node] = true }, { new.node }
  for _, consumer in ipairs(consumers) do
    if not core.file_id(consumer.node) then oldest = math.min(oldest, select(2, core.node_place(consumer.node))) end
  end
  for _, node in ipairs(oldest < math.huge and queue or {}) do
    for _, input in ipairs(node.inputs) do
      local producer = input and core.value_graph(input) and input.node
      if producer and not found[producer] and select(2, core.node_place(producer)) >= oldest then
        found[producer], queue[#queue + 1] = true, producer
      end
    end
  end
  return found
end

---@param graph sg.Graph
---@param old_value sg.Value|sg.Node
---@param new_value sg.Value|sg.Node
---@return sg.Graph
function editing.graph.replace(graph, old_value, new_value)
  local old, new = as_value("graph:replace", old_value), as_value("graph:replace", new_value)
  local consumers = old.consumers
  local spared = added_ancestors(consumers, new)
  core.replace(graph, old, new)
  for _, consumer in ipairs(consumers) do
    if spared[consumer.node] then core.set_input(consumer.node, consumer.position, old) end
    note_edit(graph, consumer.node)
  end
  note_reads(graph, { old, new })
  return graph
end

---@param graph sg.Graph
---@param node sg.Node
---@return sg.Graph
function editing.graph.remove_node(graph, node)
  fields.check("graph:remove_node", fields.object_fault("the node", node, "sg.Node"))
  fields.check("graph:remove_node", graph_of(node) ~= graph and "expected a node of this graph" or nil)
  local inputs = node.inputs
  core.remove_node(node)
  note_edit(graph, node)
  note_reads(graph, inputs)
  return graph
end

---@param graph sg.Graph
---@param values (sg.Value|sg.Node)[]
---@return sg.Graph
function editing.graph.set_outputs(graph, values)
  local outputs = as_values("graph:set_outputs", "the outputs", values)
  core.set_outputs(graph, outputs)
  -- ONNX's checker wants a type on every output.
  for _, output in ipairs(graph.format == "onnx" and outputs or {}) do
    if not core.declared_type(output) then pcall(function() core.declare(output, output.shape, output.dtype) end) end
  end
  return graph
end

---@param node sg.Node
---@param key string
---@param value any nil removes the attribute
---@return sg.Node
function editing.node.set_attr(node, key, value)
  local graph = graph_of(node)
  fields.check("node:set_attr", fields.text_fault("an attribute's key", key))
  local is_body = graph.format == "onnx"
    and bodies.of(node)[1]
    and not core.fits_body(node)
    and select(2, core.setting(node, key)) ~= "int"
  fields.check("node:set_attr", is_body and math.type(node.attrs[key]) and "expected no body; set_body changes one")
  core.set_attr(node, key, value ~= nil and as_attr("node:set_attr", graph, node.op, key, value) or nil)
  if node.is_variable and (key == "__shape__" or key == "__dtype__") then
    -- What the caller stated before would hide the attribute.
    local dtype, shape = core.stated_type(node.outputs[1])
    core.state_type(node.outputs[1], key ~= "__shape__" and shape or nil, key ~= "__dtype__" and dtype or nil)
    core.notes(graph).inferred = nil
  end
  note_edit(graph, node)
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

---@param node sg.Node
---@param position any
---@return sg.Value removed
local function remove_input(node, position)
  local inputs = node.inputs
  fields.check("node:set_input", position ~= #inputs and "expected a value; nil can remove only the last input")
  core.remove_last_input(node)
  return inputs[position]
end

---@param node sg.Node
---@param position_or_name integer|string one past the last appends
---@param value sg.Value|sg.Node|false|nil nil removes the last input; in ONNX, false makes it absent
---@return sg.Node
function editing.node.set_input(node, position_or_name, value)
  local graph = graph_of(node)
  local new = value ~= nil and as_values("node:set_input", "the value", { value }, graph.format == "onnx")[1]
  local count, position = core.input_count(node), position_or_name
  if type(position) == "string" then position = position_of(node, position, count) end
  local is_fixed = graph.format == "onnx" and bodies.of(node)[1] and (value == nil or position == count + 1)
  fields.check("node:set_input", is_fixed and "expected a node with a body to keep its number of inputs")
  local old = value == nil and remove_input(node, position) or value ~= nil and core.set_input(node, position, new)
  local key = core.input_count(node) ~= count and count_key(graph, node.op)
  if key and core.setting(node, key) == tostring(count) then
    core.set_attr(node, key, tostring(core.input_count(node)))
  end
  note_edit(graph, node)
  note_reads(graph, { new or old or nil, old or nil })
  return node
end

---@param node sg.Node
---@param position integer
---@param body sg.Graph an edited copy of a body of the same model
---@return sg.Node
function editing.node.set_body(node, position, body)
  fields.check("node:set_body", fields.object_fault("the body", body, "sg.Graph"))
  core.set_body(node, position, body)
  bodies.forget(node)
  note_edit(graph_of(node), node)
  return node
end

return editing
