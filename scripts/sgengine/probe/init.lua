-- Partitions, gives the pieces to the device, leaves out what it fails on, and starts again, until every piece works.
local core = require("sgengine.core")
local file = require("sgengine.findings.file")
local inquire = require("sgengine.probe.inquiry")
local json = require("sgengine.util.json")
local partition_of = require("sgengine.probe.partition")
local tables = require("sgengine.util.tables")

---@class sg.Prober
---@field device sg.probe.Device
---@field probed sg.Probed
---@field names_strategies boolean whether the job has several
---@field added sg.Finding[] by this run
---@field is_sure table<sg.Finding, boolean> of those
---@field was_timed_whole table<string, boolean> by strategy: its one piece was the whole of the latest model
local Prober = {}
Prober.__index = Prober

---@param device sg.probe.Device
---@param job sg.Job with its findings
---@return sg.Prober
function Prober.new(device, job)
  local names_strategies = tables.filter(job.steps, function(step) return not step.pass end)[2] ~= nil
  local prober = { device = device, probed = job.probed, names_strategies = names_strategies, added = {}, is_sure = {} }
  prober.was_timed_whole = {}
  return setmetatable(prober, Prober)
end

---Each change is saved at once, so an interrupted run keeps what it has learnt. It is made to the file as that is now,
---since another run or an editor may have written to it.
---@param key "findings"|"times"
---@param new table?
---@param old table? that is to go
function Prober:record(key, new, old)
  local path = self.probed.path
  local stored = core.exists(path) and file.read(path) or file.empty()
  local texts = tables.set({ json.encode(new), json.encode(old) })
  for _, content in ipairs({ stored, self.probed.content }) do
    content[key] = tables.append(tables.filter(content[key], function(each) return not texts[json.encode(each)] end),
      { new })
  end
  core.save({ file.to_text(stored), path })
end

---@param entry table gets what tells where it is from
---@param strategy sg.Strategy
---@return table entry
function Prober:sign(entry, strategy)
  entry.file, entry.model = self.device.model.path:match("[^/]*$"), self.probed:model_id()
  entry.strategy = self.names_strategies and strategy.name or nil
  return entry
end

---@param job sg.Job
---@return sg.probe.Partition
function Prober:partition(job)
  local model = self.device.model
  local partition = partition_of(model.graph, job)
  model.flat = model.flat or partition.flat
  return partition
end

---@param partition sg.probe.Partition
---@param piece sg.probe.Piece
---@return boolean whether a finding that is newer than the partition takes a node out of it
function Prober:is_outdated(partition, piece)
  for node in pairs(self.probed:left_out(partition.flat, piece.strategy)) do
    if piece.unit_of[node] then return true end
  end
  return false
end

---@param partition sg.probe.Partition
---@param piece sg.probe.Piece that fails
---@param is_again boolean whether its findings have not changed it, as when its nodes' types depend on the cut
function Prober:learn_from(partition, piece, is_again)
  local findings, is_sure = inquire(self.device, self.probed, partition, piece)
  for _, finding in ipairs(findings) do
    finding.only_there = finding.only_there or is_again or nil
    self:record("findings", self:sign(finding, piece.strategy))
    self.added[#self.added + 1], self.is_sure[finding] = finding, is_sure
  end
end

---@param job sg.Job
---@return sg.probe.Partition partition in which every piece works
function Prober:until_all_work(job)
  local failures = {}
  while true do
    local partition, count = self:partition(job), #self.added
    for _, piece in ipairs(partition.pieces) do
      local whole, is_current = piece:whole(), #self.added == count or not self:is_outdated(partition, piece)
      if is_current and self.device:try_piece(piece, partition).fault then
        failures[whole.key] = (failures[whole.key] or 0) + 1
        if failures[whole.key] > 2 then error(("no finding changes the piece '%s'"):format(piece.place.name), 0) end
        self:learn_from(partition, piece, failures[whole.key] > 1)
      end
    end
    if #self.added == count then return partition end
  end
end

---@param job sg.Job
---@param finding sg.Finding
---@return sg.probe.Partition
function Prober:partition_without(job, finding)
  local function mend(step) return tables.merge({ mended = { [finding] = true } }, step) end
  return self:partition(tables.with(job, { steps = tables.map(job.steps, mend) }))
end

---@param job sg.Job
---@param finding sg.Finding
---@return boolean
function Prober:works_without(job, finding)
  local partition = self:partition_without(job, finding)
  for _, piece in ipairs(partition.pieces) do
    if not self.is_sure[finding] then self.device:forget_failure(piece) end
    if self.device:try_piece(piece, partition).fault then return false end
  end
  return true
end

---A part may fail by chance, or for having been cut out. Its finding is then needless, and so may the later ones be.
---@param job sg.Job
---@param first integer among the added findings
function Prober:drop_needless(job, first)
  local has_dropped = false
  for _, finding in ipairs(table.move(self.added, first, #self.added, 1, {})) do
    if (has_dropped or not self.is_sure[finding]) and self:works_without(job, finding) then
      self:record("findings", nil, finding)
      self.added, has_dropped = tables.filter(self.added, function(each) return each ~= finding end), true
    end
  end
end

---@param model sg.probe.Model
---@param job sg.Job
---@return sg.probe.Partition partition in which every piece works
function Prober:settle(model, job)
  self.device.model = model
  local first = #self.added + 1
  local partition = self:until_all_work(job)
  if not self.added[first] then return partition end
  self:drop_needless(job, first)
  return self:until_all_work(job)
end

---What one model teaches may cut another's pieces anew.
---@param models sg.probe.Model[]
---@param job sg.Job
---@return sg.probe.Partition[] partitions
function Prober:settle_all(models, job)
  while true do
    local count = #self.added
    local partitions = tables.map(models, function(model) return self:settle(model, job) end)
    if #self.added == count or not models[2] then return partitions end
  end
end

return Prober
