local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

describe("--split", function()
  local folder
  local weight = sg.Tensor.new({ 4, 8 }, "float32", 2)
  before_each(function()
    folder = files.folder()
    local g = graph("x:[1,8] -> s=sin -> f=FullyConnected{num_hidden=4, no_bias=True} -> c=cos")
    g:set_params({ f_weight = weight }):save(folder.path .. "/g.json", { params = folder.path .. "/g.params" })
    folder:write(
      "s.lua",
      [[
      local function escape(subgraph) subgraph.name = "../../up" return true end
      return require("sgengine").partitioner("p")
        :add_strategy("one", { supported_ops = { "FullyConnected" }, review_subgraph = escape })
        :add_strategy("two", { supported_ops = { "sin", "cos" } })]]
    )
  end)
  after_each(function() folder:remove() end)

  it("writes each subgraph with its weights, in order, and inside the folder", function()
    assert.equal(0, folder:shell("sgengine run s.lua g.json --params g.params --split a/b -o o.json").status)
    assert.equal(
      "0-p_1-symbol.json\n1-______up-0000.params\n1-______up-symbol.json\n2-p_2-symbol.json\nmanifest.json\n",
      folder:shell("LC_ALL=C ls a/b").out
    )
    local pieces = cjson.decode(folder:read("a/b/manifest.json")).pieces
    local piece =
      sg.load(folder.path .. "/a/b/" .. pieces[2].graph, { params = folder.path .. "/a/b/" .. pieces[2].params })
    assert.equal(weight, piece.inputs[2].tensor)
    assert.same({ 1, 4 }, piece.outputs[1].shape)
    assert.same({ "f_weight", "f_output" }, { pieces[2].weights[1].name, pieces[2].outputs[1].value })
    local expected = {
      name = "../../up_output", value = "f_output", source = { 3, 0 }, shape = { 1, 4 }, dtype = "float32", value_id = 3,
    }
    assert.same({ expected }, pieces[3].inputs)
  end)

  it("keeps the order of inputs that a pattern chose", function()
    graph("x -> s=sin; a=elemwise_add(y, s)"):save(folder.path .. "/g.json")
    folder:write("s.lua", 'return { patterns = { { { "sin" }, { "elemwise_add", chain_first = true } } } }')
    assert.equal(0, folder:shell("sgengine run s.lua g.json --split p -o o.json").status)
    local piece = sg.load(folder.path .. "/p/0-subgraph_0-symbol.json")
    assert.same({ "s", "x" }, { piece:get_node("a").inputs[1].node.name, piece.inputs[1].name })
  end)

  it("knows the shape after a Resize whose scales are in another subgraph", function()
    local g = sg.Graph.new({ opset = 17 })
    local scales = g:add_node("s", "Constant", {}, { value = sg.Tensor.new({ 2 }, "float32", { 1, 2 }) })
    local resized = g:add_node("y", "Resize", { g:add_input("x", { 2, 2 }), false, scales })
    g:set_outputs({ g:add_node("z", "Relu", { resized }) }):save(folder.path .. "/m.onnx")
    folder:write("s.lua", 'return { supported_ops = { "Constant", "Relu" } }')
    assert.equal(0, folder:shell("sgengine run s.lua m.onnx --split p -o o.onnx").status)
    assert.same({ 2, 4 }, cjson.decode(folder:read("p/manifest.json")).pieces[2].inputs[1].shape)
  end)

  it("writes nothing if anything fails, nor over the input", function()
    assert.equal(1, folder:shell("sgengine run s.lua g.json --split a/b -o missing/o.json").status)
    assert.equal(2, folder:shell("sgengine run s.lua g.json --split ''").status)
    assert.equal("g.json g.params s.lua", folder:list())
    local run = folder:shell("cp g.json manifest.json; sgengine run s.lua manifest.json --split .")
    assert.matches("would overwrite the graph", run.err)
  end)
end)
