-- Assumes sizes for the symbols of a graph that has just been read.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local symbols = {}

---@param values (sg.Value|false)[]
---@param found table<string, true>
---@return table<string, true> found
local function add_declared(values, found)
  for _, value in ipairs(values) do
    local shape = value and select(2, core.declared_type(value))
    for _, size in ipairs(shape or {}) do
      if type(size) == "string" and size ~= "?" then found[size] = true end
    end
  end
  return found
end

---@param graph sg.Graph
---@return table<string, true> symbols of all its values, at any depth
function symbols.declared(graph)
  local found = {}
  bodies.each_node(graph, function(node) add_declared(node.outputs, found) end)
  return found
end

---@param graph sg.Graph
---@return table<string, true>
function symbols.of_inputs(graph) return add_declared(graph.inputs, {}) end

---@param graph sg.Graph
---@param dims table<string, integer>
local function check_names(graph, dims)
  local of_inputs, all = symbols.of_inputs(graph), nil
  for _, name in ipairs(tables.sorted_keys(dims)) do
    all = all or not of_inputs[name] and symbols.declared(graph) or nil
    if not (of_inputs[name] or all and all[name]) then
      local advice = next(of_inputs) and spelling.advice(name, of_inputs) or "its inputs have none"
      core.fail(("a size is given for '%s', which is no symbol of the graph; %s"):format(name, advice))
    end
  end
end

---@param input sg.Value
---@param dims table<string, integer>
local function check_agreement(input, dims)
  local shape = core.claimed(input, "assumed") or core.claimed(input, "recorded") or {}
  for axis, name in ipairs(select(2, core.declared_type(input)) or {}) do
    if type(name) == "string" and dims[name] and shape[axis] and shape[axis] ~= dims[name] then
      local fault = "the size %d is given for '%s', but the shape of '%s' has %d there"
      core.fail(fault:format(dims[name], name, input.name, shape[axis]))
    end
  end
end

---@param graph sg.Graph
---@param dims table<string, integer>
function symbols.assume(graph, dims)
  check_names(graph, dims)
  for _, name in ipairs(tables.sorted_keys(dims)) do
    local size = math.type(dims[name]) and math.tointeger(dims[name])
    if not size or size < 0 then
      core.fail(("expected the size of '%s' to be a whole number of 0 or more, got %s"):format(name, dims[name]))
    end
    core.assume_size(graph, name, size --[[@as integer]])
  end
  for _, input in ipairs(graph.inputs) do
    check_agreement(input, dims)
  end
end

return symbols
