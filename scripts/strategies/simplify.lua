-- Turns an exported graph into the one that a compiler would see. It goes once through the nodes, in order, and
-- does the first of these that applies: fold, skip, keep only the live branch, shorten, or merge.
-- It goes by `certain_shape` and `elements`, which hold in every run whose inputs obey their declarations.
local sg = require("sgengine")

-- Constants of up to so many elements are compared by content. Larger Constant nodes are weights, and stay.
local MOST_COMPARED, MOST_MOVED = 256, 262144
local SMALL_BYTES = 8 * MOST_COMPARED

-- All larger results together may add so many bytes to the file, or this share of its weights.
local LEAST_GROWTH, GROWTH_SHARE = 262144, 0.1

---What the work on the model and on its bodies has in common.
---@class Shared
---@field bytes_left number that folding may add
---@field is_quantized boolean
---@field is_no_call table<string, true>? by operator; only if calls are to be replaced with their functions

---The work on one graph. A body can be edited only as a copy, which knows nothing of the graph around it. So the
---facts of a copy's values are read from the original.
---@class Sweep
---@field graph sg.Graph
---@field opset integer only in ONNX
---@field is_onnx boolean
---@field originals table<sg.Value|sg.Node, any>? only for a copy of a body
---@field constants table<string, sg.Value> by content
---@field ids table<sg.Value|string, integer> equal for values that are known to be equal
---@field id_count integer
---@field met table<string, sg.Node> by operator, inputs and attributes
---@field input_names table<string, true>
---@field has_computed_operand table<sg.Node, true> see find_computed_operands
---@field is_near table<sg.Value, true> see find_near_values
---@field has_changed boolean
---@field shared Shared
local Sweep = {}
Sweep.__index = Sweep

---@param value sg.Value|sg.Node|false|nil
---@param field string
---@return any
function Sweep:fact(value, field)
  local original = value and (not self.originals and value or self.originals[value])
  if original then return original[field] end
end

---`value.bytes` goes by declared shapes too, and a false one of those would stop the pass.
---@param shape sg.Shape?
---@param dtype string?
---@return number bytes 0 if they are not known
local function bytes_of(shape, dtype)
  local bytes = shape and dtype and tonumber(dtype:match("%d+") or 8) / 8 or 0
  for _, size in ipairs(shape or {}) do
    bytes = bytes * (math.type(size) and size or 0)
  end
  return bytes
end

---@param value sg.Value|false
---@return number
function Sweep:bytes(value) return bytes_of(self:fact(value, "certain_shape"), self:fact(value, "dtype")) end

---@param old sg.Value
---@param new sg.Value
function Sweep:replace(old, new)
  self.is_near[new] = self.is_near[new] or self.is_near[old]
  if self.originals then self.originals[new] = self.originals[new] or self.originals[old] end
  self.graph:replace(old, new)
  self.has_changed = true
end

---@param list any[]?
---@return boolean
local function is_known(list)
  for _, item in ipairs(list or { "?" }) do
    if item == "?" then return false end
  end
  return true
end

---@param list any[]?
---@return boolean
local function are_numbers(list)
  for _, item in ipairs(list or { "?" }) do
    if type(item) ~= "number" then return false end
  end
  return true
end

