-- Writes the first inputs of the fuzz targets: lua5.4 seeds.lua FOLDER
local notation = require("sgengine.kit.notation")
local onnx = require("support.onnx")
local sg = require("sgengine")

local folder, count = arg[1], 0

local function path_for(target)
  count = count + 1
  return ("%s/%s/seed-%d"):format(folder, target, count)
end

local function add(target, bytes) assert(io.open(path_for(target), "wb")):write(bytes):close() end

local function add_graph(target, graph)
  add(target, graph:to_string())
  add(target, sg.partition(graph, { supported_ops = { "@elementwise", "@convolution" } }).graph:to_string())
end

for _, text in ipairs({
  "x:[1,3,9,9] -> c=Convolution{kernel=(3,3),num_filter=4} -> BatchNorm -> r=relu -> Pooling{kernel=(2,2)}",
  "x:float16[2,4] -> s=SliceChannel{num_outputs=2}; a=elemwise_add(s, s.2) -> Reshape{shape=(0,-1)}; return a",
  "x:[2,4] -> FullyConnected{num_hidden=3} -> transpose -> sum{axis=1} -> Concat{dim=0}(y) -> topk{k=1}",
}) do
  add("notation", text)
  add_graph("symbol", notation(text))
end

for _, text in ipairs({
  "x:[n,3,9,9] -> Conv{pads=(1,1,1,1)}(w:[4,3,3,3]) -> Relu -> MaxPool{kernel_shape=(2,2)} -> Flatten -> Softmax",
  "k=Constant{value_ints=(0,)}; x:[n,4] -> Shape -> Gather(k) -> c=Concat{axis=0}(k); x -> Reshape(c) -> Slice(k, c)",
  "x:[2,4] -> Transpose{perm=(1,0)} -> Cast{to=1} -> MatMul(x) -> ReduceMean{axes=(1,)} -> Add(y:[4,1])",
}) do
  add("notation", text)
  add_graph("onnx", notation(text, { opset = 17 }))
end

local weights = { onnx.tensor("w", 2, onnx.bytes(9, "12345678")), onnx.tensor("v", 1, onnx.bytes(4, "1234")) }
local nodes = { "a = Add x w", onnx.branches("i = If x", { "t = Sin a" }, "t"), "- b = LSTM i - v", "y = local:F b" }
local functions = { onnx.func("F", "p", { "t = Relu p", "q = Neg t" }, "q") }
add_graph("onnx", sg.Graph.from_string(onnx.model(onnx.graph("x", nodes, "y", weights), functions)))
add(
  "symbol",
  '{"nodes":[{"op":"null","name":"x","param":{},"inputs":[]},{"op":"BatchNorm","name":"b","inputs":[[0,0]]},'
  .. '{"op":"sin","name":"s","control_deps":[1],"inputs":[[0,0]]}],"heads":[[2,0]]}'
)

for _, shape in ipairs({ { 2, 3 }, {} }) do
  local graph = notation("x -> elemwise_add(y)"):set_params(
    { x = sg.Tensor.new(shape, "int8", 1) },
    { y = sg.Tensor.new({ 2 }) }
  )
  graph:save("/dev/null", { params = path_for("weights") })
end

for _, text in ipairs({ "2", "(1, 2L)", "[(0,1),(None,-2)]", "1e-05", "True", "(0,-1)" }) do
  add("attributes", text)
end

add_graph("tflite",
  notation("w:int8[2,4]=1{scale=0.5}; x:int8[3,4]{scale=0.5} -> FULLY_CONNECTED(w) -> RELU", { format = "tflite" }))

local plain = sg.load("tests/released/plain.json")
for _, graph in ipairs({
  plain,
  sg.partition(plain, { supported_ops = { "@elementwise" } }).graph,
  notation([[x:[1,2,4,4] -> aten.conv2d{stride=(2,2)}(w:[2,2,1,1]) -> aten.pad{pad=(1,1)} -> aten.mean{dim=(1,)}
    -> aten.max_pool2d{kernel_size=2} -> aten.slice{dim=1} -> aten.transpose{dim0=0} -> aten.adaptive_avg_pool2d]],
    { format = "plain" }),
}) do
  add("plain", graph:to_string():match(",(.*)"))
end
