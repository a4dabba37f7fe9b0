local files = require("support.files")
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local models = require("support.models")
local sg = require("sgengine")

local function onnx(text) return graph(text, { opset = 23 }) end
local function flops(g) return g.outputs[1].node.flops end

local function products(g)
  local total = 0
  for _, node in ipairs(g.nodes) do
    total = total + (node:is("Conv", "Gemm", "MatMul", "Attention") and node.flops or 0)
  end
  return total
end

describe("node.flops", function()
  after_each(sg.reset)

  it("counts two for each multiply-add of ResNet-18", function()
    local resnet, total = sg.load("scripts/examples/resnet18-symbol.json", { shapes = { data = { 1, 3, 224, 224 } } }), 0
    for _, node in ipairs(resnet.nodes) do
      total = total + (node:is("Convolution", "FullyConnected") and node.flops or 0)
    end
    assert.equal(2 * 1814073344, total)
  end)

  it("counts the same for ResNet-18 in ONNX", function()
    local lines = { "x:[1,3,224,224]" }
    local function add(text, ...)
      lines[#lines + 1] = ("v%d%s"):format(#lines, text:format(...))
      return "v" .. #lines - 1
    end
    local function convolve(x, from, to, kernel, stride)
      local weight, pad = add(":[%d,%d,%d,%d]", to, from, kernel, kernel), kernel // 2
      return add("=Conv{strides=[%d,%d], pads=[%d,%d,%d,%d]}(%s, %s)", stride, stride, pad, pad, pad, pad, x, weight)
    end
    local x, width = add("=MaxPool{kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]}(%s)", convolve("x", 3, 64, 7, 2)),
      64
    for _, wider in ipairs({ 64, 64, 128, 128, 256, 256, 512, 512 }) do
      local stride = wider // width
      local block = convolve(convolve(x, width, wider, 3, stride), wider, wider, 3, 1)
      x, width = add("=Add(%s, %s)", block, stride == 1 and x or convolve(x, width, wider, 1, stride)), wider
    end
    add("=Gemm(%s, %s)", add("=Flatten(%s)", add("=GlobalAveragePool(%s)", x)), add(":[512,1000]"))
    assert.equal(2 * 1814073344, products(onnx(table.concat(lines, "; "))))
  end)

  -- tests/tools/count_flops.py wrote the table.
  for name, count in files.read("tests/models/FLOPS.tsv"):gmatch("(%S+)\t(%d+)") do
    it("counts the products of " .. name .. " as PyTorch does", function()
      assert.equal(tonumber(count), products(sg.load("tests/models/" .. name, { shapes = models.shapes[name] })))
    end)
  end

  for text, count in pairs({
    ["x:[1,4,8,8]; w:[6,2,3,3]; b:[6]; Conv{group=2}(x, w, b)"] = 2 * 6 * 36 * 2 * 9,
    ["x:[1,4,8,8]; w:[4,6,3,3]; ConvTranspose(x, w)"] = 2 * 4 * 64 * 6 * 9,
    ["a:[5,3]; b:[5,7]; Gemm{transA=1}(a, b)"] = 2 * 3 * 5 * 7,
    ["a:[3,5]; b:[2,5,7]; MatMul(a, b)"] = 2 * 2 * 3 * 5 * 7,
    ["a:uint8[3,5]; b:uint8[5,7]; MatMulInteger(a, b)"] = 2 * 3 * 5 * 7,
    ["a:[2,3,5]; b:[2,5,7]; Einsum{equation='bij,bjk->bik'}(a, b)"] = 2 * 2 * 3 * 5 * 7,
    ["a:[3,5]; b:[5,7]; Einsum{equation='ij,jk'}(a, b)"] = 2 * 3 * 5 * 7,
    ["a:[3,5]; b:[3,5]; Einsum{equation='ij,ij->ij'}(a, b)"] = 15,
    ["a:[2,3]; b:[2,5]; Einsum{equation='...i,...j'}(a, b)"] = 30,
    ["a:[3,5] -> Einsum{equation='ij->ji'}"] = 0,
    ["a:[3,5] -> Einsum{equation='ij->j'}"] = 15,
    ["a:[4,4] -> Einsum{equation='ii->i'}"] = 0,
    ["a:[4,4] -> Einsum{equation='ii'}"] = 4,
    ["x:[1,3,16,2] -> DFT"] = 3 * 5 * 16 * 4,
    ["x:[1,3,16,1] -> DFT{onesided=1}"] = 3 * 5 * 9 * 4,
    ["x:[1,16,3,2]; axis=Constant{value_int=-3}; n=Constant{value_int=32}; DFT(x, n, axis)"] = 3 * 5 * 32 * 5,
    ["x:[4,3]; i:int64[2,3]; u:[2,3]; ScatterElements(x, i, u)"] = 0,
    ["x:[4,3]; i:int64[2,3]; u:[2,3]; ScatterElements{reduction=add}(x, i, u)"] = 6,
    ["q:[1,2,3,4]; k:[1,2,5,4]; v:[1,2,5,6]; Attention(q, k, v)"] = 2 * 2 * 3 * 5 * (4 + 6),
    ["x:[7,2,3]; w:[1,16,3]; r:[1,16,4]; LSTM{hidden_size=4}(x, w, r)"] = 2 * 7 * 2 * 16 * (3 + 4),
    ["x:[1,1,4,4] -> MaxPool{kernel_shape=[2,2]}"] = 9 * 4,
    ["x:[2,3]; y:[3]; Add(x, y)"] = 6,
    ["x:[2,3] -> ReduceSum"] = 6,
    ["x:[n,3] -> Transpose"] = 0,
  }) do
    it("counts " .. text, function() assert.equal(count, flops(onnx(text))) end)
  end

  it("counts a transform along the axis that an attribute names", function()
    assert.equal(2 * 5 * 1024 * 10, flops(graph("x:[1,1024,2,2] -> DFT", { opset = 17 })))
    assert.equal(2 * 5 * 1024 * 10, flops(graph("x:[1,2,1024,2] -> DFT{axis=2}", { opset = 17 })))
  end)

  it("counts MXNet's products and ONNX Runtime's", function()
    assert.equal(2 * 2 * 3 * 5 * 7, flops(graph("a:[2,5,3]; b:[2,5,7]; batch_dot{transpose_a=True}(a, b)")))
    assert.equal(2 * 7 * 2 * 16 * (3 + 4), flops(graph("x:[7,2,3] -> RNN{mode=lstm, state_size=4, num_layers=1}")))
    local g = onnx("a:[5,3]; b:[5,7]; Add(a, a); Add(b, b)")
    local fused = g:add_node("m", "com.microsoft:FusedMatMul", g.inputs, { transA = 1 })
    assert.equal(2 * 3 * 5 * 7, fused.flops)
  end)

  it("is nil, and never 0, where it is not known", function()
    assert.is_nil(flops(onnx("x:[n,3] -> Relu")))
    assert.is_nil(flops(graph("x -> relu")))
    assert.is_nil(flops(graph("x:[2] -> Mystery")))
  end)

  it("adds up the body of a subgraph", function()
    assert.equal(12, flops(sg.partition(onnx("x:[2,3] -> Relu -> Exp"), { supported_ops = { "Relu", "Exp" } }).graph))
  end)

  it("comes from the registry, where any setting of the user's wins", function()
    assert.is_function(sg.find_op("onnx:Conv"):get_attr("flops"))
    sg.op("onnx:Relu"):set_attr("flops", function(_, inputs) return 10 * inputs[1][1] end)
    sg.op("onnx:Exp"):set_attr("flops", function() return -1 end)
    assert.same({ 20 }, { flops(onnx("x:[2] -> Relu")), flops(onnx("x:[n] -> Relu")) })
    assert.matches("expected its flops to be a number of 0 or more", message_of(flops, onnx("x:[2] -> Exp")))
    sg.reset()
    sg.op_group("elementwise"):set_attr("flops", "cheap")
    assert.is_nil(flops(graph("x:[2] -> exp")))
  end)

  it("serves an operator of the user's through its group", function()
    sg.op("Mine"):include("elementwise"):include("reshape"):set_attr("infer_shape", function(_, inputs) return inputs end,
      11)
    assert.equal(6, flops(graph("x:[2,3] -> Mine")))
  end)
end)

describe("the report", function()
  it("has the work of the model, and the work and bytes of each subgraph", function()
    local g = graph("x:[2,8] -> FullyConnected{num_hidden=4} -> relu -> sin")
    local report = sg.partition(g, { supported_ops = { "FullyConnected", "relu" } }):report()
    local own = report.subgraphs[1]
    assert.same({ 144, 136 }, { report.flops, report.flops_taken })
    assert.same({ 2, 136, 64, 32, 144 }, { own.cost, own.flops, own.input_bytes, own.output_bytes, own.weight_bytes })
  end)

  it("names the flag for the work that is not known", function()
    local report = sg.partition(onnx("x:[n,2] -> Relu; y:[3] -> Exp"), { supported_ops = { "Relu" } }):report()
    assert.same({ 3, 0, "that of 1 node is not known; give n with --dim" },
      { report.flops, report.flops_taken, report.flops_unknown })
    assert.is_nil(report.subgraphs[1].flops)
  end)
end)
