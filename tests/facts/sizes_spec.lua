-- Random expressions of sizes, judged by working them out with Lua's own arithmetic.
local polynomial = require("sgengine.inference.polynomial")
local random = require("support.random")
local sizes = require("sgengine.inference.sizes")

local ROUNDS = tonumber(os.getenv("SGENGINE_ROUNDS")) or 1000

-- Each gives nil where a run would fail.
local ON_NUMBERS = {
  add = function(a, b) return a + b end,
  subtract = function(a, b) return a - b end,
  multiply = function(a, b) return a * b end,
  divide = function(a, b) return b > 0 and math.floor(a / b) or nil end,
  truncate = function(a, b) return b ~= 0 and math.tointeger((math.modf(a / b))) or nil end,
  min = math.min,
  max = math.max,
  broadcast = function(a, b) return a >= 0 and b >= 0 and (a == 1 and b or (b == 1 or a == b) and a) or nil end,
}
local OPERATIONS = { "add", "add", "subtract", "multiply", "divide", "divide", "truncate", "min", "max", "broadcast" }

local function random_tree(roll, depth)
  if depth == 0 or roll(5) == 1 then return ({ "a", "b", "a", "b", 1, 2, 3, 4 })[roll(8)] end
  return { OPERATIONS[roll(#OPERATIONS)], random_tree(roll, depth - 1), random_tree(roll, depth - roll(depth)) }
end

local function work_out(tree, operations, symbols)
  if type(tree) ~= "table" then return symbols[tree] or tree end
  local first, second = work_out(tree[2], operations, symbols), work_out(tree[3], operations, symbols)
  return first and second and operations[tree[1]](first, second)
end

local function broadcast(first, second, ...)
  return second and broadcast(assert(ON_NUMBERS.broadcast(first, second)), ...) or first
end

local function value_of(size, symbols)
  local names = { a = symbols.a, b = symbols.b, min = math.min, max = math.max, broadcast = broadcast }
  return assert(load("return " .. polynomial.without_mark(size), "size", "t", names))()
end

describe("an expression of sizes", function()
  it("has the value of the steps that made it, and is no less than it claims", function()
    local known = 0
    for seed = 1, ROUNDS do
      local tree = random_tree(random.dice(seed), 4)
      local size = work_out(tree, sizes, {}) or "?"
      local least = size ~= "?" and sizes.is_at_least(size, 1) and 1 or sizes.is_at_least(size, 0) and 0 or -math.huge
      for pair = 0, size ~= "?" and 48 or -1 do
        local symbols = { a = pair % 7, b = math.floor(pair / 7) }
        local expected = work_out(tree, ON_NUMBERS, symbols)
        if expected and (expected ~= value_of(size, symbols) or expected < least) then
          error(("seed %d: %s is wrong for a = %d, b = %d"):format(seed, size, symbols.a, symbols.b))
        end
      end
      known = known + (size ~= "?" and 1 or 0)
    end
    assert.is_true(known > ROUNDS * 0.7)
  end)

  it("has one spelling", function()
    local function spelling(tree) return polynomial.without_mark(work_out(tree, sizes, {})) end
    local sum = { "add", "b", "a" }
    assert.equal("a + b", spelling({ "subtract", { "add", 1, sum }, 1 }))
    assert.equal("a * a - b * b", spelling({ "multiply", sum, { "subtract", "a", "b" } }))
    assert.equal("a + b", spelling({ "divide", { "multiply", { "multiply", 4, "a" }, sum }, { "multiply", "a", 4 } }))
    assert.equal("(a + 3) // 4", spelling({ "divide", { "add", { "divide", { "add", "a", 1 }, 2 }, 1 }, 2 }))
    assert.equal("max(1, a)", spelling({ "add", { "max", 0, { "subtract", "a", 1 } }, 1 }))
    assert.equal("a", spelling({ "broadcast", { "min", 512, "a" }, "a" }))
    assert.equal("broadcast(a, b)", spelling({ "broadcast", "b", { "broadcast", "a", "b" } }))
  end)

  it("is read from its text again once the collector has taken it", function()
    local texts = { sizes.min('a "b"\n\0\\1', sizes.divide(sizes.subtract("min", "end"), "x // 2")) }
    for seed = 1, ROUNDS do
      texts[#texts + 1] = work_out(random_tree(random.dice(seed), 4), sizes, {})
    end
    collectgarbage()
    for _, text in ipairs(texts) do
      assert.equal(text, polynomial.size(polynomial.of(text)))
    end
    assert.equal("?", sizes.add("\1=min(a", 1))
  end)

  it("keeps nothing of names that are no longer in use", function()
    local function kilobytes_after(prefix)
      for round = 1, 20 do
        for index = 1, 100 do
          sizes.min(sizes.add(prefix .. round .. "_" .. index, 1), "a")
        end
        collectgarbage()
      end
      collectgarbage()
      return collectgarbage("count")
    end
    local before = kilobytes_after("first")
    assert.is_true(kilobytes_after("second") - before < 100)
  end)

  it("is unknown once it grows too long", function()
    local size = "a"
    for _ = 1, 70 do
      size = sizes.add(sizes.multiply(size, size), "b")
    end
    assert.same({ "?", "?" }, { size, sizes.multiply(sizes.multiply("a", 1099511627776), 1099511627776) })
  end)
end)
