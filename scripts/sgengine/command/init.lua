-- The command's entry: it runs a verb, prints any error, and gives the exit status.
local core = require("sgengine.core")
local failure = require("sgengine.failure")
local terminal = require("sgengine.terminal")
local usage = require("sgengine.command.usage")
require("sgengine.objects")

---Standard output is for what the verb gives, so what users' Lua prints goes to standard error.
local function divert_prints()
  rawset(io, "stdout", io.output(io.stderr))
  rawset(io, "write", function(...)
    core.erase_progress()
    return io.output():write(...)
  end)
  rawset(_G, "print", function(...)
    local texts = table.pack(...)
    for i = 1, texts.n do
      texts[i] = tostring(texts[i])
    end
    core.erase_progress()
    io.stderr:write(table.concat(texts, "\t"), "\n")
  end)
end

---@param arguments string[]
---@return integer status 0 if done, 1 for bad input or a failed strategy; wrong usage exits with 2
return function(arguments)
  local request = usage.parse(arguments)
  divert_prints()
  if request.restricted then require("sgengine.sandbox").enter(request.time_limit, request.memory_limit) end
  if not request.quiet then core.start_progress() end
  local ok, fault = pcall(require("sgengine.command." .. request.verb), request)
  core.progress()
  core.erase_progress()
  if ok then return 0 end
  if fault == terminal.CLOSED_PIPE then return 1 end
  local lines = {}
  for line in ("sgengine: " .. failure.message(fault)):gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  terminal.write(io.stderr, lines)
  return 1
end
