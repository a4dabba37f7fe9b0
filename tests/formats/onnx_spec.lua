local cjson = require("cjson")
local files = require("support.files")
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local function graph(text, opset) return require("sgengine.busted").graph(text, { opset = opset or 17 }) end

-- The usual way to flatten all but the batch.
local function flattening()
  return graph([[
    first=Constant{value_ints=(0,)}; rest=Constant{value_ints=(-1,)}
    x:[n,4,6] -> r=Relu -> s=Shape -> b=Gather(first) -> c=Concat{axis=0}(rest)
    r -> f=Reshape(c) -> e=Erf
  ]])
end

describe("in ONNX,", function()
  after_each(sg.reset)

  it("attributes are typed, with the defaults of the model's opset", function()
    local conv = graph("x -> c=Conv{kernel_shape=(3,3), auto_pad=VALID}"):get_node("c")
    assert.same({ { kernel_shape = { 3, 3 }, auto_pad = "VALID" }, 1 }, { conv.attrs, conv:param("group") })
    assert.same({ "c_W", true }, { conv:input("W").name, conv:is("@convolution") })
    local function axis(opset) return graph("x -> s=Softmax", opset):get_node("s"):param("axis") end
    assert.same({ 1, -1 }, { axis(11), axis(13) })
  end)

  it("check goes by the opset", function()
    assert.same({}, graph("x -> Unsqueeze{axes=(0,)}", 11):check())
    assert.matches("unknown attribute 'axes'", graph("x -> Unsqueeze{axes=(0,)}", 13):check()[1])
    assert.matches("node 'm' (MatMul): expected matrices", graph("x:[2,3] -> m=MatMul(y:[4,5])"):check()[1], 1, true)
  end)

  it("shapes follow through the arithmetic on them, and nodes have kinds", function()
    local g = flattening()
    assert.same({ { "n", 24 }, "float32" }, { g.outputs[1].shape, g.outputs[1].dtype, g.outputs[1].bytes })
    assert.same(
      { "constant", "shape", "data" },
      { g:get_node("rest").kind, g:get_node("c").kind, g:get_node("f").kind }
    )
    assert.same({ -1 }, g:get_node("rest").outputs[1].tensor:to_table())
  end)

  it("require_data leaves out what only computes shapes", function()
    local fields = { supported_ops = { "Constant", "Gather", "Concat", "Erf" }, review_subgraph = sg.require_data }
    local result = sg.partition(flattening(), fields)
    assert.partitioned({ { "e" } }, result)
    assert.refused({ node = "c", detail = "touches no data" }, result)
  end)

  it("a Constant counts towards max_weight_bytes", function()
    local g = graph("k=Constant{value_floats=(1,2,3)}; x -> a=Add(k)")
    assert.refused(
      { node = "k", reason = "too_large" },
      sg.partition(g, { supported_ops = { "Constant" }, max_weight_bytes = 11 })
    )
  end)

  it("qdq_groups holds an operator with its quantization, once a shared node is copied", function()
    local g = graph("x -> d=DequantizeLinear -> a=Relu -> q=QuantizeLinear; d -> u=Sin")
    local fields = { supported_ops = { "DequantizeLinear", "Relu", "QuantizeLinear" }, keep_together = sg.qdq_groups }
    local result = sg.partition(sg.partition(g, "copy_dequantize").graph, fields)
    assert.partitioned({ { "d", "a", "q" } }, result)
    assert.refused({ node = "d_1", reason = "kept_together" }, result)
  end)

  it("operators of other domains can be declared", function()
    sg.op("acme:Twice"):include("elementwise"):add_argument("gain", "float", "", { default = 2 })
    local g = graph("x:[n,3] -> t=acme:Twice")
    assert.same(
      { "acme:Twice", 2.0, { "n", 3 } },
      { g:get_node("t").op, g:get_node("t"):param("gain"), g.outputs[1].shape }
    )
    assert.partitioned({ { "t" } }, sg.partition(g, { supported_ops = { "@elementwise" } }))
    assert.are_not.equal(sg.find_op("Concat"), sg.find_op("onnx:Concat"))
  end)

  it("a subgraph is saved as a function in the domain that op names, with the review's attributes", function()
    local function review() return true, { device = 0 } end
    local result =
      sg.partition(graph("x -> Relu"), { supported_ops = { "Relu" }, op = "acme:Kernel", review_subgraph = review })
    local call = sg.Graph.from_string(result.graph:to_string()).outputs[1].node
    assert.same({ "acme:Kernel", { device = "0" }, "Relu" }, { call.op, call.attrs, call.bodies[1].outputs[1].node.op })
    assert.matches(
      "a domain of your own",
      message_of(sg.partition, graph("x -> Relu"), { supported_ops = {}, op = "onnx:Relu" })
    )
  end)

  it("what ONNX Runtime cannot run in a function stays outside", function()
    local ALL = { supported_ops = function() return true end }
    local function partition(text, opset) return sg.partition(graph(text, opset), ALL, { form = "functions" }) end
    assert.partitioned({ { "n" } }, sg.partition(graph("x -> n=LayerNormalization(w)", 14), ALL))
    assert.refused({ node = "n", reason = "not_runnable" }, partition("x -> n=LayerNormalization(w)", 14))
    assert.partitioned({ { "n" } }, partition("x -> n=LayerNormalization(w)", 17))
    assert.refused({ node = "k", reason = "not_runnable" }, partition("k=Constant{value_int=1}", 8))
  end)

  it("a pass that changes a type changes what the file declares", function()
    local p = sg.partitioner("p"):add_pass(
      "half",
      function(g) g:replace(g.outputs[1], g:add_node("c", "Cast", g.outputs, { to = 10 })) end
    )
    local saved = sg.Graph.from_string(
      sg.partition(sg.Graph.from_string(graph("x:[2] -> r=Relu"):to_string()), p).graph:to_string()
    )
    assert.same({ {}, "r_output", "float16" }, { saved:check(), saved.outputs[1].name, saved.outputs[1].dtype })
  end)

  it("check finds wrong types, and an operator that is too new", function()
    assert.matches("one type, got float32 and int64", graph("x:[2] -> Add(y:int64[2])"):check()[1])
    assert.matches("expected opset 20 or later, got 17", graph("x -> Gelu"):check()[1])
    local g = graph("x:[2] -> c=Cast{to=1}")
    g:get_node("c"):set_attr("to", 7)
    assert.matches("declares 'c_output' as float32 (2), but it is int64 (2)", g:check()[1], 1, true)
  end)

  it("an edit must have the attribute's type", function()
    local node = graph("x -> s=Softmax"):get_node("s")
    assert.equal(2, node:set_attr("axis", 2):param("axis"))
    assert.matches("expected attribute 'axis' to be int", message_of(node.set_attr, node, "axis", "2"))
  end)
end)

