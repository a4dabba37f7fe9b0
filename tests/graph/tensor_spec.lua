local sg = require("sgengine")

local new = sg.Tensor.new

describe("a tensor", function()
  it("is made from a list, a nested list, bytes or one value", function()
    local tensor = new({ 2, 2 }, "int16", { 1, 2, 3, -4 })
    assert.same({ { 2, 2 }, "int16", 4, -4 }, { tensor.shape, tensor.dtype, #tensor, tensor[4], tensor[5] })
    assert.equal(tensor, new({ 2, 2 }, "int16", { { 1, 2 }, { 3, -4 } }))
    assert.equal(("<i2i2i2i2"):pack(1, 2, 3, -4), tensor:to_bytes())
    assert.equal(tensor, new({ 2, 2 }, "int16", tensor:to_bytes()))
    assert.same({ { 0, 0 }, { 1.5 } }, { new({ 2 }):to_table(), new({}, "float16", 1.5):to_table() })
  end)

  it("broadcasts in arithmetic", function()
    local column, row = new({ 2, 1 }, "float32", { 1, 2 }), new({ 3 }, "float32", { 4, 16, 64 })
    assert.equal(new({ 2, 3 }, "float32", { 5, 17, 65, 6, 18, 66 }), column + row)
    assert.same({ -1, -3, -7 }, (1 - row:sqrt()):to_table())
    assert.same({ -2, -8, -32 }, (-row * 2 / 4):to_table())
  end)

  it("takes a type that loses nothing", function()
    local bytes = new({ 1 }, "int8", 3)
    assert.same({ "int8", "float64", 1.5 }, { (bytes + 1).dtype, (bytes / 2).dtype, (bytes / 2)[1] })
    assert.equal("float32", (new({ 1 }, "float16") + new({ 1 }, "float32")).dtype)
    assert.equal(math.maxinteger, new({ 1 }, "int64", math.maxinteger)[1])
  end)

  it("rounds to the nearest float, and an integer towards zero", function()
    assert.same({ 2048, 2052, math.huge }, new({ 3 }, "float32", { 2049, 2051, 1e6 }):to("float16"):to_table())
    assert.same({ 1, -1 }, new({ 2 }, "float32", { 1.9, -1.9 }):to("int8"):to_table())
  end)

  it("refuses what does not fit, and any change", function()
    local tensor = new({ 2 }, "float32", 300)
    for message, call in pairs({
      ["which int8 cannot hold"] = function() return tensor:to("int8") end,
      ["cannot reshape (2) to (3)"] = function() return tensor:reshape({ 3 }) end,
      ["cannot broadcast"] = function() return tensor + new({ 3 }) end,
      ["expected 2 values"] = function() return new({ 2 }, "int8", { 1 }) end,
      ["expected lists of 2 at depth 2"] = function() return new({ 2, 2 }, "int8", { { 1 }, { 2, 3, 4 } }) end,
      ["expected a dtype"] = function() return new({ 2 }, "float") end,
      ["whole numbers of 0 or more"] = function() return new({ -1 }) end,
      ["read-only"] = function() tensor[1] = 0 end,
    }) do
      assert.error_matches(call, message, 1, true)
    end
  end)
end)
