local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function run(text, name, options) return sg.partition(graph(text), name, { options = options }) end

for _, name in ipairs({ "myProp", "mySelect" }) do
  describe(name, function()
    local TEXT = "x:[2] -> a=exp -> b=log -> c=Cast{dtype=float64} -> d=exp; y -> e=exp"

    it("takes exp and log, and marks its nodes", function()
      local result = run(TEXT, name)
      local node = result.graph:get_node(name .. "_0")
      assert.partitioned({ { "a", "b" }, { "d" }, { "e" } }, result)
      assert.same({ "_custom_subgraph_op", { myKey = "myVal" } }, { node.op, node.attrs })
    end)

    it("takes only float32 with reqFloat, and says what it saw", function()
      local result = run(TEXT, name, { reqFloat = true })
      assert.partitioned({ { "a", "b" } }, result)
      assert.refused({ node = "d", detail = "the type is float64" }, result)
      assert.refused({ node = "e", detail = "the type is unknown" }, result)
    end)

    it(
      "takes nothing with reject",
      function() assert.refused({ node = "a", reason = "rejected" }, run(TEXT, name, { reject = "True" })) end
    )
  end)
end

describe("addInputPass", function()
  it("gives each custom subgraph a new weight, and its shapes stay known", function()
    local g = sg.partition(run("x:[2] -> exp -> s=sin", "myProp").graph, "addInputPass").graph
    local input = g:get_node("myProp_0").inputs[2]
    assert.same({ "myProp_0_input", { 0 }, { 2 } }, { input.name, input.tensor:to_table(), g.outputs[1].shape })
  end)
end)

describe("default", function()
  it(
    "takes the operators of its option",
    function()
      assert.partitioned({ { "a", "b" } }, run("x -> a=exp -> b=log -> sin", "default", { op_names = "exp,log" }))
    end
  )
end)

describe("fold_batchnorm", function()
  local TEXT = "x -> c=Convolution{kernel=(1,), num_filter=2, no_bias=True} -> n=BatchNorm{eps=1, fix_gamma=False}"
  local function pair(a, b) return sg.Tensor.new({ 2 }, "float32", { a, b }) end
  local function fold(text)
    local args = { c_weight = pair(1, 2):reshape({ 2, 1, 1 }), n_gamma = pair(4, 9), n_beta = pair(1, 1) }
    local aux = { n_moving_mean = pair(1, 2), n_moving_var = pair(3, 8) }
    return sg.partition(graph(text):set_params(args, aux), "fold_batchnorm").graph
  end

  it("scales the filters and makes a bias", function()
    local g = fold(TEXT)
    assert.same({ 4, { 2, 6 }, { -1, -5 } }, { g:size(), g.inputs[2].tensor:to_table(), g.inputs[3].tensor:to_table() })
  end)

  it(
    "leaves a convolution that something else reads",
    function() assert.same_graph(graph(TEXT .. "; relu(c)"), fold(TEXT .. "; relu(c)")) end
  )

  it("asks for the weights", function()
    assert.error_matches(function() run(TEXT, "fold_batchnorm") end, "give the weights with --params", 1, true)
  end)
end)
