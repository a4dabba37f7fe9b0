-- Turns one piece that fails into findings. Start at the end.
local Device = require("sgengine.probe.device")
local Piece = require("sgengine.probe.piece")
local describe = require("sgengine.probe.describe")
local search = require("sgengine.probe.search")
local signature = require("sgengine.findings.signature")
local tables = require("sgengine.util.tables")

-- If it takes more units than this to fail, as when a model is too large, the piece is just ended before the last.
local MOST_TOGETHER = 4
local MOST_TWINS = 3

---@class sg.probe.Inquiry
---@field device sg.probe.Device
---@field probed sg.Probed
---@field partition sg.probe.Partition
---@field piece sg.probe.Piece
local Inquiry = {}
Inquiry.__index = Inquiry

---@param units sg.probe.Unit[]
---@param is_bare boolean?
---@return sg.probe.Verdict
function Inquiry:try(units, is_bare) return self.device:try(self.piece:part(units, is_bare)) end

---A runner with a mistake in it, or a device that has gone, would otherwise have every node of the model left out.
---@param verdict sg.probe.Verdict
function Inquiry:check_that_anything_works(verdict)
  if self.device.has_worked then return self.device:check_still_works() end
  local is_tried, count = {}, 0
  for _, piece in ipairs(self.partition.pieces) do
    for _, unit in ipairs(Piece.without_helpers(piece.units)) do
      local op = describe(unit, { unit })[1].op
      if not is_tried[op] and not self.device:try(piece:part({ unit })).fault then return end
      is_tried[op], count = true, count + (is_tried[op] and 0 or 1)
    end
  end
  local fault =
  "the device fails on each of %d operators, so the fault is not in a node; it may need --dim or --shape:\n  %s"
  if count >= 3 then error(fault:format(count, verdict.trace or verdict.words), 0) end
end

---The fault may be in a helper, or need one. Without its helpers a unit may fail for want of them, which is no news.
---@param units sg.probe.Unit[]
---@param verdict sg.probe.Verdict
---@return sg.probe.Unit[]
function Inquiry:among_helpers(units, verdict)
  local all = self.piece:with_helpers(units)
  local function fails(some) return Device.is_same_fault(self:try(some, true), verdict) end
  if #all == #units or fails(units) then return units end
  local needed, is_complete = search.culprits(all, fails, MOST_TOGETHER)
  return is_complete and needed or units
end

---@param left_out sg.probe.Unit
---@param units sg.probe.Unit[]
---@param verdict sg.probe.Verdict
---@return sg.Finding
local function finding_for(left_out, units, verdict)
  local nodes, with = describe(left_out, units)
  local only_there = verdict.fault == "wrong" or nil
  return { fault = verdict.fault, words = verdict.words, nodes = nodes, with = with, only_there = only_there }
end

---Leaving out any one of the units cures them. A helper's readers would then lack their sizes.
---@param units sg.probe.Unit[]
---@param verdict sg.probe.Verdict
---@return sg.Finding finding that leaves out the fewest nodes of this model
function Inquiry:cheapest(units, verdict)
  local with_data = Piece.without_helpers(units)
  local best, least
  for _, unit in ipairs(with_data[1] and with_data or units) do
    local finding = finding_for(unit, units, verdict)
    local count = #self.probed:matcher(self.partition.flat):left_out(finding, {})
    if not best or count < least then best, least = finding, count end
  end
  return best
end

---@param nodes sg.Node[]
---@return boolean
function Inquiry:have_worked_together(nodes)
  local worked_in = self.device.model.worked_in
  local function is_elsewhere(node) return (worked_in[node.name] or true) ~= worked_in[nodes[1].name] end
  return not tables.filter(nodes, is_elsewhere)[1]
end

