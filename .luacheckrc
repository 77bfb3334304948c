std = "lua54"
max_line_length = 100
exclude_files = { "build" }
files["spec"] = { std = "+busted" }
files["luamod/perigee/meta"] = { unused = false, unused_args = false }
