local graph = require("sgengine.busted").graph
local message_of = require("support.errors").message_of
local names = require("support.graphs").names
local sg = require("sgengine")

local function onnx(text, numbers, dtype)
  local g, weights = graph(text, { opset = 18 }), {}
  for name, number in pairs(numbers or {}) do
    weights[name] = sg.Tensor.new(type(number) == "table" and { #number } or {}, dtype or "float32", number)
  end
  return (g:set_params(weights))
end

local function scaled(op, x) return 0.5 * x * op.Erf(x) end

describe("a formula", function()
  it("matches a product in any order and bracketing, and gives its values by name", function()
    for _, text in ipairs({ "a=Mul(x, e) -> b=Mul(h)", "a=Mul(h, x); b=Mul(e, a)", "a=Mul(e, h); b=Mul(x, a)" }) do
      local g = onnx("e=Erf(x); " .. text, { h = 0.5 })
      local m = g:match(scaled)[1]
      assert.same({ "x", "b", "e a b" }, { m.x.name, m.output.node.name, names(m.nodes) })
    end
  end)

  it("moves a subtraction or a division among the other items, but keeps its side", function()
    local function formula(_, a, b, c) return a * b / c end
    assert.equal("z", onnx("d=Div(y, z); m=Mul(x, d)"):match(formula)[1].c.name)
    assert.matched({}, onnx("m=Mul(y, z); d=Div(x, m)"), formula)
    assert.matched({ { "s", "t" } }, onnx("s=Sub(y, z); t=Sub(x, s)"), function(_, a, b, c) return a - b + c end)
  end)

  it("does not move a division of integers", function()
    local g = onnx("x:int64[2]; d=Div(x, x); m=Mul(x, d)")
    assert.matched({}, g, function(_, a, b, c) return a * b / c end)
    assert.matched({ { "d", "m" } }, g, function(op, a, b, c) return a * op.Div(b, c) end)
  end)

  it("takes a variable, and a local that is used twice, for one value", function()
    assert.matched({}, onnx("e=Erf(y); a=Mul(x, e) -> b=Mul(h)", { h = 0.5 }), scaled)
    local function twice(op, x)
      local e = op.Exp(x)
      return e + op.Relu(e)
    end
    assert.matched({ { "e", "r", "s" } }, onnx("e=Exp(x) -> r=Relu -> s=Add(e)"), twice)
    assert.matched({}, onnx("e=Exp(x) -> r=Relu; f=Exp(x) -> s=Add(r)"), twice)
  end)

  it("compares numbers relatively, as closely as their type allows", function()
    local function count(wanted, actual, dtype)
      return #onnx("Add(x, c)", { c = actual }, dtype):match(function(_, x) return x + wanted end)
    end
    assert.same({ 1, 0, 0, 1 }, { count(2, 2.0001), count(2, 2.001), count(0, 1e-12), count(1e-12, 1e-12) })
    assert.same({ 1, 0 }, { count(0.044715, 0.044715, "float16"), count(0.044715, 0.045, "float16") })
    assert.same({ 1, 0, 0 }, { count(20000, 20000, "int64"), count(20000, 20001, "int64"), count(2, { 2, 2 }) })
    assert.same({ 1, 0, 0 }, { count(-math.huge, -math.huge), count(-math.huge, -1e38), count(1e38, math.huge) })
  end)

  it("sees a number that is computed from constants", function()
    assert.matched({ { "m" } }, onnx("r=Sqrt(c); m=Mul(x, r)", { c = 4 }), function(_, x) return 2 * x end)
  end)

  it("reads MXNet's operators for tensors and for scalars", function()
    local g = graph("x -> e=erf -> a=_mul_scalar{scalar=0.5} -> b=broadcast_mul(x) -> r=_rdiv_scalar{scalar=3}")
    assert.matched({ { "e", "a", "b" } }, g, function(op, x) return 0.5 * x * op.erf(x) end)
    assert.matched({}, g, function(_, x) return x / 3 end)
    assert.equal(3, g:match(function(_, top, x) return top / x end)[1].top:evaluate()[1])
  end)

  it("takes aliases, groups and either of two operators", function()
    local g = graph("x -> f=Flatten -> r=relu -> s=softmax")
    assert.matched({ { "f", "r" } }, g, function(op, x) return op["@activation"](op.flatten(x)) end)
    assert.matched({ { "s" } }, g, function(op, x) return (op.Softmax | op.softmax)(x) end)
  end)

  it("compares attributes, with their defaults, and inputs that have taken their place", function()
    local g = onnx("x -> a=Softmax -> b=Softmax{axis=1} -> m=ReduceMean(axes)", { axes = { -1 } }, "int64")
    assert.matched({ { "a" } }, g, function(op, x) return op.Softmax(x, { axis = -1 }) end)
    assert.matched({ { "m" } }, g, function(op, x) return op.ReduceMean(x, { axes = { -1 }, keepdims = true }) end)
    local function is_b(node) return node.name == "b" end
    assert.matched({ { "b" } }, g, function(op, x) return op.Softmax(x, { where = is_b }) end)
  end)

  it("ignores further inputs, but not those of a list or one that must be absent", function()
    local g = onnx("c=Conv(x, w, b); j=Concat{axis=0}(c, c, c)")
    assert.matched({ { "c" } }, g, function(op, x) return op.Conv(x) end)
    assert.matched({}, g, function(op, x, w) return op.Conv(x, w, false) end)
    assert.matched({}, g, function(op, x, y) return op.Concat(x, y) end)
  end)

  it("swaps the inputs of a commutative operator, and names other outputs by position", function()
    local g = graph("s=split{num_outputs=2}(x); r=relu(s.2); m=_maximum(r, s.1)")
    assert.matched({ { "s", "r", "m" } }, g, function(op, x)
      local parts = op.split(x)
      return op._maximum(parts[1], op.relu(parts[2]))
    end)
  end)

  it("is refused if an inner value is used outside, unless that is a result", function()
    local g = onnx("e=Exp(x) -> r=Relu; Neg(e)")
    assert.matched({}, g, function(op, x) return op.Relu(op.Exp(x)) end)
    assert.matched({}, onnx("e=Exp(x) -> r=Relu; return e, r"), function(op, x) return op.Relu(op.Exp(x)) end)
    local m = g:match(function(op, x)
      local e = op.Exp(x)
      return op.Relu(e), e
    end)[1]
    assert.same({ "r", "e" }, { m[1].node.name, m[2].node.name })
  end)

  it("is refused if it would feed itself, alone or through another match", function()
    local function leaky(op, x, y)
      local e = op.Exp(x)
      return e + y, e
    end
    assert.matched({}, onnx("e=Exp(x) -> n=Neg; Add(e, n)"), leaky)
    assert.matched({ { "e", "a" } }, onnx("e=Exp(x) -> p=Neg; f=Exp(y) -> q=Neg; a=Add(e, q); b=Add(f, p)"), leaky)
  end)

  it("gives the largest matches first, and then what is left", function()
    local function runs(op, x) return op.Relu(op.Exp(x) | x) | op.Exp(x) | op.Neg(op.Relu(op.Exp(op.Exp(x)))) end
    local g = onnx("x -> a=Exp -> b=Exp -> c=Exp -> d=Relu -> e=Neg -> f=Exp -> g=Relu -> h=Relu")
    assert.matched({ { "a" }, { "b", "c", "d", "e" }, { "f", "g" }, { "h" } }, g, runs)
  end)

  it("tries other ways when its guard refuses one, and gives the guard the options", function()
    local pattern = {
      match = function(_, x, weight) return x * weight end,
      where = function(m, options) return m.weight.name == options.name end,
    }
    assert.equal("q", onnx("Mul(p, q)"):match(pattern, { name = "p" })[1].x.name)
    assert.same({}, onnx("Mul(p, q)"):match(pattern, { name = "r" }))
  end)

  it("may add a guard to another pattern", function()
    local function named(name) return function(m) return m.x.name ~= name end end
    local inner = { match = function(op, x) return op.Relu(x) end, where = named("p") }
    assert.matched({ { "c" } }, onnx("a=Relu(p); b=Relu(q); c=Relu(r)"), { match = inner, where = named("q") })
  end)

  it("matches in a graph that has been edited", function()
    local g = onnx("x -> a=Exp -> b=Relu")
    g:get_node("b"):set_input(1, g:add_node("c", "Neg", { g:get_node("a") }))
    assert.matched({ { "a", "b", "c" } }, g, function(op, x) return op.Relu(-op.Exp(x)) end)
  end)
end)

describe("a faulty pattern", function()
  local g = onnx("x -> a=Add(x) -> Relu")
  local function fault(pattern) return message_of(g.match, g, pattern) end

  it("gets a clear error, at its line", function()
    assert.matches("match_spec.lua:%d+: expected it to have an operator", fault(function(_, x) return x end))
    assert.matches("expected result 1 to be a formula of its variables, got nil", fault(function() end))
    assert.matches("may not be called 'output'", fault(function(_, output) return -output end))
    assert.matches("without '...'", fault(function(op, ...) return op.Relu(...) end), 1, true)
    assert.matches("got op.Relu without its inputs", fault(function(op, x) return x + op.Relu end))
    assert.matches("expected input 1 of op.Relu to be a variable.*got nil", fault(function(op) return op.Relu(nil) end))
    assert.matches("result 2 to be a part of the first", fault(function(op, x) return -x, op.Relu(x) end))
    assert.matches("attribute 'axis' to be a string", fault(function(op, x) return op.Relu(x, { axis = x }) end))
    assert.matches("unknown field 'when'", fault({ match = scaled, when = print }))
    assert.matches("expected the pattern to be a function or table", fault("gelu"))
  end)

  it("fails with its guard, which may not edit the graph", function()
    local function relu(op, x) return op.Relu(x) end
    local message = fault({ match = relu, where = function(m) return m.y.name end })
    assert.matches("match_spec.lua:%d+: attempt to index.*in the pattern of graph:match, at node 'Relu'", message)
    assert.matches("read%-only", fault({ match = relu, where = function(m) g:remove_node(m.nodes[1]) end }))
  end)

  it("may be partitioned by its guard", function()
    local edited = onnx("x -> a=Relu -> b=Relu")
    edited:get_node("a"):set_input(1, edited:add_node("c", "Relu", { edited.inputs[1] }))
    local function partitions() return sg.partition(edited, { supported_ops = { "Relu" } }) end
    assert.equal(3, #edited:match({ match = function(op, x) return op.Relu(x) end, where = partitions }))
  end)

  it("meets a limit if it could take exponential time", function()
    local long = onnx("x" .. (" -> Add(y)"):rep(12))
    local function sum(_, a, b, c, d, e, f, h, i, j, k, l) return a + b + c + d + e + f + h + i + j + k + l end
    assert.equal(1, #long:match(sum))
    local message = message_of(long.match, long, { match = sum, where = function() return false end })
    assert.matches("match_spec.lua:%d+: the pattern takes over 100000 steps at node 'Add_9'", message)
    local function grown(count, grow)
      return fault(function(op, x)
        local y = x
        for _ = 1, count do
          y = grow(op, y, x)
        end
        return y
      end)
    end
    assert.matches("over 5000 forms", grown(20, function(op, y, x) return y * (x * 2 | op.Exp(x)) end))
    assert.matches("over 400 operators", grown(100000, function(op, y) return op.Exp(y) end))
    assert.matches("a sum of over 64 items", grown(70, function(_, y, x) return y + x end))
  end)
end)
