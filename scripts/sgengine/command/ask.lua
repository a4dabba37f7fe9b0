-- sgengine _ask QUESTION FORMAT: answers the Python package, which has no registry and no inliner.
-- It is not for users, so the parser does not know it.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local inference = require("sgengine.inference")
local json = require("sgengine.util.json")
local tables = require("sgengine.util.tables")

-- The groups that make up each of the package's sets of operators.
local GROUPS = {
  layout = "identity reshape transpose slice split expand tile gather",
  joins = "concat",
  casts = "cast",
  offsets = "add where clip abs remainder minimum maximum",
  masking = "multiply subtract logical_and logical_or where",
  control_flow = "control_flow",
  dynamic_shape = "dynamic_shape",
  sizes_only = "shape",
  random = "random",
  dropouts = "dropout",
  foldable = "batch_norm",
  quantizers = "quantize",
  dequantizers = "dequantize",
  clamps = "relu clip",
}

---@param format sg.Format
---@return table<string, string[]> operators by group, as the format's files spell them
local function members_of_groups(format)
  local members = setmetatable({}, { __index = function() return {} end })
  local function add(group, name) members[group] = tables.append(members[group], { name }) end
  for _, name in ipairs(core.op_names()) do
    local domain, bare = name:match("^(.-):(.*)")
    for _, group in ipairs((domain or formats.default().name) == format.name and core.find_op(name).groups or {}) do
      add(group, bare or name)
    end
  end
  -- The registry lacks some operators of other domains.
  for _, row in ipairs(format.meanings()) do
    for name in row[2]:gmatch("%S+:%S+") do
      add(row[1], name)
    end
  end
  return members
end

---@param graph sg.Graph
---@return table<string, string> types of its values, at any depth
local function types_in(graph)
  local types = json.object({})
  bodies.each_node(graph, function(node)
    for _, value in ipairs(node.outputs) do
      if value then types[value.name] = inference.if_known(value, "dtype") end
    end
  end)
  return types
end

---@type table<string, fun(format: sg.Format): string>
local ANSWERS = {}

function ANSWERS.operators(format)
  local members, sets = members_of_groups(format), tables.merge({}, format.behaviour().sets)
  for name, groups in pairs(GROUPS) do
    local listed = groups:gsub("%S+", function(group) return table.concat(members[group], " ") end)
    sets[name] = listed .. " " .. (sets[name] or "")
  end
  return json.encode({ sets = sets, uses = format.behaviour().uses })
end

---The model on standard input, with labelled members in place of all its calls.
function ANSWERS.flat() return core.to_string(core.inline(core.read_graph(), true)) end

---Of the values in that answer.
function ANSWERS.types() return json.encode(types_in(core.inline(core.read_graph()))) end

---@param request { question: string, format: string }
return function(request) core.save({ ANSWERS[request.question](formats.named(request.format)), false }) end
