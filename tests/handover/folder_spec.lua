-- Several runs of --split into one folder.
local files = require("support.files")
local graph = require("sgengine.busted").graph

describe("a folder of pieces", function()
  local folder
  local RUN = "sgengine run -q s.lua %s.onnx -o /dev/null --split %s"
  before_each(function()
    folder = files.folder()
    for _, op in ipairs({ "Sin", "Cos" }) do
      folder:write(op .. ".onnx", graph("x:[2]" .. (" -> " .. op):rep(60), { opset = 17 }):to_string())
    end
    folder:write("s.lua", 'return { supported_ops = { "Sin", "Cos" }, max_cost = 1 }')
  end)
  after_each(function() folder:remove() end)

  it("holds one run's pieces after several at once", function()
    local sin, cos = RUN:format("Sin", "both"), RUN:format("Cos", "both")
    assert.equal(0, folder:shell(RUN:format("Sin", "sin") .. " && " .. RUN:format("Cos", "cos")).status)
    for _ = 1, 10 do
      assert.equal("", folder:shell(("%s & %s & %s & wait"):format(sin, cos, sin)).err)
      assert.equal(0, folder:shell("diff -r both sin || diff -r both cos").status)
    end
  end)

  it("stays marked after a run that was killed, until another succeeds", function()
    local is_marked = "; test -e p/.unfinished-split"
    assert.equal(0, folder:shell("mkdir p && echo killed > p/.unfinished-split").status)
    assert.equal(0, folder:shell(RUN:format("Sin", "p") .. " --report missing/r.json" .. is_marked).status)
    assert.equal(1, folder:shell(RUN:format("Sin", "p") .. is_marked).status)
  end)
end)
