-- Matrix products, for ONNX's operators and ONNX Runtime's.
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

local expect = rule.expect

local products = {}

---@param a table
---@param b table
---@return table
function products.matmul(a, b)
  expect(#a > 0 and #b > 0, "no scalars, got %s and %s", a, b)
  local fits = rule.may_be_equal({ a[#a] }, { b[math.max(1, #b - 1)] })
  expect(fits, "matrices that can be multiplied, got %s and %s", a, b)
  local batch = rule.broadcast(rule.part(a, 1, #a - 2), rule.part(b, 1, #b - 2))
  return rule.join(batch, { a[#a - 1] }, { #b > 1 and b[#b] or nil })
end

---@param shape table
---@param flag integer? an attribute such as transA
---@return table shape with its last two axes swapped, if the flag is set
function products.transposed(shape, flag)
  if (flag or 0) == 0 or #shape < 2 then return shape end
  return rule.join(rule.part(shape, 1, #shape - 2), { shape[#shape], shape[#shape - 1] })
end

---@param position integer of the second matrix
---@return sg.OpenRule
function products.matmul_with(position)
  return function(_, inputs) return { inputs[1] and inputs[position] and products.matmul(inputs[1], inputs[position]) } end
end

---@param position integer of the second matrix
---@return sg.OpenRule
function products.gemm_with(position)
  return function(node, inputs)
    local a, b = inputs[1], inputs[position]
    if not (a and b) then return nil end
    expect((#a == 2 or rule.opset(node) >= 29 and #a > 0) and #b == 2, "matrices, got %s and %s", a, b)
    return {
      products.matmul(products.transposed(a, node:param("transA")), products.transposed(b, node:param("transB"))),
    }
  end
end

---@type sg.OpenRule
function products.grouped_matmul(node, inputs)
  local weights, groups = rule.ranked(inputs[2], 3), rule.ranked(inputs[3], 2)
  return { { groups[1], groups[2], products.transposed(weights, node:param("transB"))[3] } }
end

---@param term string such as "...ij", in which "." stands for the ellipsis
---@param shape table
---@param named table<string, table> gets the shape of each label: one size, or several for the ellipsis
local function read_term(term, shape, named)
  local axis, spare = 1, #shape - #term + 1
  expect(term:find(".", 1, true) and spare >= 0 or spare == 1, "a label for each axis of %s", shape)
  for label in term:gmatch(".") do
    local count = label == "." and spare or 1
    named[label] = rule.broadcast(named[label] or {}, rule.part(shape, axis, axis + count - 1))
    axis = axis + count
  end
end

---@param terms string
---@return string term the ellipsis, and then the labels that come once, in the order of ASCII
local function implicit_result(terms)
  local labels = { terms:match("%.") }
  for label in ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"):gmatch(".") do
    if select(2, terms:gsub(label, "")) == 1 then labels[#labels + 1] = label end
  end
  return table.concat(labels)
end

---@param node sg.Node
---@param inputs table[]
---@return table<string, table>? named the shape of each label; nil if that of an input is not known
---@return string result the term of the output
function products.einsum_labels(node, inputs)
  local equation = rule.required(node, "equation"):gsub("%s", ""):gsub("%.%.%.", ".")
  local terms, result = equation:match("^(.*)%->(.*)$")
  local named, position = { ["."] = {} }, 0
  for term in ((terms or equation) .. ","):gmatch("(.-),") do
    position = position + 1
    if not inputs[position] then return nil, "" end
    read_term(term, inputs[position], named)
  end
  return named, result or implicit_result(equation)
end

---@type sg.OpenRule
function products.einsum(node, inputs)
  local named, result = products.einsum_labels(node, inputs)
  if not named then return nil end
  local shape = {}
  for label in result:gmatch(".") do
    expect(named[label], "an input to have the label '%s'", label)
    shape = rule.join(shape, named[label])
  end
  return { shape }
end

return products
