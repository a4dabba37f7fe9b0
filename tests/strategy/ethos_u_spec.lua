-- tests/conformance/litert holds the limits of single operators to Vela.
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function partition(text)
  return sg.partition(sg.Graph.from_string(graph(text, { format = "tflite" }):to_string()), "ethos_u")
end

describe("ethos_u", function()
  it("takes a maximum only of values with one zero point", function()
    local model = graph("x:int8[4]{scale=0.5, zero_point=3}; y:int8[4]{scale=0.5, zero_point=3}; m=MAXIMUM(x, y)",
      { format = "tflite" }):to_string()
    assert.equal(1, #sg.partition(sg.Graph.from_string(model), "ethos_u").subgraphs)
    -- No edit may make such a node, so one zero point is changed in the file.
    local changed = model:gsub(string.pack("<I4i8", 1, 3), string.pack("<I4i8", 1, 4), 1)
    assert.refused({ node = "m_output", detail = "not quantized as its output is" },
      sg.partition(sg.Graph.from_string(changed), "ethos_u"))
  end)

  it("takes what only computes a reshape's sizes, unless the model gives those too", function()
    local text = "x:int8[2,3]{scale=0.5}; s=SHAPE{out_type=INT32}(x); r=RESHAPE(x, s); return r"
    assert.partitioned({ { "s_output", "r_output" } }, partition(text))
    assert.partitioned({ { "r_output" } }, partition(text .. ", s"))
  end)
end)
