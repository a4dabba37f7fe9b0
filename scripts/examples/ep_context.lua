-- Turns each subgraph into an EPContext node: ONNX Runtime's holder for code that a provider has compiled.
-- Try: sgengine run scripts/examples/ep_context.lua MODEL.onnx --pass simplify --dim batch=1 -o out.onnx
-- With -O compiler=COMMAND, that program gets the paths of a piece and of the model with one EPContext node that
-- it is to write; compile_for_qnn.py is such a program. Without it, the piece itself stands in for compiled code.
local sg = require("sgengine")

local OP = "com.microsoft:EPContext"

---@param path string
---@return string word for the shell
local function quoted(path) return "'" .. path:gsub("'", [['\'']]) .. "'" end

---The folder goes when its variable does, with all that the compiler has left in it.
---@return { path: string }
local function temporary_folder()
  local pipe <close> = assert(io.popen("mktemp -d"))
  local path = assert(pipe:read("l"), "cannot make a temporary folder")
  return setmetatable({ path = path }, { __close = function() os.execute("rm -r " .. quoted(path)) end })
end

---@param model sg.Graph
---@param command string
---@return sg.Node
local function run_compiler(model, command)
  local folder <close> = temporary_folder()
  local piece, result = folder.path .. "/piece.onnx", folder.path .. "/compiled.onnx"
  model:save(piece)
  assert(os.execute(("%s %s %s"):format(command, quoted(piece), quoted(result))), "the compiler failed")
  local compiled = sg.load(result)
  local node = compiled.outputs[1].node
  assert(node.op == OP and compiled:size() == #compiled.inputs + 1, "the compiler did not take the whole subgraph")
  assert(node.attrs.embed_mode ~= 0, "the compiler left its code in a temporary file; make it write embed_mode=1")
  return node
end

---@type sg.Compile
local function compile(subgraph, options)
  local model, inputs = subgraph:to_model()
  if options.compiler == "" then
    local attrs = { ep_cache_context = model:to_string(), embed_mode = 1, source = options.source }
    attrs.partition_name = subgraph.name
    return OP, attrs, inputs
  end
  -- The provider finds inputs and outputs by their names, so the node's order need not be the compiler's.
  return OP, run_compiler(model, options.compiler).attrs, inputs
end

local board = sg.partitioner("npu", { options = { compiler = "", source = "ExampleExecutionProvider" } })

return board:add_strategy("npu", {
  supported_ops = {
    "MatMul", "Gemm", "Conv", "Add", "Sub", "Mul", "Div", "Pow", "Sqrt", "ReduceMean", "LayerNormalization", "Softmax",
    "Reshape", "Transpose",
  },
  grouping = "fewest",
  min_cost = 4,
  review_subgraph = sg.require_data,
  compile = compile,
})
