local files = require("support.files")
local message_of = require("support.errors").message_of
local onnx = require("support.onnx")
local sg = require("sgengine")
require("sgengine.busted")

local load = sg.Graph.from_string

local function reload(graph) return load(graph:to_string()) end

local function ops_of(graph)
  local ops = {}
  for _, node in ipairs(graph.nodes) do
    ops[#ops + 1] = not node.is_variable and node.op or nil
  end
  return ops
end

local function with_weight(size, rest) return onnx.simple({ "y = Add x w" }, "y", { onnx.tensor("w", size, rest) }) end

describe("an ONNX model", function()
  it("has absent inputs and outputs, and nodes that go by their first output", function()
    local g = load(onnx.simple({ "y = Relu a", onnx.node("- a = LSTM x - x") }, "y"))
    local lstm = g:get_node("a")
    assert.same({ "onnx", { "LSTM", "Relu" }, { opset = 17, ir_version = 8 } }, { g.format, ops_of(g), g.attrs })
    assert.same({ false, false, "a" }, { lstm.inputs[2], lstm.outputs[1], lstm.outputs[2].name })
    assert.is_nil(lstm:input("W"))
    assert.same_graph(g, reload(sg.partition(g, { supported_ops = { "LSTM" } }).graph):inline())
  end)

  it("gives its initializers as tensors, however they are stored", function()
    local raw, listed =
      string.pack("<ff", 1.5, 2), onnx.number(1, 2) .. onnx.number(2, 7) .. onnx.bytes(8, "c") .. onnx.bytes(7, "\3\4")
    local weights = { onnx.tensor("a", 2, onnx.bytes(9, raw)), onnx.tensor("b", 2, onnx.bytes(4, raw)), listed }
    local inputs = load(onnx.simple({ "y = acme:Any a b c x" }, "y", weights)).inputs
    assert.same(
      { { 1.5, 2 }, { 1.5, 2 }, { 3, 4 } },
      { inputs[2].tensor:to_table(), inputs[3].tensor:to_table(), inputs[4].tensor:to_table() }
    )
    assert.same(
      { false, true, 16, { "n", 2 } },
      { inputs[1].is_constant, inputs[4].is_constant, inputs[4].bytes, inputs[1].shape }
    )
  end)

  it("counts what a branch reads from outside as an edge (fault 18)", function()
    local g = load(onnx.simple({ "a = Relu x", onnx.branches("i = If x", { "t = Sin a" }, "t"), "b = Add a i" }, "b"))
    local result = sg.partition(g, { supported_ops = { "Relu", "Add" } })
    assert.partitioned({ { "a" }, { "b" } }, result)
    assert.same({ "n", 2 }, g:get_node("i").bodies[g:get_node("i"):param("then_branch")].outputs[1].shape)
    assert.same_graph(g, reload(result.graph):inline())
    assert.same(
      { "x", "a" },
      require("sgengine.util.tables").map(
        sg.partition(g, { supported_ops = { "If" } }).subgraphs[1].inputs,
        function(value) return value.name end
      )
    )
  end)

  it("does not take a branch that draws random numbers for a constant", function()
    local weights = { onnx.tensor("w", 1, onnx.bytes(9, "1234")) }
    local function kind(op)
      local model = onnx.simple({ onnx.branches("i = If w", { "t = " .. op .. " w" }, "t") }, "i", weights)
      return load(model):get_node("i").kind
    end
    assert.same({ "constant", "data" }, { kind("Sin"), kind("RandomNormalLike") })
  end)

  it("renames a value of a body that would hide an outer one, once it has been edited", function()
    local g = load(onnx.simple({ onnx.branches("i = If x", { "t = Sin x" }, "t"), "t = Cos x", "y = Add t i" }, "y"))
    assert.equal("t", reload(g):get_node("i").bodies[1].outputs[1].name)
    g:replace(g.outputs[1], g:add_node("last", "Neg", g.outputs))
    assert.equal("t_1", reload(g):get_node("i").bodies[1].outputs[1].name)
  end)

  it("lets a strategy keep a sequence off its boundary (fault 29)", function()
    local g = load(onnx.simple({ "a = SplitToSequence x", "u = ConcatFromSequence a" }, "u"))
    local function review(subgraph) return subgraph.outputs[1].dtype ~= "sequence", "only tensors may cross" end
    assert.refused(
      { node = "a", detail = "only tensors" },
      sg.partition(g, { supported_ops = { "SplitToSequence" }, review_subgraph = review })
    )
  end)

  it("offers a function's calls whole, and expands them under unique names (fault 30)", function()
    local calls = {}
    for index = 1, 50 do
      calls[index] = ("v%d = local:F v%d"):format(index, index - 1)
    end
    local g =
      load(onnx.model(onnx.graph("v0", calls, "v50"), { onnx.func("F", "p", { "v1 = Relu p", "q = Neg v1" }, "q") }))
    local result = sg.partition(g, { supported_ops = { "local:F" } })
    assert.same({ 50, "local:F" }, { #result.subgraphs[1].nodes, result.subgraphs[1].nodes[1].op })
    -- The reader refuses a name that is given twice.
    local flat = reload(reload(result.graph):inline())
    assert.same({ 100, "v50" }, { #ops_of(flat), flat.outputs[1].name })
    assert.matches("did you mean 'local:F'", sg.partition(g, { supported_ops = { "F" } }).warnings[1])
  end)

  it("does not expand functions that call themselves, or that double at each level", function()
    local functions = { onnx.func("F0", "p", { "q = local:F0 p" }, "q") }
    for level = 1, 60 do
      functions[level + 1] = onnx.func(
        "F" .. level,
        "p",
        { ("t = local:F%d p"):format(level - 1), ("q = local:F%d t"):format(level - 1) },
        "q"
      )
    end
    local own = load(onnx.model(onnx.graph("x", { "y = local:F0 x" }, "y"), functions))
    assert.same({ "local:F0" }, ops_of(reload(own:inline())))
    local deep = load(onnx.model(onnx.graph("x", { "y = local:F60 x" }, "y"), functions))
    assert.equal(1, #sg.partition(deep, { supported_ops = { "local:F60" } }).subgraphs)
  end)
end)

describe("a bad ONNX file is refused:", function()
  local function nested(depth)
    return depth == 0 and "t = Sin x"
      or onnx.node("t = If x", { onnx.body("g", onnx.graph("", { nested(depth - 1) }, "t")) })
  end

  for message, bytes in pairs({
    ["node 'y': expected a node, an input or an initializer to give 'z'"] = onnx.simple({ "y = Relu z" }, "y"),
    ["expected one value to be called 'y', got two"] = onnx.simple({ "y = Relu x", "y = Sin x" }, "y"),
    ["node 'y' depends on itself"] = onnx.simple({ "y = Relu a", "a = Sin y" }, "y"),
    ["expected the graph to have an output"] = onnx.simple({ "y = Relu x" }, ""),
    ["expected an ONNX model with one graph, got 0"] = onnx.number(1, 8),
    ["nested at most 100 deep"] = onnx.simple({ nested(60) }, "t"),
    ["tensor 'w': expected 4000000000000 bytes for float32 of shape (1000000000000), got 4"] = with_weight(
      10 ^ 12,
      onnx.bytes(9, "1234")
    ),
    ["tensor 'w': expected 8 bytes for float32 of shape (2), got 0"] = with_weight(2, ""),
    ["it has external data, so give the model as a file"] = with_weight(1, onnx.external("w.bin")),
  }) do
    it(message, function() assert.matches(message, message_of(load, bytes), 1, true) end)
  end

  it("wherever it is cut", function()
    local whole = onnx.simple({ nested(2) }, "t")
    for length = 1, #whole - 1 do
      assert.matches("^graph text: expected ", message_of(load, whole:sub(1, length)))
    end
  end)

  it("if its external data lies outside its folder or its file", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("secret", "1234")
    folder:write("m/w.bin", "1234")
    folder:shell("ln -s ../secret m/link")
    local function fault(...) return message_of(sg.load, folder:write("m/m.onnx", with_weight(1, onnx.external(...)))) end
    for _, location in ipairs({ "../secret", folder.path .. "/secret", "link", "../m/w.bin" }) do
      assert.matches("expected external data inside the model's folder", fault(location), 1, true)
    end
    assert.matches("within the 4 bytes of 'w.bin'", fault("w.bin", { "offset", "5" }))
    assert.matches("gone: cannot read", fault("gone"))
  end)
end)

describe("external data", function()
  local folder
  before_each(function()
    folder = files.folder()
    folder:write("m/w.bin", string.pack("f", 2.5))
    folder:write("m/m.onnx", with_weight(1, onnx.external("w.bin")))
    folder:write("s.lua", "return { supported_ops = { 'Add' } }")
  end)
  after_each(function() folder:remove() end)

  it("follows a model into another folder, or into a pipe", function()
    folder:shell("mkdir o; sgengine run s.lua m/m.onnx -o o/o.onnx; sgengine run s.lua m/m.onnx > piped.onnx; rm -r m")
    for _, name in ipairs({ "/o/o.onnx", "/piped.onnx" }) do
      assert.equal(2.5, sg.load(folder.path .. name):get_node("w").outputs[1].tensor[1])
    end
  end)

  it("is not written over, and writes over no other file", function()
    folder:write("o/w.bin", "mine")
    for _, flags in ipairs({ "-o m/w.bin", "-o m/o.onnx --report m/w.bin", "-o o/o.onnx" }) do
      assert.equal(1, folder:shell("sgengine run s.lua m/m.onnx " .. flags).status, flags)
    end
    assert.same({ string.pack("f", 2.5), "mine" }, { folder:read("m/w.bin"), folder:read("o/w.bin") })
  end)
end)
