-- A scratch folder for each spec, and the command run inside it.
local files = {}

local Folder = {}
Folder.__index = Folder

local function quote(text) return "'" .. text:gsub("'", "'\\''") .. "'" end

function files.read(path)
  local file = io.open(path, "rb")
  if not file then return nil end
  local content = file:read("a")
  file:close()
  return content
end

local function output_of(command)
  local pipe = assert(io.popen(command))
  local output = pipe:read("a")
  return output, select(3, pipe:close())
end

files.root = output_of("pwd"):sub(1, -2)

files.is_sanitized = (os.getenv("LD_PRELOAD") or ""):find("asan") ~= nil

function files.folder() return setmetatable({ path = output_of("mktemp -d"):sub(1, -2) }, Folder) end

function Folder:write(name, content)
  local path = self.path .. "/" .. name
  if name:find("/") then os.execute("mkdir -p " .. quote(path:match("^(.*)/"))) end
  local file = assert(io.open(path, "wb"))
  file:write(content)
  file:close()
  return path
end

function Folder:read(name) return files.read(self.path .. "/" .. name) end

function Folder:list() return (self:shell("LC_ALL=C ls -A").out:gsub("\n$", ""):gsub("\n", " ")) end

-- Runs a line of shell, in which `sgengine` is the command under test.
function Folder:shell(line)
  local errors = os.tmpname()
  -- Only busted needs the sanitizers loaded into it. Our programs link them, and in others they would report leaks.
  local script = [[preload=$LD_PRELOAD; unset LUA_PATH_5_4 LUA_CPATH_5_4 LD_PRELOAD
    sgengine() { "$SGENGINE" "$@"; }
    busted() { LD_PRELOAD=$preload command busted "$@"; }
    cd %s && { %s
    } 2>%s </dev/null]]
  local out, status = output_of(script:format(quote(self.path), line, errors))
  local err = files.read(errors)
  os.remove(errors)
  return { out = out, err = err, status = status }
end

function Folder:remove() os.execute("rm -rf " .. quote(self.path)) end

return files
