-- A partitioner is a back end: named strategies and passes that run in the order they were added.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local schema = require("sgengine.strategy.schema")
local shipped = require("sgengine.strategy.shipped")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

---@alias sg.Pass fun(graph: sg.Graph, options: table): any, string?

---What makes a strategy a device of a placement, or else a pipeline.
---@class sg.Role
---@field placement? { name: string, host: sg.Rates }
---@field rates? sg.Rates
---@field pipeline? sg.PipelineFields

---@class sg.Partitioner
---@field name string
---@field strategies string[]
---@field op_names string[] the operator of each strategy, which by default is shown as that of the default format
---@field supported_map table<string, sg.SupportedOps>
---@field selector_map table<string, sg.CreateSelector>
---@field review_map table<string, sg.ReviewSubgraph>
---@field attrs_map table<string, table<string, any>>
---@field passes string[]
---@field pass_map table<string, sg.Pass>
---@field package _steps string[] the names of its strategies and passes, in order
---@field package _defaults table<string, any>?
---@field package _roles table<string, sg.Role> for each strategy that is a device or a pipeline
---@field package _settings table<string, sg.StrategyFields> each strategy's fields that have no map
local Partitioner = {}
Partitioner.__index = Partitioner

local MAPS = {
  supported_ops = "supported_map",
  create_selector = "selector_map",
  review_subgraph = "review_map",
  attrs = "attrs_map",
}

local partitioner = {}

---The `attrs.op_names` that a test hook has set. Like MXNet's, the hooks make subgraph nodes.
---@type table<string[], true>
partitioner.hook_lists = setmetatable({}, { __mode = "k" })

---@type table<string, sg.Partitioner> those of `shipped` that have been asked for
local built_in = {}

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
    attrs_map = {},
    passes = {},
    pass_map = {},
    _steps = {},
    _defaults = defaults,
    _settings = {},
    _roles = {},
  }, Partitioner)
end

---@param self sg.Partitioner
---@param noun "strategy"|"pass"|"placement"|"pipeline"
---@param name any
local function check_new_step(self, noun, name)
  if getmetatable(self) ~= Partitioner then
    core.fail(("expected partitioner:add_%s(...), with a colon"):format(noun))
  end
  fields.check("add_" .. noun, fields.name_fault(("the %s's name"):format(noun), name))
  local is_taken = self._settings[name] or self.pass_map[name]
  fields.check(("%s '%s'"):format(noun, name), is_taken and "the partitioner has one of that name already")
end

---@param name string
---@param given? string|sg.StrategyFields its fields, or only its operator
---@return sg.Partitioner
function Partitioner:add_strategy(name, given)
  check_new_step(self, "strategy", name)
  if type(given) == "string" or given == nil then given = { op = given } end
  fields.check(("strategy '%s'"):format(name), fields.type_fault("its fields", given, "table") or schema.fault(given))

  table.insert(self._steps, name)
  table.insert(self.strategies, name)
  table.insert(self.op_names, given.op or core.format_traits(core.format_names()[1]).subgraph_op)
  self._settings[name] = tables.merge({}, given)
  for field, map in pairs(MAPS) do
    self[map][name], self._settings[name][field] = given[field], nil
  end
  self.attrs_map[name] = tables.merge({}, given.attrs or {})
  return self
end

---@param name string
---@param given sg.PlacementFields
---@return sg.Partitioner
function Partitioner:add_placement(name, given)
  check_new_step(self, "placement", name)
  local costs, place = require("sgengine.cost.schema"), ("placement '%s'"):format(name)
  fields.check(place, costs.placement_fault(given))
  local placement, devices, is_named = { name = name, host = tables.merge({}, given.host or {}) }, {}, {}
  for position, device in ipairs(given.devices) do
    local rates, others = costs.device(device)
    local fault = not rates and others or schema.fault(others --[[@as table]])
    fields.check(("%s: device %d"):format(place, position), fault --[[@as string?]])
    check_new_step(self, "strategy", device.name)
    fields.check(place, is_named[device.name] and ("it has two devices called '%s'"):format(device.name))
    devices[position], is_named[device.name] = { rates = rates, fields = others }, true
  end
  for _, device in ipairs(devices) do
    self:add_strategy(device.rates.name, tables.merge({ grouping = "fewest", recurse = false }, device.fields))
    self._roles[device.rates.name] = { placement = placement, rates = device.rates }
  end
  return self
