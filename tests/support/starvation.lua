-- Fails each allocation of each task in turn; tests/c/starve.c runs it. A task must then raise that memory
-- ran out, or give its usual result. Under the sanitizers, a leak fails the run too.
local extract = require("sgengine.handover.extract")
local facts = require("support.facts")
local notation = require("sgengine.kit.notation")
local onnx = require("support.onnx")
local sg = require("sgengine")

local starve, scratch = rawget(_G, "starve"), assert(os.getenv("SCRATCH"))

local SYMBOL =
  notation("x:[1,2,3,3] -> Convolution{kernel=(1,1),num_filter=2} -> BatchNorm -> a=relu -> sin -> elemwise_add(a)")
local WEIGHTS = { onnx.tensor("w", 2, onnx.bytes(9, "12345678")), onnx.tensor("e", 1, onnx.external("e.bin")) }
local NODES = { "a = Sum x w e", onnx.branches("i = If x", { "t = Relu a" }, "t"), "t = local:F i", "y = Add a t" }
assert(io.open(scratch .. "/e.bin", "wb")):write("1234"):close()
assert(io.open(scratch .. "/m.onnx", "wb"))
  :write(onnx.model(onnx.graph("x", NODES, "y", WEIGHTS), { onnx.func("F", "p", { "q = Neg p" }, "q") }))
  :close()
local MODEL = sg.load(scratch .. "/m.onnx")
local OPS = { "@elementwise", "@convolution", "@normalization", ["mxnet:sin"] = false }
local CUT = sg.partition(SYMBOL, { supported_ops = OPS }).graph:to_string()

-- lua-cjson leaks its own buffer when Lua has no memory, so a report is left as text.
require("sgengine.util.json").decode = function(text) return text end

local function yes() return true end

local function partitioning(graph, fields)
  local strategy = sg.partitioner("p"):add_strategy("s", fields)
  return function()
    local result = sg.partition(graph:copy(), strategy)
    return result.graph:to_string() .. result.subgraphs[1]:to_graph():size()
  end
end

local tasks = {
  simplify = function()
    local graph = notation("x:[n,2] -> Identity -> s=Shape -> Concat{axis=0}(s) -> Mul(w); c -> Neg", { opset = 17 })
    graph:set_params({ w = sg.Tensor.new({ 1 }, "int64", 2), c = sg.Tensor.new({ 9 }) })
    graph:replace(graph.outputs[2], graph:copy_node(graph.outputs[2].node, { graph.outputs[2] }))
    return sg.partition(graph, "simplify").graph:to_string()
  end,
  read_and_inline = function() return sg.Graph.from_string(CUT):inline():to_string() end,
  read_onnx = function() return sg.load(scratch .. "/m.onnx"):inline():to_string() end,
  list = partitioning(
    SYMBOL,
    { supported_ops = OPS, max_cost = 2, review_subgraph = function() return true, { a = 1 } end }
  ),
  fewest = partitioning(
    MODEL,
    { supported_ops = OPS, grouping = "fewest", trim = { "Neg" }, max_count = 3, max_weight_bytes = 99 }
  ),
  patterns = partitioning(SYMBOL, { patterns = { { { "sin" }, { "elemwise_add" } } } }),
  formulas = function()
    local function leaky(op, x)
      local y = op.relu(x, { where = yes })
      return op.sin(y) + y | 2 * y, y
    end
    local graph = SYMBOL:copy()
    local result = sg.partition(graph, { kernels = { K = { match = leaky, where = yes } } })
    local words = result:explain("BatchNorm") .. result:report()
    return words .. graph:rewrite(leaky, function(_, m) return 2 * m.x end) .. graph:to_string()
  end,
  costs = function()
    local function one() return 1 end
    local device = { name = "d", supported_ops = OPS, flops = 1e9, link = 1e9, launch = 1e-9 }
    local board = sg.partitioner("c"):add_placement("p", { host = { flops = 1e6 }, devices = { device } })
    local stages = sg.partitioner("s"):add_pipeline("s", { stages = 2, time_of = one, max_memory = 99 })
    return sg.partition(SYMBOL, board):report() .. sg.partition(notation("x -> sin -> cos -> exp"), stages):report()
  end,
  shared = partitioning(MODEL, { supported_ops = OPS, share_functions = true }),
  explain = function()
    local function selector()
      return { select = yes, select_output = function(_, node) return node.op ~= "sin" end }
    end
    local result = sg.partition(
      SYMBOL,
      { create_selector = selector, keep_together = function(g) return { { g:get_node("a") } } end }
    )
    return result:explain("a") .. result:report()
  end,
  pass = function()
    local p = sg.partitioner("q"):add_pass("edit", function(graph)
      local w = graph:add_param("w", (sg.Tensor.new({ 1 }, "float32", 4):sqrt() + 1):reshape({ 1, 1 }))
      graph:replace(
        graph:get_node("sin"),
        graph:add_node("m", "broadcast_mul", { graph:get_node("a"), w }):set_attr("__k__", 1)
      )
    end)
    sg.partition(SYMBOL, p).graph:save(scratch .. "/g.json", { params = scratch .. "/g.params" })
    return sg.load(scratch .. "/g.json", { params = scratch .. "/g.params" }):to_string()
  end,
  facts = function()
    local lines = {}
    for _, graph in ipairs({ SYMBOL:copy(), MODEL:copy() }) do
      facts.lines(graph, "", lines)
      graph:replace(graph:get_node("a"), graph:get_node("a").inputs[1])
      facts.lines(graph, "", lines)
    end
    return table.concat(lines)
  end,
  extract = function()
    local graph = MODEL:copy()
    return extract.nodes(graph, { graph:get_node("a"), graph:get_node("i") }).graph:to_string()
  end,
  plain = function()
    local graph = sg.load("tests/released/plain.json", { dims = { n = 2 } })
    local result = sg.partition(graph, { supported_ops = { "@elementwise", "@fully_connected" } })
    return result.graph:to_string() .. result.subgraphs[1]:to_model():to_string() .. result:report()
  end,
  registry = function()
    sg.reset()
    return sg.op("Mine"):add_alias("mine"):describe("d"):add_argument("k", "int"):set_attr("inputs", { "x" }).name
  end,
}

for name, task in pairs(tasks) do
  local expected, count = task(), 0
  -- Lua drops a finalizer that it has no memory to call.
  collectgarbage("stop")
  repeat
    count = count + 1
    local has_failed, ok, result = starve(count, task)
    assert(
      ok and result == expected or not ok and tostring(result):find("memory"),
      ("%s, at allocation %d: %s"):format(name, count, result)
    )
    if count % 20 == 0 then collectgarbage() end
  until not has_failed
  print(name, count)
end
