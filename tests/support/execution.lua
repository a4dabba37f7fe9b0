-- Runs a decoded symbol file on symbols, in MXNet's order and with MXNet's binding, without the
-- engine. Equal computations get equal numbers; a state's number changes whenever it is written.
local cjson = require("cjson")

local execution = {}

local WRITER = "IdentityAttachKLSparseReg"

local function walk(symbol)
  local order, seen = {}, {}
  local function visit(id)
    if seen[id] then return end
    seen[id] = true
    local node = symbol.nodes[id + 1]
    for _, edge in ipairs(node.inputs) do
      assert(edge[1] < id, "an edge points forwards")
      visit(edge[1])
    end
    for _, awaited in ipairs(node.control_deps or {}) do
      assert(awaited < id, "a control dependency points forwards")
      visit(awaited)
    end
    order[#order + 1] = id
  end
  for _, head in ipairs(symbol.heads) do
    visit(head[1])
  end
  assert(#order == #symbol.nodes, "a node is not reached")
  return order
end

local function run_operator(node, inputs, trace)
  local uid, seen = node.attrs.__uid__, {}
  for position, cell in ipairs(inputs) do
    seen[position] = cell.content
  end
  if node.op == "elemwise_add" then table.sort(seen) end -- A pattern may swap its inputs.
  assert(not trace.operators[uid], "an operator runs twice")
  trace.operators[uid] = ("%s '%s' (%s)"):format(node.op, node.name, table.concat(seen, ", "))
  trace.clock = trace.clock + 1
  trace.times[uid] = trace.clock
  if node.op == WRITER then inputs[2].content = "written by " .. uid end
  return { { content = uid .. ":0" }, { content = uid .. ":1" }, { content = uid .. ":2" } }
end

local function run(symbol, arguments, trace)
  local cells, bound, names = {}, 0, {}
  local function cells_of(edges)
    local found = {}
    for position, edge in ipairs(edges) do
      found[position] = assert(cells[edge[1]][edge[2] + 1])
    end
    return found
  end
  for _, id in ipairs(walk(symbol)) do
    local node = symbol.nodes[id + 1]
    if node.op == "null" then
      assert(not names[node.name], "two variables share a name")
      bound, names[node.name] = bound + 1, true
      cells[id] = { arguments and assert(arguments[bound]) or { content = node.name } }
    elseif node.subgraphs then
      local text = node.attrs and node.attrs.subgraph
      cells[id] = run(text and cjson.decode(text) or node.subgraphs[1], cells_of(node.inputs), trace)
    else
      cells[id] = run_operator(node, cells_of(node.inputs), trace)
    end
  end
  assert(not arguments or bound == #arguments, "a subgraph has the wrong number of inputs")
  return cells_of(symbol.heads)
end

-- Gives `outputs`, and by __uid__ what each operator read (`operators`) and when it ran (`times`).
function execution.trace(symbol)
  local trace = { operators = {}, times = {}, clock = 0 }
  trace.outputs = run(symbol, nil, trace)
  return trace
end

return execution