end

---@param name string
---@param given sg.PipelineFields
---@return sg.Partitioner
function Partitioner:add_pipeline(name, given)
  check_new_step(self, "pipeline", name)
  local own, others = require("sgengine.cost.schema").pipeline(given)
  fields.check(("pipeline '%s'"):format(name), not own and others --[[@as string]])
  self:add_strategy(name, tables.merge({ recurse = false }, others --[[@as table]]))
  self._roles[name] = { pipeline = own }
  return self
end

---@param name string
---@param pass? sg.Pass by default, the shipped pass of that name
---@return sg.Partitioner
function Partitioner:add_pass(name, pass)
  check_new_step(self, "pass", name)
  if pass == nil and shipped.NAMES[name] then pass = partitioner.find_shipped(name).pass_map[name] end
  fields.check(("pass '%s'"):format(name), fields.type_fault("it", pass, "function"))
  table.insert(self._steps, name)
  table.insert(self.passes, name)
  self.pass_map[name] = pass
  return self
end

---@param self sg.Partitioner
---@param strategy string|integer
---@return string name
local function find_strategy(self, strategy)
  local name = self._settings[strategy] and strategy or self.strategies[strategy]
  if name then
    return name --[[@as string]]
  end
  local advice = spelling.advice(strategy, self._settings)
  return core.fail(("partitioner '%s' has no strategy '%s'; %s"):format(self.name, strategy, advice))
end

---@param self sg.Partitioner
---@param field string
---@param strategy string|integer
---@param value any
---@return sg.Partitioner
local function set(self, field, strategy, value)
  local name = find_strategy(self, strategy)
  fields.check(("strategy '%s'"):format(name), schema.fault({ [field] = value }))
  self[MAPS[field]][name] = value
  return self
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
  return set(self, "supported_ops", strategy, supported_ops)
end

---@param strategy string|integer
---@param create_selector sg.CreateSelector?
---@return sg.Partitioner
function Partitioner:set_create_selector(strategy, create_selector)
  return set(self, "create_selector", strategy, create_selector)
end

---@param strategy string|integer
---@param review_subgraph sg.ReviewSubgraph?
---@return sg.Partitioner
function Partitioner:set_review_subgraph(strategy, review_subgraph)
  return set(self, "review_subgraph", strategy, review_subgraph)
end

---@param strategy string|integer
---@return sg.SupportedOps?
function Partitioner:get_supported_ops(strategy) return get(self, "supported_ops", strategy) end

---@param strategy string|integer
---@return sg.CreateSelector?
function Partitioner:get_create_selector(strategy) return get(self, "create_selector", strategy) end

---@param strategy string|integer
---@return sg.ReviewSubgraph?
function Partitioner:get_review_subgraph(strategy) return get(self, "review_subgraph", strategy) end

---Makes a partitioner, which replaces any of that name in the registry.
---@param name string
---@param settings? { options: table<string, any>? } the options that it takes, with their defaults
---@return sg.Partitioner
function partitioner.new(name, settings)
  fields.check("sg.partitioner", fields.name_fault("the name", name))
  fields.check_settings("sg.partitioner", settings, { options = "table" })
  local made = create(name, settings and settings.options)
  core.set_partitioner(name, made)
  return made
end

---A shipped file registers its partitioner like any other, which must not displace a user's.
---@param name string
---@return sg.Partitioner
function partitioner.find_shipped(name)
  if not built_in[name] then
    local users = core.partitioner(name)
    built_in[name] = shipped.load(name)
    core.set_partitioner(name, users or false)
  end
  return built_in[name]
end

---@param name string
---@return sg.Partitioner?
function partitioner.find(name)
  return core.partitioner(name) or shipped.NAMES[name] and partitioner.find_shipped(name) or nil
