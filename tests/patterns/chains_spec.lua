local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local names = require("support.graphs").names
local sg = require("sgengine")

local PATTERN = {
  { "exp" },
  { "sin", optional = true, as = "sine" },
  { "elemwise_add", "elemwise_sub", optional = true, chain_first = true },
  { "@activation", optional = true, where = function(node) return not node:is("tanh"), "no tanh" end },
}

local function match(text, fields)
  fields = fields or {}
  fields.patterns = fields.patterns or { PATTERN }
  return sg.partition(graph(text), fields)
end

describe("a pattern", function()
  it("takes its longest match, and names its nodes", function()
    local result = match("x -> a=exp -> b=sin -> c=relu -> d=exp -> e=relu -> f=exp -> g=tanh")
    assert.partitioned({ { "a", "b", "c" }, { "d", "e" }, { "f" } }, result)
    assert.same({ "b", {} }, { result.subgraphs[1].match.sine.name, result.subgraphs[2].match })
  end)

  it("wins over an earlier one that is shorter, and may start with an optional step", function()
    local patterns = { { { "exp" } }, { { "cos", optional = true }, { "exp" }, { "sin" } } }
    local result = match("x -> a=cos -> b=exp -> c=sin -> d=exp -> e=sin -> f=cos -> g=exp", { patterns = patterns })
    assert.partitioned({ { "a", "b", "c" }, { "d", "e" }, { "g" } }, result)
    assert.refused({ node = "f", reason = "not_selected", detail = "no pattern matches" }, result)
  end)

  it("blames no cycle for a node that it would not have taken", function()
    local result = match("x -> a=exp -> cos -> m=elemwise_mul(a)")
    assert.refused({ node = "m", reason = "not_selected" }, result)
  end)

  it("stops at a value that has another reader, or is an output", function()
    assert.partitioned({ { "a" } }, match("x -> a=exp -> sin; cos(a)"))
    assert.partitioned({ { "a" } }, match("x -> a=exp -> b=sin; return a, b"))
    assert.partitioned({ { "a" } }, match("x -> a=exp -> elemwise_add(a)"))
  end)

  it("falls back to a shorter match if a node is taken or does not fit", function()
    assert.partitioned({ { "a", "c", "d" }, { "b" } }, match("a=exp(x); b=exp(y); c=elemwise_add(a, b) -> d=relu"))
    local result =
      match("x -> a=exp -> b=sin -> c=cos", { patterns = { { { "exp" }, { "sin" }, { "cos" } } }, max_cost = 2 })
    assert.refused({ node = "a", reason = "filtered" }, result)
  end)

  it(
    "gives the reason of `where`",
    function()
      assert.refused({ node = "a", detail = "no tanh" }, match("x -> a=tanh", { patterns = { { PATTERN[4] } } }))
    end
  )

  it("tells a node why it could not go on a chain", function()
    assert.refused({ node = "b", detail = "no tanh" }, match("x -> exp -> b=tanh"))
    assert.refused({ node = "b", detail = "another reader" }, match("x -> a=exp -> b=sin; cos(a)"))
    assert.refused({ node = "b", detail = "a bound" }, match("x -> a=exp -> b=sin", { max_cost = 1 }))
  end)

  it("puts the chain first in a commutative operator, which inlining undoes", function()
    local text = "a=exp(x); b=elemwise_add(y, a)"
    local saved = sg.Graph.from_string(match(text, { op = "_fused" }).graph:to_string())
    assert.same_graph(graph(text), sg.Graph.from_string(match(text).graph:to_string()):inline())
    assert.equal("x y", names(saved.outputs[1].node.inputs))
    assert.equal("a_output y", names(saved.outputs[1].node.bodies[1]:get_node("b").inputs))
    assert.same_graph(graph(text), saved:inline())
    assert.same_graph(graph(text), match(text, { review_subgraph = function() return false end }).graph)
  end)

  it("never swaps the inputs of another operator", function()
    assert.partitioned({ { "a" } }, match("a=exp(x); b=elemwise_sub(y, a)"))
    assert.partitioned({ { "a", "b" } }, match("a=exp(x); b=elemwise_sub(a, y)"))
  end)

  it("matches across nodes that keep_together has brought along", function()
    local function groups(g) return { { g:get_node("a"), g:get_node("b"), g:get_node("d") } } end
    assert.partitioned(
      { { "d", "a", "b", "c" } },
      match("x -> d=cos -> a=exp -> b=sin -> c=relu", { keep_together = groups })
    )
  end)

  it("is checked, and its misspelt operators draw a warning", function()
    assert.matches("each a list of steps", message_of(match, "x", { patterns = { { "exp" } } }))
    assert.matches("did you mean 'optional'", message_of(match, "x", { patterns = { { { "exp", optinal = true } } } }))
    assert.matches("'Exp' in patterns", match("x -> exp", { patterns = { { { "Exp" } } } }).warnings[1])
  end)
end)
