-- Usage: main.lua "FORMAT..." FILE...
local structure = require("lint.structure")

local function read(path)
  local file = assert(io.open(path))
  local text = file:read("a")
  file:close()
  return text
end

local rules, count = { formats = {}, imports = structure.allowed_imports(read("docs/architecture.md")) }, 0
for format in arg[1]:gmatch("%S+") do
  table.insert(rules.formats, format)
end
for _, path in ipairs({ table.unpack(arg, 2) }) do
  for _, fault in ipairs(structure.faults(path, read(path), rules)) do
    io.stderr:write(fault, "\n")
    count = count + 1
  end
end
os.exit(count == 0)
