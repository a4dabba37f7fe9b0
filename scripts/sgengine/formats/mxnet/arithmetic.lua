-- How MXNet spells + - * / and ^. For each sign: its operators for two tensors, of which the first broadcasts;
-- those that hold their right side as the attribute `scalar`; and those that hold their left.
local SPELLINGS = {
  { "+", "broadcast_add elemwise_add _npi_add add_n", "_plus_scalar _npi_add_scalar", "" },
  {
    "-",
    "broadcast_sub elemwise_sub _npi_subtract",
    "_minus_scalar _npi_subtract_scalar",
    "_rminus_scalar _npi_rsubtract_scalar",
  },
  { "*", "broadcast_mul elemwise_mul _npi_multiply", "_mul_scalar _npi_multiply_scalar", "" },
  {
    "/",
    "broadcast_div elemwise_div _npi_true_divide",
    "_div_scalar _npi_true_divide_scalar",
    "_rdiv_scalar _npi_rtrue_divide_scalar",
  },
  { "^", "broadcast_power _power _npi_power", "_power_scalar _npi_power_scalar", "_rpower_scalar _npi_rpower_scalar" },
}

-- The side that each of those lists holds.
local HELD = { nil, 2, 1 }

---@type sg.Notation
local notation = { arithmetic = {}, negations = { "negative", "_npi_negative" }, number_shape = { 1 } }

for _, row in ipairs(SPELLINGS) do
  for column = 1, 3 do
    for op in row[column + 1]:gmatch("%S+") do
      table.insert(notation.arithmetic, { sign = row[1], op = op, held = HELD[column] })
    end
  end
end

---@param node sg.Node
---@return number
function notation.held_number(node) return node:param("scalar") end

---Without `is_int`, MXNet would round the number for a tensor of integers.
---@param number number
---@return table<string, any>
function notation.holding(number) return { scalar = number, is_int = math.type(number) == "integer" } end

return notation
