-- One subgraph, as `probe` takes it apart.
--
-- A *unit* is what is never cut: a kernel, a group, a quantized operator with its quantizers, or else one node. A
-- *part* is some units as a model of their own. A *helper* is a unit that only computes sizes or constants. A compiler
-- needs to see those to know its shapes, so they come along with their readers.
local Matcher = require("sgengine.findings.matcher")
local core = require("sgengine.core")
local piece_constants = require("sgengine.handover.piece_constants")
local tables = require("sgengine.util.tables")

---@class sg.probe.Unit
---@field nodes sg.Node[] in the graph's order
---@field position integer among the piece's units
---@field is_helper boolean

---@class sg.probe.Part
---@field place sg.Place
---@field strategy string
---@field key string equal for equal parts of one model, however it is partitioned

---@class sg.probe.Piece
---@field place sg.Place
---@field strategy sg.Strategy
---@field is_output table<sg.Value, true>
---@field unit_of table<sg.Node, sg.probe.Unit>
---@field units sg.probe.Unit[] in the order of their last nodes
local Piece = {}
Piece.__index = Piece

---@param node sg.Node
---@return integer
local function position_of(node) return (select(2, core.node_place(node))) end

---@param unit_of table<sg.Node, sg.probe.Unit>
---@param group sg.Node[] some of which may be outside the piece
local function join(unit_of, group)
  local first
  for _, node in ipairs(group) do
    local unit = unit_of[node]
    first = first or unit
    for _, member in ipairs(unit and unit ~= first and unit.nodes or {}) do
      unit_of[member], first.nodes[#first.nodes + 1] = first, member
    end
  end
end

---@param place sg.Place
---@param strategy sg.Strategy
---@param groups_of table<sg.Node, sg.Node[][]> by one of their nodes, or by several
---@return sg.probe.Piece
function Piece.new(place, strategy, groups_of)
  local unit_of, units = {}, {}
  for _, node in ipairs(place.nodes) do
    unit_of[node] = { nodes = { node } }
  end
  for _, node in ipairs(place.nodes) do
    for _, group in ipairs(groups_of[node] or {}) do
      join(unit_of, group)
    end
  end
  for _, node in ipairs(place.nodes) do
    local unit = unit_of[node]
    if unit.is_helper == nil then table.sort(unit.nodes, function(a, b) return position_of(a) < position_of(b) end) end
    unit.is_helper = unit.is_helper ~= false and node.kind ~= "data"
    if node == unit.nodes[#unit.nodes] then unit.position, units[#units + 1] = #units + 1, unit end
  end
  local is_output = tables.set(place.outputs)
  local piece = { place = place, strategy = strategy, is_output = is_output, unit_of = unit_of, units = units }
  return setmetatable(piece, Piece)
end

---@param units sg.probe.Unit[]
---@return sg.Node[]
function Piece.nodes_of(units)
  local nodes = {}
  for _, unit in ipairs(units) do
    tables.append(nodes, unit.nodes)
  end
  return nodes
end

---@param units sg.probe.Unit[]
---@return sg.probe.Unit[]
function Piece.without_helpers(units) return tables.filter(units, function(unit) return not unit.is_helper end) end

---@param part sg.probe.Part
---@return string name that fits a line of progress
function Piece.short_name(part) return (part.place.name:sub(1, 20):gsub("[^ -~]", "?")) end

---@param nodes sg.Node[]
---@return sg.probe.Unit[]? units nil unless the piece has them all
function Piece:units_of(nodes)
  local units, is_listed = {}, {}
  for _, node in ipairs(nodes) do
    if not self.unit_of[node] then return nil end
    tables.append_new(units, { self.unit_of[node] }, is_listed)
  end
  return units
end

---@param units sg.probe.Unit[]
---@param is_wanted fun(value: sg.Value): any
---@return sg.Value[]
local function outputs_of(units, is_wanted)
  local values = {}
  for _, node in ipairs(Piece.nodes_of(units)) do
    tables.append(values, tables.filter(tables.filter(node.outputs, function(each) return each end), is_wanted))
  end
  return values
end

---@return sg.probe.Unit[] units from which the whole piece follows: all but the helpers that only its own nodes read
function Piece:main_units()
  local function is_output(value) return self.is_output[value] end
  return tables.filter(self.units, function(unit) return not unit.is_helper or outputs_of({ unit }, is_output)[1] end)
end

---A piece may dequantize the weights of later ones, which a placement leaves with their readers.
---@return sg.probe.Unit[] units the main ones, but for such constants
function Piece:working_units()
  local is_copied = piece_constants.of(self.place.flat).is_copied
  return tables.filter(self:main_units(), function(unit) return not is_copied[unit.nodes[#unit.nodes]] end)
end

---@return boolean
function Piece:is_whole_model()
  local function is_elsewhere(value) return not (self.unit_of[value.node] or value.node.is_variable or value.is_constant) end
  return not tables.filter(tables.append(self.place.flat.outputs, self.place.inputs), is_elsewhere)[1]
end

---@param units sg.probe.Unit[]
---@return sg.probe.Unit[]
local function in_order(units)
  table.sort(units, function(a, b) return a.position < b.position end)
  return units
end

---A constant that every piece copies for itself is not among them.
---@param units sg.probe.Unit[]
---@return sg.probe.Unit[] units with their helpers, in order
function Piece:with_helpers(units)
  local all, is_listed = tables.append({}, units), tables.set(units)
  local is_copied = piece_constants.of(self.place.flat).is_copied
  for _, unit in ipairs(all) do
    for _, node in ipairs(unit.nodes) do
      for _, producer in ipairs(Matcher.producers(node)) do
        local source = not is_copied[producer] and self.unit_of[producer]
        if source and source.is_helper then tables.append_new(all, { source }, is_listed) end
      end
    end
  end
  return in_order(all)
end

---@param place sg.Place
---@return sg.probe.Part
function Piece:part_at(place)
  local function name_of(each) return each.name end
  local nodes, outputs = tables.map(place.nodes, name_of), tables.map(place.outputs, name_of)
  table.sort(nodes)
  table.sort(outputs)
  local key = table.concat({ "", self.strategy.name, table.concat(nodes, "\0"), table.concat(outputs, "\0") }, "\1")
  return { place = place, strategy = self.strategy.name, key = key }
end

---@return sg.probe.Part part just as --split writes it
function Piece:whole() return self:part_at(self.place) end

---@param units sg.probe.Unit[]
---@param is_bare boolean? what their helpers compute is then an input
---@return sg.probe.Part
function Piece:part(units, is_bare)
  units = in_order(tables.append({}, units))
  local nodes = Piece.nodes_of(is_bare and units or self:with_helpers(units))
  local is_inside, is_copied = tables.set(nodes), piece_constants.of(self.place.flat).is_copied
  local function leaves(value)
    if self.is_output[value] or is_copied[value.node] then return self.is_output[value] end
    return tables.filter(value.consumers, function(each) return not is_inside[each.node] end)[1]
  end
  local outputs = outputs_of(units, leaves)
  outputs = outputs[1] and outputs or outputs_of({ units[#units] }, function() return true end)
  return self:part_at({ name = self.place.name, flat = self.place.flat, nodes = nodes, inputs = {}, outputs = outputs })
end

return Piece
