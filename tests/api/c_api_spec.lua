local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local HEADERS = files.read("engine/sgengine.h") .. files.read("engine/sgengine_lua.h")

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
    for name in HEADERS:gmatch("(sg_[%w_]+)%(") do
      assert.truthy(pinned:find("[ (]" .. name .. ","), "tests/c/signatures.c lacks " .. name)
    end
  end)

  it("runs Lua strategies a thousand times in two threads", function()
    folder:write("graph.json", graph("x -> f=FullyConnected{num_hidden=1, no_bias=True} -> s=sin"):to_string())
    folder:write("double.lua", [[local board = require("sgengine").partitioner("b", { options = { factor = 1.0 } })
      return board:add_pass("scale", function(graph, options)
        graph:set_params({ f_weight = graph:get_node("f_weight").outputs[1].tensor * options.factor })
      end):add_strategy("s", { supported_ops = { "FullyConnected", "sine" } })]])
    local program = os.getenv("HOST_TESTS") or '"${SGENGINE%/*}/host-tests"'
    assert.same({ status = 0, out = "", err = "" }, folder:shell(program .. " 500"))
  end)

  it("is all that the shared libraries export", function()
    local exported = {}
    for _, library in ipairs({ "shared", "lua_shared" }) do
      local symbols = folder:shell(('nm -D --defined-only "${SGENGINE%%/*}/lib/libsgengine_%s.so"'):format(library)).out
      for name in symbols:gmatch("(%S+)\n") do
        exported[name] = true
      end
    end
    local declared = {}
    for name in HEADERS:gsub("typedef[^;]*;", ""):gmatch("(sg_[%w_]+)%(") do
      declared[name] = true
    end
    assert.same(declared, exported)
  end)

  it("has an example that runs a strategy", function()
    local sample = files.root .. "/scripts/examples/resnet18-symbol.json"
    local run = folder:shell(('"${SGENGINE%%/*}/run-strategy-example" pointwise "%s"'):format(sample))
    assert.equal(sg.partition(sg.load(sample), "pointwise").graph:to_string(), run.out)
  end)

  it("has an example that cuts the sample graph at its poolings", function()
    local sample = files.root .. "/scripts/examples/resnet18-symbol.json"
    local run = folder:shell(('"${SGENGINE%%/*}/partition-example" "%s" out.json'):format(sample))
    assert.same({ 0, 3 }, { run.status, select(2, run.out:gsub("subgraph %d has", "")) })
    assert.same_graph(sg.load(sample), sg.load(folder.path .. "/out.json"):inline())
  end)
end)
