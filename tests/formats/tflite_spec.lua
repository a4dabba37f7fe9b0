-- tests/conformance/litert holds the format to LiteRT and to Vela.
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local MODEL = "tests/models/mobilenet-int8.tflite"

local function graph(text) return require("sgengine.busted").graph(text, { format = "tflite" }) end

local function again(model) return sg.Graph.from_string(model:to_string()) end

local function first_of(model, op)
  for _, node in ipairs(model.nodes) do
    if node.op == op then return node end
  end
end

describe("in TFLite,", function()
  after_each(sg.reset)

  it("a node has its options by name, its meaning and its FLOPs", function()
    local model = sg.load(MODEL)
    local conv, depthwise = first_of(model, "CONV_2D"), first_of(model, "DEPTHWISE_CONV_2D")
    assert.equal("tflite", model.format)
    assert.same({ "SAME", 2, 1, "RELU6", 3 }, {
      conv.attrs.padding, conv.attrs.stride_h, conv.attrs.dilation_w_factor, conv.attrs.fused_activation_function,
      conv.attrs.op_version,
    })
    local meaning = conv.meaning
    assert.same({ { 3, 3 }, { 0, 0, 1, 1 }, 1, "relu6" },
      { meaning.kernel, meaning.pads, meaning.groups, meaning.activation })
    assert.same({ 2 * 16 * 16 * 8 * 27, 16, 2 * 16 * 16 * 16 * 9 },
      { conv.flops, depthwise.meaning.groups, depthwise.flops })
    assert.same({ false, { -3, -2 } }, { first_of(model, "MEAN").attrs.keep_dims, first_of(model, "MEAN").meaning.axes })
  end)

  it("a new value has the type that its operator gives, which need not be that of the first input", function()
    local function type_of(text) return again(graph(text)).outputs[1].dtype end
    local transposed =
    "s:int32[4]=(1,4,4,1); w:%s[1,2,2,1]=1; x:%s[1,2,2,1]; TRANSPOSE_CONV{stride_h=2, stride_w=2}(s, w, x)"
    for text, dtype in pairs({
      [transposed:format("float32", "float32")] = "float32",
      [transposed:format("int8", "int8")] = "int8",
      ["d:int32[1]=2; v:[]; FILL(d, v)"] = "float32",
      ["i:int32[2]; w:[3,2]=1; EMBEDDING_LOOKUP(i, w)"] = "float32",
      ["i:int32[2,1]; u:[2]; s:int32[1]=4; SCATTER_ND(i, u, s)"] = "float32",
      ["i:int32[2]; s:int32[1]=4; u:[2]; z:[]=0; SPARSE_TO_DENSE(i, s, u, z)"] = "float32",
      ["x:[2,3] -> ARG_MAX{output_type=INT64}(a:int32[]=1)"] = "int64",
      ["x:[2,3] -> SHAPE{out_type=INT32}"] = "int32",
      ["x:bool[2] -> WHERE"] = "int64",
    }) do
      assert.equal(dtype, type_of(text), text)
    end
    assert.matches("to have a type", message_of(type_of, "x:[2] -> BITCAST"))
  end)

  it("a gather counts its batch axes, even if the file counts them from the end", function()
    assert.equal(1, graph("x:[3,4,5] -> GATHER{axis=2, batch_dims=-1}(i:int32[3,2])").outputs[1].node.meaning.batch_axes)
  end)

  it("a value has its weight and its quantization", function()
    local depthwise = first_of(sg.load(MODEL), "DEPTHWISE_CONV_2D")
    local data, weight = table.unpack(depthwise.inputs)
    assert.same({ { -5 }, nil, 3, 16 },
      { data.quantization.zero_points, data.quantization.axis, weight.quantization.axis, #weight.quantization.scales })
    assert.same({ "int8", { 1, 3, 3, 16 } }, { weight.tensor.dtype, weight.tensor.shape })
    assert.is_nil(sg.load(MODEL).outputs[1].quantization)
  end)

  it("a shape that is given for a weight never replaces its own", function()
    local model = sg.load(MODEL)
    local name = first_of(model, "CONV_2D").inputs[2].name
    local resized = sg.load(MODEL, { shapes = { [name] = { 7 } } })
    assert.matches("expected its weight to have shape (7)", message_of(resized.declare_assumed, resized), 1, true)
    assert.is_true(model:to_string() == resized:to_string())
  end)

  it("the notation makes a model that can be saved and read", function()
    local model = again(graph([[
      w:int8[2,4]=1{scale=0.25}
      x:int8[3,4]{scale=0.5, zero_point=3} -> FULLY_CONNECTED{keep_num_dims=false, fused_activation_function=RELU}(w)
    ]]))
    local node = first_of(model, "FULLY_CONNECTED")
    assert.same({ false, "RELU" }, { node.attrs.keep_num_dims, node.attrs.fused_activation_function })
    assert.same({ scales = { 0.25 }, zero_points = { 0 } }, node.inputs[2].quantization)
    assert.same({ "int8", { 3, 2 }, { 3 } },
      { node.outputs[1].dtype, node.outputs[1].shape, node.outputs[1].quantization.zero_points })
  end)

  it("a sum with an activation is no sum", function()
    local model = again(graph(
      "x:[2] -> a=ADD{fused_activation_function=NONE}(x) -> b=ADD{fused_activation_function=RELU}(x)"))
    assert.same({ "add" }, { model.outputs[1].node.inputs[1].node.meaning_name, model.outputs[1].node.meaning_name })
  end)

  it("a meaning says when a product or a gather is not the usual one", function()
    local function meaning(text) return again(graph(text)).outputs[1].node.meaning end
    local function rows(shape, attrs)
      local fields = meaning(("w:[5,12]=1; x:%s -> FULLY_CONNECTED{%s}(w)"):format(shape, attrs or ""))
      return fields.flattens and "flattens" or fields.joins_rows and "joins" or "plain"
    end
    assert.same({ "plain", "flattens", "joins", "plain", "joins" },
      { rows("[2,12]"), rows("[2,3,4]"), rows("[2,3,12]"), rows("[2,3,12]", "keep_num_dims=true"), rows("[2,24]") })
    assert.is_nil(meaning("i:int32[2,1]=0; x:[2,3] -> GATHER{axis=1}(i)").batch_axes)
    assert.equal(1, meaning("i:int32[2,1]=0; x:[2,3] -> GATHER{axis=1, batch_dims=1}(i)").batch_axes)
  end)

  it("an option must be the operator's own, and of its type", function()
    local conv = first_of(sg.load(MODEL), "CONV_2D")
    assert.matches("has no option 'strides'", message_of(conv.set_attr, conv, "strides", 1))
    assert.matches("'padding' to be {'SAME', 'VALID'}", message_of(conv.set_attr, conv, "padding", "FULL"))
    assert.matches("'stride_h' to be int", message_of(conv.set_attr, conv, "stride_h", 1.5))
    local model = graph("x:[2] -> GATHER(x)")
    first_of(model, "GATHER"):set_attr("axis", 1 << 40)
    assert.matches("the option 'axis' cannot hold its value", message_of(model.to_string, model))
  end)

  it("a custom operator keeps its name and its bytes, even if it is called as a built-in one", function()
    local model = graph("x:[2] -> RELU")
    local own = model:add_node("own", "acme:Blob", model.outputs, { custom_options = "\0\1\2" })
    model:set_outputs({ model:add_node("twin", "CUSTOM", { own }, { custom_code = "ADD" }, 1) })
    local twin = again(model).outputs[1].node
    assert.same({ "CUSTOM", "ADD" }, { twin.op, twin.attrs.custom_code })
    assert.same({ "acme:Blob", "\0\1\2" }, { twin.inputs[1].node.op, twin.inputs[1].node.attrs.custom_options })
  end)

  it("labels keep a subgraph's name and attributes", function()
    local function review(subgraph)
      subgraph.name = 'a "name"\n' .. subgraph.id
      return true, { core = 1 }
    end
    local result = sg.partition(sg.load(MODEL), { supported_ops = { "MEAN" }, review_subgraph = review })
    local node = first_of(again(result.graph), "sgengine:Subgraph")
    assert.same({ 'a "name"\n0', "1" }, { node.name, node.attrs.core })
  end)

  it("subgraph nodes are refused", function()
    assert.matches("%-%-form functions needs subgraph nodes",
      message_of(sg.partition, sg.load(MODEL), "ethos_u", { form = "functions" }))
    assert.matches("`op` without `compile` needs",
      message_of(sg.partition, sg.load(MODEL), { op = "Mine", supported_ops = { "ADD" } }))
  end)

  it("ethos_u takes more on the U85, and knows its accelerators", function()
    local function count(accelerator)
      local model = graph("x:int8[4]{scale=0.5} -> DIV(x)")
      return #sg.partition(again(model), "ethos_u", { options = { accelerator = accelerator } }).subgraphs
    end
    assert.same({ 0, 0, 1 }, { count("u55"), count("u65"), count("u85") })
    assert.matches("expected the accelerator u55, u65 or u85, got 'u99'", message_of(count, "u99"))
  end)
end)

describe("in a TFLite model whose values do not fit its operators,", function()
  after_each(sg.reset)

  local function last_node(text) return graph(text).outputs[1].node end

  it("a count of FLOPs shows the shapes that it cannot use", function()
    local function flops(weight)
      local text = "w:[%s]; x:[1,2,2,2,3] -> CONV_3D{stride_d=1, stride_h=1, stride_w=1}(w)"
      local model = graph(text:format(weight))
      require("sgengine.core").declare(model.outputs[1], { 1, 2, 2, 2, 4 }, "float32")
      return again(model).outputs[1].node.flops
    end
    assert.equal(2 * 32 * 3, flops("1,1,1,3,4"))
    assert.matches("to count its FLOPs; it reads (1, 2, 2, 2, 3), (3, 4) and gives (1, 2, 2, 2, 4)",
      message_of(flops, "3,4"), 1, true)
  end)

  it("a slice has no ends if it has fewer starts than sizes", function()
    local text = "starts:int32[%d]=1; sizes:int32[2]=2; x:[4,4] -> SLICE(starts, sizes)"
    assert.same({ 3, 3 }, last_node(text:format(2)).meaning.ends)
    assert.is_nil(last_node(text:format(1)).meaning.ends)
  end)

  it("a slice has no steps if it has more starts than a tensor may have axes", function()
    local text = "starts:int32[%d]; sizes:int32[2]; x:[4,4] -> SLICE(starts, sizes)"
    assert.equal(32, #last_node(text:format(32)).meaning.steps)
    assert.is_nil(last_node(text:format(33)).meaning.steps)
  end)
end)
