-- A *meaning* says what a node does, in words that all formats share. A format has a row for each operator that has
-- one, with a function that translates its attributes. definitions.lua fills in the defaults. Start at meanings.of.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")
local undo = require("sgengine.util.undo")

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

local WINDOW_LISTS = { "kernel", "strides", "dilations", "pads", "output_padding" }
local IS_LIST = tables.set({ "axes", "order", table.unpack(WINDOW_LISTS) })
local AUTO_PADS = { same_upper = true, same_lower = true, same_at_end = true }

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
  local own = (core.shared_of(graph).own_meanings or meanings.own)[core.op_key(node)]
  local rows = built_in_rows(graph.format)[node.op]
  if own or not rows then return own, graph end
  for _, row in ipairs(rows) do
    if not row.when or core.node_is(node, "@" .. row[1]) then return row, graph end
  end
  return nil, graph
end

---By the registry's name of a built-in operator whose nodes all have one meaning, or false if none has any.
local fixed_names = core.meaning_names()

---@param node sg.Node
---@return string?
function meanings.name_of(node)
  local row, graph = row_of(node)
  local key, is_known, is_provisional = core.op_key(node), core.is_known(node)
  local rows, is_built_in = built_in_rows(graph.format)[node.op], is_known and not is_provisional
  local has_none = not (row or rows) and is_built_in and core.format_of_op(key) == graph.format
  if node.is_variable or has_none or row and rows and not (row.when or is_provisional) then
    fixed_names[key] = row and row[1] or false
  end
  return row and row[1]
end

---@param node sg.Node
---@return sg.Meaning?
function meanings.of(node)
  local row, graph = row_of(node)
  if not row then return nil end
  local meaning, hints = {}, nil
  if row[3] then meaning, hints = row[3](node, (core.versions(graph))) end
  local complete = definitions()[row[1]].complete
  if complete then complete(meaning, node, hints or {}) end
  meaning.name = row[1]
  return meaning
end

---@param op string as the registry names it
---@return string? name of the first meaning that its format gives it
function meanings.built_in_name(op)
  local format = core.format_of_op(op)
  local rows = format and built_in_rows(format)[op:gsub("^" .. format .. ":", "")]
  return rows and rows[1][1]
end

---@param op string as the registry names it
---@param name any
---@param read any
---@return string? fault why a user cannot give it that meaning
function meanings.giving_fault(op, name, read)
  local fault = fields.type_fault("the meaning", name, "string")
    or read ~= nil and fields.type_fault("its reader", read, "function")
  if fault then return fault end
  if not definitions()[name] then
    return ("no meaning is called '%s'; %s"):format(name, spelling.advice(name, definitions()))
  end
  local own = meanings.own[op]
  local taken = own and own[1] or not core.find_op(op).is_provisional and meanings.built_in_name(op)
  return taken and ("it has the meaning '%s' already"):format(taken) or nil
end

---Completing would fill a short list up without a word.
---@param name string
---@param given table
---@param node sg.Node
---@return string? fault
local function window_fault(name, given, node)
  if given.auto_pad and not AUTO_PADS[given.auto_pad] then
    return ("expected auto_pad to be same_upper, same_lower or same_at_end, got '%s'"):format(given.auto_pad)
  end
  local whole = tables.merge({}, given)
  definitions()[name].complete(whole, node, {})
  for _, key in ipairs(WINDOW_LISTS) do
    if given[key] and whole[key] and #given[key] ~= #whole[key] then
      return ("expected %s to have %d numbers, got %d"):format(key, #whole[key], #given[key])
    end
  end
  return nil
end

---@param name string
---@param read fun(node: sg.Node): table
---@return sg.MeaningReader
local function checked_reader(name, read)
  return function(node)
    local given, known, place = read(node), definitions()[name].fields, ("the meaning of %s"):format(node)
    fields.check(place, fields.type_fault("its fields", given, "table"))
    for key in pairs(given) do
      if not known[key] then
        fields.check(place, ("%s has no field '%s'; %s"):format(name, key, spelling.advice(tostring(key), known)))
      end
      if IS_LIST[key] then fields.check(place, fields.list_fault(key, given[key])) end
    end
    fields.check(place, known.kernel and window_fault(name, given, node))
    return tables.merge({}, given)
  end
end

---@param op string
---@param name string
---@param read? fun(node: sg.Node): table
function meanings.give(op, name, read)
  meanings.own[op], fixed_names[op] = { name, op, read and checked_reader(name, read) }, nil
  undo.note(function() meanings.own[op] = nil end)
end

function meanings.reset()
  for op in pairs(meanings.own) do
    meanings.own[op] = nil
  end
end

---@param name string
---@return table<string, true>? fields nil if no meaning has that name
function meanings.fields_of(name) return (definitions()[name] or {}).fields end

---@param node sg.Node
---@param given table
---@return boolean is_done false if its format cannot say that
function meanings.restate(node, given)
  local row = row_of(node)
  if not (row and row.write) then return false end
  row.write(node, given)
  return true
end

return meanings
