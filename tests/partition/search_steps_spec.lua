-- The refinements of engine/grouping/search.c change only the time, so no result shows that one is
-- lost. The count of steps does, and it is the same on every machine.
local graphs = require("support.graphs")
local hard_shapes = require("support.hard_shapes")
local jobs = require("sgengine.strategy.job")

local NODES = 3000

-- A change to the search may move these a little, and then they are recorded again. A count that
-- grows severalfold means that the search has become quadratic on that shape.
local RECORDED = {
  { shape = "chain", list = 5880, selector = 5938 },
  { shape = "ladder", list = 6998, selector = 8998 },
  { shape = "residual", list = 8500, selector = 9500 },
  { shape = "mirror", list = 11995, selector = 11997 },
  { shape = "hub", list = 16979, selector = 18978 },
  { shape = "fan", list = 15002, selector = 15004 },
  { shape = "grid", list = 23613, selector = 30939 },
  { shape = "scatter", list = 45584, selector = 50832 },
  { shape = "weights", list = 16984, selector = 23981 },
  { shape = "stack", list = 14988, selector = 14988 },
  { shape = "gradients", list = 20992, selector = 20994 },
  { shape = "leaves", list = 5996, selector = 5996 },
  { shape = "attention", list = 20994, selector = 20994 },
  { shape = "cache", list = 32685, selector = 34731 },
  { shape = "skips", list = 20334, selector = 23333 },
  { shape = "mask", list = 5994, selector = 8993 },
  { shape = "masks", list = 5992, selector = 35979 },
  { shape = "replicas", list = 0, selector = 15968 },
  { shape = "detour", list = 14994, selector = 14996 },
  { shape = "towers", list = 0, selector = 48813 },
  { shape = "pairs", list = 13997, selector = 20111 },
  { shape = "dense", list = 68274, selector = 70274 },
  { shape = "experts", list = 26194, selector = 27754 },
  { shape = "sizes", list = 22772, selector = 23978 },
  { shape = "decoder", list = 14301, selector = 15901 },
  { shape = "optimizer", list = 22487, selector = 30002 },
}

local function is_supported(node) return node.op ~= "sin" end

local function offer(_, neighbour) return is_supported(neighbour) end

local LIST = { supported_ops = graphs.SUPPORTED }

-- A list never searches for an unsupported neighbour. A selector does, and then refuses it.
local SELECTOR = {
  create_selector = function() return { select = is_supported, select_input = offer, select_output = offer } end,
}

local function steps_of(graph, strategy)
  local _, run = require("sgengine.api.result").of(graph, jobs.prepare(strategy))
  return run:search_steps()
end

describe("the search for cycles", function()
  for _, recorded in ipairs(RECORDED) do
    it("takes the recorded steps on " .. recorded.shape, function()
      local graph = hard_shapes.build(recorded.shape, NODES)
      local taken = { shape = recorded.shape, list = steps_of(graph, LIST), selector = steps_of(graph, SELECTOR) }
      assert.same(recorded, taken)
    end)
  end
end)
