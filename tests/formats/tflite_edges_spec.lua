-- TFLite files and edits that are wrong by as little as they can be.
local files = require("support.files")
local message_of = require("support.errors").message_of
local sg = require("sgengine")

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
      local model = require("sgengine.busted").graph(text:format(zero_point, op), { format = "tflite" })
      model:replace(model:get_node("x").outputs[1], model:get_node("y").outputs[1])
      return model:get_node("x").outputs[1].consumer_count
    end
    assert.equal(0, replace_with(4, "RELU"))
    for _, op in ipairs({ "SQUEEZE", "CAST" }) do
      assert.equal(0, replace_with(3, op))
      assert.matches("does not rescale", message_of(replace_with, 4, op))
    end
  end)
end)
