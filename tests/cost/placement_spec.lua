local costs = require("support.costs")
local dice = require("support.random").dice
local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local sg = require("sgengine")
local tables = require("sgengine.util.tables")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 100

local function place(g, devices, host)
  local board = sg.partitioner("board"):add_placement("place",
    { host = host or { time_of = costs.attr("host") }, devices = devices })
  local result = sg.partition(g, board)
  return result, result:report().estimates[1]
end

local function device(name, more)
  local time_of = costs.attr(name)
  local function supports(node) return time_of(node) ~= nil end
  local fields = { name = name, op = name, supported_ops = supports, time_of = time_of, transfer_time = costs.transfer }
  return tables.merge(fields, more or {})
end

local function time_of(model, places)
  local time = costs.transfers(model, places, "npu") + costs.transfers(model, places, "dsp")
  for _, node in ipairs(model.nodes) do
    time = time + node.attrs[places[node.name] or "host"]
  end
  return time
end

local function strategy_of(subgraph) return subgraph.strategy end

describe("a placement", function()
  it("equals brute force with one device and no launch cost", function()
    for seed = 1, ROUNDS do
      local g, best = costs.random_graph(dice(seed), 10), math.huge
      local model = costs.describe(g)
      local function options(node) return { false, node.attrs.npu and "npu" } end
      costs.each_choice(model, options, function(places) best = math.min(best, time_of(model, places)) end)
      local result, estimate = place(g, { device("npu") })
      assert.same({ best, best }, { estimate.seconds, time_of(model, costs.places_in(result, strategy_of)) }, seed)
    end
  end)

  it("tells its true time with launches and two devices, and keeps the graph", function()
    for seed = 1, ROUNDS do
      local g = costs.random_graph(dice(seed), 30)
      local result, estimate = place(g, { device("npu", { launch = 5 }), device("dsp", { launch = 5 }) })
      local time = time_of(costs.describe(g), costs.places_in(result, strategy_of)) + 5 * #result.subgraphs
      assert.equal(time, estimate.seconds, seed)
      assert.is_true(time <= estimate.host_only, seed)
      assert.same_graph(g, result.graph:inline())
    end
  end)

  local HOST = { flops = 1e9 }
  local function npu(more)
    return tables.merge({ name = "npu", supported_ops = { "FullyConnected", "relu" }, flops = 1e12, link = 1e9 },
      more or {})
  end
  local NET = "x:[1,100] -> f=FullyConnected{num_hidden=100} -> s=sin -> r=relu"

  it("goes by rates, and says with the times why a node stays on the host", function()
    local result, estimate = place(graph(NET), { npu({ launch = 1e-6 }) }, HOST)
    assert.partitioned({ npu = { { "f" } } }, result)
    local detail =
    "it takes 0.1 ns here and 100 ns on the host; alone it would add transfers of 800 ns; a launch takes 1 us"
    assert.refused({ node = "r", reason = "not_worth_it", detail = detail }, result)
    assert.refused({ node = "s", reason = "unsupported" }, result)
    assert.near(20e-9 + 200e-9 + 800e-9 + 1e-6, estimate.seconds, 1e-15)
    assert.near(20.2e-6, estimate.host_only, 1e-15)
    assert.near(20.1e-9 + 100e-9 + 1600e-9 + 2e-6, estimate.all_supported, 1e-15)
  end)

  it("counts what a review rejects as the host's", function()
    local _, estimate = place(graph(NET), { npu({ review_subgraph = function() return false end }) }, HOST)
    assert.equal(estimate.host_only, estimate.seconds)
  end)

  it("never splits a kernel", function()
    local g = graph("x -> a=exp{host=9, npu=1} -> b=sin{host=1, npu=3} -> cos{host=1}")
    local free = { transfer_time = function() return 0 end }
    assert.partitioned({ { "a" } }, (place(g, { device("npu", free) })))
    free.kernels = { K = function(op, x) return op.sin(op.exp(x)) end }
    local result = place(g, { device("npu", free) })
    assert.partitioned({ { "a", "b" } }, result)
    assert.equal("K", result.subgraphs[1].kernels[1].name)
  end)

  it("takes the host's times from a file of shapes", function()
    local path, file = os.tmpname(), os.tmpname()
    finally(function() return os.remove(path), os.remove(file) end)
    graph(NET):save(path)
    assert(io.open(file, "w")):write('{ "r_output": { "seconds": 2.5 } }'):close()
    local result, estimate = place(sg.load(path, { shapes_file = file }), { npu() }, HOST)
    assert.partitioned({ { "f" }, { "r" } }, result)
    assert.near(2.5, estimate.host_only, 1e-3)
  end)

  it("follows a strategy, whose subgraphs it leaves alone", function()
    local board = sg.partitioner("board"):add_strategy("first", { supported_ops = { "sin" } })
    board:add_placement("place", { host = HOST, devices = { npu() } })
    assert.partitioned({ first = { { "s" } }, npu = { { "f" } } }, sg.partition(graph(NET), board))
  end)

  it("names the flag for a size that it needs", function()
    local g = graph("x:[n,4] -> Relu", { opset = 17 })
    local message = message_of(place, g, { npu({ supported_ops = { "Relu" } }) }, HOST)
    assert.matches("device 'npu': the size of value 'x' is not known; give n with --dim", message, 1, true)
  end)

  it("refuses wrong fields and answers", function()
    local function fault(more) return message_of(place, graph(NET), { npu(more) }, HOST) end
    assert.matches("device 1: unknown field 'flop'; did you mean 'flops'", fault({ flop = 1 }))
    assert.matches("unknown field 'patterns'", fault({ patterns = {} }))
    assert.matches("expected link to be above 0, got 0", fault({ link = 0 }))
    assert.matches("expected a finite number of 0 or more, got nil\n  in time_of of device 'npu', at node 'f'",
      fault({ time_of = function() end }))
    assert.matches("two devices called 'npu'", message_of(place, graph(NET), { npu(), npu() }, HOST))
    assert.matches("expected flops or time_of", message_of(place, graph(NET), { npu() }, {}))
  end)
end)
