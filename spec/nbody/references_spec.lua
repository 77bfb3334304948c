-- Published energies, and what other simulators have got wrong on the same inputs.
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local nbody = require "perigee.nbody"
local pairs_of = require "spec.support.pairs"

local function rows_of(name)
  local rows = {}
  for line in io.lines(files.reference(name)) do
    local row = {}
    for word in line:gmatch "%S+" do
      row[#row + 1] = tonumber(word)
    end
    rows[#rows + 1] = row
  end
  return rows
end

local function points_of(rows, offset)
  local points = {}
  for k = 3, #rows do
    local x, y, z = table.unpack(rows[k], math.max(#rows[k] - 2, 1))
    if z then points[#points + 1] = { x + offset, y + offset, z + offset } end
  end
  return points
end

local function nist(k, offset)
  local rows = rows_of(("nist/lj_sample_config_periodic%d.txt"):format(k))
  return nbody.bodies { position = points_of(rows, offset or 0), box = rows[1] }
end

local function nist_triclinic()
  local rows = rows_of "nist/lj_triclinic_sample_config_periodic3.xyz"
  local lx, ly, lz, xy, xz, yz = table.unpack(rows[2], 2)
  local box = { vectors = { { lx, 0, 0 }, { xy, ly, 0 }, { xz, yz, lz } } }
  return nbody.bodies { position = points_of(rows, 0), box = box }
end

local function cluster(name, box)
  return nbody.bodies { position = points_of(rows_of("clusters/" .. name .. ".xyz"), 0), box = box }
end

-- Configuration, cutoff, energy, virial and tail.
local NIST = {
  { 1, 3, -4351.54019454, -568.665465318, -198.488883744 },
  { 1, 4, -4467.49572495, -1263.88337187, -83.7689864033 },
  { 2, 3, -690.004045173, -568.457340738, -24.2296000664 },
  { 2, 4, -704.603319727, -655.987560707, -10.2257063481 },
  { 3, 3, -1146.66742083, -1164.94965071, -49.622220936 },
  { 4, 4, -17.0604532203, -47.8688281911, -0.230078392831 },
}

devices.each(function(device)
  for _, precision in ipairs(pairs_of.precisions) do
    describe("in " .. precision, function()
      local tolerance = pairs_of.energy_tolerance[precision]

      local function simulation(bodies, law)
        local pair = nbody.lennard_jones(law)
        return nbody.simulation {
          bodies = bodies,
          pair = pair,
          precision = precision,
          device = device,
        }
      end

      local function measure(bodies, law)
        local sim <close> = simulation(bodies, law)
        return sim:measure()
      end

      -- For values that are published to fewer digits than "double" has.
      local function assert_digits(expected, actual, last_digit)
        assert.within(expected, actual, math.max(last_digit / 2, tolerance * math.abs(expected)))
      end

      for _, row in ipairs(NIST) do
        local k, cutoff, energy, virial, tail = table.unpack(row)
        it(("NIST's configuration %d has its values at cutoff %d"):format(k, cutoff), function()
          local plain = measure(nist(k), { cutoff = cutoff })
          assert.close(energy, plain.potential, tolerance)
          assert.close(
            virial,
            plain.virial,
            math.max(pairs_of.force_tolerance[precision], tolerance)
          )
          local corrected = measure(nist(k), { cutoff = cutoff, tail = true })
          assert.close(tail, corrected.tail, 1e-10)
          assert.close(energy + tail, corrected.potential, tolerance)
        end)
      end

      it("NIST's triclinic configuration has its energy and tail", function()
        local found = measure(nist_triclinic(), { cutoff = 3, tail = true })
        assert.close(-29.3718643069725, found.tail, 1e-10)
        assert.close(-505.785679452684, found.potential - found.tail, tolerance)
      end)

      it("a force shift gives NIST's values", function()
        local found = measure(nist(1), { cutoff = 3, shift = "force" })
        assert_digits(-3870.9, found.potential, 0.1)
        assert.within(317.54, found.virial, 0.005 + 317.54 * pairs_of.force_tolerance[precision])
      end)

      it("pressure counts the tail only when asked", function()
        local within = math.max(pairs_of.force_tolerance[precision], tolerance)
        assert.close(-0.189555155106, measure(nist(1), { cutoff = 3 }).pressure, within)
        assert.close(
          -0.586351322518,
          measure(nist(1), {
            cutoff = 3,
            tail = true,
          }).pressure,
          within
        )
      end)

      it("an fcc crystal has its energy", function()
        local crystal = nbody.lattice { kind = "fcc", cells = 7, density = 0.8442 }
        assert_digits(-6.7733681, measure(crystal, { cutoff = 2.5 }).potential / crystal.n, 1e-7)
      end)

      it("LJ13 and LJ38 have their energies", function()
        assert_digits(-44.326801, measure(cluster "LJ13").potential, 1e-6)
        assert_digits(-173.928427, measure(cluster "LJ38").potential, 1e-6)
        local boxed = measure(cluster("LJ38", { 100, 100, 100 }), { cutoff = 10 })
        assert_digits(-173.928427, boxed.potential, 1e-6)
      end)

      it("a box narrower than twice the cutoff counts every image", function()
        assert.close(-17.1644941823, measure(nist(4), { cutoff = 5 }).potential, tolerance)
      end)

      it("a new cutoff takes effect at once", function()
        local sim <close> = simulation(nist(1), { cutoff = 3 })
        assert.close(NIST[1][3], sim:measure().potential, tolerance)
        sim:set { pair = nbody.lennard_jones { cutoff = 4 } }
        assert.close(NIST[2][3], sim:measure().potential, tolerance)
      end)

      for _, first in ipairs { "box", "positions" } do
        it(("scaling takes effect at once, %s first"):format(first), function()
          local sim <close> = simulation(nist(1), { cutoff = 3 })
          sim:measure()
          if first == "box" then sim:set { box = { 9, 9, 9 } } end
          sim.position:assign(sim.position * 0.9)
          if first ~= "box" then sim:set { box = { 9, 9, 9 } } end
          assert.close(-1231.48954223, sim:measure().potential, tolerance)
        end)
      end

      if precision ~= "single" then
        it("an offset of 1e5 costs no accuracy", function()
          local case = { bodies = nist(4, 1e5), law = { cutoff = 3 } }
          pairs_of.check(assert, case, device, precision)
          local found = measure(nist(1, 1e5), { cutoff = 3 })
          assert.close(NIST[1][3], found.potential, tolerance)
        end)
      end
    end)
  end
end)
