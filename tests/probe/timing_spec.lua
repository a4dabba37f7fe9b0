-- `probe --time` on a device whose times are made up, with the noise that real machines have.
-- The model is a chain of ten nodes, each of which takes the host 1 ms.
local Device = require("sgengine.probe.device")
local files = require("support.files")
local json = require("sgengine.util.json")
local onnx = require("support.onnx")
local probe = require("sgengine.command.probe")
local sg = require("sgengine")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local MS, CALL = 1e-3, 1e-6
local OPS = { "Abs", "Neg", "Exp", "Sin", "Cos", "Erf", "Tanh", "Relu", "Ceil", "Floor" }
local BOARD = [[return require("sgengine").partitioner("board"):add_placement("place", { host = {},
  devices = { { name = "npu", max_cost = %d, supported_ops = function(node) return node.op ~= "%s" end } } })]]

local function write_model(folder, board)
  local nodes, shapes = {}, { x = { shape = { 1, 2 } } }
  for position, op in ipairs(OPS) do
    nodes[position] = onnx.node(("%s = %s %s"):format(op, op, OPS[position - 1] or "x")) .. onnx.bytes(3, op)
    shapes[op] = { seconds = (board.recorded_ms or 1) * MS }
  end
  local weights
  if board.has_weight then
    weights = { onnx.tensor("q", 1, onnx.bytes(9, "\0\0\0\0")), onnx.tensor("s", 1, onnx.bytes(9, "\0\0\0\0")) }
    nodes[10], shapes.w = onnx.node("w = DequantizeLinear q s") .. onnx.bytes(3, "w"), { seconds = 0 }
    nodes[11] = onnx.node("Floor = Add Ceil w") .. onnx.bytes(3, "Floor")
  end
  folder:write("m.onnx", onnx.simple(nodes, "Floor", weights))
  folder:write("host.json", json.encode(shapes))
end

local function sample_of(part, board)
  local sample = { device = CALL, host = CALL, bytes = 1e3 }
  for _, node in ipairs(part.place.nodes) do
    sample.device = sample.device + (board.ms[node.op] or board.ms[1]) * MS
    sample.host = sample.host + MS
  end
  if #part.place.nodes == 1 and part.place.nodes[1].op == "Abs" then sample.device, sample.host = CALL, CALL end
  sample.both = sample.device + sample.host
  return sample
end

local function mock_device(board, asked)
  local device = setmetatable({ calls = 0, trial = 0, folder = board.folder.path, folder_count = 0 }, Device)
  function device.ask(_, ask, part)
    if ask == "host_profile" then return { seconds = board.profile or {}, total = 10 * MS } end
    if ask == "host_time" then return { total = 10 * MS } end
    if ask == "time_split" then
      asked.splits = asked.splits + 1
      return board.fault and { fault = board.fault } or { split = (board.split_ms or 0) * MS, host = 10 * MS }
    end
    if ask ~= "time" then return { trials = 1 } end
    local sample, name = sample_of(part, board), #part.place.nodes == 1 and part.place.nodes[1].op or #part.place.nodes
    asked[name] = (asked[name] or 0) + 1
    if board.noise then board.noise(sample, name, asked[name], part) end
    return sample
  end

  return device
end

