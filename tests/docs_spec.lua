-- The manual's examples do what it says.
local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function blocks(page, language) return files.read(page):gmatch("```" .. language .. "\n(.-)```") end

local function only_block(page, language)
  local next_block = blocks(page, language)
  local block = assert(next_block())
  assert(not next_block(), page .. " has a second block of " .. language .. ", which this spec does not run")
  return block
end

local function blocks_in(text) return text:gmatch("```([^\n]*)\n(.-)```") end

local function file_name_of(block) return block:match("^%-%- (%S+%.lua)\n") or block:match("^# (%S+%.py)\n") end

-- Gives each command of a console block, with the output that is shown for it.
local function commands_in(block) return ("\n" .. block):gsub("\n%$ ", "\n\1"):gmatch("\1([^\n]*)\n([^\1]*)") end

local function needs_python(command)
  local verb = command:match("sgengine (%a+)")
  return command:find("python3") or verb == "verify" or verb == "record" or verb == "probe" or verb == "measure"
end

local function without_times(text)
  return (text:gsub("[%d.,]+ %a?s%f[%A]", "TIME"):gsub("[%d,]+ runs", "RUNS"):gsub(" +", " "))
end

local function check_command(command, output, folder)
  local line = command:gsub("^build/", '"${SGENGINE%%/*}"/')
  line = line:gsub("scripts/", files.root .. "/%0"):gsub("tests/", files.root .. "/%0")
  local run = folder:shell("{ " .. line .. "; } 2>&1")
  if command:find("^sgengine measure") then
    output, run.out = without_times(output), without_times(run.out)
  end
  assert.same({ status = 0, out = output, err = "" }, run, command)
end

-- Goes through a page: a block that starts with a file's name is saved, and a console block is run.
local function follow(page, folder, has_python)
  for language, block in blocks_in(files.read(page)) do
    local name = file_name_of(block)
    if name then folder:write(name, block) end
    for command, output in commands_in(language == "console" and block or "") do
      if has_python or not needs_python(command) then check_command(command, output, folder) end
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

local PAGES = [[README.md docs/concepts.md docs/selecting.md docs/explain.md docs/pictures.md docs/simplify.md
  docs/patterns.md docs/costs.md docs/handover.md docs/onnx.md docs/weights.md docs/c.md docs/passes.md
  docs/meanings.md docs/tflite.md docs/plain.md docs/report.md docs/forms.md]]

describe("the commands print what is shown #transcripts", function()
  -- The conformance tests ask for this tag, and name the pages that need Python and a runtime.
  local pages_with_python = os.getenv("SGENGINE_PAGES")
  for page in (pages_with_python or PAGES):gmatch("%S+") do
    it("in " .. page, function()
      local folder = files.folder()
      finally(function() folder:remove() end)
      folder:write("net.json", files.read("scripts/examples/resnet18-symbol.json"))
      save_network_with_weights(folder)
      follow(page, folder, pages_with_python ~= nil)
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
    assert(load(only_block("docs/operators.md", "lua")))()
    assert.same({ 7 }, graph("x:[2,7] -> Scale").inputs[2].shape)
  end)
end)

describe("the manual's meaning", function()
  it("has the fields that its function gives, and the defaults", function()
    finally(sg.reset)
    for code in blocks("docs/meanings.md", "lua") do
      assert(load(code, "=docs/meanings.md", "t", setmetatable({ sg = sg }, { __index = _G })))()
    end
    local g = sg.Graph.new({ format = "onnx", opset = 17 })
    local x, w = g:add_input("x", { 1, 2, 8, 8 }, "float32"), g:add_input("w", { 4, 2, 3, 1 }, "float32")
    local node = g:add_node("c", "acme:Conv", { x, w }, { window = { 3, 1 }, step = { 1, 2 } })
    assert.is_true(node:is("@convolution"))
    assert.same({ { 3, 1 }, { 1, 2 }, "w" }, { node.meaning.kernel, node.meaning.strides, node.meaning.weight.name })
  end)
end)

