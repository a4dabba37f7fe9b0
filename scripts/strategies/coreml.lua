-- What ONNX Runtime's Core ML provider could take of a model, by the lists in the documentation of ONNX Runtime 1.32.
-- The types, and the limits of Reshape and Cast, are not in those lists; they are as the provider's source checks them.
-- Try: sgengine explain coreml model.onnx -O format=NeuralNetwork.
-- The lists in ONNX Runtime's Python package misspell ArgMax for MLProgram and ReduceSum for NeuralNetwork, so its
-- checker misses those two. The modes of Resize and GridSample in an MLProgram are not checked.
local sg = require("sgengine")

local MOST_RANK = 5

---@alias Caveat fun(node: sg.Node): any, string?

---@param value sg.Value|false|nil
---@return integer?
local function rank_of(value) return value and value.shape and #value.shape or nil end

---@param ... integer positions
---@return Caveat
local function constant(...)
  local positions = { ... }
  return function(node)
    for _, position in ipairs(positions) do
      local input = node.inputs[position]
      if input and not input.is_constant then return false, ("its input %d is not constant"):format(position) end
    end
    return true
  end
end

---@param least integer
---@param most integer
---@return Caveat
local function ranked(least, most)
  return function(node)
    local rank = rank_of(node.inputs[1]) or least
    return rank >= least and rank <= most, ("its input has the rank %d"):format(rank)
  end
end

---@param key string
---@param ... any the values that it may have, beside none
---@return Caveat
local function set_to(key, ...)
  local allowed = { ... }
  return function(node)
    local given = node:param(key)
    for _, value in ipairs(allowed) do
      if given == value then return true end
    end
    return given == nil, ("its %s is not supported"):format(key)
  end
end

---@param value sg.Value|false|nil
---@param allowed string types with spaces between them
---@return string? dtype its type, if that is known and not allowed
local function other_type(value, allowed)
  local dtype = value and value.dtype
  return dtype and not (" " .. allowed .. " "):find(" " .. dtype .. " ", 1, true) and dtype or nil
end

---@param first integer the position from which its inputs count
---@param allowed string
---@return Caveat
local function typed(first, allowed)
  return function(node)
    for position, input in ipairs(node.inputs) do
      local dtype = position >= first and other_type(input, allowed)
      if dtype then return false, "it reads " .. dtype end
    end
    return true
  end
end

---@param allowed string
---@return Caveat
local function giving(allowed)
  return function(node)
    local dtype = other_type(node.outputs[1], allowed)
    return not dtype, dtype and "it gives " .. dtype
  end
end

---@param value sg.Value|false
---@return boolean
local function has_fixed_shape(value)
  for _, size in ipairs(value and (value.shape or { "?" }) or {}) do
    if not math.type(size) then return false end
  end
  return true
end

---@type Caveat
local function has_no_output_padding(node)
  for _, padding in ipairs(node:param("output_padding") or {}) do
    if padding ~= 0 then return false, "its output_padding is not supported" end
  end
  return true
end

---@type Caveat
local function has_fixed_shape_for_crd(node)
  return node:param("mode") ~= "CRD" or has_fixed_shape(node.inputs[1]), "CRD needs a fixed shape"
end

---@type Caveat
local function has_index_list(node) return rank_of(node.inputs[2]) ~= 0, "its index is a scalar" end

---@type Caveat
local function has_fixed_input(node) return has_fixed_shape(node.inputs[1]), "it has a dynamic shape" end

---@type Caveat
local function follows_arg_max(node) return node.inputs[1].node.op == "ArgMax", "it does not follow an ArgMax" end

---@type Caveat
local function has_plain_new_shape(node)
  local operand = node.inputs[2]
  if not operand then return false, "its new shape is an attribute" end
  if not operand.is_constant then return false, "its new shape is computed" end
  local rank = rank_of(node.outputs[1]) or 1
  if rank < 1 or rank > MOST_RANK then return false, ("its output has the rank %d"):format(rank) end
  local sizes = node:param("allowzero") == 1 and operand:evaluate()
  for _, size in ipairs(sizes and sizes:to_table() or {}) do
    if size == 0 then return false, "its new shape has a size of 0" end
  end
  return true
end

