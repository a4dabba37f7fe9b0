-- One case for each row of docs/from-mxnet.md, under the first name in the row.
local files = require("support.files")
local graph = require("sgengine.busted").graph
local names = require("support.graphs").names
local sg = require("sgengine")
local testing = require("sgengine.testing")

local CHAIN = "x:[2,3] -> a=exp -> b=log -> c=sin"
local rows = {}

local function new_partitioner() return sg.partitioner("p"):add_strategy("s", "_device_op") end
local function is_exp(node) return node:is("exp") end
local function yes() return true end
local function run(strategy, options) return sg.partition(graph(CHAIN), strategy, { options = options }) end
local function select_with(selector)
  return run(new_partitioner():set_create_selector("s", function() return selector end))
end
local function is_b(node) return node.name == "b" end

rows["CustomPartitioner()"] = function() assert.equal("subgraph_0", run({ supported_ops = is_exp }).subgraphs[1].name) end
rows["CustomPartitioner(name)"] = function() assert.equal(sg.partitioner("p"), sg.find_partitioner("p")) end
rows["CustomPartitioner::addStrategy"] = function()
  assert.equal("_device_op", run(new_partitioner():set_supported_ops("s", is_exp)).graph:get_node("p_0").op)
end
rows["CustomPartitioner::setSupportedOps"] = function()
  assert.partitioned({ { "a" } }, run(new_partitioner():set_supported_ops(1, is_exp)))
end
rows["CustomPartitioner::setCreateSelector"] = function()
  assert.partitioned({ { "b" } }, select_with({ select = is_b }))
end
rows["CustomPartitioner::setReviewSubgraph"] = function()
  local p = new_partitioner():set_supported_ops("s", is_exp):set_review_subgraph("s", function() return false, "no" end)
  assert.refused({ node = "a", reason = "rejected", detail = "no" }, run(p))
end
for their_name, field in pairs({
  SupportedOps = { "supported_ops", "supported_map" },
  CreateSelector = { "create_selector", "selector_map" },
  ReviewSubgraph = { "review_subgraph", "review_map" },
}) do
  local function with_callback() return sg.partitioner("p"):add_strategy("s", { [field[1]] = yes }) end
  rows["CustomPartitioner::get" .. their_name] = function()
    local p = with_callback()
    assert.same({ yes, yes }, { p["get_" .. field[1]](p, "s"), p["get_" .. field[1]](p, 1) })
  end
  rows["CustomPartitioner::" .. field[2]] = function() assert.same({ s = yes }, with_callback()[field[2]]) end
end
rows["CustomPartitioner::name"] = function() assert.equal("p", new_partitioner().name) end
rows["CustomPartitioner::strategies"] = function()
  assert.same({ "s", "t" }, new_partitioner():add_strategy("t").strategies)
end
rows["CustomPartitioner::op_names"] = function()
  assert.same({ "_device_op", "_CachedOp" }, new_partitioner():add_strategy("t").op_names)
end
rows["CustomOpSelector::Select"] = function()
  assert.partitioned({ { "a" }, { "b" }, { "c" } }, select_with({ select = yes }))
end
rows["CustomOpSelector::SelectInput"] = function()
  assert.partitioned({ { "a", "b" } }, select_with({ select = is_b, select_input = yes }))
end
rows["CustomOpSelector::SelectOutput"] = function()
  assert.partitioned({ { "b", "c" } }, select_with({ select = is_b, select_output = yes }))
