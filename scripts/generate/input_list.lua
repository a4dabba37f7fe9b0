-- Spells an operator's inputs as C, for the formats whose tables list them as words: "input weight bias?".
local catalog = require("generate.catalog")

---@param words string[] a name with "?" is of an optional input, and one with "..." of any number
---@param may_be_empty boolean whether that number may be 0
---@return string name of the list
return function(words, may_be_empty)
  return catalog.list("sg_input", words, function(word)
    local name, mark = word:match("^([%w_]+)(.*)")
    local is_variadic = mark == "..."
    local is_optional = mark == "?" or is_variadic and may_be_empty
    return catalog.record({ name = catalog.string(name), is_optional = is_optional, is_variadic = is_variadic })
  end)
end