end

---@return table<string, any> names of all that `find` gives
function partitioner.names() return tables.merge(core.partitioners(), shipped.NAMES) end

---@param name string
---@param offered table<string, any>? by default, all that `find` gives
---@return string message
function partitioner.unknown(name, offered)
  return ("no partitioner is called '%s'; %s"):format(name, spelling.advice(name, offered or partitioner.names()))
end

---The registry itself is reset with the operators.
function partitioner.reset() built_in = {} end

---A partitioner as it is, or one without a place in the registry around a lone strategy.
---@param value table
---@return sg.Partitioner? partitioner
---@return string? fault
function partitioner.from(value)
  if getmetatable(value) == Partitioner then return value end
  local fault = schema.fault(value)
  if fault then return nil, fault end
  return create("subgraph"):add_strategy("default", value)
end

---@param name string
---@param pass sg.Pass
---@return sg.Partitioner partitioner without a place in the registry
function partitioner.of_pass(name, pass) return create(name):add_pass(name, pass) end

---@class sg.PassStep
---@field name string
---@field pass sg.Pass
---@field options table<string, any>? its own, in place of the job's

---@alias sg.Step sg.Strategy|sg.PassStep

---@param strategy sg.Strategy
---@param names string[]
---@return sg.Strategy strategy which now takes these operators and no others
function partitioner.select_only(strategy, names)
  strategy.supported_ops, strategy.create_selector, strategy.patterns, strategy.kernels = names, nil, nil, nil
  strategy.pipeline, strategy.takes_all = nil, nil
  return strategy
end

---@param self sg.Partitioner
---@param name string
---@return sg.Strategy?
---@return string? fault
local function unpack_strategy(self, name)
  local strategy = tables.merge({}, self._settings[name])
  for field, map in pairs(MAPS) do
    strategy[field] = self[map][name]
  end
  local fault = schema.fault(strategy)
  local role = self._roles[name]
  if role and strategy.create_selector then
    fault = "expected no create_selector, as costs choose its nodes"
  end
  strategy.pipeline = role and role.pipeline
  strategy.takes_all = strategy.pipeline and not strategy.supported_ops
  local names = core.hook_ops(self.name) or not fault and strategy.attrs and strategy.attrs.op_names
  if names then partitioner.select_only(strategy, names) end
  if core.hook_ops(self.name) or partitioner.hook_lists[names] then strategy.form = "functions" end
  if not (fault or strategy.kernels or strategy.pipeline or schema.selecting_fields(strategy)[1]) then
    fault = "expected supported_ops, create_selector or patterns"
  end
  if fault then return nil, ("strategy '%s': %s"):format(name, fault) end
  strategy.name = name
  return strategy
end

---Gives each device the placement that it shares with the others.
---@param self sg.Partitioner
---@param steps sg.Step[]
local function join_devices(self, steps)
  local joined = {}
  for _, step in ipairs(steps) do
    local role = self._roles[step.name]
    if role and role.placement then
      local placement = joined[role.placement] or tables.merge({ devices = {} }, role.placement)
      table.insert(placement.devices, step)
      joined[role.placement] = placement
      tables.merge(step, { placement = placement, device = #placement.devices, rates = role.rates })
    end
  end
end

---What a run needs, as it is now. The maps are public, so they are checked again.
---@param self sg.Partitioner
---@return sg.Step[]? steps
---@return string|table<string, any>|nil fault_or_defaults
function partitioner.unpack(self)
  if #self._steps == 0 then return nil, ("partitioner '%s' has no strategy"):format(self.name) end
  local steps = {}
  for position, name in ipairs(self._steps) do
    local fault
    if self._settings[name] then
      steps[position], fault = unpack_strategy(self, name)
    else
      steps[position] = { name = name, pass = self.pass_map[name] }
      fault = fields.type_fault(("pass '%s'"):format(name), self.pass_map[name], "function")
    end
    if fault then return nil, fault end
  end
  join_devices(self, steps)
  return steps, self._defaults
end

return partitioner