describe("with an ONNX file, the command", function()
  local folder
  before_each(function()
    folder = files.folder()
    folder:write("m.onnx", graph("x:[n,4] -> r=Relu -> u=acme:Odd -> e=Erf"):to_string())
    folder:write("s.lua", "return { supported_ops = { '@elementwise' } }")
  end)
  after_each(function() folder:remove() end)

  it("runs, explains, draws and describes, from a pipe too", function()
    assert.matches("Subgraphs: 2\n", folder:shell("sgengine run s.lua - < m.onnx | sgengine info -").out)
    assert.matches("support acme:Odd: 2 subgraphs become 1", folder:shell("sgengine explain s.lua m.onnx").out)
    assert.matches("3×4", folder:shell("sgengine draw s.lua m.onnx --shape x=3,4").out)
  end)

  it("names what a piece lacks, and takes it from --shapes", function()
    local lacks = "1-subgraph_1.onnx lacks the type of 'u_output', the type of 'e_output'"
    assert.matches(lacks, folder:shell("sgengine run s.lua m.onnx -q --split d").err, 1, true)
    folder:write("shapes.json", cjson.encode({ u_output = { shape = { 3 }, dtype = "int8" } }))
    assert.equal("", folder:shell("sgengine run s.lua m.onnx -q --split d --shapes shapes.json").err)
    local output = sg.load(folder.path .. "/d/1-subgraph_1.onnx").outputs[1]
    assert.same({ { "size_0" }, "int8" }, { output.shape, output.dtype })
  end)

  it("refuses a terminal, weights files, and a shape that the model rules out", function()
    assert.matches("add %-o FILE", folder:shell([[script -qec '"$SGENGINE" run s.lua m.onnx -o -' /dev/null]]).out)
    assert.equal(0, folder:shell([[script -qec '"$SGENGINE" run s.lua m.onnx' /dev/null]]).status)
    assert.matches("holds its own weights", folder:shell("sgengine run s.lua m.onnx --params-out w").err)
    assert.matches(
      "fits the model's (n, 4), got (1, 5)",
      folder:shell("sgengine run s.lua m.onnx --shape x=1,5").err,
      1,
      true
    )
  end)
end)
