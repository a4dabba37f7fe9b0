-- The manual's examples do what it says.
local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function blocks(page, language) return files.read(page):gmatch("```" .. language .. "\n(.-)```") end

-- Goes through a page: a block that starts with a file's name is saved, and a console block is run.
local function follow(page, folder)
  for language, text in files.read(page):gmatch("```(%a+)\n(.-)```") do
    local name = text:match("^%-%- (%S+%.lua)\n") or text:match("^# (%S+%.py)\n")
    if name then folder:write(name, text) end
    local transcript = language == "console" and "\n" .. text or ""
    for command, output in transcript:gsub("\n%$ ", "\n\1"):gmatch("\1([^\n]*)\n([^\1]*)") do
      local line = command:gsub("^build/", '"${SGENGINE%%/*}"/')
      line = line:gsub("scripts/", files.root .. "/%0"):gsub("tests/", files.root .. "/%0")
      assert.same({ status = 0, out = output, err = "" }, folder:shell("{ " .. line .. "; } 2>&1"))
    end
  end
end

local function save_network_with_weights(folder)
  local network = graph("x:[1,2,4,4] -> Convolution{kernel=(1,1), num_filter=2} -> BatchNorm")
  local args, aux = {}, {}
  for _, input in ipairs(network.inputs) do
    local weights = input.is_aux and aux or args
    if input.is_constant then weights[input.name] = sg.Tensor.new(input.shape, "float32", 1) end
  end
  network:set_params(args, aux)
  network:save(folder.path .. "/net-symbol.json", { params = folder.path .. "/net-0000.params" })
end

describe("the commands print what is shown #transcripts", function()
  -- The conformance tests ask for this tag, and name the pages that need Python and a runtime.
  local pages = os.getenv("SGENGINE_PAGES")
    or [[README.md docs/concepts.md docs/selecting.md docs/explain.md docs/pictures.md docs/simplify.md
      docs/patterns.md docs/costs.md docs/handover.md docs/onnx.md docs/weights.md docs/c.md docs/passes.md
      docs/meanings.md docs/tflite.md docs/plain.md]]
  for page in pages:gmatch("%S+") do
    it("in " .. page, function()
      local folder = files.folder()
      finally(function() folder:remove() end)
      folder:write("net.json", files.read("scripts/examples/resnet18-symbol.json"))
      save_network_with_weights(folder)
      follow(page, folder)
    end)
  end
end)

describe("each strategy in the manual", function()
  it("finds subgraphs in the sample graph", function()
    local sample = sg.load("scripts/examples/resnet18-symbol.json")
    for _, page in ipairs({ "docs/strategies.md", "docs/passes.md" }) do
      for code in blocks(page, "lua") do
        local result = sg.partition(sample, assert(load(code))())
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
    assert.same({ 7 }, graph("x:[2,7] -> Scale").inputs[2].shape)
  end)
end)

-- With the tag #native, a spec is left out under an emulator.
describe("the manual's C function #native", function()
  it("prints what the command does", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("limits.lua", files.read("scripts/examples/limits.lua"))
    folder:write("net.json", files.read("scripts/examples/resnet18-symbol.json"))
    folder:write("main.c", blocks("docs/c.md", "c")() .. [[
      int main(void) {
          static char model[1 << 20];
          print_partitioned(model, fread(model, 1, sizeof model, stdin));
      }]])
    local sanitizers = files.is_sanitized and "-fsanitize=address,undefined" or ""
    local run = folder:shell(([[lib="${SGENGINE%%/*}/lib"
      cc %s -I"%s/engine" main.c -L"$lib" -lsgengine_lua_shared -lsgengine_shared -Wl,-rpath,"$lib" &&
        ./a.out <net.json]]):format(sanitizers, files.root))
    assert.same(folder:shell("sgengine run -q limits.lua net.json -O max_kernel=3"), run)
  end)
end)

for code in blocks("docs/testing.md", "lua") do
  describe("the manual's spec for", assert(load(code, "=docs/testing.md", "t", _ENV)))
end
