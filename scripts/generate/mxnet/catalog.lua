-- Writes the C catalog of MXNet's operators: lua5.4 catalog.lua operators.json > catalog.c
-- It joins the table with facts.lua and groups.lua, and stops where they disagree.
local catalog = require("generate.catalog")
local cjson = require("cjson")
local facts = require("generate.mxnet.facts")
local groups = require("generate.mxnet.groups")
local tables = require("sgengine.util.tables")

---@class sg.generate.Parameter
---@field name string
---@field type string
---@field default? string

local operators = catalog.read(arg[1]).operators

---@param names string
---@return table[] operators those that the names match
local function matching(names)
  local found, seen = {}, {}
  for name in names:gmatch("%S+") do
    local pattern, matched = "^" .. name:gsub("%*", ".*") .. "$", false
    for _, op in ipairs(operators) do
      if op.name:find(pattern) and (op.name == name or not op.name:find("backward")) then
        matched = true
        if not seen[op] then table.insert(found, op) end
        seen[op] = true
      end
    end
    assert(matched, "no operator is called " .. name)
  end
  return found
end

---@generic T
---@param by_names table<string, T>
---@param apply fun(op: table, fact: T)
local function for_each_fact(by_names, apply)
  for _, names in ipairs(tables.sorted_keys(by_names)) do
    for _, op in ipairs(matching(names)) do
      apply(op, by_names[names])
    end
  end
end

---@param op table
---@param by_input table<string, any>
---@param field string
local function annotate_inputs(op, by_input, field)
  local inputs = {}
  for _, input in ipairs(op.inputs) do
    inputs[input.name] = input
  end
  for name, fact in pairs(by_input) do
    assert(inputs[name], op.name .. " has no input " .. name)[field] = fact
  end
end

---Whether the listed inputs explain the sample's count, and every way in which that count varies.
---@param op table
---@return boolean
local function has_exact_inputs(op)
  local varying = op.varies_with.input_count or {}
  if op.key_var_num_args then
    return #varying == 1 and tonumber(op.sample.attrs[op.key_var_num_args]) == op.sample.input_count
  end
  local explained, conditional = {}, false
  for _, input in ipairs(op.inputs) do
    if input.type ~= "NDArray-or-Symbol" then return false end
    if input.condition then
      explained[input.condition[1]], conditional = true, true
    end
  end
  for _, name in ipairs(varying) do
    if not explained[name] then return false end
  end
  return conditional or #op.inputs == op.sample.input_count
end

---@param op table
---@return table<string, any> fields those of `sg_op` that follow from the table alone
local function sampled_fields(op)
  local written, last = 0, -1
  for _, position in ipairs(op.sample.mutated_inputs or {}) do
    last = math.floor(position)
    written = written + math.floor(2 ^ last)
  end
  return {
    key_var_num_args = op.key_var_num_args,
    hides_other_attrs = op.parses_attrs,
    inputs_are_exact = has_exact_inputs(op),
    writes_are_known = op.sample.mutated_inputs ~= nil,
    written_inputs = written,
    -- In the updates of several weights at once, each weight's inputs end with those it writes.
    write_period = op.varies_with.mutated_inputs and last + 1,
  }
end

local function join_facts()
  for _, op in ipairs(operators) do
    op.sample, op.varies_with, op.groups = op.sample or {}, op.varies_with or {}, {}
    if op.key_var_num_args == cjson.null then op.key_var_num_args = nil end
    if not op.has_gradient and op.sample.input_count ~= 0 then op.groups[1] = "no_gradient" end
  end
  for _, group in ipairs(tables.sorted_keys(groups)) do
    for _, op in ipairs(matching(groups[group])) do
      table.insert(op.groups, group)
    end
  end
  for_each_fact(facts.more_inputs, function(op, names)
    for _, name in ipairs(names) do
      table.insert(op.inputs, { name = name, type = "NDArray-or-Symbol" })
    end
  end)
  for_each_fact(facts.more_parameters, function(op, more) tables.append(op.parameters, more) end)
  for_each_fact(facts.conditions, function(op, by_input) annotate_inputs(op, by_input, "condition") end)
  for_each_fact(facts.initializers, function(op, by_input) annotate_inputs(op, by_input, "initializer") end)
  for _, op in ipairs(operators) do
    op.fields = sampled_fields(op)
  end
  for_each_fact(facts.fields, function(op, fields) tables.merge(op.fields, fields) end)
end

local quote = catalog.string

---@param name string
---@param value any
---@return string
local function c_field(name, value)
  if name == "output_rule" then return "sg_outputs_" .. value end
  if name ~= "cannot_hold" then return type(value) == "string" and quote(value) or tostring(value) end
  return catalog.list("sg_exclusion", value, function(rule)
    return catalog.record({ spelling = quote(rule[1]), reason = quote(rule[2]), unless_attr = quote(rule.unless_attr) })
  end)
end

---@param param table
---@return string
local function c_param(param)
  return catalog.record({
    name = quote(param.name),
    type = quote(param.type),
    default_text = quote(param.default),
    is_required = param.required == true,
  })
end

---@param input table
---@return string
local function c_input(input)
  local condition = input.condition or {}
  return catalog.record({
    name = quote(input.name),
    only_if = quote(condition[1]),
    equals = quote(condition[2]),
    initializer = quote(input.initializer),
  })
end

join_facts()
local conditions = catalog.join_meanings("mxnet", operators)

---@param op table
---@return table
local function c_operator(op)
  local varies = op.varies_with.output_count or op.varies_with.visible_output_count
  assert(op.fields.output_rule or not varies, op.name .. " needs an output rule")
  local fields = {
    groups = catalog.list("char *const", op.groups, quote),
    conditions = conditions[op.name],
    params = catalog.list("sg_param", op.parameters, c_param),
    -- The table lists the bodies of control flow among the inputs.
    inputs = catalog.list("sg_input", op.fields.is_control_flow and {} or op.inputs, c_input),
    outputs = ("{%d, %d}"):format(op.sample.output_count or 0, op.sample.visible_output_count or 0),
  }
  for name, value in pairs(op.fields) do
    fields[name] = c_field(name, value)
  end
  return { name = op.name, aliases = op.aliases, fields = fields }
end

io.write('/* Generated by scripts/generate/mxnet/catalog.lua. */\n#include "formats/mxnet/outputs.h"\n\n')
catalog.write("sg_mxnet_catalog", "mxnet", tables.map(operators, c_operator))
