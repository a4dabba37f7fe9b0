-- How a format spells the signs of a formula. That follows from its meanings.

---An operator that does what a sign says. If its node holds one side as a number, `held` says which.
---@alias sg.Arithmetic { sign: sg.Sign, op: string, held: integer? }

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
      if SIGNS[row[1]] then table.insert(notation.arithmetic, { sign = SIGNS[row[1]], op = op, held = row.held }) end
      if row[1] == "negate" then table.insert(notation.negations, op) end
    end
  end
  known[format] = notation
  return notation
end
