-- How ONNX spells + - * / and ^.

---@type sg.Notation
return {
  arithmetic = {
    { sign = "+", op = "Add" },
    { sign = "+", op = "Sum" },
    { sign = "-", op = "Sub" },
    { sign = "*", op = "Mul" },
    { sign = "/", op = "Div" },
    { sign = "^", op = "Pow" },
  },
  negations = { "Neg" },
  number_shape = {},
}
