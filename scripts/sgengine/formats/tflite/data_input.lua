-- The input that a node works on. Its result takes that one's type, and often its scale.
local data_input = {}

-- The inputs before these are sizes, indices or conditions.
local POSITIONS = {
  EMBEDDING_LOOKUP = 2,
  FILL = 2,
  SCATTER_ND = 2,
  SELECT = 2,
  SELECT_V2 = 2,
  SPLIT = 2,
  STABLEHLO_SELECT = 2,
  CONV_3D_TRANSPOSE = 3,
  HASHTABLE_LOOKUP = 3,
  ONE_HOT = 3,
  SPARSE_TO_DENSE = 3,
  TRANSPOSE_CONV = 3,
}

---@param node sg.Node
---@return integer
function data_input.position(node) return POSITIONS[node.op] or 1 end

---@param node sg.Node
---@return sg.Value|false|nil
function data_input.of(node) return node.inputs[data_input.position(node)] end

return data_input
