-- tests/conformance holds the fields of each meaning to the runtimes. This has what a strategy does with them.
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local ONNX, TFLITE, PLAIN = { opset = 21 }, { format = "tflite" }, { format = "plain" }
local POOLS = [[x:[1,2,8,8] -> m=Pooling{kernel=(2,2)} -> r=Activation{act_type=relu}
  -> a=Pooling{kernel=(2,2), pool_type=avg} -> t=Activation{act_type=tanh} -> g=Pooling{global_pool=True}]]

describe("node.meaning", function()
  it("has the same fields in both formats", function()
    local expected = { name = "convolution", kernel = { 3, 2 }, strides = { 1, 1 }, dilations = { 1, 1 }, groups = 2 }
    expected.pads, expected.channels_last = { 1, 0, 1, 0 }, false
    for _, g in ipairs({
      graph("x -> c=Convolution{kernel=(3,2), pad=(1,0), num_filter=4, num_group=2, no_bias=True}(w)"),
      graph("x -> c=Conv{pads=(1,0,1,0), group=2}(w:[4,1,3,2])", ONNX),
    }) do
      expected.weight = g:get_node("w").outputs[1]
      assert.same(expected, g:get_node("c").meaning)
    end
  end)

  it("is nil for an input, and where the operator or its variant is not known", function()
    for _, node in ipairs(graph("x -> Activation{act_type=softrelu} -> MyOwnOperator").nodes) do
      assert.same({}, { node.meaning, node.meaning_name })
    end
  end)

  it("leaves out what an open size or a computed input decides", function()
    local function meaning(text, opset) return graph(text, { opset = opset or 18 }):get_node("y").meaning end
    local pool = "x:[1,1,n] -> y=MaxPool{kernel_shape=(4,), auto_pad=SAME_LOWER, strides=(%d,)}"
    assert.same({ { 2, 1 } }, { meaning(pool:format(1)).pads, meaning(pool:format(2)).pads })
    assert.is_nil(meaning("x:[2,3] -> y=ReduceSum(axes:int64[1])").axes)
    assert.is_nil(meaning("x:[2,3,4] -> y=Softmax", 11).axis)
    assert.same({ 1, 1 }, meaning("x:[4,4] -> y=Slice(from:int64[2], to:int64[2])").steps)
    assert.same({}, { meaning("x:[2,3] -> y=Transpose{perm=(0,5)}").order, meaning("x:[2] -> y=QuantizeLinear(s)").axis })
    assert.equal("maybe", meaning("x -> y=Dropout(ratio, trains:bool[])").drops)
  end)

  it("has no mean for a normalization that uses the statistics of its batch", function()
    local function mean(text, settings) return graph(text, settings):get_node("y").meaning.mean end
    local onnx, aten = "x -> y=BatchNormalization{training_mode=%d}", "x -> y=aten.batch_norm{training=%s}(s, b, m, v)"
    assert.same({}, { mean(onnx:format(1), ONNX), mean(aten:format(true), PLAIN) })
    assert.same({ "y_input_mean", "m" }, { mean(onnx:format(0), ONNX).name, mean(aten:format(false), PLAIN).name })
  end)

  it("lists an axis once, and tells a size of 0 from one that is kept", function()
    local function meaning(text) return graph(text, ONNX):get_node("y").meaning end
    assert.same({ -3, -1 }, meaning("x:[2,3,4] -> y=ReduceSum(a:int64[3]=(2,0,-1))").axes)
    assert.is_true(meaning("x -> y=Reshape{allowzero=1}(s)").allows_zero)
    assert.is_false(meaning("x -> y=Reshape(s)").allows_zero)
  end)

  it("is known for every built-in operator in a meaning's group", function()
    local core, meanings = require("sgengine.core"), require("sgengine.meanings")
    for name in pairs(require("sgengine.meanings.definitions")) do
      for _, op in ipairs(core.op_names("@" .. name) or {}) do
        assert.is_string(meanings.built_in_name(op), op)
      end
    end
  end)
end)

