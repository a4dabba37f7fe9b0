-- The command line. docs/command.md is its reference.
local argparse = require("argparse")
local core = require("sgengine.core")
local requests = require("sgengine.command.requests")

local usage = {}

local LIMITS = requests.LIMITS

---@param command table
local function add_ops(command)
  command:option("--ops", "First run a Lua file that registers operators."):argname("FILE"):count("*")
  command:flag("--restricted", "Run Lua from others: with no files, programs or C modules, and with caps.")
  command
    :option("--time-limit", ("The CPU time for --restricted; %d by default."):format(LIMITS.time_limit))
    :argname("SECONDS")
  command
    :option("--memory-limit", ("The memory for --restricted; %d by default."):format(LIMITS.memory_limit))
    :argname("MB")
end

---@param command table
---@return table argument
local function add_graph(command)
  add_ops(command)
  return command:argument("graph", "A model's file, or - for standard input."):argname("GRAPH")
end

---@param command table
local function add_sizes(command)
  command:option("--shape", "Give an input's shape, as in data=1,3,224,224."):argname("NAME=SIZES"):count("*")
  command:option("--dim", "Give a symbol's size, as in batch=1."):argname("NAME=SIZE"):count("*")
  command:option("--dtype", "Give an input's type, as in data=float16."):argname("NAME=TYPE"):count("*")
end

---@param command table
local function add_values(command)
  command:option("--value", "Fix a small input, as in use_cache=true."):argname("NAME=VALUE"):count("*")
end

---@param command table
local function add_recorded(command)
  command:option("--shapes", "Read recorded shapes and types from FILE."):argname("FILE"):target("shapes_file")
end

---@param command table
---@return table argument
local function add_model(command)
  command:option("--params", "Read an MXNet model's weights from FILE."):argname("FILE")
  add_sizes(command)
  add_recorded(command)
  return add_graph(command)
end

---@param command table
local function add_output(command)
  command:option("-o --output", "Write the graph to FILE, not to standard output."):argname("FILE")
end

---@param command table
---@return table argument
local function add_job(command)
  local help = "A Lua file that returns a partitioner or a table of fields, or a shipped one's name."
  command:option("-O --option", "Set one of the strategy's options."):argname("KEY=VALUE"):count("*")
  command
    :option("--pass", "First run a shipped pass, such as simplify, or a file's.")
    :argname("NAME")
    :count("*")
    :target("passes")
  command:option("--backend", "Choose among the partitioners of the file; NONE turns partitioning off."):argname("NAME")
  command
    :option("--form", "Save all subgraphs as 'labels' on a flat model, or as 'functions', which are nodes.")
    :argname("FORM")
    :choices({ "functions", "labels" })
  add_values(command)
  return command:argument("strategy", help):argname("STRATEGY")
end

---@param command table
---@return table argument
local function add_strategy(command)
  command:option("--probed", "Leave out what the device fails on, as probe has written to FILE."):argname("FILE")
  return add_job(command)
end

