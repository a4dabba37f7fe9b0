local cjson = require("cjson")
local errors = require("support.errors")
local files = require("support.files")
local graphs = require("support.graphs")
local sg = require("sgengine")

local SYMBOL = graphs.sketch_symbol("x->a, a->U, U->b, y->b, b->c; heads: c")
local FIELDS = { supported_ops = { "relu", "elemwise_add" } }
local INPUTS = "g.json s.lua"

describe("sgengine", function()
  local folder
  before_each(function()
    folder = files.folder()
    folder:write("g.json", graphs.encode(SYMBOL))
    folder:write("s.lua", "return { supported_ops = { 'relu', 'elemwise_add' } }")
  end)
  after_each(function() folder:remove() end)

  local function assert_ends(status, expected, line)
    local run = folder:shell(line)
    assert.matches(expected, run.err, 1, true)
    assert.same({ status, "" }, { run.status, run.out })
  end

  describe("new", function()
    it("writes a strategy whose spec passes at once", function()
      assert.equal(0, folder:shell("sgengine new my-npu && sgengine new other.lua").status)
      assert.matches("4 successes / 0 failures / 0 errors", folder:shell("busted").out)
    end)

    it("overwrites nothing", function()
      folder:write("s_spec.lua", "mine")
      assert_ends(1, "s_spec.lua exists already", "rm s.lua; sgengine new s")
      assert_ends(1, "expected a name of letters", [[sgengine new 'a"b']])
      assert.same({ "g.json s_spec.lua", "mine" }, { folder:list(), folder:read("s_spec.lua") })
    end)
  end)

  describe("ops", function()
    it("shows an operator of a user's file", function()
      folder:write(
        "ops.lua",
        [[
        require("sgengine").op("Scale"):describe("Scales."):add_alias("scale"):include("mine"):set_return_type("Symbol")
          :add_argument("axis", "int", "The axis.", { default = 1 }):set_attr("cost", 2)
          :set_body(function() return { inputs = { "data" }, aux = { "count" }, outputs = { "y" } } end)]]
      )
      assert.equal(
        [[
Scale
  Scales.
Aliases: scale
Groups: @mine
Inputs: data, count (written)
Outputs: y
Return type: Symbol
Arguments:
  axis: int, default 1. The axis.
Attributes:
  cost: 2, at level 10
]],
        folder:shell("sgengine ops scale --ops ops.lua").out
      )
    end)

    it("lists a group, and suggests a spelling", function()
      assert.equal("3\n", folder:shell("sgengine ops @pooling | grep -v ^[a-z]*: | wc -l").out)
      assert_ends(1, "did you mean 'Convolution'?", "sgengine ops convolution")
    end)

    it("knows an operator that has rules but no entry, by its full or its bare name", function()
      local function out(line) return folder:shell("sgengine ops " .. line).out end
      local expected = "^com.microsoft:MatMulBnb4\n  Has built%-in rules for shapes, types and FLOPs%.\n"
      assert.matches(expected, out("com.microsoft:MatMulBnb4"))
      assert.matches(expected, out("MatMulBnb4"))
      assert.matches("the meaning quantize", out("com.microsoft:QuantizeLinear"))
      assert.matches("^onnx:Gelu\n", out("Gelu"))
      assert.matches("\ncom.microsoft:BeamSearch +Has built%-in rules for types%.\n", out(""))
      assert_ends(1, "did you mean 'com.microsoft:MatMulBnb4'?", "sgengine ops MatMulBnb5")
    end)

    it("shows an entry of ONNX Runtime, by its full or its bare name", function()
      for _, name in ipairs({ "com.microsoft:MatMulNBits", "MatMulNBits" }) do
        assert.matches("^com.microsoft:MatMulNBits\n.*bits: int, default 4", folder:shell("sgengine ops " .. name).out)
      end
      assert_ends(1, "did you mean 'com.microsoft:MatMulNBits'?", "sgengine ops MatMulNBit")
      assert_ends(1, "no operator is called 'acme:MatMulNBits'", "sgengine ops acme:MatMulNBits")
    end)

    it("agrees with info on which operators are known", function()
      local known = { "com.microsoft:GroupQueryAttention", "com.microsoft:BeamSearch", "SimplifiedLayerNormalization" }
      local text = "x -> acme:MatMulNBits -> com.microsoft:Novel -> " .. table.concat(known, " -> ")
      folder:write("m.onnx", require("sgengine.busted").graph(text, { opset = 17 }):to_string())
      local words = folder:shell("sgengine info m.onnx").out
      for _, op in ipairs(known) do
        assert.matches(" 1 " .. op .. "\n", words)
        assert.equal(0, folder:shell("sgengine ops " .. op).status)
      end
      assert.matches("acme:MatMulNBits +not in the registry.*Novel +not in the registry", words)
    end)
  end)

  describe("run", function()
    it("takes the back end from the environment unless a flag gives it", function()
      assert_ends(1, "SGENGINE_BACKEND asks for it", "SGENGINE_BACKEND=other sgengine run s.lua g.json")
      assert_ends(0, "2 subgraphs", "SGENGINE_BACKEND=NONE sgengine run s.lua g.json --backend subgraph -o o.json")
    end)

    local expected = sg.partition(graphs.load(SYMBOL), FIELDS)

    it(
      "writes the graph to standard output, and then a summary to standard error",
      function()
        assert.same({
          status = 0,
          out = expected.graph:to_string(),
          err = "2 subgraphs, holding 3 of 4 operator nodes (75%)\n"
            .. "Work: it is not known; give the inputs' shapes with --shape\n"
            .. "Left out:\n  1 Concat  unsupported: not in supported_ops\n",
        }, folder:shell("sgengine run s.lua g.json"))
      end
    )

    it("reads standard input, and writes a file and a report quietly", function()
      assert.same(
        { status = 0, out = "", err = "" },
        folder:shell("cat g.json | sgengine run s.lua - -q -o out.json --report r.json")
      )
      assert.equal(expected.graph:to_string(), folder:read("out.json"))
      assert.same(expected:report(), cjson.decode(folder:read("r.json")))
      assert.equal(folder:read("r.json"), folder:shell("sgengine run s.lua g.json -o /dev/null --report -").out)
    end)

    it("passes options and the backend, and keeps prints out of the graph", function()
      folder:write(
        "s.lua",
        [[
        require("sgengine").partitioner("other")
        require("sgengine").partitioner("npu", { options = { k = 1, t = "" } }):add_strategy("s", {
          create_selector = function(_, options)
            print(options.k + 1, nil)
            io.write(options.t)
            io.stdout:write("!")
            return { select = function() end }
          end,
        })]]
      )
      local run = folder:shell("sgengine run s.lua g.json -q --backend npu -O k=2 -O t=a=b")
      assert.same({ status = 0, out = graphs.load(SYMBOL):to_string(), err = "3\tnil\na=b!" }, run)
    end)

    it("sums up in a dozen lines, with the note on inputs, and in full with -v", function()
      local edges, changes = { "x->a, a->U0, y->U0, a->b, z->b" }, {}
      for i = 1, 20 do
        edges[i + 1], changes["U" .. i] = ("U%d->U%d"):format(i - 1, i), { op = "Op\27" .. i }
      end
      folder:write(
        "g.json",
        graphs.encode(graphs.sketch_symbol(table.concat(edges, ", ") .. "; heads: U20, b", changes))
      )
      assert.not_matches("order", folder:shell("sgengine run s.lua g.json").err)
      local summary = folder:shell("sgengine run s.lua g.json --form functions").err:gsub("^.-NaiveEngine.-\n", "")
      assert.equal(12, select(2, summary:gsub("\n", "")))
      assert.matches(
        "Op\\x1b1 .*and 14 more nodes; %-v lists them\nThe order of the model's inputs has changed",
        summary
      )
      local full = folder:shell("sgengine run s.lua g.json -v").err
      assert.matches("subgraph_0 %(default%): 2 nodes, 2 inputs, 2 outputs; a to b\n.*Op\\x1b9 ", full)
    end)

    it("says when a state needs control dependencies, which MXNet's own partitioner refuses", function()
      local changes = { U = { op = "IdentityAttachKLSparseReg" } }
      folder:write(
        "g.json",
        graphs.encode(graphs.sketch_symbol("x->a, y->U, s->U, a->b, s->b; heads: a, U, b", changes))
      )
      assert.not_matches("control", folder:shell("sgengine run s.lua g.json 2>&1").out:lower())
      local run = folder:shell("sgengine run s.lua g.json --form functions")
      assert.matches('"control_deps":%[3%]', run.out)
      assert.matches("bind with MXNET_SUBGRAPH_BACKEND=NONE", run.err)
    end)

    it("gives the reason of the strategy that came closest", function()
      folder:write(
        "s.lua",
        [[
        return require("sgengine").partitioner("p"):add_strategy("one", { supported_ops = {} })
          :add_strategy("two", { supported_ops = { "Concat" }, review_subgraph = function() return false, "slow" end })
          :add_strategy("three", { supported_ops = { "@elementwise", "rleu" } })]]
      )
      local err = folder:shell("sgengine run s.lua g.json").err
      assert.matches("^sgengine: warning: strategy 'three': unknown operator 'rleu' .*'relu'", err)
      assert.matches("1 Concat  rejected: slow", err)
    end)

    it("replaces a file through its link, keeps its mode, and may replace its input", function()
      local run =
        folder:shell("chmod 640 g.json; ln -s g.json l.json; sgengine run s.lua g.json -o l.json; stat -c %a g.json")
      assert.equal("640\n", run.out)
      assert.equal(expected.graph:to_string(), folder:read("g.json"))
      assert.equal("g.json l.json s.lua", folder:list())
    end)

    describe("writes nothing", function()
      before_each(function() folder:write("out.json", "old") end)
      after_each(function()
        assert.equal("old", folder:read("out.json"))
        assert.equal("g.json out.json s.lua", folder:list())
      end)

      it("when a callback fails", function()
        folder:write("s.lua", "return { supported_ops = function(node)\n return node.size.x end }")
        assert_ends(
          1,
          "s.lua:2: attempt to index a nil value (field 'size')\n"
          .. "  in supported_ops of strategy 'default', at node 'a' (relu)",
          "sgengine run s.lua g.json -o out.json --report r.json"
        )
        folder:write("s.lua", "return { supported_ops = function()\n error({}) end }")
        assert_ends(1, "s.lua:2: the strategy raised a table\n  in supported_ops", "sgengine run s.lua g.json")
      end)

      it("when the other file cannot be written", function()
        assert_ends(
          1,
          "no/r.json: cannot write: No such file",
          "sgengine run s.lua g.json -o out.json --report no/r.json"
        )
        assert_ends(1, "no/r.json: cannot write", "sgengine run s.lua g.json --report no/r.json")
        assert_ends(1, "/dev/full: cannot write: No space", "sgengine run s.lua g.json -o /dev/full --report out.json")
        assert_ends(1, "standard output: cannot write", "sgengine run s.lua g.json --report out.json >/dev/full")
      end)

      it(
        "when a write stops half way",
        function()
          assert_ends(1, "out.json: cannot write: File too large", "ulimit -f 1; sgengine run s.lua g.json -o out.json")
        end
      )

      it("for bad input", function()
        assert_ends(1, "sgengine: none.json: cannot read: No such file", "sgengine run s.lua none.json -o out.json")
        assert_ends(1, "sgengine: .: cannot read: Is a directory", "sgengine run s.lua . -o out.json")
        assert_ends(1, "sgengine: out.json:1:1: expected valid JSON", "sgengine run s.lua out.json")
        assert_ends(1, "cannot open none.lua", "sgengine run none.lua g.json -o out.json")
        assert_ends(1, "g.json: expected a strategy in Lua, not a graph", "sgengine run g.json s.lua")
      end)

      it("for wrong usage", function()
        assert_ends(2, "missing argument 'graph'", "sgengine run s.lua")
        assert_ends(2, "unknown command 'rnu'", "sgengine rnu")
        assert_ends(2, "expected -O KEY=VALUE, got 'k'", "sgengine run s.lua g.json -O k")
        assert_ends(
          2,
          "--report would overwrite the output",
          "sgengine run s.lua g.json -o new.json --report ./new.json"
        )
        assert_ends(2, "--report would overwrite the graph", "sgengine run s.lua out.json --report out.json")
        assert_ends(2, "--output would overwrite the strategy", "sgengine run s.lua g.json -o s.lua")
        assert_ends(2, "cannot both go to standard output", "sgengine run s.lua g.json --report -")
      end)
    end)
  end)

  it("inline undoes run", function()
    assert.equal(graphs.load(SYMBOL):to_string(), folder:shell("sgengine run s.lua g.json | sgengine inline -").out)
    assert.equal(INPUTS, folder:list())
  end)

  it("info describes a graph", function()
    local lines = {
      "standard input: mxnet graph of 5 nodes",
      "Arguments: 2 (x, y)",
      "Auxiliary states: 0",
      "Outputs: 1 (subgraph_1_output)",
      "Subgraphs: 2",
      "Operator nodes: 3",
      "Operators, with those in bodies:",
      "  2 _CachedOp",
      "  2 relu          2 in bodies",
      "  1 Concat",
      "  1 elemwise_add  1 in bodies\n",
    }
    assert.equal(table.concat(lines, "\n"),
      folder:shell("sgengine run s.lua g.json --form functions | sgengine info -").out)
  end)

  it("info counts the subgraphs of a labelled file, and otherwise describes it as the original", function()
    local function info(line) return (folder:shell(line .. " | sgengine info -").out:gsub("Outputs.-\n", "")) end
    assert.equal(info("cat g.json"):gsub("Subgraphs: 0", "Subgraphs: 2"), info("sgengine run s.lua g.json"))
  end)

  describe("check", function()
    it("passes a valid graph, with a warning for an unknown operator", function()
      assert.same({ status = 0, out = "g.json: valid, 6 nodes\n", err = "" }, folder:shell("sgengine check g.json"))
      folder:write("g.json", graphs.encode(graphs.sketch_symbol("x->a; heads: a", { a = { op = "ForkOp" } })))
      local run = folder:shell("sgengine check g.json")
      assert.same(
        { 0, "sgengine: warning: g.json: operators that MXNet 1.9.1 lacks: ForkOp\n" },
        { run.status, run.err }
      )
    end)

    it("lists wrong counts of inputs, in bodies too", function()
      local body = graphs.sketch_symbol("x->a; heads: a", { a = { op = "elemwise_add" } })
      local changes = { a = { op = "_CachedOp", subgraphs = { body } }, b = { op = "_CachedOp" } }
      folder:write("g.json", graphs.encode(graphs.sketch_symbol("x->a, y->a, a->b; heads: b", changes)))
      local lines = {
        "g.json: node 'a' (_CachedOp): its subgraph has 1 input and 1 output, but the node has 2 and 1",
        "g.json: in node 'a' (_CachedOp): node 'a' (elemwise_add): expected 2 inputs, got 1",
        "g.json: node 'b' (_CachedOp): expected one subgraph, got 0",
        "sgengine: g.json: 3 faults",
      }
      assert_ends(1, table.concat(lines, "\n"), "sgengine check g.json")
    end)
  end)

  it("has help for every verb, and a version", function()
    for _, verb in ipairs({ "", "run", "inline", "check", "info" }) do
      local run = folder:shell("sgengine " .. verb .. " --help")
      assert.same({ 0, "" }, { run.status, run.err })
      assert.matches("^Usage: sgengine " .. verb, run.out)
    end
    assert.equal("sgengine " .. sg.version .. "\n", folder:shell("sgengine --version").out)
  end)

  it("reads with sg.load what graph:save writes", function()
    local graph, path = graphs.load(SYMBOL), folder.path .. "/модель.json"
    graph:save(path)
    assert.equal(graph:to_string(), sg.load(path):to_string())
    assert.matches(
      "command_spec.lua:%d+: sg.load: expected path to be a string",
      errors.message_of(function() sg.load(nil) end)
    )
  end)
end)
