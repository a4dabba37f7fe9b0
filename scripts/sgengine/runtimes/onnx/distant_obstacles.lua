-- The nodes that no function can hold because of some other node of the model. obstacles.lua has those that are the
-- cause themselves.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local disputes_of = require("sgengine.runtimes.onnx.disputes")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

local distant = {}

---@param graph sg.Graph
---@return boolean
local function is_in_sequence_map(graph)
  local owner = core.body_owner(graph)
  return owner ~= nil and (owner.op == "SequenceMap" or is_in_sequence_map((assert(core.node_place(owner)))))
end

---@param graph sg.Graph
---@param filter string
---@return sg.Node? node at any depth, for which ONNX infers another size than the runtime computes
local function find_false_size(graph, filter)
  for _, node in ipairs(core.find_nodes(graph, filter)) do
    for _, dispute in pairs(disputes_of[node.op] and node.inputs[1] and disputes_of[node.op](node) or {}) do
      if dispute.computed ~= dispute.inferred then return node end
    end
    for _, body in ipairs(bodies.of(node)) do
      local inner = find_false_size(body, filter)
      if inner then return inner end
    end
  end
  return nil
end

---With any function, the runtime infers all sizes again. true_sizes.lua makes up for that only from opset 9.
---@param model sg.Graph
---@return fun(graph: sg.Graph): string? reason why no node of that graph can be in a function
function distant.for_whole_graphs(model)
  local filter = core.versions(model) < 9 and core.op_filter(model, disputes_of)
  local culprit = filter and find_false_size(model, filter)
  return function(graph)
    if culprit then return ("with any function, ONNX Runtime goes by a false size for '%s'"):format(culprit.name) end
    return is_in_sequence_map(graph) and "ONNX Runtime fails on a call in the body of SequenceMap" or nil
  end
end

---ONNX's inference refuses a Resize unless it knows how many sizes that is given. To find that out it may need any
---integer on the way there, and it cannot see one that comes out of a function.
---@param graph sg.Graph
---@param filter string for Resize
---@return table<sg.Node, string> reasons
function distant.constants_before_resize(graph, filter)
  local reasons, met, is_met = {}, {}, {}
  for _, node in ipairs(core.find_nodes(graph, filter)) do
    local sizes = node.inputs[4]
    if node.op ~= "Resize" then
      tables.append_new(met, node.inputs, is_met)
    elseif sizes and sizes.node.op ~= "Constant" then
      tables.append_new(met, { sizes }, is_met)
    end
  end
  for _, value in ipairs(met) do
    local node = value and value.node
    if node and node.op == "Constant" and (inference.if_known(value, "dtype") or ""):find("^int") then
      reasons[node] = "ONNX needs its value to infer a later Resize, and cannot see it in a function"
    elseif node and not is_met[node] then
      is_met[node] = true
      tables.append_new(met, node.inputs, is_met)
    end
  end
  return reasons
end

return distant
