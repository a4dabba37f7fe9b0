-- A *runtime* is the program that runs a format's models. This is all that the rest of the Lua code knows of its bugs
-- and demands. Each folder in runtimes/ fills in one sg.Runtime, on top of the defaults below.
local tables = require("sgengine.util.tables")

---@class sg.Runtime
local defaults = {}

---The graph as its file must have it, for its runtime's sake. That may be a copy.
---@type fun(graph: sg.Graph): sg.Graph
function defaults.for_file(graph) return graph end

---Takes out of an inlined graph what `for_file` once added.
---@type fun(graph: sg.Graph): sg.Graph
function defaults.after_inline(graph) return graph end

---Notes that the runtime must not merge a node with the one that makes that input.
---@type fun(node: sg.Node, position: integer)
function defaults.keep_apart() end

---A piece as its runtime must have it. That may be a copy. `inputs` are what its own stand for.
---@type fun(piece: sg.Graph, original: sg.Graph, inputs: sg.Value[]): sg.Graph
function defaults.amend_piece(piece) return piece end

---Why the runtime would get the fixed sizes of a node wrong, where no amendment can help.
---@type fun(node: sg.Node, graph: sg.Graph): string?
function defaults.size_fault() return nil end

---Gives a function that lists, for a graph of the run, the nodes that the format's own subgraph operator
---cannot hold, each followed by its reason.
---@alias sg.ObstacleFinder fun(graph: sg.Graph): table
---@type fun(run: sg.core.Run): sg.ObstacleFinder?
function defaults.obstacle_finder() return nil end

---A warning for a result that is saved with that many new subgraph nodes, of which so many have its own operator.
---@type fun(count: integer, own_count: integer): string?
function defaults.calls_warning() return nil end

---What a user must do differently to run the result of a run.
---@type fun(graph: sg.Graph): string[]
function defaults.notes_on() return {} end

local runtimes = {}

---@type table<string, sg.Runtime>
local loaded = {}

---This folder may not import the runtimes, so runtimes/init.lua sets this.
---@type fun(format: string): table
runtimes.load = nil

---@param graph sg.Graph
---@return sg.Runtime
function runtimes.of(graph)
  local format = graph.format
  loaded[format] = loaded[format] or tables.with(defaults, runtimes.load(format))
  return loaded[format]
end

return runtimes
