-- The device, as `probe` sees it. Parts go to it as files, and Python runs them: bindings/python/sgengine/_probe is the
-- other end. Each question and each answer is one line of JSON.
local Piece = require("sgengine.probe.piece")
local Probed = require("sgengine.findings")
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local json = require("sgengine.util.json")
local runtimes = require("sgengine.interfaces.runtimes")
local split = require("sgengine.handover.split")
local tables = require("sgengine.util.tables")

---@class sg.probe.Channel
---@field questions string a path to write to
---@field answers string
---@field folder string for the files, which Python removes

---@class sg.probe.Verdict
---@field fault sg.Fault? nil if the part works
---@field words string
---@field trace string? the same, with the place in the runner
---@field units { value: string, words: string }[]? each quantized unit that is wrong by itself
---@field is_unjudged boolean? the part magnifies rounding so much that wrong numbers could hide
---@field trial integer? in which a piece fails, from 0
---@field trials integer? in how many a piece has worked

---@class sg.probe.Model
---@field path string
---@field graph sg.Graph
---@field settings sg.LoadSettings
---@field flat sg.Graph? after the passes
---@field notes string[]? on its inputs
---@field shapes table<string, integer[]>? of its inputs in the first trial, which is timed
---@field trials integer? how many sets of inputs it has
---@field verdicts table<string, sg.probe.Verdict> by the keys of parts, after the trial if there was only one
---@field sound { part: sg.probe.Part, trial: integer }? the latest part that has worked
---@field worked_in table<string, string> by a node's name, the key of the latest part that worked with it

---@class sg.probe.Device
---@field questions file*
---@field answers file*
---@field folder string
---@field folder_count integer
---@field calls integer of the runner or the provider
---@field has_worked boolean
---@field is_alive boolean? the latest call has worked
---@field model sg.probe.Model that parts are of
---@field trial integer in which the latest piece has failed, and so its parts are tried
---@field opened sg.probe.Model? the one whose values Python has
local Device = {}
Device.__index = Device

---@param channel sg.probe.Channel
---@return sg.probe.Device
function Device.new(channel)
  local device = { folder = channel.folder, folder_count = 0, calls = 0, trial = 0, has_worked = false }
  device.questions, device.answers = assert(io.open(channel.questions, "w")), assert(io.open(channel.answers))
  return setmetatable(device, Device)
end

---@param question table
---@return table
function Device:exchange(question)
  self.questions:write(json.encode(question), "\n")
  self.questions:flush()
  local line = self.answers:read("l") or error("probe: Python has ended", 0)
  local answer = json.decode(line)
  self.calls = answer.calls
  if answer.error then error(answer.error, 0) end
  return answer
end

---A runner may keep what it has compiled by the path, so none is used twice.
---@param files_in fun(folder: string): sg.Output[]
---@return string folder
function Device:write(files_in)
  self.folder_count = self.folder_count + 1
  local folder, list = ("%s/%d"):format(self.folder, self.folder_count), {}
  for _, each in ipairs(files_in(folder)) do
    local is_graph = getmetatable(each[1]) == "sg.Graph"
    tables.append(list, { is_graph and runtimes.of(each[1]).for_file(each[1]) or each[1], each[2] })
  end
  core.save(list, folder)
  return folder
end

---@param model sg.probe.Model
function Device:open(model)
  local flat = assert(model.flat)
  local format, has_params = formats.of(flat), model.settings.params
  local folder = self:write(function(path)
    return { { flat:copy(), path .. "/model" }, has_params and { format.to_params(flat), path .. "/params" } or nil }
  end)
  local question = { ask = "open", folder = folder, original = model.path }
  for _, key in ipairs({ "shapes", "dims", "dtypes" }) do
    question[key] = json.object(model.settings[key])
  end
  local answer = self:exchange(question)
  self.opened, model.notes, model.trials, model.shapes = model, answer.notes, answer.trials, answer.shapes
end

---@param ask string
---@param part sg.probe.Part?
---@param more table? further members of the question
---@return table answer
function Device:ask(ask, part, more)
  if self.opened ~= self.model then self:open(self.model) end
  local folder = part and self:write(function(path) return split.files_of_one(part.place, part.strategy, path) end)
  return self:exchange(tables.merge({ ask = ask, folder = folder, trial = self.trial }, more or {}))
end

---No part is tried twice.
---@param part sg.probe.Part
---@param key string
---@param ask string
---@param more table?
---@return sg.probe.Verdict
function Device:verdict(part, key, ask, more)
  local model = self.model
  if model.verdicts[key] then return model.verdicts[key] end
  core.progress(("probing %s: call %d, with %d nodes"):format(Piece.short_name(part), self.calls + 1, #part.place.nodes))
  local verdict = self:ask(ask, part, more)
  for _, node in ipairs(verdict.fault and {} or part.place.nodes) do
    model.worked_in[node.name] = part.key
  end
  model.verdicts[key], self.is_alive = verdict, not verdict.fault
  if self.is_alive then self.has_worked, model.sound = true, { part = part, trial = ask == "try" and self.trial or 0 } end
  return verdict
end

---Raises if it now fails on a part that has worked.
function Device:check_still_works()
  local sound = not self.is_alive and self.model.sound
  local verdict = sound and self:ask("try", sound.part, { trial = sound.trial }) or {}
  local fault = "the device now fails on a part that has worked, so the fault is not in a node:\n  %s"
  if verdict.fault then error(fault:format(verdict.trace or verdict.words), 0) end
end

---@param piece sg.probe.Piece that is to get another call, if it has failed
function Device:forget_failure(piece)
  local verdicts, key = self.model.verdicts, piece:whole().key
  local trial = verdicts[key] and verdicts[key].trial
  if trial then verdicts[key], verdicts[trial .. key] = nil, nil end
end

---@param part sg.probe.Part of the latest piece that has failed
---@return sg.probe.Verdict
function Device:try(part) return self:verdict(part, self.trial .. part.key, "try") end

---@param piece sg.probe.Piece
---@param partition sg.probe.Partition
---@return sg.probe.Verdict verdict of the first trial in which it fails
function Device:try_piece(piece, partition)
  local whole = piece:whole()
  local verdict = self:verdict(whole, whole.key, "try_piece", { borders = partition.borders })
  if verdict.trial then self.trial, self.model.verdicts[verdict.trial .. whole.key] = verdict.trial, verdict end
  return verdict
end

---@param a sg.probe.Verdict|sg.Finding
---@param b sg.probe.Verdict|sg.Finding
---@return boolean
function Device.is_same_fault(a, b) return Probed.gist(a) == Probed.gist(b) end

return Device
