-- Notes how to take back what a file registers, so that the file can run again once it is edited.
local undo = {}

---@type function[]? those of the file that is running
local steps = nil

---@param step function takes back the change that has just been made
function undo.note(step)
  if steps then steps[#steps + 1] = step end
end

---Calls `work` as pcall does.
---@param work function
---@param ... any
---@return fun() take_back
---@return boolean ok
---@return any outcome
function undo.record(work, ...)
  local outer, own = steps, {}
  steps = own
  local ok, outcome = pcall(work, ...)
  steps = outer
  local function take_back()
    while own[1] do
      table.remove(own)()
    end
  end
  return take_back, ok, outcome
end

return undo
