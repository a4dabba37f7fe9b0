-- What the verbs and sg.partition make of a file of `probe`. The conformance tests run `probe` itself.
local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

-- As the first release with `probe` writes it. It must always open.
local FINDINGS = [[{ "format": 1, "findings": [
  { "fault": "refused", "words": "no <b>kernel</b>", "file": "a.onnx", "model": "0-", "nodes": [
    {"op": "Elu", "name": "e", "attrs": {"alpha": "2"}, "inputs": ["float32[?,4]"], "outputs": ["float32[?,4]"]}] },
  { "fault": "crashed", "words": "it crashed", "file": "a.onnx", "model": "0-",
    "nodes": [{"op": "Sin", "name": "s", "attrs": {}, "inputs": ["float32[?,4]"], "outputs": ["float32[?,4]"]}],
    "with": [{"op": "Cos", "name": "c", "attrs": {},
      "inputs": ["float32[?,4]"], "outputs": ["float32[?,4]"], "reads": 0}] }
], "times": [] }]]
local ALL = { supported_ops = function() return true end }
local MODEL = "x:[n,4] -> a=Relu -> b=Elu{alpha=2} -> c=Elu{alpha=3} -> d=Sin -> e=Cos -> f=Sin -> g=Relu"

describe("a file of findings", function()
  local folder, path
  local function onnx(notation) return graph(notation, { format = "onnx" }) end
  local function said(arguments)
    local outcome = folder:shell("sgengine " .. arguments)
    return outcome.out .. outcome.err
  end
  before_each(function()
    folder = files.folder()
    path = folder.path .. "/d.json"
    folder:write("d.json", FINDINGS)
    folder:write("all.lua", "return { supported_ops = function() return true end }")
    onnx(MODEL):save(folder.path .. "/m.onnx")
  end)
  after_each(function() folder:remove() end)

  it("leaves out the nodes with its signatures, and one of each pair", function()
    local result = sg.partition(onnx(MODEL), ALL, { probed = path })
    assert.partitioned({ { "a" }, { "c" }, { "e", "f", "g" } }, result)
    assert.matches("device_refused: no <b>kernel</b>", result:explain("b"), 1, true)
    assert.matches("device_refused: with Cos: it crashed", result:explain("d"), 1, true)
  end)

  it("leaves alone a node of another shape or type, and a pair in the other order", function()
    for _, notation in ipairs({ "x:[n,5] -> Elu{alpha=2}", "x:float16[n,4] -> Elu{alpha=2}", "x:[n,4] -> Cos -> Sin" }) do
      local model = onnx(notation)
      assert.equal(model:size() - 1, #sg.partition(model, ALL, { probed = path }).subgraphs[1].nodes)
    end
  end)

  it("keeps a node whose partner in a pair is left out anyway", function()
    folder:write("d.json", (FINDINGS:gsub('"Elu"(.-){"alpha": "2"}', '"Cos"%1{}')))
    assert.partitioned({ { "a", "b", "c", "d" }, { "f", "g" } }, sg.partition(onnx(MODEL), ALL, { probed = path }))
  end)

  it("counts only for the strategy that it names", function()
    for name, count in pairs({ default = 3, other = 1 }) do
      folder:write("d.json", (FINDINGS:gsub('"fault"', '"strategy": "' .. name .. '", %0')))
      assert.equal(count, #sg.partition(onnx(MODEL), ALL, { probed = path }).subgraphs)
    end
  end)

  it("is refused if a node is joined to itself", function()
    folder:write("d.json", (FINDINGS:gsub('"reads": 0', '"reads": 1')))
    assert.matches("expected each link in findings[1] to be to an earlier node",
      said("explain all.lua m.onnx --probed d.json"), 1, true)
  end)

  it("holds for selectors and patterns too", function()
    local selector = { create_selector = function() return { select = function() return true end } end }
    for _, strategy in ipairs({ selector, { patterns = { { { "Relu" }, { "Elu" } } } } }) do
      assert.matches("device_refused", sg.partition(onnx(MODEL), strategy, { probed = path }):explain("b"))
    end
  end)

  it("knows its model with any flags for sizes, though those may change the order of the nodes", function()
    folder:write("d.json", files.read("tests/released/findings.json"))
    folder:write("m.onnx", files.read("tests/released/model.onnx"))
    folder:write("shapes.json", '{"x": {"shape": [2, 3]}}')
    for _, flags in ipairs({ "", "--dim n=2", "--shape x=2,3", "--shapes shapes.json", "--dtype x=float32" }) do
      assert.matches("wrong numbers", said("explain all.lua m.onnx t --probed d.json " .. flags), 1, true, flags)
    end
  end)

  it("gives advice on each fault, in explain and in survey", function()
    local facts = cjson.decode(said("explain all.lua m.onnx --probed d.json --dim n=1 --json"))
    assert.same({}, facts.refusal_advice)
    facts = cjson.decode(said("explain all.lua m.onnx --probed d.json --json"))
    local advice = facts.refusal_advice[1]
    assert.same({ 2, { "Elu" }, "refused", 2 }, { #facts.refusal_advice, advice.ops, advice.fault, advice.subgraphs })
    assert.matches("mend the device's Sin, for 1 model: 1 fewer subgraph", said("survey all.lua m.onnx --probed d.json"))
  end)

  it("shows the device's words in a picture, as text", function()
    assert.matches("no &lt;b&gt;kernel", said("draw all.lua m.onnx --probed d.json"), 1, true)
  end)

  it("is refused with the place of a mistake, and is never an output", function()
    folder:write("bad.json", (FINDINGS:gsub('"reads": 0', '"reads": "0"')))
    assert.matches("bad.json: expected findings[1].with[0].reads to be a whole number",
      said("run all.lua m.onnx --probed bad.json -o out.onnx"), 1, true)
    assert.equal(2, folder:shell("sgengine run all.lua m.onnx --probed d.json -o d.json").status)
    assert.equal(FINDINGS, folder:read("d.json"))
  end)
end)

describe("a placement whose device lacks the operator of a group", function()
  it("gives the rest the reason kept_together, but not_worth_it if it had the choice", function()
    local model = graph("x:[4] -> a=Relu -> b=Sin", { format = "onnx" })
    for ops, reason in pairs({ [{ "Relu" }] = "kept_together", [{ "Relu", "Sin" }] = "not_worth_it" }) do
      local device = { name = "npu", supported_ops = ops, flops = 1 }
      function device.keep_together(g) return { { g:get_node("a"), g:get_node("b") } } end

      local board = sg.partitioner("board"):add_placement("place", { host = { flops = 9 }, devices = { device } })
      assert.matches(reason, sg.partition(model, board):explain("a"))
      sg.reset()
    end
  end)
end)
