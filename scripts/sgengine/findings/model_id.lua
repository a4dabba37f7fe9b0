-- Tells one model from another, whatever its file is called and whatever sizes are assumed for it.
local json = require("sgengine.util.json")
local signature = require("sgengine.findings.signature")
local tables = require("sgengine.util.tables")

local model_id = {}

---A run may put the nodes into another order once an input has been given a shape or a type.
---@param texts string[]
---@return string
local function digest_in_any_order(texts)
  -- Strings would be sorted as the host's locale says.
  local numbers = tables.map(texts, function(text) return tonumber(signature.digest(text), 16) end)
  table.sort(numbers)
  return signature.digest(table.concat(numbers, " "))
end

---@param graph sg.Graph as it was read
---@return string id a digest of its nodes, a dash, and one of its weights if it has any
function model_id.of(graph)
  local nodes, weights = {}, {}
  for position, node in ipairs(graph.nodes) do
    local inputs = tables.map(node.inputs, function(input) return input and input.name or "" end)
    nodes[position] = json.encode({ node.op, node.name, signature.attrs_of(node), inputs })
    local source = not node.inputs[1] and node.outputs[1]
    local tensor = source and source.tensor
    weights[#weights + 1] = tensor and node.name .. signature.of_tensor(tensor) or nil
  end
  local of_weights = weights[1] and digest_in_any_order(weights) or ""
  return digest_in_any_order(nodes) .. "-" .. of_weights
end

---Where weights have a file of their own, a run may leave that out.
---@param id string
---@param stored string
---@return boolean
function model_id.fits(id, stored) return stored:sub(1, #id) == id end

return model_id
