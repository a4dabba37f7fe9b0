-- Builds a selector from chains of operators. At a seed it looks down the graph for every length at
-- which some pattern matches. The engine may withhold a node, as one that is taken or too large, so the
-- filter keeps the longest match among the nodes that did join.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")

---@class sg.PatternStep
---@field [integer] string operators, aliases and @groups
---@field where? fun(node: sg.Node, options: table, previous: sg.Node?): any, string?
---@field optional? boolean
---@field as? string its key in `subgraph.match`
---@field chain_first? boolean the chain must be the first input; a commutative operator's are swapped

local chains = {}

local only_reader = core.only_reader

local STEP_TYPES = { where = "function", optional = "boolean", as = "string", chain_first = "boolean" }

---@param step any
---@return string? fault
local function step_fault(step)
  if type(step) ~= "table" or step[1] == nil then return 'expected a table of operators, such as { "relu" }' end
  local named = {}
  for key, value in pairs(step) do
    if math.type(key) ~= "integer" or key > #step then
      named[key] = value
    elseif type(value) ~= "string" then
      return "expected an operator's name, got " .. type(value)
    end
  end
  return fields.fault(named, STEP_TYPES)
end

---@param pattern any
---@param number integer its position in `patterns`
---@return string? fault
function chains.fault(pattern, number)
  if type(pattern) == "table" and type(pattern[1]) == "string" then
    return 'expected a list of patterns, each a list of steps, as in { { { "exp" }, { "sin" } } }'
  end
  local fault = fields.list_fault("pattern " .. number, pattern)
  if fault or not pattern[1] then return fault or ("expected pattern %d to have a step"):format(number) end
  for position, step in ipairs(pattern) do
    fault = step_fault(step)
    if fault then return ("step %d of pattern %d: %s"):format(position, number, fault) end
  end
  return nil
end

---The search from one seed. There may be a million, so its tables serve them all.
---@class sg.PatternSearch
---@field options table
---@field chain (sg.Node|false)[] the seed, and each node's only reader...
---@field known integer ...as far as it was looked for
---@field positions integer[] where each of those reads the one before
---@field named table<sg.PatternStep, true>[] the steps that name each one's operator
---@field taken sg.PatternStep[] the step of each node on the way that is being tried
---@field matches sg.PatternStep[][] the first such way of each length...
---@field seeds sg.Node[] ...and the seed that it is for
---@field longest integer
---@field reasons table<sg.Node, string> why a node could not go on some chain; it outlasts the seed

local NO_STEPS = {}

---@param list sg.PatternStep[][]
---@param node sg.Node
---@return table<sg.PatternStep, true> steps that name its operator
local function steps_naming(list, node)
  local steps = {}
  for _, pattern in ipairs(list) do
    for _, step in ipairs(pattern) do
      for _, spelling in ipairs(step) do
        if core.node_is(node, spelling) then steps[step] = true end
      end
    end
  end
  return steps
end

---@param search sg.PatternSearch
---@param step sg.PatternStep
---@param length integer of the chain up to the node
---@return boolean
local function fits(search, step, length)
  local node = search.chain[length] --[[@as sg.Node]]
  if step.chain_first and search.positions[length] > 1 then
    if not core.node_is(node, "@commutative") or node.attrs.__swapped_input__ then return false end
  end
  if not step.where then return true end
  local holds, reason = step.where(node, search.options, search.chain[length - 1] or nil)
  if type(holds) == "string" then core.note_mistake("answer", step.where, holds) end
  if not holds and type(reason) == "string" then search.reasons[node] = reason end
  return holds
end

---Tries the steps from `first` on for the node after the `length` that have matched.
---@param search sg.PatternSearch
---@param steps_of fun(node: sg.Node): table<sg.PatternStep, true>
---@param pattern sg.PatternStep[]
---@param first integer
---@param length integer
local function extend(search, steps_of, pattern, first, length)
  local chain, next_length = search.chain, length + 1
  if pattern[first] and search.known == length then
    local reader, position = only_reader(chain[length] --[[@as sg.Node]])
    chain[next_length], search.positions[next_length], search.known = reader, position or 0, next_length
    search.named[next_length] = reader and steps_of(reader) or NO_STEPS
  end
  for position = first, #pattern do
    local step = pattern[position]
    if
      search.named[next_length][step] and (not (step.where or step.chain_first) or fits(search, step, next_length))
    then
      search.taken[next_length] = step
      extend(search, steps_of, pattern, position + 1, next_length)
    end
    if not step.optional then return end
  end
  if length == 0 or search.seeds[length] == chain[1] then return end
  local match, taken = search.matches[length] or {}, search.taken
  for position = 1, length do
    match[position] = taken[position]
  end
  search.matches[length], search.seeds[length] = match, chain[1]
  if length > search.longest then search.longest = length end
end

