-- Formulas in strategies.
local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local names = require("support.graphs").names
local sg = require("sgengine")

local function swish(op, x) return x * op.sigmoid(x) end

local NET = "x -> a=exp -> s=sigmoid -> m=elemwise_mul(a) -> b=exp -> t=sigmoid"

local function with_kernel(fields)
  fields.supported_ops, fields.kernels = fields.supported_ops or { "exp" }, { Swish = swish }
  return sg.partition(graph(NET), fields)
end

describe("a kernel", function()
  it("counts as supported, and joins its neighbours", function()
    local result = with_kernel({})
    assert.partitioned({ { "a", "s", "m", "b" } }, result)
    assert.refused({ node = "t", reason = "unsupported" }, result)
    assert.same_graph(graph(NET), result.graph:inline())
    local kernel = result.subgraphs[1].kernels[1]
    assert.same({ "Swish", "s m", "a" }, { kernel.name, names(kernel.nodes), kernel.match.x.node.name })
    assert.same({ { name = "Swish", nodes = { 2, 3 } } }, result:report().subgraphs[1].kernels)
  end)

  for _, grouping in ipairs({ "connected", "fewest" }) do
    describe("with the grouping " .. grouping, function()
      local function with_ids(ids, supports_all)
        local function supported_ops(node) return supports_all or node:is("exp"), ids[node.name] end
        return with_kernel({ supported_ops = supported_ops, grouping = grouping })
      end

      it("has the id of its nodes, whether or not they are supported alone", function()
        local ids = { a = 1, s = 2, m = 2, b = 2, t = 2 }
        assert.partitioned({ { "a" }, { "s", "m", "b", "t" } }, with_ids(ids, true))
        assert.partitioned({ { "a" }, { "s", "m", "b" } }, with_ids(ids))
        assert.partitioned({ { "a" }, { "s", "m" }, { "b" } }, with_ids({ a = 1, m = 2, b = 3 }))
      end)

      it("joins a neighbour if it has no id", function()
        assert.partitioned({ { "a", "s", "m" }, { "b" } }, with_ids({ a = 1, b = 2 }))
      end)

      it("is left out if its nodes have different ids", function()
        local result = with_ids({ a = 1, s = 1, m = 2, b = 2 })
        assert.partitioned({ { "a" }, { "b" } }, result)
        assert.refused({ node = "s", reason = "kept_together", detail = "different ids" }, result)
      end)
    end)
  end

  it("stays whole under bounds, trimming and either grouping", function()
    for _, grouping in ipairs({ "connected", "fewest" }) do
      assert.partitioned({ { "a" }, { "s", "m" }, { "b" } }, with_kernel({ max_cost = 2, grouping = grouping }))
      assert.refused({ node = "s", reason = "too_large" }, with_kernel({ max_cost = 1, grouping = grouping }))
    end
    assert.partitioned({ { "s", "m" } }, with_kernel({ trim = { "exp", "sigmoid" } }))
  end)

  it("joins a group of keep_together that it overlaps", function()
    local function groups(g) return { { g:get_node("m"), g:get_node("b") } } end
    assert.partitioned({ { "a" }, { "s", "m", "b" } }, with_kernel({ keep_together = groups, max_cost = 3 }))
  end)

  it("is found in the body of a loop", function()
    local function any(op, x) return op["@elementwise"](x) end
    local result = sg.partition(sg.load("tests/models/control_flow-symbol.json"), { kernels = { Any = any } })
    local inner = 0
    for position, entry in ipairs(result:report().subgraphs) do
      assert.same({ #entry.nodes, #entry.nodes }, { #entry.kernels, #result.subgraphs[position].kernels })
      inner = inner + (entry.within and 1 or 0)
    end
    assert.is_true(inner > 0)
  end)

  it("draws a warning for an operator that no format has", function()
    local kernels = { Mistake = function(op, x) return (op.Sigmoid | op.sigmoyd)(x) end }
    local warning = "strategy 'default': unknown operator 'sigmoyd' in kernel 'Mistake'; did you mean 'sigmoid'?"
    assert.same({ warning }, sg.partition(graph(NET), { kernels = kernels }).warnings)
    assert.same({}, sg.partition(graph(NET), { kernels = sg.patterns }).warnings)
  end)

  it("needs a name, and goes with supported_ops only", function()
    local function fault(fields) return message_of(sg.partition, graph(NET), fields) end
    assert.matches("expected each kernel to have a name", fault({ kernels = { swish } }))
    assert.matches("kernels to go with supported_ops, got patterns", fault({ kernels = {}, patterns = { swish } }))
    assert.matches("in kernel 'K' of strategy 'default'", fault({ kernels = { K = function() error("no") end } }))
  end)
end)

describe("a formula in patterns", function()
  it("makes a subgraph of each match, which the review can read", function()
    local result = sg.partition(graph(NET .. " -> n=elemwise_mul(b)"), { patterns = { swish } })
    assert.partitioned({ { "s", "m" }, { "t", "n" } }, result)
    assert.same({ "b", {} }, { result.subgraphs[2].match.x.node.name, result.subgraphs[2].kernels })
    assert.refused({ node = "a", reason = "not_selected" }, result)
  end)

  it("stands beside chains, and gives way only to a longer one", function()
    local short, long = { { "elemwise_mul" }, { "exp" } }, { { "elemwise_mul" }, { "exp" }, { "sigmoid" } }
    local rest = { { "exp" }, { "sigmoid" } }
    assert.partitioned({ { "s", "m" }, { "b", "t" } }, sg.partition(graph(NET), { patterns = { short, rest, swish } }))
    assert.partitioned({ { "m", "b", "t" } }, sg.partition(graph(NET), { patterns = { swish, long } }))
  end)
end)

describe("the example kernels.lua", function()
  it("takes each residual sum with its LayerNorm, and gives both values", function()
    local model = sg.load("tests/models/gpt2-legacy.onnx")
    local result = sg.partition(model, "scripts/examples/kernels.lua", { passes = { "simplify" } })
    local counts, sums_read_later = {}, 0
    for _, subgraph in ipairs(result.subgraphs) do
      for _, kernel in ipairs(subgraph.kernels) do
        counts[kernel.name] = (counts[kernel.name] or 0) + 1
        local sum = kernel.match[2]
        if sum and sum.consumer_count > 2 then sums_read_later = sums_read_later + 1 end
      end
    end
    -- Two blocks have two each, and the last one's sum has no other reader.
    assert.same({ { AddNorm = 5, Attention = 2, Gelu = 2 }, 4 }, { counts, sums_read_later })
    assert.same({}, result.graph:check())
  end)
end)

describe("share_functions", function()
  local LAYERS =
  "x:[2] -> Exp -> Relu -> Neg -> Exp -> Relu -> Neg -> Exp -> LeakyRelu -> Neg -> Exp -> LeakyRelu{alpha=0.5}"
  local function called(fields, text)
    fields.supported_ops = { "Exp", "Relu", "LeakyRelu", "Sub" }
    local original, ops = graph(text or LAYERS, { opset = 17 }), {}
    local saved = sg.Graph.from_string(sg.partition(original, fields, { form = "functions" }).graph:to_string())
    for _, node in ipairs(saved.nodes) do
      ops[#ops + 1] = node.op:match("subgraph_(%d)")
    end
    assert.equal(original:size(), saved:inline():size())
    return table.concat(ops)
  end

  it("gives equal subgraphs one function", function()
    assert.same({ "0023", "0123" }, { called({ share_functions = true }), called({}) })
  end)

  it("tells subgraphs apart by their wiring and their outputs", function()
    local text = "x:[2] -> a=Exp -> b=Relu; Sub(a, b) -> Neg -> c=Exp -> d=Relu; Sub(d, c) -> Neg -> e=Exp -> f=Relu;"
    assert.equal("012", called({ share_functions = true }, text .. "g=Sub(e, f); return g, f"))
  end)

  it("is an error with labels, and a warning for MXNet", function()
    local fields = { supported_ops = { "exp" }, share_functions = true }
    local message = message_of(sg.partition, graph(LAYERS, { opset = 17 }), fields, { form = "labels" })
    assert.matches("share_functions needs functions, which --form labels", message, 1, true)
    assert.matches("share_functions does nothing", sg.partition(graph(NET), fields).warnings[1])
  end)
end)

describe("the command", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)
  local MODEL = files.root .. "/tests/models/bert-legacy.onnx"

  it("runs formulas under --restricted", function()
    folder:write("s.lua",
      "return { patterns = { require('sgengine').patterns.gelu, function(op, y) return op.Softmax(y) end } }")
    assert.matches("^4 subgraphs, holding 12 ", folder:shell("sgengine run --restricted s.lua -o o.onnx " .. MODEL).err)
  end)

  it("advises a kernel, and tells truly what that gains", function()
    local ops = "supported_ops = { 'MatMul', 'Add', 'Mul', 'Div', 'Reshape', 'Transpose' }"
    folder:write("s.lua", ("return { %s }"):format(ops))
    folder:write("k.lua", ("return { %s, kernels = { G = require('sgengine').patterns.gelu } }"):format(ops))
    local function explain(words)
      return folder:shell(("sgengine explain --pass simplify %s %s"):format(words, MODEL))
        .out
    end
    assert.matches("support gelu as a kernel", explain("s.lua"))
    assert.not_matches("gelu", explain("k.lua"))
    local promised = {}
    for _, entry in ipairs(cjson.decode(explain("--json s.lua")).kernel_advice) do
      promised[table.concat(entry.kernels, " ")] = entry.subgraphs
    end
    assert.equal(cjson.decode(explain("--json k.lua")).subgraphs, promised.gelu)
  end)
end)
