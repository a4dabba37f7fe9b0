-- sg.patterns: the formulas of today's transformers, as their exporters spell them. They use only the public API.
-- They name meanings, and so serve every format.
local norms = require("sgengine.patterns.shipped.norms")
local numbers = require("sgengine.patterns.shipped.numbers")

local patterns = {
  layer_norm = norms.layer_norm,
  rms_norm = norms.rms_norm,
  rotary = require("sgengine.patterns.shipped.rotary"),
  attention = require("sgengine.patterns.shipped.attention"),
}

---@param op sg.Operators
---@param x sg.Term
---@return sg.Term
local function gelu(op, x)
  local exact = op["@erf"](x / math.sqrt(2) | x * math.sqrt(0.5))
  local cubic = x + 0.044715 * (x ^ 3 | x * x * x) | x * (1 + 0.044715 * (x ^ 2 | x * x))
  local curve = exact | op["@tanh"](math.sqrt(2 / math.pi) * cubic)
  return x * (0.5 * (1 + curve) | (1 + curve) / 2 | 0.5 + 0.5 * curve)
end

---torch.export leaves it as one node, which has no settings.
---@param op sg.Operators
---@param x sg.Term
---@return sg.Term
local function silu(op, x) return x * op["@sigmoid"](x) | x / (1 + op["@exp"](-x)) | op["aten.silu"](x) end

-- All have one form, so that a pattern of one's own can use the `match` and the `where` of any.
patterns.gelu = { match = gelu, where = numbers.are_right(0) }
patterns.silu = { match = silu, where = numbers.are_right(0) }

return patterns
