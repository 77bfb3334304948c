local child = require "spec.support.child"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local nbody = require "perigee.nbody"
local perigee = require "perigee"

local function predicted(filter, left, up, corner)
  if filter < 4 then return ({ [0] = 0, left, up, math.floor((left + up) / 2) })[filter] end
  local a, b, c = math.abs(up - corner), math.abs(left - corner), math.abs(left + up - 2 * corner)
  return a <= b and a <= c and left or b <= c and up or corner
end

-- Decodes a PNG file to rows of colours such as "#ff0000". gzip inflates it, given its own header.
local function decode(folder, name)
  local png, packed, at = folder:read(name), "", 9
  assert.equal("\x89PNG", png:sub(1, 4))
  while at < #png do
    local length, kind = string.unpack(">I4c4", png, at)
    if kind == "IDAT" then packed = packed .. png:sub(at + 8, at + 7 + length) end
    at = at + 12 + length
  end
  local header = "\x1f\x8b\8\0\0\0\0\0\0\3"
  local raw = child.run({ "gzip", "-dc" }, { input = header .. packed:sub(3) .. "\0\0\0\0" }).out
  local width, height = string.unpack(">I4I4", png, 17)
  local rows, above = {}, {}
  for y = 1, height do
    local start, bytes = (y - 1) * (3 * width + 1) + 1, {}
    rows[y] = {}
    for k = 1, 3 * width do
      local guess = predicted(raw:byte(start), bytes[k - 3] or 0, above[k] or 0, above[k - 3] or 0)
      bytes[k] = (raw:byte(start + k) + guess) % 256
      if k % 3 == 0 then
        rows[y][#rows[y] + 1] = ("#%02x%02x%02x"):format(table.unpack(bytes, k - 2, k))
      end
    end
    above = bytes
  end
  return rows
end

local function picture(draw, subject, settings)
  local folder <close> = files.temporary()
  draw(subject, folder:file "a.png", settings)
  return decode(folder, "a.png")
end

local function strongest(color)
  local red, green, blue = string.unpack("BBB", string.pack(">I3", tonumber(color:sub(2), 16)))
  return red > green + 40 and "red" or blue > red + 40 and "blue" or color
end

describe("perigee.image", function()
  devices.each(function(device)
    it("spans the finite values with its colours, first row on top", function()
      local matrix = perigee.array({ { 0, 5, 10 }, { 0 / 0, 1 / 0, -1 / 0 } }, "f32"):to(device) * 1
      assert.same(
        { { "#440154", "#21918c", "#fde725" }, { "#ff00ff", "#fde725", "#440154" } },
        picture(perigee.image, matrix)
      )
    end)
  end)

  it("takes a range, colours and a scale", function()
    local settings = { low = 0, high = 4, colors = { "#000000", "#c80000" }, scale = 2 }
    local row = { "#320000", "#320000", "#c80000", "#c80000" }
    assert.same({ row, row }, picture(perigee.image, perigee.array { { 1, 9 } }, settings))
  end)

  it("writes bytes as the colours that they are", function()
    assert.same(
      { { "#0102ff" } },
      picture(perigee.image, perigee.array({ { { 1, 2, 255 } } }, "u8"))
    )
  end)

  it("refuses other shapes, and pictures past its limit", function()
    assert.fails(function()
      picture(perigee.image, perigee.zeros(4))
    end, "takes a matrix")
    assert.fails(function()
      picture(perigee.image, perigee.zeros { 2, 2 }, { scale = 1e6 })
    end, "over the limit")
  end)
end)

describe("nbody.render", function()
  local FRONT = { width = 41, azimuth = 0, elevation = 0, colors = { "#ff0000", "#0000ff" } }

  it("puts x to the right and z up, on a clear background", function()
    local two = nbody.bodies { position = { { 0, 0, 0 }, { 1, 0, 1 } }, type = { 1, 2 } }
    local rows = picture(nbody.render, two, FRONT)
    assert.same(
      { "red", "blue", "#ffffff" },
      { strongest(rows[29][13]), strongest(rows[13][29]), rows[3][3] }
    )
  end)

  it("hides what is behind, in either order, coloured by an array", function()
    for y, seen in pairs { [-1] = "blue", [1] = "red" } do
      local two =
        nbody.bodies { position = { { 0, 0, 0 }, { 0, y, 0 } }, values = { q = { -3, 8 } } }
      local settings =
        { width = 41, azimuth = 0, elevation = 0, colors = FRONT.colors, color = "q" }
      assert.equal(seen, strongest(picture(nbody.render, two, settings)[21][21]))
    end
  end)

  it("draws the box, with the bodies brought into it", function()
    local far = nbody.bodies { position = { { 105, 5, -95 } }, box = { 10, 10, 10 } }
    local rows = picture(nbody.render, far, FRONT)
    assert.same({ "red", "#ffffff" }, { strongest(rows[21][21]), rows[21][10] })
    assert.are_not.equal("#ffffff", rows[21][2])
  end)

  it("copes with coincident, distant and tiny bodies", function()
    for _, x in ipairs { 0, 1e300, 1e-300 } do
      local two = nbody.bodies { position = { { 0, 0, 0 }, { x, 0, 0 } } }
      assert.equal(8, #picture(nbody.render, two, { width = 8, zoom = x == 0 and 1e300 or 1 }))
    end
  end)

  it("refuses a colour that the bodies lack", function()
    assert.fails(function()
      picture(nbody.render, nbody.lattice { cells = 2 }, { color = "charge" })
    end, 'no "charge"')
  end)
end)

describe("perigee.plot", function()
  local function svg(plot)
    local folder <close> = files.temporary()
    perigee.plot(plot, folder:file "a.svg")
    return folder:read "a.svg"
  end

  local function texts(text)
    local found = {}
    for content in text:gmatch "<text[^>]*>(.-)</text>" do
      found[#found + 1] = content
    end
    return table.concat(found, " ")
  end

  it("has round ticks, labels and a legend", function()
    local text = svg {
      { x = { 0, 0.3 }, y = { 0, 3e7 }, label = "a" },
      { y = { 1 }, x = { 0 }, label = "b" },
      title = "T",
    }
    assert.equal("0 0.1 0.2 0.3 0 1e7 2e7 3e7 T a b", texts(text))
    assert.equal(
      "1 2 5 10 0.001 0.01 0.1 1",
      texts(svg { x = { 1, 10 }, y = { 1e-3, 1 }, x_log = true, y_log = true })
    )
  end)

  it("places points within the axes, and breaks the line at NaN", function()
    local text =
      svg { x = { 0, 1, 2, 4 }, y = { 0, 1, 0 / 0, 2 }, x_range = { 0, 4 }, y_range = { 0, 2 } }
    local width, height = text:match '<svg x="[^"]*" y="[^"]*" width="(.-)" height="(.-)">'
    local points = { text:match 'd="M(%S+) (%S+)h0L(%S+) (%S+)M(%S+) (%S+)h0"' }
    for k, word in ipairs(points) do
      points[k] = tonumber(word)
    end
    assert.within({ 0, height + 0, width / 4, height / 2, width + 0, 0 }, points, 0.11)
  end)

  it("keeps names as text", function()
    local text = svg { y = { 1, 1 }, label = "</text><script>%s&\0\xff" }
    assert.matches(">&lt;/text&gt;&lt;script&gt;%s&amp; ?</text>", text, 1, true)
  end)

  it("stays small for many points, and keeps their peaks", function()
    local y = perigee.zeros(200000)
    y[123456] = 1
    local text = svg { y = y, y_range = { 0, 1 } }
    assert.is_true(#text < 100000)
    assert.matches("L[%d.]+ 0L", text)
  end)

  it("refuses series that do not match or have nothing to show", function()
    for cause, plot in pairs {
      ["2 x and 3 y"] = { x = { 1, 2 }, y = { 1, 2, 3 } },
      ["no y is positive"] = { y = { -1 }, y_log = true },
      ['did you mean "x_label"'] = { y = { 1 }, xlabel = "t" },
    } do
      assert.fails(function()
        svg(plot)
      end, cause)
    end
  end)
end)
