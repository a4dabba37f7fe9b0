-- Finds the nodes that a user means by a name, a glob or an id.
local core = require("sgengine.core")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local lookup = {}

---@param glob string with `*` and `?`
---@return string pattern
local function pattern_of(glob)
  local classes = { ["*"] = ".*", ["?"] = utf8.charpattern }
  return "^" .. glob:gsub("%*+", "*"):gsub("%p", function(mark) return classes[mark] or ("%" .. mark) end) .. "$"
end

---@param nodes sg.Node[]
---@param test fun(node: sg.Node): any
---@return sg.Node[]? matches nil if there are none
local function filter(nodes, test)
  local matches = tables.filter(nodes, test)
  return matches[1] and matches
end

---@param node sg.Node
---@return sg.Node? owner of the body that it is in
function lookup.owner(node) return (core.body_owner((assert(core.node_place(node))))) end

---@param run sg.core.Run
---@param query string
---@return string
local function unknown(run, query)
  if query:find("[*?]") then return ("no node matches '%s'"):format(query) end
  local names = {}
  for _, named in ipairs(tables.append(run:origins(), run:subgraphs())) do
    names[named.name] = true
  end
  local advice = spelling.advice(query, names, ("a glob such as '*%s*' may find it"):format(query))
  return ("no node is called '%s'; %s"):format(query, advice)
end

---A name wins over an id of the top level, and that over a glob. A subgraph's name gives its members.
---@param run sg.core.Run
---@param query string|integer|sg.Node
---@return sg.Node[] nodes as the report lists them, or else variables
function lookup.nodes(run, query)
  local origins = run:origins()
  if getmetatable(query) == "sg.Node" then
    ---@cast query sg.Node
    if core.fits_body(query) and not core.file_id(query) then return lookup.nodes(run, query.name) end
    -- It may be of a later graph, such as a member of a second strategy's subgraph.
    local function is_same(node) return node.name == query.name and core.file_id(node) == core.file_id(query) end
    return filter(origins, function(node) return node == query end) or filter(origins, is_same) or { query }
  end
  local text, graph = tostring(query), run:graph(1)
  local id, pattern = math.tointeger(tonumber(text:match("^#?(%d+)$") or "")), pattern_of(text)
  local function is_named(node) return type(query) == "string" and node.name == text end
  local function is_numbered(node) return id and core.file_id(node) == id and not lookup.owner(node) end
  local function matches(node) return node.name:find(pattern) end
  local function is_member(node)
    local subgraph = run:fate(node).subgraph
    return subgraph and (subgraph.name == text or matches(subgraph))
  end
  return filter(origins, is_named)
    or filter(graph.nodes, is_named)
    or filter(graph.nodes, is_numbered)
    or text:find("[*?]") and (filter(origins, matches) or filter(graph.nodes, matches))
    or filter(origins, is_member)
    or core.fail(unknown(run, text))
end

return lookup
