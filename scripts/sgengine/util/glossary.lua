---Reads lines of the form "name other_name: meaning".
---@param text string
---@return table<string, string> meanings by name
return function(text)
  local meanings = {}
  for names, meaning in text:gmatch("([^:\n]+): ([^\n]+)") do
    for name in names:gmatch("%S+") do
      meanings[name] = meaning
    end
  end
  return meanings
end
