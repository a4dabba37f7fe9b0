-- Each link in the manual leads to a file, and to a heading that is there.
local files = require("support.files")

-- Code such as op["@softmax"](x, y) only looks like a link.
local function prose_of(path) return (assert(files.read(path)):gsub("```.-```", ""):gsub("%]%([^)]* [^)]*%)", "")) end

local function anchors_of(path)
  local anchors = {}
  for heading in ("\n" .. prose_of(path)):gmatch("\n#+ ([^\n]*)") do
    anchors[heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

describe("the links lead somewhere in", function()
  local listing <close> = assert(io.popen("ls README.md docs/*.md"))
  for page in listing:lines() do
    it(page, function()
      local broken = {}
      for file, anchor in prose_of(page):gmatch("%]%(([^:#)]*)#?([^:)]*)%)") do
        local path = file == "" and page or (page:match(".*/") or "") .. file
        local is_there = files.read(path) and (anchor == "" or anchors_of(path)[anchor])
        broken[#broken + 1] = not is_there and file .. "#" .. anchor or nil
      end
      assert.same({}, broken)
    end)
  end
end)
