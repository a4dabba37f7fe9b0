local files = require("support.files")
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local onnx = require("support.onnx")
local sg = require("sgengine")

local load = sg.Graph.from_string

local function labelled(g, strategy) return load(sg.partition(g, strategy, { form = "labels" }).graph:to_string()) end

local function labels_of(g)
  local labels = {}
  for _, node in ipairs(g.nodes) do
    if not node.is_variable then labels[node.name] = node.metadata end
  end
  return labels
end

local function inside(strategy, subgraph) return { layer_ann = strategy, ["sgengine.subgraph"] = subgraph } end
local HOST = { layer_ann = "host" }

describe("the form 'labels'", function()
  local CHAIN = onnx.simple({ "a = Relu x", "b = Sin a", "c = Cos b", "y = Relu c" }, "y")

  it("keeps the graph flat, and gives each node its strategy and its subgraph", function()
    local board = sg.partitioner("p"):add_strategy("npu", { supported_ops = { "Relu" } })
    local flat = labelled(load(CHAIN), board:add_strategy("dsp", { supported_ops = { "Sin" } }))
    assert.same(
      { a = inside("npu", "p_0"), b = inside("dsp", "p_2"), c = HOST, y = inside("npu", "p_1") },
      labels_of(flat)
    )
    assert.same_graph(load(CHAIN), flat)
  end)

  it("reaches into bodies, also of a node that is taken whole", function()
    local g = load(onnx.simple({ onnx.branches("i = If x", { "t = Sin x", "u = Cos t" }, "u") }, "i"))
    local function body_labels(op) return labels_of(labelled(g, { supported_ops = { op } }):get_node("i").bodies[1]) end
    local taken = inside("default", "subgraph_0")
    assert.same({ t = taken, u = HOST }, body_labels("Sin"))
    assert.same({ t = taken, u = taken }, body_labels("If"))
  end)

  it("keeps other metadata, replaces earlier labels, and adds a review's attributes", function()
    local node = onnx.node("y = Relu x") .. onnx.bytes(9, onnx.bytes(1, "origin") .. onnx.bytes(2, "layer 1"))
    local fields = { supported_ops = { "Relu" }, review_subgraph = function() return true, { core = 2 } end }
    local first = labelled(load(onnx.simple({ node }, "y")), fields)
    assert.equal("2", first:get_node("y").metadata["sgengine.attr.core"])
    assert.same({ y = { origin = "layer 1", layer_ann = "host" } }, labels_of(labelled(first, { supported_ops = {} })))
  end)

  it("labels what a later pass adds as the host's", function()
    local board = sg.partitioner("p"):add_strategy("npu", { supported_ops = { "@elementwise" } })
    board:add_pass("negate", function(g) g:replace(g.outputs[1], g:add_node("last", "Neg", g.outputs)) end)
    local labels = labels_of(labelled(load(CHAIN), board))
    assert.same({ HOST, inside("npu", "p_0") }, { labels.last, labels.a })
  end)

  it("is refused for an MXNet graph, and for a strategy called host", function()
    assert.matches("an MXNet file does not have", message_of(labelled, graph("x -> relu"), { supported_ops = {} }))
    local board = sg.partitioner("p"):add_strategy("host", { supported_ops = {} })
    assert.matches("rename that strategy", message_of(labelled, load(CHAIN), board))
    assert.matches("functions", message_of(sg.partition, load(CHAIN), { supported_ops = {} }, { form = "flat" }))
    assert.same({}, graph("x -> r=relu"):get_node("r").metadata)
  end)

  it("changes no report, summary, explanation, picture or piece", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    local given = ("%s/scripts/examples/transformer.lua %s/tests/models/bert.onnx"):format(files.root, files.root)
    local function views(form)
      local lines = [[sgengine run GIVEN -o out.onnx --report - --split FORM && (cd FORM; cksum *) &&
        sgengine explain GIVEN --json && sgengine explain GIVEN '*' && sgengine draw GIVEN]]
      return folder:shell((lines:gsub("%u%u+", { GIVEN = given .. " --form " .. form, FORM = form })))
    end
    local expected = views("functions")
    assert.equal(0, expected.status)
    assert.same(expected, views("labels"))
  end)
end)
