-- Decides what a picture shows: boxes, the subgraphs around them, and arrows. Weights are left out.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local fold_regions = require("sgengine.draw.regions")
local new_contents = require("sgengine.draw.contents")
local tables = require("sgengine.util.tables")

---@class sg.draw.Cluster
---@field name string
---@field family string the strategy, or else the subgraph's operator
---@field number integer
---@field load string? if it is a stage of a pipeline
---@field node sg.Node that stands for it

---@class sg.draw.Arrow
---@field from sg.draw.Box
---@field values sg.Value[] that go along it; none from a body to its node

---@class sg.draw.Box
---@field lines string[]
---@field role "input"|"output"|"host"|"member"|"subgraph"|"region"
---@field cluster sg.draw.Cluster? the one that it is in, or stands for
---@field arrows sg.draw.Arrow[] that lead to it
---@field number integer its position in the whole scene
---@field graph sg.Graph? that an operator's node is in
---@field has_subgraphs boolean? in the bodies of its loop or branch
---@field inner_nodes sg.Node[]? of those bodies, if they are not drawn
---@field nodes sg.Node[]? the host's that a region stands for
---@field [string] any

---@class sg.draw.Scene
---@field boxes sg.draw.Box[] each after those that feed it
---@field families string[]
---@field is_family table<string, true>
---@field is_overview boolean
---@field hidden table<string, true> kinds of node that are left out
---@field reasons table<sg.Node, string>
---@field strategies table<string, string> by subgraph
---@field loads table<string, string> likewise
---@field notes string[] for the legend
---@field clusters integer
---@field contents sg.draw.Contents
---@field folds_host boolean
---@field shows_types boolean
---@field readers table<sg.draw.Box, sg.draw.Box[]>? once draw/focus.lua has needed them
local Scene = {}
Scene.__index = Scene

---@alias sg.draw.Sources table<sg.Value, sg.draw.Box>

---@param from sg.draw.Box
---@param to sg.draw.Box
---@return sg.draw.Arrow
local function connect(from, to)
  local arrow = { from = from, values = {} }
  table.insert(to.arrows, arrow)
  return arrow
end

---@param box table
---@param inputs (sg.Value|false)[]
---@param sources sg.draw.Sources
---@return sg.draw.Box
function Scene:add(box, inputs, sources)
  local arrow_from, is_seen = {}, {}
  box.arrows, box.number = {}, #self.boxes + 1
  for _, value in ipairs(inputs) do
    local from = sources[value]
    if value and from and not is_seen[value] then
      is_seen[value], arrow_from[from] = true, arrow_from[from] or connect(from, box)
      table.insert(arrow_from[from].values, value)
    end
  end
  self.boxes[box.number] = box
  return box
end

---@param node sg.Node
---@return sg.draw.Cluster
function Scene:new_cluster(node)
  local family = self.strategies[node.name] or node.op
  if not self.is_family[family] then table.insert(self.families, family) end
  self.is_family[family] = true
  self.clusters = self.clusters + 1
  return { name = node.name, family = family, number = self.clusters, load = self.loads[node.name], node = node }
end

---@param node sg.Node that stands for its body
---@param sources sg.draw.Sources
---@return sg.draw.Box
function Scene:add_folded(node, sources)
  local lines = tables.append({ node.name, self.loads[node.name] }, self.contents:of_body(bodies.of(node)[1]))
  local box = { lines = lines, role = "subgraph", node = node, cluster = self:new_cluster(node) }
  return self:add(box, node.inputs, sources)
end

---@param node sg.Node that stands for its body
---@param sources sg.draw.Sources
---@param cluster sg.draw.Cluster
function Scene:open(node, sources, cluster)
  local body, inner, inputs = bodies.of(node)[1], {}, node.inputs
  for position, input in ipairs(body.inputs) do
    inner[input] = sources[inputs[position]] or false
  end
  self:add_nodes(body, inner, cluster)
  local outputs = node.outputs
  for position, output in ipairs(body.outputs) do
    if outputs[position] then sources[outputs[position]] = inner[output] end
  end
end

