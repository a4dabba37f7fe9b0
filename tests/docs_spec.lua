-- The manual's examples do what it says.
local files = require("support.files")
local sg = require("sgengine")

local function blocks(page, language) return files.read(page):gmatch("```" .. language .. "\n(.-)```") end

-- Goes through a page: a block that starts with a file's name is saved, and a console block is run.
local function follow(page, folder)
  for language, text in files.read(page):gmatch("```(%a+)\n(.-)```") do
    local name = text:match("^%-%- (%S+%.lua)\n") or text:match("^# (%S+%.py)\n")
    if name then folder:write(name, text) end
    local transcript = language == "console" and "\n" .. text or ""
    for command, output in transcript:gsub("\n%$ ", "\n\1"):gmatch("\1([^\n]*)\n([^\1]*)") do
      local line = command:gsub("^build/", ""):gsub("scripts/", files.root .. "/%0"):gsub("tests/", files.root .. "/%0")
      assert.same({ status = 0, out = output, err = "" }, folder:shell("{ " .. line .. "; } 2>&1"))
    end
  end
end

describe("the commands print what is shown", function()
  -- The conformance tests name the pages that need Python and a runtime.
  local pages = os.getenv("SGENGINE_PAGES")
    or [[README.md docs/concepts.md docs/selecting.md docs/explain.md docs/pictures.md docs/simplify.md
      docs/patterns.md docs/costs.md docs/handover.md docs/forms.md docs/onnx.md]]
  for page in pages:gmatch("%S+") do
    it("in " .. page, function()
      local folder = files.folder()
      finally(function() folder:remove() end)
      folder:write("net.json", files.read("scripts/examples/resnet18-symbol.json"))
      follow(page, folder)
    end)
  end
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

for code in blocks("docs/testing.md", "lua") do
  describe("the manual's spec for", assert(load(code, "=docs/testing.md", "t", _ENV)))
end
