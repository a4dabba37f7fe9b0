local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local names = require("support.graphs").names
local sg = require("sgengine")

local function failure_of(...) return tostring(message_of(...)) end

describe("the graph notation", function()
  it("feeds first inputs, makes weights, and gives what nothing reads", function()
    local g = graph("x:float16[1,8,9,9] -> c=Convolution{kernel=(3,3),num_filter=8} -> r=relu; s=softmax(r); t=exp(c)")
    assert.same({ "x c_weight c_bias", "s_output t_output" }, { names(g.inputs), names(g.outputs) })
    assert.same({ { 1, 8, 7, 7 }, "float16" }, { g.outputs[1].shape, g.outputs[1].dtype })
    assert.same({ kernel = "(3,3)", num_filter = "8" }, g:get_node("c").attrs)
  end)

  it("names nodes after their operators, and takes lines, quotes, outputs by number and a return", function()
    local g = graph([[
      x -> relu -> relu
        -> s=split{ num_outputs=2, __note__="a, b}" }
      a = elemwise_add(s.2, y:int8)
      return a, relu_1
    ]])
    assert.same({ "x relu relu_1 s y a", "a_output relu_1_output" }, { names(g.nodes), names(g.outputs) })
    assert.same({ "s_output1 y", "a, b}" }, { names(g:get_node("a").inputs), g:get_node("s").attrs.__note__ })
  end)

  it("writes weights, and quantized values with their dequantizers", function()
    local g = graph("x:uint8[1,2]{scale=0.5, zero_point=9}->Mul(k:[2]=(1.5, -2))->Add(e:[]=-1e-3); w:int64[2]=3->Neg",
      { opset = 17 })
    local function elements(name) return g:get_node(name).outputs[1].tensor:to_table() end
    assert.same({ { 1.5, -2 }, { 3, 3 }, { 9 } }, { elements("k"), elements("w"), elements("x_zero_point") })
    assert.near(-1e-3, elements("e")[1], 1e-9)
    assert.equal("x_dequantized", g:get_node("Mul").inputs[1].node.name)
    assert.same({ 2, 2 }, graph("x -> elemwise_add(k:[2]=2)"):get_node("k").outputs[1].tensor:to_table())
  end)

  it("says where the text is wrong", function()
    for text, expected in pairs({
      ["w:[2]=(1,2,3)"] = "expected 2 values",
      ["x:int8{scale=1}"] = "MXNet has no quantized values",
      ["x -> "] = "expected an operator, at the end",
      ["a=elemwise_add(x, b); b=relu(x)"] = "the name 'b' is taken, at 'b=relu(x)'",
      ["x -> a=relu; y -> a"] = "expected an operator; give a node its inputs in brackets",
      ["x -> a=relu b"] = "expected ->, ; or a new line, at 'b'",
      ["x -> relu{a}"] = "expected key=value or }, at 'a}'",
      ["x:float[1]"] = "expected a dtype",
      ["x -> a=relu; exp(a.2)"] = "expected an output from 1 to 1, at 'a.2)'",
    }) do
      assert.matches(expected, message_of(graph, text), 1, true)
    end
  end)
end)

describe("the assertion", function()
  local g = graph("x -> a=exp -> b=sin -> c=exp -> d=log")
  local result = sg.partition(g, { supported_ops = { "exp", "log" } })

  it("partitioned takes subgraphs in any order, or by strategy", function()
    assert.partitioned({ { "d", "c" }, { "a" } }, result)
    assert.partitioned({ default = { { "a" }, { "c", "d" } } }, result)
    assert.is_not.partitioned({ other = { { "a" }, { "c", "d" } } }, result)
    assert.is_not.partitioned({ { "a" } }, result)
    assert.is_not.partitioned({}, result)
  end)

  it("partitioned shows what was found, and why each node differs", function()
    local expected = [[
Expected the subgraphs:
  { a, b }
  { c, d }
Found:
  { a }, called subgraph_0
  { c, d }, called subgraph_1
The nodes that differ:
  a (exp): in subgraph_0
  b (sin): left out; default: unsupported (not in supported_ops)]]
    assert.matches(expected, failure_of(assert.partitioned, { { "a", "b" }, { "c", "d" } }, result), 1, true)
  end)

  it("refused compares what it is given", function()
    assert.refused({ node = "b", reason = "unsupported", detail = "supported_ops", strategy = "default" }, result)
    assert.is_not.refused({ node = "b", reason = "rejected" }, result)
    assert.matches("a (exp): in subgraph_0", failure_of(assert.refused, { node = "a" }, result), 1, true)
    assert.matches("no operator node has this name", failure_of(assert.refused, { node = "bb" }, result))
    assert.matches("did you mean 'reason'", failure_of(assert.refused, { node = "b", reasons = "cycle" }, result))
  end)

  it("same_graph sees operators, attributes, wiring and bodies", function()
    assert.same_graph(g, result.graph:inline())
    assert.is_not.same_graph(graph("elemwise_sub(x, y)"), graph("elemwise_sub(y, x)"))
    assert.is_not.same_graph(
      result.graph,
      sg.partition(graph("x -> a=log -> b=sin -> c=exp -> d=log"), { supported_ops = { "exp", "log" } }).graph
    )
    local message = failure_of(assert.same_graph, graph("x -> a=sum{axis=1}"), graph("x -> a=sum{axis=2}"))
    assert.matches('expected a = sum{axis="1"}(x#1.1)\n  found    a = sum{axis="2"}(x#1.1)', message, 1, true)
  end)
end)
