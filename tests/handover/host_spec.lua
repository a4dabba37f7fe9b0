-- --split with --host. The conformance tests run the pieces.
local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph

describe("--host", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)

  local function manifest_of(text, strategy, opset)
    folder:write("g", graph(text, { opset = opset }):to_string())
    folder:write("s.lua", strategy)
    assert.same({ status = 0, out = "", err = "" }, folder:shell("sgengine run -q s.lua ./g -o o --split p --host"))
    return cjson.decode(folder:read("p/manifest.json"))
  end

  local function kinds(manifest)
    local found = {}
    for position, piece in ipairs(manifest.pieces) do
      found[position] = piece.host and "host" or "device"
    end
    return table.concat(found, " ")
  end

  it("joins the host's nodes wherever the order allows", function()
    local manifest = manifest_of("x:[2] -> a=exp -> s=sin; c=cos(x); t=tan(y); add_n(s, c, t)",
      'return { supported_ops = { "exp" } }')
    assert.equal("device host", kinds(manifest))
    assert.same({ 2, "x", 1 }, { #manifest.inputs, manifest.inputs[1].name, #manifest.outputs })
    assert.equal(manifest.outputs[1].value_id, manifest.pieces[2].outputs[1].value_id)
  end)

  it("makes no piece for constants that their readers get as weights", function()
    local text = "x:[2]; Constant{value_float=2} -> c=Neg; Add(x, c) -> Sin"
    assert.equal("device host", kinds(manifest_of(text, 'return { supported_ops = { "Add" } }', 17)))
  end)

  it("tells apart values of one name that a pass has added", function()
    local manifest = manifest_of("x:[2] -> exp",
      [[return require("sgengine").partitioner("p"):add_pass("twins", function(g)
      g:set_outputs({ g:add_node("n", "sin", g.outputs), g:add_node("n", "cos", g.outputs) })
    end):add_strategy("s", { supported_ops = { "sin" } })]])
    assert.equal(manifest.outputs[1].value, manifest.outputs[2].value)
    assert.not_equal(manifest.outputs[1].value_id, manifest.outputs[2].value_id)
  end)

  it("keeps the name of an output that a pass has replaced", function()
    local strategy = 'return require("sgengine").partitioner("p"):add_pass("simplify")'
    assert.equal("y_output", manifest_of("x:[2] -> Exp -> y=Identity", strategy, 17).outputs[1].name)
  end)

  it("needs --split",
    function() assert.matches("expected %-%-split with %-%-host", folder:shell("sgengine run npu g --host").err) end)
end)
