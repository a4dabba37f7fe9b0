-- sg.patterns.attention. `k` holds the keys as the first product reads them, so they are already transposed.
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

return {
  match = function(op, q, k, v, scale, key_scale, cap, mask, bias, condition, fill)
    local product = op.MatMul | op.batch_dot
    local plain = product(q, k)
    local scores = plain * scale | plain / scale | product(q * scale | q / scale | q, k * key_scale | k / key_scale | k)
    scores = op.Tanh(scores / cap) * cap | perhaps_reshaped(op, perhaps_cast(op, scores))
    scores = scores | perhaps_reshaped(op, scores + bias)
    scores = op.Where(condition, scores, fill) | op.Where(condition, fill, scores) | scores
    scores = scores + mask | scores
    scores = perhaps_cast(op, perhaps_reshaped(op, scores))
    local weights = (op.Softmax | op.softmax)(scores, false, { where = on_last_axis })
    weights = op.Where(op.IsNaN(weights), 0, weights) | weights
    weights = perhaps_cast(op, perhaps_cast(op, weights))
    return product(perhaps_reshaped(op, op.Dropout(weights) | weights), v)
  end,
  where = function(m)
    for _, name in ipairs({ "scale", "key_scale", "cap", "fill" }) do
      if not is_absent_or_scalar(m[name]) then return false, name .. " is not a constant scalar" end
    end
    return true
  end,
}