describe("probe --time", function()
  local folder
  before_each(function()
    folder = files.folder()
    stub(terminal, "write")
  end)
  after_each(function()
    terminal.write:revert()
    folder:remove()
  end)

  -- Gives the sizes of the placement's pieces, its estimate, the device's times, and how often what was timed.
  local function place(board)
    write_model(folder, board)
    folder:write("board.lua", BOARD:format(board.max_cost or 99, board.refuses or ""))
    local at, asked, new = folder.path .. "/", { splits = 0 }, Device.new
    Device.new = function() return mock_device(tables.with(board, { folder = folder }), asked) end
    local request = { strategy = at .. "board.lua", graphs = { at .. "m.onnx" }, values = {} }
    request.shapes_file = at .. "host.json"
    tables.merge(request, { time = true, output = at .. "device.json", ops = {}, shapes = {}, dims = {}, dtypes = {} })
    local ok, fault = pcall(probe, request)
    Device.new = new
    assert(ok, fault)
    local graph = sg.load(at .. "m.onnx", { shapes_file = at .. "host.json" })
    local result = sg.partition(graph, at .. "board.lua", { probed = at .. "device.json" })
    local sizes = tables.map(result.subgraphs, function(subgraph) return #subgraph.nodes end)
    return sizes, result:report().estimates[1], json.decode(folder:read("device.json")).times[1], asked
  end

  it("shares a piece's time out as the host was recorded, whatever another profile says", function()
    local sizes, _, times = place({ ms = { 0.5 }, profile = { Exp = 9 * MS, Sin = MS } })
    assert.same({ 10 }, sizes)
    assert.near(0.5 * MS, times.seconds.Exp, 0.1 * MS)
  end)

  it("gives a node its own time if the device is clearly faster at it", function()
    local times = select(3, place({ ms = { 1, Exp = 0.1 } }))
    assert.is_true(times.seconds.Exp < 0.15 * MS)
  end)

  it("does not take a node for fast because the host had a hiccup", function()
    local function noise(sample, name, count)
      if name == "Exp" and count == 1 then sample.host = 9 * MS end
    end
    local times = select(3, place({ ms = { 1, Exp = 0.6 }, noise = noise }))
    assert.equal(times.seconds.Sin, times.seconds.Exp)
  end)

  it("does not give a node more than its share because the host is slow at it alone", function()
    local function noise(sample, name)
      if name == "Exp" then sample.device, sample.host = 3 * MS, 30 * MS end
    end
    local times = select(3, place({ ms = { 1 }, noise = noise }))
    assert.equal(times.seconds.Sin, times.seconds.Exp)
  end)

  it("leaves a node to the host if the piece is faster without it", function()
    assert.same({ 2, 7 }, (place({ ms = { 0.2, Exp = 20 }, split_ms = 2.8 })))
  end)

  it("does not blame a node if the machine has only become calmer", function()
    local function noise(sample, name, count)
      if name == "Exp" then sample.device = 20 * MS end
      if name == 10 and count <= 2 then sample.device = 2 * sample.device end
    end
    local sizes, _, times = place({ ms = { 0.5, Exp = 0.1 }, noise = noise })
    assert.same({ { 10 }, times.seconds.Sin }, { sizes, times.seconds.Exp })
  end)

  it("does not charge a piece for the weights of a later one", function()
    local function noise(sample, _, _, part)
      if #part.place.outputs > 1 then sample.device = 50 * MS end
    end
    local times = select(3, place({ ms = { 0.5 }, refuses = "Cos", has_weight = true, noise = noise }))
    assert.is_true(times.seconds.Abs + times.seconds.Neg + times.seconds.Exp + times.seconds.Sin < 2.1 * MS)
  end)

  it("estimates the whole model at the time that it took, however dear a change of sides is", function()
    local function noise(sample, name)
      if name == 10 then sample.both = 99 * MS end
      sample.bytes, sample.device = 16, sample.device + MS
    end
    assert.near(6 * MS, select(2, place({ ms = { 0.5 }, noise = noise })).seconds, 0.1 * MS)
  end)

  it("does not choose a slower device because the host was recorded in a slow spell", function()
    local sizes, estimate = place({ ms = { 1.3 }, recorded_ms = 1.8 })
    assert.same({}, sizes)
    assert.near(10 * MS, estimate.host_only, 0.1 * MS)
  end)

  it("believes the recording of a much slower host", function()
    local sizes, estimate = place({ ms = { 1.3 }, recorded_ms = 2.2 })
    assert.same({ 10 }, sizes)
    assert.near(22 * MS, estimate.host_only, 0.1 * MS)
  end)

  it("gives up pieces that are slower together than the host alone", function()
    local sizes, _, _, asked = place({ ms = { 0.2 }, refuses = "Cos", split_ms = 15 })
    assert.same({}, sizes)
    assert.is_true(asked.splits > 0)
  end)

  it("gives up the pieces of a device that takes every node, but only some at a time", function()
    assert.same({}, (place({ ms = { 0.01 }, max_cost = 5, split_ms = 12 })))
    assert.same({ 5, 5 }, (place({ ms = { 0.01 }, max_cost = 5, split_ms = 8 })))
  end)

  it("gives up pieces that fail together", function()
    assert.same({}, (place({ ms = { 0.2 }, refuses = "Cos", fault = "the device is full" })))
  end)

  it("adds what the pieces took to the times of a slower host", function()
    local sizes, estimate = place({ ms = { 0.2 }, refuses = "Cos", recorded_ms = 10, split_ms = 15 })
    assert.same({ 4, 5 }, sizes)
    assert.near((14 + 10) * MS, estimate.seconds, 0.1 * MS)
  end)

  it("keeps a user's keys when it times again", function()
    place({ ms = { 0.5 } })
    folder:write("device.json", (folder:read("device.json"):gsub('"launch"', '"note": "rev B", "launch"')))
    local times = select(3, place({ ms = { 0.2 } }))
    assert.same({ "rev B", true }, { times.note, times.seconds.Exp < 0.3 * MS })
  end)

  it("keeps pieces that gain, and then estimates what they took", function()
    local sizes, estimate, _, asked = place({ ms = { 0.2 }, refuses = "Cos", split_ms = 4 })
    assert.same({ { 4, 5 }, 1 }, { sizes, asked.splits })
    assert.near(4 * MS, estimate.seconds, 0.05 * MS)
  end)

  it("takes the whole model, at the time that it had, if a cut does not pay", function()
    local sizes, estimate, _, asked = place({ ms = { 0.2, Floor = 5 }, split_ms = 12 })
    assert.same({ { 10 }, 1 }, { sizes, asked.splits })
    assert.near(6.8 * MS, estimate.seconds, 0.1 * MS)
  end)
end)
