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
    local expected =
      { name = "../../up_output", value = "f_output", source = { 3, 0 }, shape = { 1, 4 }, dtype = "float32" }
    assert.same({ expected }, pieces[3].inputs)
  end)

  it("writes nothing if anything fails, nor over the input", function()
    assert.equal(1, folder:shell("sgengine run s.lua g.json --split a/b -o missing/o.json").status)
    assert.equal(2, folder:shell("sgengine run s.lua g.json --split ''").status)
    assert.equal("g.json g.params s.lua", folder:list())
    local run = folder:shell("cp g.json manifest.json; sgengine run s.lua manifest.json --split .")
    assert.matches("would overwrite the graph", run.err)
  end)
end)
