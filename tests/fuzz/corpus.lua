-- Converts between a folder of inputs, which libFuzzer reads, and the one file that stores them:
--   lua5.4 corpus.lua unpack FILE FOLDER
--   lua5.4 corpus.lua pack FILE INPUT...
-- The file has one input on each line, sorted, so that a new input is one line of a diff.
-- A byte that is not printable ASCII is written as in a URL: %0A.

local function escape_byte(byte) return ("%%%02X"):format(byte:byte()) end

-- An editor might strip a space from the end of a line.
local function escape(bytes) return (bytes:gsub("[%c%%\128-\255]", escape_byte):gsub(" $", escape_byte)) end

local function unescape(line)
  return (line:gsub("%%(%x%x)", function(digits) return string.char(tonumber(digits, 16)) end))
end

local function read(path)
  local file = assert(io.open(path, "rb"))
  local bytes = assert(file:read("a"))
  file:close()
  return bytes
end

local function write(path, bytes)
  local file = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  assert(file:close())
end

local commands = {}

function commands.unpack(path, folder)
  local number = 0
  for line in io.lines(path) do
    number = number + 1
    write(("%s/line-%04d"):format(folder, number), unescape(line))
  end
end

function commands.pack(path, ...)
  local lines, seen = {}, {}
  for _, input in ipairs({ ... }) do
    local line = escape(read(input)) .. "\n"
    if not seen[line] then table.insert(lines, line) end
    seen[line] = true
  end
  table.sort(lines)
  write(path, table.concat(lines))
end

assert(commands[arg[1]], "expected 'pack' or 'unpack'")(table.unpack(arg, 2))