---@param search sg.PatternSearch
---@param nodes sg.Node[]
---@return boolean
local function is_whole_match(search, nodes)
  for position = 1, search.longest do
    if nodes[position] ~= search.chain[position] then return false end
  end
  return true
end

---@param search sg.PatternSearch
---@param nodes sg.Node[] that have joined; keep_together may have brought others than the chain's
---@return sg.Node[] kept
---@return integer length of the match
local function keep_longest(search, nodes)
  if is_whole_match(search, nodes) then return nodes, search.longest end
  local is_member, length = {}, 0
  for _, node in ipairs(nodes) do
    is_member[node] = true
  end
  for position = 1, search.longest do
    if not is_member[search.chain[position]] then break end
    if search.seeds[position] == search.chain[1] then length = position end
  end
  if length == search.longest then return nodes, length end
  local kept = {}
  for position = length + 1, search.longest do
    is_member[search.chain[position]] = nil
  end
  for _, node in ipairs(nodes) do
    if is_member[node] then kept[#kept + 1] = node end
  end
  return kept, length
end

---@param search sg.PatternSearch
---@param steps_of fun(node: sg.Node): table<sg.PatternStep, true>
---@param seed sg.Node
---@return string
local function why_unmatched(search, steps_of, seed)
  for position = 1, search.known do
    local reason = search.reasons[search.chain[position]]
    if reason then return reason end
  end
  if search.known > 1 and search.chain[2] == false then return "its value has several readers, or is an output" end
  local producer = seed.inputs[1] and seed.inputs[1].node
  local is_shared = producer and next(steps_of(producer)) and not only_reader(producer)
  return is_shared and "its input has another reader, or is an output" or "no pattern matches here"
end

---@param list sg.PatternStep[][]
---@param options table
---@param is_reserved table<sg.Node, any>
---@return sg.PatternSearch search
---@return fun(node: sg.Node): table<sg.PatternStep, true> steps_of
local function new_search(list, options, is_reserved)
  local by_op, search = {}, { options = options, taken = {}, positions = { 1 }, reasons = {} }
  search.chain, search.named, search.matches, search.seeds = {}, {}, {}, {}
  local function steps_of(node)
    if is_reserved[node] then return NO_STEPS end
    local op = core.variant_key(node)
    if not by_op[op] then by_op[op] = steps_naming(list, node) end
    return by_op[op]
  end
  return search, steps_of
end

---@param search sg.PatternSearch
---@param steps_of fun(node: sg.Node): table<sg.PatternStep, true>
---@param list sg.PatternStep[][]
---@param seed sg.Node
local function search_from(search, steps_of, list, seed)
  search.chain[1], search.named[1], search.known, search.longest = seed, steps_of(seed), 1, 0
  for number = 1, #list do
    extend(search, steps_of, list[number], 1, 0)
  end
end

---@param list sg.PatternStep[][]
---@param options table
---@param graph sg.Graph
---@return sg.Node[][] chains that the selector would take if the engine withheld no node
function chains.find(list, options, graph)
  local found, is_taken = {}, {}
  local search, steps_of = new_search(list, options, is_taken)
  for _, seed in ipairs(graph.nodes) do
    search_from(search, steps_of, list, seed)
    for position = 1, search.longest do
      is_taken[search.chain[position]] = true
    end
    if search.longest > 0 then found[#found + 1] = table.move(search.chain, 1, search.longest, 1, {}) end
  end
  return found
end

---@param list sg.PatternStep[][]
---@param options table
---@param run sg.core.Run
---@param labels table<sg.Node, string> gets the `as` of each matched node
---@param is_reserved table<sg.Node, any> the nodes that no chain may have
---@return sg.Selector
function chains.selector(list, options, run, labels, is_reserved)
  local search, steps_of = new_search(list, options, is_reserved)
  local selector = {}

  function selector.select(node)
    if not next(steps_of(node)) then return false, "in no pattern" end
    search_from(search, steps_of, list, node)
    return search.longest > 0, search.longest == 0 and why_unmatched(search, steps_of, node) or nil
  end

  function selector.select_output(node, consumer)
    for position = 2, search.longest do
      if search.chain[position] == consumer then return search.chain[position - 1] == node end
    end
    return false
  end

  function selector.filter(nodes)
    local kept, length = keep_longest(search, nodes)
    for position = 1, length do
      local node, step = search.chain[position], search.matches[length][position]
      ---@cast node sg.Node
      if step.as or labels[node] then labels[node] = step.as end
      if step.chain_first and search.positions[position] > 1 then run:put_first(node, search.positions[position]) end
    end
    for position = length + 1, search.longest do
      search.reasons[search.chain[position]] = "its pattern has a node that is taken, or would pass a bound"
    end
    return kept, "the rest of its pattern is taken, or would not fit"
  end

  return selector
end

return chains
