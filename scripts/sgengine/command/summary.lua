-- What `sgengine run` says when it is done.
local core = require("sgengine.core")
local tables = require("sgengine.tables")
local terminal = require("sgengine.terminal")

-- With the headline, the heading and the line that counts the rest, that makes a dozen.
local MOST_ROWS_AND_NOTES = 9

---@param tally sg.core.Tally
---@return string
local function headline(tally)
  -- Rounded down, so that 100% means all.
  local percent = tally.operators > 0 and math.floor(tally.taken * 100 / tally.operators) or 0
  return ("%s, holding %d of %s (%d%%)"):format(
    terminal.count(tally.subgraphs, "subgraph"),
    tally.taken,
    terminal.count(tally.operators, "operator node"),
    percent
  )
end

---@param subgraph sg.Subgraph
---@return string
local function describe(subgraph)
  local nodes = subgraph.nodes
  return ("  %s (%s): %s, %s, %s; %s"):format(
    subgraph.name,
    subgraph.strategy,
    terminal.count(#nodes, "node"),
    terminal.count(#subgraph.inputs, "input"),
    terminal.count(#subgraph.outputs, "output"),
    #nodes == 1 and nodes[1].name or nodes[1].name .. " to " .. nodes[#nodes].name
  )
end

---@param tally sg.core.Tally
---@param most number
---@return string[]
local function left_out(tally, most)
  local rows = tables.map(
    tally.left_out,
    function(row)
      return { count = row.count, name = row.op, note = row.reason .. (row.detail and ": " .. row.detail or "") }
    end
  )
  terminal.sort(rows)
  local rest = 0
  while #rows > most do
    rest = rest + table.remove(rows).count
  end
  local lines = terminal.columns(rows)
  if #lines > 0 then table.insert(lines, 1, "Left out:") end
  if rest > 0 then lines[#lines + 1] = ("  and %s; -v lists them"):format(terminal.count(rest, "more node")) end
  return lines
end

---@param tally sg.core.Tally
---@return string?
local function note_on_passes(tally)
  if tally.added + tally.removed == 0 then return nil end
  return ("Passes removed %s and added %d."):format(terminal.count(tally.removed, "operator node"), tally.added)
end

---What a user must do differently to run the result.
---@param graph sg.Graph
---@return string[]
local function notes_on(graph)
  local inputs_moved, needs_state_order = core.order_facts(graph)
  local notes = { inputs_moved and "The order of the model's inputs has changed: bind them by name." or nil }
  if needs_state_order then
    notes[#notes + 1] = "Control dependencies keep a shared state in order: bind with MXNET_SUBGRAPH_BACKEND=NONE."
  end
  return notes
end

---@param result sg.Result
---@param tally sg.core.Tally
---@param verbose boolean?
---@param more_notes string[]
---@return string[] lines
return function(result, tally, verbose, more_notes)
  local lines = verbose and tables.map(result.subgraphs, describe) or {}
  table.insert(lines, 1, headline(tally))
  local notes = tables.append(tables.append({ note_on_passes(tally) }, notes_on(result.graph)), more_notes)
  tables.append(lines, left_out(tally, verbose and math.huge or MOST_ROWS_AND_NOTES - #notes))
  return tables.append(lines, notes)
end
