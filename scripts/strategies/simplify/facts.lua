-- Small questions about shapes, tensors and graphs, which several kinds of rewrite ask.
local facts = {}

local NONE = {}

-- Constants of up to so many elements are compared by content. Larger constant nodes are weights, and stay.
local MOST_COMPARED = 256
facts.SMALL_BYTES, facts.MOST_MOVED = 8 * MOST_COMPARED, 262144

---@type table<string, number>
local element_bytes = {}

---`value.bytes` goes by declared shapes too, and a false one of those would stop the pass.
---@param shape sg.Shape?
---@param dtype string?
---@return number bytes 0 if they are not known
function facts.bytes_of(shape, dtype)
  if not (shape and dtype) then return 0 end
  element_bytes[dtype] = element_bytes[dtype] or tonumber(dtype:match("%d+") or 8) / 8
  local bytes = element_bytes[dtype]
  for _, size in ipairs(shape) do
    bytes = bytes * (math.type(size) and size or 0)
  end
  return bytes
end

---@param list any[]?
---@return boolean
function facts.is_known(list)
  for _, item in ipairs(list or { "?" }) do
    if item == "?" then return false end
  end
  return true
end

---@param list any[]?
---@return boolean
function facts.are_numbers(list)
  for _, item in ipairs(list or { "?" }) do
    if type(item) ~= "number" then return false end
  end
  return true
end

---@param a sg.Shape?
---@param b sg.Shape?
---@return boolean
function facts.is_same_shape(a, b)
  if not (a and b and #a == #b and facts.is_known(a)) then return false end
  for axis, size in ipairs(a) do
    if size ~= b[axis] then return false end
  end
  return true
end

---@param tensor sg.Tensor
---@return string?
function facts.content_of(tensor)
  return #tensor <= MOST_COMPARED
    and ("%s(%s)"):format(tensor.dtype, table.concat(tensor.shape, ",")) .. tensor:to_bytes()
    or nil
end

---@param words string
---@return table<string, true>
function facts.set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

---Most nodes have a meaning that rules bodies out, which spares them a new list.
---@param node sg.Node
---@param name string? of its meaning
---@return sg.Graph[] bodies that the caller must not change
function facts.bodies_of(node, name)
  return (name and name ~= "branch" and name ~= "loop" or node.is_variable) and NONE or node.bodies
end

---@param graph sg.Graph
---@param test fun(node: sg.Node, meaning_name: string?): any
---@return boolean whether a node passes it, at any depth
function facts.holds_node(graph, test)
  for _, node in ipairs(graph.nodes) do
    local name = node.meaning_name
    if test(node, name) then return true end
    for _, body in ipairs(facts.bodies_of(node, name)) do
      if facts.holds_node(body, test) then return true end
    end
  end
  return false
end

return facts
