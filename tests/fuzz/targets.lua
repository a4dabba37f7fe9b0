-- The fuzz targets. Each may refuse its bytes in words, but must keep the guarantees for what it accepts.
local attr_text = require("sgengine.util.attr_text")
local notation = require("sgengine.kit.notation")
local sg = require("sgengine")

rawset(io, "stderr", assert(io.open("/dev/null", "w")))

-- Nearly every operator here is misspelt, and the search for the nearest name would take all the time.
require("sgengine.util.spelling").nearest = function() end

local scratch = assert(os.getenv("FUZZ_SCRATCH"))

-- Gives nil for a clear refusal.
local function attempt(call, ...)
  local ok, result, second = pcall(call, ...)
  if ok then return result, second end
  assert(not result:find("^[^\n']*sgengine/[%w_/]+%.lua:%d+: "), result)
end

local function count_operators(graph)
  local count = 0
  for _, node in ipairs(graph.nodes) do
    count = count + (node.is_variable and 0 or 1)
  end
  return count
end

local STRATEGY = { op = "Fuzzed", supported_ops = function(node) return #node.name % 3 > 0 end }

local function exercise(graph, strategy)
  if not graph then return end
  local result = attempt(sg.partition, graph, strategy or STRATEGY)
  if not result then return end
  result:report()
  assert(count_operators(result.graph:inline()) == count_operators(graph:inline()), "inlining gives other nodes")
  local text = attempt(result.graph.to_string, result.graph)
  if text then sg.Graph.from_string(text) end
  attempt(graph.check, graph)
  for _, node in ipairs(graph.nodes) do
    attempt(function() return node.kind, node.attrs, node.outputs[1] and node.outputs[1].tensor end)
  end
end

local targets = {}

function targets.symbol(bytes) exercise(attempt(sg.Graph.from_string, bytes)) end

function targets.onnx(bytes) exercise(attempt(sg.Graph.from_string, "\8" .. bytes:sub(2))) end

local function extract(subgraph)
  local text = attempt(function() return subgraph:to_model():to_string() end)
  if text then sg.Graph.from_string(text) end
  return true
end

-- A model that is as it was read is only copied, so this also writes its pieces, and builds it anew.
function targets.tflite(bytes)
  local graph = attempt(sg.Graph.from_string, (bytes .. "\0\0\0\0"):sub(1, 4) .. "TFL3" .. bytes:sub(9))
  exercise(graph, { supported_ops = STRATEGY.supported_ops, review_subgraph = extract })
  if not graph then return end
  for _, node in ipairs(graph.nodes) do
    attempt(function() return node.meaning, node.flops, node.outputs[1] and node.outputs[1].quantization end)
  end
  local simple = attempt(sg.partition, graph, "simplify")
  exercise(simple and simple.graph, "ethos_u")
  graph:add_input(graph:unused_name("spare"))
  local text = attempt(graph.to_string, graph)
  if text then sg.Graph.from_string(text) end
end

-- What it has read must be saved so that it reads the same again.
function targets.plain(bytes)
  local graph = attempt(sg.Graph.from_string, '{"format":1,' .. bytes)
  exercise(graph, { supported_ops = STRATEGY.supported_ops, review_subgraph = extract })
  if not graph then return end
  for _, node in ipairs(graph.nodes) do
    attempt(function() return node.meaning, node.outputs[1].quantization, node.metadata, node:input("self") end)
    attempt(function() return node.flops end)
  end
  local text = graph:to_string()
  assert(sg.Graph.from_string(text):inline():size() == graph:inline():size(), "saving changes the graph")
end

function targets.notation(text)
  exercise(attempt(notation, text))
  exercise(attempt(notation, text, { opset = 17 }))
end

function targets.weights(bytes)
  assert(io.open(scratch, "wb")):write(bytes):close()
  for _, tensors in ipairs({ attempt(sg.load_params, scratch) }) do
    for _, tensor in pairs(tensors) do
      assert(sg.Tensor.new(tensor.shape, tensor.dtype, tensor:to_bytes()) == tensor and #tensor:to_table() == #tensor)
    end
  end
  os.remove(scratch)
end

local TYPES = {
  "int", "long (non-negative)", "float", "boolean", "Shape(tuple)", "tuple of <float>", "list", "ints", "{'a', 'b'}",
}

function targets.attributes(text)
  for _, type_name in ipairs(TYPES) do
    attr_text.fault("key", text, type_name)
    local written = attr_text.write(attr_text.read(text, type_name))
    local again = written and not written:find("False") and attr_text.write(attr_text.read(written, type_name))
    assert(not again or again == written, "a value changes when it is written and read")
  end
  -- The engine reads some attributes too, to count inputs and outputs.
  local graph = sg.Graph.new()
  local x = graph:add_input("x", { 2, 4, 6 })
  local function add(op, key) attempt(graph.add_node, graph, op, op, { x }, { [key] = text }) end
  add("SliceChannel", "num_outputs")
  add("_split_v2", "indices")
  add("Reshape", "shape")
  add("slice", "begin")
  attempt(graph.check, graph:set_outputs({ x }))
end

return targets
