-- What `probe` has learnt of a device, as a run uses it: the nodes to leave out, and the device's times.
local Matcher = require("sgengine.findings.matcher")
local core = require("sgengine.core")
local file = require("sgengine.findings.file")
local json = require("sgengine.util.json")
local model_id = require("sgengine.findings.model_id")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

---@class sg.Probed
---@field path string
---@field content sg.ProbeFile
---@field model sg.Graph that is being partitioned, as it was read
---@field id string? that model's, once it has been needed
---@field matchers table<sg.Graph, sg.FindingMatcher>
---@field is_used table<sg.Finding, true> for this model
---@field missed table<string, true> the names of nodes that are taken, though the device has refused them
local Probed = {}
Probed.__index = Probed

---@param path string
---@param content sg.ProbeFile? by default, the file's
---@return sg.Probed
function Probed.new(path, content) return setmetatable({ path = path, content = content or file.read(path) }, Probed) end

---Call it before each run.
---@param graph sg.Graph
function Probed:look_at(graph)
  self.id = self.model == graph and self.id or nil
  self.model, self.is_used, self.missed = graph, {}, {}
  self.matchers = setmetatable({}, { __mode = "k" })
end

---@return string
function Probed:model_id()
  self.id = self.id or model_id.of(self.model)
  return self.id
end

---@param entry sg.Finding|sg.DeviceTimes
---@return boolean
function Probed:is_of_this_model(entry) return model_id.fits(self:model_id(), entry.model) end

---@param graph sg.Graph
---@return sg.FindingMatcher
function Probed:matcher(graph)
  self.matchers[graph] = self.matchers[graph] or Matcher.new(graph)
  return self.matchers[graph]
end

---A node that fails by itself comes first, since it then fails with no other.
---@param strategy sg.Strategy
---@return sg.Finding[]
function Probed:findings_for(strategy)
  local alone, together = {}, {}
  for _, finding in ipairs(self.content.findings) do
    local applies = (finding.strategy or strategy.name) == strategy.name and not (strategy.mended or {})[finding]
    if applies and (not finding.only_there or self:is_of_this_model(finding)) then
      table.insert(finding.with and not finding.only_there and together or alone, finding)
    end
  end
  return tables.append(alone, together)
end

---@param graph sg.Graph
---@param strategy sg.Strategy
---@return table<sg.Node, sg.Finding>
function Probed:left_out(graph, strategy)
  local matcher, found = self:matcher(graph), {}
  for _, finding in ipairs(self:findings_for(strategy)) do
    for _, node in ipairs(matcher:left_out(finding, found)) do
      found[node], self.is_used[finding] = found[node] or finding, true
    end
  end
  return found
end

---Other sizes or passes give a node another signature.
---@param graph sg.Graph
---@param strategy sg.Strategy
---@param found table<sg.Node, sg.Finding>
function Probed:note_missed(graph, strategy, found)
  local matcher = self:matcher(graph)
  for _, finding in ipairs(self:findings_for(strategy)) do
    local node = not matcher:alike(finding.nodes[1])[1] and matcher:named({ finding.nodes[1] })[1]
    if node and not found[node] and self:is_of_this_model(finding) then self.missed[node.name] = true end
  end
end

---A compiler numbers the nodes of each part anew, and so long words lose their middle at another place.
---@param failure { fault: sg.Fault?, words: string }
---@return string? gist that is equal for what seems to be one fault
function Probed.gist(failure)
  if failure.fault ~= "refused" then return failure.fault end
  local text = failure.words:gsub("%d+", "")
  return "refused " .. text:sub(1, 200) .. text:sub(-200)
end

---@param finding sg.Finding
---@return string
function Probed.reason(finding)
  local words = finding.fault == "wrong" and "wrong numbers: " .. finding.words or finding.words
  if not finding.with then return words end
  local partners = tables.sorted_keys(tables.set(tables.map(finding.with, function(each) return each.op end)))
  return ("with %s: %s"):format(terminal.join(partners), words)
end

---@param graph sg.Graph
---@param strategy sg.Strategy
---@return (sg.Node|string)[] refused in the graph's order, each node with its reason after it
function Probed:refused(graph, strategy)
  local found, nodes, list = self:left_out(graph, strategy), {}, {}
  self:note_missed(graph, strategy, found)
  for node in pairs(found) do
    nodes[#nodes + 1] = node
  end
  table.sort(nodes, function(a, b) return select(2, core.node_place(a)) < select(2, core.node_place(b)) end)
  for _, node in ipairs(nodes) do
    tables.append(list, { node, Probed.reason(found[node]) })
  end
  return list
end

---@param shapes table<string, integer[]>? by default those that the model is given, or has had in a recorded run
---@return table<string, string>
function Probed:input_shapes(shapes)
  local texts = json.object({})
  for _, input in ipairs(self.model.inputs) do
    local shape = not input.is_constant and (shapes and shapes[input.name] or input.shape)
    texts[input.name] = shape and table.concat(shape, ",") or nil
  end
  return texts
end

---@param strategy_name string?
---@param shapes table<string, string>? of input_shapes
---@return sg.DeviceTimes? times for this model at these sizes
function Probed:times_for(strategy_name, shapes)
  for _, times in ipairs(self.content.times) do
    local fits = (times.strategy or strategy_name) == strategy_name and self:is_of_this_model(times)
    if fits and json.encode(times.inputs) == json.encode(shapes or self:input_shapes()) then return times end
  end
  return nil
end

---@param devices sg.Strategy[]
---@return number? seconds the least that the host alone took while one of them was timed
function Probed:host_seconds(devices)
  local least = math.huge
  for _, device in ipairs(devices) do
    least = math.min(least, (self:times_for(device.name) or {}).host_seconds or math.huge)
  end
  return least < math.huge and least or nil
end

---@return string? flags for other sizes, at which this model has been timed
function Probed:timed_sizes()
  local own = json.encode(self:input_shapes())
  for _, times in ipairs(self.content.times) do
    if self:is_of_this_model(times) and json.encode(times.inputs) ~= own then
      local function flag_for(name) return ("--shape %s=%s"):format(name, times.inputs[name]) end
      return table.concat(tables.map(tables.sorted_keys(times.inputs), flag_for), " ")
    end
  end
  return nil
end

---@param steps sg.Step[]
---@return string[]
function Probed:warnings(steps)
  local warnings, is_known = {}, tables.set(tables.map(steps, function(step) return step.name end))
  for _, finding in ipairs(self.content.findings) do
    if finding.strategy and not is_known[finding.strategy] then
      local warning = "%s has findings for the strategy '%s', which this run does not have"
      warnings[#warnings + 1], is_known[finding.strategy] = warning:format(self.path, finding.strategy), true
    end
  end
  if next(self.missed) then
    local warning = "%s: the device refused %s with other sizes or passes than this run has; probe with this run's flags"
    warnings[#warnings + 1] = warning:format(self.path, terminal.list(tables.sorted_keys(self.missed), 3))
  end
  return warnings
end

return Probed
