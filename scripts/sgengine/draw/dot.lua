-- Writes a scene in Graphviz's language.
local columns = require("sgengine.draw.columns")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local MOST_CHARACTERS = 44

-- For each strategy, a border and two fills, which neighbouring subgraphs take in turn.
local PALETTE = {
  { "#2b6cb0", "#cfe3f7", "#e6f0fb" },
  { "#2f855a", "#cdeed8", "#e5f7eb" },
  { "#6b46c1", "#e0d5f7", "#efe9fb" },
  { "#b7791f", "#f7e8b8", "#fbf4dc" },
  { "#2c7a7b", "#c6eeee", "#e3f7f7" },
}
local HOST_BORDER, HOST_FILL = "#c53030", "#fde4e1"

local SHAPE_NODE = '%s [label=<%s>, shape=plain, style="", fontsize=10];'

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["\\"] = "&#92;&#92;" }

---For a label in angle brackets. Graphviz reads backslashes there too, even as entities.
---@param text string
---@param most number? characters, if a longer text is to be kept
---@return string
local function escape(text, most)
  -- Most names and reasons need nothing.
  if #text <= MOST_CHARACTERS and text:find("^[0-9A-Za-z_/.][0-9A-Za-z_/. ]*$") then return text end
  text = terminal.visible(text):gsub("\239\191[\190\191]", "?") -- XML has no such characters.
  local length = utf8.len(text)
  if length > (most or MOST_CHARACTERS) then
    local kept = math.floor(MOST_CHARACTERS / 2) - 1
    text = text:sub(1, utf8.offset(text, kept + 1) - 1) .. "..." .. text:sub(utf8.offset(text, -kept))
  end
  return text:find("%S") and (text:gsub('[&<>"\\]', ENTITIES)) or " "
end

---@param lines string[]
---@return string label with the first in bold, and the others small
local function label_of(lines)
  local label = "<<b>" .. escape(lines[1]) .. "</b>"
  for position = 2, #lines do
    label = label .. '<br/><font point-size="10">' .. escape(lines[position]) .. "</font>"
  end
  return label .. ">"
end

---@class sg.draw.Page
---@field colours table<string, string[]> by family
---@field columns { loose: string[], clusters: sg.draw.Cluster[], members: table<sg.draw.Cluster, string[]> }[]
---@field arrows string[]
---@field links table<sg.draw.Box, table> for a box that a later column reads: its number, and those columns
---@field labels table<string, string> ids, by their start and text
---@field link_count integer
---@field has_bodies boolean?
---@field shows_types boolean
local Page = {}
Page.__index = Page

---@param cluster sg.draw.Cluster
---@return string
function Page:paint(cluster)
  local colours = self.colours[cluster.family]
  return ('color="%s", fillcolor="%s"'):format(colours[1], colours[3 - cluster.number % 2])
end

