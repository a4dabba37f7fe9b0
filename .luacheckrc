std = "lua54"
max_line_length = 120
files["tests/*_spec.lua"] = { std = "+busted" }
-- Declarations have no bodies in which to use their arguments.
files["scripts/types"] = { unused = false }
