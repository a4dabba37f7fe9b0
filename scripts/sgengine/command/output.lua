-- Writes the files of a verb.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local loader = require("sgengine.strategy.loader")
local runtimes = require("sgengine.interfaces.runtimes")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local output = {}

---What core.save can write, and where: a path, "-" for standard output, or false for nowhere.
---@alias sg.Output [any, string|false|nil]

---@param content any
---@return string
local function for_terminal(content)
  if type(content) == "string" then return content end
  local json = require("sgengine.util.json")
  if getmetatable(content) == "sg.Run" then return json.visible(content:report()) end
  local format = formats.of(content)
  if not format.is_json then
    error(("%s %s file is not for a terminal; add -o FILE"):format(format.article, format.title), 0)
  end
  return json.visible(content:to_string())
end

---@param content any
---@return any
local function for_file(content)
  return getmetatable(content) == "sg.Graph" and runtimes.of(content).for_file(content) or content
end

---@param outputs sg.Output[]
---@param folder? string to make first
---@param store? string the one file for the weights of all pieces
---@return string[] copies of external data that it has written too
function output.save(outputs, folder, store)
  local list, last = {}, {} -- Standard output cannot be taken back.
  for _, each in ipairs(outputs) do
    local content, path = each[1], each[2]
    if path == "-" then
      last = { for_file(content), false }
    elseif path then
      if loader.has_run(path) then error(path .. ": it is a module of the strategy, and would be lost", 0) end
      tables.append(list, { for_file(content), path })
    end
  end
  if last[1] and core.is_terminal(terminal.stdout) then last[1] = for_terminal(last[1]) end
  core.progress(not last[1] and "writing" or nil) -- A pager may have the screen.
  core.erase_progress()
  local paths, copies = core.save(tables.append(list, last), folder, store) or "", {}
  for path in paths:gmatch("[^\0]+") do
    copies[#copies + 1] = path:gsub("^%./", "")
  end
  return copies
end

return output
