local structure = require("lint.structure")

local PAGE = [[

| folder | holds | may import |
| --- | --- | --- |
| `engine/graph` | the graph; start at `graph.h` | `support` |
| `engine/formats` | files | `graph` |

| folder | holds |
| --- | --- |
| `scripts/sgengine/formats` | files |
| `scripts/sgengine/draw` | pictures |
| `scripts/sgengine/kit` | specs |
]]

local function faults(path, text)
  return structure.faults(path, text,
    { formats = { "mxnet", "onnx", "plain" }, imports = structure.allowed_imports(PAGE) })
end

describe("the linter of the structure", function()
  local LUA, C = "scripts/sgengine/draw/dot.lua", "engine/graph/graph.c"

  it("rejects each way to test the format in generic code", function()
    for _, case in ipairs({
      { LUA, 'if graph.format == "onnx" then end' },
      { LUA, 'if graph.format == "plain" or explain(plain, "explain") then end' },
      { C, "if (pool->format == &sg_plain_format) {}" },
      { LUA, "if format.title ~= 'MXNet' then end" },
      { LUA, "local ending = ({ onnx = 1 })[graph.format]" },
      { LUA, 'if path:find("%.onnx$") then end' },
      { LUA, 'require("sgengine.formats.onnx.attrs")' },
      { C, "if (pool->format == &sg_onnx_format) {}" },
      { C, 'if (quote == \'"\' && !strcmp(name, "mxnet")) {}' },
      { "scripts/sgengine/formats/mxnet/init.lua", 'require("sgengine.formats.onnx")' },
    }) do
      local found = faults(case[1], "\n" .. case[2])
      assert.equal(1, #found, case[2])
      assert.matches(":2: .* singles out the format", found[1])
    end
  end)

  it("lets comments, sentences and a format's own folder name it", function()
    assert.same({}, faults(LUA, '-- as in "onnx"\n--[[ onnx\nmxnet ]] print("An \\"ONNX\\" file.")'))
    assert.same({}, faults(C, '/* It\'s "onnx".\n */ int a; // mxnet'))
    assert.same({}, faults("engine/formats/onnx/read.c", '#include "formats/onnx/onnx.h"'))
  end)

  it("allows only the imports that the page lists", function()
    assert.same({}, faults(C, '#include "graph/graph.h"\n#include "support/array.h"\n#include <sys/stat.h>'))
    assert.same({ C .. ":1: engine/graph may not import edit" }, faults(C, '#include "edit/editor.h"'))
    assert.same({}, faults(LUA, 'require("sgengine.core") require("sgengine.draw.scene")'))
    assert.same(
      { LUA .. ":1: scripts/sgengine/draw may not import kit" },
      faults(LUA, 'require("sgengine.kit.compare")')
    )
  end)

  it("lets a Lua folder import only the floors below it, however the import is written", function()
    assert.same({}, faults(LUA, 'require("sgengine.formats") print("sgengine: no sgengine.kit here")'))
    for _, text in ipairs({
      'local function late() return require("sgengine.kit.compare") end',
      "require 'sgengine.kit'",
      "require [[sgengine.kit]]",
      'require("sgengine." .. "kit")',
      'require("sgengine")',
      "require(name)",
      "pcall(require, name)",
    }) do
      assert.equal(1, #faults(LUA, text), text)
    end
  end)

  it(
    "wants each folder on the page",
    function()
      assert.same({ "engine/new/a.c:1: docs/architecture.md does not list engine/new" }, faults("engine/new/a.c", ""))
    end
  )
end)
