-- The engine of inference. tests/conformance/test_inference.py checks each operator's rule against MXNet.
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local function value(g, name) return g:get_node(name).outputs[1] end

describe("inference", function()
  before_each(sg.reset)

  it("completes weights from the data", function()
    local g = graph("x:float16[1,8,9,9] -> c=Convolution{kernel=(3,3), num_filter=4} -> f=FullyConnected{num_hidden=5}")
    assert.same({ { 4, 8, 3, 3 }, { 5, 196 } }, { value(g, "c_weight").shape, value(g, "f_weight").shape })
    assert.same({ { 1, 5 }, "float16", 10 }, { value(g, "f").shape, value(g, "f_bias").dtype, value(g, "f").bytes })
  end)

  it(
    "works backwards through elementwise operators",
    function() assert.same({ 2, 3 }, value(graph("x -> a=relu -> elemwise_add(y:[2,3])"), "x").shape) end
  )

  it("gives nil for what cannot be known", function()
    local g = graph("x:[2] -> a=Mystery -> b=relu; y -> c=relu")
    for _, name in ipairs({ "a", "b", "c" }) do
      assert.same({}, { value(g, name).shape, value(g, name).dtype, value(g, name).bytes })
    end
  end)

  it("names the node and both shapes of a mismatch", function()
    local g = graph("a=elemwise_add(x:[2,3], y:[2,4])")
    local expected = "node 'a' (elemwise_add): expected input 2, 'y', to have shape (2, 3), but it has (2, 4)"
    assert.equal(expected, message_of(function() return value(g, "a").shape end))
    assert.same({ expected }, g:check())
  end)

  it("passes through subgraph nodes, both ways, and into their bodies", function()
    local g = graph("x:[1,6] -> f=FullyConnected{num_hidden=5} -> r=relu")
    local cut = sg.Graph.from_string(sg.partition(g, { supported_ops = { "FullyConnected" } }).graph:to_string())
    assert.same({ { 1, 5 }, { 5, 6 } }, { value(cut, "r").shape, value(cut, "f_weight").shape })
    assert.same({ 1, 5 }, value(cut:get_node("subgraph_0").bodies[1], "f").shape)
  end)

  it("uses a user's rules, from a body or a group, as soon as they are registered", function()
    local g = graph("x:int8[2,7] -> a=Scale(w)")
    assert.is_nil(value(g, "a").shape)
    sg.op_group("mine"):set_attr("infer_type", function(_, types) return { types[1] } end)
    sg.op("Scale"):include("mine"):set_body(function()
      return { infer_shape = function(_, shapes) return { shapes[1] }, { shapes[1], { shapes[1][2] } } end }
    end)
    assert.same({ { 2, 7 }, { 7 }, "int8" }, { value(g, "a").shape, value(g, "w").shape, value(g, "a").dtype })
  end)

  it("refuses a rule's nonsense at its node", function()
    sg.op("Odd"):set_attr("infer_shape", function() return { { -1 } } end)
    assert.matches("^node 'a' %(Odd%): expected sizes to be whole", graph("x:[1] -> a=Odd"):check()[1])
  end)

  it("forgets what an edited node has taught its inputs", function()
    local g = graph("x:[2,3] -> a=elemwise_add(y) -> f=FullyConnected{num_hidden=4}; r=relu(y)")
    assert.same({ { 2, 3 }, { 4 } }, { value(g, "r").shape, value(g, "f_bias").shape })
    g:get_node("f"):set_attr("num_hidden", 5)
    assert.same({ 5 }, value(g, "f_bias").shape)
    g:get_node("a"):set_input(2, g:get_node("x"))
    assert.is_nil(value(g, "r").shape)
  end)

  it("lets mixed precision pass over other types", function()
    local g = graph("x:int32 -> a=amp_cast{dtype=float16}; m=amp_multicast{num_outputs=2}(y:float16, z:float64)")
    assert.same({ "int32", "float16", "float64" }, { g.outputs[1].dtype, g.outputs[2].dtype, g.outputs[3].dtype })
  end)

  it("follows edits as a fresh graph would", function()
    local roll = require("support.random").dice(1)
    for _ = 1, 40 do
      local g = graph("x:[4,6] -> a=relu -> b=transpose -> c=sum{axis=0, keepdims=1} -> d=exp -> e=transpose")
      for _ = 1, 6 do
        local nodes = g:topological_sort()
        local at = roll(#nodes - 1) + 1
        local source = nodes[roll(at - 1)]
        nodes[at]:set_input(1, roll(2) == 1 and source or g:add_node(g:unused_name("t"), "transpose", { source }))
        local fresh = g:copy()
        for _, node in ipairs(g.nodes) do
          assert.same(value(fresh, node.name).shape, node.outputs[1].shape)
        end
      end
    end
  end)
end)

describe("a value is constant", function()
  local function constants(g)
    local found = {}
    for _, node in ipairs(g.nodes) do
      if node.outputs[1].is_constant then found[#found + 1] = node.name end
    end
    return table.concat(found, " ")
  end

  it("if it has a weight, or is computed from constants alone", function()
    local g = graph("k -> a=exp -> b=elemwise_add(x); c=_ones{shape=(1,)}; d=_random_uniform{shape=(1,)}")
    assert.equal("k a c", constants(g:set_params({ k = sg.Tensor.new({ 1 }) })))
  end)

  it(
    "with no weights, if it is only read as one",
    function()
      assert.equal(
        "f_bias v g_bias",
        constants(graph("x -> f=FullyConnected(w) -> elemwise_add(w) -> g=FullyConnected(v)"))
      )
    end
  )
end)
