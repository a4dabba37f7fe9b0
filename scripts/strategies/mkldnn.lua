-- MXNet's MKLDNN back end, for inference: a pass, and then two strategies made of patterns. MXNet runs
-- the result as it is saved. Its operators find their inputs by position and have one output.
local sg = require("sgengine")

---A copy, or a dropout that acts only in training, would keep its neighbours from being fused.
---@param graph sg.Graph
local function remove_identities(graph)
  for _, node in ipairs(graph.nodes) do
    local is_identity = node:is("_copy") or node:is("Dropout") and node:param("mode") == "training"
    if is_identity and #node.outputs == 1 and not node.inputs[1].node.is_variable then
      graph:replace(node, node.inputs[1]):remove_node(node)
    end
  end
end

local PARAMETER_ENDINGS = { weight = true, bias = true, gamma = true, beta = true, mean = true, var = true }

---Without `--params`, a variable that is read as a weight counts as constant, even if the caller feeds it in each run.
---So it must also have a name that MXNet's initializers take for a parameter's.
---@param value sg.Value
---@return boolean
local function is_parameter(value)
  if not (value.is_constant and value.node.is_variable) then return value.is_constant end
  return PARAMETER_ENDINGS[value.name:match("%l*$")] or value.tensor ~= nil
end

---A fused node prepares its weights once, and would miss any change to them.
---@param node sg.Node
---@return boolean
local function has_fixed_weights(node)
  for position, input in ipairs(node.inputs) do
    if position > 1 and not is_parameter(input) then return false end
  end
  return true
end

---@param node sg.Node
---@return boolean?, string
local function has_kernels(node)
  if not has_fixed_weights(node) then return false, "its weights are not constant, or it takes --params to tell" end
  local dtype = node.inputs[1].dtype or "float32"
  return dtype == "float32" or dtype == "bfloat16", "MKLDNN has no kernel for " .. dtype
end

---@param node sg.Node
---@return boolean?, string
local function is_plain_convolution(node)
  if #(node:param("kernel") or {}) < 2 then return false, "MKLDNN fuses only 2-D and 3-D convolutions" end
  if (node:param("layout") or ""):find("C$") then return false, "MKLDNN needs the channels first" end
  return has_kernels(node)
end

---It is folded into the filters, so it must scale their channels, and give nothing else.
---@param node sg.Node
---@param convolution sg.Node?
---@return boolean
local function is_foldable(node, _, convolution)
  return node.inputs[1].node == convolution
    and node:param("axis") == 1
    and #node.outputs == 1
    and has_fixed_weights(node)
end

---@param node sg.Node
---@param _ table
---@param previous sg.Node?
---@return boolean
local function is_fusable_activation(node, _, previous)
  if node:is("Activation") then return node:param("act_type") ~= "softsign" end
  if node:is("clip") then return node:param("a_min") == 0 and node:param("a_max") >= 0 end
  if not node:is("LeakyReLU") then return true end
  local kind = node:param("act_type")
  return kind == "leaky" or kind == "gelu" or kind == "elu" and assert(previous):is("FullyConnected")
end

local CONVOLUTION = {
  { "Convolution", where = is_plain_convolution },
  { "BatchNorm", optional = true, as = "bn", where = is_foldable },
  { "elemwise_add", optional = true, as = "add", chain_first = true },
  { "Activation", "LeakyReLU", "clip", optional = true, as = "act", where = is_fusable_activation },
}

local ELTWISE = { "Activation", "LeakyReLU", "clip", "square", "sqrt", "exp", "abs" }

local FULLY_CONNECTED = {
  { "FullyConnected", where = has_kernels },
  { optional = true, as = "eltwise", where = is_fusable_activation, table.unpack(ELTWISE) },
}

local NO_FUSION = "MKLDNN has no fusion of just these nodes"

---A test hook's list takes the place of the pattern. MXNet can run only the subgraphs that fit it all the same.
---@param subgraph sg.Subgraph
---@param chain sg.PatternStep[]
---@return table<string, sg.Node>?
local function match_of(subgraph, chain)
  if subgraph.match then return subgraph.match end
  local nodes, match, position = subgraph.nodes, {}, 1
  for _, step in ipairs(chain) do
    local node, previous = nodes[position], nodes[position - 1]
    local follows = node and (not previous or node.inputs[1].node == previous and node.inputs[1].consumer_count == 1)
    if follows and node:is(table.unpack(step)) and (not step.where or step.where(node, {}, previous)) then
      match[step.as or "first"], position = node, position + 1
    elseif not step.optional then
      return nil
    end
  end
  return position > #nodes and #subgraph.outputs == 1 and match or nil
end

---The flags decide what runs: the body alone does not.
---@param subgraph sg.Subgraph
---@return boolean, table|string
local function review_convolution(subgraph)
  local name, flags, match = "sg_mkldnn_conv", {}, match_of(subgraph, CONVOLUTION)
  if not match then return false, NO_FUSION end
  local flag_of = { bn = "with_bn", add = "with_sum", act = match.add and "with_postsum_act" or "with_act" }
  for _, part in ipairs({ "bn", "add", "act" }) do
    if match[part] then
      name, flags[flag_of[part]] = name .. "_" .. part, "true"
    end
  end
  subgraph.name = name .. "_" .. subgraph.id
  return true, flags
end

---@param subgraph sg.Subgraph
---@return boolean, table|string
local function review_fully_connected(subgraph)
  local match = match_of(subgraph, FULLY_CONNECTED)
  if not match then return false, NO_FUSION end
  local has_eltwise = match.eltwise ~= nil
  subgraph.name = ("sg_mkldnn_fully_connected%s_%d"):format(has_eltwise and "_eltwise" or "", subgraph.id)
  return true, { with_eltwise = has_eltwise or nil }
end

local mkldnn = sg.partitioner("mkldnn", { options = {} }):add_pass("remove_identities", remove_identities)

mkldnn:add_strategy("convolution", {
  op = "_sg_mkldnn_conv",
  recurse = false, -- A fused sum rebinds its output, which a loop would then not see.
  dedup_inputs = false,
  patterns = { CONVOLUTION },
  review_subgraph = review_convolution,
})

return mkldnn:add_strategy("fully_connected", {
  op = "_sg_mkldnn_fully_connected",
  recurse = false,
  dedup_inputs = false,
  patterns = { FULLY_CONNECTED },
  review_subgraph = review_fully_connected,
})
