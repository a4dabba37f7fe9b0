-- format.lua check|write FILE... formats Lua 5.4 as .editorconfig says. The formatter is EmmyLuaCodeStyle, a module
-- inside lua-language-server, so that program must run this script.
local code_format = require("code_format")

local ROOT, CONFIG_CREATED = "file:///project", 1

local mode, status = arg[1], 0
assert(code_format.update_config(CONFIG_CREATED, ROOT, ".editorconfig"))
for _, path in ipairs({ table.unpack(arg, 2) }) do
  local source <close> = assert(io.open(path))
  local text = source:read("a")
  local ok, formatted = code_format.format(ROOT .. "/" .. path, text, {})
  if not ok or formatted ~= text and mode == "check" then
    print(path .. (ok and ": not formatted; run `make format`" or ": the formatter cannot read it"))
    status = 1
  elseif formatted ~= text then
    assert(assert(io.open(path, "w")):write(formatted)):close()
  end
end
os.exit(status)
