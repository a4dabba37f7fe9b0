local files = require("support.files")
local json = require("sgengine.util.json")
local onnx = require("support.onnx")

describe("the answer to the Python package on types", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)

  it("passes over an output that is absent", function()
    folder:write("m.onnx", onnx.simple({ "y - z = LayerNormalization x x" }, "y"))
    local answer = folder:shell("sgengine _ask types onnx <m.onnx")
    assert.equal("", answer.err)
    assert.same({ x = "float32", y = "float32", z = "float32" }, json.decode(answer.out))
  end)
end)
