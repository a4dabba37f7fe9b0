-- Whatever Lua code does with the public API, the worst outcome is an error. `make sanitize` is the judge.
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local onnx = require("support.onnx")
local random = require("support.random")
local sg = require("sgengine")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 150
local TEXT = "x:[1,4] -> f=FullyConnected{num_hidden=4} -> n=BatchNorm -> s=sin -> a=elemwise_add(f)"
local OPS = { supported_ops = { "@elementwise", "@normalization" } }

local MEMBERS = {}
for _, members in pairs(require("sgengine.core").types) do
  for _, kind in ipairs({ "methods", "getters" }) do
    for name in pairs(members[kind]) do
      MEMBERS[#MEMBERS + 1] = name ~= "save" and name ~= "print" and name or nil
    end
  end
end
table.sort(MEMBERS)

describe("misuse", function()
  after_each(sg.reset)

  it("by calling anything on anything, with anything, raises at worst", function()
    local nodes = { "a = Add x x", onnx.branches("i = If x", { "t = Sin a" }, "t"), "- y = local:F i -" }
    local successes = 0
    for seed = 1, ROUNDS do
      local roll = random.dice(seed)
      local first = seed % 2 == 0 and graph(TEXT) or sg.Graph.from_string(onnx.simple(nodes, "y"))
      local result = sg.partition(first, OPS)
      local objects = {
        first, result.graph, result.subgraphs[1], first:get_node("a"), first.outputs[1], sg.Tensor.new({ 2 }),
      }
      local plain = {
        0, 1, 2, -1, 2 ^ 40, 0.5, "a", "relu", "null", "num_outputs", "", false, {}, { 1, 2 }, print, OPS,
      }
      local function pick()
        local kind = roll(5)
        return kind <= 2 and objects[roll(#objects)]
          or kind == 3 and { objects[roll(#objects)] }
          or plain[roll(#plain + 1)]
      end
      for _ = 1, 400 do
        local object = objects[roll(#objects)]
        local ok, got = pcall(function()
          local member = object[MEMBERS[roll(#MEMBERS)]]
          if roll(40) == 1 then return sg.partition(object, OPS).subgraphs end
          if member == first.dfs then return end
          return type(member) == "function" and member(roll(9) > 1 and object or pick(), pick(), pick(), pick())
            or member
        end)
        got = ok and (type(got) == "table" and got[roll(#got + 1)] or got)
        if type(got) == "userdata" then
          objects[#objects + 1], successes = got, successes + 1
        end
      end
    end
    assert.is_true(successes > ROUNDS)
  end)

  it("of handles after their graph, their result and sg.reset() is harmless", function()
    sg.op("Mine"):add_argument("k", "int", "", { default = 3 })
    local subgraph = sg.partition(graph("x -> m=Mine"), { supported_ops = { "Mine" }, op = "Holder" }).subgraphs[1]
    local op = sg.op("Mine")
    sg.reset()
    collectgarbage()
    assert.same({ "m", 2 }, { subgraph.nodes[1].name, subgraph:to_graph():size(), subgraph.nodes[1]:param("k") })
    assert.matches("from before sg.reset", message_of(op.describe, op, "words"))
  end)

  for what, case in pairs({
    ["an edit"] = { "read-only", function(node) node:set_attr("a", 1) end },
    ["a yield"] = { "yield", coroutine.yield },
    ["endless nesting"] = { "stack overflow", function(_, g, fields) sg.partition(g, fields) end },
  }) do
    it("by " .. what .. " inside a callback is an error", function()
      local g, fields = graph(TEXT), {}
      function fields.supported_ops(node) case[2](node, g, fields) end

      assert.matches(case[1], message_of(coroutine.wrap(sg.partition), g, fields), 1, true)
      assert.partitioned({ { "n", "s", "a" } }, sg.partition(g, OPS))
    end)
  end

  it("by sg.partition and sg.reset inside a callback changes nothing", function()
    local g = graph(TEXT)
    local function review(subgraph)
      sg.reset()
      return #sg.partition(g, OPS).subgraphs == #sg.partition(subgraph:to_graph(), OPS).subgraphs
    end
    assert.partitioned(
      { { "n", "s", "a" } },
      sg.partition(g, { supported_ops = OPS.supported_ops, review_subgraph = review })
    )
  end)

  it("of another graph's nodes is an error", function()
    local g, other = graph(TEXT), graph(TEXT):get_node("s")
    local function selector()
      return { select = function() return true end, filter = function() return { other } end }
    end
    assert.matches("of this graph", message_of(g.replace, g, g:get_node("s"), other))
    assert.matches("that the filter was given", message_of(sg.partition, g, { create_selector = selector }))
    assert.matches(
      "that it is given",
      message_of(sg.partition, g, { supported_ops = {}, keep_together = function() return { { other } } end })
    )
  end)

  it("by an edit inside a finalizer is an error", function()
    local g, fault = graph(TEXT), nil
    setmetatable({}, { __gc = function() fault = select(2, pcall(g.add_input, g, "y")) end })
    collectgarbage()
    assert.matches("a finalizer cannot change a graph", fault)
  end)

  it("by collecting at every step changes nothing", function()
    local function work() return sg.partition(graph("x:[1,4] -> relu -> sin"), "npu").graph:inline():to_string() end
    local expected, thread = work(), coroutine.create(work)
    debug.sethook(thread, function() collectgarbage("step") end, "cr")
    assert.same({ true, expected }, { coroutine.resume(thread) })
  end)
end)
