-- To the engine, a size such as "2*n" is just a name. Once n has a size, this gives that name one too.
local core = require("sgengine.core")
local size_text = require("sgengine.inference.size_text")
local symbols = require("sgengine.graph.symbols")
local tables = require("sgengine.util.tables")

local LONGEST, UNKNOWN = 300, 0 / 0

---Arithmetic for size_text, in which each sum is a number. NaN stands for what is not known.
---@param known table<string, integer>
---@return table
local function arithmetic(known)
  local function of(sum) return (sum[""] or 0) + 0.0 end
  local CALLS = { quotient = function(a, b) return a // b end, min = math.min, max = math.max }
  return {
    symbol = function(name) return { [""] = known[name] or UNKNOWN } end,
    add = function(a, b, times) return { [""] = of(a) + times * of(b) } end,
    multiply = function(a, b) return { [""] = of(a) * of(b) } end,
    call = function(name, arguments)
      local numbers, is_known = tables.map(arguments, of), CALLS[name] ~= nil
      for _, number in ipairs(numbers) do
        is_known = is_known and number == number
      end
      return { [""] = is_known and CALLS[name](table.unpack(numbers)) or UNKNOWN }
    end,
  }
end

---@param text string
---@param known table<string, integer>
---@return integer?
local function evaluate(text, known)
  local spaced = text:gsub("%s", ""):gsub("[-+*]", " %0 "):gsub("//", " // "):gsub(",", ", ")
  spaced = spaced:gsub("^ %- ", "-"):gsub("%( %- ", "(-")
  -- size_text would divide before it multiplies.
  if #text > LONGEST or spaced:find("%* [%w_]+ //") or spaced:find("%* %a*%b() //") then return nil end
  local sum = size_text.read_sum(spaced, arithmetic(known))
  local size = sum and math.tointeger(sum[""] or 0)
  return size and size >= 0 and size or nil
end

---@param graph sg.Graph that has just been read
---@param dims table<string, integer>
return function(graph, dims)
  local known = tables.merge({}, dims)
  for _, input in ipairs(graph.inputs) do
    local declared = select(2, core.declared_type(input)) or {}
    for axis, size in ipairs(core.claimed(input, "assumed") or {}) do
      if type(declared[axis]) == "string" then known[declared[axis]] = size end
    end
  end
  for text in pairs(symbols.declared(graph)) do
    local size = not known[text] and evaluate(text, known)
    if size then core.assume_size(graph, text, size) end
  end
end
