-- Loading refuses what is no graph at all. This finds the faults that partitioning can live with, but
-- a runtime cannot.
local attr_text = require("sgengine.util.attr_text")
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local check = {}

local counted = terminal.count

---@param node sg.Node
---@return string? fault
local function arity_fault(node)
  local input_count = core.expected_inputs(node)
  if input_count and core.input_count(node) ~= input_count then
    return ("expected %s, got %d"):format(counted(input_count, "input"), core.input_count(node))
  end
  local all = bodies.of(node)
  if node.op ~= "_CachedOp" then return nil end
  if #all ~= 1 then return ("expected one subgraph, got %d"):format(#all) end
  if core.fits_body(node) then return nil end
  return ("its subgraph has %s and %s, but the node has %d and %d"):format(
    counted(#all[1].inputs, "input"),
    counted(#all[1].outputs, "output"),
    #node.inputs,
    #node.outputs
  )
end

---@param node sg.Node
---@param record sg.core.OpRecord
---@param faults string[]
local function add_attr_faults(node, record, faults)
  local attrs, types = node.attrs, {}
  for _, param in ipairs(record.params) do
    types[param.name] = param.type
    if param.required and not attrs[param.name] then
      faults[#faults + 1] = ("expected the attribute '%s'"):format(param.name)
    end
  end
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    if types[key] then
      faults[#faults + 1] = attr_text.fault(key, attrs[key], types[key])
    elseif record.hides_other_attrs and key ~= record.key_var_num_args and not key:find("^__.+__$") then
      faults[#faults + 1] = ("unknown attribute '%s'; %s"):format(key, spelling.advice(key, types))
    end
  end
end

---@param graph sg.Graph
---@return fun(node: sg.Node): string[] faults_of one of its nodes, bodies aside
function check.for_nodes_of(graph)
  local find_op, records = select(2, core.notes(graph)).find_op, {}
  return function(node)
    local op = core.op_key(node)
    if records[op] == nil then records[op] = find_op(op) or false end
    if graph.format == "onnx" then
      return records[op]
          and not core.fits_body(node)
          and require("sgengine.formats.onnx.check")(node, records[op], graph)
        or {}
    end
    local faults = { arity_fault(node) }
    if records[op] then add_attr_faults(node, records[op], faults) end
    return faults
  end
end

---@param graph sg.Graph
---@param place string
---@param faults_of fun(node: sg.Node): string[]
---@param faults string[]
---@param unknown table<string, true>
local function check_nodes(graph, place, faults_of, faults, unknown)
  for _, node in ipairs(graph.nodes) do
    if not (node.is_variable or bodies.is_known_op(node, graph)) then unknown[node.op] = true end
    for _, fault in ipairs(faults_of(node)) do
      faults[#faults + 1] = ("%s%s: %s"):format(place, node, fault)
    end
    for _, body in ipairs(bodies.of(node)) do
      check_nodes(body, ("%sin %s: "):format(place, node), faults_of, faults, unknown)
    end
  end
end

---@param graph sg.Graph
---@return string[] faults
---@return string[] unknown_ops
function check.graph(graph)
  local faults, unknown = {}, {}
  graph:copy() -- It raises if edits have left no graph at all.
  check_nodes(graph, "", check.for_nodes_of(graph), faults, unknown)
  -- Rules count on sound attributes.
  if not faults[1] then faults[1] = require("sgengine.inference").fault(graph) end
  if not faults[1] and graph.format == "onnx" then
    faults = require("sgengine.formats.onnx.declarations").faults(graph)
  end
  return faults, tables.sorted_keys(unknown)
end

return check
