local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

describe("the C API", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)

  it("passes its tests, and saves what Lua reads", function()
    folder:write("graph.json", graph("x -> a=exp -> b=log -> c=sin -> d=Vendor{gain=2}(s)"):to_string())
    assert.same({ status = 0, out = "", err = "" }, folder:shell('"${SGENGINE%/*}/c-api-tests"'))
    local node = sg.load(folder.path .. "/out.json").outputs[1].node
    assert.same({ "_device_op", { device = "npu0" }, true }, { node.op, node.attrs, node.inputs[2].is_aux })
    assert.matches('"reason": "rejected", "detail": "too early"', folder:read("report.json"))
  end)

  it("has the signature of each function pinned", function()
    local pinned = files.read("tests/c/signatures.c")
    for name in files.read("engine/sgengine.h"):gmatch("(sg_[%w_]+)%(") do
      assert.truthy(pinned:find("[ (]" .. name .. ","), "tests/c/signatures.c lacks " .. name)
    end
  end)

  it("has an example that cuts the sample graph at its poolings", function()
    local sample = files.root .. "/scripts/examples/resnet18-symbol.json"
    local run = folder:shell(('"${SGENGINE%%/*}/partition-example" "%s" out.json'):format(sample))
    assert.same({ 0, 3 }, { run.status, select(2, run.out:gsub("subgraph %d has", "")) })
    assert.same_graph(sg.load(sample), sg.load(folder.path .. "/out.json"):inline())
  end)
end)
