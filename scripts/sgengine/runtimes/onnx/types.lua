-- Nothing infers a type through a function that holds an operator without a schema, so the outputs of such a
-- call must be declared. ONNX Runtime needs that for custom operators, and the checker for com.microsoft too.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local schema_types = require("sgengine.formats.onnx.rules.schema_types")
local tables = require("sgengine.util.tables")

local types = {}

---@type table<string, string>? the words of each operator's schema
local output_types

---@param node sg.Node
---@param index integer of an output
---@return integer? position of the input that always has its type
local function typing_input(node, index)
  output_types = output_types or core.output_types()
  local sources = schema_types.read(output_types[core.op_key(node)] or "?")
  return math.tointeger(sources[math.min(index, #sources)])
end

---@param node sg.Node
---@param position integer
---@param alike sg.Value[] gets the values that must have the type of that input
local function add_alike_at_reader(node, position, alike)
  if core.fits_body(node) then return table.insert(alike, bodies.of(node)[1].inputs[position]) end
  if schema_types.has_one_type(node) then
    position = 1
    for _, input in ipairs(node.inputs) do
      alike[#alike + 1] = input or nil
    end
  end
  for index, output in ipairs(node.outputs) do
    if output and typing_input(node, index) == position then alike[#alike + 1] = output end
  end
end

---@param value sg.Value
---@return sg.Value[] values next to it that must have its type
local function alike_values(value)
  local node, graph, alike = value.node, core.value_graph(value), {}
  if core.fits_body(node) then
    alike[1] = bodies.of(node)[1].outputs[value.index]
  elseif node.is_variable then
    alike[1] = bodies.outer_value(value)
  else
    alike[1] = node.inputs[typing_input(node, value.index) or 0] or nil
  end
  for _, consumer in ipairs(value.consumers) do
    add_alike_at_reader(consumer.node, consumer.position, alike)
  end
  local owner = value.is_output and core.body_owner(graph)
  if not (owner and core.fits_body(owner)) then return alike end
  for position, output in ipairs(graph.outputs) do
    if output == value then alike[#alike + 1] = owner.outputs[position] or nil end
  end
  return alike
end

---Inference goes only forwards, but the readers of a custom operator often settle its types.
---@param value sg.Value
---@param known table<sg.Value, string|false> the answers so far
---@return string?
function types.settled(value, known)
  local met, is_met, dtype = { value }, { [value] = true }, nil
  for _, each in ipairs(met) do
    dtype = known[each]
    if dtype == nil then dtype = inference.if_known(each, "dtype") end
    if dtype ~= nil then break end
    tables.append_new(met, alike_values(each), is_met)
  end
  for _, each in ipairs(met) do
    known[each] = dtype or false
  end
  return dtype or nil
end

---The operators that ONNX Runtime keeps in ONNX's own domain are unknown to the checker too.
---@param op string
---@return boolean
local function may_lack_schema(op)
  local record = core.find_op(op:find(":") and op or "onnx:" .. op)
  return op ~= "sgengine:Subgraph" and not (record and record.output_types)
end

---@param call sg.Node
---@param known table<sg.Value, string|false>
---@return table<integer, string> dtypes by position, of the outputs that can be declared but are not
local function undeclared_outputs(call, known)
  local dtypes = {}
  for position, output in ipairs(call.outputs) do
    local dtype = output and not core.declared_type(output) and types.settled(output, known)
    if dtype and core.dtype_class(dtype) ~= "container" then dtypes[position] = dtype end
  end
  return dtypes
end

---@param graph sg.Graph
---@return sg.Graph amended or the graph itself
function types.declare_at_calls(graph)
  local filter, known = core.op_filter(graph, may_lack_schema), {}
  if not filter then return graph end
  return bodies.edited(graph, filter, function(node)
    if not (core.is_new_call(node) and bodies.holds_op(bodies.of(node)[1], filter)) then return nil end
    local dtypes = undeclared_outputs(node, known)
    return next(dtypes)
      and function(twin)
        for _, position in ipairs(tables.sorted_keys(dtypes)) do
          core.declare(twin.outputs[position], nil, dtypes[position])
        end
      end
  end)
end

return types
