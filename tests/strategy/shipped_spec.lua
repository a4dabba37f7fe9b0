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

describe("mkldnn", function()
  local CONV = "x -> c=Convolution{kernel=(1,1), num_filter=2}"

  it("fuses across identities, with the other addend last", function()
    local text = CONV .. " -> Dropout -> _copy -> n=BatchNorm; elemwise_add(y, n) -> Activation{act_type=relu}"
    local node = sg.Graph.from_string(run(text, "mkldnn").graph:to_string()).outputs[1].node
    assert.same({ "sg_mkldnn_conv_bn_add_act_0", "y" }, { node.name, node.inputs[8].name })
    assert.same({ with_bn = "true", with_sum = "true", with_postsum_act = "true" }, node.attrs)
  end)

  it("leaves an activation whose input is a head or has a second reader", function()
    for _, layer in ipairs({ CONV, "x -> c=FullyConnected{num_hidden=2}" }) do
      assert.partitioned({ { "c" } }, run(layer .. " -> a=Activation{act_type=relu}; return c, a", "mkldnn"))
      assert.partitioned({ { "c" } }, run(layer .. " -> Activation{act_type=relu}; sin(c)", "mkldnn"))
    end
  end)

  it("leaves what MKLDNN cannot compute", function()
    assert.refused({ node = "c", detail = "not constant" }, run("w=sin(y); " .. CONV .. "(w)", "mkldnn"))
    assert.partitioned({ { "c" } }, run(CONV .. " -> BatchNorm{axis=2}", "mkldnn"))
    assert.partitioned({ { "c" } }, run(CONV .. " -> LeakyReLU{act_type=elu}", "mkldnn"))
    assert.refused({ node = "f", detail = "float64" }, run("x:float64 -> f=FullyConnected{num_hidden=2}", "mkldnn"))
  end)
end)

describe("pointwise", function()
  it("fuses runs of elementwise operators, and on request those that broadcast", function()
    local text = "x -> a=exp -> b=relu -> c=broadcast_add(y) -> d=sin"
    assert.partitioned({ { "a", "b" } }, run(text, "pointwise"))
    assert.partitioned({ { "a", "b", "c", "d" } }, run(text, "pointwise", { broadcast = true }))
  end)
end)

describe("npu", function()
  local TEXT = "[1,2,9,9] -> a=Convolution{kernel=(3,3), num_filter=2} -> b=relu"
    .. " -> c=Convolution{kernel=(5,5), num_filter=2} -> d=relu -> f=Flatten -> s=softmax"

  it("gives the DSP what passes a limit of the NPU", function()
    local whole = { npu = { { "a", "b", "c", "d" } }, dsp = { { "f", "s" } } }
    local cut = { npu = { { "a", "b" } }, dsp = { { "c", "d", "f", "s" } } }
    assert.partitioned(whole, run("x:" .. TEXT, "npu"))
    assert.partitioned(cut, run("x:" .. TEXT, "npu", { max_kernel = 3 }))
    assert.partitioned(cut, run("x:" .. TEXT, "npu", { max_weight_bytes = 200 }))
    assert.refused({ node = "a", strategy = "npu", detail = "float64" }, run("x:float64" .. TEXT, "npu"))
  end)
end)
