-- The fields of a strategy, and what is wrong with those that a user gives.
local fields = require("sgengine.util.fields")
local op_list = require("sgengine.strategy.op_list")

---@alias sg.SupportsFunction fun(node: sg.Node, options: table): boolean?, (string|integer)?
---@alias sg.SupportedOps sg.SupportsFunction|table<integer|string, string|boolean|sg.SupportsFunction>
---@alias sg.CreateSelector fun(graph: sg.Graph, options: table): sg.Selector
---@alias sg.ReviewSubgraph fun(subgraph: sg.Subgraph, options: table): boolean, (table|string)?
---@alias sg.Compile fun(subgraph: sg.Subgraph, options: table): string|false, table?, sg.Value[]?
---@alias sg.Bound number|(fun(options: table): number?)

---@class sg.Selector
---@field select fun(node: sg.Node): any, string? starts an attempt
---@field select_input? fun(node: sg.Node, producer: sg.Node): any, string?
---@field select_output? fun(node: sg.Node, consumer: sg.Node): any, string?
---@field filter? fun(nodes: sg.Node[]): sg.Node[], string? gives the ones to keep
---@field reset? fun() follows every attempt

---@class sg.StrategyFields
---@field op? string the operator that replaces each subgraph
---@field supported_ops? sg.SupportedOps
---@field create_selector? sg.CreateSelector
---@field patterns? (sg.Pattern|sg.PatternStep[])[] formulas, and chains of operators
---@field kernels? table<string, sg.Pattern> their matches count as supported
---@field share_functions? boolean equal subgraphs call one function
---@field review_subgraph? sg.ReviewSubgraph
---@field grouping? "connected"|"fewest"
---@field dedup_inputs? boolean one input for each value, not for each edge; true by default
---@field cost_of? fun(node: sg.Node, options: table): number 1 by default
---@field min_cost? sg.Bound
---@field max_cost? sg.Bound
---@field max_weight_bytes? sg.Bound for the distinct constants that enter a subgraph
---@field max_count? sg.Bound how many of the costliest subgraphs to keep
---@field keep_together? fun(graph: sg.Graph, options: table): sg.Node[][]
---@field expose? fun(graph: sg.Graph, options: table): sg.Value[] they become outputs of their subgraphs
---@field compile? sg.Compile
---@field trim? string[] operators that are not worth holding at a subgraph's edge
---@field recurse? boolean into the bodies of control flow; true by default
---@field attrs? table<string, any> `op_names` there replaces what the strategy selects

---@class sg.Strategy: sg.StrategyFields
---@field name string
---@field placement? sg.Placement if it is a device, as are the next two
---@field device? integer its position there
---@field rates? sg.Rates
---@field pipeline? sg.PipelineFields
---@field keeps_host_whole? boolean the host's nodes are to be pieces too
---@field form? sg.Form if the caller has chosen one
---@field takes_all? boolean in place of supported_ops
---@field choice? userdata which nodes a placement or a pipeline has given it
---@field names? string[] for its subgraphs
---@field probed? sg.Probed
---@field also_supports? string[] in a trial for advice
---@field mended? table<sg.Finding, true> the same
---@field only_plans? boolean the same; the run cannot go on after it

local schema = { BOUNDS = { "min_cost", "max_cost", "max_weight_bytes", "max_count" } }

local FIELD_TYPES = {
  op = "string",
  supported_ops = "table or function",
  create_selector = "function",
  patterns = "table",
  kernels = "table",
  share_functions = "boolean",
  review_subgraph = "function",
  grouping = "string",
  dedup_inputs = "boolean",
  cost_of = "function",
  min_cost = "number or function",
  max_cost = "number or function",
  max_weight_bytes = "number or function",
  max_count = "number or function",
  keep_together = "function",
  expose = "function",
  compile = "function",
  trim = "table",
  recurse = "boolean",
  attrs = "table",
}

---@param name string
---@param bound any
---@return string? fault
function schema.bound_fault(name, bound)
  if bound == nil or type(bound) == "number" and bound >= 0 and (name ~= "max_count" or math.floor(bound) == bound) then
    return nil
  end
  if type(bound) ~= "number" then return fields.type_fault(name, bound, "number") end
  return ("expected %s to be a %snumber of 0 or more, got %s"):format(
    name,
    name == "max_count" and "whole " or "",
    bound
  )
end

---@param given sg.StrategyFields
---@return string[] names of its fields that select nodes
function schema.selecting_fields(given)
  local names = {}
  for _, name in ipairs({ "supported_ops", "create_selector", "patterns" }) do
    if given[name] then names[#names + 1] = name end
  end
  return names
end

---@param given table
---@return string? fault
local function content_fault(given)
  local selecting = schema.selecting_fields(given)
  if selecting[2] then return ("expected %s or %s, got both"):format(selecting[1], selecting[2]) end
  if given.kernels and (given.create_selector or given.patterns) then
    return ("expected kernels to go with supported_ops, got %s"):format(selecting[1])
  end
  if given.grouping and given.grouping ~= "connected" and given.grouping ~= "fewest" then
    return ("expected grouping to be 'connected' or 'fewest', got '%s'"):format(given.grouping)
  end
  for _, name in ipairs(schema.BOUNDS) do
    local fault = type(given[name]) == "number" and schema.bound_fault(name, given[name])
    if fault then return fault end
  end
  return given.op and fields.name_fault("op", given.op)
    or type(given.supported_ops) == "table" and op_list.fault(given.supported_ops)
    or given.patterns and require("sgengine.strategy.formulas").patterns_fault(given.patterns)
    or given.kernels and require("sgengine.strategy.formulas").kernels_fault(given.kernels)
    or given.trim and fields.names_fault("trim", given.trim)
    or given.attrs and given.attrs.op_names ~= nil and fields.names_fault("attrs.op_names", given.attrs.op_names)
    or nil
end

---@param given table
---@return string? fault
function schema.fault(given)
  if type(given[1]) == "string" then return "expected the list of operators inside { supported_ops = { ... } }" end
  return fields.fault(given, FIELD_TYPES) or content_fault(given)
end

return schema
