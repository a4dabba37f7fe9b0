-- Suggests what a misspelt name may have meant.
local tables = require("sgengine.util.tables")

local spelling = {}

local MOST_UNPACKED = 1000

---The fewest insertions, deletions, changes and swaps of neighbours that make one word the other.
---@param a string
---@param b string
---@param limit integer above which the number does not matter
---@return integer
local function distance(a, b, limit)
  local before, previous = {}, {}
  for j = 0, #b do
    previous[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], before[j - 2] + 1)
      end
    end
    if #b <= MOST_UNPACKED and math.min(row[0], table.unpack(row)) > limit then return limit + 1 end
    before, previous = previous, row
  end
  return previous[#b]
end

---@param word string
---@param known table<string, any> its keys are the right spellings
---@return string? nearest nil if none is close
function spelling.nearest(word, known)
  local nearest, limit = nil, math.max(1, math.floor(#word / 3))
  local lower = word:lower()
  local longer -- The shortest name that the word abbreviates, as "Conv" does "Convolution".
  for _, name in ipairs(tables.sorted_keys(known)) do
    local cost = math.abs(#name - #word) <= limit and distance(lower, name:lower(), limit)
    if cost and cost <= limit then
      nearest, limit = name, cost - 1
    end
    if #word > 2 and name:lower():sub(1, #word) == lower and #name < #(longer or name .. " ") then longer = name end
  end
  return limit < 0 and nearest or longer or nearest
end

---@param nearest string|false|nil
---@return string hint to put after a message; empty if no name is near
function spelling.hint(nearest) return nearest and ("; did you mean '%s'?"):format(nearest) or "" end

---The end of a message about an unknown name: the nearest known one, or else all of them.
---@param word any
---@param known table<string, any>
---@param otherwise string? to say in place of all of them
---@return string
function spelling.advice(word, known, otherwise)
  local nearest = spelling.nearest(tostring(word), known)
  if nearest then return ("did you mean '%s'?"):format(nearest) end
  if otherwise then return otherwise end
  if not next(known) then return "there are none" end
  return "expected one of " .. table.concat(tables.sorted_keys(known), ", ")
end

return spelling
