-- sgengine new
local core = require("sgengine.core")
local output = require("sgengine.command.output")
local terminal = require("sgengine.util.terminal")

local STRATEGY = [[
-- Try it: sgengine run NAME.lua model.onnx -o out.onnx
local sg = require("sgengine")

local backend = sg.partitioner("NAME", { options = { max_kernel = 5 } })

local function fits(node, options)
  for _, size in ipairs(node.meaning.kernel or {}) do
    if size > options.max_kernel then return false, "kernel too large" end
  end
  return true
end

backend:add_strategy("compute", {
  supported_ops = {
    "@batch_norm",
    "@elementwise",
    ["@convolution"] = fits,
  },
  min_cost = 2,
  review_subgraph = function() return true, { device = "NAME" } end,
})

return backend
]]

local SPEC = [[
-- Run it: busted
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

describe("NAME", function()
  -- An ONNX model, in which w is a weight of ones. Without the opset, the text is of MXNet's operators.
  local g = graph("x:[1,8,9,9] -> c=Conv(w:[8,8,3,3]=1) -> n=BatchNormalization -> r=Relu -> s=Softmax", { opset = 17 })

  it("takes a convolution with what follows it", function()
    local result = sg.partition(g, "NAME.lua")
    assert.partitioned({ { "c", "n", "r" } }, result)
    assert.refused({ node = "s", reason = "unsupported" }, result)
    assert.same_graph(g, result.graph:inline())
  end)

  it("leaves a kernel that is too large", function()
    local result = sg.partition(g, "NAME.lua", { options = { max_kernel = 1 } })
    assert.refused({ node = "c", detail = "kernel too large" }, result)
  end)
end)
]]

local BUSTED = [[
return {
  _all = {
    ROOT = { "." },
    lua = "lua5.4",
%s  },
}
]]

---Lua may not find the module by itself: in a checkout, or under a prefix of its own.
---@return string settings for busted
local function search_paths()
  local folder = (core.program_path() or "./"):match("^(.*)/")
  local prefix = folder .. "/.."
  local layouts = {
    { prefix .. "/share/lua/5.4", prefix .. "/lib/lua/5.4" },
    { prefix .. "/scripts", folder .. "/lib" },
    { prefix .. "/../scripts", folder .. "/lib" },
  }
  for _, layout in ipairs(layouts) do
    local lua, native = core.real_path(layout[1]), core.real_path(layout[2])
    if lua and native and core.real_path(lua .. "/sgengine") then
      return ("    lpath = %q,\n    cpath = %q,\n"):format(
        ("./?.lua;%s/?.lua;%s/?/init.lua"):format(lua, lua),
        native .. "/?.so"
      )
    end
  end
  return ""
end

---@param request sg.command.Request
return function(request)
  local folder, name = assert(request.name):gsub("%.lua$", ""):match("^(.-)([^/]*)$")
  if not name:find("^[%w_\128-\255][-%w_.\128-\255]*$") or not utf8.len(name) then
    error(("expected a name of letters, digits, '_' and '-', got '%s'"):format(name), 0)
  end
  if name == "sgengine" then error("expected another name, as sgengine.lua would hide the module", 0) end
  local paths = { folder .. name .. ".lua", folder .. name .. "_spec.lua", folder .. ".busted" }
  local texts = { STRATEGY:gsub("NAME", name) .. "", SPEC:gsub("NAME", name) .. "", BUSTED:format(search_paths()) }
  -- One .busted serves all the strategies of a folder.
  if core.exists(paths[3]) then paths[3] = nil end
  local outputs = {}
  for position, path in ipairs(paths) do
    if core.exists(path) then error(path .. " exists already; nothing was written", 0) end
    outputs[position] = { texts[position], path }
  end
  output.save(outputs, folder ~= "" and folder or nil)
  local where = folder == "" and "" or " in " .. folder
  terminal.write(terminal.stdout, { ("Wrote %s. Run busted%s to test it."):format(table.concat(paths, ", "), where) })
end
