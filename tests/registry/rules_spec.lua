-- Built-in rules live in the one registry, as defaults.
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local OPSET = { opset = 17 }

describe("a built-in rule", function()
  after_each(sg.reset)

  it("of a group is that of the member's format", function()
    sg.op("acme:R"):add_argument("axes", "Shape(tuple)"):include("reduction")
    local g = sg.Graph.new(OPSET)
    local node = g:add_node("r", "acme:R", { g:add_input("x", { 2, 3 }) }, { axes = { 1 } })
    assert.same({ 2, 1 }, node.outputs[1].shape)
  end)

  it("goes again when sg.reset takes the operator out of its group", function()
    local g = graph("x:[3,3] -> OptionalGetElement", OPSET)
    sg.op("onnx:OptionalGetElement"):include("elementwise")
    assert.same({ 3, 3 }, g.outputs[1].shape)
    sg.reset()
    assert.is_nil(g.outputs[1].shape)
    assert.is_nil(graph("x:[3,3] -> OptionalGetElement", OPSET).outputs[1].shape)
  end)

  it("gives way to a user's, even in a graph whose shapes were read", function()
    local g = graph("x:[2,3] -> Transpose", OPSET)
    assert.same({ 3, 2 }, g.outputs[1].shape)
    sg.op("onnx:Transpose"):set_attr("infer_shape", function() return { { 7 } } end)
    assert.same({ 7 }, g.outputs[1].shape)
  end)

  it("with a bug is shown as sgengine's fault, also at the end of a pass", function()
    local helpers = require("sgengine.inference.rule_helpers")
    local axis = helpers.axis
    finally(function() helpers.axis = axis end)
    local g = sg.Graph.from_string(graph("c=Concat{axis=0}(x:[2], x)", OPSET):to_string())
    helpers.axis = nil
    local expected = "internal error: sgengine's built%-in rule failed at node 'c' %(Concat%): .*attempt to call"
    assert.matches(expected, message_of(function() return g.outputs[1].shape end))
    local partitioner = sg.partitioner("p"):add_pass("edit", function(copy) copy:get_node("c"):set_attr("axis", -1) end)
    assert.matches(expected, message_of(function() sg.partition(g, partitioner) end))
  end)
end)
