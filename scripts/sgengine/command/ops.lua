-- sgengine ops
local attr_text = require("sgengine.util.attr_text")
local attributes = require("sgengine.registry.attributes")
local built_in = require("sgengine.registry.built_in")
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local input = require("sgengine.command.input")
local registry = require("sgengine.registry")
local signature = require("sgengine.registry.signature")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

---@param record sg.core.OpRecord
---@return string
local function groups_of(record)
  return table.concat(tables.map(record.groups, function(group) return "@" .. group end), " ")
end

---@param record sg.core.OpRecord
---@return string
local function description_of(record) return assert(registry.find(record.name)).description or "" end

---@return table<string, string> sentences on the operators that have rules, but no entry in the registry
local function unregistered_ops()
  local sentences = {}
  for _, format in ipairs(formats.all()) do
    for op, rules in pairs(built_in.unregistered_ops(format)) do
      sentences[op] = ("Has built-in rules for %s."):format(terminal.join(rules))
    end
  end
  return sentences
end

---@param record sg.core.OpRecord
---@return string
local function notes_on(record)
  return (groups_of(record) .. " " .. description_of(record):match("[^\n]*")):match("^%s*(.-)%s*$")
end

---@param group string? such as "@pooling"
---@return string[] lines one for each operator
local function list(group)
  local unregistered = group and {} or unregistered_ops()
  local names = tables.append(core.op_names(group), tables.sorted_keys(unregistered))
  table.sort(names)
  return tables.map(names, function(name)
    local notes = unregistered[name] or notes_on(assert(core.find_op(name)))
    return notes == "" and name or ("%s%s %s"):format(name, (" "):rep(32 - #name), notes)
  end)
end

---@param entry { first_opset: integer?, last_opset: integer? }
---@return string
local function opsets_of(entry)
  if entry.last_opset then return (" (opsets %d to %d)"):format(entry.first_opset, entry.last_opset) end
  return (entry.first_opset or 1) > 1 and (" (from opset %d)"):format(entry.first_opset) or ""
end

---@param record sg.core.OpRecord
---@return string?
local function inputs_of(record)
  local names = tables.map(record.inputs, function(it)
    local condition = it.only_if and (" (if %s is %s)"):format(it.only_if, it.equals) or ""
    local name = (it.is_optional and "[%s]" or "%s"):format(it.name .. (it.is_variadic and "..." or ""))
    return name .. opsets_of(it) .. condition .. (it.is_state and " (written)" or "")
  end)
  return names[1] and table.concat(names, ", ")
end

---@param record sg.core.OpRecord
---@return string?
local function outputs_of(record)
  if record.outputs_vary_with then return "as " .. record.outputs_vary_with .. " says" end
  if record.outputs_vary then return "as its attributes say" end
  local names = attributes.of_op(record.name, "outputs") or signature.read(record).outputs
  if #names ~= record.output_count then names = signature.read(record).outputs end
  return names[1] and table.concat(names, ", ")
end

---@param param sg.Argument
---@return string
local function describe_argument(param)
  local default = param.default and ", default " .. param.default or param.required and ", required" or ""
  return ("%s: %s%s%s"):format(
    param.name,
    param.type,
    default .. opsets_of(param),
    param.description and ". " .. param.description or ""
  )
end

---@param op string
---@return string[]
local function describe_attributes(op)
  local lines = {}
  for _, name in ipairs(attributes.names(op)) do
    local value, level = attributes.of_op(op, name)
    local text = attr_text.write(value) or ("a " .. type(value))
    local place = level == attributes.DEFAULT_LEVEL and "by default" or "at level " .. level
    if not signature.NAMES[name] then lines[#lines + 1] = ("%s: %s, %s"):format(name, text, place) end
  end
  return lines
end

---@param record sg.core.OpRecord
---@return string[] lines
local function describe(record)
  local lines = { record.name }
  local function add(label, text)
    if text and text ~= "" then lines[#lines + 1] = label .. ": " .. text end
  end
  local function add_list(heading, items)
    if items[1] then lines[#lines + 1] = heading end
    tables.append(lines, tables.map(items, function(item) return "  " .. item end))
  end
  for line in description_of(record):gmatch("[^\n]+") do
    lines[#lines + 1] = "  " .. line
  end
  add("Aliases", table.concat(record.aliases, ", "))
  add("Groups", groups_of(record))
  add("Inputs", inputs_of(record))
  add("Inputs are counted in", record.key_var_num_args)
  add("Outputs", outputs_of(record))
  add("Return type", record.return_type)
  add_list("Arguments:", tables.map(record.params, describe_argument))
  add_list("Attributes:", describe_attributes(record.name))
  return lines
end

---@return string[] names of the registry's operators that are in a domain of a runtime
local function provisional_ops()
  return tables.filter(core.op_names(), function(name) return name:find(":") and core.find_op(name).is_provisional end)
end

---A name without a domain may be that of any format, or else of a runtime.
---@param name string
---@return sg.core.OpRecord?
local function find(name)
  local record = core.find_op(name)
  for _, format in ipairs(core.format_names()) do
    record = record or core.find_op(format .. ":" .. name)
  end
  for _, op in ipairs(not record and provisional_ops() or {}) do
    if op:match("[^:]*$") == name then return core.find_op(op) end
  end
  return record
end

---A name without a domain may be that of several.
---@param name string
---@return string[] lines
local function describe_unregistered(name)
  local sentences, lines = unregistered_ops(), {}
  for _, op in ipairs(tables.sorted_keys(sentences)) do
    if op == name or op:match("[^:]*$") == name then
      tables.append(lines, { op, "  " .. sentences[op], "  Its inputs and attributes are not in the registry." })
    end
  end
  return lines
end

---@param name string
---@return string?
local function nearest_of_runtime(name)
  local full_names = {}
  for _, op in ipairs(tables.append(tables.sorted_keys(unregistered_ops()), provisional_ops())) do
    full_names[name:find(":") and op or op:match("[^:]*$")] = op
  end
  return full_names[spelling.nearest(name, full_names)]
end

---@param name string
---@return string?
local function nearest_name(name)
  local domain, bare = name:match("^(.-):(.*)")
  for _, format in ipairs(formats.all()) do
    local nearest = (domain or format.name) == format.name
      and spelling.nearest(bare or name, formats.op_spellings(format))
    local record = nearest and format ~= formats.default() and core.find_op(format.name .. ":" .. nearest)
    if nearest then return record and record.name or nearest end
  end
  return nearest_of_runtime(name)
end

---@param request sg.command.Request
return function(request)
  input.load_ops(request)
  local name = request.name
  if not name then return terminal.write(terminal.stdout, list()) end
  local is_group, record = name:find("^@"), find(name)
  local lines = record and describe(record) or is_group and list(name) or describe_unregistered(name)
  if lines[1] then return terminal.write(terminal.stdout, lines) end
  local hint = spelling.hint(nearest_name(name))
  error(("no %s is called '%s'%s"):format(is_group and "group" or "operator", name, hint), 0)
end
