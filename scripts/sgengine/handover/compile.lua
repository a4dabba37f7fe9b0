-- Turns subgraphs into opaque nodes, as their strategies' `compile` says. It works on a copy of the run's last graph,
-- so the report and the pieces still have the subgraphs.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local pieces = require("sgengine.handover.pieces")
local tables = require("sgengine.util.tables")

local raise = fields.raise
local on_error = failure.handler(debug.getinfo(1, "S").source)

---What a subgraph node is to become.
---@class sg.Compiled
---@field op string
---@field attrs table<string, string> as the engine takes them
---@field positions integer[]? of the inputs that it keeps, in their new order

---@param subgraph sg.Subgraph
---@param node sg.Node that stands for it in the last graph
---@param inputs any
---@return integer[]
local function positions_of(subgraph, node, inputs)
  raise(fields.list_fault("the inputs", inputs))
  local position_of = {}
  for _, own in ipairs({ subgraph.inputs, node.inputs }) do
    for position, value in ipairs(own) do
      position_of[value] = position <= core.input_count(node) and position or nil
    end
  end
  return tables.map(inputs, function(value)
    return position_of[value] or error(("expected only inputs of the subgraph, got %s"):format(value), 0)
  end)
end

---@param graph sg.Graph
---@param op string
---@param attrs any
---@param input_count integer
---@return table<string, string>
local function encode_attrs(graph, op, attrs, input_count)
  raise(fields.type_fault("the attributes", attrs, "table"))
  local count_key, encoded = core.count_key(graph, op), {}
  if count_key then attrs = tables.merge({ [count_key] = input_count }, attrs) end
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    raise(fields.text_fault("an attribute's key", key))
    local text, fault = formats.of(graph).encode_attr(graph, op, key, attrs[key])
    raise(fault)
    encoded[key] = text
  end
  return encoded
end

---@param subgraph sg.Subgraph
---@param node sg.Node
---@param op any as are the rest: what the callback gave
---@param attrs any
---@param inputs any
---@return sg.Compiled?
local function read_answer(subgraph, node, op, attrs, inputs)
  -- After `return fits and op, attrs`, what follows false is no reason.
  if op == false then return core.note_not_compiled(subgraph, type(attrs) == "string" and attrs or "") end
  if op == nil then error("expected it to return an operator, or false to keep the subgraph", 0) end
  raise(fields.name_fault("the operator", op))
  local graph, positions = assert(core.node_place(node)), inputs ~= nil and positions_of(subgraph, node, inputs) or nil
  local count = positions and #positions or core.input_count(node)
  return { op = op, attrs = encode_attrs(graph, op, attrs or {}, count), positions = positions }
end

---@param value sg.Value
---@return boolean
local function is_unread(value) return not value or value.consumer_count == 0 and not value.is_output end

---A compiler has taken these weights into its own data, so the model need not hold them too.
---@param graph sg.Graph
---@param values sg.Value[] constants that have lost a reader
local function drop_unread(graph, values)
  for _, value in ipairs(values) do
    local node = value and core.value_graph(value) and value.node
    local is_needless = node and (not node.is_variable or core.has_weight(value) and not core.is_overridable(value))
    for _, output in ipairs(node and node.outputs or {}) do
      is_needless = is_needless and is_unread(output)
    end
    if is_needless then
      for _, input in ipairs(node.inputs) do
        values[#values + 1] = input or nil
      end
      graph:remove_node(node)
    end
  end
end

---@param twin sg.Node
---@param node sg.Node
---@param positions integer[]
---@return sg.Value[] constants that it read before
local function keep_inputs(twin, node, positions)
  local old, constants = twin.inputs, {}
  for position, input in ipairs(node.inputs) do
    core.remove_last_input(twin)
    if input.is_constant then constants[#constants + 1] = old[position] end
  end
  for position, old_position in ipairs(positions) do
    core.set_input(twin, position, old[old_position])
  end
  return constants
end

---@param twin sg.Node
---@param copy sg.Graph
---@param node sg.Node the twin's original, which has the facts
---@param compiled sg.Compiled
local function make_opaque(twin, copy, node, compiled)
  local outputs = twin.outputs
  for position, original in ipairs(node.outputs) do
    formats.of(copy).keep_type(outputs[position], original)
  end
  core.make_opaque(twin, compiled.op)
  local constants = compiled.positions and keep_inputs(twin, node, compiled.positions)
  for _, key in ipairs(tables.sorted_keys(compiled.attrs)) do
    core.set_attr(twin, key, compiled.attrs[key])
  end
  -- A body must keep its inputs, among which are its weights.
  if constants and not core.body_owner((assert(core.node_place(node)))) then drop_unread(copy, constants) end
end

---@param strategy sg.Strategy
---@param subgraph sg.Subgraph
---@param place sg.Place
---@param options table
---@return fun(twin: sg.Node, copy: sg.Graph)? edit
local function compile_one(strategy, subgraph, place, options)
  local node = assert(place.node)
  local function protected(action, ...)
    local ok, outcome = xpcall(action, on_error, ...)
    if not ok then
      failure.raise(outcome, strategy.compile, ("compile of strategy '%s', at %s"):format(strategy.name, subgraph))
    end
    return outcome
  end
  core.progress("compiling " .. subgraph.name)
  pieces.final_places[subgraph] = place
  local answer = protected(function() return table.pack(strategy.compile(subgraph, options)) end)
  pieces.final_places[subgraph] = nil
  local compiled = protected(read_answer, subgraph, node, table.unpack(answer, 1, 3))
  return compiled and function(twin, copy) protected(make_opaque, twin, copy, node, compiled) end
end

---@param run sg.core.Run
---@return sg.Place[] places whose models will have the names of the saved model, by which a runtime finds their ends
local function find_places(run)
  local places, flat = pieces.find_places(run)
  local saved_names, names = {}, pieces.output_names(run, flat)
  for position, output in ipairs(flat.outputs) do
    if not output.node.is_variable then saved_names[output] = saved_names[output] or names[position] end
  end
  for _, place in ipairs(places) do
    place.saved_names = saved_names
  end
  return places
end

---A value that has no name of its own would be called after the subgraph's node.
---@param twin sg.Node
---@param place sg.Place
local function keep_names(twin, place)
  for position, output in ipairs(twin.outputs) do
    core.rename_value(output, place.outputs[position].name)
  end
end

---@param run sg.core.Run that has ended
---@param job sg.Job
---@return sg.Graph
return function(run, job)
  local graph, strategies, subgraphs, is_subgraph_op, edits = run:graph(), {}, {}, {}, {}
  for _, step in ipairs(job.steps) do
    if step.compile then strategies[step.name] = step end
  end
  for _, subgraph in ipairs(run:subgraphs()) do
    subgraphs[subgraph.name] = subgraph
  end
  core.call_read_only(graph, function()
    for _, place in ipairs(find_places(run)) do
      local subgraph = subgraphs[place.name]
      local strategy = subgraph and strategies[subgraph.strategy]
      local replace = strategy and compile_one(strategy, subgraph, place, job.options)
      is_subgraph_op[place.node.op] = true
      edits[place.node] = function(twin, copy)
        keep_names(twin, place)
        if replace then replace(twin, copy) end
      end
    end
  end)
  local filter = core.op_filter(graph, is_subgraph_op)
  return filter and bodies.edited(graph, filter, function(node) return edits[node] end):copy() or graph:copy()
end
