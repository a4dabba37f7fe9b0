-- The summary and the pieces describe the saved model, whatever a pass does after the strategy.
local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

describe("after a later pass", function()
  local folder
  before_each(function()
    folder = files.folder()
    local g = graph("x:[2] -> m=Mul(w) -> s=Sin -> r=Relu -> Cos", { opset = 17 })
    g:set_params({ w = sg.Tensor.new({ 2 }, "float32", 1) }):save(folder.path .. "/m.onnx")
  end)
  after_each(function() folder:remove() end)

  local function run(pass)
    local start = 'local sg = require("sgengine") return sg.partitioner("p")'
    local strategy = ':add_strategy("s", { supported_ops = { "Mul", "Relu" } })'
    folder:write("s.lua", ('%s%s:add_pass("later", function(g) %s end)'):format(start, strategy, pass))
    local outcome = folder:shell("sgengine run s.lua m.onnx -o out.onnx --split pieces --report report.json")
    assert.equal(0, outcome.status, outcome.err)
    return cjson.decode(folder:read("pieces/manifest.json")).pieces, outcome.err
  end

  local function counts()
    local overview = cjson.decode(folder:shell("sgengine explain s.lua m.onnx --json").out)
    return { overview.subgraphs, overview.taken, overview.operators, overview.added, overview.removed }
  end

  it("a piece has the weight that the saved model has", function()
    local pieces = run('g:set_params({ w = sg.Tensor.new({ 2 }, "float32", 5) })')
    assert.same(
      { 5, 5 },
      sg.load(folder.path .. "/pieces/" .. pieces[1].graph):get_node("w").outputs[1].tensor:to_table()
    )
  end)

  it("a subgraph that was removed is not counted, and the report says who removed it", function()
    local pieces, summary = run('g:replace(g:get_node("p_1"), g:get_node("s"))')
    assert.equal(1, #pieces)
    assert.matches("^1 subgraph", summary)
    assert.same({ 1, 1, 3, 0, 1 }, counts())
    local subgraphs = cjson.decode(folder:read("report.json")).subgraphs
    assert.same({ nil, "later" }, { subgraphs[1].removed_by, subgraphs[2].removed_by })
  end)

  it("a subgraph's replacement takes the place of its members in the counts", function()
    local _, summary = run('g:replace(g:get_node("p_1"), g:add_node("a", "Abs", { g:get_node("s") }))')
    assert.same({ 1, 1, 4, 1, 1 }, counts())
    assert.matches("Passes removed 1 operator node and added 1.", summary, 1, true)
  end)
end)
