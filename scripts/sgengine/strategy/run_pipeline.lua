-- Runs a pipeline: it chooses a stage for each node, and makes a subgraph of each stage, or as few as it can.
local Pricer = require("sgengine.cost.pricer")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local measures = require("sgengine.cost.measures")
local run_strategy = require("sgengine.strategy.run_strategy")
local schema = require("sgengine.cost.schema")
local stage_members = require("sgengine.strategy.stage_members")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")
local work = require("sgengine.cost.work")

---@class sg.StageProblem: sg.StageMembers
---@field caps number[] for each stage
---@field times (number|false)[] by node; false if it is not staged
---@field memories number[] by node
---@field makes_constant boolean[] by node
---@field transfers number[] by value
---@field weights number[] by value

---@param pricer sg.Pricer
---@return number[] caps for each stage
---@return "listed"|"fewest"|nil mode whether the stages have caps of their own, or there are only as many as it takes
local function caps_of(pricer)
  local given, caps = pricer:setting("max_memory"), {}
  local is_listed = type(given) == "table"
  local count = pricer:number("stages") or is_listed and math.min(#given, schema.MOST_STAGES)
  if not (count or given) then pricer:fail("expected stages or max_memory") end
  if is_listed and (fields.list_fault("", given) or #given ~= count or count == 0) then
    pricer:fail(("expected max_memory to be a number or a list of %d, one for each stage"):format(math.max(1, count or 1)))
  end
  for stage = 1, count or schema.MOST_STAGES do
    caps[stage] = given or math.huge
    if is_listed then caps[stage] = given[stage] end
    local fault = schema.number_fault("max_memory", caps[stage])
    if fault then pricer:fail(fault) end
  end
  return caps, is_listed and "listed" or not count and "fewest" or nil
end

---@param pricer sg.Pricer
---@param is_staged boolean[]
---@param is_capped boolean without a cap, a size that is not known does no harm
---@return number[] memories by node
---@return number[] weights by value
local function memory_of(pricer, is_staged, is_capped)
  local memories = pricer.rates.memory_of and pricer:ask_nodes("memory_of", is_staged) or {}
  local weights, is_constant = {}, pricer.measures.is_constant
  local counts_bodies = is_capped and not pricer.rates.memory_of and core.has_bodies(pricer.graph)
  for position = 1, #is_staged do
    memories[position] = memories[position] or 0
    if counts_bodies and is_staged[position] then
      memories[position] = measures.held_in_bodies(assert(pricer.graph:get_node(position)))
    end
  end
  local reads_weights = {} -- A constant that a group has brought along is the weight, and not what it is made of.
  for position, makes_constant in ipairs(pricer.measures.makes_constant) do
    reads_weights[position] = is_staged[position] and not makes_constant
  end
  for position, is_touched in ipairs(core.touched_values(pricer.graph, reads_weights)) do
    local counts = is_capped and is_touched and is_constant[position] and not pricer.rates.memory_of
    weights[position] = counts and pricer:bytes(position) or 0
  end
  return memories, weights
end

---@param numbers number[]
---@return number total
---@return number largest
local function sum_up(numbers)
  local total, largest = 0, 0
  for _, number in ipairs(numbers) do
    total, largest = total + number, math.max(largest, number)
  end
  return total, largest
end

---The search can miss a split that fits, so only these two counts prove that there is none.
---@param problem sg.StageProblem
---@param at_blocks boolean
---@return string
local function why_no_fit(problem, at_blocks)
  local room, most_room = sum_up(problem.caps)
  local of_nodes, largest_node = sum_up(problem.memories)
  local of_weights, largest_weight = sum_up(problem.weights)
  local largest, size = math.max(largest_node, largest_weight), terminal.size
  if largest > most_room then
    return ("no split fits max_memory: one node needs %s, and a stage has %s"):format(size(largest), size(most_room))
  end
  if of_nodes + of_weights > room then
    local message = "no split fits max_memory: the model needs %s, and the stages have %s"
    return message:format(size(of_nodes + of_weights), size(room))
  end
  if at_blocks then return "no split between blocks fits max_memory; each stage needs room for whole blocks" end
  return "found no split that fits max_memory; more stages or more memory may"
end

---@param pricer sg.Pricer
---@param members sg.StageMembers
---@param caps number[]
---@return sg.StageProblem
local function problem_of(pricer, members, caps)
  local is_taken = members.is_taken
  local problem = tables.merge({ caps = caps, makes_constant = pricer.measures.makes_constant }, members)
  problem.times, problem.transfers = pricer:times(is_taken), pricer:transfers(is_taken)
  problem.memories, problem.weights = memory_of(pricer, is_taken, math.min(table.unpack(caps)) < math.huge)
  for position, is_staged in ipairs(members.leaves_some and members.is_staged or {}) do
    problem.times[position] = problem.times[position] or is_staged and 0
  end
  return problem
end

---@class sg.StageSplit
---@field choice userdata
---@field totals { load: number, memory: number, node_count: integer, region_count: integer? }[]
---@field lower_bound number

---@param run sg.core.Run
---@param problem sg.StageProblem
---@param count integer of the stages to use
---@return sg.StageSplit? split nil if it has found none that fits
local function split_into(run, problem, count)
  local fewer = tables.with(problem, { caps = table.move(problem.caps, 1, count, 1, {}) })
  local choice, totals, lower_bound, fits = core.choose_stages(run, fewer)
  return fits and { choice = choice, totals = totals, lower_bound = lower_bound } or nil
end

---@param run sg.core.Run
---@param problem sg.StageProblem
---@return sg.StageSplit?
local function split_into_fewest(run, problem)
  local most, needed = #problem.caps, sum_up(problem.memories) + sum_up(problem.weights)
  local least = math.max(1, math.ceil(math.min(most, needed / problem.caps[1])))
  local count, found = least, split_into(run, problem, least)
  while not found and count < most do
    least, count = count + 1, math.min(most, 2 * count)
    found = split_into(run, problem, count)
  end
  while found and least < count do
    local middle = (least + count) // 2
    local fewer = split_into(run, problem, middle)
    if fewer then
      found, count = fewer, middle
    else
      least = middle + 1
    end
  end
  return found
end

---@param name string
---@param split sg.StageSplit
---@param keeps_numbers boolean whether a stage that stays empty keeps its number, which then tells its cap
---@return sg.Estimate estimate with the name of each stage's first subgraph
---@return string[] names of all subgraphs
local function estimate_of(name, split, keeps_numbers)
  local estimate = { name = name, seconds = 0, lower_bound = split.lower_bound, loads = {}, memories = {}, subgraphs = {} }
  local names = {}
  for stage, total in ipairs(split.totals) do
    if total.node_count > 0 then
      local own = ("%s_%d"):format(name, keeps_numbers and stage - 1 or #estimate.loads)
      for region = 0, (total.region_count or 1) - 1 do
        names[#names + 1] = region == 0 and own or ("%s_%d"):format(own, region)
      end
      table.insert(estimate.subgraphs, own)
      table.insert(estimate.loads, total.load)
      table.insert(estimate.memories, total.memory)
      estimate.seconds = math.max(estimate.seconds, total.load)
    end
  end
  return estimate, names
end

---@param run sg.core.Run
---@param strategy sg.Strategy
---@param pricer sg.Pricer
---@return { choice: userdata, estimate: sg.Estimate, names: string[] }
local function choose_stages(run, strategy, pricer)
  if pricer.graph.entries[2] then pricer:fail("expected a model with one entry, as each would need stages of its own") end
  local cut_at = pricer:setting("cut_at")
  local fault = schema.cut_at_fault(cut_at)
  if fault then pricer:fail(fault) end
  local caps, mode = caps_of(pricer)
  local problem = problem_of(pricer, stage_members(run, strategy, pricer), caps)
  local split
  if mode == "fewest" then split = split_into_fewest(run, problem) else split = split_into(run, problem, #caps) end
  if not split then return pricer:fail(why_no_fit(problem, cut_at == "blocks")) --[[@as any]] end
  -- The search takes the host's nodes for a stage's own, so its bound is none for the true loads.
  if problem.leaves_some then
    split.lower_bound = sum_up(tables.map(problem.times, function(time) return time or 0 end)) / #split.totals
  end
  local estimate, names = estimate_of(strategy.name, split, mode == "listed")
  if math.min(table.unpack(caps)) == math.huge and not pricer.rates.memory_of then estimate.memories = nil end
  return { choice = split.choice, estimate = estimate, names = names }
end

---@param run sg.core.Run
---@param strategy sg.Strategy
---@param options table
---@return string[] warnings
return function(run, strategy, options)
  local title, graph = ("pipeline '%s'"):format(strategy.name), run:graph()
  local pricer = Pricer.new(title, assert(strategy.pipeline), work.measures(run, graph), options)
  local found = core.call_read_only(graph, function() return choose_stages(run, strategy, pricer) end)
  local stages = tables.merge({ choice = found.choice, names = found.names }, strategy)
  local warnings = tables.append(pricer:warnings(), (run_strategy(run, stages, options)))
  -- A review may have renamed or rejected them.
  local made = tables.filter(run:subgraphs(), function(subgraph) return subgraph.strategy == strategy.name end)
  if #made ~= #found.names then
    return tables.append(warnings, { title .. ": there is no estimate, as a stage was rejected" })
  end
  local final = {}
  for position, name in ipairs(found.names) do
    final[name] = made[position].name
  end
  found.estimate.subgraphs = tables.map(found.estimate.subgraphs, function(name) return final[name] end)
  table.insert(work.estimates(run), found.estimate)
  return warnings
end
