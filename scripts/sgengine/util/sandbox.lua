-- What a strategy can reach under --restricted.
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local sandbox = {}

local FUNCTIONS = [[
  assert error getmetatable ipairs next pairs pcall rawequal rawget rawlen rawset select setmetatable tonumber
  tostring type xpcall _VERSION
]]
local LIBRARIES = tables.set({ "coroutine", "math", "string", "table", "utf8" })

---@type table? nil unless the process is restricted
sandbox.globals = nil

---@param ... any
local function print_visibly(...)
  local lines = {}
  for line in terminal.printed(...):gmatch("(.-)\n") do
    lines[#lines + 1] = line
  end
  terminal.write(io.stderr, lines)
end

---@param name string
---@return table stand_in that raises at any use
local function forbidden(name)
  local function refuse() core.fail(("--restricted forbids %s"):format(name)) end
  return setmetatable({}, { __index = refuse, __newindex = refuse, __call = refuse, __metatable = false })
end

---Libraries are copies, since sgengine's own code goes on using the real ones.
---@return table
local function new_globals()
  local globals = { print = print_visibly } ---@type table<string, any>
  for name in FUNCTIONS:gmatch("%S+") do
    globals[name] = _G[name]
  end
  for name in pairs(LIBRARIES) do
    globals[name] = tables.merge({}, _G[name])
  end
  for _, name in ipairs({ "io", "os", "debug", "package", "dofile", "loadfile", "collectgarbage", "warn" }) do
    globals[name] = forbidden(name)
  end
  function globals.load(chunk, name, _, environment) return load(chunk, name, "t", environment or globals) end

  globals._G = globals
  return globals
end

---It lasts for the rest of the process.
---@param seconds integer of CPU time
---@param megabytes integer
function sandbox.enter(seconds, megabytes)
  core.set_limits(seconds, megabytes)
  getmetatable("").__metatable = "string"
  sandbox.globals = new_globals()
end

---Every public function that takes a path calls this first.
---@param caller string
function sandbox.check_files(caller)
  if sandbox.globals then core.fail(("--restricted forbids files, which %s would use"):format(caller)) end
end

---@param real string the real path of a module, which a link may have led elsewhere
---@param folder string the strategy's
---@return boolean
function sandbox.allows_module(real, folder) return not sandbox.globals or real:sub(1, #folder + 1) == folder .. "/" end

---For a module that is not beside the strategy.
---@param name any
---@return any module
function sandbox.require(name)
  if not sandbox.globals or name == "sgengine" then return (require(name)) end
  return LIBRARIES[name] and sandbox.globals[name]
    or core.fail(("no module '%s' is beside the strategy, and --restricted forbids others"):format(name))
end

return sandbox
