-- Builds a graph from a line such as "x:float16[1,8] -> f=FullyConnected{num_hidden=4} -> relu".
-- docs/testing.md describes the notation. Start at read_chain.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")
require("sgengine.api.objects")

local NAME = "[%a_\128-\255][%w_\128-\255]*"
local OP = "[%a_][%w_:.]*"

---@class sg.NotationReader
---@field text string
---@field at integer
---@field graph sg.Graph
---@field outputs sg.Value[]? those that a `return` lists
---@field entry string? which new nodes belong to
local Reader = {}
Reader.__index = Reader

---@param message string
---@param at? integer
function Reader:fail(message, at)
  local rest = self.text:sub(at or self.at):match("^%s*([^\n]*)")
  core.fail(("graph: %s, at %s"):format(message, rest == "" and "the end" or ("'%s'"):format(rest)))
end

---@param pattern string with one capture at most
---@return string? text nil if the pattern does not come next
function Reader:take(pattern)
  local first, last, capture = self.text:find("^[ \t\r]*" .. pattern, self.at)
  if not first then return nil end
  self.at = last + 1
  return capture or ""
end

---@param pattern string
---@param description string
---@return string
function Reader:expect(pattern, description)
  return self:take(pattern) or self:fail("expected " .. description) --[[@as string]]
end

---Calls a function whose errors know nothing of the text.
---@param at integer
---@param action function
---@param ... any
---@return any
function Reader:try(at, action, ...)
  local ok, made = pcall(action, ...)
  if not ok then self:fail(tostring(made):gsub("^.-:%d+: ", ""), at) end
  return made
end

---@param at integer
---@param method string of the graph
---@param ... any
---@return any
function Reader:edit(at, method, ...) return self:try(at, self.graph[method], self.graph, ...) end