---For each verb, its summary and the function that adds its arguments.
---@type [string, string, fun(command: table)][]
local VERBS = {
  {
    "run",
    "Partition a graph with a strategy.",
    function(run)
      run:epilog("Example: sgengine run npu.lua resnet-symbol.json -o out-symbol.json -O max_kernel=3")
      add_strategy(run)
      add_model(run)
      add_output(run)
      run:option("--params-out", "Write the result's weights to FILE."):argname("FILE")
      run:option("--report", "Write where each node went, and why, to FILE as JSON."):argname("FILE")
      run:option("--split", "Write each subgraph to DIR as a model of its own, with a manifest."):argname("DIR")
      run:flag("--host", "With --split, write the host's nodes as pieces too, so that the pieces run the model.")
      run:flag("--shared-weights", "With --split, have the pieces refer to one copy of the weights.")
      run
        :option("--variant", "With --split, write the pieces at these sizes, as in decode:seq=1,past=63.")
        :argname("NAME:SYMBOL=SIZE,...")
        :count("*")
      run:mutex(
        run:flag("-q --quiet", "Print no summary."),
        run:flag("-v --verbose", "List every subgraph and reason.")
      )
    end,
  },
  {
    "explain",
    "Say why nodes are where they are, and what to support next.",
    function(explain)
      add_strategy(explain)
      add_model(explain)
      explain
        :argument("nodes", "A name, a glob or an id. With none, the whole run is explained.")
        :argname("NODE")
        :args("*")
      explain:flag("--json", "Give the same as JSON.")
    end,
  },
  {
    "survey",
    "Try a strategy on many models, and say what to support next.",
    function(survey)
      add_strategy(survey)
      add_sizes(survey)
      add_ops(survey)
      survey:argument("graphs", "Model files, of any format."):argname("GRAPH"):args("+")
      survey:flag("--json", "Give the same as JSON.")
      survey:option("--baseline", "Exit with 3 if a model is worse than in FILE, from --json."):argname("FILE")
    end,
  },
  {
    "verify",
    "Run a model and its result, and find where they differ.",
    function(verify)
      require("sgengine.command.running_flags").add_verify(verify)
      add_sizes(verify)
      add_values(verify)
    end,
  },
  {
    "record",
    "Run a model, and record its shapes, types and times for --shapes.",
    function(record)
      require("sgengine.command.running_flags").add_record(record)
      add_sizes(record)
      add_values(record)
    end,
  },
  {
    "probe",
    "Give a strategy's pieces to a device, and learn what it fails on.",
    function(probe)
      probe:epilog("Example: sgengine probe npu.lua model.onnx --runner device.py:run -o device.json")
      add_job(probe)
      require("sgengine.command.running_flags").add_probe(probe)
      add_sizes(probe)
      add_recorded(probe)
      add_ops(probe)
    end,
  },
  {
    "measure",
    "Time a model and its result, as users run them.",
    function(measure)
      require("sgengine.command.running_flags").add_measure(measure)
      add_sizes(measure)
      add_values(measure)
    end,
  },
  {
    "draw",
    "Draw a graph and its subgraphs.",
    function(draw)
      add_strategy(draw):args("?")
      add_model(draw):args("?")
      draw:option("-o --output", "Write a .html, .svg, .png or .dot file, not dot to standard output."):argname("FILE")
      draw:mutex(draw:flag("--overview", "Draw each subgraph as one box."), draw:flag("--detail", "Draw every node."))
      draw:option("--only", "Draw only this subgraph or node, with its neighbours."):argname("NAME"):count("*")
      draw
        :option("--hide", "Leave out the nodes of the kind 'shape' or 'constant'.")
        :argname("KIND")
        :choices({ "shape", "constant" })
        :count("*")
    end,
  },
  {
    "inline",
    "Undo partitioning.",
    function(inline)
      add_graph(inline)
      add_output(inline)
    end,
  },
  { "check", "Validate a graph.", add_model },
  { "info", "Describe a graph.", add_model },
  {
    "ops",
    "Show the registry of operators.",
    function(ops)
      ops:argument("name", "An operator, an alias or an @group."):argname("NAME"):args("?")
      add_ops(ops)
    end,
  },
  {
    "new",
    "Start a strategy, with its spec and a .busted file.",
    function(new) new:argument("name", "It writes NAME.lua and NAME_spec.lua."):argname("NAME") end,
  },
}

---@param only string? the one verb whose arguments are needed, as declaring them takes a good part of a short run
---@return table parser
---@return table<string, table> commands
function usage.parser(only)
  local parser = argparse("sgengine", "Cuts a neural network into subgraphs, as a Lua strategy directs.")
  parser:epilog("See 'sgengine VERB --help' for a verb's arguments."):command_target("verb"):help_max_width(100)
  parser.error = requests.refuse
  parser:flag("--version", "Show the version and exit."):action(function()
    print("sgengine " .. core.version)
    os.exit(0, true)
  end)
  local commands = {}
  for _, verb in ipairs(VERBS) do
    commands[verb[1]] = parser:command(verb[1], verb[2])
    if verb[1] == (only or verb[1]) then verb[3](commands[verb[1]]) end
  end
  return parser, commands
end

---Exits for --help, --version and wrong usage.
---@param arguments string[]
---@return sg.command.Request
function usage.parse(arguments)
  local parser, commands = usage.parser(arguments[1] or "")
  local request = parser:parse(arguments)
  requests.finish(commands[request.verb], request)
  return request
end

return usage
