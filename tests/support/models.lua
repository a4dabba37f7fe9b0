-- The models of tests/models.
local files = require("support.files")

local models = { shapes = {} } -- Input shapes on which each runs, by the name of its file.

local function read_shapes(text)
  local shapes = {}
  for name, sizes in text:gmatch("(%S+)=(%S+)") do
    shapes[name] = {}
    for size in sizes:gmatch("%d+") do
      table.insert(shapes[name], tonumber(size))
    end
  end
  return shapes
end

for name, shapes in files.read("tests/models/SHAPES.tsv"):gmatch("([^\t\n]+)\t([^\n]+)") do
  models.shapes[name] = read_shapes(shapes)
end

return models
