-- Where the cost model meets control flow, bounds, reviews and lookups.
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local function onnx(text) return graph(text, { opset = 17 }) end
local function stages(g, fields) return sg.partition(g, sg.partitioner("p"):add_pipeline("s", fields)) end

describe("the cost model", function()
  after_each(sg.reset)

  it("does not count a loop's body as if it ran once", function()
    local g = sg.load("tests/models/control_flow-symbol.json", { shapes = { data = { 5, 2, 3 } } })
    assert.matches("nothing says how often .*_foreach", sg.partition(g, { supported_ops = {} }):report().flops_unknown)
  end)

  it("takes no node as free for lack of a bandwidth", function()
    sg.op("Odd"):set_attr("infer_shape", function(_, inputs) return inputs end)
      :set_attr("infer_type", function(_, inputs) return inputs end)
    assert.matches("FLOPs of node .* give time_of", message_of(stages, graph("x:[2] -> Odd"), { stages = 1, flops = 1 }))
  end)

  it("charges a lookup for its rows, and not for its table", function()
    local g = onnx("t:[1000,8]; i:int64[2]; Gather(t, i)")
    assert.equal(64 + 16 + 64, stages(g, { stages = 1, flops = 1, bandwidth = 1 }):report().estimates[1].seconds)
  end)

  it("gives no estimate for stages that were rejected", function()
    local result = stages(onnx("x:[2] -> Exp"), { stages = 1, flops = 1, review_subgraph = function() return false end })
    assert.is_nil(result:report().estimates)
    assert.matches("no estimate", result.warnings[1])
  end)

  it("offers a node that is too large for one device to the next", function()
    local devices = {
      { name = "small", supported_ops = { "FullyConnected" }, flops = 100, max_weight_bytes = 10 },
      { name = "large", supported_ops = { "FullyConnected" }, flops = 10 },
    }
    local board = sg.partitioner("p"):add_placement("p", { host = { flops = 1 }, devices = devices })
    local result = sg.partition(graph("x:[2,8] -> f=FullyConnected{num_hidden=4}"), board)
    assert.partitioned({ large = { { "f" } } }, result)
    assert.equal("too_large", result:report().nodes[1].refusals[1].reason)
  end)
end)
