-- The search of `probe`, on numbers in place of nodes. The conformance tests run it on a device.
local search = require("sgengine.probe.search")
local tables = require("sgengine.util.tables")

local function culprits(planted, most)
  local function fails(items)
    local is_there = tables.set(items)
    return #tables.filter(planted, function(item) return is_there[item] end) == #planted
  end
  local found, is_complete = search.culprits({ 1, 2, 3, 4, 5, 6, 7, 8, 9 }, fails, most)
  table.sort(found)
  return { found, is_complete }
end

describe("the search for what fails", function()
  it("finds items that fail only together, wherever they are", function()
    for _, planted in ipairs({ { 1 }, { 9 }, { 1, 9 }, { 4, 5 }, { 1, 3, 6, 8 } }) do
      assert.same({ planted, true }, culprits(planted, 4))
    end
  end)

  it("gives up if it takes one more than it may look for", function()
    local found, is_complete = table.unpack(culprits({ 1, 3, 5, 6, 8 }, 4))
    assert.same({ 4, false }, { #found, is_complete })
  end)
end)
