-- Has Graphviz lay out and draw what draw/dot.lua has written.
local core = require("sgengine.core")

local COMMAND_NOT_FOUND = 127

---@param text string one graph or several
---@param format "svg"|"png"
---@param ending string of the file that the user has asked for
---@return string pictures one after the other
return function(text, format, ending)
  if text:find("^// slow to lay out") then
    error("too many branches run side by side to draw them quickly; choose a part with --only, or draw to a .dot file", 0)
  end
  core.progress("running Graphviz")
  local path = os.tmpname()
  local file = assert(io.open(path, "wb"))
  local is_written = file:write(text)
  local pipe = file:close()
    and is_written
    and io.popen(("command -v dot >/dev/null || exit 127; dot -T%s '%s'"):format(format, path))
  local picture, status = pipe and pipe:read("a"), pipe and select(3, pipe:close())
  os.remove(path)
  if status == COMMAND_NOT_FOUND then
    local fault = "a .%s file needs Graphviz, whose `dot` is missing; install graphviz, or draw to a .dot file"
    error(fault:format(ending), 0)
  end
  if status ~= 0 or not picture then
    error("Graphviz could not draw it; try --overview or --only, or draw to a .dot file", 0)
  end
  return picture
end
