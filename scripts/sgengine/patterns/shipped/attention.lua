-- sg.patterns.attention. `k` holds the keys as the first product reads them.
local parts = require("sgengine.patterns.shipped.parts")

local last_size = parts.last_size
local on_last_axis = parts.on_last_axis
local is_absent_or_scalar = parts.is_absent_or_scalar
local perhaps_cast = parts.perhaps_cast

---Some models fold the heads into the batch between the steps.
---@param op sg.Operators
---@param x sg.Term
---@return sg.Term
local function perhaps_reshaped(op, x)
  local function keeps_rows(node)
    local function keeps(from_end)
      local size = last_size(node.inputs[1], from_end)
      return size and size == last_size(node.outputs[1], from_end)
    end
    -- A length that is not fixed may have two spellings.
    local may_keep_length = not math.type(last_size(node.outputs[1]) or "") and keeps(2)
    return keeps(1) or may_keep_length, "it is not known to keep the rows"
  end
  return op.Reshape(x, { where = keeps_rows }) | x
end

---@param node sg.Node
---@return boolean, string
local function is_plain_softmax(node)
  if (node:param("temperature") or 1) ~= 1 then return false, "it has a temperature" end
  return on_last_axis(node)
end

return {
  match = function(op, q, k, v, scale, key_scale, cap, mask, bias, condition, fill)
    local function product(a, b) return op.MatMul(a, b) | op.batch_dot(a, b, { transpose_a = false }) end
    local plain = product(q, k)
    local scores = plain * scale | plain / scale | product(q * scale | q / scale | q, k * key_scale | k / key_scale | k)
    scores = op.Tanh(scores / cap) * cap | perhaps_reshaped(op, perhaps_cast(op, scores))
    scores = scores | perhaps_reshaped(op, scores + bias)
    scores = op.Where(condition, scores, fill) | op.Where(condition, fill, scores) | scores
    scores = scores + mask | scores
    scores = perhaps_cast(op, perhaps_reshaped(op, scores))
    local weights = (op.Softmax | op.softmax)(scores, false, { where = is_plain_softmax })
    weights = op.Where(op.IsNaN(weights), 0, weights) | weights
    weights = perhaps_cast(op, perhaps_cast(op, weights))
    weights = op.Dropout(weights, { where = function(node) return not node.inputs[3], "it may train" end }) | weights
    weights = perhaps_reshaped(op, weights)
    return op.MatMul(weights, v) | op.batch_dot(weights, v, { transpose_a = false, transpose_b = false })
  end,
  where = function(m)
    parts.expect_variable(m, "k")
    if m.k.is_constant and m.k.tensor then return false, "its keys are a weight, as in a classifier" end
    for _, name in ipairs({ "scale", "key_scale", "cap", "fill" }) do
      if not is_absent_or_scalar(m[name]) then return false, name .. " is not a constant scalar" end
    end
    return true
  end,
}
