std = "lua54"
max_line_length = 120
-- The formatter aims at 120, but leaves a short function on one line.
max_code_line_length = 130
files["tests/**/*_spec.lua"] = { std = "+busted" }
-- Declarations have no bodies in which to use their arguments.
files["scripts/types"] = { unused = false }
files["tests/browser.lua"] = { std = "+busted" }
