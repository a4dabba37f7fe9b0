-- A network is mostly one long chain, which would make a picture too tall to read. So it is cut into
-- columns, at rows that few arrows cross.
local columns = {}

local LEAST_ROWS = 22

-- About how many times as wide as a row's height a column is, over the picture's shape.
local COLUMN_WIDTH = 4

-- Graphviz's time for a column grows with the squares of the numbers of arrows that run side by side in its rows.
-- This sum of them, as of 400 branches of 5 boxes, takes a few seconds.
local MOST_WORK = 1e6

---Sets `row` on each box. A side branch is put as late as it can be, next to what reads it.
---@param boxes sg.draw.Box[]
---@return integer rows
local function assign_rows(boxes)
  local rows, latest = 0, {}
  for _, box in ipairs(boxes) do
    box.row = 1
    for _, arrow in ipairs(box.arrows) do
      box.row = math.max(box.row, arrow.from.row + 1)
    end
    rows = math.max(rows, box.row)
  end
  for position = #boxes, 1, -1 do
    local box = boxes[position]
    box.row = latest[box] or box.row
    for _, arrow in ipairs(box.arrows) do
      latest[arrow.from] = math.min(latest[arrow.from] or math.huge, box.row - 1)
    end
  end
  return rows
end

---@param boxes sg.draw.Box[]
---@param rows integer
---@return integer[] counts of the arrows that pass below each row
local function count_crossings(boxes, rows)
  local counts = {}
  for _, box in ipairs(boxes) do
    for _, arrow in ipairs(box.arrows) do
      counts[arrow.from.row], counts[box.row] = (counts[arrow.from.row] or 0) + 1, (counts[box.row] or 0) - 1
    end
  end
  for row = 1, rows do
    counts[row] = (counts[row] or 0) + (counts[row - 1] or 0)
  end
  return counts
end

---Sets `column`, from 1, on each box.
---@param boxes sg.draw.Box[]
---@return integer count
function columns.assign(boxes)
  local rows = assign_rows(boxes)
  local height = math.max(LEAST_ROWS, math.ceil(math.sqrt(rows * COLUMN_WIDTH)))
  local crossings, column_of, column, first = count_crossings(boxes, rows), {}, 0, 1
  repeat
    local last = rows
    if rows - first >= height * 1.2 then
      last = first + height - 1
      for row = last, last - math.floor(height / 3), -1 do
        if crossings[row] < crossings[last] then last = row end
      end
    end
    column = column + 1
    for row = first, last do
      column_of[row] = column
    end
    first = last + 1
  until first > rows
  for _, box in ipairs(boxes) do
    box.column = column_of[box.row]
  end
  return column
end

---Call it after `assign`.
---@param boxes sg.draw.Box[]
---@return boolean
function columns.are_too_wide(boxes)
  local changes, column_of = {}, {}
  local function add_arrow(first, last)
    changes[first], changes[last] = (changes[first] or 0) + 1, (changes[last] or 0) - 1
  end
  for _, box in ipairs(boxes) do
    column_of[box.row] = box.column
    for _, arrow in ipairs(box.arrows) do
      -- An arrow from an earlier column starts again just above its box.
      add_arrow(arrow.from.column == box.column and arrow.from.row + 1 or box.row, box.row + 1)
    end
  end
  local width, work = 0, {}
  for row, column in ipairs(column_of) do
    width = width + (changes[row] or 0)
    work[column] = (work[column] or 0) + width ^ 2
    if work[column] > MOST_WORK then return true end
  end
  return false
end

return columns
