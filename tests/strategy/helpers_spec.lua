-- sg.qdq_groups and sg.require_data.
local graph = require("sgengine.busted").graph
local sg = require("sgengine")

local function onnx(text) return graph(text, { opset = 18 }) end

---@return string groups each with its names in alphabetical order
local function groups_of(g)
  local groups = {}
  for position, group in ipairs(sg.qdq_groups(g)) do
    local names, is_listed = {}, {}
    for _, node in ipairs(group) do
      if not is_listed[node] then names[#names + 1], is_listed[node] = node.name, true end
    end
    table.sort(names)
    groups[position] = table.concat(names, " ")
  end
  return table.concat(groups, "; ")
end

describe("sg.qdq_groups", function()
  local DQ, Q = "x -> d=DequantizeLinear(s)", "q=QuantizeLinear(s)"
  local WEIGHT = "c=Constant{value_int=1} -> d=DequantizeLinear(c)"
  local OF_RUNTIME = "x -> d=com.microsoft:DequantizeLinear(s) -> n=Exp -> q=com.microsoft:QuantizeLinear(s)"
  for _, case in ipairs({
    { "holds an operator with its quantizing nodes", "DQ -> n=Exp -> Q", "d n q" },
    { "holds those of ONNX Runtime too", OF_RUNTIME, "d n q" },
    { "leaves an operator that reads no dequantizer", "x -> n=Exp -> Q", "" },
    { "leaves a dequantizer that a quantizer reads", "DQ -> Q", "" },
    { "leaves a dequantizer that another reads", "DQ; e=DequantizeLinear(y, d)", "" },
    { "holds a dequantizer of any input", "DQ; n=Sub(y, d)", "d n" },
    { "holds a dequantizer that is read twice", "DQ; n=Mul(d, d)", "d n" },
    { "leaves a dequantizer with another reader", "DQ; n=Add(d, y) -> Q; m=Neg(d)", "n q" },
    { "leaves a dequantizer that gives an output", "DQ -> n=Exp -> Q", "n q", outputs = { "d", "q" } },
    { "holds each quantizer of each output", "DQ -> n=Exp -> Q; p=QuantizeLinear(n, s)", "d n p q" },
    { "leaves a quantizer that reads only a scale", "WEIGHT -> n=Exp; q=QuantizeLinear(y, n)", "d n" },
    { "leaves a quantizer whose scale follows from the data", "DQ -> n=Exp -> m=ReduceMax; q=QuantizeLinear(n, m)", "d n" },
    { "holds a quantizer whose scale is a constant", "c=Constant{value_float=0.5}; DQ -> n=Exp -> q=QuantizeLinear(c)", "d n q" },
    { "holds a Relu before the quantizer", "DQ -> n=Exp -> r=Relu -> Q", "d n q r" },
    { "holds a Clip before the quantizer", "DQ -> n=Exp -> r=Clip(low, high) -> Q", "d n q r" },
    { "leaves another activation", "DQ -> n=Exp -> r=Sigmoid -> Q", "d n" },
    { "leaves a Relu without a quantizer", "DQ -> n=Exp -> r=Relu", "d n" },
    { "leaves a Relu whose input has another reader", "DQ -> n=Exp -> r=Relu -> Q; m=Neg(n)", "d n" },
    { "leaves a Relu whose input is an output", "DQ -> n=Exp -> r=Relu -> Q", "d n", outputs = { "n", "q" } },
    { "leaves a Clip that reads only a bound", "WEIGHT -> n=Exp; r=Clip(y, n) -> Q", "d n" },
    { "leaves a Clip whose bound follows from the data", "b=Neg(y); DQ -> n=Exp -> r=Clip(b) -> Q", "d n" },
  }) do
    it(case[1], function()
      local g = onnx((case[2]:gsub("%w+", { DQ = DQ, Q = Q, WEIGHT = WEIGHT })))
      if case.outputs then g:set_outputs({ g:get_node(case.outputs[1]), g:get_node(case.outputs[2]) }) end
      assert.equal(case[3], groups_of(g))
    end)
  end

  it("keeps a Clip off the device along with its quantizer", function()
    local g = onnx(DQ .. " -> n=Exp -> r=Clip(low, high) -> " .. Q)
    local ops = { "DequantizeLinear", "Exp", "QuantizeLinear" }
    assert.partitioned({}, sg.partition(g, { supported_ops = ops, keep_together = sg.qdq_groups }))
  end)
end)

describe("sg.require_data", function()
  for text, count in pairs({
    ["x -> Shape -> Neg"] = 0,
    ["Constant{value_float=1.0} -> Neg"] = 0,
    ["x -> Shape -> s=Neg; Reshape(x, s)"] = 1,
    ["x -> Neg -> Shape"] = 1,
  }) do
    it(("%s %s"):format(count == 0 and "rejects" or "accepts", text), function()
      local fields = { supported_ops = function() return true end, review_subgraph = sg.require_data }
      assert.equal(count, #sg.partition(onnx(text), fields).subgraphs)
    end)
  end
end)
