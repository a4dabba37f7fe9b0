-- Runs a strategy on the graph that MXNet's optimize_for gives to a pass. bindings/mxnet calls it.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local host = require("sgengine.host")
local inference = require("sgengine.inference")
local jobs = require("sgengine.strategy.job")
local json = require("sgengine.util.json")
local tables = require("sgengine.util.tables")

local DTYPES = core.format_traits("mxnet").dtypes_by_code
local IS_OF_ARRAYS = tables.set({ "float32", "float64", "float16", "bfloat16", "uint8", "int8", "int32", "int64", "bool" })

---What bindings/mxnet/caller.c has found out. It is empty unless Python has made the call.
---@class sg.mxnet.Caller
---@field stypes? table<string, string> the storage type of each array
---@field gluon_data? string[] if Gluon is the caller, the inputs that are not its parameters

---MXNet leaves out the version here. The graph would be upgraded as an old one, and argmax would lose its axis.
---@param text string
---@return string
local function with_version(text) return text:match("^(.*)}") .. ', "attrs": {"mxnet_version": ["int", 10901]}}' end

---Python has turned each keyword into a string, so the words in a list have quotes.
---@param options table<string, string>
---@return table<string, string>
local function without_quotes(options)
  local plain = {}
  for key, text in pairs(options) do
    plain[key] = text:find("^[[(]'.*[])]$") and text:gsub("'", "") or text
  end
  return plain
end

