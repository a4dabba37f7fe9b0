local graph = require("sgengine.busted").graph

describe("a list of strings among the attributes of a formula", function()
  it("matches only a list of the same length", function()
    local g = graph("x -> r=RNN{hidden_size=2, direction=bidirectional, activations=[Tanh, Relu]}", { opset = 17 })
    local function with(activations) return function(op, x) return op.RNN(x, { activations = activations }) end end
    assert.matched({ { "r" } }, g, with({ "Tanh", "Relu" }))
    assert.matched({}, g, with({ "Tanh" }))
    assert.matched({}, g, with({ "Tanh", "Relu", "Tanh" }))
  end)
end)
