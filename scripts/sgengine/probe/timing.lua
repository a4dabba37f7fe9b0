-- Measures a device for a placement: the seconds of each node, `link` and `launch`.
--
-- A runner shows only the time of a whole piece. A node by itself is a poor guide to its share of that, as a compiler
-- fuses it with its neighbours, and a placement would cut wherever the errors promise a gain. So a piece's time is
-- shared out as the host's is, and a unit keeps a time of its own only where that differs clearly.
local Piece = require("sgengine.probe.piece")
local core = require("sgengine.core")
local json = require("sgengine.util.json")
local signature = require("sgengine.findings.signature")
local tables = require("sgengine.util.tables")

-- By this factor, a unit must be faster or slower than its piece suggests.
local CLEAR_FACTOR = 3

local timing = {}

---@param number number
---@return number
local function rounded(number) return assert(tonumber(("%.3g"):format(number))) end
timing.rounded = rounded

---@param seconds table<string, number> by the names of nodes
---@param nodes sg.Node[]
---@return number
function timing.sum_of(seconds, nodes)
  local sum = 0
  for _, node in ipairs(nodes) do
    sum = sum + (seconds[node.name] or 0)
  end
  return sum
end

---@class sg.probe.Sample
---@field device number seconds
---@field host number for the same part
---@field both number? for a whole piece: on the device and then on the host, in one process
---@field bytes number of its inputs and outputs

---@class sg.probe.Timer
---@field device sg.probe.Device
---@field on_host table<string, number> by the names of nodes
---@field samples table<sg.probe.Unit, sg.probe.Sample|false> false if the unit does not work alone
---@field least { device: number, host: number } the time of a call
---@field link number
---@field launch number
---@field keys table<sg.probe.Unit, string> equal for units with equal signatures
local Timer = {}
Timer.__index = Timer