-- With the tag #native, a spec is left out under an emulator.
describe("the manual's C function #native", function()
  it("prints what the command does", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("limits.lua", files.read("scripts/examples/limits.lua"))
    folder:write("net.json", files.read("scripts/examples/resnet18-symbol.json"))
    folder:write("main.c", only_block("docs/c.md", "c") .. [[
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

-- The blocks that are neither transcripts nor files, and that a spec above runs.
local RUN_ABOVE = {
  ["docs/strategies.md"] = "lua",
  ["docs/operators.md"] = "lua",
  ["docs/meanings.md"] = "lua",
  ["docs/testing.md"] = "lua",
  ["docs/c.md"] = "c",
}

local TESTS_WITH_PYTHON = {
  "tests/conformance/test_extension.py",
  "tests/conformance/litert/test_manual.py",
  "tests/conformance/onnx_runtime/test_manual.py",
  "tests/conformance/pytorch/test_manual.py",
}

local function has(text, part) return text:find(part, 1, true) ~= nil end

local function is_followed_with_python(page)
  for _, test in ipairs(TESTS_WITH_PYTHON) do
    if has(files.read(test), '"' .. page .. '"') then return true end
  end
  return false
end

local function is_run(page, language, block)
  if language == "sh" then
    -- The benchmark is a check of its own, and too slow to be part of another.
    return has(files.read("tests/fresh_root.sh"), "commands_of " .. page) or block:find("^make bench[^\n]*\n$") ~= nil
  end
  if language ~= "console" then return RUN_ABOVE[page] == language end
  if not block:find("^%$ ") then return false end
  if is_followed_with_python(page) then return true end
  for command in commands_in(block) do
    if needs_python(command) then return false end
  end
  return has(PAGES, page)
end

local function uses(block, name)
  if name:find("_spec%.lua$") then return has(block, "$ busted") end
  return has(block, name) or has(block, "from " .. name:gsub("%.py$", "") .. " import")
end

-- Gives the first line of each block that no test runs. A file counts as run if a later block uses it.
local function blocks_not_run(page, text)
  local found, unused_files = {}, {}
  for language, block in blocks_in(text) do
    local own_name = file_name_of(block)
    for name in pairs(unused_files) do
      if name ~= own_name and uses(block, name) then unused_files[name] = nil end
    end
    if own_name then
      table.insert(found, unused_files[own_name])
      unused_files[own_name] = block:match("[^\n]*")
    elseif not is_run(page, language, block) then
      table.insert(found, block:match("[^\n]*"))
    end
  end
  for _, line in pairs(unused_files) do
    table.insert(found, line)
  end
  return found
end

describe("some test runs every block", function()
  local listing <close> = assert(io.popen("ls README.md docs/*.md"))
  for page in listing:lines() do
    it("of " .. page, function() assert.same({}, blocks_not_run(page, files.read(page))) end)
  end

  for what, case in pairs({
    ["another language"] = { "docs/onnx.md", "json", "{}" },
    ["no language"] = { "docs/onnx.md", "", "sgengine ops" },
    ["shell outside the set-up"] = { "docs/onnx.md", "sh", "sgengine ops" },
    ["Lua without a file's name"] = { "docs/onnx.md", "lua", "return {}" },
    ["a file that no command uses"] = { "docs/onnx.md", "lua", "-- unused.lua" },
    ["a transcript without a prompt"] = { "docs/onnx.md", "console", "sgengine ops" },
    ["a transcript on a new page"] = { "docs/new.md", "console", "$ sgengine ops" },
    ["Python on a page that is followed without it"] = { "docs/onnx.md", "console", "$ sgengine verify a b" },
  }) do
    it("and this spec notices " .. what, function()
      local page, language, line = table.unpack(case)
      assert.same({ line }, blocks_not_run(page, ("```%s\n%s\n```"):format(language, line)))
    end)
  end
end)

describe("the page on C", function()
  it("says that only Lua amends a model for a runtime's bugs", function()
    assert.matches("are only in Lua%. So are the%s%[amendments", files.read("docs/c.md"))
  end)
end)
