---@meta

---@class perigee.core.pictures
local pictures = {}

---Nothing where no value is finite.
---@param values perigee.Array
---@return number? low
---@return number? high
function pictures.finite_range(values) end

---@param values perigee.Array
---@param stops string three bytes a colour
---@param low number
---@param high number
---@return perigee.Array colors N x 3
function pictures.map_colors(values, stops, low, high) end

---@param path string
---@param pixels perigee.Array
---@param width integer
---@param height integer
---@param scale integer
function pictures.png(path, pixels, width, height, scale) end

---The distance at which most bodies have their nearest neighbour.
---@param position perigee.Array
---@return number
function pictures.typical_spacing(position) end

---@param position perigee.Array
---@param colors perigee.Array
---@param radius perigee.Array
---@param box? perigee.Box
---@param background perigee.Array
---@param settings table width, height, azimuth, elevation and zoom
---@return perigee.Array pixels
function pictures.render(position, colors, radius, box, background, settings) end

---The data of an SVG path through points that are given in pixels.
---@param x perigee.Array
---@param y perigee.Array
---@param as_dots boolean
---@return string
function pictures.trace_points(x, y, as_dots) end
