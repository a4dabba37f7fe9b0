-- What a folded box says of the nodes in it.
local core = require("sgengine.core")
local terminal = require("sgengine.util.terminal")

local MOST_OPS = 2
local WITHOUT_INPUTS, PLAIN, HEAVY = 1, 2, 3

-- Where FLOPs are not known, these most likely have the most.
local HEAVY_GROUPS = { "@convolution", "@transposed_convolution", "@fully_connected", "@matmul", "@quantized_matmul" }

---@alias sg.draw.OpRow { op: string, count: integer, flops: number, rank: integer }

---@class sg.draw.Contents
---@field counts_flops boolean
---@field ranks table<string, integer> by operator
local Contents = {}
Contents.__index = Contents

---@param node sg.Node
---@return integer
local function rank_of(node)
  for _, group in ipairs(HEAVY_GROUPS) do
    if core.node_is(node, group) then return HEAVY end
  end
  return core.input_count(node) > 0 and PLAIN or WITHOUT_INPUTS
end

---@param node sg.Node
---@param op string
---@return sg.draw.OpRow
function Contents:new_row(node, op)
  self.ranks[op] = self.ranks[op] or rank_of(node)
  return { op = op, count = 0, flops = 0, rank = self.ranks[op] }
end

---@param a sg.draw.OpRow
---@param b sg.draw.OpRow
---@return boolean
local function is_heavier(a, b)
  if a.flops ~= b.flops then return a.flops > b.flops end
  if a.rank ~= b.rank then return a.rank > b.rank end
  return a.count > b.count or a.count == b.count and a.op < b.op
end

---@param row sg.draw.OpRow
---@param node sg.Node
local function add_flops(row, node)
  row.flops = row.flops + (node.flops or row.rank == HEAVY and math.huge or 0)
end

---@param rows sg.draw.OpRow[]
---@return string[] lines the number of nodes, and the heaviest operators
local function lines_of(rows)
  local total = 0
  for _, row in ipairs(rows) do
    total = total + row.count
  end
  table.sort(rows, is_heavier)
  local lines = { terminal.count(total, "node") }
  for position = 1, math.min(#rows, MOST_OPS) do
    lines[position + 1] = rows[position].count .. " " .. rows[position].op
  end
  if rows[MOST_OPS + 1] then lines[#lines] = lines[#lines] .. ", ..." end
  return lines
end

---@param nodes sg.Node[]
---@return string[] lines
function Contents:of_nodes(nodes)
  local rows, row_of = {}, {}
  for _, node in ipairs(nodes) do
    if not node.is_variable then
      local op = node.op
      local row = row_of[op] or self:new_row(node, op)
      if row.count == 0 then rows[#rows + 1], row_of[op] = row, row end
      if self.counts_flops then add_flops(row, node) end
      row.count = row.count + 1
    end
  end
  return lines_of(rows)
end

---Where it can, this makes no object for each node. Those would be most of what a large overview allocates.
---@param body sg.Graph
---@return string[] lines
function Contents:of_body(body)
  local rows = {}
  for op, count in pairs(core.count_ops(body)) do
    if self.counts_flops or not self.ranks[op] then return self:of_nodes(body.nodes) end
    rows[#rows + 1] = { op = op, count = count, flops = 0, rank = self.ranks[op] }
  end
  return lines_of(rows)
end

---@param counts_flops boolean
---@return sg.draw.Contents
return function(counts_flops) return setmetatable({ counts_flops = counts_flops, ranks = {} }, Contents) end
