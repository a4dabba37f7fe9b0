-- The command's entry: it runs a verb, prints any error, and gives the exit status.
local failure = require("sgengine.failure")
local terminal = require("sgengine.command.terminal")
local usage = require("sgengine.command.usage")
require("sgengine.objects")

---@param arguments string[]
---@return integer status 0 if done, 1 for bad input or a failed strategy; wrong usage exits with 2
return function(arguments)
  local request = usage.parse(arguments)
  local ok, fault = pcall(require("sgengine.command." .. request.verb), request)
  if ok then return 0 end
  local lines = {}
  for line in ("sgengine: " .. failure.message(fault)):gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  terminal.write(io.stderr, lines)
  return 1
end
