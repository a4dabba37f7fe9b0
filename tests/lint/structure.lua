-- Checks two rules of docs/architecture.md: generic code names no format, and a folder imports only
-- what that page's tables allow, which in Lua is the floors below it. tests/lint/main.lua runs it on the sources.
local structure = {}

local ROOTS = { "engine", "bindings", "scripts/sgengine" }

-- The one list of the formats.
local MAY_NAME_FORMATS = { ["engine/formats/formats.c"] = true }

-- These require a module that a user or a host names.
local MAY_REQUIRE_ANY = {
  ["scripts/sgengine/util/sandbox.lua"] = true,
  ["scripts/sgengine/strategy/loader.lua"] = true,
  ["scripts/sgengine/host/init.lua"] = true,
}

local LUA_SYNTAX = {
  { start = "^%-%-%[(=*)%[.-%]%1%]", kind = "comment" },
  { start = "^%-%-[^\n]*", kind = "comment" },
  { start = "^%[(=*)%[.-%]%1%]", kind = "string" },
}
local C_SYNTAX = { { start = "^/%*.-%*/", kind = "comment" }, { start = "^//[^\n]*", kind = "comment" } }

local function end_of_string(text, first)
  local quote, at = text:sub(first, first), first + 1
  while at < #text and text:sub(at, at) ~= quote do
    at = at + (text:sub(at, at) == "\\" and 2 or 1)
  end
  return at
end

local function token_at(text, first, syntax)
  for _, form in ipairs(syntax) do
    local _, last = text:find(form.start, first)
    if last then return form.kind, last end
  end
  if text:find("^[\"']", first) then return "string", end_of_string(text, first) end
  local _, last = text:find("^[%w_]+", first)
  return last and "word" or "mark", last or first
end

-- The words and strings outside comments.
local function tokens_of(path, text)
  local syntax, tokens, first, line = path:find("%.lua$") and LUA_SYNTAX or C_SYNTAX, {}, 1, 1
  while first <= #text do
    local kind, last = token_at(text, first, syntax)
    local token = text:sub(first, last)
    if kind == "word" or kind == "string" then tokens[#tokens + 1] = { text = token, line = line, next = last + 1 } end
    first, line = last + 1, line + select(2, token:gsub("\n", ""))
  end
  return tokens
end

-- A format's own folders, with those for its runtime and for the extension inside that.
local function is_own(path, format) return path:find("/" .. format .. "/", 1, true) end

-- "plain" is a common word too, and a part of "explain".
local SPELLINGS = { plain = { "^[\"']plain%p", "%f[%a]sg_plain", "[/.]plain[/.]" } }

local function names(token, format)
  for _, spelling in ipairs(SPELLINGS[format] or { format }) do
    if token:lower():find(spelling) then return true end
  end
  return false
end

-- A sentence for the user may name a format. A name or a lone word that does could only serve a test of it.
local function foreign_format(path, token, formats)
  if MAY_NAME_FORMATS[path] or token:find("%s") then return nil end
  for _, format in ipairs(formats) do
    if names(token, format) and not is_own(path, format) then
      return format
    end
  end
  return nil
end

-- The first folder under a root, such as "engine/graph", and the root.
local function folder_of(path)
  for _, root in ipairs(ROOTS) do
    local name = path:match("^" .. root .. "/([^/]+)/")
    if name then return root .. "/" .. name, root end
  end
  return nil
end

-- The name of the folder that a token imports from. The public module lies above all floors.
local function imported(root, token, previous)
  if root ~= "scripts/sgengine" then return previous == "include" and token:match('^"([%w_]+)/') or nil end
  local module = token:match("^[\"'[=]+(sgengine[%w_.]*)[\"'%]=]+$")
  if previous == "require" and module == "sgengine" then return module end
  return module and module:match("^sgengine%.([%w_]*)")
end

-- Whether it is a `require` whose module has no spelled-out name, so that its floor cannot be seen.
local function is_blind_require(token, text)
  return token.text == "require" and (text:find("^%s*%(%s*[%a_(]", token.next) or text:find("^%s*,", token.next))
end

-- For each folder in the page's tables, the set of names that it may import. Those of C are in the last column.
-- The rows of Lua are its floors, from the bottom up, so they cannot allow a cycle.
function structure.allowed_imports(page)
  local allowed, below = {}, { core = true }
  for folder, imports in page:gmatch("\n| `([%w/]+)` |[^\n]*|([^|\n]*)|") do
    allowed[folder] = { [folder:match("[^/]*$")] = true }
    for name in imports:gmatch("`(%w+)`") do
      allowed[folder][name] = true
    end
  end
  for name in page:gmatch("\n| `scripts/sgengine/(%w+)` |") do
    below = setmetatable({ [name] = true }, { __index = below })
    allowed["scripts/sgengine/" .. name] = below
  end
  return allowed
end

-- `rules` has `formats`, a list of names, and `imports`, from structure.allowed_imports.
function structure.faults(path, text, rules)
  local faults, previous = {}, nil
  local function fail(line, message, ...) faults[#faults + 1] = ("%s:%d: " .. message):format(path, line, ...) end
  local folder, root = folder_of(path)
  local allowed = rules.imports[folder]
  if folder and not allowed then fail(1, "docs/architecture.md does not list %s", folder) end
  for _, token in ipairs(tokens_of(path, text)) do
    local format = foreign_format(path, token.text, rules.formats)
    if format then fail(token.line, "%s singles out the format %s; ask the format's interface", token.text, format) end
    local name = allowed and imported(root, token.text, previous)
    if name and not allowed[name] then fail(token.line, "%s may not import %s", folder, name) end
    if root == "scripts/sgengine" and not MAY_REQUIRE_ANY[path] and is_blind_require(token, text) then
      fail(token.line, "expected require to spell out its module's folder")
    end
    previous = token.text
  end
  return faults
end

return structure
