-- max_weight_bytes, where a node makes a large constant out of a small one.
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local OPS = { "DequantizeLinear", "Cast", "Transpose", "MatMul" }
local DEQUANTIZED = "d#=DequantizeLinear(w#, s#)"

---Eight layers. Each weight has 16 bytes, its scale 4, and what is made of them 64. The makers come last first.
local function layers(maker)
  local lines, params = { "v0:[1,4]" }, {}
  for layer = 1, 8 do
    table.insert(lines, 2, (maker:gsub("#", layer)))
    table.insert(lines, ("v%d=MatMul(v%d, d%d)"):format(layer, layer - 1, layer))
    params["w" .. layer] = sg.Tensor.new({ 4, 4 }, "int8", 1)
    params["s" .. layer] = maker:find("s#") and sg.Tensor.new({}, "float32", 0.5) or nil
  end
  return graph(table.concat(lines, "; "), { opset = 17 }):set_params(params)
end

local function sizes(maker, fields)
  fields.supported_ops, fields.max_weight_bytes = fields.supported_ops or OPS, fields.max_weight_bytes or 80
  local counts = {}
  for position, subgraph in ipairs(sg.partition(layers(maker), fields).subgraphs) do
    local bytes = 0
    for _, input in ipairs(subgraph.inputs) do
      bytes = bytes + (input.is_constant and input.bytes or 0)
    end
    assert.is_true(bytes <= fields.max_weight_bytes)
    counts[position] = #subgraph.nodes
  end
  table.sort(counts)
  return table.concat(counts, " ")
end

describe("max_weight_bytes", function()
  for _, grouping in ipairs({ "connected", "fewest" }) do
    it("counts what a weight is made of, with the grouping " .. grouping, function()
      assert.equal("8 8", sizes(DEQUANTIZED, { grouping = grouping }))
      assert.equal("4 6 6", sizes(DEQUANTIZED, { grouping = grouping, max_weight_bytes = 79 }))
      assert.equal("6 10", sizes("d#=Cast{to=1}(w#)", { grouping = grouping }))
      assert.equal("12 12", sizes("DequantizeLinear(w#, s#) -> d#=Transpose", { grouping = grouping }))
    end)
  end

  it("counts the whole constant where its maker cannot be with its reader", function()
    local function ids(node) return true, node:is("MatMul") and 1 or 2 end
    local apart = ("1 "):rep(15) .. "1"
    assert.equal("1 1 1 1 1 1 1 1", sizes(DEQUANTIZED, { supported_ops = { "MatMul" } }))
    assert.equal(apart, sizes(DEQUANTIZED, { supported_ops = ids }))
    assert.equal(apart, sizes(DEQUANTIZED, { max_cost = 1 }))
    assert.equal("1 1 1 1 1 1 1 1", sizes(DEQUANTIZED, { trim = { "DequantizeLinear" } }))
  end)
end)
