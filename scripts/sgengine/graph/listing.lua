-- graph:print
local attr_text = require("sgengine.util.attr_text")
local bodies = require("sgengine.graph.bodies")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

---@param values sg.Value[]
---@return string
local function names(values)
  return table.concat(tables.map(values, function(value) return value and value.name or "-" end), ", ")
end

---@param attrs table<string, any>
---@return string
local function settings(attrs)
  local texts = tables.map(
    tables.sorted_keys(attrs),
    function(key) return key .. "=" .. (attr_text.write(attrs[key]) or tostring(attrs[key])) end
  )
  return texts[1] and " {" .. table.concat(texts, ", ") .. "}" or ""
end

---@param graph sg.Graph
---@param margin string
---@param lines string[]
local function list(graph, margin, lines)
  lines[#lines + 1] = ("%sgraph of %s"):format(margin, terminal.count(graph:size(), "node"))
  for _, node in ipairs(graph:topological_sort()) do
    local what = node.is_variable and "input" or ("%s(%s)"):format(node.op, names(node.inputs))
    lines[#lines + 1] = ("%s  %s = %s%s"):format(margin, node.name, what, settings(node.attrs))
    for _, body in ipairs(bodies.of(node)) do
      list(body, margin .. "    ", lines)
    end
  end
  lines[#lines + 1] = ("%s  outputs: %s"):format(margin, names(graph.outputs))
end

---@param graph sg.Graph
---@param indent integer
return function(graph, indent)
  local lines = {}
  list(graph, (" "):rep(indent), lines)
  terminal.write(io.output(), lines)
end
