-- Other people's files, and the values that ASE, LAMMPS or NumPy read from them.
local files = require "spec.support.files"
local nbody = require "perigee.nbody"

local function cubic(side)
  return { { side, 0, 0 }, { 0, side, 0 }, { 0, 0, side } }
end

local ALBITE = {
  { 17.15222418, 0, 0 },
  { 1.506743915, 26.08268786, 0 },
  { -6.266414552, -0.4217931955, 13.0394298 },
}
local ALBITE_ENDS = {
  { 6.84796549295, 0.434907801859, 0.745492198608 },
  { 4.38031954894, 2.53146265794, 5.49157241156 },
}

-- For each file, the counts of its frames; then, for some frames, the first and last position.
local EXPECTED = {
  ["chemfiles_extended.xyz"] = {
    counts = { 192, 62, 8 },
    [1] = {
      { 2.338272718, 4.553155404, 11.58413609 },
      { 1.579013004, 11.0568176, 0.2492925492 },
      cell = {
        { 8.43116035, 0, 0 },
        { 0.1582191551, 14.50424319, 0 },
        { 1.169806636, 4.468514985, 14.91000964 },
      },
      periodic = { true, true, true },
    },
    [3] = {
      { 2.271308318, 3.247703992, 0.1351432209 },
      { 6.088098722, 5.403322947, 10.23622497 },
      cell = { { 4, 0, 0 }, { 0, 7, 0 }, { 0, 0, 3 } },
    },
  },
  ["chemfiles_nacl.lammpstrj"] = {
    counts = { 512, 512, 512, 512, 512, 512 },
    [1] = {
      { 6.2e-8, 6.2e-8, 6.2e-8 },
      { 19.74070094, 19.74070094, 19.74070094 },
      cell = cubic(22.560801),
    },
  },
  ["chemfiles_spaces.xyz"] = {
    counts = { 64 },
    { { 0.1668, 0.1005, 0.5014 }, { 0.0536, 0.8981, 0.6369 } },
  },
  ["chemfiles_trajectory.xyz"] = {
    counts = { 9, 9 },
    { { 0.49053, 8.41351, 0.0777257 }, { 0.675459, 3.93581, 5.86947 } },
    { { 0.411134, 8.411223, 0.116507 }, { 0.498769, 3.897557, 5.812576 } },
  },
  ["janus_lj_traj.xyz"] = {
    counts = { 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100 },
    [1] = {
      { 4.023973, 2.257202, 2.476523 },
      { 6.647767, -4.695854, 1.576433 },
      cell = cubic(17.39529699),
    },
    [11] = {
      { 4.05770264, 2.2522314, 2.47091148 },
      { 6.36373703, -4.90105961, 1.62831853 },
      cell = cubic(17.39529699),
      periodic = { false, false, false },
    },
  },
  ["libatoms_append.xyz"] = {
    counts = { 2, 4, 6 },
    [3] = {
      { 0, 0, 0 },
      { 1.3575, 6.7875, 6.7875 },
      cell = { { 0, 8.145, 8.145 }, { 2.715, 0, 2.715 }, { 2.715, 2.715, 0 } },
      periodic = { true, false, false },
    },
  },
  ["mda_WIN_wat.lammpstrj"] = {
    counts = { 24, 24, 24 },
    [1] = { { 1.55, 1.55, 1.5000032 }, { 4.65, 3.8335096, 5.1773596 }, cell = cubic(6.2) },
    [3] = {
      { 3.149685988, 6.237225794, 1.745086639 },
      { 3.506191167, 4.716600779, 4.625903128 },
      cell = cubic(6.210891614),
      from_origin = true,
    },
  },
  ["mda_albite_triclinic.data"] = {
    counts = { 17 },
    { ALBITE_ENDS[1], ALBITE_ENDS[2], cell = ALBITE, ids = { 43, 304 } },
  },
  ["mda_albite_triclinic.dump"] = {
    counts = { 17 },
    { ALBITE_ENDS[1], ALBITE_ENDS[2], cell = ALBITE, ids = { 43, 304 }, tolerance = 1e-4 },
  },
  ["mda_image_vf.data"] = {
    counts = { 7 },
    {
      { 4.9994432288, 5.00014593545, 5.50087761449 },
      { 7.62106976084, 6.39055807561, 9.73656065861 },
      cell = cubic(10),
    },
  },
  ["mda_image_vf.lammpstrj"] = {
    counts = { 7, 7, 7 },
    [3] = {
      { 32.56616, 16.11565, -32.62044 },
      { -17.01635, 35.50022, 14.32967 },
      cell = cubic(10),
    },
  },
}

local function check_frame(expected, frame)
  for k, row in ipairs { 1, frame.n } do
    local position = frame.position[row]:totable()
    for d = 1, expected.from_origin and 3 or 0 do
      position[d] = position[d] - frame.box.origin[d]
    end
    assert.within(expected[k], position, expected.tolerance or 1e-8)
    if expected.ids then assert.equal(expected.ids[k], frame.id[row]) end
  end
  assert.within(expected.cell or {}, frame.box and frame.box.vectors or {}, 1e-8)
  if expected.periodic then assert.same(expected.periodic, frame.box.periodic) end
end

describe("the reference file", function()
  for name, expected in pairs(EXPECTED) do
    it(name .. " reads to its values", function()
      local path, counts = files.reference("formats/" .. name), {}
      for frame, index in nbody.frames(path, { ignore_bonds = true }) do
        counts[index] = frame.n
        if expected[index] then check_frame(expected[index], frame) end
      end
      assert.same(expected.counts, counts)
    end)
  end

  it("mda_image_vf.data has a bond, and velocities", function()
    local path = files.reference "formats/mda_image_vf.data"
    assert.fails(function()
      nbody.read(path)
    end, "has bonds")
    local velocity = nbody.read(path, { ignore_bonds = true }).velocity[1]
    assert.within({ 1.67739164316, 0.920692478778, -2.57312540408 }, velocity, 1e-10)
  end)

  it("mda_image_vf.lammpstrj has images", function()
    local last = nbody.read(files.reference "formats/mda_image_vf.lammpstrj", { frame = -1 })
    local inside, images = last:wrapped()
    assert.within({ 2.56616, 6.11565, 7.37956 }, inside[1], 1e-12)
    assert.same(
      { 2000, { 3, 1, -4 }, { -2, 3, 1 } },
      { last.step, images[1]:totable(), images[7]:totable() }
    )
  end)
end)
