-- Runs one pass on a private copy of the latest graph, and validates what it leaves.
local check = require("sgengine.graph.check")
local core = require("sgengine.core")
local failure = require("sgengine.strategy.failure")
local formats = require("sgengine.formats")
local spelling = require("sgengine.util.spelling")

local on_error = failure.handler(debug.getinfo(1, "S").source)

---@param step sg.PassStep
---@param graph sg.Graph
---@param options table
local function call(step, graph, options)
  local ok, caught = xpcall(function()
    local outcome, reason = step.pass(graph, options)
    if outcome == false then error(type(reason) == "string" and reason or "the pass returned false", 0) end
    if getmetatable(outcome) == "sg.Graph" and outcome ~= graph then
      error("expected the pass to edit the graph that it is given, but it returned another", 0)
    end
  end, on_error)
  if not ok then failure.raise(caught, step.pass, ("pass '%s'"):format(step.name)) end
end

---A fault that the node had before is not the pass's doing.
---@param before sg.Graph
---@param nodes [sg.Node, integer][] those that changed, each with its position in `before` if it has one
---@return string? fault
local function node_fault(before, nodes)
  local faults_of = check.for_nodes_of(before)
  for _, entry in ipairs(nodes) do
    local faults, is_old = faults_of(entry[1]), {}
    local original = faults[1] and before:get_node(entry[2])
    for _, fault in ipairs(original and faults_of(original) or {}) do
      is_old[fault] = true
    end
    for _, fault in ipairs(faults) do
      if not is_old[fault] then return ("%s: %s"):format(entry[1], fault) end
    end
  end
  return nil
end

---@param before sg.Graph
---@param nodes [sg.Node, integer][]
---@return string? fault
local function weight_fault(before, nodes)
  if before.format == "onnx" or not core.weight_facts(before).has_weights then return nil end
  for _, entry in ipairs(nodes) do
    local value = entry[2] > before:size() and entry[1].is_variable and entry[1].outputs[1]
    if value and not core.weight(value) and require("sgengine.inference.kinds").is_read_as_weight(value) then
      return ("the new weight '%s' has no data; make it with add_param or alloc_arg"):format(value.name)
    end
  end
  return nil
end

---Inference takes time, so it is a check only for callers who gave shapes or weights.
---@param before sg.Graph
---@param after sg.Graph
---@return string? fault
local function inference_fault(before, after)
  if not core.weight_facts(before).has_types then return nil end
  local inference = require("sgengine.inference")
  local fault = inference.fault(after)
  return fault and not inference.fault(before) and fault or nil
end

---@param run sg.core.Run
---@param graph sg.Graph
---@return [sg.Node, integer][] nodes that the pass changed and that are in its result, in order
local function changed_nodes(run, graph)
  local nodes = {}
  for node in pairs(core.notes(graph).changed) do
    local _, position = core.node_place(node)
    if position and run:kept(position) then nodes[#nodes + 1] = { node, position } end
  end
  table.sort(nodes, function(a, b) return a[2] < b[2] end)
  return nodes
end

---A weight that is added under an input's name does not replace that, and would be dropped as unread.
---@param run sg.core.Run
---@param graph sg.Graph
---@return string? fault
local function namesake_fault(run, graph)
  local names = {}
  for node in pairs(core.notes(graph).changed) do
    local _, position = core.node_place(node)
    local is_lost = position
      and not run:kept(position)
      and not core.file_id(node)
      and node.is_variable
      and core.weight(node.outputs[1])
    local namesake = is_lost and core.inputs_named(run:graph(), node.name)[1]
    if namesake and core.file_id(namesake.node) then names[#names + 1] = node.name end
  end
  table.sort(names)
  return names[1] and ("nothing reads the new weight '%s'; set_params replaces an input's weight"):format(names[1])
end

---A pass may well add operators of its own, so only a near miss draws a warning.
---@param before sg.Graph
---@param nodes [sg.Node, integer][]
---@param name string of the pass
---@return string[] warnings
local function spelling_warnings(before, nodes, name)
  local warnings, is_done = {}, {}
  for _, entry in ipairs(nodes) do
    local node = entry[1]
    if entry[2] > before:size() and not (node.is_variable or is_done[node.op] or core.is_known(node)) then
      is_done[node.op] = true
      local nearest = spelling.nearest(node.op, formats.op_spellings(before.format))
      local warning = "pass '%s': unknown operator '%s' in add_node; did you mean '%s'?"
      warnings[#warnings + 1] = nearest and warning:format(name, node.op, nearest)
    end
  end
  return warnings
end

---Adds a stage to the run, or raises.
---@param run sg.core.Run
---@param step sg.PassStep
---@param options table
---@return string[] warnings
return function(run, step, options)
  local before, graph = run:graph(), run:begin_pass()
  core.notes(graph).changed = {}
  call(step, graph, options)
  -- If it fails, the graph has a fault, which the checks below tell better.
  if graph.format == "onnx" and next(core.notes(graph).changed) then
    pcall(require("sgengine.formats.onnx.declarations").refresh, graph, before)
  end
  local ok, fault = pcall(run.end_pass, run, graph, step.name)
  local nodes = ok and changed_nodes(run, graph) or {}
  if ok then
    fault = node_fault(before, nodes)
      or weight_fault(before, nodes)
      or namesake_fault(run, graph)
      or nodes[1] and inference_fault(before, run:graph())
  end
  if fault then error(("pass '%s' left an invalid graph: %s"):format(step.name, fault), 0) end
  return spelling_warnings(before, nodes, step.name)
end
