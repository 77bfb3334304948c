-- Pictures of arrays: colour maps as PNG, and line plots as SVG. They load on first use.
local pictures = {}

---Writes a matrix as a PNG picture through a colour map, its first row at the top. An array of
---height x width x 3 bytes is written as the colours that it holds.
---@param array perigee.Array
---@param path string
---@param settings? perigee.ImageOptions
function pictures.image(array, path, settings)
  require "perigee.pictures.image"(array, path, settings)
end

---Writes a line plot with axes and a legend as SVG.
---
---    perigee.plot({ { x = t, y = energy, label = "total" }, x_label = "time" }, "energy.svg")
---@param plot perigee.Plot|perigee.Series|perigee.Array
---@param path string
function pictures.plot(plot, path)
  require "perigee.pictures.plot"(plot, path)
end

return pictures
