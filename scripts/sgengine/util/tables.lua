-- Small helpers for tables.
local tables = {}

---@generic K
---@param map table<K, any>
---@return K[]
function tables.sorted_keys(map)
  local keys, are_strings = {}, true
  for key in pairs(map) do
    keys[#keys + 1], are_strings = key, are_strings and type(key) == "string"
  end
  table.sort(keys, not are_strings and function(a, b) return tostring(a) < tostring(b) end or nil)
  return keys
end

---@generic T, U
---@param list T[]
---@param change fun(item: T): U
---@return U[]
function tables.map(list, change)
  local changed = {}
  for position, item in ipairs(list) do
    changed[position] = change(item)
  end
  return changed
end

---@generic T
---@param list T[]
---@param is_kept fun(item: T): any
---@return T[]
function tables.filter(list, is_kept)
  local kept = {}
  for _, item in ipairs(list) do
    if is_kept(item) then kept[#kept + 1] = item end
  end
  return kept
end

---@generic T
---@param list T[]
---@param more T[]
---@return T[] list
function tables.append(list, more) return table.move(more, 1, #more, #list + 1, list) end

---The engine takes groups as one list, with false after the members of each.
---@generic T
---@param flat (T|false)[]
---@param groups T[][]
---@return (T|false)[] flat
function tables.append_groups(flat, groups)
  for _, group in ipairs(groups) do
    tables.append(flat, group)
    flat[#flat + 1] = false
  end
  return flat
end

---@generic T
---@param list T[]
---@return table<T, true>
function tables.set(list)
  local set = {}
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end

---@param text string?
---@return string[] words that white space parts
function tables.words(text)
  local words = {}
  for word in (text or ""):gmatch("%S+") do
    words[#words + 1] = word
  end
  return words
end

---@param into table
---@param from table
---@return table into
function tables.merge(into, from)
  for key, value in pairs(from) do
    into[key] = value
  end
  return into
end

---@param base table
---@param changes table
---@return table copy of the base, with those fields set
function tables.with(base, changes) return tables.merge(tables.merge({}, base), changes) end

---Appends the items that are not in the set yet, and adds them to it.
---@generic T
---@param list T[]
---@param items T[]
---@param is_listed table<T, true>
function tables.append_new(list, items, is_listed)
  for _, item in ipairs(items) do
    if not is_listed[item] then list[#list + 1] = item end
    is_listed[item] = true
  end
end

return tables
