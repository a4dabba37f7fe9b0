-- The facts of a graph as lines of text, so that two graphs, or a graph and a record, can be compared.
local facts = {}

local function describe(value)
  if not value then return "-" end
  local shape = value.shape
  local sizes = shape and "[" .. table.concat(shape, ",") .. "]" or ""
  return (value.dtype or "?") .. sizes
end

-- The operator, the kind, and the type and shape of each output.
function facts.of_node(node)
  local words = { node.op, node.kind }
  for _, value in ipairs(node.outputs) do
    words[#words + 1] = describe(value)
  end
  return table.concat(words, " ")
end

-- A line for each node. Those of its bodies follow it, indented.
function facts.lines(graph, margin, lines)
  margin, lines = margin or "", lines or {}
  for _, node in ipairs(graph.nodes) do
    lines[#lines + 1] = margin .. facts.of_node(node)
    for _, body in ipairs(node.bodies) do
      facts.lines(body, margin .. "  ", lines)
    end
  end
  return lines
end

return facts
