-- The engine infers types and shapes, and comes here for each rule that it needs. Start at apply_rule.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local tables = require("sgengine.util.tables")

---A size that is not fixed is a string, in a format that has those.
---@alias sg.Size integer|string
---@alias sg.Shape integer[]

---engine/facts/stated.h tells the three kinds of shape apart.
---@alias sg.Aspect "dtype"|"shape"|"file_shape"|"certain_shape"

local inference = {}

local OUT_OF_MEMORY, OWN_FAULT = "not enough memory", "internal error: "

---The fourth argument of a rule. It has what built-in rules need beyond whole facts.
---@class sg.Solver
---@field aspect sg.Aspect
---@field is_particular boolean? set by a built-in rule whose answer serves only its own node
local Solver = {}
Solver.__index = Solver

---@param values sg.Value[]
---@return any[] facts whole or not
function Solver:partial(values) return core.standing_facts(values, self.aspect) end

---Tells a body what is known at its ends, and gives what follows there.
---@param body sg.Graph
---@param inputs any[]
---@param outputs any[]
---@return any[] outputs
---@return any[] inputs
function Solver:through(body, inputs, outputs)
  core.infer_body(body, self.aspect, inputs, outputs)
  return self:partial(body.outputs), self:partial(body.inputs)
end

---A message handler. A rule that objects to its node raises words of its own; an error that Lua itself
---raises in sgengine's code is a bug. Lua gives no place for one inside its own library.
---@param fault any
---@return { fault: any, is_bug: boolean? }
function inference.catch(fault)
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame or type(fault) ~= "string" then break end
    if frame.currentline > 0 then
      local place = ("%s:%d: "):format(frame.short_src, frame.currentline)
      local is_from_lua = fault:sub(1, #place) == place or fault:find("^attempt to ") ~= nil
      return { fault = fault, is_bug = is_from_lua and fields.is_own_source(frame.source) }
    end
  end
  return { fault = fault }
end

---@param fault any
---@return boolean is_mismatch false if it says nothing of the graph
local function is_mismatch(fault)
  return type(fault) ~= "string" or not (fault:find("^" .. OUT_OF_MEMORY) or fault:sub(1, #OWN_FAULT) == OWN_FAULT)
end

---The built-in rules count on a node that `check` accepts. If one trips over such a node, it has a bug.
---@param node sg.Node
---@param graph sg.Graph
---@param caught { fault: any, is_bug: boolean? }
local function raise(node, graph, caught)
  local fault = caught.fault
  if type(fault) ~= "string" or not is_mismatch(fault) then error(fault, 0) end
  if caught.is_bug then fault = formats.node_checker(graph)(node)[1] end
  if fault then error(("%s: %s"):format(node, fault), 0) end
  error(("%ssgengine's built-in rule failed at %s: %s"):format(OWN_FAULT, node, caught.fault), 0)
end

---A rule need not check for its first input, which nearly all of them need. But where inference goes
---backwards, a body may be what tells of that input.
---@param node sg.Node
---@param graph sg.Graph
---@param inputs any[]
---@return boolean
local function may_fail(node, graph, inputs)
  local format = formats.of(graph)
  local is_early = inputs[1] == nil and core.input_count(node) > 0
  return is_early and not (format.infers_backwards and core.bodies(node)) or format.excuses_mismatch(graph)
end

---An operator's own rule wins over its body, unless it is only a default.
---@param node sg.Node
---@param graph sg.Graph
---@param aspect sg.Aspect
---@return function? rule
---@return boolean is_built_in
local function find_rule(node, graph, aspect)
  -- Such a node's operator is only sgengine's own, and to look it up would load another format's rules.
  if formats.of(graph).has_only_labels and core.fits_body(node) then return formats.of(graph).body_rule(node), true end
  local attributes = core.shared_of(graph).attributes
  local rule, level, is_built_in =
    attributes.of_op(core.op_key(node), aspect == "dtype" and "infer_type" or "infer_shape")
  if level == 0 and core.bodies(node) then return formats.of(graph).body_rule(node), true end
  if not rule then return formats.of(graph).fallback_rule(node, aspect), true end
  return rule, is_built_in
end

---A user's rule sees an expression as plain text, and may hand that on. It must not come back as a name.
---@param node sg.Node
---@param aspect sg.Aspect
---@param outputs any
---@return any outputs
local function with_expressions(node, aspect, outputs)
  local plain, marked, copies = core.standing_facts(node.inputs, aspect, true), {}, {}
  for position, shape in pairs(core.standing_facts(node.inputs, aspect)) do
    for axis, size in ipairs(shape) do
      if size ~= plain[position][axis] then marked[plain[position][axis]] = size end
    end
  end
  if not next(marked) or type(outputs) ~= "table" then return outputs end
  for index, shape in pairs(outputs) do
    copies[index] = type(shape) == "table" and tables.merge({}, shape) or shape
    for axis = 1, type(shape) == "table" and #shape or 0 do
      copies[index][axis] = marked[shape[axis]] or shape[axis]
    end
  end
  return copies
end

---@param node sg.Node
---@return boolean
function inference.has_rule(node) return find_rule(node, (assert(core.node_place(node))), "shape") ~= nil end

---@param node sg.Node
---@param aspect sg.Aspect
---@return any outputs
---@return any inputs
---@return boolean is_reusable whether every node of that form, with the same facts around it, gets these
function inference.apply_rule(node, aspect)
  local graph = assert(core.node_place(node))
  local rule, is_built_in = find_rule(node, graph, aspect)
  if not rule then return nil, nil, true end
  local format, inputs = formats.of(graph), core.standing_facts(node.inputs, aspect, true)
  local outputs = format.infers_backwards and core.standing_facts(node.outputs, aspect, true) or {}
  local solver = setmetatable({ aspect = aspect }, Solver)
  local ok, given, taught = xpcall(rule, inference.catch, node, inputs, outputs, solver)
  if ok and not (given == false and type(taught) == "string") then
    local may_have_texts = not is_built_in and aspect ~= "dtype" and format.has_symbolic_sizes
    local is_reusable = is_built_in and not solver.is_particular
    return may_have_texts and with_expressions(node, aspect, given) or given, taught, is_reusable
  end
  -- Lua skips the handler when memory runs out.
  local caught = not ok and type(given) == "table" and given or { fault = ok and taught or given }
  if not (is_mismatch(caught.fault) and may_fail(node, graph, inputs)) then raise(node, graph, caught) end
  return nil, nil, is_built_in and not format.excuses_mismatch(graph)
end

---It raises what is no fault of the graph.
---@param graph sg.Graph
---@param shapes? sg.Aspect which shapes to go by; "shape" by default
---@return string? fault the first mismatch of shapes, or else of types
function inference.fault(graph, shapes)
  for _, aspect in ipairs({ shapes or "shape", "dtype" }) do
    local ok, fault = pcall(core.infer, graph, aspect)
    if not ok then return is_mismatch(fault) and tostring(fault) or error(fault, 0) end
  end
  return nil
end

---Inference passes over a mismatch in a body that may never run. This finds it, once all has been inferred.
---@param node sg.Node
---@param graph sg.Graph that has it
---@param aspect sg.Aspect
---@return string? fault
function inference.excused_fault(node, graph, aspect)
  if core.bodies(node) or not formats.of(graph).excuses_mismatch(graph) then return nil end
  local rule, inputs = find_rule(node, graph, aspect), core.standing_facts(node.inputs, aspect, true)
  if not (rule and inputs[1]) then return nil end
  local solver = setmetatable({ aspect = aspect }, Solver)
  local ok, given, reason = xpcall(rule, inference.catch, node, inputs, {}, solver)
  if ok then return given == false and reason or nil end
  local fault = type(given) == "table" and given.fault or given
  if not is_mismatch(fault) then error(fault, 0) end
  return not given.is_bug and tostring(fault) or nil
end

---For code that can do without an answer, and must not fail on a graph with a mismatch.
---@param ask function that may infer
---@return any answer
function inference.unless_mismatched(ask, ...)
  local ok, answer = pcall(ask, ...)
  if not ok and not is_mismatch(answer) then error(answer, 0) end
  return ok and answer or nil
end

---@param value sg.Value
---@param aspect sg.Aspect
---@return any fact
function inference.if_known(value, aspect) return inference.unless_mismatched(core.fact, value, aspect) end

return inference
