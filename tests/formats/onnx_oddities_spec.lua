-- Files that are unusual but valid, and their near twins that are not.
local cjson = require("cjson")
local files = require("support.files")
local message_of = require("support.errors").message_of
local onnx = require("support.onnx")
local sg = require("sgengine")
require("sgengine.busted")

local load, bytes, number = sg.Graph.from_string, onnx.bytes, onnx.number

local CODES = { int4 = 22, float8e4m3fn = 17, complex64 = 14, string = 8, float32 = 1 }

local function with_weight(dtype, size, rest)
  return onnx.simple(
    { "y = acme:Any x w" },
    "y",
    { number(1, size) .. number(2, CODES[dtype]) .. bytes(8, "w") .. rest }
  )
end

describe("a tensor", function()
  for dtype, byte_count in pairs({ int4 = 3, float8e4m3fn = 5, complex64 = 40 }) do
    it("of " .. dtype .. " is refused with too few bytes", function()
      local function of_bytes(count) return with_weight(dtype, 5, bytes(9, ("x"):rep(count))) end
      assert.equal(dtype, load(of_bytes(byte_count)).inputs[2].dtype)
      assert.matches("tensor 'w': expected " .. byte_count .. " bytes", message_of(load, of_bytes(byte_count - 1)))
    end)
  end

  it("of strings is refused with too few of them", function()
    assert.equal("string", load(with_weight("string", 2, bytes(6, "a"):rep(2))).inputs[2].dtype)
    assert.matches("tensor 'w': expected 2 ", message_of(load, with_weight("string", 2, bytes(6, "a"))))
  end)

  it("in another file has the size of its shape, if its length is missing or 0", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("w.bin", "ABCDEFGH-the rest")
    folder:write("s.lua", "return { supported_ops = { 'acme:Any' } }")
    for _, case in ipairs({ { "int4", 7, "ABCD" }, { "float32", 2, "ABCDEFGH", { "length", "0" } } }) do
      folder:write("m.onnx", with_weight(case[1], case[2], onnx.external("w.bin", case[4])))
      assert.equal(0, folder:shell("sgengine run s.lua m.onnx -o /dev/null --split pieces").status)
      assert.truthy(folder:read("pieces/0-subgraph_0.onnx"):find(bytes(9, case[3]), 1, true))
    end
  end)
end)

describe("a model", function()
  local whole = onnx.simple({ "a = Relu x", "y = Neg a" }, "y")

  it("whose graph comes in two fields has both", function()
    local split = onnx.simple({ "a = Relu x" }, "") .. bytes(7, onnx.graph("", { "y = Neg a" }, "y"))
    assert.same_graph(load(whole), load(load(split):to_string()))
  end)

  it("may have an unknown group", function()
    local start, finish = "\155\6", "\156\6"
    assert.same_graph(load(whole), load(load(whole .. start .. number(1, 5) .. finish):to_string()))
    assert.matches("cut short or broken", message_of(load, whole .. start .. number(1, 5)))
  end)

  it("draws a warning with more subgraphs than the checker allows functions", function()
    local g = sg.Graph.new({ opset = 17 })
    local last = g:add_input("x", { 1 })
    for position = 1, 10001 do
      last = g:add_node("n" .. position, "Relu", { last })
    end
    local function warnings(form, most)
      local fields = { supported_ops = { "Relu" }, max_cost = 1, max_count = most }
      return sg.partition(g:set_outputs({ last }), fields, { form = form }).warnings
    end
    assert.matches("10001; --form labels", warnings("functions")[1], 1, true)
    assert.same({ {}, {} }, { warnings("labels"), warnings("functions", 10000) })
  end)

  it("is faulted for a subgraph node without a body", function()
    local g = load(whole)
    g:set_outputs({ g:add_node("z", "sgengine:Subgraph", g.outputs) })
    assert.matches("to have a body", g:check()[1])
  end)
end)

describe("an MXNet file", function()
  local function with_node(node)
    return ('{"nodes":[{"op":"null","name":"x","inputs":[]},{%s,"inputs":[[0,0]]}],"heads":[[1,0]]}'):format(node)
  end

  it("may have a lone surrogate in a name, which the report escapes", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("g.json", with_node([["op":"relu","name":"a\udc80b"]]))
    local report = folder:shell("sgengine run -q pointwise g.json -o /dev/null --report -").out
    assert.truthy(utf8.len(report))
    assert.matches([["a\udc80b"]], report, 1, true)
  end)

  it("of MXNet 2.0 may give Pooling an output_size", function()
    local attrs = cjson.encode({ kernel = "(2, 2)", output_size = "None" })
    assert.same({}, load(with_node('"op":"Pooling","name":"p","attrs":' .. attrs)):check())
  end)
end)
