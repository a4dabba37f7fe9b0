local cjson = require("cjson")
local files = require("support.files")
local kit = require("sgengine.busted")
local message_of = require("support.errors").message_of
local sg = require("sgengine")

local function gelu(op, x) return 0.5 * x * (1 + op.erf(x / 2)) end

local GELU =
"x -> d=_div_scalar{scalar=2} -> e=erf -> p=_plus_scalar{scalar=1} -> m=elemwise_mul(x) -> h=_mul_scalar{scalar=0.5}"

local function why_not(old, new, pattern, node)
  return kit.why_not(kit.graph((GELU:gsub(old, new))), pattern or gelu, node or "e")
end

describe("why_not", function()
  it("names the match that a node is in",
    function() assert.equal("the pattern matches: d, e, p, m, h", why_not("x", "x")) end)

  it("names the furthest attempt, and the constant that stopped it", function()
    local expected = "the pattern does not match; its closest attempt has d, e, p, m, h\n"
      .. "  expected the number 0.5, got 0.4 in 'h'"
    for _, node in ipairs({ "d", "e", "h" }) do
      assert.equal(expected, why_not("0.5", "0.4", gelu, node))
    end
  end)

  it("names a node that is wrong, in the way, or missing", function()
    assert.matches("expected erf, got node 'e' %(tanh%)$", why_not("erf", "tanh"))
    assert.matches("node 'c' %(_copy%) is in the way: expected erf", why_not("erf", "erf -> c=_copy"))
    assert.matches("ends at node 'm' %(elemwise_mul%) lacks the number 0.5$", why_not(" %-> h=.*", ""))
    assert.matches("expected x to be one value, got the input '.' and the input '.'$", why_not("%(x%)", "(y)"))
  end)

  it("names a reader outside", function()
    assert.matches("the value of node 'e' %(erf%) is also read by node 'n' %(sin%)$", why_not("$", "; n=sin(e)"))
    assert.matches("is an output of the graph$", why_not("$", "; return h, p"))
  end)

  it("gives the reason of a guard, and the attribute that differs", function()
    local guarded = { match = gelu, where = function() return false, "only float16" end }
    assert.matches("its guard refuses it: only float16$", why_not("x", "x", guarded))
    local function last(op, x) return op.softmax(x, { axis = -1 }) end
    assert.matches("is refused: expected axis to be %-1, got 1$", why_not("erf", "softmax{axis=1}", last))
  end)

  it("tells of a match that has won, of a cycle, and of a mistake", function()
    local function pair(op, x) return op.sin(op.sin(x)) end
    assert.matches("node 'b' %(sin%) is taken", kit.why_not(kit.graph("x -> a=sin -> b=sin -> c=sin"), pair, "c"))
    local function leaky(op, x, y)
      local e = op.exp(x)
      return e + y, e
    end
    assert.matches("on a cycle", kit.why_not(kit.graph("e=exp(x) -> sin -> elemwise_add(e)"), leaky, "e"))
    local words = why_not("x", "x", function(op, x) return op.erff(x) end)
    assert.matches("no attempt reaches the node\n  a match would have to end in erff\n.*did you mean 'erf'", words)
  end)

  it("is part of a failed assert.matched", function()
    local g = kit.graph((GELU:gsub("0.5", "0.4")))
    local message = message_of(function() assert.matched({ { "d", "e", "p", "m", "h" } }, g, gelu) end)
    assert.matches("Found: none\nAt h, the pattern does not match.*got 0.4", tostring(message))
  end)

  it("is part of result:explain, and of the command's", function()
    local g = kit.graph((GELU:gsub("0.5", "0.4")))
    assert.matches("pattern 1 of 'default' does not match.*got 0.4",
      sg.partition(g, { patterns = { gelu } }):explain("e"))
    local folder = files.folder()
    finally(function() folder:remove() end)
    folder:write("g.json", g:to_string())
    folder:write("s.lua", "return { kernels = { G = function(op, x) return 0.5 * x * (1 + op.erf(x / 2)) end } }")
    local expected = {
      strategy = "default",
      kernel = "G",
      matches = false,
      nodes = { "d", "e", "p", "m", "h" },
      faults = { "expected the number 0.5, got 0.4 in 'h'" },
    }
    assert.same({ expected }, cjson.decode(folder:shell("sgengine explain --json s.lua g.json e").out).nodes[1].patterns)
  end)
end)
