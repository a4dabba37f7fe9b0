-- tests/conformance/test_corners.py runs such graphs in MXNet.
local cjson = require("cjson")
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

-- A loop over x whose body has the variables p (a row), q (its state) and r.
local function loop_around(body, outer)
  local symbol = graph(outer or "x:[5,2] -> e=exp; L=_foreach(e, s:[2], z:[2])"):to_json()
  local node = symbol.nodes[#symbol.nodes]
  node.subgraphs = { type(body) == "string" and graph(body):to_json() or body:to_json() }
  node.attrs = { num_args = "4", num_outputs = "1", num_out_data = "0" }
  node.attrs.in_data_locs, node.attrs.in_state_locs, node.attrs.remain_locs = "[0]", "[1]", "[2]"
  return sg.Graph.from_json(symbol)
end

local BODY = "p -> a=exp -> U=Concat(q); b=elemwise_add(a, r); V=Concat(U, b)"
local OPS = { "exp", "elemwise_add" }

describe("recurse", function()
  it("partitions a body, and its lists follow the new order of its variables", function()
    local g = loop_around(BODY)
    local result = sg.partition(g, { supported_ops = OPS }, { form = "functions" })
    local saved = sg.Graph.from_string(result.graph:to_string())
    assert.partitioned({ { "e" }, { "a", "b" } }, result)
    assert.same({ "[2]", "[1]" }, { saved:get_node("L").attrs.in_state_locs, saved:get_node("L").attrs.remain_locs })
    assert.equal(g:to_string(), saved:inline():to_string())
  end)

  it("offers the nodes that `bodies` gives, with their shapes, and makes a selector for each graph", function()
    local g, seen = loop_around("p -> a=exp -> b=elemwise_add(q) -> c=elemwise_add(r)"), {}
    local function select(node) return node.outputs[1].shape[1] == 2 and node:is("exp") end
    local result = sg.partition(g, {
      create_selector = function(each)
        seen[#seen + 1] = each
        return { select = select }
      end,
    })
    assert.is_true(seen[1] == g and seen[2] == g:get_node("L").bodies[1] and #seen == 2)
    assert.equal(seen[2]:get_node("a"), result.subgraphs[1].nodes[1])
  end)

  it("reports where a node lies, through nested bodies and several strategies", function()
    local g = loop_around(loop_around(BODY, "p -> f=exp; M=_foreach(f, q, r)"))
    local p = sg.partitioner("p"):add_strategy("one", { supported_ops = OPS })
    local result = sg.partition(g, p:add_strategy("two", { supported_ops = { "Concat", "_CachedOp" } }))
    assert.partitioned({ one = { { "e" }, { "f" }, { "a", "b" } }, two = { { "U", "V" } } }, result)
    local report = result:report()
    assert.same({ { 4, 4 }, { 0, 0 } }, { report.subgraphs[4].within, report.subgraphs[4].bodies })
    assert.same({ "V", { 4, 4 }, "p_3" }, { report.nodes[8].name, report.nodes[8].within, report.nodes[8].subgraph })
    assert.same({ 0, 1, 2 }, { result.subgraphs[1].id, result.subgraphs[2].id, result.subgraphs[3].id })
  end)

  it("can be turned off", function()
    local result = sg.partition(loop_around(BODY), { supported_ops = OPS, recurse = false })
    assert.partitioned({ { "e" } }, result)
    assert.refused({ node = "a", detail = "recurse off" }, result)
  end)

  it("leaves the body of a loop that is taken whole, unless that is rejected", function()
    local fields = { supported_ops = { "exp", "_foreach" } }
    local whole = sg.partition(loop_around(BODY), fields)
    assert.partitioned({ { "e", "L" } }, whole)
    assert.same({ "U", "subgraph_0" }, { whole:report().nodes[4].name, whole:report().nodes[4].subgraph })
    fields.review_subgraph = function(subgraph) return #subgraph.nodes == 1 end
    assert.partitioned({ { "a" } }, sg.partition(loop_around(BODY), fields))
  end)

  it(
    "counts the subgraphs of all bodies against max_count",
    function()
      assert.partitioned({ { "a", "b" } }, sg.partition(loop_around(BODY), { supported_ops = OPS, max_count = 1 }))
    end
  )

  it("follows nodes through a pass that replaces a body", function()
    local p = sg.partitioner("p"):add_pass("edit", function(g)
      local body = g:get_node("L").bodies[1]:copy()
      body:replace(body:get_node("a"), body:add_node("n", "exp", { body.inputs[1] }))
      g:get_node("L"):set_body(1, body)
    end)
    local result = sg.partition(loop_around(BODY), p:add_strategy("s", { supported_ops = OPS }))
    local added = result:report().nodes[7]
    assert.refused({ node = "a", reason = "removed" }, result)
    assert.same({ "n", cjson.null, "p_1" }, { added.name, added.id, added.subgraph })
  end)
end)
