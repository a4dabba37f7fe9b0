-- How a format spells the signs of a formula. That follows from its meanings.
local meanings = require("sgengine.meanings")
local tables = require("sgengine.util.tables")

---An operator that does what a sign says. If its node holds one side as a number, `held` says which. With a
---`group`, only its nodes in that group do so.
---@alias sg.Arithmetic { sign: sg.Sign, op: string, held: integer?, group: string? }

---A replacement gets the first operator that serves.
---@alias sg.Notation { arithmetic: sg.Arithmetic[], negations: string[] }

local SIGNS = { add = "+", subtract = "-", multiply = "*", divide = "/", power = "^" }

---@type table<sg.Format, sg.Notation>
local known = {}

---@param notation sg.Notation
---@param rows sg.MeaningRow[]
---@return sg.Notation notation a new one, which has their operators too
local function with_rows(notation, rows)
  local arithmetic, negations = tables.append({}, notation.arithmetic), tables.append({}, notation.negations)
  for _, row in ipairs(rows) do
    for op in row[2]:gmatch("%S+") do
      local how = { sign = SIGNS[row[1]], op = op, held = row.held, group = row.when and "@" .. row[1] }
      if how.sign then table.insert(arithmetic, how) end
      if row[1] == "negate" then table.insert(negations, op) end
    end
  end
  return { arithmetic = arithmetic, negations = negations }
end

---Users' operators come last, so no replacement gets one.
---@param format sg.Format
---@return sg.Notation
return function(format)
  known[format] = known[format] or with_rows({ arithmetic = {}, negations = {} }, format.meanings())
  if not next(meanings.own) then return known[format] end
  return with_rows(known[format], tables.map(tables.sorted_keys(meanings.own), function(op) return meanings.own[op] end))
end
