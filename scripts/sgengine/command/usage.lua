-- The command line. docs/command.md is its reference.
local argparse = require("argparse")
local core = require("sgengine.core")
local terminal = require("sgengine.command.terminal")

local usage = {}

---@class sg.command.Request
---@field verb string
---@field graph string
---@field strategy string
---@field output string?
---@field report string?
---@field backend string?
---@field options table<string, string>
---@field quiet boolean?
---@field verbose boolean?

---@param parser table
---@param message string
local function refuse(parser, message)
  io.stderr:write(parser:get_usage(), "\n\n")
  terminal.write(io.stderr, { "sgengine: " .. message:gsub("\n", ". ") })
  os.exit(2, true)
end

---@param command table
local function add_graph(command)
  command:argument("graph", "An MXNet symbol file, or - for standard input."):argname("GRAPH")
end

---@param command table
local function add_output(command)
  command:option("-o --output", "Write the graph to FILE, not to standard output."):argname("FILE")
end

---@param parser table
---@return table command
local function add_run(parser)
  local run = parser:command("run", "Partition a graph with a strategy.")
  run:epilog("Example: sgengine run npu.lua resnet-symbol.json -o out-symbol.json -O max_kernel=3")
  run:argument("strategy", "A Lua file that returns a partitioner or a table of fields."):argname("STRATEGY")
  add_graph(run)
  add_output(run)
  run:option("-O --option", "Set one of the strategy's options."):argname("KEY=VALUE"):count("*")
  run:option("--backend", "Choose among the partitioners of the file."):argname("NAME")
  run:option("--report", "Write where each node went, and why, to FILE as JSON."):argname("FILE")
  run:mutex(run:flag("-q --quiet", "Print no summary."), run:flag("-v --verbose", "List every subgraph and reason."))
  return run
end

---One spelling for a file, even if it does not exist yet.
---@param path string
---@return string
local function identity(path)
  local folder, name = path:match("^(.-)([^/]*)$")
  return core.real_path(path) or (core.real_path(folder .. ".") or folder) .. "/" .. name
end

---A graph may replace the graph that it was made from, but no other pair may be one file.
---@param request sg.command.Request
---@return string? fault
local function clash(request)
  if request.report == "-" and (request.output or "-") == "-" then
    return "the report and the graph cannot both go to standard output; add -o FILE"
  end
  local clashes = { { "report", "output" }, { "report", "graph" }, { "report", "strategy" }, { "output", "strategy" } }
  for _, pair in ipairs(clashes) do
    local written, other = request[pair[1]] or "-", request[pair[2]] or "-"
    if written ~= "-" and written ~= "/dev/null" and other ~= "-" and identity(written) == identity(other) then
      return ("--%s would overwrite the %s, %s"):format(pair[1], pair[2], other)
    end
  end
  return nil
end

---@param run table
---@param request table
local function finish_run(run, request)
  request.options = {}
  for _, setting in ipairs(request.option) do
    local key, value = setting:match("^([^=]+)=(.*)$")
    if not key then refuse(run, ("expected -O KEY=VALUE, got '%s'"):format(setting)) end
    request.options[key] = value
  end
  local fault = clash(request)
  if fault then refuse(run, fault) end
end

---Exits for --help, --version and wrong usage.
---@param arguments string[]
---@return sg.command.Request
function usage.parse(arguments)
  local parser = argparse("sgengine", "Cuts a neural network into subgraphs, as a Lua strategy directs.")
  parser:epilog("See 'sgengine VERB --help' for a verb's arguments."):command_target("verb"):help_max_width(100)
  parser.error = refuse
  parser:flag("--version", "Show the version and exit."):action(function()
    print("sgengine " .. core.version)
    os.exit(0, true)
  end)
  local run = add_run(parser)
  local inline = parser:command("inline", "Undo partitioning.")
  add_graph(inline)
  add_output(inline)
  add_graph(parser:command("check", "Validate a graph."))
  add_graph(parser:command("info", "Describe a graph."))

  local request = parser:parse(arguments)
  if request.verb == "run" then finish_run(run, request) end
  return request
end

return usage
