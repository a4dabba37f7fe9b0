local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local function onnx(text) return graph(text, { opset = 17 }) end

local function relu_of_exp(op, x) return op.Relu(op.Exp(x)) end

describe("graph:rewrite", function()
  it("replaces matches that follow each other, in one sweep", function()
    local g = onnx("x -> Exp -> a=Relu -> Exp -> b=Relu")
    assert.equal(2, g:rewrite(relu_of_exp, function(op, m) return op.Relu(op.Exp(op.Neg(m.x))) end))
    local expected = "x -> a_Neg=Neg -> a_Exp=Exp -> a=Relu -> b_Neg=Neg -> b_Exp=Exp -> b=Relu"
    assert.same_graph(onnx(expected), g)
  end)

  it("can give back a variable, and keeps a match for nil", function()
    local g = onnx("x -> Exp -> Relu -> Exp -> Relu -> e=Exp -> c=Relu")
    assert.equal(2, g:rewrite(relu_of_exp, function(_, m) return m.output.node.name ~= "c" and m.x or nil end))
    assert.same_graph(onnx("x -> e=Exp -> c=Relu"), g)
  end)

  it("writes arithmetic in the graph's format, with numbers of the right type", function()
    local function replacement(op, m) return 1 - 0.5 * -op.Relu(m.x) end
    local g = onnx("x:float16[2] -> Exp -> y=Relu")
    g:rewrite(relu_of_exp, replacement)
    local one = g.outputs[1].node.inputs[1].tensor
    assert.same({ {}, "float16", 1 }, { g:check(), one.dtype, one[1] })
    assert.equal(1, #g:match(function(op, x) return replacement(op, { x = x }) end))
    g = graph("x -> y=exp")
    g:rewrite(function(op, x) return op.exp(x) end, function(_, m) return (1 - 0.5 * m.x) / m.x end)
    local expected = "x -> y__mul_scalar=_mul_scalar{scalar=0.5, is_int=False}"
      .. " -> y__rminus_scalar=_rminus_scalar{scalar=1, is_int=True} -> y=broadcast_div(x)"
    assert.same_graph(graph(expected), g)
  end)

  it("replaces each result, and keeps the nodes of one that it does not replace", function()
    local function both(op, a, b)
      local sum = a + b
      return op.Relu(sum), sum
    end
    local g = onnx("s=Add(x, y) -> r=Relu; n=Neg(s)")
    g:rewrite(both, function(op, m)
      local fused = op["my:AddRelu"](m.a, m.b)
      return fused[1], fused[2]
    end)
    assert.same({ "r", 2, 4 }, { g:get_node("n").inputs[1].node.name, g:get_node("n").inputs[1].index, g:size() })
    g = onnx("s=Add(x, y) -> r=Relu; n=Neg(s)")
    g:rewrite(both, function(op, m) return op.Max(m.a, m.b) end)
    assert.same_graph(onnx("s=Add(x, y); r=Max(x, y); n=Neg(s)"), g)
  end)

  it("leaves a report that traces the new node to the old ones", function()
    local function fuse(g) g:rewrite(relu_of_exp, function(op, m) return op.Softplus(m.x) end) end
    local result = sg.partition(onnx("x -> Exp -> Relu"), { supported_ops = { "Softplus" } }, { passes = { fuse } })
    local nodes = result:report().nodes
    assert.same({ "Softplus", { 1, 2 } }, { nodes[#nodes].op, nodes[#nodes].from })
  end)

  it("gives MXNet a number in a shape that it can load", function()
    local g = graph("x -> _mul_scalar{scalar=3}")
    local pattern = { match = function(_, x, k) return x * k end, where = function(m) return m.k.is_constant end }
    g:rewrite(pattern, function(op, m) return op.broadcast_maximum(m.x, m.k * 2) end)
    local weight = g.outputs[1].node.inputs[2].tensor
    assert.same({ { 1 }, 6 }, { weight.shape, weight[1] })
  end)

  it("refuses a number whose type it cannot tell, or that would be rounded", function()
    local g = onnx("x:int32[2] -> Neg")
    local function fault(replacement) return message_of(g.rewrite, g, function(_, x) return -x end, replacement) end
    assert.matches("input 2 of Gather needs a type", fault(function(op, m) return op.Gather(m.x, 0) end))
    assert.matches("a whole number beside a value of int32, got 0.5", fault(function(_, m) return m.x * 0.5 end))
  end)

  for _, case in ipairs({
    { "float16", fits = 65504, fails = 1e6 },
    { "float16", fits = -math.huge, fails = -65520 },
    { "float16", fits = 2 ^ -24, fails = 1e-12 },
    { "bfloat16", fits = 2 ^ 127, fails = 1e39 },
    { "float32", fits = 0, fails = 1e-50 },
    { "int8", fits = -128, fails = 128 },
    { "uint8", fits = 255, fails = -1 },
    { "int32", fits = 2 ^ 31 - 1, fails = 2 ^ 31 },
  }) do
    it(("takes %s beside %s, but not %s"):format(case.fits, case[1], case.fails), function()
      local text, function_of = ("x:%s[2] -> "):format(case[1]), function(_, x) return -x end
      for _, g in ipairs({ onnx(text .. "Neg"), case[1] ~= "bfloat16" and graph(text .. "negative") or nil }) do
        local fault = message_of(g.rewrite, g, function_of, function(_, m) return m.x * case.fails end)
        assert.matches(case[1] .. " can%a* hold", fault)
        g:rewrite(function_of, function(_, m) return m.x * case.fits end)
        local node = g.outputs[1].node
        assert.equal(case.fits, node:param("scalar") or node.inputs[2].tensor[1])
      end
    end)
  end

  it("refuses an attribute that would become infinite", function()
    local g = onnx("x -> Exp -> Relu")
    local function with(alpha) return function(op, m) return op.Elu(m.x, { alpha = alpha }) end end
    assert.matches("'alpha' to fit in float32, got 1e%+39", message_of(g.rewrite, g, relu_of_exp, with(1e39)))
    g:rewrite(relu_of_exp, with(2 ^ 127))
    assert.equal(2 ^ 127, g.outputs[1].node:param("alpha"))
  end)

  for name, fail in pairs({
    ["raises"] = function() error("no") end,
    ["has a number that does not fit"] = function(op, m) return op["my:Op"](m.x) * 2 + 1e6 end,
    ["gives a value of another graph"] = function() return onnx("x -> Neg").outputs[1] end,
  }) do
    it("leaves the graph as it was if the last replacement " .. name, function()
      local g = onnx("x:float16[2] -> Exp -> a=Relu -> Exp -> b=Relu")
      local before, nodes = g:to_string(), g.nodes
      assert.error(function()
        g:rewrite(relu_of_exp, function(op, m) return m.output.node.name == "b" and fail(op, m) or op.Abs(m.x) + 1 end)
      end)
      assert.same({ nodes, before }, { g.nodes, g:to_string() })
    end)
  end

  it("refuses a replacement that is no formula", function()
    local g = onnx("x -> Exp -> Relu")
    assert.matches("got string", message_of(g.rewrite, g, relu_of_exp, function() return "Gelu" end))
    assert.matches("without |", message_of(g.rewrite, g, relu_of_exp, function(op, m) return op.Exp(m.x) | 1 end))
    assert.same_graph(onnx("x -> Exp -> Relu"), g)
  end)
end)
