-- Text for people to read.
local core = require("sgengine.core")

-- The command points io.stdout at standard error, for the sake of users' Lua.
-- `CLOSED_PIPE` is raised when its reader has had enough, as `head` does, which needs no message.
local terminal = { stdout = io.stdout, CLOSED_PIPE = {} }

local EPIPE = 32
local MOST_CHARACTERS = 160

---@alias sg.Line string|{ [1]: string, style: "heading"|"good"|"bad" }

local STYLES = { heading = "\27[1m", good = "\27[32m", bad = "\27[33m" }

---@param character string
---@return string
local function escape(character) return ("\\x%02x"):format(character:byte(-1)) end

---Names come from files, and a control character in one could command the terminal.
---@param text string
---@return string
function terminal.visible(text)
  return (text:gsub(utf8.len(text) and "[\0-\8\10-\31\127]" or "[^\t -~]", escape):gsub("\194[\128-\159]", escape))
end

---@param lines sg.Line[]
---@param has_colour? boolean
---@return string text in which each line ends with a break
function terminal.render(lines, has_colour)
  local texts = {}
  for position, line in ipairs(lines) do
    local text, style = terminal.visible(type(line) == "table" and line[1] or line --[[@as string]]), STYLES[line.style]
    texts[position] = has_colour and style and style .. text .. "\27[0m\n" or text .. "\n"
  end
  return table.concat(texts)
end

---@param stream file*
---@param lines sg.Line[]
function terminal.write(stream, lines)
  local has_colour = core.is_terminal(stream) and (os.getenv("NO_COLOR") or "") == "" and os.getenv("TERM") ~= "dumb"
  core.erase_progress()
  local ok, fault, code = stream:write(terminal.render(lines, has_colour))
  if ok then
    ok, fault, code = stream:flush()
  end
  if ok or stream ~= terminal.stdout then return end
  error(code == EPIPE and terminal.CLOSED_PIPE or ("standard output: cannot write: " .. fault), 0)
end

---@param bytes number
---@return string text such as "12 bytes" or "3.2 MB"
function terminal.size(bytes)
  local units, unit = { "kB", "MB", "GB", "TB" }, 0
  while bytes >= 999.95 and units[unit + 1] do
    bytes, unit = bytes / 1000, unit + 1
  end
  if unit == 0 then return terminal.count(math.floor(bytes), "byte") end
  local tenths = math.floor(bytes * 10 + 0.5) -- The locale would choose the decimal mark of "%.1f".
  return ("%.0f.%.0f %s"):format(math.floor(tenths / 10), tenths % 10, units[unit])
end

---@param number number
---@param units string[] each a thousand times the one before
---@return string text with three digits, whatever the locale
local function scaled(number, units)
  local unit = 1
  while number >= 999.5 and units[unit + 1] do
    number, unit = number / 1000, unit + 1
  end
  return (number < 999.5 and "%.3g" or "%.0f"):format(number):gsub("[^-+%de]+", ".") .. " " .. units[unit]
end

---@param count number
---@return string text such as "3.63 GFLOPs"
function terminal.flops(count) return scaled(count, { "FLOPs", "kFLOPs", "MFLOPs", "GFLOPs", "TFLOPs", "PFLOPs" }) end

---@param seconds number
---@return string text such as "8.08 ms"
function terminal.time(seconds) return seconds == 0 and "0 s" or scaled(seconds * 1e9, { "ns", "us", "ms", "s" }) end

---Rounded down, so that 100% means all.
---@param part number
---@param whole number
---@return string text such as "92%", "1.4%" or "under 0.1%"
function terminal.percent(part, whole)
  local tenths = whole > 0 and math.floor(part / whole * 1000 + (part < whole and 0 or 0.5)) or 0
  if tenths == 0 then return part > 0 and "under 0.1%" or "0%" end
  if tenths % 10 == 0 or tenths > 100 and tenths < 990 then return ("%d%%"):format(tenths // 10) end
  return ("%d.%d%%"):format(tenths // 10, tenths % 10)
end

---@param shape sg.Shape
---@return string text such as "batch×(past + seq)×8" or "scalar"
function terminal.shape(shape)
  local sizes = {}
  for axis, size in ipairs(shape) do
    sizes[axis] = (shape[2] and tostring(size):find(" ") and "(%s)" or "%s"):format(size)
  end
  return sizes[2] and table.concat(sizes, "×") or sizes[1] and "[" .. sizes[1] .. "]" or "scalar"
end

---@param items string[]
---@return string text such as "a, b and c"
function terminal.join(items)
  return items[2] and table.concat(items, ", ", 1, #items - 1) .. " and " .. items[#items] or items[1]
end

---@param count integer
---@param noun string
---@return string text such as "1 node" or "2 nodes"
function terminal.count(count, noun) return ("%d %s%s"):format(count, noun, count == 1 and "" or "s") end

---Joins the first few items, and counts the rest.
---@param items string[]
---@param most integer
---@return string
function terminal.list(items, most)
  local text = table.concat(items, ", ", 1, math.min(#items, most))
  return #items > most and ("%s and %d more"):format(text, #items - most) or text
end

---For a summary, where a device's words could fill the screen.
---@param text string
---@return string
function terminal.shortened(text)
  local cut = utf8.len(text) and utf8.offset(text, MOST_CHARACTERS + 1)
  return cut and cut <= #text and text:sub(1, cut - 1) .. "..." or text
end

---@param text string
---@return integer
local function width(text) return (utf8.len(terminal.visible(text))) or #text end

---Indented lines of a count, a name and perhaps a note, in columns.
---@param rows { count: integer, name: string, note: string? }[]
---@return string[]
function terminal.columns(rows)
  local count_width, name_width, lines = 0, 0, {}
  for _, row in ipairs(rows) do
    count_width = math.max(count_width, #tostring(row.count))
    name_width = math.min(40, math.max(name_width, width(row.name)))
  end
  for position, row in ipairs(rows) do
    local count = (" "):rep(count_width - #tostring(row.count)) .. row.count
    local note = row.note and (" "):rep(name_width - width(row.name)) .. "  " .. row.note or ""
    lines[position] = "  " .. count .. " " .. row.name .. note
  end
  return lines
end

---Lines of cells in columns. The last cell of a row may be of any length.
---@param rows string[][]
---@return string[]
function terminal.grid(rows)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for column = 1, #row - 1 do
      widths[column] = math.max(widths[column] or 0, width(row[column]))
    end
  end
  for position, row in ipairs(rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      cells[column] = row[column + 1] and cell .. (" "):rep(widths[column] - width(cell)) or cell
    end
    lines[position] = table.concat(cells, "  ")
  end
  return lines
end

---Sorts the rows of `columns` with the most common first.
---@param rows { count: integer, name: string, note: string? }[]
function terminal.sort(rows)
  table.sort(rows, function(a, b)
    if a.count ~= b.count then return a.count > b.count end
    if a.name ~= b.name then return a.name < b.name end
    return (a.note or "") < (b.note or "")
  end)
end

---@param ... any
---@return string line that `print` would write
function terminal.printed(...)
  local texts = table.pack(...)
  for i = 1, texts.n do
    texts[i] = tostring(texts[i])
  end
  return table.concat(texts, "\t") .. "\n"
end

---@param warnings string[]
function terminal.warn(warnings)
  local lines = {}
  for position, warning in ipairs(warnings) do
    lines[position] = "sgengine: warning: " .. warning
  end
  terminal.write(io.stderr, lines)
end

return terminal
