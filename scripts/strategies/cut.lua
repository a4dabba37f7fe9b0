-- Takes what lies between named values as one subgraph.
-- Try: sgengine run cut GRAPH -O inputs=a,b -O outputs=c --split DIR
local sg = require("sgengine")

local MOST_NAMES_SHOWN = 4

---@param names string[]
---@return string text such as "'a'", or "16 values: 'a', 'b', 'c', 'd' and 12 more"
local function listed(names)
  local text = ("'%s'"):format(table.concat(names, "', '", 1, math.min(#names, MOST_NAMES_SHOWN)))
  if #names <= MOST_NAMES_SHOWN then return text end
  return ("%d values: %s and %d more"):format(#names, text, #names - MOST_NAMES_SHOWN)
end

---@param graph sg.Graph
---@param name string
---@return boolean whether one of its own values or nodes has that name
local function has_name(graph, name)
  for _, node in ipairs(graph.nodes) do
    for _, value in ipairs(node.outputs) do
      if value and (value.name == name or node.name == name) then return true end
    end
  end
  return false
end

---@param graph sg.Graph
---@param name string
---@return string? place such as "body 2 of node 'a' (If), in body 1 of node 'b' (Loop)"
local function find_in_bodies(graph, name)
  for _, node in ipairs(graph.nodes) do
    for position, body in ipairs(node.bodies) do
      local is_here = has_name(body, name)
      local deeper = not is_here and find_in_bodies(body, name)
      if is_here or deeper then
        return ("%sbody %d of %s"):format(deeper and deeper .. ", in " or "", position, node)
      end
    end
  end
  return nil
end

---@param graph sg.Graph
---@param names string[] that stand for none of its own values
---@return string
local function why_missing(graph, names)
  local name, others = names[1], table.move(names, 2, #names, 1, {})
  local more = others[1] and "; the top level also lacks " .. listed(others) or ""
  local place = find_in_bodies(graph, name)
  if place then return ("'%s' is in %s, but a cut takes only values of the top level%s"):format(name, place, more) end
  return ("no value is called '%s', nor any node with one output%s"):format(name, more)
end

---@param graph sg.Graph
---@param names string with commas between them
---@return sg.Value[]? values nil if there are no names
local function find_values(graph, names)
  if names == "" then return nil end
  local is_wanted, found, values, missing = {}, {}, {}, {}
  for name in names:gmatch("[^,]+") do
    is_wanted[name] = true
  end
  for _, node in ipairs(graph.nodes) do
    for _, value in ipairs(node.outputs) do
      if value and is_wanted[value.name] then
        if found[value.name] then error(("several values are called '%s'"):format(value.name), 0) end
        found[value.name] = value
      end
    end
  end
  for name in names:gmatch("[^,]+") do
    local node = not found[name] and graph:get_node(name)
    local value = found[name] or node and #node.outputs == 1 and node.outputs[1]
    table.insert(value and values or missing, value or name)
  end
  if missing[1] then error(why_missing(graph, missing), 0) end
  return values
end

---Walks back from the outputs, as far as the inputs.
---@param outputs sg.Value[]
---@param is_input table<sg.Value, true>
---@return table<sg.Node, true> is_inside
---@return string[] reached the inputs of the model that it met
local function find_between(outputs, is_input)
  local is_inside, is_met, reached, waiting = {}, {}, {}, table.move(outputs, 1, #outputs, 1, {})
  for _, value in ipairs(waiting) do
    local node = value.node
    if not (is_input[value] or is_met[node]) then
      is_met[node] = true
      if not node.is_variable then is_inside[node] = true end
      if node.is_variable and not value.is_constant then reached[#reached + 1] = value.name end
      for _, input in ipairs(node.inputs) do
        waiting[#waiting + 1] = input or nil
      end
    end
  end
  return is_inside, reached
end

---@param value sg.Value|false
---@param is_inside table<sg.Node, true>
---@return { node: sg.Node, position: integer }[]
local function readers_outside(value, is_inside)
  local readers = {}
  if not value then return readers end
  for _, consumer in ipairs(value.consumers) do
    if not is_inside[consumer.node] then readers[#readers + 1] = consumer end
  end
  return readers
end

---@param node sg.Node
---@param is_inside table<sg.Node, true>
---@param is_shared table<sg.Node, true>
---@return boolean inside whether it has a reader there
---@return boolean outside the same, or one that will get a copy there
local function where_read(node, is_inside, is_shared)
  local inside, outside = false, false
  for _, value in ipairs(node.outputs) do
    for _, consumer in ipairs(value and value.consumers or {}) do
      inside = inside or is_inside[consumer.node] or false
      outside = outside or not is_inside[consumer.node] or is_shared[consumer.node] or false
    end
  end
  return inside, outside
end

---A constant that other nodes read too would become an output, so they are to get a copy of its node. But a piece gets
---its own copy of a Constant, and an operator that is not known may be random. Those two leave the cut.
---@param graph sg.Graph
---@param is_inside table<sg.Node, true>
---@param outputs sg.Value[]
---@return table<sg.Node, true> is_shared the nodes to copy
local function find_shared_constants(graph, is_inside, outputs)
  local nodes, is_shared, gives_output = graph.nodes, {}, {}
  for _, output in ipairs(outputs) do
    gives_output[output.node] = true
  end
  for position = #nodes, 1, -1 do
    local node = nodes[position]
    if is_inside[node] and node.kind == "constant" and not gives_output[node] then
      local inside, outside = where_read(node, is_inside, is_shared)
      local is_known = sg.find_op(node.op) or sg.find_op(graph.format .. ":" .. node.op)
      is_shared[node] = inside and outside and is_known and node.op ~= "Constant" or nil
      if outside and not is_shared[node] then is_inside[node] = nil end
    end
  end
  return is_shared
end

---@param values sg.Value[]
---@return table<sg.Value, true>
local function set_of(values)
  local set = {}
  for _, value in ipairs(values) do
    set[value] = true
  end
  return set
end

---@class cut.Cut
---@field is_inside table<sg.Node, true>
---@field is_shared table<sg.Node, true> the constants inside that the rest of the model needs too
---@field inputs sg.Value[] those that are named
---@field outputs sg.Value[] likewise

---@param graph sg.Graph
---@param options { inputs: string, outputs: string }
---@return cut.Cut
local function find_cut(graph, options)
  local inputs, outputs = find_values(graph, options.inputs), find_values(graph, options.outputs)
  local is_inside, reached = find_between(outputs or graph.outputs, set_of(inputs or {}))
  if inputs and reached[1] then
    error("the inputs do not close off the cut: its outputs also need " .. listed(reached), 0)
  end
  if not next(is_inside) then error("no node lies between the inputs and the outputs", 0) end
  local is_needed = find_between(graph.outputs, {})
  for _, output in ipairs(outputs or {}) do
    if not is_inside[output.node] then error(("the output '%s' is an input too"):format(output.name), 0) end
    if not is_needed[output.node] then error(("no output of the model needs '%s'"):format(output.name), 0) end
  end
  local is_shared = find_shared_constants(graph, is_inside, outputs or graph.outputs)
  return { is_inside = is_inside, is_shared = is_shared, inputs = inputs or {}, outputs = outputs or {} }
end

---@param graph sg.Graph
---@param node sg.Node
---@param is_inside table<sg.Node, true>
---@param copies table<sg.Node, sg.Node> of the nodes before it
local function copy_for_outside(graph, node, is_inside, copies)
  local inputs = node.inputs
  for position, input in ipairs(inputs) do
    if input and copies[input.node] then inputs[position] = copies[input.node].outputs[input.index] end
  end
  copies[node] = graph:copy_node(node, inputs)
  for index, value in ipairs(node.outputs) do
    for _, consumer in ipairs(readers_outside(value, is_inside)) do
      consumer.node:set_input(consumer.position, copies[node].outputs[index])
    end
  end
end

---A subgraph runs as a whole, so none of its inputs may wait for one of its own nodes. That happens where all
---layers read one mask, so the layers outside get a copy of the mask's nodes.
---@type sg.Pass
local function copy_shared_nodes(graph, options)
  local ok, cut = pcall(find_cut, graph, options)
  if not ok then return false, cut --[[@as string]] end
  local is_before, is_named, copies = find_between(cut.inputs, {}), set_of(cut.outputs), {}
  for _, input in ipairs(cut.inputs) do
    is_named[input] = true
  end
  for _, node in ipairs(graph.nodes) do
    if cut.is_shared[node] or cut.is_inside[node] and is_before[node] then
      for _, value in ipairs(node.outputs) do
        if is_named[value] or node:is("@random") then
          return false, ("%s is needed both inside the cut and before its inputs"):format(node)
        end
      end
      copy_for_outside(graph, node, cut.is_inside, copies)
    end
  end
end

---@type sg.CreateSelector
local function create_selector(graph, options)
  local is_inside = find_cut(graph, options).is_inside
  local function takes(node, neighbour) return is_inside[neighbour or node], "it lies outside the cut" end
  return { select = takes, select_input = takes, select_output = takes }
end

local board = sg.partitioner("cut", { options = { inputs = "", outputs = "" } })

return board:add_pass("prepare_cut", copy_shared_nodes):add_strategy("cut", {
  create_selector = create_selector,
  expose = function(graph, options) return find_values(graph, options.outputs) or {} end,
  grouping = "fewest",
  recurse = false,
})