---@param text string such as "[[1,64],None]"
---@return (sg.Shape|false)[] shapes false where a size is not known
local function read_shapes(text)
  local shapes = {}
  for sizes in text:sub(2, -2):gsub("None", "[0]"):gmatch("%[(.-)%]") do
    local shape = {}
    for size in sizes:gmatch("-?%d+") do
      shape[#shape + 1] = math.tointeger(tonumber(size))
    end
    shapes[#shapes + 1] = shape[1] ~= nil and math.min(table.unpack(shape)) > 0 and shape
  end
  return shapes
end

---Takes MXNet's notes off the nodes, since they would go stale in the result.
---@param graph sg.Graph
---@return table<sg.Value, { shape: sg.Shape?, dtype: string? }> facts that MXNet has inferred
local function take_facts(graph)
  local facts = {}
  for _, node in ipairs(graph.nodes) do
    if core.flat_strategy(node) then
      local body = node.bodies[1]:copy()
      local inner, outputs = take_facts(body), node.outputs
      for index, output in ipairs(body.outputs) do
        facts[outputs[index]] = inner[output]
      end
      if next(inner) then core.set_body(node, 1, body) end
    end
    local shape_text, dtype_text = core.setting(node, "__ext_shape__"), core.setting(node, "__ext_dtype__")
    if shape_text or dtype_text then
      local shapes, next_code = read_shapes(shape_text or ""), (dtype_text or ""):gmatch("-?%d+")
      for index, value in ipairs(node.outputs) do
        facts[value] = { shape = shapes[index] or nil, dtype = DTYPES[math.tointeger(tonumber(next_code() or ""))] }
      end
      core.set_attr(node, "__ext_shape__", nil)
      core.set_attr(node, "__ext_dtype__", nil)
    end
  end
  return facts
end

---@param input sg.Value
---@return boolean
local function is_gluon_parameter(input) return core.setting(input.node, "__lr_mult__") ~= nil end

---Gluon gives the data among the arguments, and a pass must not take that for a constant.
---@param inputs sg.Value[]
---@param arrays table<string, sg.HostInput>
---@param data_names string[]?
---@param caller sg.mxnet.Caller
---@return fun(input: sg.Value): boolean
local function data_test(inputs, arrays, data_names, caller)
  if data_names then
    local is_named = tables.set(data_names)
    local known = tables.set(tables.map(inputs, function(input) return input.name end))
    for _, name in ipairs(tables.sorted_keys(is_named)) do
      if not known[name] then error(("data_names: the model has no input called '%s'"):format(name), 0) end
    end
    return function(input) return is_named[input.name] or false end
  end
  if caller.gluon_data then
    local is_data = tables.set(caller.gluon_data)
    return function(input) return is_data[input.name] or false end
  end
  local has_all = true
  for _, input in ipairs(inputs) do
    has_all = has_all and (arrays[input.name] ~= nil or input.is_aux or input.name:find("label$") ~= nil)
  end
  return function(input)
    if input.is_aux or is_gluon_parameter(input) then return false end
    if input.name:find("^data%d*$") then return true end -- As Gluon calls it.
    return has_all and not (core.is_read_as_weight(input) or input.name:find("weight$") or input.name:find("bias$"))
  end
end

---A sparse array holds less than its shape says, so only an array that is known to be dense may be read.
---@param input sg.Value
---@param caller sg.mxnet.Caller
---@return boolean
local function is_dense(input, caller)
  if caller.stypes then return caller.stypes[input.name] == "default" end
  return core.setting(input.node, "__storage_type__") == "0"
end

---@param graph sg.Graph
---@param arrays table<string, sg.HostInput>
---@param facts table
---@param is_readable fun(input: sg.Value): boolean
---@return table<string, sg.HostInput>
local function describe_inputs(graph, arrays, facts, is_readable)
  local described = {}
  for _, input in ipairs(graph.inputs) do
    local entry = tables.merge({}, arrays[input.name] or facts[input] or {})
    if not is_readable(input) then entry.tensor = nil end
    described[input.name] = entry
  end
  return described
end

---sgengine's own facts follow edits, so MXNet's only fill the gaps.
---@param graph sg.Graph
---@param facts table
local function fill_gaps(graph, facts)
  for _, node in ipairs(graph.nodes) do
    for _, value in ipairs(node.outputs) do
      local known = facts[value] or {}
      local shape = not inference.if_known(value, "shape") and known.shape or nil
      local dtype = not inference.if_known(value, "dtype") and known.dtype or nil
      if shape or dtype then core.claim(value, "recorded", shape, dtype) end
    end
  end
end

---Gluon goes on using its own parameter of a name, whatever array a pass gives for that. So the weight gets a new one.
---New weights are marked as Gluon marks its own, so that a later run knows them too.
---@param graph sg.Graph
---@param arrays table<string, sg.HostInput>
local function adapt_to_gluon(graph, arrays)
  for _, input in ipairs(graph.inputs) do
    local tensor, is_new = core.weight(input)
    if tensor and is_new then
      local weight = arrays[input.name] and graph:add_param(graph:unused_name(input.name), tensor) or input
      if weight ~= input then graph:replace(input, weight):remove_node(input.node) end
      weight.node:set_attr("__lr_mult__", "1.0")
    end
  end
end

---MXNet would fail on these without a name, and in the middle of our call.
---@param name string
---@param tensor sg.Tensor
local function check_new_weight(name, tensor)
  if not IS_OF_ARRAYS[tensor.dtype] then
    error(("the new weight '%s' has the type %s, which MXNet's arrays cannot have"):format(name, tensor.dtype), 0)
  end
end

---@param keywords table<string, string>
---@param key string one that is no option of the strategy
---@return string?
local function take(keywords, key)
  local text = keywords[key]
  keywords[key] = nil
  return text
end

---@param settings sg.HostSettings
---@param strategy string
---@param text string
---@return sg.HostOutcome
return function(settings, strategy, text)
  local options, arrays = without_quotes(settings.options or {}), settings.inputs or {}
  ---@type sg.mxnet.Caller
  local caller = json.decode(take(options, "python caller") or "{}")
  local data_names = take(options, "data_names")
  take(options, "dedup_subgraph") -- It is for MXNet's own partitioners; a strategy has the field dedup_inputs.
  local job = jobs.prepare(strategy, { form = host.checked_form(take(options, "form")), options = options })
  local graph, is_gluon = core.parse_graph(with_version(text)), caller.gluon_data ~= nil
  local facts = take_facts(graph)
  for _, input in ipairs(graph.inputs) do
    is_gluon = is_gluon or is_gluon_parameter(input)
  end
  local is_data = data_test(graph.inputs, arrays, data_names and (attr_text.read(data_names, "list") or {}), caller)
  local function is_readable(input) return is_dense(input, caller) and not is_data(input) end
  host.give_inputs(graph, describe_inputs(graph, arrays, facts, is_readable))
  if next(facts) then fill_gaps(graph, facts) end
  local result = host.partition(graph, job)
  if is_gluon then adapt_to_gluon(result.graph, arrays) end
  local outcome = host.outcome_of(result)
  for _, weight in ipairs(tables.append({}, outcome.weights)) do
    check_new_weight(weight.name, weight.tensor)
    -- Gluon looks for every new parameter among the arguments, even for an auxiliary state.
    if is_gluon and weight.is_aux then table.insert(outcome.weights, { name = weight.name, tensor = weight.tensor }) end
  end
  return outcome
end
