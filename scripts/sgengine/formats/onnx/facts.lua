-- The shapes and types of ONNX values, as kinds of fact. They flow only forwards. A value has what the
-- caller stated, or else what its node's rule gives, completed by what the file declares.
--
-- A size is an integer, a symbol, or "?". The shape of a short list of integers may also have their
-- `values`, which are sizes too; that is how the operand of a Reshape comes to be known.
local bodies = require("sgengine.graph.bodies")
local control_flow = require("sgengine.formats.onnx.rules.control_flow")
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local shape_rules = require("sgengine.formats.onnx.rules")
local tables = require("sgengine.util.tables")
local types = require("sgengine.formats.onnx.rules.types")

local shapes = { noun = "shape", show = rule.show }
local dtypes = { noun = "type", show = tostring }

---@param shape table
---@return sg.Shape
function shapes.whole(shape) return tables.append({}, shape) end

---@param given any
---@return table?
function shapes.accept(given)
  if not given then return nil end
  if type(given) ~= "table" then error("expected its rule to give a list of shapes, each a list of sizes", 0) end
  local shape = { values = given.values }
  for axis = 1, #given do
    local size = given[axis] or "?"
    shape[axis] = type(size) == "string" and size or math.type(size) and size >= 0 and math.tointeger(size)
    if not shape[axis] then error(("expected sizes to be whole numbers of 0 or more, got %s"):format(size), 0) end
  end
  return shape
end

---@param old table
---@param new table
---@return table
function shapes.merge(old, new)
  return rule.are_equal(old, new) and rule.are_equal(old.values or {}, new.values or {}) and old or new
end

---@param solver sg.Solver
---@return table<string, sg.Size> sizes that the caller's shapes give to the symbols of the inputs
local function symbols_of(solver)
  if solver.symbols then return solver.symbols end
  solver.symbols = {}
  for _, input in ipairs(solver.graph.inputs) do
    local stated = select(2, core.stated_type(input))
    for axis, size in ipairs(stated and select(2, core.declared_type(input)) or {}) do
      -- A symbol that is given two sizes gets none.
      local known = solver.symbols[size]
      if type(size) == "string" and size ~= "?" then
        solver.symbols[size] = (known or stated[axis]) == stated[axis] and stated[axis] or "?"
      end
    end
  end
  return solver.symbols
end

---@param value sg.Value
---@param inferred table?
---@param solver sg.Solver
---@return table?
function shapes.complete(value, inferred, solver)
  local stated = select(2, core.stated_type(value))
  if stated then return inferred and rule.are_equal(stated, inferred) and inferred or stated end
  local declared = select(2, core.declared_type(value))
  if not declared or inferred and #inferred ~= #declared then return inferred end
  for axis, size in ipairs(declared) do
    declared[axis] = rule.better(inferred and inferred[axis] or "?", symbols_of(solver)[size] or size)
  end
  declared.values = inferred and inferred.values
  return declared
end

---Raises if what the caller has said of an input contradicts the file.
---@param variable sg.Value
local function check_stated(variable)
  local dtype, shape = core.stated_type(variable)
  local own_dtype, own_shape = core.declared_type(variable)
  if shape and own_shape and not rule.may_be_equal(shape, own_shape) then
    local message = "input '%s': expected a shape that fits the model's %s, got %s"
    error(message:format(variable.name, rule.show(own_shape), rule.show(shape)), 0)
  end
  if dtype and own_dtype and dtype ~= own_dtype then
    error(("input '%s': expected the model's type %s, got %s"):format(variable.name, own_dtype, dtype), 0)
  end
end

---@param variable sg.Value
---@param solver sg.Solver
---@return table?
function shapes.seed(variable, solver)
  check_stated(variable)
  local dtype = core.declared_type(variable)
  local shape = shapes.complete(variable, nil, solver)
  return shape and rule.with_values(shape, rule.may_have_values(shape, dtype) and core.weight(variable) or nil)
end

---@param dtype string
---@return string
function dtypes.whole(dtype) return dtype end

---@param given any
---@return string?
function dtypes.accept(given)
  if not given or types.is_known(given) then return given or nil end
  error(("expected its rule to give types such as 'float32', got '%s'"):format(given), 0)
end

---@param new string
---@return string
function dtypes.merge(_, new) return new end

---@param value sg.Value
---@param inferred string?
---@return string?
function dtypes.complete(value, inferred) return core.stated_type(value) or inferred or (core.declared_type(value)) end

---@param variable sg.Value
---@return string?
function dtypes.seed(variable) return dtypes.complete(variable) end

---A rule of the user's wins. The rules of the groups are MXNet's, and serve only operators that have no other.
---@param node sg.Node
---@param solver sg.Solver
---@param attribute string
---@param built_in function?
---@return any[]? outputs
local function infer(node, solver, attribute, built_in)
  local own, inputs = solver.attributes.rule(core.op_key(node), attribute), node.inputs
  if own and not (built_in and solver.attributes.is_built_in(own)) then
    local given, fault = own(node, solver:whole(inputs), {}, solver)
    return given == false and type(fault) == "string" and error(fault, 0) or given
  end
  if bodies.of(node)[1] then return control_flow(node, solver) end
  return built_in and built_in(node, solver:partial(inputs))
end

---@param kind table
---@param attribute string
---@param find_built_in fun(node: sg.Node, solver: sg.Solver): function?
local function add_rule(kind, attribute, find_built_in)
  local function apply(node, inputs, _, solver)
    local ok, given = pcall(infer, node, solver, attribute, find_built_in(node, solver))
    -- A rule need not check for its first input. A branch may be wrong for shapes that never take it.
    if not ok and (inputs[1] or core.input_count(node) == 0) and not solver.may_not_run then error(given, 0) end
    if ok and given and type(given) ~= "table" then return given end
    local outputs = {}
    for index, value in ipairs(node.outputs) do
      outputs[index] = value and kind.complete(value, ok and given and given[index] or nil, solver) or nil
    end
    return outputs
  end
  function kind.rule() return apply end
end

add_rule(shapes, "infer_shape", function(node) return shape_rules[node.op] end)
add_rule(dtypes, "infer_type", types.rule)

return { shape = shapes, dtype = dtypes, check_stated = check_stated }
