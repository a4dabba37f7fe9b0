-- Runs one pass on a private copy of the latest graph, and validates what it leaves.
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local formats = require("sgengine.interfaces.formats")
local inference = require("sgengine.inference")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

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

---@param before sg.Graph
---@param node sg.Node of the pass's graph
---@return sg.Node? original nil if the pass has added it
local function original_of(before, node) return before:get_node(select(2, core.node_place(node))) end

---A fault that the node had before is not the pass's doing.
---@param before sg.Graph
---@param nodes sg.Node[]
---@return string? fault
local function new_fault(before, nodes)
  local faults_of = formats.node_checker(before)
  for _, node in ipairs(nodes) do
    local faults = faults_of(node)
    local original = faults[1] and original_of(before, node)
    local is_old = tables.set(original and faults_of(original) or {})
    for _, fault in ipairs(faults) do
      if not is_old[fault] then return ("%s: %s"):format(node, fault) end
    end
  end
  return nil
end

---Nodes that are alike have the same faults, so all are looked at only if a sample has any.
---@param run sg.core.Run
---@param graph sg.Graph
---@param before sg.Graph
---@param samples sg.Node[]
---@return string? fault
local function node_fault(run, graph, before, samples)
  local faults_of = formats.node_checker(before)
  for _, node in ipairs(samples) do
    if faults_of(node)[1] then return new_fault(before, (run:changed_nodes(graph, true))) end
  end
  return nil
end

---@param before sg.Graph
---@param nodes sg.Node[]
---@return string? fault
local function weight_fault(before, nodes)
  if formats.of(before).holds_weights or not core.weight_facts(before).has_weights then return nil end
  for _, node in ipairs(nodes) do
    local value = node.is_variable and not original_of(before, node) and node.outputs[1]
    if value and not core.has_weight(value) and core.is_read_as_weight(value) then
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
  local fault = inference.fault(after)
  return fault and not inference.fault(before) and fault or nil
end

---A weight that is added under an input's name does not replace that, and would be dropped as unread.
---@param after sg.Graph
---@param dropped sg.Node[] the new variables that nothing needs
---@return string? fault
local function namesake_fault(after, dropped)
  for _, node in ipairs(dropped) do
    local namesake = core.has_weight(node.outputs[1]) and core.inputs_named(after, node.name)[1]
    if namesake and core.file_id(namesake.node) then
      return ("nothing reads the new weight '%s'; set_params replaces an input's weight"):format(node.name)
    end
  end
  return nil
end

---A pass may well add operators of its own, so only a near miss draws a warning.
---@param before sg.Graph
---@param nodes sg.Node[]
---@param name string of the pass
---@return string[] warnings
local function spelling_warnings(before, nodes, name)
  local warnings, is_done = {}, {}
  for _, node in ipairs(nodes) do
    if not (node.is_variable or is_done[node.op] or core.is_known(node) or original_of(before, node)) then
      is_done[node.op] = true
      local nearest = spelling.nearest(node.op, formats.op_spellings(formats.of(before)))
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
  local function refuse(fault)
    if fault then error(("pass '%s' left an invalid graph: %s"):format(step.name, fault), 0) end
  end
  local before, graph = run:graph(), run:begin_pass()
  call(step, graph, options)
  if core.edit_count(graph) > 0 then formats.of(graph).after_pass(graph, before) end
  refuse(select(2, pcall(run.end_pass, run, graph, step.name)))
  local changed, dropped = run:changed_nodes(graph)
  refuse(
    node_fault(run, graph, before, changed) or weight_fault(before, changed) or namesake_fault(run:graph(), dropped)
  )
  if changed[1] then refuse(inference_fault(before, run:graph())) end
  return spelling_warnings(before, changed, step.name)
end
