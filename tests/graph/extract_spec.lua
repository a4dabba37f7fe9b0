local extract = require("sgengine.handover.extract")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function names_of(list)
  local names = {}
  for position, item in ipairs(list) do
    names[position] = item.name
  end
  return names
end

local function take(g, ...)
  local nodes = {}
  for position, name in ipairs({ ... }) do
    nodes[position] = g:get_node(name)
  end
  return extract.nodes(g, nodes)
end

describe("extraction", function()
  it("takes nodes in any order, even with a path that leaves them and returns", function()
    local g = graph("x:float16[n,2] -> a=Transpose -> b=Sin -> c=Add(a) -> d=Cos", { opset = 17 }):copy()
    local piece = take(g, "c", "a", "c")
    assert.same(
      { { "x", "b_output" }, { "c_output", "a_output" }, {} },
      { names_of(piece.inputs), names_of(piece.outputs), piece.unknown }
    )
    local saved = sg.Graph.from_string(piece.graph:to_string())
    assert.same({ {}, 4 }, { saved:check(), saved:size() })
    assert.same({ "float16", { 2, "n" } }, { saved.inputs[2].dtype, saved.inputs[2].shape })
  end)

  it("folds a constant that an ONNX node reads", function()
    local g = graph("w -> t=Neg; x:[2] -> m=Mul(t)", { opset = 17 })
    local weight = sg.Tensor.new({ 2 }, "float32", 3)
    local saved = sg.Graph.from_string(take(g:set_params({ w = weight }):copy(), "m").graph:to_string())
    assert.same({ 3, { -3, -3 } }, { saved:size(), saved:get_node("t_output").outputs[1].tensor:to_table() })
  end)

  it("gives an MXNet graph the shapes that its inputs had", function()
    local g = graph("x:[1,8] -> s=sin -> f=FullyConnected{num_hidden=4, no_bias=True} -> cos"):copy()
    local piece = take(g, "f").graph
    assert.same(
      { { 1, 8 }, { 4, 8 }, { 1, 4 } },
      { piece.inputs[1].shape, piece.inputs[2].shape, piece.outputs[1].shape }
    )
  end)

  it("says what it could not type", function()
    local g = sg.Graph.new({ opset = 17 })
    g:set_outputs({ g:add_node("r", "Relu", { g:add_node("m", "acme:Mystery", { g:add_input("x", { 2 }) }) }) })
    assert.same({ "the type of 'm_output'", "the type of 'r_output'" }, take(g:copy(), "r").unknown)
  end)
end)