describe("the group of a meaning", function()
  it("goes by the node in a list, in trim, in a chain and in a formula", function()
    local g = graph(POOLS)
    assert.partitioned({ { "m", "r" } }, sg.partition(g, { supported_ops = { "@max_pool", "@relu" } }))
    assert.partitioned({ { "a" }, { "g" } }, sg.partition(g, { supported_ops = { "Pooling" }, trim = { "@max_pool" } }))
    assert.partitioned({ { "a", "t" } }, sg.partition(g, { patterns = { { { "@pooling" }, { "@tanh" } } } }))
    assert.matched({ { "r" } }, g, function(op, x) return op["@relu"](x) end)
  end)

  it("gives way to the next entry for a node that is not in it", function()
    local result = sg.partition(graph(POOLS), { supported_ops = { ["@max_pool"] = false, "@pooling" } })
    assert.partitioned({ { "a" }, { "g" } }, result)
  end)

  it("has the meaning's fields as attributes in a formula, with axes from either end", function()
    for _, g in ipairs({
      graph("x:[2,3,4] -> a=softmax -> b=softmax{axis=2} -> c=softmax{axis=1}"),
      graph("x:[2,3,4] -> a=Softmax -> b=Softmax{axis=2} -> c=Softmax{axis=1}", ONNX),
    }) do
      assert.matched({ { "a" }, { "b" } }, g, function(op, x) return op["@softmax"](x, { axis = -1 }) end)
      assert.matched({ { "c" } }, g, function(op, x) return op["@softmax"](x, { axis = 1 }) end)
    end
    local joining = graph("x:[2,3,4] -> Softmax{axis=1}", { opset = 11 })
    assert.matched({}, joining, function(op, x) return op["@softmax"](x, { axis = 1 }) end)
    assert.matched({}, joining, function(op, x) return op["@softmax"](x, { axis = 7 }) end)
  end)

  it("counts new axes in the result, and a split's axis in its data", function()
    local added = graph("x:[2,3] -> u=Unsqueeze(a:int64[1]=1)", ONNX)
    local split = graph("k:int32[]=1; x:[2,4,6]; s=SPLIT{num_splits=1}(k, x)", TFLITE)
    for axis, fits in pairs({ [1] = true, [-2] = true, [0] = false, [2] = false }) do
      assert.matched({ fits and { "u" } or nil }, added,
        function(op, x, a) return op["@reshape"](x, a, { new_axes = { axis } }) end)
      assert.matched({ fits and { "s" } or nil }, split,
        function(op, k, x) return op["@split"](k, x, { axis = axis }) end)
    end
  end)
end)

describe("op:set_meaning", function()
  after_each(sg.reset)
  local TEXT = "x:[1,2,9,9] -> c=acme:Conv{window=(9,9)}(w:[4,2,9,9]) -> Relu"

  local function register(read)
    return sg.op("acme:Conv"):set_attr("infer_shape", function() return { { 1, 4, 1, 1 } } end):set_meaning(
      "convolution", read)
  end

  it("gives an operator the fields, the group and the FLOPs, until a reset", function()
    register(function(node) return { kernel = node.attrs.window } end)
    local g = graph(TEXT, ONNX)
    local node = g:get_node("c")
    assert.same({ { 1, 1 }, "w", 2 * 4 * 162 }, { node.meaning.strides, node.meaning.weight.name, node.flops })
    assert.refused({ node = "c", strategy = "npu", detail = "kernel too large" }, sg.partition(g, "npu"))
    sg.reset()
    assert.is_nil(graph(TEXT, ONNX):get_node("c").meaning)
  end)

  it("gives no FLOPs while the shape of the result is not known", function()
    sg.op("acme:Conv"):set_meaning("convolution")
    assert.is_nil(graph(TEXT, ONNX):get_node("c").flops)
  end)

  it("makes an operator match its sign, though a replacement never gets it", function()
    local function model() return graph("x -> s=Sigmoid -> m=acme:Mul(x) -> n=acme:Minus", ONNX) end
    local function negated(_, x) return -x end
    assert.matched({}, model(), sg.patterns.silu)
    sg.op("acme:Mul"):set_meaning("multiply")
    sg.op("acme:Minus"):set_meaning("negate")
    assert.matched({ { "s", "m" } }, model(), sg.patterns.silu)
    assert.matched({ { "n" } }, model(), negated)
    assert.matched({}, model(), function(_, x, y) return x + y end)
    local g = model()
    g:rewrite(negated, function(_, match) return match.x * match.x end)
    assert.equal("Mul", g.outputs[1].node.op)
  end)

  it("refuses a window's list of the wrong length, and another word for its padding", function()
    local given
    register(function() return given end)
    local function read(fields)
      given = fields
      return graph(TEXT, ONNX):get_node("c").meaning
    end
    assert.matches("expected pads to have 4 numbers, got 2", message_of(read, { pads = { 1, 1 } }))
    assert.matches("expected strides to have 2 numbers, got 1", message_of(read, { strides = { 2 } }))
    assert.matches("got 'SAME_UPPER'", message_of(read, { auto_pad = "SAME_UPPER" }))
    assert.same({ 4, 4, 4, 4 }, read({ auto_pad = "same_upper", strides = { 1, 1 } }).pads)
  end)

  it("does not make simplify rewrite an operator that cannot be restated", function()
    sg.op("acme:Reshape"):set_attr("infer_shape", function() return { { 2, 12 } } end)
      :set_meaning("reshape", function(node) return { sizes = node.inputs[2] } end)
    local g = graph("x:[24] -> first=Reshape(a:int64[3]=(2,3,4)) -> own=acme:Reshape(b:int64[2]=(0,-1)) -> Neg", ONNX)
    assert.equal("first", sg.partition(g, "simplify").graph:get_node("own").inputs[1].node.name)
  end)

  it("names the node and the field that is no list", function()
    register(function() return { strides = 2 } end)
    local message = message_of(function() return graph(TEXT, ONNX):get_node("c").meaning end)
    assert.matches("node 'c'.*strides to be a list", message)
  end)

  it("refuses a misspelt name or field, and a second meaning", function()
    local op = register(function() return { stride = { 2, 2 } } end)
    assert.matches("did you mean 'strides'", message_of(function() return graph(TEXT, ONNX):get_node("c").meaning end))
    assert.matches("did you mean 'softmax'", message_of(op.set_meaning, sg.op("Mine"), "softmx"))
    assert.matches("has the meaning 'convolution' already", message_of(op.set_meaning, op, "relu"))
    assert.matches("has the meaning 'relu' already", message_of(op.set_meaning, sg.op("onnx:Relu"), "tanh"))
  end)
end)

