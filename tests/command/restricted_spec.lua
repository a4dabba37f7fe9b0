local files = require("support.files")
local graph = require("sgengine.busted").graph

describe("--restricted", function()
  local folder
  before_each(function()
    folder = files.folder()
    folder:write("g.json", graph("x -> relu"):to_string())
    folder:write("outside.lua", "return {}")
  end)
  after_each(function() folder:remove() end)

  local function run(code, flags)
    folder:write(
      "theirs/s.lua",
      "local sg = require('sgengine')\n" .. code .. "\nreturn { supported_ops = { 'relu' } }"
    )
    return folder:shell("sgengine run --restricted theirs/s.lua g.json -o out.json " .. (flags or ""))
  end

  local function assert_stops(message, code, flags)
    local outcome = run(code, flags)
    assert.matches(message, outcome.err, 1, true)
    assert.same({ 1, "g.json outside.lua theirs" }, { outcome.status, folder:list() })
  end

  it("runs a strategy with its own modules, the shipped ones and the pure libraries", function()
    folder:write("theirs/helper.lua", "return { size = math.max(load('return #string.rep(1, 3)')()) }")
    local outcome = run("print(require('helper').size, '\\27', #sg.partition(sg.Graph.new(), 'npu').subgraphs)", "-q")
    assert.same({ status = 0, out = "", err = "3\t\\x1b\t0\n" }, outcome)
  end)

  for _, code in ipairs({
    "io.open('new', 'w')",
    "os.execute('touch new')",
    "debug.getregistry()",
    "package.loadlib('libc.so.6', '*')",
    "dofile('outside.lua')",
    "loadfile('outside.lua')",
    "load('return io.open')()",
    "require('io')",
    "require('_G')",
    "require('cjson')",
    "require('sgengine.core')",
    "require('sgengine.testing')",
    "require('outside')",
    "require('../outside')",
    "sg.load('g.json')",
    "sg.load_params('g.json')",
    "sg.Graph.new():save('new')",
    "sg.partition(sg.Graph.new(), 'outside.lua')",
  }) do
    it("forbids " .. code, function() assert_stops("--restricted forbids", code) end)
  end

  it("forbids a module that is a link out of the folder", function()
    folder:shell("mkdir theirs; ln -s ../outside.lua theirs/link.lua")
    assert_stops("--restricted forbids", "require('link')")
  end)

  it("forbids a path that was a partitioner's name a moment before", function()
    local settings = "setmetatable({}, { __index = function() sg.reset() end })"
    assert_stops(
      "s.lua:2: --restricted forbids",
      ("sg.partitioner('outside.lua') sg.partition(sg.Graph.new(), 'outside.lua', %s)"):format(settings)
    )
  end)

  it("takes no module of sgengine's from the current folder", function()
    folder:write("cjson.lua", "io.open('escaped', 'w')")
    folder:write("cjson.so", "")
    assert.equal(
      "1\n",
      run("print(#sg.Graph.from_string(" .. ("%q"):format(graph("x"):to_string()) .. "):to_json().nodes)", "-q").err
    )
    assert.is_nil(folder:read("escaped"))
  end)

  it("covers the files of --ops", function()
    folder:write("ops.lua", "io.open('new', 'w')")
    assert.matches(
      "ops.lua:1: %-%-restricted forbids io",
      folder:shell("sgengine check g.json --ops ops.lua --restricted").err
    )
  end)

  it("forbids binary chunks", function()
    assert_stops("binary chunk", "assert(load(string.dump(function() end), 'x', 'b'))")
    folder:write("theirs/compiled.lua", string.dump(function() end))
    assert_stops("compiled.lua: expected Lua source", "require('compiled')")
  end)

  it("keeps a strategy from changing the libraries that sgengine uses", function()
    assert_stops("attempt to index", "getmetatable('').__index.format = nil")
    assert.equal(0, run("string.format, table.concat, _G.pairs = nil").status)
  end)

  it(
    "caps the time, even inside a C function",
    function()
      assert_stops(
        "the time of --restricted is up",
        "pcall(string.find, ('a'):rep(9999), ('.-'):rep(9) .. 'b')",
        "--time-limit 1"
      )
    end
  )

  -- AddressSanitizer cannot live under a cap, and qemu ignores it.
  if not files.is_sanitized then
    it("caps the memory, of Lua and of the engine #native", function()
      assert_stops("not enough memory; see --memory-limit", "local text = ('a'):rep(2e8)", "--memory-limit 100")
      assert_stops("not enough memory", "sg.Tensor.new({ 1e8 })", "--memory-limit 100")
    end)

    it("counts only the memory that is used #native", function()
      assert_stops("fine", "error('fine ' .. #('a'):rep(1e6))", "--memory-limit 12")
      assert_stops("not enough memory", "local text = ('a'):rep(14e6)", "--memory-limit 12")
    end)
  end
end)
