-- Spells operators as C, for the generators of the catalogs.
local cjson = require("cjson")
local tables = require("sgengine.util.tables")

local catalog = {}

---@param path string of an operators.json
---@return table
function catalog.read(path)
  local file <close> = assert(io.open(path))
  return cjson.decode(file:read("a"))
end

---@param text string?
---@return string
function catalog.string(text) return text and '"' .. text:gsub('["\\]', "\\%0") .. '"' or "NULL" end

local list_names, list_count, unwritten_lists = {}, 0, {}

---An array that ends with a zeroed entry. Equal ones are shared, as each pointer costs time when the program starts.
---@generic T
---@param c_type string
---@param items T[]
---@param spell fun(item: T): string
---@return string name which `catalog.write` defines
function catalog.list(c_type, items, spell)
  local entries = tables.map(items, spell)
  table.insert(entries, c_type:find("*", 1, true) and "NULL" or "{0}")
  local content = table.concat(entries, ", ")
  local key = c_type .. content
  if not list_names[key] then
    list_names[key], list_count = "list_" .. list_count, list_count + 1
    table.insert(unwritten_lists, ("static const %s %s[] = {%s};\n"):format(c_type, list_names[key], content))
  end
  return list_names[key]
end

---@param fields table<string, string|number|boolean> C by name
---@return string
function catalog.record(fields)
  local function spell(name) return (".%s = %s"):format(name, fields[name]) end
  return "{" .. table.concat(tables.map(tables.sorted_keys(fields), spell), ", ") .. "}"
end

---Puts the operators into the groups of their meanings. One that no catalog has can be in no group.
---@param format string
---@param operators { name: string, groups: string[] }[]
---@return table<string, string> conditions as C, by operator, for those that are in a group only with some attributes
function catalog.join_meanings(format, operators)
  local by_name, conditions = {}, {}
  for _, op in ipairs(operators) do
    by_name[op.name] = op
  end
  local function if_listed(name) return by_name[name] and name or "" end
  for _, row in ipairs(require(("sgengine.formats.%s.meanings"):format(format))) do
    for name in row[2]:gsub("%S+:%S+", if_listed):gmatch("%S+") do
      local op = assert(by_name[name], "no operator is called " .. name)
      tables.append_new(op.groups, { row[1] }, tables.set(op.groups))
      for _, param in ipairs(tables.sorted_keys(row.when or {})) do
        conditions[name] = tables.append(conditions[name] or {}, { { row[1], param, row.when[param] } })
      end
    end
  end
  local function spell(condition) return "{" .. table.concat(tables.map(condition, catalog.string), ", ") .. "}" end
  for name, list in pairs(conditions) do
    conditions[name] = catalog.list("sg_condition", list, spell)
  end
  return conditions
end

---@param variable string
---@param domain string
---@param operators { name: string, aliases: string[], fields: table }[]
function catalog.write(variable, domain, operators)
  local index_of, records = {}, {}
  for position, op in ipairs(operators) do
    op.fields.domain, op.fields.name = catalog.string(domain), catalog.string(op.name)
    op.fields.aliases = catalog.list("char *const", op.aliases, catalog.string)
    records[position] = catalog.record(op.fields)
    for _, spelling in ipairs({ op.name, table.unpack(op.aliases) }) do
      index_of[spelling] = position - 1
    end
  end
  io.write(table.concat(unwritten_lists))
  unwritten_lists = {}
  io.write(("static const sg_op %s_ops[] = {\n%s};\n\n"):format(variable, table.concat(records, ",\n")))
  local spellings = tables.sorted_keys(index_of)
  io.write(('const sg_catalog %s = {"%s", "null", (const sg_spelling[]){\n'):format(variable, domain))
  for _, spelling in ipairs(spellings) do
    io.write(("{%s, &%s_ops[%d]},\n"):format(catalog.string(spelling), variable, index_of[spelling]))
  end
  io.write(("}, %d};\n\n"):format(#spellings))
end

return catalog
