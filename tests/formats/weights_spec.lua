local files = require("support.files")
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local HEADERS = {
  oldest = ("<I4I4I4"):pack(2, 1, 2),
  ["with long sizes"] = ("<I4I4i8i8"):pack(0xF993FAC8, 2, 1, 2),
  ["with a storage type"] = ("<I4i4I4i8i8"):pack(0xF993FAC9, 0, 2, 1, 2),
  ["with numpy shapes"] = ("<I4i4I4i8i8"):pack(0xF993FACA, 0, 2, 1, 2),
}
local W = sg.Tensor.new({ 1, 2 }, "float32", { 0.5, -3 })

local function params(header, name)
  local array = header .. ("<i4i4i4ff"):pack(1, 0, 0, 0.5, -3)
  return ("<I8I8I8"):pack(0x112, 0, 1) .. array .. (name and ("<I8s8"):pack(1, name) or ("<I8"):pack(0))
end

describe("weights", function()
  local folder, model
  before_each(function()
    folder = files.folder()
    model = folder:write("g.json", graph("x -> a=FullyConnected{num_hidden=1, no_bias=True}(w)"):to_string())
    folder:write("g.params", params(HEADERS.oldest, "arg:w"))
  end)
  after_each(function() folder:remove() end)

  local function load(content) return sg.load(model, { params = folder:write("other.params", content) }) end

  for kind, header in pairs(HEADERS) do
    it("load from the header " .. kind, function() assert.equal(W, load(params(header, "arg:w")).inputs[2].tensor) end)

    it("that are cut anywhere give the file and the byte, with the header " .. kind, function()
      local whole = params(header, "arg:w")
      for length = 0, #whole - 1 do
        local offset = message_of(load, whole:sub(1, length)):match("other.params: at byte (%d+): ")
        assert.is_true(tonumber(offset) <= length)
      end
      assert.matches("array 1 of 1: expected 8 bytes of data", message_of(load, whole:sub(1, 24 + #header + 15)))
    end)
  end

  it("load from a file with no arrays, and as a list from one with no names", function()
    assert.is_nil(load(("<I8I8I8I8"):pack(0x112, 0, 0, 0)).inputs[2].tensor)
    assert.equal(W, sg.load_params(folder:write("list.params", params(HEADERS.oldest)))[1])
    assert.matches("have no names", message_of(load, params(HEADERS.oldest)))
  end)

  it("are refused from a false file, without the memory that it claims", function()
    assert.matches("zip or npz", message_of(load, "PK\3\4 and so on"))
    assert.matches("but the file ends", message_of(load, params(("<I4I4I4"):pack(2, 2 ^ 20, 2 ^ 20))))
    assert.matches("array 2 of 1099511627776", message_of(load, ("<I8I8I8I4"):pack(0x112, 0, 2 ^ 40, 0)))
    assert.matches("no array matches an input", message_of(load, params(HEADERS.oldest, "arg:v")))
  end)

  it("are saved as they were loaded, over their own file too", function()
    local g = sg.load(model, { params = folder.path .. "/g.params" })
    g:save(model, { params = folder.path .. "/g.params" })
    assert.equal(params(HEADERS["with a storage type"], "arg:w"), folder:read("g.params"))
    assert.equal(W, g.inputs[2].tensor)
  end)

  it("are saved as arguments once nothing writes them", function()
    load(params(HEADERS.oldest, "aux:w")):save(model, { params = folder.path .. "/g.params" })
    assert.equal(W, sg.load_params(folder.path .. "/g.params").w)
  end)

  it("are not replaced by a run that was not given them", function()
    assert.matches("g.params has the weight 'w'", folder:shell("sgengine run default g.json --params-out g.params").err)
    assert.equal(params(HEADERS.oldest, "arg:w"), folder:read("g.params"))
  end)

  it("must agree with the shapes that are given", function()
    local run = folder:shell("sgengine check g.json --params g.params --shape x=4,3")
    assert.matches("expected input 2, 'w', to have shape (1, 3), but it has (1, 2)", run.err, 1, true)
    assert.matches("no input of the graph", folder:shell("sgengine check g.json --shape data=1").err)
    assert.matches(
      "a_output float32[4,1]",
      folder:shell("sgengine info g.json --params g.params --shape x=4x2").out,
      1,
      true
    )
  end)

  describe("that a pass replaces", function()
    before_each(
      function()
        folder:write(
          "double.lua",
          [[
        return require("sgengine").partitioner("double"):add_pass("double", function(graph)
          graph:replace(graph.inputs[2], graph:add_param("w2", graph.inputs[2].tensor * 2))
        end)]]
        )
      end
    )

    it("are saved with the graph, and the old ones are dropped", function()
      assert.equal(
        0,
        folder:shell("sgengine run double.lua g.json --params g.params -o o.json --params-out o.params").status
      )
      local args = sg.load_params(folder.path .. "/o.params")
      assert.same({ { 1, -6 } }, { args.w2:to_table(), args.w })
      assert.equal("w2", sg.load(folder.path .. "/o.json").inputs[2].name)
    end)

    it("are never lost in silence", function()
      local run = folder:shell("sgengine run double.lua g.json --params g.params -o o.json")
      assert.equal("sgengine: the weight 'w2' is new or changed, and would be lost; add --params-out FILE\n", run.err)
      assert.same({ 1 }, { run.status, folder:read("o.json") })
      local result = sg.partition(load(params(HEADERS.oldest, "arg:w")), folder.path .. "/double.lua")
      assert.matches("would be lost", message_of(result.graph.save, result.graph, model))
    end)
  end)
end)
