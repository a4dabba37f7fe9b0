local files = require("support.files")
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local OPSET = { opset = 18 }

local function joined(first, second)
  local g = sg.Graph.new(OPSET)
  return g, g:add_node("y", "Concat", { g:add_input("a", { first }), g:add_input("b", { second }) }, { axis = 0 })
end

describe("a symbol", function()
  it("is a name, whatever its characters", function()
    local g, sum = joined("past", 1)
    local odd = g:add_input("odd", { "past + 1" })
    assert.same({ { "past + 1" }, { "(past + 1)" } }, { odd.shape, sum.outputs[1].shape })
    local longer = g:add_node("z", "Concat", { odd, g:get_node("b") }, { axis = 0 })
    assert.same({ '"past + 1" + 1' }, longer.outputs[1].shape)
  end)

  it("wins over an unknown size that must equal it, and loses to a number", function()
    for _, case in ipairs({ { "?", "n", "n" }, { "n", "?", "n" }, { "n", 3, 3 }, { 3, "n", 3 } }) do
      local g = sg.Graph.new(OPSET)
      local a, b = g:add_input("a", { 1, case[1] }), g:add_input("b", { 1, case[2] })
      assert.same({ 2, case[3] }, g:add_node("y", "Concat", { a, b }, { axis = 0 }).outputs[1].shape)
    end
  end)

  it("stays part of its expression through a user's rule", function()
    finally(sg.reset)
    sg.op("acme:Same"):set_attr("infer_shape", function(_, shapes) return { shapes[1] } end)
    local g, sum = joined("m", "n")
    assert.same({ "m + n" }, g:add_node("z", "Add", { sum, g:add_node("s", "acme:Same", { sum }) }).outputs[1].shape)
  end)

  it("is declared as users see it", function()
    local g, sum = joined("seq", "past")
    local saved = sg.Graph.from_string(g:set_outputs({ sum }):to_string())
    assert.same({ "past + seq" }, saved.outputs[1].shape)
    assert.is_nil(g:to_string():find("\1=", 1, true))
  end)

  describe("that is given a size", function()
    local folder, path
    before_each(function()
      folder = files.folder()
      path = folder:write("m.onnx", graph("x:[batch,4] -> Relu -> Concat{axis=0}(y:[rest,4])", OPSET):to_string())
    end)
    after_each(function() folder:remove() end)

    it("has it wherever the model has the symbol, but not in the saved file", function()
      local g = sg.load(path, { dims = { batch = 3 } })
      assert.same({ { 3, 4 }, { "rest + 3", 4 } }, { g.inputs[1].shape, g.outputs[1].certain_shape })
      assert.equal(sg.load(path):to_string(), g:to_string())
      assert.matches("float32%[3,4%]", folder:shell("sgengine info m.onnx --dim batch=3").out)
    end)

    it("must be in the model, and must agree with the shapes", function()
      local function fault(settings) return message_of(sg.load, path, settings) end
      assert.matches("'bacth', which is no symbol of the graph; did you mean 'batch'", fault({ dims = { bacth = 1 } }))
      assert.matches("whole number of 0 or more, got %-1", fault({ dims = { batch = -1 } }))
      assert.matches("the shape of 'x' has 2 there", fault({ dims = { batch = 1 }, shapes = { x = { 2, 4 } } }))
      assert.equal(2, folder:shell("sgengine info m.onnx --dim batch=one").status)
    end)

    it("is a fault if it makes a decoder's mask shorter than its tokens", function()
      local function faults(total)
        return sg.load("tests/models/decoders/llama.onnx", { dims = { batch = 1, seq = 4, past = 4, total = total } })
          :check()
      end
      assert.same({}, faults(8))
      assert.matches("GatherND.* 7 is out of range", faults(7)[1])
    end)

    it("is not certain if a run only recorded it", function()
      local g = sg.load(path, { shapes_file = folder:write("s.json", '{"x": {"shape": [2, 4]}}') })
      assert.same({ { 2, 4 }, { "batch", 4 } }, { g.inputs[1].shape, g.inputs[1].certain_shape })
      assert.same({ "batch", 4 }, sg.Graph.from_string(sg.partition(g, "simplify").graph:to_string()).inputs[1].shape)
    end)
  end)
end)

describe("the elements of a small tensor", function()
  it(
    "wrap around in a Cast",
    function() assert.same({ 5, "?" }, graph("x:[4294967301,n] -> Shape -> Cast{to=6}", OPSET).outputs[1].elements) end
  )

  it("are carried through more than one dimension", function()
    local g = graph("x:[a,b,c,d] -> Shape -> Reshape(square) -> Transpose -> Flatten{axis=0}", OPSET)
    g:set_params({ square = sg.Tensor.new({ 2 }, "int64", 2) })
    assert.same({ "a", "c", "b", "d" }, g.outputs[1].elements)
  end)
end)