---@param nodes sg.Node[]
---@return string key that differs if a single number does that they read, such as an exponent
local function numbers_in(nodes)
  local digests = {}
  for _, node in ipairs(nodes) do
    for _, input in ipairs(node:is("@quantizing") and {} or node.inputs) do
      local tensor = input and input.tensor
      digests[#digests + 1] = tensor and #tensor == 1 and signature.of_tensor(tensor) or nil
    end
  end
  return table.concat(digests)
end

---@param nodes sg.Node[]
---@return sg.probe.Part?
function Inquiry:part_with(nodes)
  for _, piece in ipairs(self.partition.pieces) do
    local units = piece.strategy == self.piece.strategy and piece:units_of(nodes)
    if units then return piece:part(units) end
  end
  return nil
end

---If other nodes with the same signatures work, the signatures are not the cause.
---@param finding sg.Finding
---@return boolean
function Inquiry:has_working_twin(finding)
  local parts, has_part = {}, {}
  for _, nodes in ipairs(self.probed:matcher(self.partition.flat):places(finding, {})) do
    if nodes[1].name ~= finding.nodes[1].name then
      if self:have_worked_together(nodes) then return true end
      local key = numbers_in(nodes)
      local part = #parts < MOST_TWINS and not has_part[key] and self:part_with(nodes)
      if part then parts[#parts + 1], has_part[key] = part, true end
    end
  end
  return tables.filter(parts, function(part) return not self.device:try(part).fault end)[1] ~= nil
end

---Nodes that are not joined fail only for sharing a piece. If they are many or alike, that is a limit on the piece, and
---one cut cures it for all before it.
---@param finding sg.Finding
---@param unit_count integer
---@return boolean
local function is_about_size(finding, unit_count)
  for _, other in ipairs(finding.with or {}) do
    local is_joined = other.reads or other.feeds
    if not is_joined and (unit_count > 2 or signature.key(other) == signature.key(finding.nodes[1])) then return true end
  end
  return false
end

---@param finding sg.Finding
---@param units sg.probe.Unit[]
---@return sg.Finding
function Inquiry:with_hosts_verdict(finding, units)
  finding.host_too = finding.fault == "wrong" and self.device:ask("host", self.piece:part(units)).is_wrong or nil
  return finding
end

---@param verdict sg.probe.Verdict
---@return sg.Finding[]
function Inquiry:wrong_units(verdict)
  local words, findings = {}, {}
  for _, each in ipairs(verdict.units or {}) do
    words[each.value] = each.words
  end
  for _, unit in ipairs(self.piece.units) do
    local own
    for _, node in ipairs(unit.nodes) do
      own = own or node.outputs[1] and words[node.outputs[1].name]
    end
    local finding = own and finding_for(unit, { unit }, { fault = "wrong", words = own })
    findings[#findings + 1] = finding and self:with_hosts_verdict(finding, { unit }) or nil
  end
  return findings
end

---@param verdict sg.probe.Verdict on the whole piece
---@return sg.Finding[] findings
---@return boolean is_sure false if they may be faults that only the cutting has made
function Inquiry:findings(verdict)
  local of_units = self:wrong_units(verdict)
  if of_units[1] then return of_units, true end
  local main_units = self.piece:main_units()
  local units, is_complete = search.culprits(main_units, function(some) return self:try(some).fault ~= nil end,
    MOST_TOGETHER)
  local own = is_complete and self:try(units)
  if not (own and own.fault) then
    local last = self:try(tables.filter(main_units, function(unit) return unit.position <= units[1].position end))
    self:check_that_anything_works(verdict)
    return { tables.merge(finding_for(units[1], units, last.fault and last or verdict), { only_there = true }) }, false
  end
  local finding = self:with_hosts_verdict(self:cheapest(self:among_helpers(units, own), own), units)
  finding.only_there = finding.only_there or is_about_size(finding, #units) or self:has_working_twin(finding) or nil
  self:check_that_anything_works(own)
  -- A failure that only one call has shown may have been chance.
  return { finding }, #units == 1 and own ~= verdict and Device.is_same_fault(own, verdict)
end

---@param device sg.probe.Device
---@param probed sg.Probed
---@param partition sg.probe.Partition
---@param piece sg.probe.Piece that fails
---@return sg.Finding[] findings
---@return boolean is_sure
return function(device, probed, partition, piece)
  local inquiry = setmetatable({ device = device, probed = probed, partition = partition, piece = piece }, Inquiry)
  return inquiry:findings(device:try_piece(piece, partition))
end
