-- The manual's examples do what it says.
local files = require("support.files")
local sg = require("sgengine")

local function blocks(page, language) return files.read(page):gmatch("```" .. language .. "\n(.-)```") end

describe("the README's command", function()
  it("prints what it shows", function()
    local command, output = blocks("README.md", "console")():match("^%$ build/(.-)\n(.*)$")
    local folder = files.folder()
    finally(function() folder:remove() end)
    assert.same({ status = 0, out = "", err = output }, folder:shell((command:gsub("scripts/", files.root .. "/%0"))))
  end)
end)

describe("each strategy in the manual", function()
  it("finds subgraphs in the sample graph", function()
    local graph = sg.load("scripts/examples/resnet18-symbol.json")
    for _, page in ipairs({ "README.md", "docs/strategies.md", "docs/passes.md" }) do
      for code in blocks(page, "lua") do
        local result = sg.partition(graph, assert(load(code))())
        assert.same({}, result.warnings)
        assert.is_true(#result.subgraphs > 0)
      end
    end
  end)
end)

describe("the manual's operator", function()
  it("completes the shape of its weight", function()
    finally(sg.reset)
    assert(load(blocks("docs/operators.md", "lua")()))()
    assert.same({ 7 }, require("sgengine.busted").graph("x:[2,7] -> Scale").inputs[2].shape)
  end)
end)

describe("the manual's spec for", assert(load(blocks("docs/testing.md", "lua")(), "=docs/testing.md", "t", _ENV)))
