-- What is assumed or recorded stays apart from what a file declares.
local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local APPEND_CAST = [[
  return require("sgengine").partitioner("p"):add_pass("cast", function(g)
    g:set_outputs({ g:add_node("d", "Cast", g.outputs, { to = 10 }) })
  end)]]

describe("a pass that appends a Cast", function()
  local folder
  before_each(function()
    folder = files.folder()
    folder:write("s.lua", APPEND_CAST)
    graph("x:[batch,4] -> y=Relu", { opset = 17 }):save(folder.path .. "/m.onnx")
  end)
  after_each(function() folder:remove() end)

  local function declared_output(flags)
    assert.equal(0, folder:shell("sgengine run s.lua m.onnx -o out.onnx " .. flags).status)
    local saved = sg.load(folder.path .. "/out.onnx")
    assert.same({ "batch", 4 }, saved.inputs[1].shape)
    return { require("sgengine.core").declared_type(saved.outputs[1]) }
  end

  it(
    "keeps an assumed size out of the file",
    function() assert.same({ "float16", { "batch", 4 } }, declared_output("--shape x=3,4")) end
  )

  it("keeps a recorded size out of the file", function()
    folder:write("shapes.json", '{ "x": { "shape": [3, 4] }, "y": { "shape": [3, 4] } }')
    assert.same({ "float16", { "batch", 4 } }, declared_output("--shapes shapes.json"))
  end)
end)

describe("a subgraph without data", function()
  local function count_without_data(text)
    local folder = files.folder()
    finally(function() folder:remove() end)
    graph(text, { opset = 17 }):save(folder.path .. "/m.onnx")
    folder:write(
      "s.lua",
      [[return require("sgengine").partitioner("p")
        :add_strategy("first", { supported_ops = { "RandomNormal", "Shape" } })
        :add_strategy("second", { supported_ops = { "Exp", "Neg" } })]]
    )
    local overview = require("cjson").decode(folder:shell("sgengine explain s.lua m.onnx --json").out)
    assert.equal(2, overview.subgraphs)
    return overview.without_data
  end

  it(
    "is none that follows a random one",
    function() assert.equal(0, count_without_data("RandomNormal{shape=[2]} -> Exp")) end
  )

  it("is also one that follows a Shape", function() assert.equal(2, count_without_data("x:[n] -> Shape -> Neg")) end)
end)
