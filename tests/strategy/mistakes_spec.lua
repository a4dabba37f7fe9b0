local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local CONVOLUTIONS = "x -> c=Convolution{kernel=(3,3),num_filter=8} -> n=BatchNorm -> r=Activation{act_type=relu}"
  .. " -> d=Convolution{kernel=(1,1),num_filter=8} -> p=Pooling{kernel=(2,2)}"

local function partition(code, g)
  local strategy = assert(load("local sg = ...\n" .. code, "=s.lua"))(sg)
  return sg.partition(g or graph(CONVOLUTIONS), strategy)
end

local function supports(body)
  return ('return sg.partitioner("b", { options = { size = 1 } }):add_strategy("s", { supported_ops = '
    .. "function(node, options) %s end })"):format(body)
end

describe("a mistake draws one warning, and keeps its value:", function()
  for _, case in ipairs({
    { 'return node:param("num_groups")', "Convolution has no attribute 'num_groups'; did you mean 'num_group'?" },
    { 'return node:input("weights")', "Convolution has no input 'weights'; did you mean 'weight'?" },
    { 'return node:param("strides")', "Convolution has no attribute 'strides'; did you mean 'stride'?" },
    { 'return node:param("dilations")', "Convolution has no attribute 'dilations'; did you mean 'dilate'?" },
    { 'return node:param("kernel_shape")', "Convolution has no attribute 'kernel_shape'; did you mean 'kernel'?" },
    { 'return node:param("epsilon")', "BatchNorm has no attribute 'epsilon'; did you mean 'eps'?" },
    { "return node.attrs.group", "Convolution has no attribute 'group'; did you mean 'num_group'?" },
    { "return node.attrs.kernal", "Convolution has no attribute 'kernal'; did you mean 'kernel'?" },
    { "return node.input_s", "a node has no field 'input_s'; did you mean 'inputs'?" },
    { "return node.op_type", "a node has no field 'op_type'; did you mean 'op'?" },
    { "return node.outputs[1].shap", "a value has no field 'shap'; did you mean 'shape'?" },
    { "return node.shape", "a node has no field 'shape'; its values have one, as in node.outputs[1].shape" },
    { "return options.sise", "the option 'sise' is not declared; did you mean 'size'?" },
    { 'return "no pooling"', 'a string counts as true; to refuse, write return false, "no pooling"', taken = 1 },
  }) do
    it(case[1], function()
      local result = partition(supports(case[1]))
      assert.same({ { "s.lua:2: " .. case[2] }, case.taken or 0 }, { result.warnings, #result.subgraphs })
    end)
  end

  for _, case in ipairs({
    { 'local strides = node:param("stride") return not strides', "stride", "strides" },
    { "return not node.attrs.stride", "stride", "strides" },
    { "local attrs = node.attrs return not attrs.stride", "stride", "strides" },
    { 'return not node:param("kernel")', "kernel", "kernel_shape" },
    { 'return not node:param("pad")', "pad", "pads" },
    { 'return not node:param("dilate")', "dilate", "dilations" },
    { 'return not node:param("num_group")', "num_group", "group" },
    { 'return node:param("stirdes") or node:param("strides")', "stirdes", "strides" },
  }) do
    it("in ONNX: " .. case[1], function()
      local result = partition(supports(case[1]), graph("x -> Conv{strides=[2,2]}(w)", { opset = 17 }))
      local warning = ("s.lua:2: Conv has no attribute '%s'; did you mean '%s'?"):format(case[2], case[3])
      assert.same({ { warning }, 1 }, { result.warnings, #result.subgraphs })
    end)
  end

  it("though another operator's function has the right spelling", function()
    local code = 'return { supported_ops = { MaxPool = function(node) return not node:param("strides") end, '
      .. 'Conv = function(node) return not node:param("stride") end } }'
    assert.equal(1, #partition(code, graph("x -> MaxPool -> Conv(w)", { opset = 17 })).warnings)
  end)

  it("in ONNX, in a pass and in a guard", function()
    local g = graph("x -> Conv(w)", { opset = 17 })
    local pass = 'return sg.partitioner("b"):add_pass("p", function(g) return g.nodes[3]:param("stirdes") end)'
    assert.same({ "s.lua:2: Conv has no attribute 'stirdes'; did you mean 'strides'?" }, partition(pass, g).warnings)
    local guard = 'return { patterns = { { { "Pooling", where = function() return "too large" end } } } }'
    assert.matches("^s.lua:2: a string counts as true", partition(guard).warnings[1])
  end)

  it("alternatives for a chain", function()
    local result = partition('return { patterns = { { { "Convolution", "BatchNorm", "Activation" } } } }')
    assert.equal(4, #result.subgraphs)
    assert.matches('alternatives.*{ { "Convolution" }, { "BatchNorm" }, { "Activation" } }', result.warnings[1])
  end)

  it("a method as a callback", function()
    local code = "local S = {} function S:takes(node) return node == 1 end return { supported_ops = S.takes }"
    assert.matches("^s.lua:2: a callback gets no self", partition(code).warnings[1])
  end)

  it("a group without its @", function()
    assert.matches("did you mean '@elementwise'", partition('return { supported_ops = { "elementwise" } }').warnings[1])
  end)
end)

describe("a correct strategy draws no warning:", function()
  for _, body in ipairs({
    'return node:param("kernel") or node:param("kernel_shape") or node:param("strides") or node:param("stride")',
    'return node:param("global_pool") or node:param("my_own_mark") or node:param("pads") or node:param("pad")',
    'return node:input("W") or node:input("B") or node:input("weight") or node:input("bias")',
    "return node.attrs.stride or node.attrs.strides",
    'return node.attrs.strides or node:param("stride") or node.attrs.__mark__ or node.attrs[1]',
    'local function get(a, b) return node:param(a) or node:param(b) end return get("pad", "pads") or false',
    "options.seen = options.seen or {} return true",
    'return node.name:match("^%a")',
    "return (node.node or node).op ~= nil",
  }) do
    it(body, function()
      assert.same({}, partition(supports(body)).warnings)
      assert.same({}, partition(supports(body), graph("x -> Conv(w) -> MaxPool", { opset = 17 })).warnings)
    end)
  end

  it("both spellings in a table, or in the caller of a helper", function()
    for _, code in ipairs({
      'local NAMES = { step = { "stride", "strides" } } return { supported_ops = function(node) '
      .. "for _, name in ipairs(NAMES.step) do if node:param(name) then return false end end return true end }",
      "local function get(node, a, b) return node:param(a) or node:param(b) end "
      .. 'return { supported_ops = function(node) return not get(node, "stride", "strides") end }',
      "local function get(node, a, b) return node:param(a) or node:param(b) end "
      .. 'return { supported_ops = function(node) return get(node, "stride", "strides") end }',
    }) do
      assert.same({}, partition(code).warnings)
      assert.same({}, partition(code, graph("x -> Conv(w)", { opset = 17 })).warnings)
    end
  end)

  it("a node's attributes, handed on in a replacement", function()
    local pass = 'return sg.partitioner("b"):add_pass("p", function(g) g:rewrite(function(op, x) return op.Elu(x) end, '
      .. "function(op, m) return op.LeakyRelu(m.x, m.nodes[1].attrs) end) end)"
    local result = partition(pass, graph("x -> Elu{alpha=0.5}", { opset = 17 }))
    assert.same({ {}, { alpha = 0.5 } }, { result.warnings, result.graph.outputs[1].node.attrs })
  end)

  it("a common name that is asked of every node", function()
    assert.same({}, partition(supports('return node:param("axis") ~= 0'), graph("x -> transpose")).warnings)
  end)

  it("alternatives that form no chain", function()
    assert.same({}, partition('return { patterns = { { { "Pooling", "BatchNorm" } } } }').warnings)
  end)

  it("nor does any that is shipped", function()
    for _, model in ipairs({ "scripts/examples/resnet18-symbol.json", "tests/models/bert-legacy.onnx" }) do
      for name in ("pointwise npu simplify copy_dequantize"):gmatch("%S+") do
        assert.same({}, sg.partition(sg.load(model), name).warnings)
      end
    end
    local windows = "x:[1,2,8,8]; w:[2,2,1,1]; Conv(x, w) -> MaxPool{kernel_shape=[2,2]} -> GlobalAveragePool"
    assert.same({}, sg.partition(graph(windows, { opset = 17 }), "npu").warnings)
  end)
end)

describe("an error has a hint", function()
  it("for a shape that is not known", function()
    assert.error_matches(function() partition(supports("return node.outputs[1].shape[1] > 0")) end, "hint: .*%-%-shape")
  end)

  it("for a mistake before it", function()
    local code = supports('return node:param("kernal")[1] > 0')
    assert.error_matches(function() partition(code) end, "hint: s.lua:2: .*did you mean 'kernel'")
  end)

  it("for a selector with self", function()
    local code = 'local S = {} function S:select(node) return node:is("exp") end '
      .. "return { create_selector = function() return S end }"
    assert.error_matches(function() partition(code) end, "hint: s.lua:2: a callback gets no self")
  end)

  it("for an unknown name", function()
    assert.error_matches(function() sg.partition(graph("x -> exp"), "tensorrt") end, "shipped ones are .*mkldnn")
  end)
end)

describe("the command", function()
  local folder
  before_each(function()
    folder = files.folder()
    folder:write("g.json", graph(CONVOLUTIONS):to_string())
  end)
  after_each(function() folder:remove() end)

  it("refuses a shape that the model cannot have, whatever the verb", function()
    local explained = folder:shell("sgengine explain pointwise g.json --shape x=3,9,9")
    assert.equal(1, explained.status)
    assert.same(explained, folder:shell("sgengine run pointwise g.json --shape x=3,9,9"))
  end)

  it("speaks of a file of shapes in JSON's words", function()
    local cases = { ['{"shape":[null]}'] = "null", ['{"shape":["1"]}'] = '"1"', ['{"shape":{}}'] = "{}", null = "null" }
    for text, words in pairs(cases) do
      folder:write("s.json", ('{"x":%s}'):format(text))
      assert.matches("got " .. words .. "\n", folder:shell("sgengine info g.json --shapes s.json").err)
    end
  end)

  it("starts a strategy that tests each size of a kernel", function()
    folder:shell("sgengine new device")
    local g = graph("x -> c=Convolution{kernel=(1,7),num_filter=8} -> relu")
    assert.refused({ node = "c", detail = "kernel too large" }, sg.partition(g, folder.path .. "/device.lua"))
  end)

  it("shows a terminal the summary, and the graph only if asked", function()
    local function on_terminal(flags)
      return folder:shell(([[script -qec '"$SGENGINE" run npu g.json %s' /dev/null]]):format(flags))
    end
    local plain = on_terminal("--report r.json")
    assert.equal(0, plain.status)
    assert.matches("subgraph.*Add %-o FILE", plain.out)
    assert.not_matches('"nodes"', plain.out)
    assert.matches('"nodes"', folder:read("r.json"))
    assert.matches('"nodes"', on_terminal("-o -").out)
  end)
end)

it("sg.partition takes a strategy straight from require", function()
  package.preload.mistakes_strategy = function() return { supported_ops = { "exp" } } end
  assert.partitioned({ { "exp" } }, sg.partition(graph("x -> exp"), require("mistakes_strategy")))
end)
