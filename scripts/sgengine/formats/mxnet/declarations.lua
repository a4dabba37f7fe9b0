-- A symbol file declares a variable's shape and type in the attributes __shape__ and __dtype__.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

local declarations = {}

local CODES = {}
for code, dtype in pairs(core.format_traits("mxnet").dtypes_by_code) do
  CODES[dtype] = tostring(code)
end

---@param dtype string?
local function check_dtype(dtype)
  if dtype and not CODES[dtype] then core.fail(("expected a type that MXNet has, got %s"):format(dtype)) end
end

---@param shape sg.Shape?
---@param dtype string?
---@return table<string, string> attrs
local function attrs_for(shape, dtype)
  core.check_type(shape, dtype)
  check_dtype(dtype)
  return { __shape__ = shape and attr_text.write(tables.map(shape, math.tointeger)), __dtype__ = CODES[dtype] }
end

---@param node sg.Node
---@param shape sg.Shape?
---@param dtype string?
function declarations.declare(node, shape, dtype)
  local attrs = attrs_for(shape, dtype)
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    node:set_attr(key, attrs[key])
  end
end

---@param graph sg.Graph
---@param name string
---@param shape sg.Shape?
---@param dtype string?
---@return sg.Value
function declarations.add_input(graph, name, shape, dtype)
  local value = graph:add_node(name, "null", {}, attrs_for(shape, dtype)).outputs[1]
  -- Outside MXNet's numpy mode, the attribute cannot say that a shape is a scalar's or is empty.
  if shape and (dtype or not shape[1] or math.min(table.unpack(shape)) == 0) then
    core.claim(value, "assumed", shape, dtype)
  end
  return value
end

---@param graph sg.Graph
---@param name string
---@param tensor sg.Tensor
---@param waiting sg.Node?
---@return sg.Node
function declarations.add_weight_input(graph, name, tensor, waiting)
  local attrs = attrs_for(tensor.shape, tensor.dtype)
  if not waiting then return graph:add_node(name, "null", {}, attrs) end
  return waiting:set_attr("__shape__", attrs.__shape__):set_attr("__dtype__", attrs.__dtype__)
end

---MXNet would refuse the weight if the file went on saying another type.
---@param variable sg.Value
---@param tensor sg.Tensor
---@param is_new boolean
function declarations.declare_weight(variable, tensor, is_new)
  check_dtype(tensor.dtype)
  if not (is_new and core.setting(variable.node, "__dtype__")) then return end
  local old = core.weight(variable)
  if not old or old.dtype ~= tensor.dtype then declarations.declare(variable.node, nil, tensor.dtype) end
end

---Outside MXNet's numpy mode, the attribute cannot say that a shape is a scalar's or is empty.
---@param graph sg.Graph
function declarations.declare_assumed(graph)
  for _, input in ipairs(graph.inputs) do
    local shape = core.claimed(input, "assumed")
    if shape and shape[1] and math.min(table.unpack(shape)) > 0 then declarations.declare(input.node, shape) end
  end
end

---What the caller claimed before would hide the attribute.
---@param node sg.Node
---@param key string
function declarations.after_set_attr(node, key)
  if not node.is_variable or key ~= "__shape__" and key ~= "__dtype__" then return end
  for _, claim in ipairs({ "assumed", "recorded" }) do
    local shape, dtype = core.claimed(node.outputs[1], claim)
    if key == "__shape__" then
      core.claim(node.outputs[1], claim, nil, dtype)
    else
      core.claim(node.outputs[1], claim, shape, nil)
    end
  end
end

---An output needs nothing, as MXNet infers it.
---@param inner sg.Value
---@param outer sg.Value
---@param is_input boolean
function declarations.type_end(inner, outer, is_input)
  if not is_input then return end
  local shape, dtype, tensor = outer.shape, outer.dtype, outer.tensor
  -- A shape without a type would be taken for float32.
  if dtype then core.claim(inner, "assumed", shape, dtype) end
  if tensor then core.set_weight(inner, tensor, outer.is_aux, select(2, core.weight(outer))) end
end

return declarations
