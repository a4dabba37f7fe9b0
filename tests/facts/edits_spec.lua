-- Facts follow edits, and only what an edit affects is worked out again.
local facts = require("support.facts")
local graph = require("sgengine.busted").graph
local random = require("support.random")
local sg = require("sgengine")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 300

local function pick(roll, list) return list[roll(#list)] end

-- Each is an operator, its number of inputs, and its attributes.
local MXNET = {
  ops = {
    { "relu", 1 },
    { "elemwise_add", 2 },
    { "elemwise_add", 2 },
    { "broadcast_add", 2 },
    { "transpose", 1 },
    { "Cast", 1, { dtype = "float16" } },
    { "FullyConnected", 2, { num_hidden = 2, no_bias = true } },
    { "shape_array", 1 },
    { "Mystery", 1 },
  },
  shapes = { { 2, 2 }, { 2, 2 }, { 2, 2 }, { 1, 2 }, false, false, false },
}
local ONNX = {
  settings = { opset = 17 },
  ops = {
    { "Relu", 1 },
    { "Add", 2 },
    { "Transpose", 1 },
    { "Cast", 1, { to = 7 } },
    { "Concat", 2, { axis = 0 } },
    { "Shape", 1 },
    { "Reshape", 2 },
    { "RandomNormalLike", 1 },
    { "acme:Mystery", 1 },
  },
  shapes = { { 2, 2 }, { "n", 2 }, { "n", "n" }, { 1, 2 }, false },
}

-- A random graph under random edits. A node reads only those before it in `order`, so no cycle arises.
local Editor = {}
Editor.__index = Editor

function Editor:insert(node, place)
  table.insert(self.order, place, node)
  self.count = self.count + 1
  return node
end

function Editor:add_input()
  return self:insert(self.graph:add_input("n" .. self.count, pick(self.roll, self.format.shapes) or nil).node, 1)
end

function Editor:add_node(place)
  local op, count, attrs = table.unpack(pick(self.roll, self.format.ops))
  local inputs = {}
  for position = 1, count do
    inputs[position] = self.order[self.roll(place - 1)]
  end
  return self:insert(self.graph:add_node("n" .. self.count, op, inputs, attrs), place)
end

function Editor:edit()
  local place, choice = self.roll(#self.order), self.roll(10)
  local node = self.order[place]
  if choice == 1 then
    self:add_input()
  elseif choice == 2 or node.is_variable and choice < 10 then
    self:add_node(#self.order + 1)
  elseif node.is_variable then
    local weight = sg.Tensor.new({ 2, 2 }, "float32", 1)
    self.graph:set_params({ [node.name] = weight })
  elseif choice <= 6 then
    node:set_input(self.roll(#node.inputs), self.order[self.roll(place - 1)])
  else
    local successor = choice <= 8 and self:add_node(place) or node.inputs[1].node
    self.graph:replace(node, successor):remove_node(node)
    table.remove(self.order, self.order[place] == node and place or place + 1)
  end
end

-- `between` runs after each edit. A weight that does not fit is refused, which is no matter here.
local function edited(format, seed, count, between)
  local fields = { graph = sg.Graph.new(format.settings), format = format, roll = random.dice(seed), order = {} }
  local editor = setmetatable(fields, Editor)
  editor.count = 0
  for _ = 1, 4 do
    editor:add_input()
  end
  for _ = 1, 5 do
    editor:add_node(#editor.order + 1)
  end
  for _ = 1, count do
    between(editor)
    editor:edit()
  end
  return editor
end

local function lines_or_fault(g)
  local ok, lines = pcall(facts.lines, g)
  if ok then return lines end
  assert.matches("expected", lines)
  return "a mismatch"
end

describe("facts that are read between edits", function()
  for name, format in pairs({ MXNet = MXNET, ONNX = ONNX }) do
    it("end as those that are first read afterwards, in " .. name, function()
      local solved = 0
      for seed = 1, ROUNDS do
        local roll = random.dice(-seed)
        local count = roll(12)
        local function read_one(editor) pcall(facts.of_node, pick(roll, editor.order)) end
        local expected = lines_or_fault(edited(format, seed, count, function() end).graph)
        assert.same(expected, lines_or_fault(edited(format, seed, count, read_one).graph), "seed " .. seed)
        if type(expected) == "table" then solved = solved + 1 end
      end
      assert.is_true(solved > ROUNDS / 4)
    end)
  end
end)

describe("a pass that reads facts and replaces nodes in turn", function()
  after_each(sg.reset)

  local function rule_calls(op, settings, length)
    local calls = 0
    sg.reset()
    sg.op(op):set_attr("infer_shape", function(_, shapes)
      calls = calls + 1
      return { shapes[1] }
    end)
    local function replace_all(g)
      for _, node in ipairs(g.nodes) do
        if not node.is_variable then
          assert.same({ "data", { 2, 3 } }, { node.kind, node.outputs[1].shape })
          g:replace(node, g:add_node(node.name, op, node.inputs)):remove_node(node)
        end
      end
    end
    local g = sg.Graph.new(settings)
    local last = g:add_input("x", { 2, 3 })
    for position = 1, length do
      last = g:add_node("n" .. position, op, { last })
    end
    sg.partition(g:set_outputs({ last }), sg.partitioner("p"):add_pass("replace_all", replace_all))
    return calls
  end

  it("calls a rule a few times for each node", function()
    assert.is_true(rule_calls("Step", nil, 600) <= 8 * 600)
    assert.is_true(rule_calls("acme:Step", { opset = 17 }, 600) <= 8 * 600)
  end)
end)

describe("after set_params changes the scales of a Resize", function()
  it("its shape follows, though the weight's own does not change", function()
    local g = sg.Graph.new({ opset = 17 })
    local scales = g:add_param("s", sg.Tensor.new({ 1 }, "float32", 2))
    local resized = g:add_node("y", "Resize", { g:add_input("x", { 2 }), false, scales }).outputs[1]
    assert.same({ 4 }, resized.shape)
    g:set_params({ s = sg.Tensor.new({ 1 }, "float32", 3) })
    assert.same({ 6 }, resized.shape)
  end)
end)

describe("after set_params empties the axes of a Squeeze", function()
  it("the graph and its copy agree", function()
    local g = graph("s=Squeeze(x:[1,3,1], axes:int64)", { opset = 17 })
    g:set_params({ axes = sg.Tensor.new({ 1 }, "int64", { 0 }) })
    assert.same({ 3, 1 }, g.outputs[1].shape)
    g:set_params({ axes = sg.Tensor.new({ 0 }, "int64") })
    assert.are_not.same({ 3, 1 }, g.outputs[1].shape)
    assert.same(facts.lines(g:copy()), facts.lines(g))
  end)
end)

describe("a user's shape rule that reads a type", function()
  after_each(sg.reset)

  it("follows an edit that changes only that type", function()
    sg.op("acme:Bytes")
      :set_attr("infer_shape", function(node) return { { node.inputs[1].dtype == "int64" and 8 or 4 } } end)
    local g = graph("x:[2] -> c=Cast{to=1} -> acme:Bytes", { opset = 17 })
    assert.same({ 4 }, g.outputs[1].shape)
    g:get_node("c"):set_attr("to", 7)
    assert.same({ 8 }, g.outputs[1].shape)
  end)
end)
