-- Reads the texts that polynomial.lua gives to expressions.
--   sum = ["-"] term { (" + " | " - ") term }        term = factor { " * " factor }
--   factor = operand [" // " operand]                operand = number | name | call | "(" sum ")"
local size_text = {}

local IS_CALL = { min = true, max = true, broadcast = true }

---@class sg.SizeReader
---@field text string
---@field place integer
---@field polynomial table the module that does the arithmetic
---@field last sg.Factor? the factor that was finished last
---@field has_failed boolean?
local Reader = {}
Reader.__index = Reader

---A name is opaque, whatever its characters, so an odd one is quoted inside an expression.
---@param name string
---@return string
function size_text.of_name(name)
  return name:find("^[%a_][%w_]*$") and name or (("%q"):format(name):gsub("\n", "n"))
end

---@param pattern string
---@return string? text that it has moved past
function Reader:take(pattern)
  local found = self.text:match("^" .. pattern, self.place)
  self.place = self.place + #(found or "")
  return found
end

---@param pattern string
function Reader:expect(pattern) self.has_failed = not self:take(pattern) or self.has_failed end

---@return string? name
function Reader:quoted()
  if not self:take('"') then return nil end
  local parts = { self:take('[^"\\]*') }
  while self:take("\\") do
    local code = self:take("%d%d?%d?")
    parts[#parts + 1] = code and string.char(tonumber(code) % 256) or self:take("n") and "\n" or self:take(".")
    parts[#parts + 1] = self:take('[^"\\]*')
  end
  self:expect('"')
  return table.concat(parts)
end

---@param call string
---@param arguments sg.Polynomial[]
---@return sg.Polynomial
function Reader:call(call, arguments)
  local sum = self.polynomial.call(call, arguments)
  self.last = { call = call, arguments = arguments }
  return sum
end

---@return sg.Polynomial
function Reader:operand()
  local number = math.tointeger(tonumber(self:take("%d+") or ""))
  if number then return { [""] = number ~= 0 and number or nil } end
  if self:take("%(") then
    local sum = self:sum()
    self:expect("%)")
    return sum
  end
  local name = self:take("[%a_][%w_]*") or self:quoted()
  if name and IS_CALL[name] and self:take("%(") then
    local arguments = {}
    repeat
      table.insert(arguments, (self:sum()))
    until not self:take(", ")
    self:expect("%)")
    return self:call(name, arguments)
  end
  self.has_failed, self.last = self.has_failed or not name, { name = name, arguments = {} }
  return name and self.polynomial.symbol(name) or {}
end

---@return sg.Polynomial
function Reader:factor()
  local first = self:operand()
  return self:take(" // ") and self:call("quotient", { first, self:operand() }) or first
end

---@return sg.Polynomial
function Reader:sum()
  local sum, sign = {}, self:take("%-?")
  while sign do
    local term = self:factor()
    while self:take(" %* ") do
      term = self.polynomial.multiply(term, self:factor())
    end
    sum, sign = self.polynomial.add(sum, term, sign:find("-", 1, true) and -1 or 1), self:take(" [+-] ")
  end
  return sum
end

---@param text string
---@param polynomial table
---@return sg.Polynomial? sum nil if the text is no expression
---@return sg.Factor? last
local function read(text, polynomial)
  local reader = setmetatable({ text = text, place = 1, polynomial = polynomial }, Reader)
  local sum = reader:sum()
  if reader.has_failed or reader.place <= #text then return nil end
  return sum, reader.last
end

---@param text string
---@param polynomial table
---@return sg.Polynomial? sum nil if the text is no expression
function size_text.read_sum(text, polynomial) return (read(text, polynomial)) end

---@param text string of one factor
---@param polynomial table
---@return sg.Factor?
function size_text.read_factor(text, polynomial) return (select(2, read(text, polynomial))) end

return size_text