end
rows["CustomOpSelector::Filter"] = function()
  local function last(nodes) return { nodes[#nodes] } end
  assert.partitioned({ { "c" } }, select_with({ select = is_b, select_output = yes, filter = last }))
end
rows["CustomOpSelector::Reset"] = function()
  local reset = spy.new(function() end)
  select_with({ select = yes, reset = function() reset() end })
  assert.spy(reset).was.called(3)
end
rows.CustomPass = function()
  local function pass(g) g:set_outputs({ g:get_node("a") }) end
  local p = sg.partitioner("p"):add_pass("cut", pass)
  assert.same({ { "cut" }, { cut = pass } }, { p.passes, p.pass_map })
  assert.same_graph(graph("x:[2,3] -> a=exp"), run(p).graph)
end
rows.options = function()
  local function supports(node, options) return node:is(options.op) end
  assert.partitioned({ { "c" } }, run({ supported_ops = supports }, { op = "sin" }))
end
rows.isArg = function()
  local gamma = sg.Tensor.new({ 3 }, "float32", 2)
  local g = graph("x -> n=BatchNorm"):set_params({ n_gamma = gamma })
  local inputs = sg.partition(g, { supported_ops = { "BatchNorm" } }).subgraphs[1].inputs
  assert.equal(gamma, inputs[2].tensor)
  assert.same({ "n_gamma", false, true }, { inputs[2].name, inputs[2].is_aux, inputs[4].is_aux })
end
rows.__ext_shape__ = function()
  local function supports(node) return node.outputs[1].shape[2] == 3 and node.outputs[1].dtype == "float32" end
  assert.partitioned({ { "a", "b", "c" } }, run({ supported_ops = supports }))
end

rows["Graph()"] = function() assert.same({ 0, {} }, { sg.Graph.new():size(), sg.Graph.new().outputs }) end
rows["~Graph()"] = function()
  local alive = setmetatable({ graph(CHAIN), graph(CHAIN) }, { __mode = "v" })
  local node = alive[1]:get_node("b")
  collectgarbage()
  assert.same({ "a_output", 4 }, { node.inputs[1].name, alive[1]:size(), alive[2] })
end
rows["Graph::fromString"] = function() assert.same_graph(graph(CHAIN), sg.Graph.from_string(graph(CHAIN):to_string())) end
rows["Graph::fromJson"] = function() assert.same_graph(graph(CHAIN), sg.Graph.from_json(graph(CHAIN):to_json())) end
rows["Graph::toString"] = function()
  assert.matches('{"op":"log","name":"b","inputs":[[1,0,0]]}', graph(CHAIN):to_string(), 1, true)
end
rows["Graph::toJson"] = function()
  assert.same({ op = "log", name = "b", inputs = { { 1, 0, 0 } } }, graph(CHAIN):to_json().nodes[3])
end
rows["Graph::DFS"] = function()
  local seen = {}
  graph("x -> a=exp; y -> b=log; c=elemwise_add(b, a)"):dfs(function(node) seen[#seen + 1] = node end)
  assert.equal("y b x a c", names(seen))
end
rows["Graph::_dfs_util"] = function()
  local count = 0
  graph("x" .. (" -> exp"):rep(5000)):dfs(function() count = count + 1 end)
  assert.equal(5001, count)
end
rows["Graph::topological_sort"] = function()
  local g = graph(CHAIN)
  g:get_node("b"):set_input(1, g:add_node("d", "cos", { g:get_node("a") }))
  assert.equal("x a d b c", names(g:topological_sort()))
end
rows["Graph::print"] = function()
  local file, before = io.tmpfile(), io.output()
  io.output(file)
  graph("x -> a=clip{a_min=0, a_max=6}"):print(1)
  io.output(before)
  file:seek("set")
  assert.equal(
    " graph of 2 nodes\n   x = input\n   a = clip(x) {a_max=6, a_min=0}\n   outputs: a_output\n",
    file:read("a")
  )
end
rows["Graph::addNode"] = function()
  local g = sg.Graph.new()
  g:set_outputs({ g:add_node("a", "clip", { g:add_node("x", "null") }, { a_min = 0, a_max = 6 }) })
  assert.same_graph(graph("x -> a=clip{a_min=0, a_max=6}"), g)
end
rows["Graph::getNode"] = function()
  local g = graph(CHAIN)
  assert.same({ "a", true }, { g:get_node(2).name, g:get_node(2) == g:get_node("a"), g:get_node(5) })
end
rows["Graph::getAttr"] = function() assert.same({ "int", 10901 }, graph(CHAIN):get_attr("mxnet_version")) end
rows["Graph::size"] = function() assert.equal(4, graph(CHAIN):size()) end
rows["Graph::_setParams"] = function()
  local g = graph("elemwise_add(w, s)"):set_params(
    { w = sg.Tensor.new({ 1 }, "int8", 4) },
    { s = sg.Tensor.new({ 1 }) }
  )
  assert.same({ 4, false, true }, { g.inputs[1].tensor[1], g.inputs[1].is_aux, g.inputs[2].is_aux })
end
rows["Graph::_setPassResource"] = function() assert.equal(6, #sg.Graph.new():alloc_arg("w", { 2, 3 }).tensor) end
rows["Graph::inputs"] = function() assert.equal("x f_weight f_bias", names(graph("x -> f=FullyConnected").inputs)) end
rows["Graph::outputs"] = function()
  local g = graph(CHAIN)
  assert.equal("c_output a_output", names(g:set_outputs({ g.outputs[1], g:get_node("a") }).outputs))
end
rows["Graph::attrs"] = function() assert.same({ mxnet_version = { "int", 10901 } }, graph(CHAIN).attrs) end
rows["Node::op"] = function()
  local node = graph("a=_Plus(x, y)"):get_node(3)
  assert.same({ "elemwise_add", "a" }, { node.op, node.name })
end
rows["Node::attrs"] = function()
  local node = graph("x -> a=Pooling"):get_node("a"):set_attr("kernel", { 2, 2 })
  assert.same({ { kernel = "(2, 2)" }, { 2, 2 } }, { node.attrs, node:param("kernel") })
end
rows["Node::inputs"] = function()
  local g = graph(CHAIN)
  assert.equal("x", names(g:get_node("c"):set_input(1, g.inputs[1]).inputs))
end
rows["Node::outputs"] = function()
  local g = graph(CHAIN)
  g:get_node("c"):set_input(1, g:get_node("a"))
  local consumers = g:get_node("a").outputs[1].consumers
  assert.same({ "b c", 1 }, { names({ consumers[1].node, consumers[2].node }), consumers[2].position })
end
rows["Node::subgraphs"] = function()
  local g = run({ supported_ops = { "exp", "log" } }).graph
  local body = g:get_node("subgraph_0").bodies[1]:copy()
  g:get_node("subgraph_0"):set_body(1, body:set_outputs({ body:get_node("a") }))
  assert.same_graph(graph("x:[2,3] -> a=exp -> c=sin"), g:inline())
end
rows["Node::tensor"] = function()
  local tensor = sg.Tensor.new({ 2, 3 }, "float32", 1)
  assert.equal(tensor, graph(CHAIN):set_params({ x = tensor }):get_node("x").outputs[1].tensor)
end
for method, is_aux in pairs({ alloc_arg = false, alloc_aux = true }) do
  rows["Node::" .. method] = function()
    local g = sg.Graph.new()
    local node = g:add_node("w", "null")
    local value = g[method](g, "w", { 2 }, "int32")
    assert.equal(node, value.node)
    assert.same({ { 0, 0 }, "int32", is_aux }, { value.tensor:to_table(), value.dtype, value.is_aux })
  end
end
rows.NodeEntry = function()
  local value = graph("x -> s=split{num_outputs=2}; a=exp(s.2)"):get_node("a").inputs[1]
  assert.same({ "s", 2 }, { value.node.name, value.index })
end

local function scale_body() return { name = "Scale", inputs = { "data", "gamma" }, outputs = { "output", "mask" } } end

rows.MXNET_REGISTER_OP_PROPERTY = function()
  assert.is_nil(sg.find_op("Scale"))
  assert.equal(sg.op("Scale"), sg.find_op("Scale"))
end
rows["OperatorPropertyReg::name"] = function() assert.equal("Concat", sg.op("concat").name) end
for method, field in pairs({ describe = "description", set_return_type = "return_type" }) do
  rows["OperatorPropertyReg::" .. method] = function()
    local op = sg.op("Scale")
    assert.equal("text", op[method](op, "text")[field])
  end
  rows["OperatorPropertyReg::" .. field] = function() assert.is_nil(sg.op("Scale")[field]) end
end
rows["OperatorPropertyReg::add_argument"] = function()
  sg.op("Scale"):add_argument("axis", "int, optional, default='1'", "The axis.")
  assert.equal(1, graph("x -> a=Scale"):get_node("a"):param("axis"))
end
rows["OperatorPropertyReg::add_arguments"] = function()
  sg.op("Scale"):add_arguments({ { name = "axis", type = "int" }, { name = "mode", type = "{'a', 'b'}" } })
  assert.same({ "node 'a' (Scale): expected mode to be {'a', 'b'}, got 'c'" }, graph("x -> a=Scale{mode=c}"):check())
end
rows["OperatorPropertyReg::arguments"] = function()
  local op = sg.op("Scale"):add_argument("axis", "int", "The axis.", { default = 1 })
  assert.same(
    { { name = "axis", type = "int", description = "The axis.", default = 1, required = false } },
    op.arguments
  )
end
rows["OperatorPropertyReg::set_body"] = function()
  sg.op("Scale"):set_body(scale_body)
  local g = graph("x -> a=Scale")
  assert.same({ "x a_gamma", "a_output0 a_output1" }, { names(g.inputs), names(g.outputs) })
end
rows["OperatorPropertyReg::body"] = function() assert.equal(scale_body, sg.op("Scale"):set_body(scale_body).body) end
rows["OperatorPropertyReg::check_name"] = function()
  assert.equal(sg.op("Scale"), sg.op("Scale"):set_body(scale_body):check_name())
  assert.error_matches(function() sg.op("Other"):set_body(scale_body):check_name() end, "got 'Scale'")
end
rows["OperatorPropertyReg::set_key_var_num_args"] = function()
  sg.op("Sum"):set_key_var_num_args("count")
  assert.same({ count = "3" }, graph("a=Sum(x, y, z)"):get_node("a").attrs)
end
rows["OperatorPropertyReg::key_var_num_args"] = function() assert.equal("num_args", sg.op("Concat").key_var_num_args) end
rows.NNVM_REGISTER_OP_GROUP = function() assert.equal(sg.op_group("mine"), sg.op_group("@mine")) end
rows["OpGroup::group_name"] = function() assert.equal("mine", sg.op_group("mine").group_name) end
rows["OpGroup::set_attr"] = function()
  sg.op_group("elementwise"):set_attr("cost", 2)
  assert.equal(2, sg.op("relu"):get_attr("cost"))
end
rows["Op::include"] = function()
  sg.op("log"):include("mine")
  assert.partitioned({ { "b" } }, run({ supported_ops = { "@mine" } }))
end
rows["Op::set_attr"] = function()
  assert.equal(3, sg.op("log"):set_attr("cost", 3, 11):set_attr("cost", 2):get_attr("cost"))
end
rows["Op::add_alias"] = function()
  sg.op("log"):add_alias("ln")
  assert.partitioned({ { "b" } }, run({ supported_ops = { "ln" } }))
end

rows.MXBuildSubgraphByOpNames = function()
  local g = graph("a=elemwise_add(x, x) -> b=sin")
  local built = testing.build_subgraph_by_op_names(g, "default", { "elemwise_add", "Unknown" })
  assert.equal("x x", names(built:get_node("default_0").inputs))
  assert.same_graph(g, testing.build_subgraph_by_op_names(g, "default", {}))
end
rows.MXSetSubgraphPropertyOpNames = function()
  testing.set_op_names("p", { "log" })
  new_partitioner():set_supported_ops("s", is_exp)
  testing.set_op_names_v2("p", { "sin" })
  assert.partitioned({ { "b" } }, run("p"))
end
rows.MXRemoveSubgraphPropertyOpNames = function()
  testing.set_op_names("default", { "log" })
  testing.remove_op_names("default")
  assert.partitioned({}, run("default"))
end
rows.MXSetSubgraphPropertyOpNamesV2 = function()
  local p = new_partitioner():set_supported_ops("s", is_exp)
  testing.set_op_names_v2("p", { "sin" })
  assert.same({ op_names = { "sin" } }, p.attrs_map.s)
  assert.partitioned({ { "c" } }, run(p))
end
rows.MXRemoveSubgraphPropertyOpNamesV2 = function()
  new_partitioner():set_supported_ops("s", is_exp)
  testing.set_op_names_v2("p", { "sin" })
  testing.remove_op_names_v2("p")
  assert.partitioned({ { "a" } }, run("p"))
end
rows.MXGetEnv = function() assert.same({ os.getenv("PATH") }, { testing.get_env("PATH"), testing.get_env("SG_UNSET") }) end
rows.MXSetEnv = function()
  testing.set_env("SG_PROBE", "é")
  assert.equal("é", os.getenv("SG_PROBE"))
  testing.set_env("SG_PROBE", nil)
  assert.is_nil(os.getenv("SG_PROBE"))
end
rows.MXNET_SUBGRAPH_BACKEND = function()
  local folder = files.folder()
  folder:write("g.json", graph(CHAIN):to_string())
  local off = folder:shell("SGENGINE_BACKEND=NONE SGENGINE_VERBOSE=1 sgengine run myProp g.json")
  folder:remove()
  assert.equal(graph(CHAIN):to_string(), off.out)
  assert.matches(
    "SGENGINE_BACKEND=NONE turned partitioning off.\nSGENGINE_VERBOSE=1 stands for -v.\n",
    off.err,
    1,
    true
  )
end

describe("the counterpart of", function()
  before_each(sg.reset)
  for name in files.read("docs/from-mxnet.md"):gmatch("\n| `(.-)`") do
    it(name .. " works", assert(rows[name], "the page has a row without a case: " .. name))
  end
end)
