-- However an editor saves a plain graph or a file of findings, it reads the same, or the message says why not.
local files = require("support.files")
local graph = require("sgengine.busted").graph

local function backwards(object) return ("{%s}"):format(object:sub(2, -2):gsub("^(.-), (.*)$", "%2, %1")) end

-- Each takes a text that starts with its format, and has only letters and digits in its strings.
local HARMLESS = {
  ["a byte order mark"] = function(text) return "\xEF\xBB\xBF" .. text end,
  ["CRLF"] = function(text) return (text:gsub("\n", "\r\n")) end,
  ["CR"] = function(text) return (text:gsub("\n", "\r")) end,
  ["tabs"] = function(text) return (text:gsub(" ", "\t")) end,
  ["no spaces, and no final newline"] = function(text) return (text:gsub("%s", "")) end,
  ["a line for each token"] = function(text) return (text:gsub("[][{},:]", "\n  %0\n    ")) end,
  ["its format last"] = function(text) return backwards(text:sub(1, -2)) end,
  ["a node's keys in another order"] = function(text) return (text:gsub('{"name": "e".-]}', backwards)) end,
  ["escapes"] = function(text) return (text:gsub("e", "\\u0065"):gsub("E", "\\u0045")) end,
}

local function replacing(old, new) return function(text) return (text:gsub(old, new, 1)) end end

local function in_utf16(mark, unit) return function(text) return mark .. text:gsub(".", unit) end end

local HARMFUL = {
  ["nothing"] = { function() return "" end, "an empty file" },
  ["only a byte order mark and a newline"] = { function() return "\xEF\xBB\xBF\r\n" end, "an empty file" },
  ["UTF-16"] = { in_utf16("\xFF\xFE", "%0\0"), "UTF%-16 text; save it as UTF%-8" },
  ["big-endian UTF-16"] = { in_utf16("\xFE\xFF", "\0%0"), "UTF%-16 text" },
  ["UTF-16 without a mark"] = { in_utf16("", "%0\0"), "UTF%-16 text" },
  ["big-endian UTF-16 without a mark"] = { in_utf16("", "\0%0"), "UTF%-16 text" },
  ["Latin-1"] = { replacing('"e"', '"\xE9"'), ":2:%d+: .*UTF8" },
  ["a comment at its start"] = { replacing("^", "/* ours */\n"), ":1:1: .* no comments" },
  ["a comment within"] = { replacing("\n", '\n  // 5" wide\n'), ":2:3: .* no comments" },
  ["a comment at its end"] = { replacing("$", "// ours\n"), ":4:1: .* no comments" },
  ["a comma at the end of an object"] = { replacing("}\n$", ",}"), ":3:%d+: .* no comma may come before" },
  ["a comma at the end of a list"] = { replacing("}]", "},\r\n]"), ":%d:1: .* no comma may come before" },
  ["a key twice"] = { replacing('"op"', '"op": "Abs", %0'), ':2:%d+: expected each key once, got "op"' },
  ["its end cut off"] = { replacing("}\n$", ""), ":3:%d+: .* the text ends here" },
}

local folder
local function with_folder()
  before_each(function()
    folder = files.folder()
    folder:write("all.lua", "return { supported_ops = function() return true end }")
  end)
  after_each(function() folder:remove() end)
end

describe("a plain graph, for the command and the C library,", function()
  local TEXT = [[{"format": 1, "inputs": [{"name": "x", "shape": [4]}],
"nodes": [{"name": "e", "op": "Elu", "inputs": ["x"]}],
"outputs": ["e"]}
]]
  with_folder()

  local function outcomes(text)
    folder:write("g.json", text)
    return {
      folder:shell("sgengine run -q all.lua g.json"),
      folder:shell('"${SGENGINE%/*}/partition-example" g.json out.json && cat out.json'),
    }
  end

  local function assert_refused(text, words)
    for _, outcome in ipairs(outcomes(text)) do
      assert.equal(1, outcome.status)
      assert.matches("g%.json.*" .. words, outcome.err)
    end
  end

  it("reads the same however it is laid out", function()
    local expected = outcomes(TEXT)
    assert.same({ 0, 0 }, { expected[1].status, expected[2].status })
    for name, edit in pairs(HARMLESS) do
      assert.not_equal(TEXT, edit(TEXT), name)
      assert.same(expected, outcomes(edit(TEXT)), name)
    end
  end)

  for name, case in pairs(HARMFUL) do
    it("is refused with the cause if it has " .. name, function() assert_refused(case[1](TEXT), case[2]) end)
  end

  it("is refused with the place of a whole number that has a decimal point", function()
    assert_refused((TEXT:gsub("1", "1.0")), ":1:14: expected the format 1, got 1%.0")
    assert_refused((TEXT:gsub("4", "4.0")), ":1:52: expected a size .*, got 4%.0")
  end)
end)

describe("a file of findings", function()
  local TEXT = [[{"format": 1, "findings": [{"fault": "refused", "words": "never", "model": "0",
"nodes": [{"name": "e", "op": "Elu", "attrs": {}, "inputs": ["float32"], "outputs": ["float32"]}],
"with": [{"name": "s", "op": "Sin", "attrs": {}, "reads": 0, "inputs": ["float32"], "outputs": ["float32"]}]}]}
]]
  with_folder()
  before_each(function() graph("x:float32 -> a=Elu -> b=Sin", { format = "onnx" }):save(folder.path .. "/m.onnx") end)

  local function outcome_of(text)
    folder:write("d.json", text)
    return folder:shell("sgengine explain all.lua m.onnx --probed d.json a")
  end

  it("reads the same however it is laid out", function()
    for name, edit in pairs(HARMLESS) do
      assert.not_equal(TEXT, edit(TEXT), name)
      assert.matches("device_refused: with Sin: never", outcome_of(edit(TEXT)).out, 1, true, name)
    end
  end)

  for name, case in pairs(HARMFUL) do
    it("is refused with the cause if it has " .. name, function()
      local outcome = outcome_of(case[1](TEXT))
      assert.equal(1, outcome.status)
      assert.matches("d%.json.*" .. case[2], outcome.err)
    end)
  end

  it("keeps the values of a user's own keys when it is written again", function()
    local file, path = require("sgengine.findings.file"), folder.path .. "/d.json"
    local values = { "[false, true]", "{}", "[]", "[null, {}]", "9007199254740993", "18446744073709551616", "0.1", '""' }
    for _, value in ipairs(values) do
      folder:write("d.json", (TEXT:gsub('"format": 1', '%0, "ours": ' .. value)))
      assert.matches('"ours": ' .. value .. ",\n", file.to_text(file.read(path)), 1, true)
    end
  end)

  it("is refused with the place of a number that could not be written again", function()
    for _, number in ipairs({ "1e999", "18446744073709551615" }) do
      local outcome = outcome_of((TEXT:gsub('"format": 1', '%0, "ours": ' .. number)))
      assert.matches("d%.json:1:%d+: .* got " .. number, outcome.err)
    end
  end)

  it("takes 1.0 for 1", function()
    assert.matches("device_refused: with Sin: never", outcome_of((TEXT:gsub(": %d", "%0.0"))).out)
  end)
end)