---@param box sg.draw.Box
function Page:add_box(box)
  local style = (box.role == "host" or box.role == "region") and
    ('color="%s", fillcolor="%s"'):format(HOST_BORDER, HOST_FILL)
    or box.role == "subgraph" and self:paint(box.cluster)
    or box.role == "member" and ('color="%s"'):format(self.colours[box.cluster.family][1])
    or "shape=ellipse"
  local column, cluster = self.columns[box.column], box.role == "member" and box.cluster
  if cluster and not column.members[cluster] then
    column.members[cluster], column.clusters[#column.clusters + 1] = {}, cluster
  end
  table.insert(
    cluster and column.members[cluster] or column.loose,
    ("%s [label=%s, %s%s];"):format(box.id, label_of(box.lines), style, box.card and ", id=card" .. box.card or "")
  )
end

---An arrow to a later column ends at a number, and goes on there from the same number.
---@param from sg.draw.Box
---@param column integer
---@return string id to start the arrow at
function Page:link(from, column)
  if from.column == column then return from.id end
  local function add_end(place)
    local id = ("%s_%d"):format(from.id, place)
    local style = 'shape=circle, fillcolor="#eeeeee", fontsize=9, width=0.28, fixedsize=true'
    table.insert(self.columns[place].loose, ('%s [label="%d", %s];'):format(id, self.links[from].number, style))
    self.links[from][place] = id
    return id
  end
  if not self.links[from] then
    self.link_count = self.link_count + 1
    self.links[from] = { number = self.link_count }
    table.insert(self.arrows, ("%s -> %s;"):format(from.id, add_end(from.column)))
  end
  return self.links[from][column] or add_end(column)
end

---@param values sg.Value[]
---@param has_types boolean
---@return string? text the shape of one, or the number and bytes of several
local function cargo_of(values, has_types)
  if not values[2] then
    local shape = values[1].shape
    return shape and terminal.shape(shape)
  end
  local count, bytes = terminal.count(#values, "value"), 0
  for _, value in ipairs(values) do
    if not (has_types and value.bytes) then return count end
    bytes = bytes + value.bytes
  end
  return count .. ", " .. terminal.size(bytes)
end

---@param values sg.Value[]
---@return string? text those of their types that are known
local function types_of(values)
  if not values[2] then return values[1].dtype end
  local types = {}
  for _, value in ipairs(values) do
    local dtype = value.dtype
    if dtype then types[dtype] = true end
  end
  return next(types) and table.concat(tables.sorted_keys(types), ", ")
end

---A label is a node on the way, since Graphviz drops the labels of edges when it packs columns.
---@param start string
---@param values sg.Value[]
---@param column integer
---@return string id to go on from
function Page:pass_label(start, values, column)
  local cargo, types = cargo_of(values, self.shows_types), self.shows_types and types_of(values)
  local text = cargo and escape(cargo)
  if types then text = escape(types) .. (text and "<br/>" .. text or "") end
  if not text then return start end
  local key = start .. " " .. text
  if not self.labels[key] then
    local id = ("%s_label%d"):format(start, #self.arrows)
    table.insert(self.columns[column].loose, SHAPE_NODE:format(id, text))
    table.insert(self.arrows, ("%s -> %s [arrowhead=none];"):format(start, id))
    self.labels[key] = id
  end
  return self.labels[key]
end

local HAS_LABELS = tables.set({ "input", "output", "region" })

---@param box sg.draw.Box
function Page:add_arrows(box)
  for _, arrow in ipairs(box.arrows) do
    local from = arrow.from
    local start = self:link(from, box.column)
    local crosses = from.cluster ~= box.cluster or HAS_LABELS[from.role] or HAS_LABELS[box.role]
    local has_values = arrow.values[1] ~= nil
    if crosses and has_values then start = self:pass_label(start, arrow.values, box.column) end
    self.has_bodies = self.has_bodies or not has_values
    table.insert(self.arrows, ("%s -> %s%s;"):format(start, box.id, has_values and "" or " [style=dashed]"))
  end
end

---@param families string[]
---@param notes string[]
---@return string
function Page:legend(families, notes)
  local cell = '<td border="1" color="%s" bgcolor="%s"> %s </td>'
  local cells = tables.map(
    families,
    function(family)
      return cell:format(self.colours[family][1], self.colours[family][2], "subgraph of " .. escape(family))
    end
  )
  cells[#cells + 1] = cell:format(HOST_BORDER, HOST_FILL, families[1] and "left out" or "operator")
  cells[#cells + 1] = "<td>Weights are hidden."
    .. (self.columns[2] and " A number goes on in a later column." or "")
    .. (self.has_bodies and " A dashed arrow leads from a body to its loop or branch." or "")
    .. "</td>"
  local rows = { table.concat(cells) }
  for position, note in ipairs(notes) do
    rows[position + 1] = ('<td colspan="%d">%s</td>'):format(#cells, escape(note, math.huge))
  end
  return '<<table border="0" cellspacing="8" cellpadding="4"><tr>' .. table.concat(rows, "</tr><tr>") .. "</tr></table>>"
end

---@param lines string[]
function Page:write_columns(lines)
  local is_begun = {}
  for number, column in ipairs(self.columns) do
    lines[#lines + 1] = ('subgraph cluster_%d { label=""; style=invis; margin=0;'):format(number)
    tables.append(lines, column.loose)
    for _, cluster in ipairs(column.clusters) do
      local label = escape(cluster.name) ..
        (is_begun[cluster] and ", continued" or cluster.load and ", " .. cluster.load or "")
      local opening = 'subgraph cluster_%d_%d { graph [label=<%s>, %s, style="rounded,filled", margin=8, labeljust=l];'
      lines[#lines + 1] = opening:format(number, cluster.number, label, self:paint(cluster))
      is_begun[cluster] = true
      tables.append(tables.append(lines, column.members[cluster]), { "}" })
    end
    lines[#lines + 1] = "}"
  end
end

---@param scene sg.draw.Scene
---@return string text
---@return integer column_count
return function(scene)
  local page =
    setmetatable({ colours = {}, columns = {}, arrows = {}, links = {}, labels = {}, link_count = 0 }, Page)
  page.shows_types = scene.shows_types
  for position, family in ipairs(scene.families) do
    page.colours[family] = PALETTE[(position - 1) % #PALETTE + 1]
  end
  for number = 1, columns.assign(scene.boxes) do
    page.columns[number] = { loose = {}, clusters = {}, members = {} }
  end
  for position, box in ipairs(scene.boxes) do
    box.id = "n" .. position
    page:add_box(box)
    page:add_arrows(box)
  end
  -- Graphviz 2.42 reads freed memory when it packs clusters, so it packs only where it must.
  local packing = page.columns[2] and (', pack=24, packmode="array_ti%d"'):format(#page.columns) or ""
  local lines = {
    "digraph {",
    ('graph [fontname="Helvetica", fontsize=12, ranksep=0.18, nodesep=0.25, pad=0.2%s];'):format(packing),
    ("graph [labelloc=t, label=%s];"):format(page:legend(scene.families, scene.notes)),
    'node [shape=box, style="rounded,filled", fillcolor=white, fontname="Helvetica", fontsize=12, height=0.3];',
    'edge [color="#555555", arrowsize=0.6, fontname="Helvetica", fontsize=10];',
  }
  if columns.are_too_wide(scene.boxes) then table.insert(lines, 1, "// slow to lay out") end
  page:write_columns(lines)
  return table.concat(tables.append(lines, page.arrows), "\n") .. "\n}\n", #page.columns
end
