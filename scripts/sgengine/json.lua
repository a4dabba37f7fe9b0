-- Decodes JSON for Lua. Nothing that is saved goes through cjson: it writes [] as {}, uses escapes
-- that MXNet refuses, and orders keys differently in each process.
local json = {}

---cjson makes every number a float.
---@param value any
---@return any
local function restore_integers(value)
  if type(value) == "number" then return math.tointeger(value) or value end
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = restore_integers(item)
    end
  end
  return value
end

---@param text string
---@return any
function json.decode(text)
  -- It is required here so that a run that decodes nothing starts without it.
  return restore_integers(require("cjson").decode(text))
end

return json
