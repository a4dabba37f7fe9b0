local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local onnx = require("support.onnx")
local sg = require("sgengine")

local OPSET = { opset = 18 }

local function integers(...) return sg.Tensor.new({ select("#", ...) }, "int64", { ... }) end

local function ops_of(g)
  local ops = {}
  for _, node in ipairs(g.nodes) do
    ops[#ops + 1] = not node.is_variable and node.op or nil
  end
  return table.concat(ops, " ")
end

local function simplified(text, weights) return sg.partition(graph(text, OPSET):set_params(weights), "simplify").graph end

describe("simplify", function()
  it("drops what does nothing, and merges duplicates", function()
    local text = "x:[n,2] -> Identity -> Cast{to=1} -> a=Sin;"
      .. "x -> Sin -> Transpose{perm=(1,0)} -> Transpose{perm=(1,0)} -> Add(a)"
    assert.equal("Sin Add", ops_of(simplified(text)))
  end)

  it("drops a Concat only if its other inputs are certain to be empty", function()
    for past, ops in pairs({ [0] = "Sin Cos", [1] = "Sin Concat Cos", n = "Sin Concat Cos" }) do
      local text = ("past:[%s,2]; x:[3,2] -> new=Sin; Concat{axis=0}(past, new) -> Cos"):format(past)
      assert.equal(ops, ops_of(simplified(text)))
    end
  end)

  it("keeps an epsilon, random nodes, unknown ones and each reader's DequantizeLinear", function()
    assert.equal("Add", ops_of(simplified("x:[2] -> Add(e)", { e = sg.Tensor.new({}, "float32", 1e-12) })))
    for _, op in ipairs({ "RandomNormalLike", "acme:Mystery", "DequantizeLinear(s)" }) do
      local name = op:match("[^(]*")
      assert.equal(
        ("%s %s Add"):format(name, name),
        ops_of(simplified(("x:[2] -> a=%s; x -> %s -> Add(a)"):format(op, op)))
      )
    end
  end)

  it("drops an Expand that leaves sizes alone of which nothing is known", function()
    local text = "x:[?,5] -> Expand(to) -> Neg"
    assert.equal("Neg", ops_of(simplified(text, { to = integers(1, 5) })))
    assert.equal("Expand Neg", ops_of(simplified(text, { to = integers(2, 5) })))
    assert.equal("Expand Neg", ops_of(simplified(text, { to = integers(1, 1, 5) })))
  end)

  it("leaves a guard to the saving, and only where ONNX Runtime would otherwise round an output", function()
    local function saved(g) return ops_of(sg.Graph.from_string(g:to_string())) end
    local text = "x:[2,3] -> a=Neg -> Identity -> Transpose -> QuantizeLinear(s)"
    assert.equal("Neg Transpose QuantizeLinear", saved(simplified(text)))
    local exposed = simplified(text .. "; a -> Identity")
    assert.equal("Neg Transpose QuantizeLinear", ops_of(exposed))
    assert.equal("Neg Transpose QuantizeLinear Transpose", saved(exposed))
  end)

  it("hides from a strategy what is kept apart, and guards it once, only beside a quantizer", function()
    local text =
    "x:[3,2] -> Shape; x -> QuantizeLinear(s:[]=1) -> DequantizeLinear(s) -> e=Expand(Shape) -> Sigmoid -> Mul(e)"
    local g, seen, piece = sg.Graph.from_string(graph(text, { opset = 17 }):to_string()), {}, nil
    local result = sg.partition(g, {
      supported_ops = function(node)
        seen[#seen + 1] = next(node.attrs)
        return node:is("Sigmoid", "Mul")
      end,
      review_subgraph = function(subgraph)
        piece = subgraph:to_model()
        return true
      end,
    }, { passes = { "simplify" } })
    assert.same({ {}, "Sigmoid Mul" }, { seen, ops_of(piece) })
    local saved = result.graph:to_string()
    assert.equal("QuantizeLinear DequantizeLinear Sum Sigmoid Mul", ops_of(sg.Graph.from_string(saved):inline()))
    assert.is_nil((saved .. piece:to_string()):find("__apart__"))
  end)

  it("gives a Reshape a constant where its input has the sizes that are not fixed", function()
    local text = "x:[b,s,8] -> Shape{end=2} -> t=Concat{axis=0}(heads); x -> Reshape(t)"
    local reshape = simplified(text, { heads = integers(2, 4) }).outputs[1].node
    assert.equal(integers(0, 0, 2, 4), reshape.inputs[2].tensor)
  end)

  it("does not copy a shared weight again and again", function()
    local g, products = sg.Graph.new(OPSET), {}
    local weight = g:add_param("w", sg.Tensor.new({ 128, 128 }))
    for index = 1, 20 do
      products[index] =
        g:add_node("m" .. index, "Add", { weight, g:add_param("k" .. index, sg.Tensor.new({}, "float32", index)) })
    end
    local result = sg.partition(g:set_outputs(products), "simplify").graph
    assert.equal(("Add"):rep(16, " "), ops_of(result))
  end)

  it("works inside bodies, and lets go of what they no longer read", function()
    local nodes = { "s = Size w", onnx.branches("i = If x", { "t = Identity x", "d = Neg s", "u = Sin t" }, "u") }
    local g = sg.Graph.from_string(onnx.simple({ "w = Relu x", table.unpack(nodes) }, "i"))
    local result = sg.partition(g, "simplify").graph
    assert.same({ "If", "Sin" }, { ops_of(result), ops_of(result.outputs[1].node.bodies[1]) })
  end)

  it("keeps only the branch that is taken, and says what its nodes replace", function()
    local truth = onnx.number(2, 9) .. onnx.bytes(8, "c") .. onnx.bytes(9, "\1")
    local text = onnx.simple(
      { "a = Relu x", onnx.branches("i = If c", { "t = Sin a", "u = Cos t" }, "u") },
      "i",
      { truth }
    )
    local result = sg.partition(sg.Graph.from_string(text), { supported_ops = { "Sin" } }, { passes = { "simplify" } })
    local nodes = result:report().nodes
    assert.equal("Relu Sin Cos", ops_of(result.graph:inline()))
    assert.same(
      { cjson.null, "t", { 1 }, "subgraph_0" },
      { nodes[#nodes - 1].id, nodes[#nodes - 1].name, nodes[#nodes - 1].from, nodes[#nodes - 1].subgraph }
    )
    assert.matches("t %(Sin, in place of id 1%)", result:explain("subgraph_0"))
    assert.matches("removed by the pass 'simplify'", result:explain(1))
  end)

  it("names both places of an output that is listed twice alike", function()
    local g = sg.Graph.from_string(onnx.simple({ "a = Relu x", "y = Relu x" }, "a y y"))
    local saved = sg.Graph.from_string(g:replace(g.outputs[2], g.outputs[1]):to_string())
    assert.same({ "a", "y", "y" }, { saved.outputs[1].name, saved.outputs[2].name, saved.outputs[3].name })
  end)

  it("does what applies to an MXNet model", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write(
      "g.json",
      graph("x -> _copy -> a=sin; x -> sin -> Dropout -> b=elemwise_add(a); x -> BatchNorm -> elemwise_add(b)")
      :to_string()
    )
    local result = sg.Graph.from_string(folder:shell("sgengine run simplify g.json --shape x=2,3").out)
    assert.same(
      { "BatchNorm sin Dropout elemwise_add elemwise_add", "(2, 3)" },
      { ops_of(result), result:get_node("x").attrs.__shape__ }
    )
  end)
end)

describe("a node that a pass adds", function()
  local function replaced(...)
    local g = graph("x -> a=sin -> b=cos -> c=exp -> d=log")
    local report = sg.partition(g, { supported_ops = {} }, { passes = { ... } }):report()
    local from = {}
    for _, node in ipairs(report.nodes) do
      from[node.name] = node.from
    end
    return from
  end

  local function fuse(g)
    g:replace(g:get_node("c"), g:add_node("f", "relu", { g:add_node("e", "abs", g:get_node("b").inputs) }))
  end

  it("has the ids of the nodes that it replaces, through several passes", function()
    assert.same({ e = { 2, 3 }, f = { 2, 3 } }, replaced(fuse))
    local function fuse_again(g) g:replace(g:get_node("d"), g:add_node("g", "tanh", g:get_node("f").inputs)) end
    assert.same({ 2, 3, 4 }, replaced(fuse, fuse_again).g)
  end)

  it("lists a whole rebuilt region only on its last node", function()
    local function rebuild(g)
      local last = g.inputs[1]
      for index = 1, 101 do
        last = g:add_node("n" .. index, "abs", { last })
      end
      g:replace(g.outputs[1], last)
    end
    local nodes = sg.partition(graph("x" .. (" -> sin"):rep(101)), { supported_ops = {} }, { passes = { rebuild } })
      :report().nodes
    assert.same({ 0, 101 }, { #nodes[#nodes - 1].from, #nodes[#nodes].from })
  end)

  it("has none if it replaces nothing", function()
    assert.same(
      { n = {} },
      replaced(function(g) g:replace(g:get_node("b"), g:add_node("n", "abs", { g:get_node("b") })) end)
    )
  end)
end)

describe("graph:copy_node", function()
  it("takes only an operator of the same model, with as many inputs", function()
    local g = graph("x -> r=relu")
    assert.matches("of the same model", message_of(g.copy_node, g, graph("x -> r=relu"):get_node("r"), g.inputs))
    assert.matches("an operator node", message_of(g.copy_node, g, g:get_node("x"), {}))
    assert.matches("expected 1 inputs, got 0", message_of(g.copy_node, g, g:get_node("r"), {}))
    assert.equal("relu", g:copy_node(g:get_node("r"), g.outputs).op)
  end)
end)

describe("--pass", function()
  local folder
  before_each(function()
    folder = files.folder()
    folder:write("m.onnx", graph("x:[n,2] -> Identity -> Sin -> NonZero -> Cast{to=1} -> Neg", OPSET):to_string())
    folder:write(
      "s.lua",
      "return require('sgengine').partitioner('s', { options = {} }):add_strategy('s', { supported_ops = { 'Sin' } })"
    )
  end)
  after_each(function() folder:remove() end)

  local function run(line) return folder:shell("sgengine " .. line) end

  it("runs shipped passes and files in order, each with its own options", function()
    folder:write("f.lua", "return function(g) print(#g.nodes) end")
    folder:write(
      "p.lua",
      "return require('sgengine').partitioner('p', { options = { k = 1 } }):add_pass('p', function(_, o) print(o.k) end)"
    )
    local done = run("run -q s.lua m.onnx -o /dev/null --pass f.lua --pass simplify --pass f.lua --pass p.lua -O k=7")
    assert.same({ 0, "6\n5\n7\n" }, { done.status, done.err })
  end)

  it("refuses a strategy, a misspelt name, and an output over its file", function()
    assert.matches("s.lua: expected only passes", run("run s.lua m.onnx --pass s.lua").err)
    assert.matches("did you mean 'simplify'", run("run s.lua m.onnx --pass simplfy").err)
    assert.matches("would overwrite the pass", run("run s.lua m.onnx --pass p.lua -o p.lua").err)
  end)

  it("takes a user's file that has a shipped name", function()
    for _, name in ipairs({ "simplify", "default" }) do
      folder:write(name, "return { supported_ops = { 'Neg' } }")
      assert.matches("^1 subgraph", run("run " .. name .. " m.onnx -o /dev/null").err)
    end
  end)

  it("runs from a copy of its files", function()
    local copying = "cp -r %s/scripts/strategies/simplify* . && sed -i s/identity/none/ simplify/idle.lua"
    assert.equal(0, folder:shell(copying:format(files.root)).status)
    assert.not_matches("Passes removed", run("run s.lua m.onnx --pass simplify.lua -o /dev/null").err)
    assert.matches("Passes removed 1", run("run s.lua m.onnx --pass simplify -o /dev/null").err)
  end)

  it("changes what the summary and the picture describe", function()
    assert.matches("holding 1 of 4 .*Passes removed 1", run("run s.lua m.onnx --pass simplify -o /dev/null").err)
    assert.same(
      { true, false },
      { run("draw m.onnx").out:find("Identity") ~= nil, run("draw m.onnx --pass simplify").out:find("Identity") ~= nil }
    )
  end)

  it("keeps the file's ids where explain says that shapes are lost", function()
    local lost = cjson.decode(run("explain s.lua m.onnx --pass simplify --json").out).shapes_lost
    assert.same({ { id = 2, name = "NonZero", op = "NonZero", cause = "data", values = 3 } }, lost)
    assert.matches("NonZero %(NonZero%): it depends on data; 3 values wait", run("explain s.lua m.onnx").out)
  end)
end)
