local files = require("support.files")
local kit = require("sgengine.busted")
local sg = require("sgengine")

describe("a strategy file that is edited between two runs", function()
  local folder, graph
  before_each(function() folder, graph = files.folder(), kit.graph("x -> a=sin -> b=cos") end)
  after_each(function()
    folder:remove()
    sg.reset()
  end)

  local function run(name) return sg.partition(graph, folder.path .. "/" .. (name or "s.lua")) end

  it("runs anew", function()
    folder:write("s.lua", "return { supported_ops = { 'sin' } }")
    assert.partitioned({ { "a" } }, run())
    folder:write("s.lua", "return { supported_ops = { 'cos' } }")
    assert.partitioned({ { "b" } }, run())
  end)

  for when, text in pairs({
    ["at its top"] = "return { supported_ops = { require('outer') } }",
    ["in a callback"] = "return { supported_ops = function(node) return node:is(require('outer')) end }",
  }) do
    it("sees an edit to a module of a module that it requires " .. when, function()
      folder:write("s.lua", text)
      folder:write("other.lua", text)
      folder:write("outer.lua", "return require('inner')")
      folder:write("inner.lua", "return 'sin'")
      assert.partitioned({ { "a" } }, run())
      folder:write("inner.lua", "return 'cos'")
      assert.partitioned({ { "b" } }, run("other.lua"))
      assert.partitioned({ { "b" } }, run())
    end)
  end

  it("does not run a module again that is unchanged", function()
    folder:write("count.lua", "return { runs = 0 }")
    local text = "local count = require('count') count.runs = count.runs + 1 error(count.runs .. ' runs', 0) -- "
    folder:write("s.lua", text .. "one")
    assert.error_matches(run, "1 runs")
    folder:write("s.lua", text .. "two")
    assert.error_matches(run, "2 runs")
  end)

  it("loses what the old one has registered, even if that failed", function()
    local text = [[local op = require("sgengine").op("Mine"):add_argument("size", "%s"):set_attr("speed", %s)
      %s return { supported_ops = {} }]]
    sg.op("Mine"):add_argument("first", "int")
    folder:write("s.lua", text:format("int", "1", "op:include('elementwise')"))
    run()
    sg.op("Mine"):add_argument("last", "int")
    folder:write("s.lua", text:format("int", "2", "error('mistake')"))
    assert.error_matches(run, "mistake")
    folder:write("s.lua", text:format("float", "'high'", ""))
    run()
    local op = sg.op("Mine")
    local first, last, size = table.unpack(op.arguments)
    assert.same({ "first", "last", "float" }, { first.name, last.name, size.type })
    assert.same({ "high", {} }, { op:get_attr("speed"), op.groups })
  end)

  it("keeps what a module on Lua's path has registered", function()
    package.preload.reloading_ops = function() sg.op("Theirs"):set_attr("speed", 3) end
    finally(function() package.preload.reloading_ops, package.loaded.reloading_ops = nil, nil end)
    for _, op in ipairs({ "sin", "cos" }) do
      folder:write("s.lua", ("require('reloading_ops') return { supported_ops = { '%s' } }"):format(op))
      run()
    end
    assert.equal(3, sg.op("Theirs"):get_attr("speed"))
  end)
end)
