-- Whether a kernel can stand for a match that has a write in place. The kernel would not make that write.
local tables = require("sgengine.util.tables")

-- Their results may lie in the memory of their input, though not every schema says so.
local MAY_SHARE_MEMORY = tables.set({ "cast", "dropout", "expand", "identity", "reshape", "slice", "split", "transpose" })

---@param value sg.Value
---@param is_allowed table<sg.Node, true>
---@return boolean
local function is_read_only_by(value, is_allowed)
  for _, reader in ipairs(value.consumers) do
    if not is_allowed[reader.node] then return false end
  end
  return not value.is_output
end

---@param node sg.Node
---@return boolean
local function makes_new_memory(node)
  local name = node.meaning_name
  return name ~= nil and not (MAY_SHARE_MEMORY[name] or node:is("@view") or node.bodies[1])
end

---@param writer sg.Node
---@param members sg.Node[] of its match
---@return boolean whether it writes memory that an operator has made for it, and that nothing else looks at
local function is_unseen(writer, members)
  local is_allowed, value = tables.set(members), writer.inputs[1]
  while value and is_read_only_by(value, is_allowed) do
    local maker = value.node
    if not maker:is("@in_place") then return makes_new_memory(maker) end
    is_allowed[maker], value = true, maker.inputs[1]
  end
  return false
end

---@param match sg.Match
---@return string? fault
return function(match)
  for _, node in ipairs(match.nodes) do
    if node:input("out") or node:is("@in_place") and not is_unseen(node, match.nodes) then
      return ("%s writes memory that may be seen outside the match"):format(node)
    end
  end
  return nil
end