local FLOATS = "float32 float16"
local ANY_TYPE = FLOATS .. " int32 int64 bool"

-- The types that an operator's first input may have.
local TYPES = {
  MLProgram = {
    default = FLOATS .. " int64",
    And = "bool",
    Cast = ANY_TYPE,
    GatherND = ANY_TYPE,
    Shape = FLOATS .. " int32",
    Tile = ANY_TYPE,
    Where = "bool",
  },
  NeuralNetwork = { default = "float32", Cast = "int64", Gather = "float32 int64", Slice = "float32 int64" },
}

local POOL, CONVOLUTION = ranked(4, 4), ranked(3, 4)

---@param plain string the operators without caveats
---@param others table<string, Caveat[]>
---@return table<string, Caveat[]>
local function with_plain(plain, others)
  for op in plain:gmatch("%S+") do
    others[op] = {}
  end
  for _, op in ipairs({ "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool" }) do
    others[op] = { POOL }
  end
  others.Gemm, others.Pow = { constant(2) }, { typed(1, "float32") }
  others.Slice, others.Split = { constant(2, 3, 4, 5) }, { constant(2) }
  return others
end

local IN_BOTH =
"Add ArgMax Clip Concat Div LeakyRelu Mul Reciprocal Relu Sigmoid Softmax Sqrt Squeeze Sub Tanh Transpose "

local FORMATS = {
  MLProgram = with_plain(IN_BOTH .. [[
    And Ceil Cos Elu Erf Exp Gelu GroupNormalization HardSigmoid Identity InstanceNormalization LayerNormalization
    MatMul Max PRelu ReduceMax ReduceMean ReduceSum Resize Round Shape Sin Softplus Tile Unsqueeze
    com.microsoft:FusedConv com.microsoft:QuickGelu
  ]], {
    Cast = { giving(ANY_TYPE) },
    Conv = { CONVOLUTION, constant(3) },
    ConvTranspose = { constant(2, 3), set_to("auto_pad", "NOTSET", "VALID"), set_to("output_shape"), has_no_output_padding },
    DepthToSpace = { has_fixed_shape_for_crd },
    GatherND = { set_to("batch_dims", 0) },
    GridSample = { ranked(4, 4) },
    Reshape = { has_plain_new_shape },
    Where = { typed(2, FLOATS) },
  }),
  NeuralNetwork = with_plain(IN_BOTH .. "BatchNormalization Flatten LRN ReduceSum", {
    Cast = { follows_arg_max, giving("int32") },
    Conv = { CONVOLUTION, constant(2, 3) },
    DepthToSpace = { set_to("mode", "DCR") },
    Gather = { has_index_list },
    MatMul = { constant(2) },
    Pad = { set_to("mode", "constant"), constant(2, 3, 4) },
    PRelu = { constant(2) },
    Reshape = { has_plain_new_shape, has_fixed_input },
    Resize = {
      ranked(4, 4), set_to("coordinate_transformation_mode", "asymmetric"), set_to("mode", "linear", "nearest"),
      set_to("exclude_outside", 0), constant(3, 4),
    },
    Shape = { set_to("start", 0), set_to("end") },
  }),
}

---@type sg.SupportsFunction
local function supports(node, options)
  local ops = FORMATS[options.format] or error("expected the option format to be MLProgram or NeuralNetwork", 0)
  if not ops[node.op] then return false, "not in supported_ops" end
  for _, input in ipairs(node.inputs) do
    if options.static_shapes and not has_fixed_shape(input) then return false, "it has a dynamic shape" end
    if options.caveats and (rank_of(input) or 0) > MOST_RANK then return false, "an input has a rank above 5" end
  end
  if not options.caveats then return true end
  local types = TYPES[options.format]
  local dtype = other_type(node.inputs[1], types[node.op] or types.default)
  if dtype then return false, "it reads " .. dtype end
  for _, caveat in ipairs(ops[node.op]) do
    local holds, reason = caveat(node)
    if not holds then return false, reason end
  end
  return true
end

local board = sg.partitioner("coreml", { options = { format = "MLProgram", caveats = true, static_shapes = false } })

return board:add_strategy("coreml", { supported_ops = supports, grouping = "fewest" })
