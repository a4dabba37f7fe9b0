-- Hands a verb to the Python package, which has the runtimes. The process becomes Python's.
local core = require("sgengine.core")
local json = require("sgengine.util.json")

-- Python would also look for modules in the current folder, which may be a stranger's.
local START = [[
import sys
sys.path[:] = filter(None, sys.path)
try:
    from sgengine._main import main
except ModuleNotFoundError:
    sys.exit(f"sgengine: {sys.argv[1]} needs the Python package sgengine, which {sys.executable} does not have.\n"
             "  In a checkout of sgengine, install it with: pip install '.[onnx]'")
sys.exit(main(sys.argv[2]))
]]

---@param command string? the path of this program
---@return string
local function find_python(command)
  local named = os.getenv("SGENGINE_PYTHON")
  if named and named ~= "" then return named end
  local folder = (command or ""):match("^.*/")
  for _, name in ipairs({ "python3", "python" }) do
    if folder and core.real_path(folder .. name) then return folder .. name end
  end
  return "python3"
end

---@param request table
---@param arguments string[] with which `probe` starts this program again
return function(request, arguments)
  request.arguments = table.move(arguments, 1, #arguments, 1, {})
  for _, value in pairs(request) do
    if type(value) == "table" then json.object(value) end
  end
  local command = core.program_path()
  if command then core.set_env("SGENGINE", command) end -- Python asks it about operators.
  local python = find_python(command)
  local fault = core.exec(python, "-c", START, request.verb, json.encode(request))
  local message = "%s needs Python 3 with the package sgengine, but %s does not start: %s"
  error(message:format(request.verb, python, fault), 0)
end
