-- The flat form of a result. tests/guarantees_spec.lua tries it on random graphs.
local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph
local graphs = require("support.graphs")
local message_of = require("support.errors").message_of
local onnx = require("support.onnx")
local sg = require("sgengine")
local testing = require("sgengine.testing")

local load = sg.Graph.from_string

local function taking(...) return { supported_ops = { ... } } end

local function reviewing(fields, attrs)
  fields.review_subgraph = function() return true, attrs end
  return fields
end

local function saved(g, strategy, form) return sg.partition(g, strategy, { form = form }).graph:to_string() end

-- "p_0{a b} c"
local function outline(g)
  local parts = {}
  for _, node in ipairs(g.nodes) do
    local is_subgraph = node:is("_CachedOp", "sgengine:Subgraph")
    local part = is_subgraph and ("%s{%s}"):format(node.name, outline(node.bodies[1])) or node.name
    parts[#parts + 1] = not node.is_variable and part or nil
  end
  return table.concat(parts, " ")
end

describe("labels in an ONNX file", function()
  local CHAIN = onnx.simple({ "a = Relu x", "b = Sin a", "c = Cos b", "y = Relu c" }, "y")

  local function with(node, metadata)
    for position = 1, #metadata, 2 do
      node = node .. onnx.bytes(9, onnx.bytes(1, metadata[position]) .. onnx.bytes(2, metadata[position + 1]))
    end
    return node
  end

  local function inside(line, strategy, subgraph, ...)
    return with(onnx.node(line), { "layer_ann", strategy, "sgengine.subgraph", subgraph, ... })
  end

  local function on_host(line) return with(onnx.node(line), { "layer_ann", "host" }) end

  local function loop(line, body_nodes)
    return onnx.node(line, { onnx.body("body", onnx.graph("i go x", body_nodes, "go u")) })
  end

  it("are the default, and all that changes", function()
    local board = sg.partitioner("p"):add_strategy("npu", taking("Relu")):add_strategy("dsp", taking("Sin"))
    local nodes = {
      inside("a = Relu x", "npu", "p_0"),
      inside("b = Sin a", "dsp", "p_2"),
      on_host("c = Cos b"),
      inside("y = Relu c", "npu", "p_1"),
    }
    assert.equal(onnx.simple(nodes, "y"), saved(load(CHAIN), board))
    assert.equal("p_0{a} p_2{b} c p_1{y}", outline(load(onnx.simple(nodes, "y"))))
    assert.equal(CHAIN, load(onnx.simple(nodes, "y")):inline():to_string())
  end)

  it("leave an odd file as odd as it was, also with assumed shapes", function()
    local function model(sin, cos)
      local stale = onnx.bytes(13, onnx.bytes(1, "gone")) .. onnx.bytes(13, onnx.bytes(1, "y"))
      return onnx.model(onnx.graph("x", { cos, sin }, "y") .. stale) .. onnx.bytes(8, onnx.bytes(1, "unused"))
    end
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("m.onnx", model("a = ai.onnx:Sin x", "y = com.microsoft:Gelu a"))
    local g = sg.load(folder.path .. "/m.onnx", { shapes = { x = { 3, 2 } } })
    local expected = model(inside("a = ai.onnx:Sin x", "default", "subgraph_0"), on_host("y = com.microsoft:Gelu a"))
    assert.equal(expected, saved(g, taking("Sin")))
  end)

  it("reach into bodies, also of a node that is taken whole", function()
    local g = load(onnx.simple({ loop("y = Loop - - x", { "t = Sin x", "u = Cos t" }) }, "y"))
    local function labelled(outer, ...) return onnx.simple({ with(loop("y = Loop - - x", { ... }), outer) }, "y") end
    local sin = inside("t = Sin x", "default", "subgraph_0")
    local in_body = labelled({ "layer_ann", "host" }, sin, on_host("u = Cos t"))
    assert.equal(in_body, saved(g, taking("Sin")))
    assert.equal("subgraph_0{t} u", outline(load(in_body):get_node("y").bodies[1]))
    local own = { "layer_ann", "default", "sgengine.subgraph", "subgraph_0" }
    local whole = labelled(own, sin, inside("u = Cos t", "default", "subgraph_0"))
    assert.equal(whole, saved(g, taking("Loop")))
    assert.equal("t u", outline(load(whole):get_node("subgraph_0").bodies[1]:get_node("y").bodies[1]))
  end)

  it("keep the name of a body's input through a pass, unless the body needs the value that it hides", function()
    local function input_after(edit)
      local g = load(onnx.simple({ "w = Cos x", loop("y = Loop - - x", { "u = Add x w" }) }, "y"))
      local node = load(sg.partition(g, taking(), { passes = { edit } }).graph:to_string()):get_node("y")
      return node.bodies[1].inputs[3].name
    end
    assert.equal("x", input_after(function(g) g:get_node("y"):set_input(3, g:get_node("w").outputs[1]) end))
    assert.equal("x_1", input_after(function(g) g:replace(g:get_node("w").outputs[1], g.inputs[1]) end))
  end)

  it("carry a review's attributes, and those that a pass adds", function()
    local board = sg.partitioner("p"):add_strategy("npu", reviewing(taking("Relu"), { core = 2 }))
    board:add_pass("mark", function(g) g:get_node("p_0"):set_attr("tiles", { -1, 4 }):set_attr("gain", 0.5) end)
    local again = load(saved(load(onnx.simple({ "y = Relu x" }, "y")), board))
    assert.same({ core = "2", tiles = "(-1, 4)", gain = "0.5" }, again:get_node("p_0").attrs)
    assert.same({}, again:get_node("p_0").bodies[1]:get_node("y").metadata)
  end)

  it("spare another program's layer_ann on the host, and warn where they replace one", function()
    local function foreign(line) return with(onnx.node(line), { "origin", "layer 1", "layer_ann", "gpu" }) end
    local g = load(onnx.simple({ foreign("a = Sin x"), foreign("y = Cos a") }, "y"))
    local result = sg.partition(g, taking("Sin"))
    local taken = with(onnx.node("a = Sin x"),
      { "origin", "layer 1", "layer_ann", "default", "sgengine.subgraph", "subgraph_0" })
    assert.equal(onnx.simple({ taken, foreign("y = Cos a") }, "y"), result.graph:to_string())
    assert.same({ "saving replaces the layer_ann of 1 node in subgraphs, such as 'gpu' on 'a'" }, result.warnings)
    assert.same({}, sg.partition(g, taking()).warnings)
    assert.same({}, sg.partition(load(saved(load(CHAIN), taking("Sin"))), taking("Cos")).warnings)
  end)

  it("are not added without a strategy, nor by one that makes nodes", function()
    assert.equal(CHAIN, sg.partition(load(CHAIN), taking("Sin"), { backend = "NONE" }).graph:to_string())
    assert.not_matches("layer_ann", saved(load(CHAIN), "simplify"))
    assert.not_matches("layer_ann", saved(load(CHAIN), taking("Sin"), "functions"))
    assert.not_matches("layer_ann", saved(load(CHAIN), { supported_ops = { "Sin" }, op = "acme:Kernel" }))
    assert.not_matches("layer_ann", saved(load(CHAIN), { supported_ops = { "Sin" }, share_functions = true }))
  end)

  it("serve a strategy that is called host", function()
    local board = sg.partitioner("p"):add_strategy("host", taking("Sin"))
    assert.equal("a p_0{b} c y", outline(load(saved(load(CHAIN), board))))
  end)

  it("go on the members of an edited body, and call what a later pass adds the host's", function()
    local board = sg.partitioner("p"):add_strategy("npu", taking("Sin"))
    board:add_pass("negate", function(g)
      local body = g:get_node("p_0").bodies[1]:copy()
      body:replace(body.outputs[1], body:add_node("inner", "Abs", body.outputs))
      g:get_node("p_0"):set_body(1, body)
      g:replace(g.outputs[1], g:add_node("last", "Neg", g.outputs))
    end)
    local again = load(saved(load(CHAIN), board))
    assert.equal("a p_0{b inner} c y_1 last", outline(again))
    assert.same({ layer_ann = "host" }, again:get_node("last").metadata)
  end)

  it("stay for a subgraph that compile keeps, and make no subgraph of a compiled node", function()
    local fields = taking("Relu")
    function fields.compile(subgraph) return subgraph.id == 0 and "acme:Program" end

    local again = load(saved(load(CHAIN), fields))
    assert.equal("subgraph_0 b c subgraph_1{y}", outline(again))
    assert.equal("acme:Program", again:get_node("subgraph_0").op)
  end)

  it("are dropped, with a warning, where they make no subgraph", function()
    local function loaded(...)
      local g = load(onnx.simple({ ... }, "y"))
      return outline(g), sg.partition(g, taking()).warnings[1]
    end
    local function dropped(cause) return "the labels of the subgraph 's' were dropped, as " .. cause end
    local a, y, other = inside("a = Relu x", "npu", "s"), inside("y = Cos b", "npu", "s"),
      inside("b = Sin a", "npu", "t")
    assert.same({ "s{a b y}" }, { loaded(a, inside("b = Sin a", "npu", "s"), y) })
    assert.same({ "a b y", dropped("a path leaves it and comes back") }, { loaded(a, "b = Sin a", y) })
    assert.same({ "t{b} y a", dropped("it has no output") }, { loaded(a, inside("b = Sin x", "npu", "t"), "y = Cos b") })
    local differs = dropped("its nodes differ in their strategy or attributes")
    assert.same({ "a b y", differs }, { loaded(a, inside("b = Sin a", "dsp", "s"), y) })
    assert.same({ "a b y", differs }, { loaded(a, inside("b = Sin a", "npu", "s", "sgengine.attr.k", "1"), y) })
    local shape, warning = loaded(a, other, inside("c = Cos b", "npu", "s"), inside("y = Cos c", "npu", "u"))
    assert.equal("a b c u{y}", shape)
    assert.matches("^2 subgraphs are no longer valid: ", warning)
  end)

  it("change no report, summary, explanation, picture or piece", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    local given = ("%s/scripts/examples/transformer.lua %s/tests/models/bert.onnx"):format(files.root, files.root)
    local function views(form)
      local lines = [[sgengine run GIVEN -o out.onnx --report - --split FORM && (cd FORM; cksum *) &&
        sgengine explain GIVEN --json && sgengine explain GIVEN '*' && sgengine draw GIVEN]]
      return folder:shell((lines:gsub("%u%u+", { GIVEN = given .. " --form " .. form, FORM = form })))
    end
    local expected = views("functions")
    assert.equal(0, expected.status)
    assert.same(expected, views("labels"))
  end)
end)

describe("a labelled file", function()
  it("is drawn with its subgraphs and their strategies, and warns each verb of labels that are dropped", function()
    local folder = files.folder()
    finally(function() folder:remove() end)
    local board = sg.partitioner("p"):add_strategy("npu", taking("exp")):add_strategy("dsp", taking("cos"))
    local text = saved(graph("x -> a=exp -> b=sin -> c=cos"), board)
    folder:write("g.json", text)
    local picture = folder:shell("sgengine draw g.json").out
    assert.same({ 1, 1 }, { select(2, picture:gsub("p_0", "")), (select(2, picture:gsub("p_1", ""))) })
    assert.matches("npu.*dsp", picture)
    folder:write("g.json", (text:gsub("p_1", "p_0"):gsub("dsp", "npu")))
    for _, verb in ipairs({ "info", "check", "draw", "inline", "run default" }) do
      local warnings = folder:shell(("sgengine %s g.json"):format(verb)).err
      assert.equal(1, select(2, warnings:gsub("warning: g.json: the labels of the subgraph 'p_0' were dropped", "")),
        verb)
    end
  end)
end)

describe("labels in an MXNet file", function()
  local CHAIN = "x -> a=exp -> b=sin -> c=cos"

  local function attrs_of(text, name)
    for _, node in ipairs(cjson.decode(text).nodes) do
      if node.name == name then return node.attrs end
    end
  end

  it("are attributes of the members, which no strategy sees", function()
    local text = saved(graph(CHAIN), reviewing(taking("exp", "sin"), { device = "npu", static_alloc = true }))
    local labels = { __subgraph__ = "subgraph_0", __strategy__ = "default", __device__ = "npu", __static_alloc__ = "True" }
    labels.__review_keys__ = "__device__,static_alloc"
    assert.same({ labels, labels }, { attrs_of(text, "a"), attrs_of(text, "b"), attrs_of(text, "c") })
    local node = load(text):get_node("subgraph_0")
    assert.same({ __device__ = "npu", static_alloc = "True" }, node.attrs)
    assert.same({ {}, {} }, { node.bodies[1]:get_node("a").attrs, node.bodies[1]:get_node("a").metadata })
    assert.equal(graph(CHAIN):to_string(), load(text):inline():to_string())
  end)

  it("never replace a node's own attribute, nor pass for one", function()
    local g = graph('x -> a=exp{__ctx_group__="mine"} -> b=sin{__note__="own"} -> c=cos')
    local given = { ctx_group = "npu", strategy = "fast", __x__ = "1" }
    local text = saved(g, reviewing(taking("exp", "sin"), given))
    assert.same({ "mine", "default" }, { attrs_of(text, "a").__ctx_group__, attrs_of(text, "a").__strategy__ })
    assert.same({ __ctx_group__ = "npu", __strategy__ = "fast", __x__ = "1" }, load(text):get_node("subgraph_0").attrs)
    assert.equal(g:to_string(), load(text):inline():to_string())
  end)

  it("are told from a node's own attributes without those of the file, which MXNet drops", function()
    local function resaved(text)
      local symbol = cjson.decode(text)
      symbol.attrs = { mxnet_version = symbol.attrs.mxnet_version }
      return load((cjson.encode(symbol):gsub('"inputs":{}', '"inputs":[]')))
    end
    local g = graph('x -> a=exp{__note__="own"} -> b=sin')
    local again = resaved(saved(g, reviewing(taking("exp"), { device = "npu" })))
    assert.same({ __device__ = "npu" }, again:get_node("subgraph_0").attrs)
    assert.same({ __note__ = "own" }, again:inline():get_node("a").attrs)
    assert.equal("dsp", attrs_of(saved(again:inline(), reviewing(taking("exp"), { device = "dsp" })), "a").__device__)
  end)

  it("are a review's only on a node that lists their keys", function()
    local text = saved(graph(CHAIN), reviewing(taking("exp", "cos"), { device = "npu" }))
    local plain = load((text:gsub('(.*),"__review_keys__":"__device__"', "%1"))):inline()
    assert.same({ {}, { __device__ = "npu" } }, { plain:get_node("a").attrs, plain:get_node("c").attrs })
  end)

  it("come back whole though a key has a comma, or is one of theirs", function()
    for _, key in ipairs({ "__review_keys__", "__strategy__", "__subgraph__", "__other__" }) do
      local g = graph(('x -> a=exp{%s="own"} -> b=sin'):format(key))
      local given = { ["__a,b__"] = "1", __review_keys__ = "2", __c__ = "3" }
      local again = load(saved(g, reviewing(taking("exp", "sin"), given)))
      assert.same(given, again:get_node("subgraph_0").attrs, key)
      assert.equal(g:to_string(), again:inline():to_string(), key)
    end
  end)

  it("leave each value the name that MXNet gives it", function()
    local function names(g) return graphs.names(g.outputs) end
    local g = graph("x -> a=exp -> b=SliceChannel{num_outputs=2}")
    local ALL = { supported_ops = function() return true end }
    local once = load(saved(g, ALL))
    assert.equal(names(g), names(once))
    assert.equal(names(g), names(load(saved(once, ALL))))
    assert.matches("^subgraph_0_output", names(load(saved(g, ALL, "functions"))))

    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("g.json", saved(graph(CHAIN), taking("exp", "cos")))
    for _, line in ipairs({
      "info g.json",
      "run -q default g.json -O op_names=sin -o o.json --split p --host && cat p/manifest.json",
      "run -q cut g.json -O inputs=a_output -O outputs=c_output -o o.json --split q && cat q/manifest.json",
    }) do
      local out = folder:shell("sgengine " .. line).out
      assert.matches("c_output", out)
      assert.not_matches("subgraph_%d+_output", out)
    end
  end)

  it("are among the file's attributes for Custom, and count only while its node is where it was", function()
    local g = graph('x -> a=exp -> b=Custom{op_type="mine"} -> c=cos')
    local text = saved(g, reviewing(taking("exp", "Custom"), { device = "npu" }))
    assert.same({ op_type = "mine" }, attrs_of(text, "b"))
    assert.equal("subgraph_0{a b} c", outline(load(text)))
    assert.same(g.attrs, load(text).attrs)
    assert.equal("subgraph_0{a} other c", outline(load((text:gsub('"name":"b"', '"name":"other"')))))
  end)

  it("warn of nothing, unlike a _CachedOp", function()
    local function warning(fields, form) return sg.partition(graph(CHAIN), fields, { form = form }).warnings[1] end
    assert.is_nil(warning(taking("exp")))
    assert.is_nil(warning({ supported_ops = { "exp" }, op = "_device_op" }))
    assert.is_nil(warning(taking(), "functions"))
    assert.matches("MXNET_ENGINE_TYPE=NaiveEngine", warning(taking("exp"), "functions"))
    assert.matches("MXNET_ENGINE_TYPE=NaiveEngine", warning({ supported_ops = { "exp" }, op = "_CachedOp" }))
  end)

  it("leave NaiveEngine as the only remedy for a _CachedOp, since Gluon is wrong without MKL-DNN too", function()
    local warning = sg.partition(graph(CHAIN), taking("exp"), { form = "functions" }).warnings[1]
    local pages <close> = assert(io.popen("cat README.md docs/*.md"))
    for _, text in ipairs({ warning, pages:read("a") }) do
      assert.same({ true, false }, { text:find("NaiveEngine") ~= nil, text:find("MKLDNN_ENABLED") ~= nil })
    end
  end)

  it("give way to _CachedOp in the test hooks, but not under a strategy's own op_names", function()
    finally(sg.reset)
    local function has_node(result) return result:to_string():find("_CachedOp") ~= nil end
    local function run() return sg.partition(graph(CHAIN), "p").graph end
    sg.partitioner("p"):add_strategy("s", { attrs = { op_names = { "exp" } } })
    assert.is_false(has_node(run()))
    assert.is_true(has_node(testing.build_subgraph_by_op_names(graph(CHAIN), "p", { "exp" })))
    testing.set_op_names("p", { "exp" })
    assert.is_true(has_node(run()))
    testing.remove_op_names("p")
    testing.set_op_names_v2("p", { "exp" })
    assert.is_true(has_node(run()))
  end)
end)

for format, text in pairs({ mxnet = "x -> a=exp -> b=sin -> c=cos", onnx = "x:[2] -> a=Exp -> b=Sin -> c=Cos" }) do
  describe("in " .. format .. ", a subgraph", function()
    local g = graph(text, { format = format })
    local function named(name, fields) return sg.partitioner(name):add_strategy(name, fields) end
    local function first() return named("p", reviewing(taking(g:get_node("a").op), { core = 1 })) end
    local ALL = { supported_ops = function() return true end }

    it("keeps its form in a copy and in a further run", function()
      local flat = sg.partition(g, first()).graph
      assert.equal(flat:to_string(), flat:copy():to_string())
      local mixed = load(saved(flat, named("q", taking(g:get_node("c").op)), "functions"))
      assert.matches("^p_0{a} b q_0", outline(mixed))
      assert.equal(graphs.names(g.nodes), graphs.names(mixed:inline().nodes))
    end)

    it("from labels hides its members from a pass, which draws one warning", function()
      local function idle() end
      local function warnings(given, ...) return sg.partition(given, taking(), { passes = { ... } }).warnings end
      local once = load(saved(g, first()))
      assert.equal(1, #warnings(once, idle, idle))
      assert.matches("^pass 'pass_1' sees each labelled subgraph .*'sgengine inline'", warnings(once, idle)[1])
      assert.matches("\nhint: .*sgengine inline", message_of(warnings, once, function() error("no such node") end))
      assert.same({}, warnings(once))
      assert.same({}, warnings(once:inline(), idle))
      assert.same({}, warnings(load(saved(g, first(), "functions")), idle))
      assert.same({}, sg.partition(g, first():add_pass("later", idle)).warnings)
    end)

    it("from labels is not called by an operator that its file lacks", function()
      local function described(form) return tostring(load(saved(g, first(), form)):get_node("p_0")) end
      assert.equal("node 'p_0' (labelled subgraph)", described("labels"))
      assert.not_matches("labelled", described("functions"))
    end)

    it("from labels takes the recorded time of all its members", function()
      local folder = files.folder()
      finally(function() folder:remove() end)
      local times = {}
      for name, seconds in pairs({ a = 1, b = 2, c = 4 }) do
        times[g:get_node(name).outputs[1].name] = { seconds = seconds }
      end
      folder:write("times.json", cjson.encode(times))
      folder:write("g", saved(g, taking(g:get_node("a").op, g:get_node("b").op)))
      local timed = sg.load(folder.path .. "/g", { shapes_file = folder.path .. "/times.json" })
      assert.same({ 0, 3, 4 }, require("sgengine.core").all_seconds(timed))
    end)

    it("is left alone by a later strategy, or is held whole", function()
      local once = load(saved(g, first()))
      local ops = taking(g:get_node("a").op, g:get_node("b").op)
      assert.equal("p_0{a} q_0{b} c", outline(load(saved(once, named("q", ops)))))
      local thrice = load(saved(
        load(saved(once, named("q", reviewing({ supported_ops = ALL.supported_ops }, { core = 2 })))), named("r", ALL)))
      assert.equal("r_0{q_0{p_0{a} b c}}", outline(thrice))
      local middle = thrice:get_node("r_0").bodies[1]:get_node("q_0")
      assert.same({ "2", "1" },
        { select(2, next(middle.attrs)), (select(2, next(middle.bodies[1]:get_node("p_0").attrs))) })
      assert.equal(load(g:to_string()):to_string(), thrice:inline():to_string())
    end)
  end)
end

describe("the form", function()
  it("labels takes a strategy's op away, but is an error with compile or share_functions", function()
    local g = graph("x -> a=exp")
    assert.not_matches("_device_op", saved(g, { supported_ops = { "exp" }, op = "_device_op" }, "labels"))
    assert.matches("compile replaces", message_of(saved, g, { supported_ops = {}, compile = print }, "labels"))
    assert.matches("share_functions", message_of(saved, g, { supported_ops = {}, share_functions = true }, "labels"))
    assert.matches("'functions' or 'labels'", message_of(saved, g, taking(), "flat"))
  end)

  it("functions keeps out a flat subgraph that holds what a function cannot", function()
    for _, g in ipairs({ graph("x -> n=argmax_channel"), graph("x -> n=Squeeze{axes=(1,0)}", { opset = 10 }) }) do
      local all = { supported_ops = function() return true end }
      local flat = sg.partition(g, all).graph
      assert.refused({ node = "subgraph_0", reason = "not_runnable" }, sg.partition(flat, all, { form = "functions" }))
      assert.equal(1, #sg.partition(flat, all).subgraphs)
    end
  end)
end)
