-- Hands one strategy to the engine. Callbacks that run for every node go there as they are; the
-- others are wrapped here, where their results are easier to check.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local op_list = require("sgengine.strategy.op_list")
local runtimes = require("sgengine.interfaces.runtimes")
local schema = require("sgengine.strategy.schema")
local tables = require("sgengine.util.tables")

local SELECTOR_TYPES = {
  select = "function",
  select_input = "function",
  select_output = "function",
  filter = "function",
  reset = "function",
}

local function formulas() return require("sgengine.strategy.formulas") end

local raise = fields.raise
local on_error = failure.handler(debug.getinfo(1, "S").source)

---Calls one of the strategy's functions, and then `convert`, which raises if the result is wrong.
---@param strategy sg.Strategy
---@param field string
---@param convert fun(result: any): any
---@param ... any
---@return any
local function call(strategy, field, convert, ...)
  local ok, result = xpcall(function(...) return convert((strategy[field](...))) end, on_error, ...)
  if not ok then failure.raise(result, strategy[field], ("%s of strategy '%s'"):format(field, strategy.name)) end
  return result
end

---@param made any
---@return sg.Selector
local function as_selector(made)
  raise(
    fields.type_fault("the selector", made, "table")
    or fields.fault(made, SELECTOR_TYPES)
    or fields.type_fault("the selector's select", made.select, "function")
  )
  return made
end

