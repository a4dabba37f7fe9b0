-- The command's entry: it runs a verb, prints any error, and gives the exit status.
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local terminal = require("sgengine.util.terminal")
local usage = require("sgengine.command.usage")
require("sgengine.api.objects")

---Standard output is for what the verb gives, so what users' Lua prints goes to standard error.
local function divert_prints()
  rawset(io, "stdout", io.output(io.stderr))
  rawset(io, "write", function(...)
    core.erase_progress()
    return io.output():write(...)
  end)
  rawset(_G, "print", function(...)
    local text = terminal.printed(...)
    core.erase_progress()
    io.stderr:write(text)
  end)
end

---Only the wheel's command has this module inside.
---Lua would also look for it in the current folder, which may be a stranger's.
---@return table
local function load_cjson()
  local absolute = package.cpath:gsub("%f[^;\0][^/;][^;]*", "")
  local path = package.searchpath("cjson", absolute) or error("lua-cjson is not installed for Lua 5.4", 0)
  return assert(package.loadlib(path, "luaopen_cjson"))()
end

---The verbs that start with "_" are for the Python package, so the parser does not know them.
---@param arguments string[]
---@return table request an sg.command.Request, but for "_ask"
local function read_request(arguments)
  if arguments[1] == "_ask" then
    return { verb = "ask", question = arguments[2], format = arguments[3] }
  end
  if arguments[1] ~= "_probe" then return usage.parse(arguments) end
  local request = usage.parse(table.move(arguments, 5, #arguments, 1, {}))
  request.in_python, request.channel = nil, { questions = arguments[2], answers = arguments[3], folder = arguments[4] }
  return request
end

---@param arguments string[]
---@return integer status 0 if done, 1 for a failure, or what the verb gives; wrong usage exits with 2
return function(arguments)
  local request = read_request(arguments)
  divert_prints()
  package.preload.cjson = package.preload.cjson or load_cjson
  if request.restricted and not request.in_python then
    require("sgengine.util.sandbox").enter(request.time_limit, request.memory_limit)
  end
  if not (request.quiet or request.in_python) then core.start_progress() end
  local ok, outcome = pcall(require("sgengine.command." .. (request.in_python and "python" or request.verb)), request,
    arguments)
  core.progress()
  core.erase_progress()
  if ok then return math.type(outcome or "") and outcome or 0 end
  if outcome == terminal.CLOSED_PIPE then return 1 end
  local lines = {}
  for line in ("sgengine: " .. failure.message(outcome)):gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  if request.restricted and lines[1]:find("not enough memory$") then lines[1] = lines[1] .. "; see --memory-limit" end
  terminal.write(io.stderr, lines)
  return 1
end
