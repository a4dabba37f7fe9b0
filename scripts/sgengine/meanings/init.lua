-- A *meaning* says what a node does, in words that all formats share. A format has a row for each operator that has
-- one, with a function that translates its attributes. definitions.lua fills in the defaults. Start at meanings.of.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local tables = require("sgengine.util.tables")

---The other fields depend on the name; docs/meanings.md lists them.
---@class sg.Meaning
---@field name string
---@field [string] any

---Gives the fields that the node states. The *hints* are what a definition needs to work out the others.
---@alias sg.MeaningReader fun(node: sg.Node, opset: integer?): table, table?

---@class sg.MeaningRow
---@field [1] string the meaning
---@field [2] string its operators
---@field [3] sg.MeaningReader?
---@field when table<string, string>? the attributes that a node needs to have this meaning
---@field held integer? the side of a sign, 1 or 2, that the node holds as a number
---@field write? fun(node: sg.Node, fields: table) for `node:restate`

local meanings = {}

---Those that users have given their operators, by the registry's names.
---@type table<string, sg.MeaningRow>
meanings.own = {}
core.shared.own_meanings = meanings.own

local function definitions() return require("sgengine.meanings.definitions") end

---@type table<string, table<string, sg.MeaningRow[]>> by format and operator
local rows_by_format = {}

---@param format string
---@return table<string, sg.MeaningRow[]>
local function built_in_rows(format)
  local by_op = rows_by_format[format]
  if by_op then return by_op end
  by_op = {}
  for _, row in ipairs(formats.named(format).meanings()) do
    for op in row[2]:gmatch("%S+") do
      by_op[op] = tables.append(by_op[op] or {}, { row })
    end
  end
  rows_by_format[format] = by_op
  return by_op
end

---@param node sg.Node
---@return sg.MeaningRow?
---@return sg.Graph
local function row_of(node)
  local graph = core.node_place(node) or core.fail("expected a node that has not been removed")
  local rows = built_in_rows(graph.format)[node.op]
  if not rows then return (core.shared_of(graph).own_meanings or meanings.own)[core.op_key(node)], graph end
  for _, row in ipairs(rows) do
    if not row.when or core.node_is(node, "@" .. row[1]) then return row, graph end
  end
  return nil, graph
end

---@param node sg.Node
---@return string?
function meanings.name_of(node)
  local row = row_of(node)
  return row and row[1]
end

---@param node sg.Node
---@return sg.Meaning?
function meanings.of(node)
  local row, graph = row_of(node)
  if not row then return nil end
  local fields, hints = {}, nil
  if row[3] then fields, hints = row[3](node, (core.versions(graph))) end
  local complete = definitions()[row[1]].complete
  if complete then complete(fields, node, hints or {}) end
  fields.name = row[1]
  return fields
end

---@param op string as the registry names it
---@return string? name of its first meaning
function meanings.of_op(op)
  local format = core.format_of_op(op)
  local rows = format and built_in_rows(format)[op:gsub("^" .. format .. ":", "")] or { meanings.own[op] }
  return rows[1] and rows[1][1]
end

function meanings.reset()
  for op in pairs(meanings.own) do
    meanings.own[op] = nil
  end
end

---@param name string
---@return table<string, true>? fields nil if no meaning has that name
function meanings.fields_of(name) return (definitions()[name] or {}).fields end

---@return table<string, any> by name
function meanings.all() return (definitions()) end

---@param node sg.Node
---@param fields table
---@return boolean is_done false if its format cannot say that
function meanings.restate(node, fields)
  local row = row_of(node)
  if not (row and row.write) then return false end
  row.write(node, fields)
  return true
end

return meanings
