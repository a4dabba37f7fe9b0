local cjson = require("cjson")
local files = require("support.files")
local graph = require("sgengine.busted").graph
local graphs = require("support.graphs")
local message_of = require("support.errors").message_of
local random = require("support.random")
local sg = require("sgengine")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 150
local DETOUR = "x -> conv3=exp -> pool1=Pooling; add2=elemwise_add(conv3, pool1)"

local function refuse_pooling(node) return not node:is("Pooling"), "kernel too large" end

local function run(g, strategy)
  local partition = require("sgengine.strategy.job")
  local job = partition.prepare(strategy)
  local result, history = require("sgengine.api.result").of(g, job)
  return result, history, job
end

describe("result:explain", function()
  local result = sg.partition(graph(DETOUR), { supported_ops = refuse_pooling })

  it(
    "gives the path that forces a split",
    function()
      assert.equal(
        [[
add2 (elemwise_add, id 3) is in subgraph_1, of strategy 'default'
  its neighbour conv3 is in subgraph_0, as joining them would make a cycle:
    conv3 -> pool1 (Pooling: kernel too large) -> add2]],
        result:explain("add2")
      )
    end
  )

  it("gives each strategy's refusal in its own words", function()
    local p = sg.partitioner("p"):add_strategy("one", { supported_ops = refuse_pooling })
    assert.equal(
      [[
pool1 (Pooling, id 2) is left out
  'one' refused it: unsupported: kernel too large
  'two' refused it: too_small: its subgraph is under min_cost]],
      sg.partition(graph(DETOUR), p:add_strategy("two", { supported_ops = { "Pooling" }, min_cost = 2 }))
      :explain("pool1")
    )
  end)

  it("takes a node, an id, a glob or a subgraph's name, and suggests a spelling", function()
    for _, query in ipairs({
      result.subgraphs[2].nodes[1],
      3,
      "3",
      "a?d*",
      "subgraph_1",
      "sub*1",
      result.graph.outputs[1].node,
    }) do
      assert.equal(result:explain("add2"), result:explain(query))
    end
    assert.matches("is an input of the model", result:explain("x"))
    assert.matches(
      "no node is called 'pol1'; did you mean 'pool1'?",
      message_of(result.explain, result, "pol1"),
      1,
      true
    )
  end)

  it("lists all the nodes of one name, and shows control characters", function()
    local twins =
      graphs.partition(graphs.sketch("x->a, a->U; heads: U", { a = { name = "n\27" }, U = { name = "n\27" } }))
    assert.matches("^n\\x1b %(relu, id 1%).*\nn\\x1b %(Concat, id 2%)", twins:explain("n\27"))
  end)

  it("names any other cause of a split", function()
    for cause, fields in pairs({
      ["their ids differ"] = { supported_ops = function(node) return true, #node.op end },
      ["would pass max_cost"] = { supported_ops = { "exp", "relu" }, max_cost = 1 },
      ["no pattern holds both"] = { patterns = { { { "exp", "relu" } } } },
    }) do
      assert.matches(cause, sg.partition(graph("x -> a=exp -> b=relu"), fields):explain("a"))
    end
  end)
end)

describe("on random graphs,", function()
  local function check_path(path, symbol, subgraph_of, ends)
    local first, last, leaves = subgraph_of[path[1].id], subgraph_of[path[#path].id], false
    assert(first ~= last and ends[first] and ends[last], "the path has the wrong ends")
    for position = 2, #path do
      local from, to = path[position - 1].id, path[position].id
      local is_step = subgraph_of[from] ~= nil and subgraph_of[from] == subgraph_of[to]
      for _, edge in ipairs(symbol.nodes[to + 1].inputs) do
        is_step = is_step or edge[1] == from
      end
      assert(is_step, "the path has a gap")
      leaves = leaves or not ends[subgraph_of[to] or false]
    end
    assert(leaves, "the path blocks nothing")
  end

  it("every split has a path, which exists and leads through something else", function()
    local count = 0
    for seed = 1, ROUNDS do
      local roll = random.dice(seed)
      local symbol = random.plain_symbol(roll, roll(30))
      local result, history = run(graphs.load(symbol), { supported_ops = function() return roll(4) > 1 end })
      local subgraph_of = {}
      for _, entry in ipairs(result:report().nodes) do
        subgraph_of[entry.id] = entry.subgraph ~= cjson.null and entry.subgraph or nil
      end
      for _, node in ipairs(history:origins()) do
        local facts = require("sgengine.explain.node").facts(history, node)
        assert(facts.strategy or facts.refusals[1], "a node has neither a subgraph nor a refusal")
        for _, split in ipairs(facts.splits) do
          check_path(split.path, symbol, subgraph_of, { [facts.subgraph] = true, [split.subgraph] = true })
          count = count + 1
        end
      end
    end
    assert.is_true(count > ROUNDS)
  end)

  it("advice, when followed, gives the counts that it promised", function()
    local count = 0
    for seed = 1, ROUNDS / 3 do
      local roll = random.dice(seed)
      local symbol, bound = random.plain_symbol(roll, roll(40)), roll(12)
      for id = 2, #symbol.nodes do
        symbol.nodes[id].op = "Op" .. roll(7)
      end
      local function board(ops)
        local p = sg.partitioner("p")
        p:add_strategy("one", { supported_ops = { "Op1", "Op2", table.unpack(ops.one or {}) }, max_cost = bound })
        return p:add_strategy("two", { supported_ops = { "Op3", "_CachedOp", table.unpack(ops.two or {}) } })
      end
      local g = graphs.load(symbol)
      for _, entry in ipairs(require("sgengine.explain.overview").facts(run(g, board({}))).advice) do
        local subgraphs, transfers = sg.partition(g, board({ [entry.strategy] = entry.ops })).subgraphs, 0
        for _, subgraph in ipairs(subgraphs) do
          transfers = transfers + #subgraph.inputs + #subgraph.outputs
        end
        assert.same({ entry.subgraphs, entry.transfers }, { #subgraphs, transfers })
        count = count + 1
      end
    end
    assert.is_true(count > ROUNDS / 3)
  end)
end)

describe("sgengine explain", function()
  local folder
  before_each(function() folder = files.folder() end)
  after_each(function() folder:remove() end)

  local function explain(text, strategy, flags)
    folder:write("g.json", graph(text):to_string())
    folder:write("s.lua", "return " .. (strategy or "{ supported_ops = { 'exp', 'add_n' } }"))
    return folder:shell("sgengine explain s.lua g.json " .. (flags or "")).out
  end

  it(
    "fits the run on one screen, with a set where no single operator helps",
    function()
      assert.equal(
        [[
3 subgraphs, holding 3 of 7 operator nodes (42%)
Work: 3 kFLOPs of 7 kFLOPs in subgraphs (42%); the cos nodes outside have 28%
6 transfers into and out of subgraphs: 24.0 kB
  the largest is cos_1_output, 4.0 kB
Left out:
  2 cos  unsupported: not in supported_ops
  2 sin  unsupported: not in supported_ops
Subgraphs that repeat:
  3 like subgraph_0: exp
Advice:
  support cos and sin: 3 subgraphs become 1, 6 transfers become 2, 57% more of the work
  support cos: 2 more nodes taken, 28% more of the work
  support sin: 2 more nodes taken, 28% more of the work
]],
        explain("x:[1000] -> exp" .. (" -> sin -> cos -> exp"):rep(2))
      )
    end
  )

  it("finds operators that block side by side, and gives the same as data", function()
    local facts = cjson.decode(explain("x -> a=exp -> s=sin; c=cos(a); t=tan(a); add_n(s, c, t)", nil, "--json"))
    assert.same({ { "cos", "sin", "tan" }, 1, 2 }, { facts.advice[1].ops, facts.advice[1].subgraphs, facts.subgraphs })
    local nodes = cjson.decode(explain(DETOUR, "{ supported_ops = { '@elementwise' } }", "--json add2 3 'p*'")).nodes
    assert.same({ 2, "pool1", cjson.null }, { #nodes, nodes[1].splits[1].path[2].name, nodes[2].subgraph })
  end)

  it("says what cannot be advised", function()
    assert.matches(
      "'default' cannot be advised: with patterns",
      explain("x -> exp", "{ patterns = { { { 'exp' } } } }")
    )
    local strict = "{ supported_ops = { 'exp' }, cost_of = function(node) return ({ exp = 1 })[node.op] end }"
    assert.matches("sin could not be tried: ", explain("x -> exp -> sin", strict))
  end)

  it("advises a strategy that takes nothing yet, and never to take less", function()
    local text = explain("x -> exp -> sin -> sin", "{ supported_ops = { 'exp' }, min_cost = 3 }")
    assert.matches("support sin: 0 subgraphs become 1, 0 transfers become 2, 3 nodes taken", text, 1, true)
    local small = "{ supported_ops = { 'exp' }, review_subgraph = function(s) return #s.nodes == 1 end }"
    assert.not_matches("support sin", explain("x -> exp -> sin -> exp", small))
  end)

  it("does not advise a strategy that remembers its last run", function()
    local once = "{ supported_ops = { 'exp' }, review_subgraph = function() N = (N or 0) + 1 return N == 1 end }"
    assert.matches("cannot be advised: a second run gives another result", explain("x -> exp -> sin", once))
  end)

  it("counts apart the subgraphs that touch no data", function()
    local text = explain("x -> shape_array -> exp -> sin -> exp; exp(x)")
    assert.matches("^3 subgraphs, [^\n]*; 2 subgraphs without data\n", text)
    assert.matches("support sin: 3 subgraphs become 2 (with data, 1 become 1)", text, 1, true)
  end)

  it("has colour and progress only on a terminal, and honours NO_COLOR", function()
    explain("x -> exp", "{ supported_ops = function() DONE = DONE or os.execute('sleep ${PAUSE:-0}') return true end }")
    local function on_terminal(setting)
      return folder:shell(setting .. [[ TERM=xterm script -qec '"$SGENGINE" explain s.lua g.json' /dev/null]]).out
    end
    assert.matches("sgengine: partitioning%.%.%. %d+ s\r\27%[K\27%[1m1 subgraph", on_terminal("PAUSE=1.2 NO_COLOR="))
    assert.not_matches("\27%[[%d;]*m", on_terminal("NO_COLOR=1"))
  end)
end)
