-- TFLite files and edits that are wrong by as little as they can be.
local files = require("support.files")
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local function graph(text) return require("sgengine.busted").graph(text, { format = "tflite" }) end

describe("in TFLite,", function()
  it("a field that lacks its last byte is cut short", function()
    -- The root's offset, the identifier, a vtable with one field, and the root with its version.
    local whole = string.pack("<I4 c4 I2I2I2xx i4I4", 16, "TFL3", 6, 8, 4, 8, 3)
    assert.not_matches("cut short", message_of(sg.Graph.from_string, whole))
    assert.matches("the Model at byte 16 is cut short", message_of(sg.Graph.from_string, whole:sub(1, -2)))
  end)

  it("labels are dropped if they name the operator after the last", function()
    local model = sg.Graph.from_string((files.read("tests/released/result.tflite"):gsub(",11%]}", ",14]}")))
    assert.matches("labels .* are broken", sg.partition(model, { supported_ops = {} }).warnings[1])
  end)

  it("only a node that rescales gets an input with another zero point", function()
    local function replace_with(zero_point, op)
      local text = "y:int8[2]{scale=0.5, zero_point=%d}; x:int8[2]{scale=0.5, zero_point=3} -> %s"
      local model = sg.Graph.from_string(graph(text:format(zero_point, op)):to_string())
      model:replace(model:get_node("x").outputs[1], model:get_node("y").outputs[1])
      return sg.Graph.from_string(model:copy():to_string()):get_node("x").outputs[1].consumer_count
    end
    assert.equal(0, replace_with(4, "RELU"))
    assert.equal(0, replace_with(3, "SQUEEZE"))
    assert.matches("does not rescale", message_of(replace_with, 4, "SQUEEZE"))
  end)

  it("a node that moves wide or rare integers gets no input with another scale", function()
    local function replace_with(dtype, scale)
      local text = ("y:%s[2]{scale=%s}; x:%s[2]{scale=0.5} -> SQUEEZE"):format(dtype, scale, dtype)
      local model = sg.Graph.from_string(graph(text):to_string())
      model:replace(model:get_node("x").outputs[1], model:get_node("y").outputs[1])
      return sg.Graph.from_string(model:to_string()):get_node("x").outputs[1].consumer_count
    end
    for _, dtype in ipairs({ "int32", "uint16" }) do
      assert.equal(0, replace_with(dtype, 0.5))
      assert.matches("does not rescale", message_of(replace_with, dtype, 0.25))
    end
  end)

  it("a new node joins biases only if they have one scale", function()
    local function join(scale)
      local model = graph(("a:int32[2]{scale=0.5}; b:int32[2]{scale=%s}; x:int32[4]{scale=0.5} -> SQUEEZE"):format(scale))
      model = sg.Graph.from_string(model:to_string())
      local parts = { model:get_node("a").outputs[1], model:get_node("b").outputs[1] }
      model:replace(model:get_node("x").outputs[1],
        model:add_node("both", "CONCATENATION", parts, { axis = 0 }).outputs[1])
      return sg.Graph.from_string(model:to_string()):get_node("a").outputs[1].consumer_count
    end
    assert.equal(1, join(0.5))
    assert.matches("does not rescale", message_of(join, 0.25))
  end)

  it("a new cast gets no input with another scale", function()
    local function cast(scale)
      local model = graph(("y:int8[2]{scale=%s}; x:int8[2]{scale=0.5} -> RELU"):format(scale))
      model = sg.Graph.from_string(model:to_string())
      local x = model:get_node("x").outputs[1]
      local node = model:add_node("cast", "CAST", { x }, { in_data_type = "INT8", out_data_type = "FLOAT32" })
      model:replace(x, model:get_node("y").outputs[1])
      return node.inputs[1].name
    end
    assert.equal("y", cast(0.5))
    assert.matches("does not rescale", message_of(cast, 0.25))
  end)

  it("a number in a formula is what a quantized constant stands for", function()
    local function matches(constant)
      local model = graph("c:uint8[]=" .. constant .. "; x:uint8[2]{scale=0.5} -> MUL(c)")
      return #model:match(function(_, x) return x * 2 end)
    end
    assert.same({ 1, 0 }, { matches("11{scale=0.25, zero_point=3}"), matches("2{scale=0.25}") })
  end)
end)
