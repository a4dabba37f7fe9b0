-- sg.patterns.attention. `k` holds the keys as the first product reads them.
local casts = require("sgengine.patterns.shipped.casts")
local numbers = require("sgengine.patterns.shipped.numbers")
local parts = require("sgengine.patterns.shipped.parts")

local last_size = parts.last_size
local fits_the_data = parts.fits_the_data

---@param node sg.Node
---@return boolean, string
local function keeps_rows(node)
  local size = last_size(node.inputs[1])
  return size ~= nil and size == last_size(node.outputs[1]), "it is not known to keep the rows"
end

---Some models fold the heads into the batch between the steps.
---@param op sg.Operators
---@param x sg.Term
---@return sg.Term
local function perhaps_reshaped(op, x) return op["@reshape"](x, { where = keeps_rows }) | x end

---@param node sg.Node
---@return boolean, string
local function is_plain_softmax(node)
  if node.meaning.temperature ~= 1 then return false, "it has a temperature" end
  if node.meaning.dtype then return false, "it may change the type" end
  return parts.on_last_axis(node)
end

---@param node sg.Node
---@return boolean, string
local function is_idle_dropout(node) return node.meaning.drops ~= "maybe", "it may drop" end

---@param node sg.Node
---@return boolean, string
local function adds_one_column(node)
  if last_size(node.inputs[2]) ~= 1 then return false, "it is not known to add one column" end
  return parts.on_last_axis(node)
end

---@param node sg.Node
---@return boolean, string
local function drops_last_column(node)
  local meaning, size = assert(node.meaning), last_size(node.inputs[1])
  local first, last, step = (meaning.starts or {})[1], (meaning.ends or {})[1], (meaning.steps or {})[1]
  local ends_before_it = last == -1 or last ~= nil and last + 1 == size
  if not (first == 0 and step == 1 and ends_before_it) then return false, "it is not known to drop the last column" end
  return parts.on_last_axis(node)
end

---A sink is a further score in each row. It takes its share of the softmax, which is then dropped.
---@param op sg.Operators
---@param scores sg.Term
---@param sinks sg.Term
---@return sg.Term weights
local function softmax_with_sinks(op, scores, sinks)
  local all = casts.perhaps_widened(op, op["@concat"](scores, sinks, { where = adds_one_column }))
  local highest = op["@reduce_max"](all, { keeps_axes = true, where = parts.on_last_axis })
  local shares = op["@softmax"](casts.perhaps_widened(op, all - highest) | all, false, { where = is_plain_softmax })
  return op["@slice"](casts.perhaps_narrowed(op, shares), { where = drops_last_column })
end

---@type sg.Guard
local function has_fitting_variables(m)
  parts.expect_variable(m, "k")
  if m.k.is_constant and m.k.tensor then return false, "its keys are a weight, as in a classifier" end
  for _, name in ipairs({ "q", "k", "v" }) do
    if m[name] and parts.rank(m[name]) == 1 then return false, name .. " is a vector" end
  end
  for _, name in ipairs({ "scale", "key_scale", "cap", "fill" }) do
    if not parts.is_absent_or_scalar(m[name]) then return false, name .. " is not a constant scalar" end
  end
  return true
end

---The last product must get its weights in the shape in which the first gave the scores.
---@type sg.Guard
local function undoes_its_reshapes(m)
  local before, after
  for _, node in ipairs(m.nodes) do
    if node:is("@reshape") then before, after = before or node.inputs[1], node.outputs[1] end
  end
  if not before then return true end
  local rank = parts.rank(before) or 0
  return rank == parts.rank(after) and parts.start_alike(before, after, rank), "it is not known to undo its reshapes"
end

return {
  match = function(op, q, k, v, scale, key_scale, cap, mask, bias, condition, fill, sinks)
    local function product(a, b) return op["@matmul"](a, b, { transpose_a = false }) end
    local plain = product(q, k)
    local scores = plain * scale | plain / scale | product(q * scale | q / scale | q, k * key_scale | k / key_scale | k)
    scores = op["@tanh"](scores / cap) * cap | perhaps_reshaped(op, casts.perhaps_widened(op, scores))
    scores = scores | perhaps_reshaped(op, scores + bias)
    local filled = op["@where"](condition, fill, scores) | op["aten.masked_fill"](scores, condition, fill)
    scores = op["@where"](condition, scores, fill) | filled | scores
    scores = scores + mask | scores
    scores = casts.perhaps_widened(op, perhaps_reshaped(op, scores))
    local weights = op["@softmax"](scores, false, { where = is_plain_softmax })
    -- A user's formula that calls this one may give no `sinks`.
    if sinks then weights = weights | softmax_with_sinks(op, scores, sinks) end
    weights = op["@where"](op["@is_nan"](weights), 0, weights) | weights
    weights = casts.perhaps_narrowed(op, casts.perhaps_narrowed(op, weights))
    weights = op["@dropout"](weights, { where = is_idle_dropout }) | op["aten.clone"](weights) | weights
    weights = perhaps_reshaped(op, weights)
    return op["@matmul"](weights, v, { transpose_a = false, transpose_b = false })
  end,
  where = parts.all_of(has_fitting_variables, undoes_its_reshapes, casts.restore_the_type, numbers.are_right(1),
    fits_the_data("bias"), fits_the_data("condition"), fits_the_data("mask")),
}
