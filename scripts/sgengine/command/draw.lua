-- sgengine draw
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local costs = require("sgengine.explain.costs")
local input = require("sgengine.command.input")
local make_scene = require("sgengine.draw.scene")
local node_words = require("sgengine.explain.node")
local output = require("sgengine.command.output")
local terminal = require("sgengine.util.terminal")
local to_dot = require("sgengine.draw.dot")
local work = require("sgengine.cost.work")

-- With more operator nodes, each subgraph is one box.
local MOST_IN_DETAIL = 200

local COMMAND_NOT_FOUND = 127

---@param graph sg.Graph
---@return integer
local function count_operators(graph)
  local count = 0
  for _, node in ipairs(graph.nodes) do
    if count > MOST_IN_DETAIL then break end
    count = count + (core.input_count(node) > 0 and not core.fits_body(node) and 1 or 0)
    for _, body in ipairs(bodies.of(node)) do
      count = count + count_operators(body)
    end
  end
  return count
end

---@param request sg.command.Request
---@return sg.Graph graph
---@return table settings for its scene
local function read(request)
  local settings = { reasons = {}, strategies = {}, loads = {}, notes = {} }
  if not (request.strategy or request.passes[1]) then return (input.read_graph(request)), settings end
  local outcome = require("sgengine.command.partitioning").run(request)
  terminal.write(io.stderr, outcome.notes)
  for _, subgraph in ipairs(outcome.result.subgraphs) do
    settings.strategies[subgraph.name] = subgraph.strategy
  end
  for position, estimate in ipairs(work.estimates(outcome.run)) do
    settings.notes[position] = costs.headline(estimate)
    for stage, load in ipairs(estimate.loads or {}) do
      settings.loads[estimate.subgraphs[stage]] = "load " .. terminal.time(load)
    end
  end
  for _, node in ipairs(outcome.run:origins()) do
    local fate = outcome.run:fate(node)
    if not fate.subgraph then settings.reasons[fate.node] = node_words.reason(fate.refusals) end
  end
  return outcome.run:graph(), settings
end

---@param text string
---@param format string
---@return string picture
local function render(text, format)
  core.progress("running Graphviz")
  local path = os.tmpname()
  local file = assert(io.open(path, "wb"))
  local is_written = file:write(text)
  local pipe = file:close()
    and is_written
    and io.popen(("command -v dot >/dev/null || exit 127; dot -T%s '%s'"):format(format, path))
  local picture, status = pipe and pipe:read("a"), pipe and select(3, pipe:close())
  os.remove(path)
  if status == COMMAND_NOT_FOUND then
    error(
      ("a .%s file needs Graphviz, whose `dot` is missing; install graphviz, or draw to a .dot file"):format(format),
      0
    )
  end
  if status ~= 0 or not picture then error("Graphviz could not draw it; try --overview, or draw to a .dot file", 0) end
  return picture
end

---@param request sg.command.Request
return function(request)
  local graph, settings = read(request)
  core.progress("drawing")
  settings.is_overview = request.overview or not request.detail and count_operators(graph) > MOST_IN_DETAIL
  local text, format = to_dot(make_scene(graph, settings)), request.output:lower():match("%.(%a+)$")
  output.save({ { (format == "svg" or format == "png") and render(text, format) or text, request.output } })
end
