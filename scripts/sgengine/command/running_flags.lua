-- The flags of the verbs that run a model. They are declared only here: Python gets each one's value by its name.
local files = require("sgengine.util.files")

local running_flags = {}

local TOLERANCE_HELP = "Allow this relative error in floats; by default it suits each type."
local LONGEST_TIMEOUT = 1000000 -- The system counts it in milliseconds, in 32 bits.

---@class sg.command.FlagKind
---@field argname string
---@field expected string?
---@field read? fun(text: string): any nil for a wrong one

---@type table<string, sg.command.FlagKind>
local KINDS = {
  file = { argname = "FILE" },
  folder = { argname = "DIR" },
  name = { argname = "NAME" },
  count = {
    argname = "NUMBER",
    expected = "a whole number of 0 or more",
    read = function(text) return text:find("^%d+$") and math.tointeger(tonumber(text)) or nil end,
  },
  seconds = {
    argname = "SECONDS",
    expected = "above 0, and at most " .. LONGEST_TIMEOUT,
    read = function(text)
      local number = tonumber(text)
      return number and number > 0 and number <= LONGEST_TIMEOUT and number or nil
    end,
  },
  ratio = {
    argname = "NUMBER",
    expected = "0 or more",
    read = function(text)
      local number = tonumber(text)
      return number and number >= 0 and number < math.huge and number or nil
    end,
  },
  runner = {
    argname = "FILE.py:FUNCTION",
    expected = "FILE.py:FUNCTION or MODULE:FUNCTION",
    read = function(text) return text:find(".:[^:/]+$") and text or nil end,
  },
}

---@param command table
---@param flag string
---@param kind sg.command.FlagKind
---@param help string
---@param default any without one, a flag that is not given is false
local function add(command, flag, kind, help, default)
  command:option(flag, help):argname(kind.argname):init(default or false):convert(function(text)
    if not kind.read then return text end
    return kind.read(text), ("expected %s to be %s"):format(flag, kind.expected)
  end)
end

---@param command table
local function add_inputs(command)
  add(command, "--inputs", KINDS.file, "Read the inputs from FILE, which numpy.savez has written.")
  add(command, "--seed", KINDS.count, "Make the other inputs from this number; 0 by default.", 0)
  add(command, "--params", KINDS.file, "Read an MXNet model's weights from FILE.")
  add(command, "--timeout", KINDS.seconds, "Give up on a runner or a runtime after this long; 600 by default.", 600)
end

---@param command table
local function add_device(command)
  add(command, "--provider", KINDS.name, "Run the result on this provider of ONNX Runtime.")
  command:option("--provider-option", "Set one of the provider's options."):argname("KEY=VALUE"):count("*")
  add(command, "--provider-library", KINDS.file, "Load the provider from this plug-in.")
  add(command, "--runner", KINDS.runner, "Run the devices' pieces with this Python function.")
end

---@param command table
local function add_pair(command)
  command:argument("graph", "The model as it was."):argname("ORIGINAL")
  command:argument("result", "A model, or a folder of pieces."):argname("RESULT")
  add_inputs(command)
  add(command, "--result-params", KINDS.file, "Read the result's weights from FILE, if they are not the same.")
  add(command, "--variant", KINDS.name, "Take only this variant of the folder.")
end

---@param verify table
function running_flags.add_verify(verify)
  add_pair(verify)
  add(verify, "--trials", KINDS.count, "Make up this many sets of inputs; by default 7 or more.")
  add(verify, "--tolerance", KINDS.ratio, TOLERANCE_HELP)
  verify:flag("--optimize", "Run the result only with the runtime's optimizations on."):init(false)
  add_device(verify)
  verify:flag("--json", "Give the same as JSON."):init(false)
end

---@param record table
function running_flags.add_record(record)
  record:argument("graph", "An ONNX, TFLite or MXNet file."):argname("GRAPH")
  add_inputs(record)
  record:option("-o --output", "Write to FILE, not to standard output."):argname("FILE")
end

---@param probe table
function running_flags.add_probe(probe)
  probe:argument("graphs", "ONNX, TFLite or MXNet files."):argname("GRAPH"):args("+")
  probe:option("-o --output", "Add the findings to FILE, for --probed."):argname("FILE")
  add_device(probe)
  add_inputs(probe)
  add(probe, "--trials", KINDS.count, "Make up this many sets of inputs, and try each piece on them all.")
  add(probe, "--tolerance", KINDS.ratio, TOLERANCE_HELP)
  probe:flag("--time", "Also measure the device, for a placement."):init(false)
  add(probe, "--reproducers", KINDS.folder, "Save the smallest model that shows each finding in DIR.")
end

---@param measure table
function running_flags.add_measure(measure)
  add_pair(measure)
  add_device(measure)
  measure:flag("--json", "Give the same as JSON."):init(false)
end

---@param request table
---@return string? expected
local function mismatch_in_probe(request)
  if not (request.runner or request.provider) then return "--runner or --provider, which stands for the device" end
  if request.output == "-" or files.is_discarded(request.output) then return "-o FILE, for the findings" end
  if request.graphs[2] and request.params then return "one graph with --params" end
  if request.graphs[2] and request.shapes_file then return "one graph with --shapes" end
  return nil
end

---@param request table
---@return string? expected if its flags do not go together
function running_flags.mismatch(request)
  if request.trials == 0 and not request.inputs then return "--inputs with --trials 0" end
  for _, path in ipairs(request.graphs or { request.graph, request.result }) do
    if path == "-" then return "a file, since a runtime cannot read standard input" end
  end
  if request.provider_library and not request.provider then return "--provider with --provider-library" end
  if next(request.provider_options) and not request.provider then return "--provider with --provider-option" end
  if request.runner and request.provider then return "--runner or --provider, got both" end
  if request.runner and request.optimize then return "--runner or --optimize, got both" end
  return request.verb == "probe" and mismatch_in_probe(request) or nil
end

return running_flags
