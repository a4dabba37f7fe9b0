-- Compares a survey with an earlier one.
local files = require("sgengine.util.files")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local baseline = {}

-- JSON holds a share or a time only nearly.
local SLACK = 1e-9

---@param list any
---@param key string
---@return boolean whether it is a list of tables that have a number there
local function all_have_number(list, key)
  if type(list) ~= "table" then return false end
  for _, entry in ipairs(list) do
    if type(entry) ~= "table" or type(entry[key]) ~= "number" then return false end
  end
  return true
end

---@param model any
---@return boolean
local function is_row(model)
  if type(model) ~= "table" or type(model.file) ~= "string" then return false end
  if model.error then return true end
  for _, key in ipairs({ "subgraphs", "taken", "operators" }) do
    if math.type(model[key] or "") ~= "integer" then return false end
  end
  return all_have_number({ model.boundary or false }, "transfers") and all_have_number(model.estimates or {}, "seconds")
end

---@param path string
---@return table<string, table> models by the identity of their files
function baseline.read(path)
  local facts, by_file = files.read_json(path, "the output of survey --json"), {}
  if facts.format ~= 1 or type(facts.models) ~= "table" then error(path .. ": expected the output of survey --json", 0) end
  for position, model in ipairs(facts.models) do
    if not is_row(model) then error(("%s: expected model %d to be as survey --json writes it"):format(path, position), 0) end
    by_file[files.identity(model.file)] = model
  end
  return by_file
end

---@param model table
---@return number?
local function seconds_of(model)
  local total
  for _, estimate in ipairs(model.estimates or {}) do
    total = (total or 0) + estimate.seconds
  end
  return total
end

---@param model table
---@return number? share nil unless all its work is known
local function work_share(model)
  local is_known = type(model.flops) == "number" and type(model.flops_taken) == "number" and not model.flops_unknown
  return is_known and model.flops > 0 and model.flops_taken / model.flops or nil
end

---@param old table
---@param new table
---@return string noun what the two shares are of
---@return number before
---@return number after
local function shares_of(old, new)
  local before, after = work_share(old), work_share(new)
  if before and after and math.abs(after - before) > SLACK then return "work", before, after end
  return "nodes", old.taken / math.max(1, old.operators), new.taken / math.max(1, new.operators)
end

---@param before number
---@param after number
---@param noun string
---@return string?
local function rise(before, after, noun)
  if after > before then return ("it had %s, and has %d"):format(terminal.count(before, noun), after) end
end

---More subgraphs or transfers are a fair price for more of the model, but not for nothing.
---@param old table
---@param new table
---@return string? change nil unless it is for the worse
local function worsening(old, new)
  if old.error then return nil end
  if new.error then return "it fails now" end
  local old_time, new_time = seconds_of(old), seconds_of(new)
  if old_time and new_time then
    if new_time <= old_time * (1 + SLACK) then return nil end
    return ("the estimate was %s, and is %s"):format(terminal.time(old_time), terminal.time(new_time))
  end
  local noun, before, after = shares_of(old, new)
  if after > before + SLACK then return nil end
  if after < before - SLACK then
    return ("its subgraphs had %.4g%% of the %s, and have %.4g%%"):format(100 * before, noun, 100 * after)
  end
  return rise(old.subgraphs, new.subgraphs, "subgraph") or
    rise(old.boundary.transfers, new.boundary.transfers, "transfer")
end

---@param before table<string, table>
---@param models table[]
---@return { file: string, change: string }[] worse
function baseline.compare(before, models)
  local worse, unmet, has_compared = {}, tables.merge({}, before), false
  for _, model in ipairs(models) do
    local identity = files.identity(model.file)
    local old = before[identity]
    local change = (old or model.error) and worsening(old or {}, model)
    if change then worse[#worse + 1] = { file = model.file, change = change } end
    if not old then terminal.warn({ model.file .. ": the baseline does not have it" }) end
    unmet[identity], has_compared = nil, has_compared or old ~= nil
  end
  for _, identity in ipairs(tables.sorted_keys(unmet)) do
    terminal.warn({ unmet[identity].file .. ": the baseline has it, but this survey does not" })
  end
  if not has_compared then error("the baseline has none of these models", 0) end
  return worse
end

return baseline
