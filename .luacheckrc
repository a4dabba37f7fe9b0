std = "lua54"
max_line_length = 120
-- StyLua aims at 120, but overshoots when it puts a short function on one line.
max_code_line_length = 130
files["tests/**/*_spec.lua"] = { std = "+busted" }
-- Declarations have no bodies in which to use their arguments.
files["scripts/types"] = { unused = false }
