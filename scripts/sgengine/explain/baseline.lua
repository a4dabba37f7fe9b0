-- Compares a survey with an earlier one.
local files = require("sgengine.util.files")
local terminal = require("sgengine.util.terminal")

local baseline = {}

-- JSON holds a share or a time only nearly.
local SLACK = 1e-9

---@param model any
---@return boolean
local function is_row(model)
  if type(model) ~= "table" or type(model.file) ~= "string" then return false end
  local has_counts = math.type(model.subgraphs or "") and math.type(model.taken or "") and
    math.type(model.operators or "")
  return model.error ~= nil or
    has_counts and type(model.boundary) == "table" and math.type(model.boundary.transfers or "") ~= nil
end

---@param path string
---@return table<string, table> models by file
function baseline.read(path)
  local facts, by_file = files.read_json(path, "the output of survey --json"), {}
  if facts.format ~= 1 or type(facts.models) ~= "table" then error(path .. ": expected the output of survey --json", 0) end
  for position, model in ipairs(facts.models) do
    if not is_row(model) then error(("%s: expected model %d to be as survey --json writes it"):format(path, position), 0) end
    by_file[model.file] = model
  end
  return by_file
end

---@param model table
---@return number?
local function seconds_of(model)
  local total
  for _, estimate in ipairs(type(model.estimates) == "table" and model.estimates or {}) do
    total = (total or 0) + (tonumber(estimate.seconds) or 0)
  end
  return total
end

---@param model table
---@return number? share nil unless all its work is known
local function work_share(model)
  local is_known = type(model.flops) == "number" and type(model.flops_taken) == "number" and not model.flops_unknown
  return is_known and model.flops > 0 and model.flops_taken / model.flops or nil
end

---More subgraphs or transfers are a fair price for more of the model, but not for nothing.
---@param old table
---@param new table
---@return string? change nil unless it is for the worse
local function worsening(old, new)
  if old.error or new.error then return not old.error and "it fails now" or nil end
  local before, after = seconds_of(old), seconds_of(new)
  if before and after then
    return after > before * (1 + SLACK) and
      ("the estimate was %s, and is %s"):format(terminal.time(before), terminal.time(after)) or nil
  end
  local noun = "work"
  before, after = work_share(old), work_share(new)
  if not (before and after) or math.abs(after - before) <= SLACK then
    noun, before, after = "nodes", old.taken / math.max(1, old.operators), new.taken / math.max(1, new.operators)
  end
  if after > before + SLACK then return nil end
  if after < before - SLACK then
    return ("its subgraphs had %.4g%% of the %s, and have %.4g%%"):format(100 * before, noun, 100 * after)
  end
  if new.subgraphs > old.subgraphs then
    return ("it had %s, and has %d"):format(
      terminal.count(old.subgraphs, "subgraph"), new.subgraphs)
  end
  before, after = old.boundary.transfers, new.boundary.transfers
  return after > before and ("it had %s, and has %d"):format(terminal.count(before, "transfer"), after) or nil
end

---@param before table<string, table>
---@param models table[]
---@return { file: string, change: string }[] worse
function baseline.compare(before, models)
  local worse = {}
  for _, model in ipairs(models) do
    local old = before[model.file] or model.error and {}
    local change = old and worsening(old, model)
    if change then worse[#worse + 1] = { file = model.file, change = change } end
    if not old then terminal.warn({ model.file .. ": the baseline does not have it" }) end
  end
  return worse
end

return baseline
