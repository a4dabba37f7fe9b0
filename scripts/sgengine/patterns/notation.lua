-- How a format spells the signs of a formula. That follows from its meanings.

---An operator that does what a sign says. If its node holds one side as a number, `held` says which. With a
---`group`, only its nodes in that group do so.
---@alias sg.Arithmetic { sign: sg.Sign, op: string, held: integer?, group: string? }

---A replacement gets the first operator that serves.
---@alias sg.Notation { arithmetic: sg.Arithmetic[], negations: string[] }

local SIGNS = { add = "+", subtract = "-", multiply = "*", divide = "/", power = "^" }

---@type table<sg.Format, sg.Notation>
local known = {}

---@param format sg.Format
---@return sg.Notation
return function(format)
  if known[format] then return known[format] end
  local notation = { arithmetic = {}, negations = {} }
  for _, row in ipairs(format.meanings()) do
    for op in row[2]:gmatch("%S+") do
      local how = { sign = SIGNS[row[1]], op = op, held = row.held, group = row.when and "@" .. row[1] }
      if how.sign then table.insert(notation.arithmetic, how) end
      if row[1] == "negate" then table.insert(notation.negations, op) end
    end
  end
  known[format] = notation
  return notation
end