---@return sg.Shape?, string? dtype
function Reader:read_type()
  local dtype, sizes, shape = self:take("(%a%w*)"), self:take("%[(.-)%]"), {}
  if not (dtype or sizes) then self:fail("expected a type or a shape, as in x:float16[1,8]") end
  for size in (sizes or ""):gmatch("[^,%s]+") do
    local is_symbol = formats.of(self.graph).has_symbolic_sizes and size:find("^[%a_?]")
    shape[#shape + 1] = is_symbol and size or tonumber(size) or self:fail(("expected sizes, got [%s]"):format(sizes))
  end
  return sizes and shape, dtype
end

---@return string text of a number, or of several in brackets
function Reader:read_numbers()
  return self:take("(%b())") or self:take("(%-?[%d.]+[eE][-+]?%d+)") or self:expect("(%-?[%d.]+)", "numbers")
end

---@param text string a number, or several in brackets
---@param at integer
---@return number[]
function Reader:numbers_in(text, at)
  local numbers = {}
  for word in text:gmatch("[^,%s()%[%]]+") do
    numbers[#numbers + 1] = tonumber(word) or self:fail(("expected numbers, got %s"):format(text), at)
  end
  return numbers
end

---@param at integer
---@return sg.Quantization
function Reader:read_quantization(at)
  local attrs = self:read_attrs()
  local fault = fields.fault(attrs, { scale = "string", zero_point = "string", axis = "string", block_size = "string" })
  if fault or not attrs.scale then self:fail(fault or "expected a scale", at) end
  local scales, zero_points = self:numbers_in(attrs.scale, at), self:numbers_in(attrs.zero_point or "0", at)
  if scales[2] and not attrs.axis then self:fail("expected an axis for several scales", at) end
  return {
    scales = scales,
    zero_points = zero_points[2] and zero_points or tables.map(scales, function() return zero_points[1] end),
    axis = self:numbers_in(attrs.axis or "", at)[1],
    block_size = self:numbers_in(attrs.block_size or "", at)[1],
  }
end

---@param name string
---@param at integer
---@return sg.Value input or weight; or, if it is quantized, what its readers are to read
function Reader:read_declaration(name, at)
  local shape, dtype = self:read_type()
  local content = self:take("=") and self:read_numbers()
  local value
  if content then
    local numbers = self:numbers_in(content, at)
    local elements = content:find("^%(") and numbers or numbers[1]
    value = self:edit(at, "add_param", name, self:try(at, core.new_tensor, shape, dtype or "float32", elements))
  else
    value = self:edit(at, "add_input", name, shape, dtype)
  end
  if not self:take("{") then return value end
  local format = formats.of(self.graph)
  if not (format.quantize and (dtype or ""):find("int")) then
    self:fail(format.quantize and "expected a type of integers" or format.title .. " has no quantized values", at)
  end
  return self:try(at, assert(format.quantize), value, self:read_quantization(at))
end

---A name that is new makes an input.
---@return sg.Value
function Reader:read_value()
  local at, name = self.at, self:expect("(" .. NAME .. ")", "a name")
  local node = self.graph:get_node(name)
  if self:take(":") then return self:read_declaration(name, at) end
  local outputs = node and node.outputs or { self:edit(at, "add_input", name) }
  local index = self:take("%.(%d+)") or "1"
  return outputs[tonumber(index)] or self:fail(("expected an output from 1 to %d"):format(#outputs), at)
end

---@param values sg.Value[]
---@return sg.Value[] values
function Reader:read_values(values)
  repeat
    values[#values + 1] = self:read_value()
  until not self:take(",%s*")
  return values
end

---@return table<string, string>
function Reader:read_attrs()
  local attrs = {}
  while not self:take("%s*}") do
    local key = self:expect("%s*(" .. NAME .. ")%s*=", "key=value or }")
    attrs[key] = self:take('"(.-)"')
      or self:take("'(.-)'")
      or self:take("(%b())")
      or self:take("(%b[])")
      or self:expect("([^,}%s]+)", "a value")
    self:take(",")
  end
  return attrs
end

---@param op string
---@param attrs table<string, any> text, which becomes values
---@param at integer
function Reader:type_attrs(op, attrs, at)
  for key, text in pairs(attrs) do
    local value, type_name = formats.of(self.graph).read_attr(self.graph, op, key, text)
    if value == nil then self:fail(("expected %s to be %s"):format(key, type_name), at) end
    attrs[key] = value
  end
end

---The inputs that an operator has and the text does not give become variables, as in MXNet.
---@param node sg.Node
function Reader:add_weights(node)
  for position = core.input_count(node) + 1, core.expected_inputs(node) or 0 do
    local name = node.name .. "_" .. (core.input_role(node, position) or position)
    node:set_input(position, self.graph:add_input(self.graph:unused_name(name)))
  end
end

---An unknown operator may be the user's own, so a near miss is only a warning.
---@param op string
---@param at integer
function Reader:warn_if_misspelt(op, at)
  if core.has_node_named(self.graph, op) then
    self:fail("expected an operator; give a node its inputs in brackets", at)
  end
  local meant = spelling.nearest(op, core.op_spellings(self.graph))
  if meant and math.abs(#meant - #op) <= 1 and #op > 3 then
    io.stderr:write(("graph: warning: unknown operator '%s'; did you mean '%s'?\n"):format(op, meant))
  end
end

---@param inputs sg.Value[]
---@return sg.Value
function Reader:read_operator(inputs)
  local at, name = self.at, self:take("(" .. NAME .. ")%s*=")
  local op = self:expect("(" .. OP .. ")", "an operator")
  if name and core.has_node_named(self.graph, name) then self:fail(("the name '%s' is taken"):format(name), at) end
  if not core.knows_op(self.graph, op) then self:warn_if_misspelt(op, at) end
  local attrs = self:take("{") and self:read_attrs() or {}
  if self:take("%(%s*") and not self:take("%)") then
    self:read_values(inputs)
    self:expect("%s*%)", ")")
  end
  self:type_attrs(op, attrs, at)
  local node = self:edit(at, "add_node", name or self.graph:unused_name(op), op, inputs, attrs)
  if self.entry then core.set_entry(node, self.entry) end
  self:add_weights(node)
  return node.outputs[1]
end

function Reader:read_chain()
  local entry = self:take("entry[ \t]+(" .. NAME .. ")")
  if entry then
    self.entry = entry
    return
  end
  if self:take("return%f[^%w_]") then
    self.outputs = self:read_values(self.outputs or {})
    return
  end
  local is_operator = self.text:find("^%s*" .. NAME .. "%s*[={(]", self.at)
  local value = is_operator and self:read_operator({}) or self:read_value()
  while self:take("%s*%->%s*") do
    value = self:read_operator({ value })
  end
end

---@param graph sg.Graph
---@return sg.Value[]
local function unread_values(graph)
  local values = {}
  for _, node in ipairs(graph.nodes) do
    for _, value in ipairs(node.outputs) do
      if value and value.consumer_count == 0 then values[#values + 1] = value end
    end
  end
  return values
end

---@param text string
---@param settings? sg.GraphSettings
---@return sg.Graph
return function(text, settings)
  fields.check_argument("graph", "the text", text, "string")
  local reader = setmetatable({ text = text, at = 1, graph = formats.new_graph("graph", settings) }, Reader)
  while not reader:take("[%s;]*$") do
    reader:take("[%s;]*")
    reader:read_chain()
    if not reader:take("$") then reader:expect("[;\n]", "->, ; or a new line") end
  end
  reader.graph:set_outputs(reader.outputs or unread_values(reader.graph))
  formats.of(reader.graph).finish_notation(reader.graph)
  return reader.graph:copy()
end
