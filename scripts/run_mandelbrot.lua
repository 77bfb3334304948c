-- The Mandelbrot set as a kernel. Rows go to threads and pixels to vector lanes, unasked.
dofile((arg[0]:match "^.*/" or "") .. "prelude.lua")
local perigee = require "perigee"
local example = require "example"

local parser = example.parser("run_mandelbrot", "Draws the Mandelbrot set.")
example.count(parser, "--size", "Pixels along each side.", 2048)
example.count(parser, "--iterations", "The most iterations for a pixel.", 256)
parser:option("--picture", "A PNG file to write.")

local function escape_time(re, im, limit)
  local x, y, k = 0.0, 0.0, 0
  while k < limit and x * x + y * y <= 4 do
    x, y, k = x * x - y * y + re, 2 * x * y + im, k + 1
  end
  return k
end

local draw = perigee.kernel(function(image, limit)
  local height, width = #image, #image[1]
  for i = 1, height do
    for j = 1, width do
      image[i][j] = escape_time(-2 + 3 * (j - 1) / width, -1.5 + 3 * (i - 1) / height, limit)
    end
  end
end)

local count_equal = perigee.kernel(function(pixels, value)
  local count = 0
  for i = 1, #pixels do
    if pixels[i] == value then count = count + 1 end
  end
  return count
end)

example.run(parser, function(options)
  local image = perigee.zeros({ options.size, options.size }, "i32")
  if options.explain then print(draw:explain(image, options.iterations)) end
  draw(image, 1) -- compiles it
  local start = perigee.clock()
  draw(image, options.iterations)
  local seconds = perigee.clock() - start
  local area = 9 * count_equal(image:reshape { image.size }, options.iterations) / image.size
  print(("%d pixels in %.4f s; the set's area is about %.3f"):format(image.size, seconds, area))
  if options.picture then perigee.image(image:sqrt(), options.picture, { colors = "inferno" }) end
end)