---@param node sg.Node a loop or a branch
---@param sources sg.draw.Sources
---@return sg.draw.Box[] ends that make the outputs of its bodies
function Scene:add_bodies(node, sources)
  local ends = {}
  for _, body in ipairs(bodies.of(node)) do
    local inner = {}
    for _, input in ipairs(body.inputs) do
      inner[input] = sources[bodies.outer_value(input)]
    end
    local first = #self.boxes + 1
    self:add_nodes(body, inner)
    for position = first, #self.boxes do
      local box = self.boxes[position]
      if box.role == "input" then box.lines[2] = box.lines[2] or ("in " .. node.name) end
    end
    for _, output in ipairs(body.outputs) do
      ends[#ends + 1] = inner[output] or nil
    end
  end
  return ends
end

---@param graphs sg.Graph[]
---@return boolean
local function any_has_subgraphs(graphs)
  for _, graph in ipairs(graphs) do
    for _, node in ipairs(core.has_bodies(graph) and graph.nodes or {}) do
      if core.fits_body(node) or any_has_subgraphs(bodies.of(node)) then return true end
    end
  end
  return false
end

---@param node sg.Node
---@param nodes sg.Node[] gets the operator nodes of its bodies, and of theirs
---@return sg.Node[] nodes
local function list_inner_nodes(node, nodes)
  for _, body in ipairs(bodies.of(node)) do
    for _, inner in ipairs(body.nodes) do
      if not inner.is_variable then nodes[#nodes + 1] = inner end
      list_inner_nodes(inner, nodes)
    end
  end
  return nodes
end

---@param node sg.Node a loop or a branch of the host
---@param box table for it
---@param sources sg.draw.Sources
---@return sg.draw.Box
function Scene:add_control_flow(node, box, sources)
  box.has_subgraphs = any_has_subgraphs(bodies.of(node))
  if self.folds_host and not box.has_subgraphs then box.inner_nodes = list_inner_nodes(node, {}) end
  local ends = box.inner_nodes and {} or self:add_bodies(node, sources)
  self:add(box, node.inputs, sources)
  for _, from in ipairs(ends) do
    connect(from, box)
  end
  return box
end

---@param node sg.Node
---@param graph sg.Graph
---@param sources sg.draw.Sources
---@param cluster sg.draw.Cluster?
---@return sg.draw.Box
function Scene:add_operator(node, graph, sources, cluster)
  local lines, role = { node.op, node.name, self.reasons[node] }, cluster and "member" or "host"
  local box = { lines = lines, role = role, cluster = cluster, node = node, graph = graph }
  if not cluster and core.node_is(node, "@control_flow") then return self:add_control_flow(node, box, sources) end
  return self:add(box, node.inputs, sources)
end

---@param graph sg.Graph
---@param sources sg.draw.Sources gets the box of each value; false for one that is hidden
---@param cluster sg.draw.Cluster?
function Scene:add_nodes(graph, sources, cluster)
  for _, node in ipairs(graph.nodes) do
    local outputs, box = node.outputs, nil
    if core.input_count(node) == 0 and outputs[1] and (sources[outputs[1]] ~= nil or outputs[1].is_constant) then
      box = sources[outputs[1]] or false
    elseif node.is_variable then
      box = self:add({ lines = { node.name }, role = "input", node = node }, {}, sources)
    elseif next(self.hidden) and self.hidden[node.kind] then
      box = false
    elseif not core.fits_body(node) then
      box = self:add_operator(node, graph, sources, cluster)
    elseif self.is_overview then
      box = self:add_folded(node, sources)
    else
      self:open(node, sources, cluster or self:new_cluster(node))
    end
    for _, value in ipairs(outputs) do
      if value and box ~= nil then sources[value] = box end
    end
  end
end

---@param boxes sg.draw.Box[]
---@return sg.draw.Box[] boxes but for the inputs and outputs that no arrow touches
local function without_loose_ends(boxes)
  local is_read, kept = {}, {}
  for _, box in ipairs(boxes) do
    for _, arrow in ipairs(box.arrows) do
      is_read[arrow.from] = true
    end
  end
  for _, box in ipairs(boxes) do
    local is_end = box.role == "input" or box.role == "output"
    if not is_end or is_read[box] or box.arrows[1] then kept[#kept + 1] = box end
  end
  return kept
end

---@param graph sg.Graph
---@param settings table the scene's `is_overview`, `hidden`, `reasons`, `strategies`, `loads`, `notes` and
---`shows_types`; and `counts_flops`
---@return sg.draw.Scene
return function(graph, settings)
  local scene = setmetatable(tables.merge({ boxes = {}, families = {}, is_family = {}, clusters = 0 }, settings), Scene)
  local sources = {}
  -- Without subgraphs, all would be one box.
  scene.folds_host = scene.is_overview and any_has_subgraphs({ graph })
  scene.contents = new_contents(settings.counts_flops)
  scene:add_nodes(graph, sources)
  for position, output in ipairs(graph.outputs) do
    scene:add({ lines = { "output " .. position - 1 }, role = "output" }, { output }, sources)
  end
  if scene.folds_host then scene.boxes = without_loose_ends(fold_regions(scene)) end
  return scene
end
