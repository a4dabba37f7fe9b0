-- Writes ONNX files with nothing but string functions, so that specs can make any, even broken ones.
local onnx = {}

local function varint(number)
  local low = number % 128
  return number < 128 and string.char(low) or string.char(low + 128) .. varint(math.floor(number / 128))
end

function onnx.number(field, value) return varint(field * 8) .. varint(value) end

function onnx.bytes(field, text) return varint(field * 8 + 2) .. varint(#text) .. text end

local number, bytes = onnx.number, onnx.bytes

local function each(field, items, encode)
  local parts = {}
  for position, item in ipairs(items or {}) do
    parts[position] = bytes(field, encode and encode(item) or item)
  end
  return table.concat(parts)
end

local function words(text)
  local list = {}
  for word in (text or ""):gmatch("%S+") do
    list[#list + 1] = word == "-" and "" or word
  end
  return list
end

-- A line such as "b c = domain:Op a -", in which "-" is absent. The node has no name.
function onnx.node(line, attributes)
  local outputs, op, inputs = line:match("^(.-)=%s*(%S+)(.*)$")
  local domain, name = op:match("^(.*):(.*)$")
  return each(1, words(inputs))
    .. each(2, words(outputs))
    .. bytes(4, name or op)
    .. each(5, attributes)
    .. each(7, { domain })
end

local function as_node(item) return item:find("^[-%w ]+=") and onnx.node(item) or item end

function onnx.body(name, graph) return bytes(1, name) .. bytes(6, graph) .. number(20, 5) end

-- Of float32, with one dimension.
function onnx.tensor(name, size, rest) return number(1, size) .. number(2, 1) .. bytes(8, name) .. rest end

function onnx.external(location, more)
  local function entry(key, value) return bytes(13, bytes(1, key) .. bytes(2, value)) end
  return entry("location", location) .. (more and entry(table.unpack(more)) or "") .. number(14, 1)
end

-- Inputs are float32 of shape (n, 2), and outputs have no type.
function onnx.graph(inputs, nodes, outputs, initializers)
  local shape = bytes(1, bytes(2, "n")) .. bytes(1, number(1, 2))
  local function typed(name) return bytes(1, name) .. bytes(2, bytes(1, number(1, 1) .. bytes(2, shape))) end
  return each(1, nodes, as_node)
    .. each(5, initializers)
    .. each(11, words(inputs), typed)
    .. each(12, words(outputs), function(name) return bytes(1, name) end)
end

-- In the domain "local".
function onnx.func(name, inputs, nodes, outputs)
  return bytes(1, name)
    .. each(4, words(inputs))
    .. each(5, words(outputs))
    .. each(7, nodes, as_node)
    .. bytes(10, "local")
end

function onnx.model(graph, functions)
  return number(1, 8) .. bytes(7, graph) .. bytes(8, number(2, 17)) .. each(25, functions)
end

-- A model of one graph, with the input x.
function onnx.simple(nodes, outputs, initializers) return onnx.model(onnx.graph("x", nodes, outputs, initializers)) end

-- An If whose two branches run the same nodes.
function onnx.branches(line, nodes, output)
  local graph = onnx.graph("", nodes, output)
  return onnx.node(line, { onnx.body("else_branch", graph), onnx.body("then_branch", graph) })
end

return onnx