---@param a sg.Shape?
---@param b sg.Shape?
---@return boolean
local function is_same_shape(a, b)
  if not (a and b and #a == #b and is_known(a)) then return false end
  for axis, size in ipairs(a) do
    if size ~= b[axis] then return false end
  end
  return true
end

---@param tensor sg.Tensor
---@return string?
local function content_of(tensor)
  return #tensor <= MOST_COMPARED
    and ("%s(%s)"):format(tensor.dtype, table.concat(tensor.shape, ",")) .. tensor:to_bytes()
    or nil
end

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

---@param value sg.Value|false|nil
---@return boolean
function Sweep:is_float(value) return (self:fact(value, "dtype") or ""):find("float") ~= nil end

---@param graph sg.Graph
---@param test fun(node: sg.Node): any
---@return boolean whether a node passes it, at any depth
local function holds_node(graph, test)
  for _, node in ipairs(graph.nodes) do
    if test(node) then return true end
    for _, body in ipairs(node.bodies) do
      if holds_node(body, test) then return true end
    end
  end
  return false
end

-- Folding

---A body cannot gain a weight, so it gets a Constant node.
---@param tensor sg.Tensor
---@param name string
---@return sg.Value
function Sweep:constant(tensor, name)
  local graph, content = self.graph, content_of(tensor)
  local value = self.constants[content]
  if value then return value end
  if self.originals then
    value = graph:add_node(graph:unused_name(name), "Constant", {}, { value = tensor }).outputs[1]
  else
    name = self.input_names[name] and graph:unused_name(name) or name
    value, self.input_names[name] = graph:add_param(name, tensor), true
  end
  if content then self.constants[content] = value end
  return value
end

---Before opset 9, a Constant node can hold only floats.
---@return boolean
function Sweep:may_make_constants() return not self.originals or self.opset >= 9 end

---@param value sg.Value
---@return boolean whether it is an input or a Constant, here or in the graph that it comes from
function Sweep:is_given(value)
  local source = value.node.is_variable and self:fact(value, "outer") or value
  while source.node.is_variable and source.outer do
    source = source.outer
  end
  return source.node.is_variable or source.node.op == "Constant"
end

-- With floats, the last bits of these depend on the runtime. In float16, a runtime may not round the others either.
local ROUGH = set_of("Cos CumSum Exp Log MatMul Pow ReduceMean ReduceProd ReduceSum Sigmoid Sin")
local ROUNDING = set_of("Add Div Mod Mul Reciprocal Sqrt Sub Sum")

---A later node, such as Floor or Equal, can make a whole step of one bit.
---@param node sg.Node that has facts
---@return boolean whether sgengine computes the very bits that a runtime does
local function is_exact(node)
  if node.bodies[1] then return not holds_node(node.bodies[1], function(inner) return not is_exact(inner) end) end
  local output = (ROUGH[node.op] or ROUNDING[node.op]) and node.outputs[1]
  local dtype = output and output.dtype or ""
  local is_rough = ROUGH[node.op] and dtype:find("float") or dtype == "float16"
  return not is_rough or are_numbers(output.elements)
end

---@param node sg.Node
---@return boolean
function Sweep:knows_elements(node)
  for _, output in ipairs(node.outputs) do
    if not are_numbers(self:fact(output, "elements")) then return false end
  end
  return true
end

---The reader of a node that has not been folded would be evaluated through that node, and all before it.
---@param node sg.Node
---@return boolean
function Sweep:may_fold(node)
  if node.op == "Constant" then return not self.originals end
  if self:fact(node, "kind") == "data" or not self:may_make_constants() then return false end
  for _, input in ipairs(node.inputs) do
    if input and not self:is_given(input) then return self:knows_elements(node) end
  end
  return is_exact(self.originals and self.originals[node] or node)
end

---@param node sg.Node
---@return number bytes of its large outputs, less those of the large constants that only it reads
function Sweep:growth_from(node)
  if node.op == "Constant" then return 0 end
  local bytes = 0
  for _, output in ipairs(node.outputs) do
    local own = self:bytes(output)
    bytes = bytes + (own > SMALL_BYTES and own or 0)
  end
  if bytes == 0 then return 0 end
  for _, input in ipairs(node.inputs) do
    local is_freed = input and input.tensor and input.consumer_count == 1 and not input.is_output
    bytes = bytes - (is_freed and self:bytes(input) or 0)
  end
  return bytes
end

---@param node sg.Node
---@return boolean
function Sweep:fold(node)
  if not (self.is_onnx and self:may_fold(node)) then return false end
  local outputs, tensors, growth = node.outputs, {}, self:growth_from(node)
  if growth > self.shared.bytes_left then return false end
  for index, output in ipairs(outputs) do
    tensors[index] = output and (output.tensor or (self.originals and self.originals[output] or output):evaluate())
    if not tensors[index] or #tensors[index] > MOST_MOVED then return false end
  end
  for index, output in ipairs(outputs) do
    self:replace(output, self:constant(tensors[index], output.name))
  end
  self.graph:remove_node(node)
  self.shared.bytes_left = self.shared.bytes_left - growth
  return true
end

-- Nodes that do nothing

---@param value sg.Value|false|nil
---@param number number a float zero must have its sign too
---@return boolean
function Sweep:is_all(value, number)
  local elements = self:fact(value, "elements")
  for _, element in ipairs(elements or {}) do
    if element ~= number or math.type(element) == "float" and 1 / element ~= 1 / number then return false end
  end
  return elements ~= nil
end

---@param node sg.Node
---@param input sg.Value|false
---@return boolean
function Sweep:keeps_shape(node, input)
  return is_same_shape(self:fact(input, "certain_shape"), self:fact(node.outputs[1], "certain_shape"))
end

---@alias Idle fun(sweep: Sweep, node: sg.Node, inputs: sg.Value[]): sg.Value|false|nil

---@type Idle
local function if_shape_is_kept(sweep, node, inputs) return sweep:keeps_shape(node, inputs[1]) and inputs[1] end

---@type Idle
local function if_alone(_, node, inputs) return #inputs == 1 and #node.outputs == 1 and inputs[1] end

---A size of 1 leaves an axis as it is, even one of which nothing is known.
---@param shape sg.Shape?
---@param sizes any[]?
---@return boolean
local function expands_nothing(shape, sizes)
  if not (sizes and is_known(sizes) and #sizes <= #(shape or {})) then return false end
  for position, size in ipairs(sizes) do
    if size ~= 1 and shape and size ~= shape[#shape - #sizes + position] then return false end
  end
  return true
end

---@param neutral number
---@param is_commutative boolean?
---@return Idle
local function if_other_is(neutral, is_commutative)
  return function(sweep, node, inputs)
    for position = 1, is_commutative and 2 or 1 do
      local input, other = inputs[position], inputs[3 - position]
      if sweep:is_all(other, neutral) then
        local is_small = expands_nothing(sweep:fact(input, "certain_shape"), sweep:fact(other, "certain_shape"))
        if is_small or sweep:keeps_shape(node, input) then return input end
      end
    end
  end
end

---For each operator, what gives the input that its first output is equal to.
---@type table<string, Idle>
local IDLE = {
  _copy = if_alone,
  Identity = if_alone,
  Concat = if_alone,
  Sum = if_alone,
  Split = if_alone,
  Reshape = if_shape_is_kept,
  Flatten = if_shape_is_kept,
  Tile = if_shape_is_kept,
  Mul = if_other_is(1, true),
  And = if_other_is(1, true),
  Div = if_other_is(1),
  -- Adding 0.0 turns -0.0 into 0.0, which a division or an arc tangent would show.
  Add = if_other_is(-0.0, true),
  Or = if_other_is(0, true),
  Sub = if_other_is(0),
}

---ONNX Runtime computes a power of integers by way of a double, which rounds a large one.
function IDLE.Pow(sweep, node, inputs)
  return (sweep:fact(inputs[1], "dtype") or "int64") ~= "int64" and IDLE.Div(sweep, node, inputs)
end

function IDLE.Cast(sweep, node, inputs)
  local dtype = sweep:fact(inputs[1], "dtype")
  return dtype and dtype == sweep:fact(node.outputs[1], "dtype") and inputs[1]
end

IDLE.CastLike = IDLE.Cast

function IDLE.Expand(sweep, node, inputs)
  local shape, sizes = sweep:fact(inputs[1], "certain_shape"), sweep:fact(inputs[2], "elements")
  return expands_nothing(shape, sizes) and inputs[1] or if_shape_is_kept(sweep, node, inputs)
end

function IDLE.Slice(sweep, node, inputs)
  return (not inputs[5] or sweep:is_all(inputs[5], 1)) and if_shape_is_kept(sweep, node, inputs)
end

function IDLE.Pad(sweep, _, inputs) return sweep:is_all(inputs[2], 0) and inputs[1] end

function IDLE.Transpose(_, node, inputs)
  local order = node:param("perm")
  for axis, source in ipairs(order or {}) do
    if source ~= axis - 1 then return nil end
  end
  return order and inputs[1]
end

---MXNet decides when it runs whether it is training.
function IDLE.Dropout(sweep, node, inputs)
  local mask = node.outputs[2]
  if not sweep.is_onnx or sweep.graph.attrs.opset < 7 or mask and (mask.consumer_count > 0 or mask.is_output) then
    return nil
  end
  return (not inputs[3] or sweep:is_all(inputs[3], 0)) and inputs[1]
end

---An output of ONNX keeps its name by renaming the value that gives it, which must be free for that.
---@param old sg.Value
---@param new sg.Value
---@return boolean
function Sweep:may_replace(old, new)
  return not old.is_output or self.is_onnx and not new.is_output and not new.node.is_variable
end

-- ONNX Runtime rewrites the nodes around a quantizing node in ways that change numbers. It looks through these.
local SEEN_THROUGH = set_of("Clip MaxPool Relu Squeeze Unsqueeze")
local QUANTIZING = set_of("QuantizeLinear DequantizeLinear com.microsoft:QuantizeLinear com.microsoft:DequantizeLinear")

---@param node sg.Node
---@return sg.Value|false|nil input that it only lays out anew, or clips
function Sweep:passed_input(node)
  local same = IDLE[node.op] and node.outputs[1] and IDLE[node.op](self, node, node.inputs)
  return same or (SEEN_THROUGH[node.op] or node:is("@reshape", "Slice", "Transpose")) and node.inputs[1]
end

---A quantizing node must get no new neighbour. So no node goes that lies between it and the next one that computes.
---@return table<sg.Value, true> values on those ways
function Sweep:find_near_values()
  local before, behind, is_near = {}, {}, {}
  for _, node in ipairs(self.shared.is_quantized and self.graph.nodes or {}) do
    if QUANTIZING[node.op] then
      before[#before + 1], behind[#behind + 1] = node.inputs[1] or nil, node.outputs[1] or nil
    end
  end
  for _, value in ipairs(behind) do
    is_near[value] = true
    for _, reader in ipairs(value.consumers) do
      local output = reader.node.outputs[1]
      if output and not is_near[output] and self:passed_input(reader.node) == value then
        behind[#behind + 1], is_near[output] = output, true
      end
    end
  end
  local is_met = {}
  for _, value in ipairs(before) do
    if not is_met[value] then before[#before + 1] = self:passed_input(value.node) or nil end
    is_met[value], is_near[value] = true, true
  end
  return is_near
end

-- The runtime drops these too where they do nothing, but only once their operands are constants.
local FIXED_BY_SIZES = set_of("Add Div Expand If Mul Slice Sub")

---@return table<sg.Node, true> nodes of that kind whose operands may become constants
function Sweep:find_computed_operands()
  local found = {}
  for _, node in ipairs(self.shared.is_quantized and self.graph.nodes or {}) do
    for _, input in ipairs(FIXED_BY_SIZES[node.op] and node.inputs or {}) do
      if input and self:fact(input.node, "kind") == "shape" then found[node] = true end
    end
  end
  return found
end

---The runtime would drop an Identity, but it keeps a Sum of one input.
---@param value sg.Value
---@return sg.Value same
function Sweep:kept_apart(value)
  return self.graph:add_node(self.graph:unused_name(value.node.name .. "_guard"), "Sum", { value }).outputs[1]
end

---@param node sg.Node
---@return boolean
function Sweep:skip(node)
  local output = IDLE[node.op] and node.outputs[1]
  local same = output and IDLE[node.op](self, node, node.inputs)
  if not (output and same and self:may_replace(output, same)) then return false end
  if self.is_near[output] and node.op ~= "Identity" then
    if not (self.has_computed_operand[node] and self:is_float(same)) then return false end
    same = self:kept_apart(same)
  end
  self:replace(output, same)
  return true
end

-- Shorter ways

---@param node sg.Node
function Sweep:join_transposes(node)
  local before = node.inputs[1].node
  local first, second, order = before.op == "Transpose" and before:param("perm"), node:param("perm"), {}
  if not (first and second and #first == #second) or self.is_near[node.inputs[1]] then return end
  for axis, source in ipairs(second) do
    order[axis] = first[source % #first + 1]
  end
  node:set_input(1, before.inputs[1]):set_attr("perm", order)
  self.has_changed = true
end

---Reshape can say "as in the input" with 0, and "the rest" with -1. The second fails beside a size that is 0 in a run.
---@param wanted sg.Shape the sizes that the result has
---@param given any[] the elements of the operand
---@param source sg.Shape?
---@return integer[]? operand that is a constant
local function constant_operand(wanted, given, source)
  local operand, free, has_zero = {}, nil, false
  for axis, size in ipairs(wanted) do
    if math.type(size) and size > 0 then
      operand[axis] = size
    elseif size ~= "?" and source and source[axis] == size then
      operand[axis], has_zero = 0, true
    elseif free or size == 0 then
      return nil
    else
      operand[axis], free = -1, axis
    end
  end
  return not (free and has_zero and given[free] ~= -1) and operand or nil
end

---@param node sg.Node
function Sweep:settle_reshape(node)
  local data, operand = table.unpack(node.inputs)
  local wanted, given = self:fact(node.outputs[1], "certain_shape"), self:fact(operand, "elements")
  if not (data and wanted and given and self:may_make_constants()) then return end
  -- The data's own reshaping is needless, if the operand can do without its sizes.
  local earlier = data.node:is("@reshape") and not self.is_near[data] and data.node.inputs[1]
  for _, source in ipairs({ earlier or data, data }) do
    if source == data and are_numbers(given) then return end
    local sizes = constant_operand(wanted, given, self:fact(source, "certain_shape"))
    if sizes then
      local constant = self:constant(sg.Tensor.new({ #sizes }, "int64", sizes), node.name .. "_shape")
      node:set_input(1, source):set_input(2, constant):set_attr("allowzero", nil)
      self.has_changed = true
      return
    end
  end
end

-- Duplicates

---@param value sg.Value|false
---@return integer
function Sweep:id_of(value)
  if not value then return 0 end
  if not self.ids[value] then
    local is_constant = self.is_onnx and (value.node.is_variable or value.node.op == "Constant")
    local source = is_constant and (self.originals and self.originals[value] or value)
    local tensor = source and source.is_constant and self:bytes(value) <= SMALL_BYTES and source:evaluate()
    local key = tensor and content_of(tensor) or value
    self.id_count = self.id_count + 1
    self.ids[key] = self.ids[key] or self.id_count
    self.ids[value] = self.ids[key]
  end
  return self.ids[value]
end

---@param value any
---@return string? text nil if the attribute cannot be compared
local function spell(value)
  if value == true then return nil end
  if type(value) == "userdata" then
    value = content_of(value --[[@as sg.Tensor]])
    if not value then return nil end
  end
  if type(value) ~= "table" then return ("%q"):format(value) end
  local items = {}
  for position, item in ipairs(value) do
    items[position] = spell(item)
    if not items[position] then return nil end
  end
  return "[" .. table.concat(items, ",") .. "]"
end

-- Some are so only in training.
local MAY_BE_RANDOM = { Custom = true, Dropout = true, LeakyReLU = true, RNN = true }

---@type table<string, boolean>
local known_ops

---An operator that the registry lacks may be random. Each reader has its own copy of a quantizing node on purpose.
---@param node sg.Node
---@return boolean
function Sweep:may_merge(node)
  local op = node.op
  if known_ops[op] == nil then
    local is_registered = sg.find_op((self.is_onnx and not op:find(":") and "onnx:" or "") .. op) ~= nil
    known_ops[op] = is_registered and not (op:find("uantize") or MAY_BE_RANDOM[op] or node:is("@random"))
  end
  return known_ops[op]
end

---@param node sg.Node
---@return string?
function Sweep:signature(node)
  local inputs, attrs, words = node.inputs, {}, { node.op }
  for position, input in ipairs(inputs) do
    words[position + 1] = tostring(self:id_of(input))
  end
  for _, output in ipairs(node.outputs) do
    words[#words + 1] = output and "+" or "-"
  end
  for key, value in pairs(node.attrs) do
    local text = spell(value)
    if not text then return nil end
    attrs[#attrs + 1] = ("%q%s"):format(key, text)
  end
  table.sort(attrs)
  return table.concat(words, " ") .. table.concat(attrs)
end

---@param node sg.Node
function Sweep:merge(node)
  local signature = self:may_merge(node) and self:signature(node)
  if not signature then return end
  self.met[signature] = self.met[signature] or node
  if self.met[signature] == node then return end
  local kept = self.met[signature].outputs
  for index, output in ipairs(node.outputs) do
    if output and self:may_replace(output, kept[index]) then self:replace(output, kept[index]) end
  end
end

-- Bodies

local new_sweep, simplify

function Sweep:remove_dead_nodes()
  local nodes = self.graph:topological_sort()
  for position = #nodes, 1, -1 do
    local is_needed = nodes[position].is_variable
    for _, output in ipairs(nodes[position].outputs) do
      is_needed = is_needed or output and (output.consumer_count > 0 or output.is_output)
    end
    if not is_needed then
      self.graph:remove_node(nodes[position])
      self.has_changed = true
    end
  end
end

---@param body sg.Graph
---@return sg.Graph copy
---@return boolean has_changed
function Sweep:simplified(body)
  local copy, originals, old_nodes = body:copy(), {}, body.nodes
  for position, node in ipairs(copy.nodes) do
    originals[node] = old_nodes[position]
    for index, output in ipairs(node.outputs) do
      if output then originals[output] = old_nodes[position].outputs[index] end
    end
  end
  return copy, simplify(copy, self.shared, originals)
end

---@param branch sg.Graph
---@param moved table<sg.Value, sg.Value> has what the branch reads from outside, and gets its own values
function Sweep:move_in(branch, moved)
  for _, node in ipairs(branch:topological_sort()) do
    local outputs, inputs = node.outputs, node.inputs
    local tensor = outputs[1] and not moved[outputs[1]] and outputs[1].tensor
    for position, input in ipairs(inputs) do
      inputs[position] = input and moved[input]
    end
    if tensor and (node.is_variable or not self.originals and #tensor <= MOST_MOVED) then
      moved[outputs[1]] = self:constant(tensor, outputs[1].name)
    elseif not node.is_variable then
      for index, output in ipairs(self.graph:copy_node(node, inputs).outputs) do
        moved[outputs[index]] = output
      end
    end
  end
end

---@param node sg.Node
---@param original sg.Node
---@param body sg.Graph? of the original
---@param keeps_apart boolean? whether quantizing nodes on the two sides of its border must not become neighbours
---@return boolean
function Sweep:replace_with_body(node, original, body, keeps_apart)
  if not body or #body.outputs ~= #node.outputs then return false end
  local branch, current, moved, inputs = self:simplified(body), {}, {}, node.inputs
  for position, input in ipairs(original.inputs) do
    current[input] = inputs[position]
  end
  local old_inputs = body.inputs
  for position, input in ipairs(branch.inputs) do
    moved[input] = current[old_inputs[position].outer]
    if not (moved[input] or input.tensor and self:may_make_constants()) then return false end
  end
  local is_near = keeps_apart and new_sweep(body, self.shared).is_near
  local function crossing(value, outer, inner)
    local is_at_risk = is_near and (self.is_near[outer] or is_near[inner]) and self:is_float(outer)
    return is_at_risk and self:kept_apart(value) or value
  end
  for position, input in ipairs(branch.inputs) do
    moved[input] = moved[input] and crossing(moved[input], moved[input], old_inputs[position])
  end
  self:move_in(branch, moved)
  local results, old_results = branch.outputs, body.outputs
  for index, output in ipairs(node.outputs) do
    if output then self:replace(output, crossing(moved[results[index]], output, old_results[index])) end
  end
  self.graph:remove_node(node)
  return true
end

---The dead branch must go, since it may be invalid for the shapes that are fixed now.
---@param node sg.Node
---@param original sg.Node
---@return boolean
function Sweep:keep_live_branch(node, original)
  local condition = node.op == "If" and self:fact(node.inputs[1], "elements")
  if not (condition and are_numbers(condition) and #condition == 1) then return false end
  local body = original.bodies[node:param(condition[1] ~= 0 and "then_branch" or "else_branch")]
  -- The runtime does the same if the condition was a constant all along.
  return self:replace_with_body(node, original, body, self.has_computed_operand[node])
end

---A node keeps its number of inputs. So one that no body reads any more is given a value that is needed anyway.
---@param node sg.Node
---@param original sg.Node
---@param is_read table<sg.Value, true> the original's inputs that a body still reads
---@param own_count integer of inputs before those that the bodies read
local function release_unread(node, original, is_read, own_count)
  local inputs, needed = node.inputs, nil
  for position = own_count, 1, -1 do
    needed = inputs[position] or needed
  end
  for position, input in ipairs(original.inputs) do
    if needed and position > own_count and not is_read[input] then node:set_input(position, needed) end
  end
end

---@param node sg.Node
---@param original sg.Node
function Sweep:enter_bodies(node, original)
  local copies, is_read, own_count = {}, {}, #node.inputs
  for position, body in ipairs(original.bodies) do
    local copy, has_changed = self:simplified(body)
    copies[position] = has_changed and copy or nil
    local new_inputs = copy.inputs
    for index, input in ipairs(body.inputs) do
      local outer, new = input.outer, new_inputs[index]
      if outer then own_count = own_count - 1 end
      if outer and (new.consumer_count > 0 or new.is_output) then is_read[outer] = true end
    end
  end
  for position in ipairs(node.bodies) do
    if copies[position] then node:set_body(position, copies[position]) end
  end
  if not next(copies) then return end
  release_unread(node, original, is_read, own_count)
  self.has_changed = true
end

-- The sweep

---Two reads of a state may see different contents.
---@param node sg.Node
---@return boolean
local function touches_state(node)
  for _, input in ipairs(node.inputs) do
    if input and input.is_aux then return true end
  end
  return false
end

---Before opset 11, ONNX refuses a negative index of OneHot if it can see that, as it can once sgengine or ONNX Runtime
---has folded it. The runtime takes one that it learns only in a run.
---@return table<sg.Node, true> nodes that compute such indices
function Sweep:nodes_to_leave()
  local values, is_left = {}, {}
  for _, node in ipairs(self.is_onnx and self.opset < 11 and self.graph.nodes or {}) do
    if node.op == "OneHot" then values[#values + 1] = node.inputs[1] or nil end
  end
  for _, value in ipairs(values) do
    local node = value.node
    if not is_left[node] and node.op ~= "Constant" then
      is_left[node] = true
      for _, input in ipairs(node.inputs) do
        if input and self:fact(input.node, "kind") ~= "data" then values[#values + 1] = input end
      end
    end
  end
  return is_left
end

---@param node sg.Node
function Sweep:visit(node)
  if node.is_variable or not self.is_onnx and touches_state(node) or self:fold(node) then return end
  if node.bodies[1] then
    local original = self.originals and self.originals[node] or node
    if self.is_onnx and node:is("@control_flow") then
      if not self:keep_live_branch(node, original) then self:enter_bodies(node, original) end
    elseif self.shared.is_no_call and not self.shared.is_no_call[node.op] then
      self:replace_with_body(node, original, original.bodies[1])
    end
    return
  end
  if self.is_onnx and node.op == "Transpose" and node.inputs[1] then self:join_transposes(node) end
  if self.is_onnx and node.op == "Reshape" then self:settle_reshape(node) end
  if not self:skip(node) then self:merge(node) end
end

---@param graph sg.Graph
---@param shared Shared
---@param originals table?
---@return Sweep
function new_sweep(graph, shared, originals)
  local sweep = {
    graph = graph, shared = shared, originals = originals, is_onnx = graph.format == "onnx", has_changed = false,
  }
  sweep.opset = sweep.is_onnx and graph.attrs.opset
  sweep.constants, sweep.ids, sweep.id_count, sweep.met, sweep.input_names = {}, {}, 0, {}, {}
  for _, input in ipairs(graph.inputs) do
    sweep.input_names[input.name] = true
  end
  setmetatable(sweep, Sweep)
  sweep.is_near = sweep:find_near_values()
  sweep.has_computed_operand = sweep:find_computed_operands()
  return sweep
end

---@param graph sg.Graph
---@param shared Shared
---@param originals table?
---@return boolean has_changed
function simplify(graph, shared, originals)
  local sweep = new_sweep(graph, shared, originals)
  local is_left = sweep:nodes_to_leave()
  for _, node in ipairs(graph.nodes) do
    if not is_left[node] then sweep:visit(node) end
  end
  -- The engine drops the dead nodes of the top level, but only after the pass. They can hide the need for a guard.
  if originals or shared.is_quantized then sweep:remove_dead_nodes() end
  return sweep.has_changed
end

---ONNX Runtime inlines functions before it optimizes, so it may need a guard across a call. Only a model without calls
---can get that.
---@param graph sg.Graph that has been simplified
---@param shared Shared
local function inline_if_needed(graph, shared)
  if not holds_node(graph, function(node) return node.bodies[1] and not node:is("@control_flow") end) then return end
  local inlined, is_no_call = graph:inline(), {}
  if not inlined:add_guards() then return end
  holds_node(inlined, function(node) is_no_call[node.op] = true end)
  shared.is_no_call = is_no_call
  simplify(graph, shared)
end

---@param graph sg.Graph
---@return number
local function allowed_growth(graph)
  local bytes = 0
  for _, input in ipairs(graph.inputs) do
    bytes = bytes + (input.is_constant and bytes_of(input.certain_shape, input.dtype) or 0)
  end
  return math.max(LEAST_GROWTH, GROWTH_SHARE * bytes)
end

---@param graph sg.Graph
local function run(graph)
  known_ops = {}
  local original = graph.format == "onnx" and graph:copy()
  local is_quantized = holds_node(graph, function(node) return QUANTIZING[node.op] end)
  local shared = { bytes_left = allowed_growth(graph), is_quantized = is_quantized }
  -- A node that is skipped would take its control dependencies with it.
  if not graph.has_control_deps then simplify(graph, shared) end
  if original then
    inline_if_needed(graph, shared)
    graph:add_guards(original)
  end
  graph:declare_assumed()
end

-- Sizes that do not fit a node are the model's fault, and call for no traceback.
return sg.partitioner("simplify"):add_pass("simplify", function(graph) return pcall(run, graph) end)
