local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function evaluate(text, weights) return graph(text, { opset = 18 }):set_params(weights).outputs[1]:evaluate() end

local function reason(text, weights)
  local tensor, why = evaluate(text, weights)
  assert.is_nil(tensor)
  return why
end

local function integers(...) return sg.Tensor.new({ select("#", ...) }, "int64", { ... }) end

describe("value:evaluate", function()
  it("computes a constant, and leaves value.tensor as it is", function()
    local g =
      graph("w -> Sqrt -> Transpose", { opset = 18 }):set_params({ w = sg.Tensor.new({ 20, 30 }, "float32", 4) })
    assert.equal(sg.Tensor.new({ 30, 20 }, "float32", 2), g.outputs[1]:evaluate())
    assert.is_nil(g.outputs[1].tensor)
    g:set_params({ w = sg.Tensor.new({ 20, 30 }, "float32", 9) })
    assert.equal(3, g.outputs[1]:evaluate()[1])
  end)

  it("gives the known part of a shape", function()
    assert.equal(integers(8), evaluate("x:[n,8] -> Shape -> Gather(i)", { i = integers(1) }))
    assert.matches(
      "%(Shape%) reads a shape that is not fixed",
      reason("x:[n,8] -> Shape -> Gather(i)", { i = integers(0) })
    )
  end)

  it("sees through subgraphs, and picks from a weight of any size", function()
    local g = graph("w -> Gather(i) -> Neg", { opset = 18 })
    g:set_params({ w = sg.Tensor.new({ 4000, 100 }, "float32", 2), i = integers(7) })
    assert.equal(
      sg.Tensor.new({ 1, 100 }, "float32", -2),
      sg.partition(g, "pointwise", { options = { min_nodes = 1 } }).graph.outputs[1]:evaluate()
    )
  end)

  it("follows a chain of any length", function()
    local g = sg.Graph.new({ opset = 18 })
    local last = g:add_param("w", sg.Tensor.new({ 9 }, "float32", 1))
    for position = 1, 5001 do
      last = g:add_node("n" .. position, "Neg", { last }).outputs[1]
    end
    assert.equal(-1, last:evaluate()[9])
  end)

  it("says why it gives nothing", function()
    local one = sg.Tensor.new({}, "float32", 1)
    assert.matches("depends on the input 'x'", reason("x:[2] -> Neg"))
    assert.matches("is random", reason("w -> RandomNormalLike -> Neg", { w = one }))
    assert.matches("is quantized", reason("q -> DequantizeLinear(s)", { q = one:to("int8"), s = one }))
    assert.matches("cannot compute", reason("w -> acme:Mystery", { w = one }))
    assert.matches("has no defined result", reason("a -> Div(b)", { a = integers(1), b = integers(0) }))
    assert.matches("file much larger", reason("s -> ConstantOfShape", { s = integers(200, 200) }))
    assert.matches("gives too large", reason("s -> ConstantOfShape", { s = integers(100000, 100000) }))
    assert.matches("reads too large", reason("w -> Neg", { w = sg.Tensor.new({ 262145 }) }))
  end)

  it("gives only the weights of an MXNet model", function()
    local g = graph("w -> relu"):set_params({ w = sg.Tensor.new({ 2 }) })
    assert.same({ true }, { g.inputs[1]:evaluate() == sg.Tensor.new({ 2 }), (g.outputs[1]:evaluate()) })
  end)
end)
