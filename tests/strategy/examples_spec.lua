-- The examples on the sample graph. ResNet-18 has 20 convolutions, each with its batch norm.
local sg = require("sgengine")

local FOLDER = "scripts/examples/"
local graph = sg.load(FOLDER .. "resnet18-symbol.json")

local function sizes(example, options)
  local result, found = sg.partition(graph, FOLDER .. example, { options = options }), {}
  assert.same({}, result.warnings)
  assert.equal(graph:to_string(), result.graph:inline():to_string())
  for position, subgraph in ipairs(result.subgraphs) do
    found[position] = #subgraph.nodes
  end
  return found, result
end

describe("the example", function()
  it("operators.lua is cut only at the first pooling", function() assert.same({ 3, 62 }, (sizes("operators.lua"))) end)

  it("limits.lua takes the 7x7 convolution only if its option allows", function()
    assert.same({ 2, 62 }, (sizes("limits.lua")))
    assert.same({ 3, 62 }, (sizes("limits.lua", { max_kernel = 7 })))
  end)

  it("ids.lua gives each width its own subgraph", function() assert.same({ 3, 14, 16, 16, 16 }, (sizes("ids.lua"))) end)

  it("review.lua rejects the stem, and names and marks the rest", function()
    local found, result = sizes("review.lua")
    assert.same({ 62 }, found)
    assert.same({ __device__ = "npu0", __size__ = "62" }, result.graph:get_node("offload_1").attrs)
  end)

  it("selector.lua fuses every convolution, nine of them with an activation", function()
    local counts = {}
    for _, size in ipairs((sizes("selector.lua"))) do
      counts[size] = (counts[size] or 0) + 1
    end
    assert.same({ [2] = 11, [3] = 9 }, counts)
  end)

  it("two_devices.lua leaves nothing on the host", function()
    local found, result = sizes("two_devices.lua")
    assert.same({ 3, 62, 1, 2 }, found)
    assert.equal(#graph.inputs + 4, result.graph:size())
  end)
end)
