-- What a formula's function works with. Its operators and calls compute nothing: each gives a *term* that records
-- them. compile.lua makes a pattern of the terms, and build.lua makes nodes of them.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local tables = require("sgengine.util.tables")

---@alias sg.Sign "+"|"-"|"*"|"/"|"^"

---@class sg.Term
---@field kind "variable"|"number"|"absent"|"given"|"call"|"output"|"choice"|"arithmetic"|"negation"
---@field operands sg.Term[]
---@field name string? a variable's
---@field number number?
---@field given sg.Operand|sg.Tensor|nil in a replacement, what the graph has or is to get
---@field op string?
---@field attrs table<string, any>?
---@field output integer?
---@field sign sg.Sign?
---@field [integer] sg.Term
---@operator add(sg.Term|number): sg.Term
---@operator sub(sg.Term|number): sg.Term
---@operator mul(sg.Term|number): sg.Term
---@operator div(sg.Term|number): sg.Term
---@operator pow(sg.Term|number): sg.Term
---@operator bor(sg.Term|number): sg.Term
---@operator unm: sg.Term

---An operator, or several that `|` has joined.
---@class sg.Operator
---@field names string[]
---@overload fun(...: sg.Term|number|false|table): sg.Term
---@operator bor(sg.Operator): sg.Operator

---@alias sg.Operators table<string, sg.Operator>

local terms = {}

local SIGNS = { __add = "+", __sub = "-", __mul = "*", __div = "/", __pow = "^" }
-- For a number that a node held, which is no Lua number.
local COMPUTED = {
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return a - b end,
  ["*"] = function(a, b) return a * b end,
  ["/"] = function(a, b) return a / b end,
  ["^"] = function(a, b) return a ^ b end,
}
local IS_GIVEN = tables.set({ "sg.Value", "sg.Node", "sg.Tensor" })

local Term, Operator, HeldNumber = { __metatable = "sg.Term", __name = "formula" }, { __metatable = "sg.Operator" }, {}

---@param term table without its metatable, and perhaps without operands
---@return sg.Term
function terms.new(term)
  term.operands = term.operands or {}
  return setmetatable(term, Term)
end

---@param given any
---@param role string? what it is, for a message
---@return sg.Term
function terms.of(given, role)
  local type_name = getmetatable(given)
  if type_name == "sg.Term" then return given end
  if type(given) == "number" then return terms.new({ kind = "number", number = given }) end
  if given == false then return terms.new({ kind = "absent" }) end
  if type_name == "sg.HeldNumber" then return terms.of(given.number) end
  if IS_GIVEN[type_name] then return terms.new({ kind = "given", given = given }) end
  local got = type_name == "sg.Operator" and ("op.%s without its inputs"):format(given.names[1]) or type(given)
  return core.fail(("expected %s to be a variable, a number or an operator's result, got %s"):format(role or "it", got))
end

---The metamethods of whatever may stand in a formula.
local arithmetic = {}

for event, sign in pairs(SIGNS) do
  arithmetic[event] = function(left, right)
    local operands = { terms.of(left, "each side of " .. sign), terms.of(right, "each side of " .. sign) }
    if operands[1].number and operands[2].number then return COMPUTED[sign](operands[1].number, operands[2].number) end
    return terms.new({ kind = "arithmetic", sign = sign, operands = operands })
  end
end

function arithmetic.__unm(operand) return terms.new({ kind = "negation", operands = { terms.of(operand) } }) end

tables.merge(Term, arithmetic)
tables.merge(HeldNumber, arithmetic).__metatable = "sg.HeldNumber"
-- A replacement computes with the values of its match.
tables.merge(debug.getregistry()["sg.Value"], arithmetic)

function Term.__bor(left, right)
  local operands = { terms.of(left, "each side of |"), terms.of(right, "each side of |") }
  return terms.new({ kind = "choice", operands = operands })
end

---@param term sg.Term
---@param key any
---@return sg.Term?
function Term.__index(term, key)
  if type(key) ~= "number" then return nil end
  if math.type(key) ~= "integer" or key < 1 or key > 1000 or term.kind ~= "call" and term.kind ~= "choice" then
    core.fail("expected an operator's call and the position of one of its outputs, as in op.Split(x)[2]")
  end
  return key == 1 and term or terms.new({ kind = "output", output = key, operands = { term } })
end

---@param operator sg.Operator
---@param ... any
---@return sg.Term
function Operator.__call(operator, ...)
  local inputs, operands, attrs = table.pack(...), {}, nil
  -- A formula's own tables have a name for their metatable. `node.attrs` has a plain one.
  if type(inputs[inputs.n]) == "table" and type(getmetatable(inputs[inputs.n])) ~= "string" then
    attrs, inputs.n = inputs[inputs.n], inputs.n - 1
    for key in pairs(attrs) do
      fields.check("op." .. operator.names[1],
        type(key) ~= "string" and "expected attributes by name; a list needs sg.Tensor.new")
    end
  end
  for position = 1, inputs.n do
    operands[position] = terms.of(inputs[position], ("input %d of op.%s"):format(position, operator.names[1]))
  end
  local calls = tables.map(
    operator.names,
    function(name) return terms.new({ kind = "call", op = name, attrs = attrs, operands = operands }) end
  )
  return calls[2] and terms.new({ kind = "choice", operands = calls }) or calls[1]
end

function Operator.__bor(left, right)
  if getmetatable(left) ~= getmetatable(right) then
    core.fail("expected | to join two operators, as in (op.Erf | op.erf)(x), or else two of their results")
  end
  return setmetatable({ names = tables.append(tables.append({}, left.names), right.names) }, Operator)
end

---The first argument of every formula.
---@type sg.Operators
terms.op = setmetatable({}, {
  __index = function(_, name)
    fields.check("op", fields.name_fault("an operator's name", name))
    return setmetatable({ names = { name } }, Operator)
  end,
  __newindex = function() core.fail("op is read-only") end,
  __metatable = "sg.Operators",
})

---Stands in for a value where a node holds the number itself, with the fields that a guard may want.
---@param number number
---@return table
function terms.held_number(number)
  local tensor = core.new_tensor({}, "float64", number)
  return setmetatable({
    number = number,
    name = tostring(number),
    is_constant = true,
    shape = {},
    certain_shape = {},
    dtype = tensor.dtype,
    tensor = tensor,
    elements = { number },
    evaluate = function() return tensor end,
  }, HeldNumber)
end

return terms
