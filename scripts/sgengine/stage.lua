-- Hands one strategy to the engine. Callbacks that run for every node go there as they are; the
-- others are wrapped here, where their results are easier to check.
local attr_text = require("sgengine.attr_text")
local core = require("sgengine.core")
local failure = require("sgengine.failure")
local fields = require("sgengine.fields")
local rules = require("sgengine.rules")
local tables = require("sgengine.tables")

local stage = {}

local SELECTOR_TYPES = {
  select = "function",
  select_input = "function",
  select_output = "function",
  filter = "function",
  reset = "function",
}

local on_error = failure.handler(debug.getinfo(1, "S").source)

---@param strategy sg.Strategy
---@param graph sg.Graph
---@param options table
---@return sg.Selector
local function create_selector(strategy, graph, options)
  local ok, selector = xpcall(function()
    local made = strategy.create_selector(graph, options)
    local fault = fields.type_fault("the selector", made, "table")
      or fields.fault(made, SELECTOR_TYPES)
      or fields.type_fault("the selector's select", made.select, "function")
    if fault then error(fault, 0) end
    return made
  end, on_error)
  if not ok then
    failure.raise(selector, strategy.create_selector, ("create_selector of strategy '%s'"):format(strategy.name))
  end
  return selector
end

---@param subgraph sg.Subgraph
---@param attrs table
local function add_attrs(subgraph, attrs)
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    local name = ("attribute '%s'"):format(key)
    local text, fault = fields.attr_text(name, attrs[key])
    fault = fields.text_fault("an attribute's key", key) or fault
    if fault then error(fault, 0) end
    ---@cast text string
    local type_name = core.add_subgraph_attr(subgraph, key, text)
    fault = type_name and attr_text.fault(name, text, type_name)
    if fault then error(fault, 0) end
  end
end

---@param review sg.ReviewSubgraph
---@param options table
---@return fun(subgraph: sg.Subgraph): boolean, any
local function checked_review(review, options)
  return function(subgraph)
    local accepted, extra = review(subgraph, options)
    if type(accepted) ~= "boolean" then
      local got = accepted == nil and "nothing" or type(accepted)
      error("expected the review to return true or false, got " .. got, 0)
    end
    -- A string is a reason that is not needed, as in `return #nodes > 1, "too small"`.
    if accepted and extra and type(extra) ~= "string" then
      local fault = fields.type_fault("the attributes after true", extra, "table")
      if fault then error(fault, 0) end
      add_attrs(subgraph, extra)
    end
    return accepted, extra
  end
end

---@param strategy sg.Strategy
---@param graph sg.Graph
---@param options table
---@return sg.core.Stage
local function describe(strategy, graph, options)
  local description = {
    name = strategy.name,
    op = strategy.op,
    dedup_inputs = strategy.dedup_inputs ~= false,
    options = options,
    on_error = on_error,
    rules = strategy.supported_ops and rules.from(strategy.supported_ops),
    review_subgraph = strategy.review_subgraph and checked_review(strategy.review_subgraph, options),
  }
  if strategy.create_selector then
    local selector = create_selector(strategy, graph, options)
    for name in pairs(SELECTOR_TYPES) do
      description[name] = selector[name]
    end
  end
  return description
end

---Raises unless the results of run:strategy, which follow `strategy`, tell of success.
---@param strategy sg.Strategy
---@param ok boolean
---@param caught any
---@param callback string?
---@param called function
---@param subject sg.Node|sg.Subgraph
---@param neighbour sg.Node?
local function check_outcome(strategy, ok, caught, callback, called, subject, neighbour)
  if ok then return end
  if not callback then error(("strategy '%s': %s"):format(strategy.name, caught), 0) end
  local context = ("%s of strategy '%s', at %s"):format(callback, strategy.name, subject)
  if callback == "review_subgraph" then
    called, context = assert(strategy.review_subgraph), ("%s, which starts at %s"):format(context, subject.nodes[1])
  elseif neighbour then
    context = ("%s, offered %s"):format(context, neighbour)
  end
  failure.raise(caught, called, context)
end

---Adds a stage to the run, or raises.
---@param run sg.core.Run
---@param strategy sg.Strategy
---@param options table
---@return string[] warnings
function stage.run(run, strategy, options)
  local graph = run:graph()
  core.take_asked_ops(graph) -- What was asked before now is not this strategy's doing.
  local description = core.call_read_only(graph, function()
    local described = describe(strategy, graph, options)
    check_outcome(strategy, run:strategy(described))
    return described
  end)
  local warnings = rules.warnings(description.rules or {}, core.take_asked_ops(graph), graph)
  return tables.map(warnings, function(text) return ("strategy '%s': %s"):format(strategy.name, text) end)
end

return stage
