-- Turns each subgraph into an EPContext node: ONNX Runtime's holder for code that a provider has compiled.
-- Try: sgengine run scripts/examples/ep_context.lua MODEL.onnx --pass simplify --dim batch=1 -o out.onnx
-- With -O compiler=COMMAND, that program gets the paths of a piece and of the model with one EPContext node that
-- it is to write; compile_for_qnn.py is such a program. Without it, the piece itself stands in for compiled code.
local sg = require("sgengine")

local OP = "com.microsoft:EPContext"

---@param model sg.Graph
---@param command string
---@return sg.Node
local function run_compiler(model, command)
  local piece, result = os.tmpname(), os.tmpname()
  model:save(piece)
  local ok = os.execute(("%s '%s' '%s'"):format(command, piece, result))
  local compiled = ok and sg.load(result)
  os.remove(piece)
  os.remove(result)
  assert(compiled, "the compiler failed")
  local node = compiled.outputs[1].node
  assert(node.op == OP and compiled:size() == #compiled.inputs + 1, "the compiler did not take the whole subgraph")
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
