-- Writes TFLite's operators and the layouts of its tables as C: lua5.4 catalog.lua operators.json > catalog.c
local catalog = require("generate.catalog")
local groups = require("generate.tflite.groups")
local input_list = require("generate.input_list")
local signatures = require("generate.tflite.signatures")
local tables = require("sgengine.util.tables")

local quote = catalog.string

local schema = catalog.read(arg[1])

---@param entries { name: string }[]
---@return table<string, table>
local function by_name(entries)
  local found = {}
  for _, entry in ipairs(entries) do
    found[entry.name] = entry
  end
  return found
end

local enums, layouts, operators = by_name(schema.enums), by_name(schema.tables), by_name(schema.operators)

local KINDS = {
  bool = "BOOL",
  int = "SIGNED",
  uint = "UNSIGNED",
  float = "FLOAT",
  string = "STRING",
  table = "TABLE",
  union = "UNION",
}

---@param field table
---@return string
local function c_field(field)
  local kind, bits = field.type:match("^(%a+)(%d*)$")
  return ("[%d] = "):format(field.slot) .. catalog.record({
    name = quote(field.name),
    kind = "SG_FLAT_" .. KINDS[kind],
    size = (tonumber(bits) or kind == "bool" and 8 or 32) // 8,
    is_vector = field.is_vector,
    names_subgraphs = field.names_subgraphs,
    fallback = ("%d"):format(field.default),
    [kind == "union" and "choices" or "layout"] = field.of and "&sg_tflite_" .. field.of,
    names = field.enum,
  })
end

local function write_layouts()
  for _, layout in ipairs(schema.tables) do
    io.write(("extern const sg_flat_layout sg_tflite_%s;\n"):format(layout.name))
  end
  for _, enum in ipairs(schema.enums) do
    local members = table.concat(tables.map(enum.members, quote), ", ")
    io.write(("static const char *const %s[] = {%s, NULL};\n"):format(enum.name, members))
  end
  for _, union in ipairs(schema.unions) do
    local members = table.concat(union.members, ", &sg_tflite_")
    local text = "const sg_flat_choices sg_tflite_%s = {(const sg_flat_layout *const[]){NULL, &sg_tflite_%s}, %d};\n"
    io.write(text:format(union.name, members, #union.members + 1))
  end
  for _, layout in ipairs(schema.tables) do
    local last, fields = layout.fields[#layout.fields], table.concat(tables.map(layout.fields, c_field), ", ")
    fields = last and ("(const sg_flat_field[]){%s}, %d"):format(fields, last.slot + 1) or "NULL, 0"
    io.write(('const sg_flat_layout sg_tflite_%s = {"%s", %s};\n'):format(layout.name, layout.name, fields))
  end
end

local function write_codes()
  io.write("const sg_tflite_code sg_tflite_codes[] = {\n")
  for _, op in ipairs(schema.operators) do
    io.write(("{%s, %s},\n"):format(quote(op.name), op.options and "&sg_tflite_" .. op.options or "NULL"))
  end
  io.write(("};\nconst uint32_t sg_tflite_code_count = %d;\n\n"):format(#schema.operators))
end

---@param field table
---@return string type in the words that util/attr_text.lua reads
local function param_type(field)
  if field.enum then return "{'" .. table.concat(enums[field.enum].members, "', '") .. "'}" end
  if field.names_subgraphs then return "graph" end
  if field.type == "string" or field.is_vector and field.type == "uint8" then return "string" end
  local single = field.type == "float32" and "float" or "int"
  return field.is_vector and single .. "s" or field.type == "bool" and "boolean" or single
end

---@param field table
---@return string
local function c_param(field)
  local has_default = not (field.is_vector or field.names_subgraphs or field.type == "string")
  local default = field.enum and enums[field.enum].members[field.default + 1] or ("%d"):format(field.default or 0)
  return catalog.record({
    name = quote(field.name),
    type = quote(param_type(field)),
    default_text = quote(has_default and default or nil),
  })
end

---@param lists table<any, string>
---@param add fun(op: table, key: any)
local function for_each_listed(lists, add)
  for _, key in ipairs(tables.sorted_keys(lists)) do
    for name in lists[key]:gmatch("%S+") do
      add(assert(operators[name], "no operator is called " .. name), key)
    end
  end
end

for _, op in ipairs(schema.operators) do
  op.groups, op.inputs, op.output_count = {}, {}, 1
end
for_each_listed(groups, function(op, group) table.insert(op.groups, group) end)
for_each_listed(signatures.output_counts, function(op, count) op.output_count = count end)
for names, inputs in pairs(signatures.inputs) do
  for_each_listed({ names }, function(op) tables.append(op.inputs, tables.words(inputs)) end)
end
local conditions = catalog.join_meanings("tflite", schema.operators)

local VERSION = { name = "op_version", type = "int32", default = 1 }
local CUSTOM = { { name = "custom_code", type = "string" }, { name = "custom_options", type = "string" } }

---@param op table
---@return table entry for the catalog
local function entry_of(op)
  local params = tables.append({}, op.name == "CUSTOM" and CUSTOM or op.options and layouts[op.options].fields or {})
  local fields = {
    groups = catalog.list("char *const", op.groups, quote),
    conditions = conditions[op.name],
    params = catalog.list("sg_param", tables.append(params, { VERSION }), c_param),
    inputs = input_list(op.inputs, false),
    outputs = ("{%d, %d}"):format(op.output_count, op.output_count),
    is_control_flow = tables.set(op.groups)["control_flow"],
  }
  return { name = op.name, aliases = {}, fields = fields }
end

io.write("/* Generated by scripts/generate/tflite/catalog.lua. */\n")
io.write('#include "formats/tflite/schema.h"\n#include "registry/registry.h"\n\n')
write_layouts()
write_codes()
catalog.write("sg_tflite_catalog", "tflite", tables.map(schema.operators, entry_of))
