-- Compares the kind, type and shape of every value of the test models with the tables in recorded/. Each row
-- has a node as its file declares it, and then with the input shapes of tests/models/SHAPES.tsv.
-- After a change that is meant to alter them, SGENGINE_RECORD=1 writes the tables again.
local facts = require("support.facts")
local sg = require("sgengine")

local models = { ["scripts/examples/resnet18-symbol.json"] = { data = { 1, 3, 224, 224 } } }
for name, shapes in pairs(require("support.models").shapes) do
  models["tests/models/" .. name] = shapes
end

local function rows_of(path, shapes)
  local rows, assumed = facts.lines(sg.load(path)), facts.lines(sg.load(path, { shapes = shapes }))
  for position, row in ipairs(rows) do
    if assumed[position] ~= row then rows[position] = row .. " | " .. assumed[position]:match("^%s*%S+ (.*)") end
  end
  return rows
end

describe("inference gives the recorded facts of", function()
  for path, shapes in pairs(models) do
    local record = ("tests/facts/recorded/%s.txt"):format(path:match("([^/]+)%.%a+$"))

    it(path, function()
      local rows, position = rows_of(path, shapes), 0
      if os.getenv("SGENGINE_RECORD") then
        assert(io.open(record, "w")):write(table.concat(rows, "\n"), "\n"):close()
      end
      for expected in io.lines(record) do
        position = position + 1
        assert.equal(expected, rows[position], ("%s:%d"):format(record, position))
      end
      assert.equal(position, #rows)
    end)
  end
end)
