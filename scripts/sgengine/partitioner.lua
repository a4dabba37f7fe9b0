-- A partitioner is a back end: named strategies that run in the order they were added.
local fields = require("sgengine.fields")
local rules = require("sgengine.rules")
local spelling = require("sgengine.spelling")
local tables = require("sgengine.tables")

---@alias sg.SupportsFunction fun(node: sg.Node, options: table): boolean?, (string|integer)?
---@alias sg.SupportedOps sg.SupportsFunction|table<integer|string, string|boolean|sg.SupportsFunction>
---@alias sg.CreateSelector fun(graph: sg.Graph, options: table): sg.Selector
---@alias sg.ReviewSubgraph fun(subgraph: sg.Subgraph, options: table): boolean, (table|string)?

---@class sg.Selector
---@field select fun(node: sg.Node): any, string?
---@field select_input? fun(node: sg.Node, producer: sg.Node): any, string?
---@field select_output? fun(node: sg.Node, consumer: sg.Node): any, string?
---@field filter? fun(nodes: sg.Node[]): sg.Node[], string?
---@field reset? fun()

---@class sg.StrategyFields
---@field op? string the operator that replaces each subgraph
---@field supported_ops? sg.SupportedOps
---@field create_selector? sg.CreateSelector
---@field review_subgraph? sg.ReviewSubgraph
---@field dedup_inputs? boolean

---@class sg.Partitioner
---@field name string
---@field strategies string[]
---@field op_names string[] the operator of each strategy
---@field supported_map table<string, sg.SupportedOps>
---@field selector_map table<string, sg.CreateSelector>
---@field review_map table<string, sg.ReviewSubgraph>
---@field package _defaults table<string, any>?
---@field package _settings table<string, sg.StrategyFields> each strategy's fields that have no map
local Partitioner = {}
Partitioner.__index = Partitioner

local FIELD_TYPES = {
  op = "string",
  supported_ops = "table or function",
  create_selector = "function",
  review_subgraph = "function",
  dedup_inputs = "boolean",
}

local MAPS = { supported_ops = "supported_map", create_selector = "selector_map", review_subgraph = "review_map" }

-- What op_names shows for a strategy that leaves the operator to the format.
local DEFAULT_OP = "_CachedOp"

local partitioner = {}

---@type table<string, sg.Partitioner>
local registered = {}

---@param name string
---@param value any
---@return string? fault
local function name_fault(name, value)
  return fields.text_fault(name, value) or value == "" and ("expected %s not to be empty"):format(name) or nil
end

---@param given table
---@return string? fault
local function strategy_fault(given)
  if type(given[1]) == "string" then return "expected the list of operators inside { supported_ops = { ... } }" end
  return fields.fault(given, FIELD_TYPES)
    or given.op and name_fault("op", given.op)
    or type(given.supported_ops) == "table" and rules.fault(given.supported_ops)
    or given.supported_ops and given.create_selector and "expected supported_ops or create_selector, got both"
    or nil
end

---@param name string
---@param defaults table<string, any>?
---@return sg.Partitioner
local function create(name, defaults)
  return setmetatable({
    name = name,
    strategies = {},
    op_names = {},
    supported_map = {},
    selector_map = {},
    review_map = {},
    _defaults = defaults,
    _settings = {},
  }, Partitioner)
end

---@param name string
---@param given? string|sg.StrategyFields its fields, or only its operator
---@return sg.Partitioner
function Partitioner:add_strategy(name, given)
  if getmetatable(self) ~= Partitioner then error("expected partitioner:add_strategy(...), with a colon", 2) end
  local fault = name_fault("the strategy's name", name)
  if fault then error("add_strategy: " .. fault, 2) end
  if type(given) == "string" or given == nil then given = { op = given } end
  fault = self._settings[name] and "the partitioner has one of that name already"
    or fields.type_fault("its fields", given, "table")
    or strategy_fault(given)
  if fault then error(("strategy '%s': %s"):format(name, fault), 2) end

  table.insert(self.strategies, name)
  table.insert(self.op_names, given.op or DEFAULT_OP)
  self._settings[name] = { op = given.op, dedup_inputs = given.dedup_inputs }
  for field, map in pairs(MAPS) do
    self[map][name] = given[field]
  end
  return self
end