---@param graph sg.Graph
---@param groups any
---@return (sg.Node|false)[] nodes with false after those of each group
local function flatten_groups(graph, groups)
  raise(fields.list_fault("its result", groups))
  local flat = {}
  for _, group in ipairs(groups) do
    raise(fields.list_fault("each group", group))
    for _, node in ipairs(group) do
      raise(fields.object_fault("each member of a group", node, "sg.Node"))
      raise(core.node_place(node) ~= graph and "expected nodes of the graph that it is given")
      flat[#flat + 1] = node
    end
    flat[#flat + 1] = false
  end
  return flat
end

---@param graph sg.Graph
---@param values any
---@return sg.Value[]
local function own_values(graph, values)
  raise(fields.list_fault("its result", values))
  for _, value in ipairs(values) do
    raise(fields.object_fault("each entry of its result", value, "sg.Value"))
    raise(core.value_graph(value) ~= graph and "expected values of the graph that it is given")
  end
  return tables.append({}, values)
end

---@param value sg.Value
---@return number
local function weigh(value)
  if not value.is_constant then return 0 end
  local bytes = value.bytes
  if bytes then return bytes end
  local remedy = formats.of(core.value_graph(value)).size_remedy
  error(("max_weight_bytes needs the size of '%s'; %s"):format(value.name, remedy), 0)
end

---@param subgraph sg.Subgraph
---@param attrs table
local function add_attrs(subgraph, attrs)
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    local name = ("attribute '%s'"):format(key)
    local text, fault = fields.attr_text(name, attrs[key])
    raise(fields.text_fault("an attribute's key", key) or fault)
    ---@cast text string
    local type_name = core.add_subgraph_attr(subgraph, key, text)
    raise(type_name and attr_text.fault(name, text, type_name))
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
      raise(fields.type_fault("the attributes after true", extra, "table"))
      add_attrs(subgraph, extra)
    end
    return accepted, extra
  end
end

---@param strategy sg.Strategy
---@param options table
---@return (fun(subgraph: sg.Subgraph): boolean, any)?
local function review_of(strategy, options)
  local review = strategy.review_subgraph and checked_review(strategy.review_subgraph, options)
  if not strategy.names then return review end
  return function(subgraph)
    subgraph.name = strategy.names[subgraph.id + 1]
    if review then return review(subgraph) end
    return true
  end
end

---@param strategy sg.Strategy
---@return sg.core.Rule[]
local function rules_of(strategy)
  if strategy.takes_all then return { { false, true } } end
  return tables.append(op_list.from(strategy.also_supports or {}), op_list.from(strategy.supported_ops or {}))
end

---@param strategy sg.Strategy
---@param name string
---@param options table
---@return number?
local function bound_of(strategy, name, options)
  if type(strategy[name]) ~= "function" then return strategy[name] end
  return call(strategy, name, function(bound)
    raise(schema.bound_fault(name, bound))
    return bound
  end, options)
end

---@param strategy sg.Strategy
---@param format sg.Format
---@return boolean whether its subgraphs are saved as labels
local function is_flat(strategy, format)
  if format.has_only_labels then return true end
  if strategy.form then return strategy.form == "labels" end
  return not (strategy.op or strategy.share_functions and format.has_functions)
end

---@param strategy sg.Strategy
---@param format sg.Format
local function check_form(strategy, format)
  if not format.has_only_labels or strategy.compile or strategy.only_plans or strategy.form == "labels" then return end
  local asked = strategy.form and "--form functions" or strategy.op and "`op` without `compile`"
  if not asked then return end
  local message = "strategy '%s': %s needs subgraph nodes, but a %s file has subgraphs only as labels"
  error(message:format(strategy.name, asked, format.title), 0)
end

---@param strategy sg.Strategy
---@param options table
---@param format sg.Format
---@return sg.core.Stage description of all that is the same for every graph
local function describe(strategy, options, format)
  check_form(strategy, format)
  ---@type sg.core.Stage
  local description = {
    name = strategy.name,
    op = strategy.op,
    is_flat = is_flat(strategy, format),
    dedup_inputs = strategy.dedup_inputs ~= false,
    recurse = strategy.recurse ~= false,
    fewest = strategy.grouping == "fewest",
    is_compiled = strategy.compile ~= nil,
    keeps_host_whole = strategy.keeps_host_whole,
    options = options,
    on_error = on_error,
    rules = rules_of(strategy),
    choice = strategy.choice,
    device = strategy.device,
    trim = op_list.from(strategy.trim or {}),
    cost_of = strategy.cost_of,
    review_subgraph = review_of(strategy, options),
    labels = strategy.patterns and {},
    -- A chain goes on only to a node's one reader, which can always join.
    wants_no_blocked = strategy.patterns and not strategy.keep_together,
    share_functions = strategy.share_functions,
    finder = (strategy.kernels or strategy.patterns) and formulas().finder(strategy, format, options),
    kernel_at = {},
    match_at = {},
  }
  for _, rule in ipairs(description.rules) do
    core.note_mistake("method", rule[2])
  end
  core.note_mistake("method", strategy.review_subgraph)
  for _, name in ipairs(schema.BOUNDS) do
    description[name] = bound_of(strategy, name, options)
  end
  if (description.min_cost or 0) > (description.max_cost or math.huge) then
    local message = "strategy '%s': expected min_cost not to be above max_cost, got %s and %s"
    error(message:format(strategy.name, description.min_cost, description.max_cost), 0)
  end
  description.weigh = (description.max_weight_bytes or math.huge) < math.huge and weigh or nil
  return description
end

---@param run sg.core.Run
---@param strategy sg.Strategy
---@param description sg.core.Stage gets the selector and the groups for this graph
---@param graph sg.Graph
local function describe_graph(run, strategy, description, graph)
  local options = description.options
  local selector, matched
  if strategy.create_selector then
    selector = call(strategy, "create_selector", as_selector, graph, options)
  elseif strategy.patterns then
    selector, matched = formulas().selector(strategy, description, graph, run)
  elseif strategy.kernels then
    formulas().find_kernels(description, graph)
  end
  if selector then
    for name in pairs(SELECTOR_TYPES) do
      description[name] = selector[name]
      core.note_mistake("method", selector[name])
    end
  end
  local groups = strategy.keep_together
    and call(strategy, "keep_together", function(given) return flatten_groups(graph, given) end, graph, options)
  description.groups = tables.append(groups or {}, matched or {})
  description.exposed = strategy.expose
    and call(strategy, "expose", function(given) return own_values(graph, given) end, graph, options) or {}
end

---Raises unless the results of a method of the run, which follow `strategy`, tell of success.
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
  if callback == "weigh" then error(("strategy '%s': %s"):format(strategy.name, caught.value or caught), 0) end
  if strategy.patterns and SELECTOR_TYPES[callback] then callback = "a pattern" end
  local context = ("%s of strategy '%s', at %s"):format(callback, strategy.name, subject)
  if callback == "review_subgraph" then
    called, context = strategy.review_subgraph or called, ("%s, which starts at %s"):format(context, subject.nodes[1])
  elseif neighbour then
    context = ("%s, offered %s"):format(context, neighbour)
  end
  failure.raise(caught, called, context)
end

---@param run sg.core.Run
---@param strategy sg.Strategy
---@param description sg.core.Stage
---@return sg.Graph[] graphs that it went into
local function find_and_review(run, strategy, description)
  local graphs = {}
  local find_obstacles = not description.is_flat and runtimes.of(run:graph()).obstacle_finder(run) or nil
  check_outcome(strategy, run:begin_strategy(description))
  -- The next graph stays the same until `find` has had it, and a review may bring up further ones.
  while run:next_graph() do
    for graph in run.next_graph, run do
      graphs[#graphs + 1] = graph
      core.take_asked_ops(graph) -- What was asked before now is not this strategy's doing.
      describe_graph(run, strategy, description, graph)
      description.obstacles = find_obstacles and find_obstacles(graph)
      description.refused = strategy.probed and strategy.probed:refused(graph, strategy)
      check_outcome(strategy, run:find(description))
    end
    check_outcome(strategy, run:review(description))
  end
  if not strategy.only_plans then run:end_strategy() end
  return graphs
end

---Adds a stage to the run, or raises.
---@param run sg.core.Run
---@param strategy sg.Strategy
---@param options table
---@return string[] warnings
---@return sg.core.Stage description
return function(run, strategy, options)
  local format, description = formats.of(run:graph()), nil
  local graphs = core.call_read_only(run:graph(), function()
    description = describe(strategy, options, format)
    return find_and_review(run, strategy, description)
  end)
  local warnings = op_list.warnings(strategy, graphs, assert(description).finder)
  if strategy.share_functions and not format.has_functions then
    warnings[#warnings + 1] = ("share_functions does nothing, as %s files have no functions"):format(format.title)
  end
  return tables.map(warnings, function(text) return ("strategy '%s': %s"):format(strategy.name, text) end),
    assert(description)
end
