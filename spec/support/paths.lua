-- Absolute paths of the checkout, its build and the reference data.
local paths = {}

local pwd <close> = assert(io.popen "pwd")
paths.root = pwd:read "l"

local build = os.getenv "PERIGEE_BUILD" or "build"
paths.build = build:sub(1, 1) == "/" and build or paths.root .. "/" .. build

paths.reference_data = os.getenv "PERIGEE_REFERENCE_DATA"

return paths