---Raises at the user's line, so only the helpers of the set_ and get_ methods may call it.
---@param self sg.Partitioner
---@param strategy string|integer
---@return string name
local function find_strategy(self, strategy)
  local name = self._settings[strategy] and strategy or self.strategies[strategy]
  if name then
    return name --[[@as string]]
  end
  local advice = spelling.advice(strategy, self._settings)
  error(("partitioner '%s' has no strategy '%s'; %s"):format(self.name, strategy, advice), 4)
end

---@param self sg.Partitioner
---@param field string
---@param strategy string|integer
---@param value any
local function set(self, field, strategy, value)
  local name = find_strategy(self, strategy)
  local fault = strategy_fault({ [field] = value })
  if fault then error(("strategy '%s': %s"):format(name, fault), 3) end
  self[MAPS[field]][name] = value
end

---@param self sg.Partitioner
---@param field string
---@param strategy string|integer
---@return any
local function get(self, field, strategy) return self[MAPS[field]][find_strategy(self, strategy)] end

---@param strategy string|integer its name or position
---@param supported_ops sg.SupportedOps?
---@return sg.Partitioner
function Partitioner:set_supported_ops(strategy, supported_ops)
  set(self, "supported_ops", strategy, supported_ops)
  return self
end

---@param strategy string|integer
---@param create_selector sg.CreateSelector?
---@return sg.Partitioner
function Partitioner:set_create_selector(strategy, create_selector)
  set(self, "create_selector", strategy, create_selector)
  return self
end

---@param strategy string|integer
---@param review_subgraph sg.ReviewSubgraph?
---@return sg.Partitioner
function Partitioner:set_review_subgraph(strategy, review_subgraph)
  set(self, "review_subgraph", strategy, review_subgraph)
  return self
end

-- The parentheses prevent a tail call, which would upset the level of errors.

---@param strategy string|integer
---@return sg.SupportedOps?
function Partitioner:get_supported_ops(strategy) return (get(self, "supported_ops", strategy)) end

---@param strategy string|integer
---@return sg.CreateSelector?
function Partitioner:get_create_selector(strategy) return (get(self, "create_selector", strategy)) end

---@param strategy string|integer
---@return sg.ReviewSubgraph?
function Partitioner:get_review_subgraph(strategy) return (get(self, "review_subgraph", strategy)) end

---Makes a partitioner, which replaces any of that name in the registry.
---@param name string
---@param settings? { options: table<string, any>? } the options that it takes, with their defaults
---@return sg.Partitioner
function partitioner.new(name, settings)
  local fault = name_fault("the name", name)
  if fault then error("sg.partitioner: " .. fault, 2) end
  fields.check_settings("sg.partitioner", settings, { options = "table" })
  registered[name] = create(name, settings and settings.options)
  return registered[name]
end

---@param name string
---@return sg.Partitioner?
function partitioner.find(name) return registered[name] end

---@return table<string, sg.Partitioner> copy of the registry
function partitioner.all() return tables.merge({}, registered) end

---A partitioner as it is, or one without a place in the registry around a lone strategy.
---@param value table
---@return sg.Partitioner? partitioner
---@return string? fault
function partitioner.from(value)
  if getmetatable(value) == Partitioner then return value end
  local fault = strategy_fault(value)
  if fault then return nil, fault end
  return create("subgraph"):add_strategy("default", value)
end

---@class sg.Strategy: sg.StrategyFields
---@field name string

---What a run needs, as it is now. The maps are public, so they are checked again.
---@param self sg.Partitioner
---@return sg.Strategy[]? strategies
---@return string|table<string, any>|nil fault_or_defaults
function partitioner.unpack(self)
  if #self.strategies == 0 then return nil, ("partitioner '%s' has no strategy"):format(self.name) end
  local strategies = {}
  for position, name in ipairs(self.strategies) do
    local strategy = tables.merge({}, self._settings[name])
    for field, map in pairs(MAPS) do
      strategy[field] = self[map][name]
    end
    local fault = strategy_fault(strategy)
      or not (strategy.supported_ops or strategy.create_selector) and "expected supported_ops or create_selector"
    if fault then return nil, ("strategy '%s': %s"):format(name, fault) end
    strategy.name = name
    strategies[position] = strategy
  end
  return strategies, self._defaults
end

return partitioner
