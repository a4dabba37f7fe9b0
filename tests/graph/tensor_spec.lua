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

  describe("of 64-bit integers", function()
    local function unsigned(bits) return new({ 1 }, "uint64", ("<i8"):pack(bits)) end
    local function signed(number) return new({ 1 }, "int64", number) end

    it("is exact where a double is not", function()
      local odd = (1 << 62) + 1
      assert.same({ odd + 2, 2 - odd, -odd }, { (signed(odd) + 2)[1], (2 - signed(odd))[1], (-signed(odd))[1] })
      assert.same({ -1, 1 }, { (signed(-odd) + (odd - 1))[1], (signed(1 - odd) - -odd)[1] })
      assert.equal(3037000499 * 3037000499, (signed(-3037000499) * -3037000499)[1])
      assert.equal(math.mininteger, (signed(-math.maxinteger) - 1)[1])
      assert.equal(unsigned(-2), unsigned(-1) - 1)
      assert.equal(signed(math.maxinteger), unsigned(-1) + signed(math.mininteger))
      assert.equal(unsigned(0), unsigned(0) * -1)
      assert.same({ "float", 2.0 ^ 63 }, { math.type(unsigned(1 << 63)[1]), unsigned(1 << 63)[1] })
    end)

    it("is rounded to float32 only once", function()
      local above_half = (1 << 60) + (1 << 36) + 1
      assert.equal(-(2.0 ^ 60 + 2.0 ^ 37), signed(-above_half):to("float32")[1])
    end)

    it("takes floats up to the edges of its range", function()
      assert.equal(signed(math.mininteger), signed(-2.0 ^ 63))
      assert.equal(unsigned(-2048), new({ 1 }, "uint64", 2.0 ^ 64 - 2048))
      assert.equal(unsigned(0), new({ 1 }, "uint64", -0.9))
    end)

    it("refuses a result just out of range", function()
      for message, call in pairs({
        ["9223372036854775808, which int64"] = function() return signed(math.maxinteger) + 1 end,
        ["-9223372036854775809, which int64"] = function() return signed(math.mininteger) - 1 end,
        ["-1, which uint64"] = function() return unsigned(0) - 1 end,
        ["18446744073709551616, which uint64"] = function() return unsigned(-1) + 1 end,
        ["18446744073709551616, which uint64 cannot"] = function() return new({ 1 }, "uint64", 2.0 ^ 64) end,
        ["nan, which int64"] = function() return signed(0 / 0) end,
        -- As doubles, these two have a product that fits.
        ["which uint64 cannot hold"] = function() return unsigned(376464164769582687) * 49 end,
      }) do
        assert.error_matches(call, message, 1, true)
      end
    end)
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