describe("value.quantization", function()
  local function of(text, name) return graph(text, ONNX):get_node(name).outputs[1].quantization end

  it("comes from the quantizer that gives a value, or the dequantizer that reads it", function()
    assert.same({ scales = { 0.5 }, zero_points = { 3 } }, of("x -> q=QuantizeLinear(s:[]=0.5, z:int8[]=3)", "q"))
    assert.same({ scales = { 0.5, 2 }, zero_points = { 0, 0 }, axis = 0 },
      of("w:int8[2,3]=1{scale=(0.5,2), axis=0}", "w"))
    assert.same(
      { scales = { 1, 2, 3, 4 }, zero_points = { -8, -8, -8, -8 }, axis = 1, block_size = 2 },
      of("w:int4[2,4]=7{scale=(1,2,3,4), zero_point=-8, axis=1, block_size=2}", "w")
    )
  end)

  it("counts its axis from 0 and has a scale for each place, in every format", function()
    for _, settings in ipairs({ ONNX, TFLITE, PLAIN }) do
      local function along(axis)
        local text = ("w:int8[2,3]=1{scale=(1,2,3), axis=%d}"):format(axis)
        return graph(text, settings):get_node("w").outputs[1].quantization
      end
      assert.same({ 1, 1 }, { along(1).axis, along(-1).axis })
      assert.matches("expected 2 .*got 3", message_of(along, 0))
    end
  end)

  it("is nil if two nodes disagree on it", function()
    local text = "x -> q=QuantizeLinear(s:[]=0.5); q -> DequantizeLinear(s); q -> DequantizeLinear(t:[]=%s)"
    assert.same({ scales = { 0.5 }, zero_points = { 0 } }, of(text:format(0.5), "q"))
    assert.is_nil(of(text:format(0.25), "q"))
  end)

  it("is nil for a float, a scale, and a scale that only a run knows", function()
    local text = "x:int8[2]{scale=0.5} -> Relu; y:int8[2] -> DequantizeLinear(s:[])"
    assert.same({}, { of(text, "x_dequantized"), of(text, "x_scale"), of(text, "y") })
  end)
end)

describe("a tensor of four bits", function()
  it("has two elements in a byte, the first in the low half", function()
    local tensor = sg.Tensor.new({ 3 }, "int4", { -8, 7, -1 })
    assert.same({ "\x78\x0f", { -8, 7, -1 }, 7, -1 }, { tensor:to_bytes(), tensor:to_table(), tensor[2], tensor[3] })
    assert.same({ 8, 7, 15 }, sg.Tensor.new({ 3 }, "uint4", "\x78\x0f"):to("float32"):to_table())
    assert.matches("which int4 cannot hold", message_of(sg.Tensor.new, { 1 }, "int4", 8))
  end)

  it("is read back from a file, and is not computed with", function()
    local g = sg.Graph.from_string(graph("w:int4[1,3]=(1,-2,3) -> t=Transpose", ONNX):to_string())
    assert.same({ 1, -2, 3 }, g:get_node("w").outputs[1].tensor:to_table())
    assert.is_nil((g:get_node("t").outputs[1]:evaluate()))
  end)

  it("is no weight for MXNet", function()
    local g, tensor = graph("w:[2] -> exp"), sg.Tensor.new({ 2 }, "int4")
    assert.matches("that MXNet has, got int4", message_of(g.add_param, g, "k", tensor))
    assert.matches("that MXNet has, got int4", message_of(g.set_params, g, { w = tensor }))
  end)
end)