---A slow spell of the machine can outlast a sample, so each side keeps its best.
---@param part sg.probe.Part
---@param is_whole boolean
---@param earlier sg.probe.Sample? of the same part
---@return sg.probe.Sample|false
function Timer:sample(part, is_whole, earlier)
  core.progress(("timing %s: %d nodes"):format(Piece.short_name(part), #part.place.nodes))
  local sample = self.device:ask("time", part, { is_whole = is_whole })
  if not sample.device then return false end
  for _, side in ipairs({ "device", "host", "both" }) do
    if earlier and sample[side] then sample[side] = math.min(sample[side], earlier[side]) end
  end
  return sample
end

---@param piece sg.probe.Piece
---@param earlier sg.probe.Sample?
---@return sg.probe.Sample
function Timer:sample_whole(piece, earlier)
  local units = piece:working_units()
  local part = units[1] and #units < #piece:main_units() and piece:part(units) or piece:whole()
  return self:sample(part, true, earlier) or
    error(("the piece '%s' fails when it runs again"):format(piece.place.name), 0)
end

---Units with equal signatures share a sample.
---@param pieces sg.probe.Piece[]
function Timer:sample_units(pieces)
  local by_key = {}
  for _, piece in ipairs(pieces) do
    for _, unit in ipairs(Piece.without_helpers(piece.units)) do
      local key = table.concat(tables.map(unit.nodes, function(node) return signature.key(signature.of(node)) end))
      if by_key[key] == nil then by_key[key] = self:sample(piece:part({ unit }), false) end
      self.samples[unit], self.keys[unit] = by_key[key], key
    end
  end
end

---The quickest part shows what a call takes. No copy is slower than the part that moves the most bytes in a second.
---@param samples sg.probe.Sample[]
function Timer:find_rates(samples)
  self.least, self.link = { device = math.huge, host = math.huge }, 1
  local least = self.least
  for _, each in ipairs(samples) do
    least.device, least.host = math.min(least.device, each.device), math.min(least.host, each.host)
  end
  for _, each in ipairs(samples) do
    -- Close to the time of a call, what is left without that is mostly noise.
    self.link = math.max(self.link, each.bytes / math.max(each.device - least.device, least.device))
  end
end

---@param sample sg.probe.Sample
---@return number on_device without the call and the copies
---@return number on_host without the call, but never 0, since it divides
function Timer:work_in(sample)
  return math.max(0, sample.device - self.least.device - sample.bytes / self.link),
    math.max(self.least.host / 10, sample.host - self.least.host)
end

---A piece of the device also ends one of the host, and each finds the other's threads still busy.
---@param wholes sg.probe.Sample[]
function Timer:find_launch(wholes)
  local changes = tables.map(wholes, function(each) return each.both - each.device - each.host end)
  table.sort(changes)
  self.launch = math.max(self.least.device + self.least.host, changes[#changes // 2 + 1])
end

---@param sample sg.probe.Sample
---@param ratio number of the device's time to the host's, in the whole piece
---@return number? seconds if they differ from what that suggests, and by more than cutting the unit out would cost
---@return boolean is_slower
function Timer:time_alone(sample, ratio)
  local own, on_host = self:work_in(sample)
  local less, more = math.min(own, ratio * on_host), math.max(own, ratio * on_host)
  local least_gap = CLEAR_FACTOR * (self.least.device + self.least.host + sample.bytes / self.link)
  return more > CLEAR_FACTOR * less and more - less > least_gap and own or nil, own == more
end

---A unit may be slow only by itself, as when its layout must be converted. Then the piece is no faster without it.
---@param piece sg.probe.Piece
---@param key string
---@param whole sg.probe.Sample
---@return number? seconds that each unit with that key adds to the piece
function Timer:time_added(piece, key, whole)
  local units = piece:working_units()
  local others = tables.filter(units, function(unit) return self.keys[unit] ~= key end)
  local sample = others[1] and self:sample(piece:part(others), true)
  if sample == false then return nil end
  local function saved_from(total)
    local saved = total - (sample and self:work_in(sample) or 0)
    return saved > total / 10 and saved / (#units - #others) or nil
  end
  -- The machine may only have become calmer, and then the whole piece is now faster too.
  return saved_from((self:work_in(whole))) and saved_from((self:work_in(self:sample_whole(piece, whole))))
end

---@param piece sg.probe.Piece
---@param unit sg.probe.Unit that works alone
---@param whole sg.probe.Sample
---@return number? seconds if it has a time of its own
---@return boolean is_slower
function Timer:own_time(piece, unit, whole)
  local total, on_host = self:work_in(whole)
  local first = self.samples[unit] --[[@as sg.probe.Sample]]
  -- Among hundreds of short samples, a few always meet a hiccup of the machine.
  local sample = self:time_alone(first, total / on_host) and self:sample(piece:part({ unit }), false, first)
  if not sample then return nil, false end
  local own, is_slower = self:time_alone(sample, total / on_host)
  if own and is_slower then own = self:time_added(piece, self.keys[unit], whole) end
  return own, is_slower
end

---@param piece sg.probe.Piece
---@param whole sg.probe.Sample
---@return table<sg.probe.Unit, number> seconds of the units that have a time of their own
function Timer:own_times(piece, whole)
  local by_key, times, ratio = {}, {}, self:work_in(whole) / timing.sum_of(self.on_host, piece.place.nodes)
  for _, unit in ipairs(tables.filter(piece.units, function(each) return self.samples[each] end)) do
    local key = self.keys[unit]
    by_key[key] = by_key[key] or table.pack(self:own_time(piece, unit, whole))
    local own, is_slower = table.unpack(by_key[key], 1, 2)
    -- A unit also seems fast if it is the host that is slow at it alone. Its share is then the smaller time.
    if own and (is_slower or own < ratio * timing.sum_of(self.on_host, unit.nodes)) then times[unit] = own end
  end
  return times
end

---@param seconds table<string, number> gets the nodes' shares
---@param nodes sg.Node[]
---@param total number
function Timer:share_out(seconds, nodes, total)
  local sum = timing.sum_of(self.on_host, nodes)
  for _, node in ipairs(nodes) do
    local share = sum > 0 and (self.on_host[node.name] or 0) / sum or 1 / #nodes
    seconds[node.name] = rounded(total * share)
  end
end

---@param seconds table<string, number> gets those of the piece's nodes
---@param piece sg.probe.Piece
---@param whole sg.probe.Sample
function Timer:add_piece(seconds, piece, whole)
  local own_times, total, sum, others = self:own_times(piece, whole), self:work_in(whole), 0, {}
  -- A placement counts a launch even for a piece that is the whole model, with no host to change to.
  if piece:is_whole_model() then total = math.max(0, total + self.least.device - self.launch) end
  for _, unit in ipairs(piece.units) do
    sum = sum + (own_times[unit] or 0)
    tables.append(others, own_times[unit] and {} or unit.nodes)
  end
  local scale = sum > 0 and (sum > total or not others[1]) and total / sum or 1
  for unit, own in pairs(own_times) do
    self:share_out(seconds, unit.nodes, scale * own)
  end
  self:share_out(seconds, others, math.max(0, total - sum))
end

---Two profiles of the host differ from node to node, and a placement would cut by that. So the recorded one counts.
---@param graph sg.Graph
---@param profile table<string, number> by the names of nodes
---@return table<string, number> profile
local function with_recorded(graph, profile)
  local recorded = core.all_seconds(graph)
  for position, node in ipairs(graph.nodes) do
    profile[node.name] = recorded[position] or profile[node.name]
  end
  return profile
end

---@param device sg.probe.Device
---@param pieces sg.probe.Piece[] of one strategy, all of which work
---@return sg.DeviceTimes times that do not yet say whose they are
function timing.of_device(device, pieces)
  local profile = device:ask("host_profile")
  local on_host = with_recorded(pieces[1].place.flat, profile.seconds)
  local timer = setmetatable({ device = device, on_host = on_host, samples = {}, keys = {} }, Timer)
  local wholes = tables.map(pieces, function(piece) return timer:sample_whole(piece) end)
  timer:sample_units(pieces)
  for position, piece in ipairs(pieces) do
    wholes[position] = timer:sample_whole(piece, wholes[position])
  end
  -- The device's time is compared with the host's, so the two should have met the same spells of the machine.
  local is_whole_model = pieces[1]:is_whole_model()
  local host_seconds = is_whole_model and wholes[1].host or math.min(profile.total, device:ask("host_time").total)
  local samples, seconds = tables.append({}, wholes), json.object({})
  for _, sample in pairs(timer.samples) do
    samples[#samples + 1] = sample or nil
  end
  timer:find_rates(samples)
  timer:find_launch(wholes)
  -- If the whole model is done sooner than that, no cut can gain, and a larger launch would only spoil the estimate.
  if is_whole_model then timer.launch = math.min(timer.launch, timer.least.device + timer:work_in(wholes[1])) end
  for position, piece in ipairs(pieces) do
    timer:add_piece(seconds, piece, wholes[position])
  end
  local launch, link = rounded(timer.launch), rounded(timer.link)
  return { seconds = seconds, launch = launch, link = link, host_seconds = rounded(host_seconds) }
end

return timing
